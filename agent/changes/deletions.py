"""Warns of what a change deletes that its diff does not show. Volume claims are in `claims.py`."""

from collections.abc import Iterator
from math import inf

from agent.cluster.client import Cluster
from agent.cluster.connection import ApiError
from agent.cluster.objects import Object, dig, name_of
from agent.diagnosis.labels import labels_of, selects
from agent.i18n import t

JOB_RESOURCE = "jobs.batch"
_KINDS_WITH_PODS = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job")


def describe_object_deletion(obj: Object) -> Iterator[str]:
    yield t("A deletion cannot be undone.")
    if obj["kind"] in _KINDS_WITH_PODS:
        yield t("Its pods and their logs are deleted too.")
    elif obj["kind"] == "CronJob":
        yield t("Its Jobs and their logs are deleted too, including any that is running.")
    elif obj["kind"] == "Pod":
        if not dig(obj, "metadata", "ownerReferences"):
            yield t("No controller owns this pod, so nothing will replace it.")
        for volume in dig(obj, "spec", "volumes", default=[]):
            if volume.keys() & {"emptyDir", "ephemeral"}:
                yield t("The data in the volume `{name}` is deleted with the pod.", name=volume["name"])
    yield from _describe_load_balancer_deletion(obj, {})


async def describe_disruption_budgets(cluster: Cluster, pod: Object) -> list[str]:
    """The state of each PodDisruptionBudget that selects `pod`. Empty if they cannot be listed."""
    try:
        budgets = await cluster.list("poddisruptionbudgets.policy", pod["metadata"]["namespace"])
    except ApiError:
        return []
    return [
        t(
            "PodDisruptionBudget `{name}` needs {required} healthy pods and has {healthy}.",
            name=name_of(budget),
            required=dig(budget, "status", "desiredHealthy", default=0),
            healthy=dig(budget, "status", "currentHealthy", default=0),
        )
        for budget in budgets
        if (selector := dig(budget, "spec", "selector")) is not None and selects(selector, labels_of(pod))
    ]


def describe_side_effects(live: Object, after: Object) -> Iterator[str]:
    """What the controllers delete when `live` is edited into `after`."""
    yield from describe_job_deletions(live, after)
    yield from _describe_load_balancer_deletion(live, after)
    if _is_lowered(live, after, "revisionHistoryLimit"):
        yield t(
            "This deletes all but the last {count} old revisions. A deleted revision cannot be rolled back to.",
            count=after["spec"]["revisionHistoryLimit"],
        )
    if after["kind"] == "Job" and (active_count := dig(live, "status", "active")):
        if dig(after, "spec", "suspend") or dig(after, "spec", "parallelism", default=1) < active_count:
            yield t("This deletes running pods of the Job, and their unfinished work is lost.")
        if _is_lowered(live, after, "activeDeadlineSeconds"):
            yield t(
                "The Job fails and its running pods are deleted {seconds} s after it started.",
                seconds=after["spec"]["activeDeadlineSeconds"],
            )


def describe_job_deletions(before: Object, after: Object) -> Iterator[str]:
    """One message for each edited field that makes a controller delete Jobs."""
    if after["kind"] == "Job" and _is_lowered(before, after, "ttlSecondsAfterFinished"):
        yield t(
            "This deletes the Job and its logs {seconds} s after it finished, or at once if that time has passed.",
            seconds=after["spec"]["ttlSecondsAfterFinished"],
        )
    if after["kind"] != "CronJob":
        return
    for field in ("successfulJobsHistoryLimit", "failedJobsHistoryLimit"):
        if _is_lowered(before, after, field):
            yield t(
                "`{field}: {count}` deletes the older finished Jobs and their logs.",
                field=field,
                count=after["spec"][field],
            )
    if dig(after, "spec", "concurrencyPolicy") == "Replace" != dig(before, "spec", "concurrencyPolicy"):
        yield t("`concurrencyPolicy: Replace` deletes a running Job when the next one is due.")


def _describe_load_balancer_deletion(before: Object, after: Object) -> Iterator[str]:
    if before["kind"] == "Service" and dig(before, "spec", "type") == "LoadBalancer" != dig(
        after, "spec", "type"
    ):
        yield t("This deletes the load balancer. A new one may get another address.")


def _is_lowered(before: Object, after: Object, field: str) -> bool:
    """Whether the limit `spec.FIELD` is lower in `after`. An absent limit is infinite."""
    old, new = (dig(obj, "spec", field, default=inf) for obj in (before, after))
    return isinstance(old, int | float) and isinstance(new, int) and new < old
