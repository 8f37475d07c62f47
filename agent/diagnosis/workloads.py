"""One workload, Job or pod: its pods first, then everything around them."""

import asyncio

from agent.cluster.events import last_seen
from agent.cluster.objects import Object, age, dig, name_of, seconds_since
from agent.diagnosis import (
    api_access,
    callers,
    configuration,
    context,
    crashes,
    dependencies,
    history,
    ingresses,
    jobs,
    memory,
    pitfalls,
    policies,
    probes,
    rollouts,
    routing,
    scaling,
    serving,
)
from agent.diagnosis.case import (
    Case,
    controller_of,
    event_line,
    is_active,
    is_ready,
    open_case,
)
from agent.diagnosis.concern import Effect
from agent.diagnosis.inquiry import Inquiry
from agent.diagnosis.pods import examine_pods
from agent.diagnosis.ports import PROBES, port_number
from agent.diagnosis.serving import RECENT_SECONDS
from agent.diagnosis.verdict import Fault, Rank, Verdict
from agent.i18n import t


async def examine_workload(inquiry: Inquiry, target: Object, depth: int) -> Verdict:
    if target["kind"] == "Pod":
        case = await open_case(inquiry, await routing.owner_of(inquiry, target), only=target)
    else:
        case = await open_case(inquiry, target)
    long_running = case.workload["kind"] != "Job" and target["kind"] != "Pod"
    faults, own_logs = await asyncio.gather(examine_pods(case, case.pods), serving.recent_logs(case))
    case.logs = own_logs | case.logs
    if target["kind"] == "Pod":
        verdict = _pod_state(target, faults)
    else:
        verdict = await (rollouts.check if long_running else jobs.check)(case, faults)
    verdict.faults = faults + verdict.faults
    if case.workload["kind"] == "Deployment":
        _excuse_outgoing_pods(case, verdict)
    running = not verdict.failures
    logged = await _logged(case) if running else Verdict()
    own = next(iter(verdict.failures + logged.faults), None)
    if own:
        await api_access.explain(case, own)
    checks = [
        dependencies.check(case, depth, own),
        _network(case, depth, running),
    ]
    if long_running and not depth:
        checks += [scaling.check(case), *([_old_warnings(case)] if running else [])]
    around = await asyncio.gather(*checks)
    verdict.changed, verdict.context = await history.changes(case), context.describe(case)
    verdict.add(*around, configuration.stale(case))
    if not verdict.failures:
        verdict.faults += pitfalls.check(case)
        verdict.notes += [line for c in case.live_spec["containers"] for line in pitfalls.starved(c)]
    # Errors in a ready pod's log are no news once their reason has been found elsewhere.
    if not any(f.rank < Rank.SYMPTOM for f in verdict.failures) or (own and own.rank < Rank.SYMPTOM):
        verdict.faults[:0] = [fault for fault in logged.faults if fault.rank < Rank.LEAD]
        verdict.add(Verdict(faults=[f for f in logged.faults if f.rank == Rank.LEAD], notes=logged.notes))
    if (
        inquiry.concern.reports(Effect.FAILURE)
        and verdict.settled
        and all(f.rank == Rank.PAST for f in verdict.faults)
    ):
        on_the_way = [] if depth else await callers.check(case)
        verdict.faults += on_the_way
        verdict.notes[:0] = [] if on_the_way else serving.leads(case)
    verdict.notes += _strangers(case)
    return verdict


async def _logged(case: Case) -> Verdict:
    """What the logs say of pods that Kubernetes finds no fault with."""
    succeeded = [pod for pod in case.pods if dig(pod, "status", "phase") == "Succeeded"]
    if succeeded and not case.active:
        return await serving.finished(case, succeeded[0])
    logged = await serving.check(case)
    if case.active and case.inquiry.concern.reports(Effect.FAILURE):
        # An init container may have failed in silence.
        logged.add(await serving.finished(case, case.active[0]))
    return logged


def _pod_state(pod: Object, faults: list[Fault]) -> Verdict:
    found = dig(pod, "status", "containerStatuses", default=[])
    phase = dig(pod, "status", "phase")
    state = t(
        "{phase}, {ready} of {wanted} containers ready",
        phase=phase,
        ready=sum(s.get("ready", False) for s in found),
        wanted=len(pod["spec"]["containers"]),
    )
    for fault in faults if phase == "Failed" else []:
        fault.rank = min(fault.rank, Rank.CAUSE)
    return Verdict(
        t("it ran to completion") if phase == "Succeeded" else state,
        settled=(is_ready(pod) and is_active(pod)) or phase == "Succeeded",
    )


