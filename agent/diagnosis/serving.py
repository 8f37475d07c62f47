"""Pods that Kubernetes calls ready, or finished, and whose logs say that they fail at their work."""

import asyncio
from dataclasses import dataclass, replace

from agent.cluster.logs.digest import Digest, Pattern
from agent.cluster.objects import Object, dig, name_of, seconds_since
from agent.cluster.workloads import containers
from agent.diagnosis import clues, suspects
from agent.diagnosis.case import Case, is_ready, statuses
from agent.diagnosis.concern import Effect
from agent.diagnosis.culprits import name_culprit
from agent.diagnosis.history import blame_rollout
from agent.diagnosis.settings import mentioned
from agent.diagnosis.topics import subjects
from agent.diagnosis.verdict import Fault, Rank, Verdict
from agent.diagnosis.weighing import Weight, by_a_caller, is_optional, weightiest
from agent.i18n import t

FAILING = "failing-while-ready"
RECENT_SECONDS = 900
_MOST_LOGS = 3
_MOST_PODS = 4
_LINES_OF_OTHERS = 300
_STILL_SECONDS = 120


@dataclass(frozen=True)
class _Witness:
    """One container's log, and its weightiest problem."""

    pod: Object
    container: Object
    log: Digest
    problem: Pattern
    weight: Weight


async def recent_logs(case: Case) -> dict[str, Digest]:
    """Of one working pod: they show the ports it opened and the backends it cannot reach."""
    return await _logs_of(case, pod) if (pod := next(iter(_running(case)), None)) else {}


async def check(case: Case) -> Verdict:
    """Replicas may differ, so the ends of a few more logs are read too."""
    pods = [pod for pod in _running(case) if is_ready(pod)]
    # The newest and the oldest are the likeliest to differ.
    pods = pods[: _MOST_PODS - 1] + pods[_MOST_PODS - 1 :][-1:]
    logs = await asyncio.gather(
        *(_logs_of(case, pod, _LINES_OF_OTHERS if index else None) for index, pod in enumerate(pods))
    )
    found = [
        witness
        for pod, own in zip(pods, logs, strict=True)
        for container in containers(pod["spec"])
        if (witness := _witness(case, pod, container, own.get(container["name"])))
    ]
    if not (worst := min(found, key=lambda witness: witness.weight, default=None)):
        return Verdict()
    alike = {name_of(witness.pod) for witness in found if witness.weight == worst.weight}
    if worst.weight == Weight.FAULT and not await _goes_on(case, worst):
        worst = _unproven(case, worst)
    name, line = worst.container["name"], worst.problem.text.strip()
    if worst.weight == Weight.FAULT:
        cause = t("Container `{name}` is ready, but keeps failing with: “{line}”.", name=name, line=line)
    else:
        cause = t("Container `{name}` is ready, but its log says: “{line}”.", name=name, line=line)
    if not (fault := _fault(case, worst, cause)):
        return Verdict(notes=_notes(worst))
    case.logs |= logs[pods.index(worst.pod)]
    for other in [w for w in found if w.pod is worst.pod and w.container is not worst.container][:1]:
        fault.evidence[:0] = _heard(case, other)
    if len(alike) < len(pods):
        fault.evidence.insert(
            0,
            t(
                "seen in {count} of {total} pods read, such as {name}",
                count=len(alike),
                total=len(pods),
                name=fault.pod,
            ),
        )
    shown = " ".join(mentioned(case, worst.container, line))
    blame_rollout(case, worst.pod, fault, only=lambda field: field == "image" or field in shown)
    return Verdict(faults=[fault])


async def finished(case: Case, pod: Object) -> Verdict:
    """A script that ignores a failed step still exits with 0."""
    done = [s["name"] for s in statuses(pod) if dig(s, "state", "terminated", "exitCode") == 0][-_MOST_LOGS:]
    logs = dict(zip(done, await asyncio.gather(*(case.inquiry.log(pod, name) for name in done)), strict=True))
    verdict = Verdict()
    for container in containers(pod["spec"]):
        log, main = logs.get(container["name"]), container in pod["spec"]["containers"]
        if log and main:
            case.logs[container["name"]] = log
        if witness := _witness(case, pod, container, log):
            # It may have tried again and got through, unless the error is its last word.
            if not main or witness.problem.last_line < witness.log.lines_read:
                witness = _unproven(case, witness)
            cause = t(
                "Container `{name}` ended with exit code 0, but its log says: “{line}”.",
                name=container["name"],
                line=witness.problem.text.strip(),
            )
            if fault := _fault(case, witness, cause):
                verdict.faults.append(fault)
            else:
                verdict.notes.append(cause)
    return verdict


