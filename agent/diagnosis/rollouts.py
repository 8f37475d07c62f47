"""Workloads in which no pod fails and yet the wanted pods do not run."""

from agent.cluster.objects import Object, age, condition, dig, name_of, seconds_since
from agent.cluster.workloads import rollout_of
from agent.diagnosis import admission, fixes, routing, scheduling
from agent.diagnosis.case import Case, age_of, condition_line, event_lines, is_ready, last_write, remarks
from agent.diagnosis.history import template_changes
from agent.diagnosis.labels import pairs
from agent.diagnosis.verdict import Fault, Rank, Verdict
from agent.i18n import t

_PATIENCE = 120
_AN_HOUR = 3600
_SIDES = ("blue", "green", "canary", "preview", "standby")


def wanted_pods(workload: Object) -> int:
    if workload["kind"] == "DaemonSet":
        return int(dig(workload, "status", "desiredNumberScheduled", default=0))
    return int(workload["spec"].get("replicas", 1))


async def check(case: Case, pod_faults: list[Fault]) -> Verdict:
    workload, wanted = case.workload, wanted_pods(case.workload)
    rollout = rollout_of(workload)
    ready = sum(map(is_ready, case.active)) if case.pods_seen else rollout.ready
    current = [pod for pod in case.active if case.is_current(pod)]
    verdict = Verdict(t("{ready} of {wanted} pods are ready", ready=ready, wanted=wanted))
    if old := len(case.active) - len(current):
        verdict.state += t(", and {count} still run an older revision", count=old)
    verdict.faults = _held_back(case, pod_faults)
    if not wanted and workload["kind"] != "DaemonSet":
        verdict.faults.append(await _idle_side(case) or _scaled_to_zero(case))
    elif not wanted and rollout.observed:
        verdict.faults.append(await scheduling.no_node_wanted(case))
    elif len(current) < wanted and (refused := await admission.check(case)):
        if old and refused.code == "quota-exceeded":
            refused.advice += " " + t("A rolling update needs room for an extra pod, unless maxSurge is 0.")
        verdict.faults.append(refused)
    if workload["spec"].get("podManagementPolicy") == "OrderedReady" and ready < len(case.active) < wanted:
        verdict.notes.append(
            t("The next pod is created only when the earlier ones are ready (OrderedReady).")
        )
    done = ready >= wanted and (
        rollout.complete or workload["kind"] not in ("Deployment", "StatefulSet", "DaemonSet")
    )
    if not done and not any(f.rank != Rank.PAST for f in pod_faults + verdict.faults):
        verdict.faults += await _unexplained(case)
        verdict.settled = False
    return verdict


async def _idle_side(case: Case) -> Fault | None:
    """Of a blue/green pair: no Service needs its pods, and one that is a label away has others."""
    if any(routing.leads_to(service, case) for service in case.services):
        return None
    for service in case.services:
        selector = routing.selector_of(service)
        differing = [key for key in selector if case.pod_labels.get(key) != selector[key]]
        side = case.pod_labels.get(differing[0], "") if len(differing) == 1 else ""
        own = len(selector) > 1 or name_of(case.workload).startswith(name_of(service))
        if own and side.endswith(_SIDES) and await routing.ready_endpoints(case.inquiry, service):
            cause = t(
                "It is scaled to zero and idle: Service `{name}` selects {selector}, whose pods are ready.",
                name=name_of(service),
                selector=pairs(selector),
            )
            return Fault("idle", case.label, cause, rank=Rank.PAST)
    return None


def _scaled_to_zero(case: Case) -> Fault:
    # A zero is stored like any other value, so its writer is on record.
    write = last_write(case.workload, "spec", "replicas")
    # The bot returns the fields that it edits to their applier, so that applier may not have written this value.
    if write.get("operation") == "Apply" and last_write(case.workload, "spec").get("manager") == "kubehand":
        write = {}
    evidence = (
        [t("last written by {who}, {age} ago", who=write["manager"], age=age(write["time"]))] if write else []
    )
    evidence += remarks(case.workload)
    cause = t("{name} is scaled to zero (replicas: 0), so it has no pods.", name=case.label)
    fix = fixes.command(t("Scale to 1"), "scale", case.workload, "1")
    return Fault(
        "scaled-to-zero",
        case.label,
        cause,
        evidence,
        t("Scale it up, unless it was stopped on purpose."),
        fix,
    )


