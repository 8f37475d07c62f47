"""CronJobs that never fire, are blocked, or whose last run failed."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError

from agent.cluster.events import last_seen
from agent.cluster.objects import Object, age, dig, duration, label_of, name_of, owned_by, seconds_since
from agent.cluster.workloads import pod_spec
from agent.diagnosis import fixes
from agent.diagnosis.case import event_lines, last_write, remarks
from agent.diagnosis.concern import Concern, Effect
from agent.diagnosis.inquiry import Inquiry, namespace_of
from agent.diagnosis.jobs import has_failed, outcome
from agent.diagnosis.verdict import Fault, Rank, Verdict
from agent.i18n import t

_MACROS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_LATE = timedelta(seconds=30)
_CONTROLLER_TICK = 10
_NEVER = datetime.max.replace(tzinfo=UTC)


async def examine_cron_job(inquiry: Inquiry, cron: Object, depth: int) -> Verdict:
    inquiry.redactor.learn(pod_spec(cron))
    listing = inquiry.list("jobs.batch", namespace_of(cron))
    warnings = await inquiry.warnings(cron)
    inquiry.blind |= (found := await listing) is None
    jobs = sorted(
        (j for j in found or [] if owned_by(j, cron)), key=lambda j: j["metadata"]["creationTimestamp"]
    )
    spec, last = cron["spec"], dig(cron, "status", "lastScheduleTime")
    verdict = Verdict(
        t("schedule `{schedule}` ({zone})", schedule=spec["schedule"], zone=spec.get("timeZone", "UTC"))
    )
    started = max([last or "", *(job["metadata"]["creationTimestamp"] for job in jobs)])
    verdict.state += t(", last started {age} ago", age=age(started)) if started else t(", never started")
    if (coming := _next_run(spec, datetime.now(UTC))) and coming != _NEVER and not spec.get("suspend"):
        verdict.state += t(
            ", next due in {time} ({when})",
            time=duration(-seconds_since(coming.isoformat())),
            when=f"{coming:%Y-%m-%d %H:%M}",
        )
    running = [job for job in jobs if not outcome(job)]
    finished = [job for job in jobs if outcome(job)]
    succeeded = dig(cron, "status", "lastSuccessfulTime", default="")
    if finished and has_failed(finished[-1]) and outcome(finished[-1])["lastTransitionTime"] < succeeded:
        finished = []  # A later run succeeded, and its Job was not kept.
    recent = [event for event in warnings if last_seen(event) > (last or "")]
    if fault := _not_firing(cron, running, recent):
        verdict.faults.append(fault)
    # A run that has only just begun says less than the failure before it.
    for job in running[:1] + [job for job in finished[-1:] if has_failed(job) or not running]:
        if not verdict.failures or job in running:
            verdict.add(await inquiry.examine(job, depth))
    verdict.settled = True
    if (failed := [job for job in finished if has_failed(job)]) and not has_failed(finished[-1]):
        verdict.notes.append(
            t(
                "Job `{failed}` failed earlier, and the later Job `{name}` succeeded.",
                failed=name_of(failed[-1]),
                name=name_of(finished[-1]),
            )
        )
    kept = running or any(job["metadata"]["creationTimestamp"] >= (last or "") for job in jobs)
    if last and not kept and succeeded < last and found is not None:
        cause = t(
            "The last run did not succeed, and its Job is gone (failedJobsHistoryLimit is {limit}).",
            limit=spec.get("failedJobsHistoryLimit"),
        )
        verdict.faults.append(
            Fault(
                "job-failed",
                label_of(cron),
                cause,
                event_lines(await inquiry.events(cron)),
                rank=Rank.SYMPTOM,
            )
        )
    if not fault:
        verdict.faults += await _crowded(inquiry, cron, running)
        verdict.faults += _misread(inquiry.concern, cron, verdict.state)
    return verdict


async def _crowded(inquiry: Inquiry, cron: Object, running: list[Object]) -> list[Fault]:
    """Runs that take longer than the interval."""
    policy, advice = cron["spec"].get("concurrencyPolicy"), t("Use Forbid, or run it less often.")
    if policy == "Replace" and not dig(cron, "status", "lastSuccessfulTime"):
        events = await inquiry.events(cron)
        # A finished run is deleted too, when the history is full.
        finished = any(event.get("reason") == "SawCompletedJob" for event in events)
        ended = [event for event in events if event.get("reason") == "SuccessfulDelete" and not finished]
        cause = t("concurrencyPolicy is Replace, so each run is deleted unfinished when the next is due.")
        return [Fault("runs-replaced", label_of(cron), cause, event_lines(ended), advice)] * bool(
            ended and running
        )
    if policy == "Allow" and len(running) > 1:
        cause = t(
            "{count} runs are active at once: concurrencyPolicy is Allow, and a run outlasts the interval.",
            count=len(running),
        )
        return [Fault("runs-overlap", label_of(cron), cause, [], advice, rank=Rank.ASIDE)]
    return []


def _misread(concern: Concern, cron: Object, state: str) -> list[Fault]:
    if not concern.reports(Effect.TIMING | Effect.TWICE):
        return []
    cause = t(
        "It keeps to its schedule, which may not be the one that was meant: {state}. Only spec.timeZone "
        "changes the time zone.",
        state=state,
    )
    advice = t("The fields are: minute, hour, day of month, month, day of week.")
    return [Fault("schedule-misread", label_of(cron), cause, [], advice, rank=Rank.LEAD)]


def _next_run(spec: Object, after: datetime) -> datetime | None:
    """None for a schedule that only Kubernetes can read, such as `@every 1h`."""
    schedule = str(_MACROS.get(spec["schedule"], spec["schedule"])).replace("?", "*")
    try:
        return next(CronSim(schedule, after.astimezone(ZoneInfo(spec.get("timeZone") or "UTC"))), _NEVER)
    except CronSimError as error:
        # Kubernetes has checked each field, so what is left is a day that the month does not have.
        return _NEVER if "day-of-month" in str(error) and schedule.endswith("*") else None
    except ZoneInfoNotFoundError:
        return None


def _not_firing(cron: Object, running: list[Object], warnings: list[Object]) -> Fault | None:
    spec, label, evidence = cron["spec"], label_of(cron), event_lines(warnings)
    if spec.get("suspend"):
        cause = t("{name} is suspended (spec.suspend), so it starts nothing.", name=label)
        return Fault(
            "suspended",
            label,
            cause,
            remarks(cron),
            t("Resume it, unless it was stopped on purpose."),
            fixes.set_field(cron, "suspend", False),
        )
    since = dig(cron, "status", "lastScheduleTime") or cron["metadata"]["creationTimestamp"]
    if (due := _next_run(spec, datetime.fromisoformat(since))) == _NEVER:
        cause = t(
            "The schedule `{schedule}` names a date that does not exist, so it never fires.",
            schedule=spec["schedule"],
        )
        return Fault(
            "schedule-impossible",
            label,
            cause,
            evidence,
            t("The fields are: minute, hour, day of month, month, day of week."),
        )
    overdue = datetime.now(UTC) - due if due else timedelta.min
    if running and spec.get("concurrencyPolicy") == "Forbid":
        cause = t(
            "Job `{name}` has been active for {age}, and concurrencyPolicy is Forbid, so new runs are "
            "skipped until it ends.",
            name=name_of(running[0]),
            age=age(running[0]["metadata"]["creationTimestamp"]),
        )
        advice = t("End that Job, and set activeDeadlineSeconds so that a run cannot hang.")
        return Fault(
            "schedule-blocked",
            label,
            cause,
            evidence,
            advice,
            rank=Rank.SYMPTOM if overdue > timedelta() else Rank.PENDING,
        )
    if any(event.get("reason") == "FailedCreate" for event in warnings):
        return Fault("jobs-refused", label, t("The API server refuses to create the Job."), evidence)
    deadline = spec.get("startingDeadlineSeconds")
    rescheduled = datetime.fromisoformat(last_write(cron, "spec", "schedule").get("time", since))
    missed = overdue > _LATE and (_next_run(spec, rescheduled) or _NEVER) < datetime.now(UTC) - _LATE
    if deadline is not None and (
        missed or (deadline < _CONTROLLER_TICK and not dig(cron, "status", "lastScheduleTime"))
    ):
        cause = t(
            "Runs are skipped when they cannot start within startingDeadlineSeconds, which is {seconds}.",
            seconds=deadline,
        )
        return Fault("schedule-missed", label, cause, evidence, t("Raise or remove startingDeadlineSeconds."))
    if missed:
        cause = t("A run was due {time} ago and did not start.", time=duration(overdue.total_seconds()))
        return Fault("schedule-missed", label, cause, evidence, rank=Rank.SYMPTOM)
    return None
