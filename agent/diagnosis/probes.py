"""Containers that run but fail a probe, or never finish initialising.

Every start fails a readiness probe or two. So a young container is only at fault when something else
agrees: its log shows an error or another port, or it answers that the probe's path does not exist.
"""

import re

from agent.cluster.events import last_seen
from agent.cluster.objects import Object, condition, dig, duration, seconds_since
from agent.diagnosis import clues, fixes, oddities, pitfalls, suspects
from agent.diagnosis.case import Case, Patient, age_of, between, condition_line, event_line
from agent.diagnosis.crashes import ending
from agent.diagnosis.culprits import name_culprit
from agent.diagnosis.labels import listed
from agent.diagnosis.ports import PROBES, handler_of, listening, port_list, port_number
from agent.diagnosis.settings import command_line, settings_of
from agent.diagnosis.verdict import Fault, Rank
from agent.diagnosis.weighing import by_a_caller, is_optional
from agent.i18n import t

_WARM_UP = 60
_TIMED_OUT = re.compile("timed out|[Tt]imeout|deadline exceeded")
_NO_PROGRAM = re.compile(
    r'exec: "([^"]+)": (?:executable file not found|stat )|sh: (?:(?:line )?\d+: )?(\S+): (?:command )?not found'
)
_SHELL_SYNTAX = re.compile(r"\$\{?[A-Za-z_]|^(?:&&|\|\|?|>)$")
_NEVER_HEALS = re.compile(
    r"statuscode: 40[0-5]|probe errored|not found|HTTPS? (?:response|request)|malformed HTTP"
)


def describe(kind: str, probe: Object) -> str:
    style, handler = handler_of(probe)
    target = " ".join(handler.get("command", [])) or f":{handler.get('port')}{handler.get('path', '')}"
    scheme = " HTTPS" * (handler.get("scheme") == "HTTPS")
    timing = ("initialDelaySeconds", "periodSeconds", "timeoutSeconds", "failureThreshold")
    return f"{kind}: {style}{scheme} {handler.get('host', '')}{target}, " + ", ".join(
        f"{key}={probe.get(key, 0)}" for key in timing
    )


def budget(probe: Object) -> int:
    """Seconds from start until a probe that never passes kills the container."""
    return int(
        probe.get("initialDelaySeconds", 0)
        + probe.get("periodSeconds", 10) * probe.get("failureThreshold", 3)
    )


def killed(patient: Patient) -> Fault | None:
    """Exit 137 follows a probe kill and an OOM kill alike: only the event tells them apart."""
    ended = patient.ended
    began = ended.get("startedAt") or dig(patient.status, "state", "running", "startedAt", default="")
    for event in patient.own_events("Killing"):
        found = re.search(r"failed (liveness|startup) probe", event.get("message", ""))
        # The kubelet stops repeating an event, so an old one still explains a death by signal.
        if found and (last_seen(event) >= began or ended.get("exitCode") in (0, 137, 143)):
            fault = _failing(patient, f"{found[1]}Probe", kills=True)
            fault.evidence += [ending(patient)] if ended else []
            return fault
    return None


def unready(patient: Patient) -> Fault | None:
    if not (started := dig(patient.status, "state", "running", "startedAt")) or patient.status.get("ready"):
        return None
    container, uptime = patient.container, seconds_since(started)
    kind = (
        "startupProbe"
        if "startupProbe" in container and not patient.status.get("started")
        else "readinessProbe"
    )
    if kind not in container:
        return _still_initialising(patient, uptime) if patient.is_init else None
    fault, probe = _failing(patient, kind, kills=False), container[kind]
    failure = _failure(patient, kind)
    delay = probe.get("initialDelaySeconds", 0)
    if not failure and uptime < delay:
        fault.code = "probe-delayed"
        fault.cause = t(
            "Container `{name}` cannot be ready yet: its {probe} waits {seconds} seconds "
            "(initialDelaySeconds).",
            name=patient.name,
            probe=kind,
            seconds=delay,
        )
        fault.rank = Rank.CAUSE if delay - uptime > 2 * _WARM_UP else Rank.PENDING
        return fault
    was_ready = between(started, condition(patient.pod, "Ready").get("lastTransitionTime") or started) > 2
    allowed = (
        budget(probe)
        if kind == "startupProbe"
        else delay + (_WARM_UP if "refused" in failure or not failure else _WARM_UP / 3)
    )
    # Many programs log an error or two while they wait for their turn.
    retrying = uptime < _WARM_UP / 4 and any(
        p.severity != "fatal" and clues.NETWORK_FAILURE.search(p.text) for p in patient.log.problems[:1]
    )
    agreed = fault.rank == Rank.CAUSE and bool(failure) and (bool(fault.advice) or not retrying)
    # A program that is still starting refuses a probe. One that keeps it waiting twice is slow.
    agreed |= bool(_TIMED_OUT.search(failure)) and failure.startswith("Unhealthy (x")
    if waiting := clues.waits_for(patient.log):
        fault.cause += "" if fault.quote else " " + t("It keeps logging: “{line}”.", line=waiting.strip())
        agreed |= uptime > _WARM_UP / 4
    if uptime < allowed and not was_ready and not agreed:
        fault.rank = Rank.PENDING
    return fault


