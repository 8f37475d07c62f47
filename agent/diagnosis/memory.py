"""Containers killed for memory, and pods that the node ended."""

import math
import re

from agent.cluster.objects import Object, condition, dig
from agent.cluster.quantities import quantity
from agent.cluster.workloads import containers
from agent.diagnosis import clues, fixes
from agent.diagnosis.case import Case, Patient
from agent.diagnosis.crashes import ending
from agent.diagnosis.settings import command_line, settings_of
from agent.diagnosis.verdict import Fault
from agent.i18n import t

_MIB = 1 << 20
_HEAP = re.compile(
    r"(?:-Xmx(?=\d+[kmgKMG])|--max[-_]old[-_]space[-_]size=|GOMEMLIMIT=(?=\d+[KMG]))(\d{1,9})([kmgKMG]?)(?:iB)?"
)
_SIZING = re.compile(r"(?i)xmx|heap|mem|cache|buffer|workers|old.space|batch|_mb\b")


def check(patient: Patient) -> Fault | None:
    if patient.ended.get("reason") != "OOMKilled":
        return None
    case, name = patient.case, patient.name
    limit = dig(patient.container, "resources", "limits", "memory")
    evidence = [ending(patient), *clues.quoted(clues.telling(patient.log)[-3:])]
    evidence += [
        s.line for s in settings_of(case, patient.container) if _SIZING.search(f"{s.name} {s.value}")
    ][:2]
    evidence += limit_range_defaults(patient.pod)
    volumes = patient.pod["spec"].get("volumes", [])
    for volume in (v for v in volumes if dig(v, "emptyDir", "medium") == "Memory"):
        evidence.append(
            t(
                "Files in emptyDir `{name}` (medium: Memory) count as the container's memory.",
                name=volume["name"],
            )
        )
    if not limit:
        cause = t(
            "Container `{name}` has no memory limit, and was OOM-killed when its node ran out of memory.",
            name=name,
        )
        return Fault(
            "oom-killed", case.label, cause, evidence, t("Set a memory request that matches what it uses.")
        )
    cause = t(
        "Container `{name}` needs more than its memory limit of {limit}, and is OOM-killed.",
        name=name,
        limit=limit,
    )
    if heap := _heap_beyond(patient, limit):
        said = t("`{option}` lets the heap outgrow the container's memory limit.", option=heap)
        advice = t("Keep the heap to about three quarters of the limit: lower the one, or raise the other.")
        return Fault("oom-killed", case.label, f"{said} {cause}", evidence, advice)
    # Doubling a tiny limit would only buy another crash.
    raised = f"{max(math.ceil(2 * quantity(limit) / _MIB), 256)}Mi"
    advice = t("Raise the limit. If use keeps growing, look for a leak.")
    return Fault(
        "oom-killed",
        case.label,
        cause,
        evidence,
        advice,
        fixes.set_resource(case, name, "limits", "memory", raised),
    )


def _heap_beyond(patient: Patient, limit: str) -> str:
    """The option that promises a runtime as much memory as its container has, or more."""
    values = [f"{s.name}={s.value}" for s in settings_of(patient.case, patient.container)]
    for found in _HEAP.finditer(" ".join([*values, command_line(patient.container)])):
        size = int(found[1]) << {"k": 10, "m": 20, "g": 30}[found[2].lower() or "m"]
        if size >= quantity(limit):
            return found[0]
    return ""


def limit_too_small_to_start(case: Case, pod: Object) -> Fault | None:
    """Such a pod fails in whatever step comes first: a mount, the sandbox or the runtime's init."""
    for container in containers(pod["spec"]):
        limit = dig(container, "resources", "limits", "memory")
        if limit and 0 < quantity(limit) < _MIB:
            cause = t(
                "Container `{name}` has a memory limit of {limit}, too little to start. Without a unit it "
                "is bytes, and `m` is thousandths of a byte.",
                name=container["name"],
                limit=limit,
            )
            number = re.fullmatch(r"(\d{2,5})m?", limit)
            fix = number and fixes.set_resource(case, container["name"], "limits", "memory", f"{number[1]}Mi")
            return Fault("memory-unit", case.label, cause, [], t("Write the limit in Mi or Gi."), fix or None)
    return None


def limit_range_defaults(pod: Object) -> list[str]:
    """Resources that the workload never asked for."""
    mark = dig(pod, "metadata", "annotations", "kubernetes.io/limit-ranger")
    return [t("These are defaults from the namespace's LimitRange ({detail})", detail=mark)] if mark else []


def ended_by_node(case: Case, pod: Object) -> Fault | None:
    status, disruption = pod["status"], condition(pod, "DisruptionTarget")
    reason = status.get("reason") or disruption.get("reason")
    said = status.get("message") or disruption.get("message", "")
    if not reason:
        return None
    if reason == "Evicted":
        return evicted(case, said, pod["spec"].get("nodeName", ""))
    evidence = [f"activeDeadlineSeconds: {pod['spec'].get('activeDeadlineSeconds')}"] * (
        reason == "DeadlineExceeded"
    )
    return Fault(
        "pod-ended",
        case.label,
        t("The pod was stopped or refused by its node ({reason}): {message}", reason=reason, message=said),
        evidence,
    )


def evicted(case: Case, said: str, node: str) -> Fault:
    cause = t("A pod was evicted: {message}", message=said.strip())
    if "node" in said.lower():
        advice = t("Relieve the node, and set requests that match what the pod uses.")
        return Fault("evicted-by-pressure", case.label, cause, [], advice, node=node)
    limits = [
        f"{c['name']}: limits.ephemeral-storage={limit}"
        for c in containers(case.spec)
        if (limit := dig(c, "resources", "limits", "ephemeral-storage"))
    ]
    limits += [
        f"emptyDir {v['name']}: sizeLimit={limit}"
        for v in case.spec.get("volumes", [])
        if (limit := dig(v, "emptyDir", "sizeLimit"))
    ]
    return Fault(
        "evicted", case.label, cause, limits, t("Raise the storage limit, or write less to local disk.")
    )
