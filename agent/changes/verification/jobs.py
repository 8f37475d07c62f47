"""Checks a Job by its outcome, and a CronJob by its first Job after the write."""

from agent.changes.verification.check import Check, CheckContext, Observation
from agent.changes.verification.evidence import find_final_error, inspect_workload
from agent.changes.verification.pods import PodMonitor, count_exits
from agent.cluster.differences import differences
from agent.cluster.objects import Object, dig, name_of, owned_by
from agent.cluster.workloads import pod_spec, pods_of
from agent.diagnosis.case import is_active, statuses
from agent.diagnosis.jobs import has_failed, outcome
from agent.i18n import t

# With the default backoffLimit, a Job that always fails takes over ten minutes to get its Failed condition.
_MAX_FAILED_ATTEMPTS = 4


class _JobMonitor:
    def __init__(self, context: CheckContext) -> None:
        self._cluster = context.cluster
        self._pods = PodMonitor(context)

    async def observe_job(self, job: Object) -> Observation:
        name = name_of(job)
        if has_failed(job):
            detail = t("Job `{name}` failed ({reason}).", name=name, reason=outcome(job).get("reason"))
            return Observation("failed", detail, is_runtime_failure=True)
        pods = await pods_of(self._cluster, job)
        active = [pod for pod in pods if is_active(pod)]
        # With restartPolicy OnFailure, an attempt is a restart of the container.
        exit_counts = (count_exits(status) for pod in active for status in statuses(pod))
        failure_count = max(dig(job, "status", "failed", default=0), *exit_counts, 0)
        attempts = t("Job `{name}` had {count} failed attempt(s).", name=name, count=failure_count)
        notes = (attempts,) if failure_count else ()
        if outcome(job):
            detail = t("Job `{name}` completed.", name=name)
            async with inspect_workload(self._cluster, job) as case:
                line = await find_final_error(case)
            reason = t("Its log reports an error: “{line}”.", line=line) if line else ""
            return Observation("ready", detail, reason, needs_stable_period=False, is_final=True, notes=notes)
        parallelism = job["spec"].get("parallelism") or 1
        if failure_count >= _MAX_FAILED_ATTEMPTS * parallelism and not dig(job, "status", "succeeded"):
            return Observation("failed", attempts, is_runtime_failure=True)
        if failures := self._pods.find_start_failures(active):
            return Observation("failed", failures[0], is_runtime_failure=True)
        if unscheduled := self._pods.find_unscheduled(active):
            return Observation("failed", unscheduled[0])
        return Observation("progressing", t("Job `{name}` has not finished.", name=name), notes=notes)


def _observe_suspension(context: CheckContext) -> Observation:
    """A change that only suspends an object has had its whole effect."""
    is_only_suspension = context.before is not None and [
        difference.path for difference in differences(context.before["spec"], context.planned_object["spec"])
    ] == [("suspend",)]
    return Observation(
        "ready",
        t("It is suspended.") if is_only_suspension else "",
        unverified_reason=""
        if is_only_suspension
        else t("It is suspended, so nothing runs with the change."),
        needs_stable_period=False,
        is_final=True,
        is_stopped=True,
    )


class JobCheck(Check):
    def __init__(self, context: CheckContext) -> None:
        super().__init__(context)
        self._job = _JobMonitor(context)

    async def observe_object(self, live: Object) -> Observation:
        if live["spec"].get("suspend") and not outcome(live):
            if dig(live, "status", "active"):
                return Observation("progressing")
            return _observe_suspension(self._context)
        return await self._job.observe_job(live)


class CronJobCheck(Check):
    attributable_codes = frozenset({"schedule-impossible"})

    def __init__(self, context: CheckContext) -> None:
        super().__init__(context)
        self._job = _JobMonitor(context)

    async def observe_object(self, live: Object) -> Observation:
        context = self._context
        if live["spec"].get("suspend"):
            return _observe_suspension(context)
        jobs = [
            job
            for job in await context.cluster.list("jobs.batch", context.namespace)
            if owned_by(job, live)
            and context.baseline.is_complete
            and name_of(job) not in context.baseline.job_names
            and pod_spec(job)["containers"] == pod_spec(live)["containers"]
        ]
        if not jobs:
            reason = t("No Job has run since the change.")
            return Observation("ready", unverified_reason=reason, needs_stable_period=False)
        first_job = min(jobs, key=lambda job: job["metadata"]["creationTimestamp"])
        return await self._job.observe_job(first_job)