def closed_gates(case: Case, pod: Object) -> Fault | None:
    gates = [gate["conditionType"] for gate in pod["spec"].get("readinessGates", [])]
    closed = [gate for gate in gates if condition(pod, gate).get("status") != "True"]
    if not closed or condition(pod, "ContainersReady").get("status") != "True":
        return None
    cause = t(
        "The containers are ready, but the pod waits for readiness gate {gates}, which no controller has "
        "set to True.",
        gates=listed(closed),
    )
    evidence = [condition_line(condition(pod, "Ready"))]
    rank = (
        Rank.PENDING
        if age_of(pod) < _WARM_UP and any(condition(pod, gate) for gate in closed)
        else Rank.CAUSE
    )
    return Fault(
        "readiness-gate",
        case.label,
        cause,
        evidence,
        t("Check the controller that owns the gate, or remove the gate."),
        rank=rank,
    )


def _failure(patient: Patient, kind: str) -> str:
    word = kind.removesuffix("Probe").capitalize()
    events = [e for e in patient.own_events("Unhealthy") if e.get("message", "").startswith(word)]
    # A probe that races the container's death reports that death, and not its own trouble.
    events.sort(key=lambda event: bool(re.search("errored.*(?:state|container|task)", event["message"])))
    return event_line(events[0]) if events else ""