def _excuse_outgoing_pods(case: Case, verdict: Verdict) -> None:
    """While a repaired revision rolls out, the pods that it replaces are no longer the news."""
    current = [pod for pod in case.active if case.is_current(pod)]
    if current and len(current) < len(case.active) and not case.workload["spec"].get("paused"):
        outgoing = {name_of(pod) for pod in case.active if pod not in current}
        for fault in verdict.faults:
            if fault.pod in outgoing and not fault.node:
                fault.rank, verdict.settled = Rank.PAST, False


async def _network(case: Case, depth: int, running: bool) -> Verdict:
    complaining = bool(dependencies.complaints_of(case))
    if not (running or complaining):
        return Verdict()
    case.inquiry.list(policies.POLICIES, case.namespace)
    own, verdict = ([], Verdict()) if case.workload["kind"] == "Job" else await routing.services_of(case)
    members = case.live_spec["containers"]
    targets = [port_number(p.get("targetPort"), members) for s in own for p in s["spec"].get("ports", [])]
    verdict.add(await policies.check(case, sorted(set(filter(None, targets))), complaining))
    if depth:
        return verdict
    exposed = await asyncio.gather(*(routing.exposure(case.inquiry, service) for service in own))
    # A load balancer that is pending is the usual state of a cluster that has none.
    for fault in (fault for found in exposed for fault in found.faults):
        verdict.add(case.inquiry.concern.weigh(Effect.FAILURE, fault))
    return verdict.add(await ingresses.in_front_of(case, own))


async def _old_warnings(case: Case) -> Verdict:
    """Warnings outlive their pods. Someone who saw them wants to hear that they are over."""
    events, _ = await case.inquiry.sample("events", case.namespace, "type=Warning")
    name, alive = name_of(case.workload), {pod["metadata"]["uid"]: pod for pod in case.active}
    stems = (
        {revision.name for revision in case.revisions} if case.workload["kind"] == "Deployment" else {name}
    )
    verdict, flapping, over = Verdict(), None, []
    for event in sorted(events, key=last_seen, reverse=True):
        about = event["involvedObject"]
        if about.get("kind") != "Pod" or about.get("name", "").rpartition("-")[0] not in stems:
            continue
        pod = alive.get(about.get("uid"))
        if event.get("reason") == "Evicted" and "limit" in event.get("message", ""):
            fault = memory.evicted(case, event["message"], "")
            since_rollout = not case.revisions or last_seen(event) > case.revisions[-1].created
            fault.rank = (
                Rank.CAUSE
                if since_rollout and seconds_since(last_seen(event)) < RECENT_SECONDS
                else Rank.PAST
            )
            verdict.faults = verdict.faults or [fault]
        elif pod and (died := await crashes.unreported(case, pod, event)):
            verdict.faults = [died]
        elif pod and event.get("reason") == "Unhealthy" and event.get("count", 0) > 5 and is_ready(pod):
            flapping = flapping or _flapping(case, pod, event)
        elif (not pod or is_ready(pod)) and event.get("reason") != "Unhealthy":
            over.append(event)
    if over:
        event = max(over, key=lambda event: len(event.get("message", "")))
        verdict.notes.append(
            t(
                "Earlier warnings, the last {age} ago, no longer apply: {event}",
                age=age(last_seen(over[0])),
                event=event_line(event),
            )
        )
    return verdict.add(case.inquiry.concern.weigh(Effect.SOMETIMES, flapping)) if flapping else verdict


def _flapping(case: Case, pod: Object, event: Object) -> Fault:
    cause = t(
        "A probe has failed at times, last {age} ago: {event}",
        age=age(last_seen(event)),
        event=event_line(event),
    )
    members = pod["spec"]["containers"]
    settings = [probes.describe(kind, c[kind]) for c in members for kind in PROBES if kind in c]
    return Fault("probe-flapping", case.label, cause, settings)


def _strangers(case: Case) -> list[str]:
    notes = {}
    for pod in case.strangers:
        owner = "/".join(controller_of(pod)).lower()
        if dig(pod, "status", "phase") == "Succeeded":
            notes[owner] = t(
                "Pod `{name}` belongs to {owner} and has completed, so 0/1 is normal for it.",
                name=name_of(pod),
                owner=owner,
            )
        elif not (is_active(pod) and is_ready(pod)):
            notes[owner] = t(
                "Pod `{name}` has the same labels and is not ready, but it belongs to {owner}.",
                name=name_of(pod),
                owner=owner,
            )
    return list(notes.values())[:2]
