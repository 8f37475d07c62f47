"""Finds the pods and containers that are in trouble, and puts each before the families of rules.

Pods that fail alike are one case: only one of them has its events and logs read.
"""

import asyncio
from collections.abc import Hashable

from agent.cluster.logs.digest import Digest
from agent.cluster.objects import Object, dig, name_of, seconds_since
from agent.cluster.workloads import containers
from agent.diagnosis import (
    clues,
    configuration,
    crashes,
    deletion,
    images,
    memory,
    probes,
    scheduling,
    startup,
    storage,
)
from agent.diagnosis.case import Case, Patient, age_of, is_active, is_ready, statuses
from agent.diagnosis.history import blame_rollout
from agent.diagnosis.nodes import host_faults
from agent.diagnosis.verdict import Fault, Rank
from agent.i18n import t

HOUR = 3600
_MOST_GROUPS = 4
_MOST_CONTAINERS = 3
_STATUS_LAG = 10
"""A busy kubelet goes on reporting a container as running for some seconds after it has died."""
_NOT_ITS_TURN = ("PodInitializing", "ContainerCreating")


async def examine_pods(case: Case, pods: list[Object]) -> list[Fault]:
    groups: dict[Hashable, list[Object]] = {}
    for pod in sorted(pods, key=lambda pod: (not is_active(pod), not case.is_current(pod))):
        if (signature := _signature(case, pod)) is not None:
            groups.setdefault(signature, []).append(pod)
    results = await asyncio.gather(*(_examine_group(case, g) for g in list(groups.values())[:_MOST_GROUPS]))
    distinct: dict[Hashable, Fault] = {}
    for index, faults in enumerate(results):
        earlier = {(fault.code, fault.subject) for fault in distinct.values() if fault.current}
        distinct |= {(index, f.cause): f for f in faults if (f.code, f.subject) not in earlier}
    return list(distinct.values())


def _signature(case: Case, pod: Object) -> Hashable | None:
    """Equal for pods that fail alike. None for a pod that is fine."""
    if "deletionTimestamp" in pod["metadata"]:
        return "terminating", bool(pod["metadata"].get("finalizers"))
    phase, reason = dig(pod, "status", "phase"), dig(pod, "status", "reason")
    troubled = _troubled(pod)
    if (phase == "Succeeded" and not reason) or (is_ready(pod) and not troubled):
        return None
    ways = tuple(
        (s["name"], _last_end(s).get("reason"), _last_end(s).get("exitCode"), _looping(s)) for s in troubled
    )
    return case.is_current(pod), phase, reason, bool(pod["spec"].get("nodeName")), ways


def _last_end(status: Object) -> Object:
    return dict(dig(status, "state", "terminated") or dig(status, "lastState", "terminated") or {})


def _restarted_lately(status: Object) -> bool:
    finished = dig(status, "lastState", "terminated", "finishedAt")
    return bool(finished) and seconds_since(finished) < HOUR


def _looping(status: Object) -> bool:
    """Whether the last death is likely to repeat, as opposed to one that the container has outlived."""
    if not (started := dig(status, "state", "running", "startedAt")):
        return bool(_last_end(status))
    if not _restarted_lately(status):
        return False
    ended = _last_end(status)
    lasted = crashes.run_seconds(ended)
    if status.get("restartCount", 0) > 1 or ended.get("reason") == "OOMKilled":
        trial = 2 * lasted + _STATUS_LAG
    else:
        trial = lasted if lasted < HOUR / 6 else 0
    return ended.get("reason") != "Unknown" and seconds_since(started) < trial + 3


def _troubled(pod: Object) -> list[Object]:
    spec = pod["spec"]
    runs_once = {c["name"] for c in spec.get("initContainers", []) if c.get("restartPolicy") != "Always"}
    found = []
    for status in statuses(pod):
        may_finish = status["name"] in runs_once or spec.get("restartPolicy") != "Always"
        if may_finish and dig(status, "state", "terminated", "exitCode") == 0:
            continue
        if dig(status, "state", "waiting", "reason") in _NOT_ITS_TURN and not _last_end(status):
            continue
        if not status.get("ready") or _restarted_lately(status):
            found.append(status)
    return found