def leads(case: Case) -> list[str]:
    """For someone who reports a failure that nothing confirms: what the program does, and how it is set up."""
    lines = []
    for container in containers(case.live_spec):
        if log := case.logs.get(container["name"]):
            said = clues.last_lines(log, 3)
            settings = mentioned(case, container, "\n".join([case.inquiry.concern.text, *said]))[:2]
            lines += settings + clues.quoted(said) + suspects.remaining(case, container, settings)
    return [t("Nothing in the cluster confirms a failure. This may help:"), *lines] if lines else []


def testimony(backend: Case, text: str) -> list[str]:
    """What a backend's own log and settings say about its caller's trouble."""
    about, lines = subjects(text) - subjects(backend.label), []

    def bearing(pattern: Pattern) -> int:
        return len(subjects(pattern.text) & about) + 2 * (pattern.severity != "info")

    for container in containers(backend.live_spec):
        if log := backend.logs.get(container["name"]):
            telling = sorted(filter(bearing, clues.own_words(log.patterns[-200:])), key=bearing, reverse=True)
            lines += clues.quoted([pattern.text for pattern in telling[:2]])
        lines += mentioned(backend, container, text)[:2]
    return [f"{backend.label}, {line}" for line in lines[:3]]


def _running(case: Case) -> list[Object]:
    pods = (pod for pod in case.active if dig(pod, "status", "phase") == "Running")
    return sorted(pods, key=lambda pod: (not case.is_current(pod), not is_ready(pod)))


async def _logs_of(case: Case, pod: Object, lines: int | None = None) -> dict[str, Digest]:
    names = [s["name"] for s in statuses(pod) if s.get("ready") and "running" in s.get("state", {})]
    reads = {
        name: case.inquiry.log(pod, name, since_seconds=RECENT_SECONDS, tail_lines=lines)
        for name in names[-_MOST_LOGS:]
    }
    return dict(zip(reads, await asyncio.gather(*reads.values()), strict=True))


def _witness(case: Case, pod: Object, container: Object, log: Digest | None) -> _Witness | None:
    found = weightiest(log, case.inquiry.concern) if log else None
    return _Witness(pod, container, log, *found) if log and found else None


def _unproven(case: Case, witness: _Witness) -> _Witness:
    most = Weight.LEAD if case.inquiry.concern.reports(Effect.FAILURE) else Weight.DOUBT
    return replace(witness, weight=max(witness.weight, most))


async def _goes_on(case: Case, witness: _Witness) -> bool:
    """A program that logs only its errors looks as if it did nothing else, however rare or old they are."""
    name = witness.container["name"]
    started = next(
        dig(s, "state", "running", "startedAt") for s in statuses(witness.pod) if s["name"] == name
    )
    if seconds_since(started) < _STILL_SECONDS:
        return True
    latest = await case.inquiry.log(
        witness.pod, name, since_seconds=_STILL_SECONDS, tail_lines=_LINES_OF_OTHERS
    )
    return sum(problem.count for problem in latest.problems) > 1


def _fault(case: Case, witness: _Witness, cause: str) -> Fault | None:
    if witness.weight == Weight.NOTE:
        return None
    pod, container, first = witness.pod, witness.container, witness.problem.text
    others = [line for line in clues.telling(witness.log) if line != first]
    lines = [first, *[line for line in clues.errors(witness.log) if line != first][:1]]
    evidence = suspects.explain(case, pod, container, lines) + clues.quoted(others[:3])
    fault = Fault(_code(pod, first), case.label, cause, evidence, rank=Rank.SYMPTOM, pod=name_of(pod))
    if not name_culprit(fault, case, pod, container, lines).advice:
        if witness.weight == Weight.DOUBT:
            return None
        fault.evidence += suspects.remaining(case, container, [first, *evidence])
        fault.rank = Rank.SYMPTOM if witness.weight == Weight.FAULT else Rank.LEAD
    return fault


def _code(pod: Object, error: str) -> str:
    if clues.API_REFUSAL.search(error):
        return "api-forbidden"
    return (
        "dns-settings"
        if clues.NAME_FAILURE.search(error) and suspects.name_lookup_settings(pod["spec"])
        else FAILING
    )


def _heard(case: Case, witness: _Witness) -> list[str]:
    """What another container of the pod says at the same time."""
    text = witness.problem.text
    lines = clues.quoted([text]) + mentioned(case, witness.container, text)[:1]
    return [f"{witness.container['name']}, {line}" for line in lines if not is_optional(witness.problem)]


def _notes(witness: _Witness) -> list[str]:
    name, problem = witness.container["name"], witness.problem
    notes = [t("Container `{name}` is ready, though it logged: {line}", name=name, line=problem.row)]
    if (calm := clues.last_calm(witness.log)) and clues.ends(calm, problem):
        return [*notes, t("It has since logged: {line}", line=calm.text)]
    return notes + [t("That is about a caller's request, and no failure of its own.")] * by_a_caller(problem)
