"""Jobs that fail, wait or never end."""

from agent.cluster.objects import Object, age, condition, dig
from agent.cluster.workloads import containers
from agent.diagnosis import admission, clues, fixes, oddities, suspects
from agent.diagnosis.case import Case, condition_line, event_lines
from agent.diagnosis.concern import Effect
from agent.diagnosis.labels import listed
from agent.diagnosis.verdict import Fault, Rank, Verdict
from agent.i18n import t


def outcome(job: Object) -> Object:
    """The condition that ended it, or an empty one while it runs."""
    ends = (condition(job, kind) for kind in ("Complete", "SuccessCriteriaMet", "Failed", "FailureTarget"))
    return next((entry for entry in ends if entry.get("status") == "True"), {})


def has_failed(job: Object) -> bool:
    return str(outcome(job).get("type")).startswith("Fail")


async def check(case: Case, pod_faults: list[Fault]) -> Verdict:
    job, spec, status = case.workload, case.workload["spec"], case.workload.get("status", {})
    counts = {key: status.get(key, 0) for key in ("active", "succeeded", "failed")}
    verdict = Verdict(t("{active} running, {succeeded} succeeded and {failed} failed pods", **counts))
    if has_failed(job):
        verdict.faults.append(await _failed(case, pod_faults))
    elif ended := outcome(job):
        verdict.state = t("it completed {age} ago", age=age(ended["lastTransitionTime"]))
        for fault in pod_faults:
            fault.rank = Rank.PAST
    elif spec.get("suspend"):
        cause = t("{name} is suspended (spec.suspend), so it starts nothing.", name=case.label)
        verdict.faults.append(
            Fault(
                "suspended",
                case.label,
                cause,
                [],
                t("Resume it, unless a queue is holding it on purpose."),
                fixes.set_field(job, "suspend", False),
            )
        )
    elif spec.get("parallelism") == 0:
        cause = t("The Job has parallelism 0, so it starts no pods.")
        verdict.faults.append(
            Fault("job-no-parallelism", case.label, cause, fix=fixes.set_field(job, "parallelism", 1))
        )
    elif not case.active and (refused := await admission.check(case)):
        verdict.faults.append(refused)
    elif case.active:
        verdict.faults += _outlived(case, case.active[0])
        reported = case.inquiry.concern.reports(Effect.FAILURE)
        for name, log in case.logs.items():
            for line in clues.last_lines(log, 1):
                cause = t(
                    "Container `{name}`, started {age} ago, last logged: {line}",
                    name=name,
                    age=age(case.active[0]["metadata"]["creationTimestamp"]),
                    line=line,
                )
                member = next(c for c in containers(case.live_spec) if c["name"] == name)
                evidence = clues.quoted(clues.last_lines(log, 3)[:-1]) + suspects.remaining(case, member, [])
                running = Fault("job-running", case.label, cause, evidence if reported else [])
                verdict.add(case.inquiry.concern.weigh(Effect.FAILURE, running))
    elif manager := spec.get("managedBy"):
        cause = t(
            "spec.managedBy leaves the Job to controller `{name}`, which has started no pods.", name=manager
        )
        advice = t("Check that this controller is running, or create the Job without managedBy.")
        verdict.faults.append(Fault("job-unmanaged", case.label, cause, [], advice, rank=Rank.PENDING))
    verdict.settled = bool(outcome(job) or case.active)
    return verdict


async def _failed(case: Case, pod_faults: list[Fault]) -> Fault:
    spec, ended = case.workload["spec"], outcome(case.workload)
    fault = Fault("job-failed", case.label, "", [condition_line(ended)], rank=Rank.SYMPTOM)
    if ended.get("reason") == "DeadlineExceeded":
        fault.code = "job-deadline"
        fault.cause = t(
            "The Job was stopped at its deadline: activeDeadlineSeconds is {seconds}.",
            seconds=spec.get("activeDeadlineSeconds"),
        )
        fault.advice = t("Allow it more time, or find out what makes it slow.")
        fault.rank = Rank.UPSTREAM
    elif ended.get("reason") == "PodFailurePolicy":
        fault.cause = t(
            "The Job's podFailurePolicy ended it with no retry: {message}", message=ended.get("message")
        )
        fault.evidence = oddities.describe(case, {})
        fault.rank = Rank.CAUSE
    else:
        fault.cause = t(
            "The Job has given up ({reason}; backoffLimit is {limit}).",
            reason=ended.get("reason"),
            limit=spec.get("backoffLimit"),
        )
        fault.advice = t("Fix the cause, then create the Job again.")
    if not pod_faults and case.pods_seen:
        fault.evidence.append(t("Its pods are gone, and their logs with them."))
        warnings, _ = await case.inquiry.sample("events", case.namespace, "type=Warning")
        prefix = f"{case.workload['metadata']['name']}-"
        fault.evidence += event_lines(
            [e for e in warnings if e["involvedObject"].get("name", "").startswith(prefix)]
        )
    return fault


def _outlived(case: Case, pod: Object) -> list[Fault]:
    """The work is done, but a helper container keeps the pod alive."""
    states = {s["name"]: s.get("state", {}) for s in dig(pod, "status", "containerStatuses", default=[])}
    done = [name for name, state in states.items() if dig(state, "terminated", "exitCode") == 0]
    running = [name for name, state in states.items() if "running" in state]
    if not (done and running):
        return []
    cause = t(
        "Container {done} has completed, but {running} keeps running, so the Job never finishes.",
        done=listed(done),
        running=listed(running),
    )
    advice = t("Make the helper a sidecar: an init container with restartPolicy: Always.")
    return [Fault("job-sidecar", case.label, cause, [], advice)]