async def _examine_group(case: Case, group: list[Object]) -> list[Fault]:
    if "deletionTimestamp" in group[0]["metadata"]:
        return await deletion.check(
            case.inquiry, min(group, key=lambda p: p["metadata"]["deletionTimestamp"])
        )
    # The pod that has failed longest shows the fault best. Of finished pods, the newest does.
    pod = max(group, key=age_of) if is_active(group[0]) else group[0]
    faults = await _examine(case, pod)
    replaced = (
        not is_active(pod) and dig(case.workload, "spec", "selector") and case.workload["kind"] != "Job"
    )
    for fault in faults:
        fault.pod = name_of(pod)
        if replaced and not (fault.code == "evicted" and case.is_current(pod) and age_of(pod) < 6 * HOUR):
            fault.rank = Rank.PAST
    if faults and case.workload["kind"] != "Pod":
        more = f" (+{len(group) - 1})" if len(group) > 1 else ""
        faults[0].evidence.append(t("seen in pod {name}", name=name_of(pod) + more))
        blame_rollout(case, pod, faults[0])
    return faults


async def _examine(case: Case, pod: Object) -> list[Fault]:
    if not is_active(pod) and (fault := memory.ended_by_node(case, pod)):
        return [fault]
    if not pod["spec"].get("nodeName"):
        return await scheduling.check(case, pod)
    patients = (_examine_container(case, pod, status) for status in _troubled(pod)[:_MOST_CONTAINERS])
    host, events, found = await asyncio.gather(
        host_faults(case.inquiry, pod), case.inquiry.events(pod), asyncio.gather(*patients)
    )
    faults = list(filter(None, found))
    if not is_active(pod) or is_ready(pod):
        return faults
    if host and host[0].rank == Rank.UPSTREAM:
        return host
    if tiny := memory.limit_too_small_to_start(case, pod):
        return [tiny]
    if gate := probes.closed_gates(case, pod):
        faults.append(gate)
    if not faults and dig(pod, "status", "phase") == "Pending":
        back_off = next((event for event in events if event.get("reason") == "BackOff"), {})
        faults = [
            await crashes.unreported(case, pod, back_off)
            or await storage.mount_failure(case, pod, events)
            or startup.not_created(case, pod, events)
        ]
    return faults + host


async def _examine_container(case: Case, pod: Object, status: Object) -> Fault | None:
    container = next(c for c in containers(pod["spec"]) if c["name"] == status["name"])
    looping = _looping(status)
    recovered = bool(status.get("ready")) and not looping
    ended = _last_end(status) if looping or recovered else {}
    events, log = await asyncio.gather(case.inquiry.events(pod), _log(case, pod, status, ended))
    patient = Patient(case, pod, container, status, events, ended, log)
    if not recovered:
        case.logs.setdefault(patient.name, log)
    fault = (
        images.check(patient)
        or await configuration.check(patient)
        or startup.check(patient)
        or memory.check(patient)
        or probes.killed(patient)
        or crashes.check(patient)
        or probes.unready(patient)
    )
    if fault is None and (reason := patient.waiting.get("reason")):
        said = f"{reason} {patient.waiting.get('message', '')}"
        cause = t("Container `{name}` cannot start: {message}", name=patient.name, message=said)
        fault = Fault("start-failed", case.label, cause, rank=Rank.SYMPTOM)
    if fault and patient.is_init and "restartPolicy" not in container and patient.title not in fault.cause:
        fault.evidence.append(
            t("`{name}` is an init container, so the others wait for it.", name=patient.name)
        )
    if fault and (recovered or await _got_further(patient)):
        fault.rank = Rank.PAST
    return fault


async def _got_further(patient: Patient) -> bool:
    """After a restart or two, a ready container that has passed the point where it died is believed."""
    status, inquiry = patient.status, patient.case.inquiry
    restarts, started = status.get("restartCount", 0), dig(status, "state", "running", "startedAt")
    if not (status.get("ready") and started and restarts < 4) or patient.ended.get("exitCode", 137) > 128:
        return False
    if restarts == 1 and inquiry.concern.seeks_reassurance:
        return True
    if restarts > 1 and seconds_since(started) < crashes.run_seconds(patient.ended) + 2:
        return False
    now = await inquiry.log(patient.pod, patient.name)
    before = {pattern.key for pattern in patient.log.patterns}
    return bool(before) and not clues.errors(now) and any(p.key not in before for p in now.patterns)


async def _log(case: Case, pod: Object, status: Object, ended: Object) -> Digest:
    """The log of the run that failed. Between restarts that is the current one."""
    running = "running" in status.get("state", {})
    if not (running or ended) or ended.get("reason") == "StartError":
        return Digest()
    previous = running and bool(ended)
    log = await case.inquiry.log(pod, status["name"], previous=previous)
    if not log.lines_read and status.get("restartCount") and ended:
        # The container may have restarted, or its old log been removed, since its status was read.
        other = await case.inquiry.log(pod, status["name"], previous=not previous)
        return other if other.lines_read else log
    return log
