"""Objects that were deleted and are still there."""

from agent.cluster.objects import Object, dig, duration, label_of, seconds_since
from agent.cluster.workloads import containers
from agent.diagnosis.case import condition_line, event_lines, statuses
from agent.diagnosis.inquiry import Inquiry
from agent.diagnosis.labels import listed
from agent.diagnosis.nodes import host_faults
from agent.diagnosis.storage import users_of
from agent.diagnosis.verdict import Fault, Rank
from agent.i18n import t

_PATIENCE = 30
# Kubernetes removes these itself, usually within moments.
_BUILT_IN = {"foregroundDeletion", "orphan", "kubernetes", "batch.kubernetes.io/job-tracking"}


async def check(inquiry: Inquiry, obj: Object) -> list[Fault]:
    metadata, label = obj["metadata"], label_of(obj)
    if not (due := metadata.get("deletionTimestamp")):
        return []
    overdue = seconds_since(due)
    if obj["kind"] == "Pod" and any("running" in status.get("state", {}) for status in statuses(obj)):
        return await _still_running(inquiry, obj, overdue)
    finalizers = [*metadata.get("finalizers", []), *dig(obj, "spec", "finalizers", default=[])]
    if not finalizers and overdue < _PATIENCE:
        return []
    cause = t(
        "{name} was deleted, but stays Terminating until these finalizers are removed: {finalizers}",
        name=label,
        finalizers=listed(finalizers),
    )
    advice = t(
        "Repair the controller that owns the finalizer. Removing it by hand skips that controller's cleanup."
    )
    fault = Fault("stuck-terminating", label, cause, [], advice, rank=Rank.UPSTREAM)
    if not finalizers:
        fault.cause, fault.advice = (
            t("{name} was deleted, but its node has not confirmed that it is gone.", name=label),
            "",
        )
        return [*(await host_faults(inquiry, obj) if dig(obj, "spec", "nodeName") else []), fault]
    if obj["kind"] == "PersistentVolumeClaim" and (users := await users_of(inquiry, obj)):
        fault.cause += ". " + t("It is still in use by {pods}.", pods=listed(map(label_of, users)))
        fault.advice = t("Stop the pods that use it, and the deletion will finish.")
    if obj["kind"] == "Namespace":
        fault.evidence = [
            condition_line(c) for c in dig(obj, "status", "conditions", default=[]) if c["status"] == "True"
        ]
    if (
        _BUILT_IN.issuperset(finalizers)
        and overdue < _PATIENCE
        and "inalizers" not in "".join(fault.evidence)
    ):
        fault.rank = Rank.PENDING
    return [fault]


async def _still_running(inquiry: Inquiry, pod: Object, overdue: float) -> list[Fault]:
    """A pod's deletionTimestamp is the end of its grace period, so it may lie in the future."""
    grace = pod["metadata"].get("deletionGracePeriodSeconds", 0)
    if -4 * _PATIENCE < overdue < _PATIENCE:
        return []
    cause = t(
        "{name} has been Terminating for {time}: its containers have not stopped, and "
        "terminationGracePeriodSeconds is {grace}.",
        name=label_of(pod),
        time=duration(overdue + grace),
        grace=grace,
    )
    hooks = [dig(c, "lifecycle", "preStop") for c in containers(pod["spec"])]
    evidence = [
        f"preStop: {' '.join(dig(hook, 'exec', 'command', default=[])) or hook}" for hook in hooks if hook
    ]
    evidence += event_lines([e for e in await inquiry.warnings(pod) if e.get("reason") != "Unhealthy"])
    advice = t("Make the program exit on SIGTERM, or shorten the preStop hook or the grace period.")
    rank = Rank.ASIDE if overdue + grace > _PATIENCE else Rank.PENDING
    return [
        *await host_faults(inquiry, pod),
        Fault("slow-termination", label_of(pod), cause, evidence, advice, rank=rank),
    ]