def _failing(patient: Patient, kind: str, *, kills: bool) -> Fault:
    """Ranked CAUSE when the reason is known, and SYMPTOM when only the failure is."""
    case, container, name = patient.case, patient.container, patient.name
    probe, failure = container.get(kind, {}), _failure(patient, kind)
    style, handler = handler_of(probe)
    errors, lines = clues.errors(patient.log), clues.telling(patient.log)
    word = kind.removesuffix("Probe")
    if kills:
        cause = t("Container `{name}` is killed because its {probe} probe fails.", name=name, probe=word)
    else:
        cause = t("Container `{name}` is not ready because its {probe} probe fails.", name=name, probe=word)
    fault = Fault(f"{word}-failing", case.label, cause, [failure, describe(kind, probe)])

    def because(reason: str, advice: str = "", code: str = "") -> Fault:
        fault.cause, fault.advice, fault.code = f"{cause} {reason}", advice, code or fault.code
        return fault

    port = port_number(handler.get("port"), [container])
    # While a sidecar starts, the pod's other containers do not run yet.
    running = [container] if patient.is_init else patient.pod["spec"]["containers"]
    ports = listening(case, running, {name: patient.log})
    refused = style != "exec" and (not failure or bool(re.search("refused|failed to connect", failure)))
    if "port" in handler and port is None:
        return because(
            t(
                "It calls a port named `{port}`, and the container's ports are: {ports}",
                port=handler["port"],
                ports=listed(port_list([container])),
            ),
            code="probe-port",
        )
    if refused and port in ports.loopback:
        fault.evidence.append(ports.loopback[port])
        return because(
            t(
                "The program listens on localhost (127.0.0.1) only, so port {port} is closed at the pod's "
                "IP.",
                port=port,
            ),
            t("Make it listen on 0.0.0.0."),
            "listens-on-localhost",
        )
    if refused and port and (others := ports.instead_of(port)) and (ports.announced or not errors):
        right = next(iter(others))
        fault.evidence += [
            others[right],
            *(line for number, line in ports.configured.items() if number == right),
        ]
        label = t("Probe port {port}", port=right)
        fault.fix = fixes.patch_container(label, case, name, {kind: {style: {"port": right}}})
        fault.rank = Rank.CAUSE if ports.announced or kills else Rank.SYMPTOM
        return because(
            t(
                "The probe calls port {port}, but the program uses port {right}.",
                port=port,
                right=listed(others),
            ),
            t("Point the probe at the port that the program listens on."),
            "probe-port",
        )
    if style == "exec" and (absent := _NO_PROGRAM.search(failure)):
        return because(
            t("It runs `{program}`, which is not found in the image.", program=absent[1] or absent[2]),
            t("Use an httpGet or tcpSocket probe, or a program that the image has."),
        )
    if style == "exec" and (unexpanded := _needs_a_shell(handler.get("command", []))):
        return because(
            t("An exec probe runs without a shell, so `{text}` is passed literally.", text=unexpanded),
            t("Run it through `sh -c`."),
        )
    # A program that is up and declines to be ready says why, if only in a warning.
    if not refused and (reason := _objection(patient)):
        errors = list(dict.fromkeys([reason, *errors]))
    fault.evidence = suspects.explain(case, patient.pod, container, errors or lines[-2:]) + fault.evidence
    fault.evidence += pitfalls.starved(container) + clues.quoted(
        [line for line in lines if line != errors[0]] if errors else lines[-3:]
    )
    if errors:
        if status := re.search(r"statuscode: (4\d\d)", failure):
            cause += " " + t(
                "{path} answers with HTTP {status}.", path=handler.get("path", "/"), status=status[1]
            )
        because(t("Its log says: “{line}”.", line=errors[0].strip()))
        if not name_culprit(fault, case, patient.pod, container, errors).advice:
            fault.evidence += suspects.remaining(case, container, fault.evidence)
        return fault
    if kills and not _NEVER_HEALS.search(failure) and refused and port not in ports.announced:
        allowance = {"periodSeconds": 10, "failureThreshold": max(30, budget(probe) // 2)}
        gentler = allowance if "startupProbe" in container else {style: handler, **allowance}
        fault.fix = fixes.patch_container(
            t("Allow more time to start"), case, name, {"startupProbe": gentler}
        )
        reason = t(
            "It is still starting, and not yet listening, when the probe gives up after about {seconds} "
            "seconds.",
            seconds=budget(probe),
        )
        return because(
            reason,
            t("Give a slow start more time, with a startupProbe or a longer initialDelaySeconds."),
            "probe-too-early",
        )
    if status := re.search(r"statuscode: (\d+)", failure):
        because(t("{path} answers with HTTP {status}.", path=handler.get("path", "/"), status=status[1]))
        fault.evidence += [describe(k, container[k]) for k in PROBES if k != kind and k in container]
        if status[1].startswith("4"):
            fault.advice = t("Point the probe at a path that exists and needs no login.")
    elif _TIMED_OUT.search(failure):
        because(
            t(
                "It times out: no answer comes within timeoutSeconds={seconds}.",
                seconds=probe.get("timeoutSeconds", 1),
            ),
            t("Raise timeoutSeconds, or find out what makes the program slow."),
        )
        seconds = max(5, 2 * probe.get("timeoutSeconds", 1))
        label = t("Set {field} to {value}", field="timeoutSeconds", value=seconds)
        fault.fix = fixes.patch_container(label, case, name, {kind: {"timeoutSeconds": seconds}})
    elif re.search("HTTPS? (?:response|request)|malformed HTTP", failure):
        because(
            t("The probe's scheme is {scheme}, which the port does not speak.", scheme=handler.get("scheme"))
        )
    fault.evidence += oddities.describe(case, container)
    fault.rank = Rank.CAUSE if kills or _NEVER_HEALS.search(failure) else Rank.SYMPTOM
    return fault


def _objection(patient: Patient) -> str:
    """A problem that quotes a setting, or else a warning that goes on in a log with no errors."""
    log = patient.log
    own = [p for p in clues.said_by(log) if not (by_a_caller(p) or is_optional(p))]
    values = [s.value for s in settings_of(patient.case, patient.container)[:50] if len(s.value) > 5]
    if not own or own[0].severity == "fatal":
        return ""
    quoting = [p for p in own if any(value in p.text for value in values)]
    lasting = [p for p in own if p.last_line >= log.lines_read or clues.recurs(p, log)]
    return next((p.text for p in quoting + lasting * (own[0].severity == "warning")), "")


def _needs_a_shell(command: list[str]) -> str:
    if not command or re.search(r"sh$", command[0]):
        return ""
    return next((word for word in command if _SHELL_SYNTAX.search(word)), "")


def _still_initialising(patient: Patient, uptime: float) -> Fault:
    lines = clues.telling(patient.log)
    cause = t(
        "Init container `{name}` has run for {time} without finishing, and the pod's other containers wait "
        "for it.",
        name=patient.name,
        time=duration(uptime),
    )
    evidence = clues.quoted(lines[:3]) + suspects.explain(
        patient.case, patient.pod, patient.container, lines[:3]
    )
    evidence.append(f"command: {command_line(patient.container)}")
    waiting = bool(clues.network_complaints(patient.log))
    serving = bool(listening(patient.case, [patient.container], {patient.name: patient.log}).announced)
    stuck = serving or uptime > (_WARM_UP / 2 if waiting else 3 * _WARM_UP)
    if repeated := clues.waits_for(patient.log):
        cause += " " + t("It keeps logging: “{line}”.", line=repeated.strip())
        stuck |= uptime > _WARM_UP / 4
    advice = (
        "" if waiting else t("If it is meant to keep running, make it a sidecar with restartPolicy: Always.")
    )
    return Fault(
        "init-waiting",
        patient.case.label,
        cause,
        evidence,
        advice,
        rank=Rank.SYMPTOM if stuck else Rank.PENDING,
    )