def _held_back(case: Case, pod_faults: list[Fault]) -> list[Fault]:
    workload, spec = case.workload, case.workload["spec"]
    old = [pod for pod in case.active if not case.is_current(pod)]
    if spec.get("paused"):
        running = case.revisions[-1].template if case.revisions else spec["template"]
        waiting = template_changes(case, running, spec["template"])
        cause = t(
            "The rollout is paused (spec.paused), so changes to the pod template do not reach the pods."
        )
        rank = Rank.CAUSE if waiting or old or not case.pods else Rank.PAST
        return [
            Fault(
                "paused",
                case.label,
                cause,
                waiting,
                t("Resume the rollout."),
                fixes.set_field(workload, "paused", False),
                rank,
            )
        ]
    if not old:
        return []
    broken = [pod for pod in old if not is_ready(pod)]
    if workload["kind"] == "StatefulSet" and broken and any(fault.current for fault in pod_faults):
        cause = t(
            "Pod `{name}` is broken and runs an older revision. A StatefulSet does not replace such a pod, "
            "even after its template is fixed.",
            name=name_of(broken[0]),
        )
        fix = fixes.command(t("Delete the pod"), "delete", broken[0])
        return [
            Fault(
                "stuck-on-old-revision",
                case.label,
                cause,
                [],
                t("Delete the pod, so that it is created from the current template."),
                fix,
                Rank.UPSTREAM,
            )
        ]
    if dig(spec, "updateStrategy", "type") == "OnDelete":
        cause = t(
            "updateStrategy is OnDelete, so {count} pod(s) keep the older revision until they are deleted.",
            count=len(old),
        )
        fix = fixes.command(t("Delete the pod"), "delete", old[0])
        return [
            Fault(
                "update-on-delete",
                case.label,
                cause,
                [],
                t("Delete the pods one at a time, or use RollingUpdate."),
                fix,
                Rank.ASIDE,
            )
        ]
    if partition := dig(spec, "updateStrategy", "rollingUpdate", "partition"):
        cause = t(
            "The update has partition {partition}, so pods with a lower ordinal keep the older revision.",
            partition=partition,
        )
        body = {"spec": {"updateStrategy": {"rollingUpdate": {"partition": 0}}}}
        fix = fixes.patch(t("Set {field} to {value}", field="partition", value=0), workload, body)
        return [
            Fault(
                "update-partitioned",
                case.label,
                cause,
                [],
                t("Lower the partition to go on."),
                fix,
                Rank.ASIDE,
            )
        ]
    return []


async def _unexplained(case: Case) -> list[Fault]:
    workload = case.workload
    if (settling := workload["spec"].get("minReadySeconds", 0)) > _PATIENCE and case.active:
        cause = t(
            "Each new pod must stay ready for {seconds} seconds (minReadySeconds) before the rollout goes "
            "on.",
            seconds=settling,
        )
        rank = Rank.ASIDE if settling > _AN_HOUR else Rank.PENDING
        return [Fault("slow-rollout", case.label, cause, rank=rank)]
    written = last_write(workload, "spec").get("time") or workload["metadata"]["creationTimestamp"]
    moved = min([seconds_since(written), *map(age_of, case.pods)])
    stopping = any("deletionTimestamp" in pod["metadata"] for pod in case.pods)
    if not rollout_of(workload).timed_out and (moved < _PATIENCE or stopping):
        return []
    if (
        case.active
        and all(map(is_ready, case.active))
        and len(case.active) == wanted_pods(workload)
        and all(map(case.is_current, case.active))
    ):
        return []  # The workload's status lags behind its pods.
    evidence = [
        condition_line(entry) for name in ("Progressing", "Available") if (entry := condition(workload, name))
    ]
    evidence += event_lines(await case.inquiry.warnings(workload))
    return [
        Fault(
            "rollout-stalled",
            case.label,
            t("The rollout is not making progress."),
            evidence,
            rank=Rank.SYMPTOM,
        )
    ]
