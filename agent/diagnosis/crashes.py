"""Programs that start and then exit. The cause is in their last words, so those are always quoted."""

import re
import signal

from agent.cluster.events import last_seen
from agent.cluster.objects import Object, age, dig, duration
from agent.cluster.workloads import containers
from agent.diagnosis import clues, oddities, pitfalls, suspects
from agent.diagnosis.case import Case, Patient, between, event_line, statuses
from agent.diagnosis.culprits import name_culprit
from agent.diagnosis.settings import command_line, environment, settings_of
from agent.diagnosis.verdict import Fault, Rank
from agent.i18n import t

_SIGNALS = {128 + number: number.name for number in signal.Signals if number < 16}
_DETACHES = re.compile(
    r"(?i)(?<![\w-])(?:daemon(?:ize|ise)?|fork|background|detach)\W{1,4}(?:yes|on|true|1)\b"
    r"|--(?:daemon(?:ize)?|fork|background|detach)$|(?:nodaemon|foreground)\W{1,4}(?:no|off|false)"
)


def run_seconds(ended: dict[str, str]) -> float:
    started, finished = ended.get("startedAt") or "", ended.get("finishedAt")
    # A container that never ran has a start time in 1970.
    return between(started, finished) if finished and started > "2000" else 0


def ending(patient: Patient) -> str:
    ended = patient.ended
    names = filter(None, (ended.get("reason"), _SIGNALS.get(ended["exitCode"])))
    return t(
        "exit code {code} ({reason}) after {ran}, {age} ago; restarts: {count}",
        code=ended["exitCode"],
        reason=", ".join(names),
        ran=duration(run_seconds(ended)),
        age=age(ended["finishedAt"]) if ended.get("finishedAt") else "?",
        count=patient.status.get("restartCount", 0),
    )


def check(patient: Patient) -> Fault | None:
    if not patient.ended:
        return None
    case, container, code = patient.case, patient.container, patient.ended["exitCode"]
    who = patient.title
    lines = clues.telling(patient.log)
    farewell = patient.ended.get("message", "").strip()
    errors = clues.errors(patient.log)
    headline = errors[0] if errors else farewell or (lines[-1] if lines else "")
    clue = errors + clues.details(patient.log, headline) if errors else [headline, *lines[-2:]]
    evidence = suspects.explain(case, patient.pod, container, clue)
    rest = clues.quoted([line for line in lines if line != headline])
    evidence = [*evidence, *rest, *[farewell] * (farewell != headline), ending(patient)]
    command = command_line(container)
    if (code in (0, 126, 127) or not headline) and command:
        evidence.append(f"command: {command}")
    if code == 0:
        cause = t(
            "{who} finishes with exit code 0, and is restarted because its pod expects a process that "
            "keeps running.",
            who=who,
        )
        advice = t("Keep the main process in the foreground, or run one-off work as a Job.")
        if split := pitfalls.dropped_arguments(case, container):
            cause = f"{split} {cause}"
        elif detaching := [s.line for s in settings_of(case, container) if _DETACHES.search(s.line)][:1]:
            said = t("The program puts itself in the background: {setting}.", setting=detaching[0])
            cause = f"{said} {cause}"
        return Fault(
            "exits-at-once",
            case.label,
            cause,
            clues.quoted([headline] if headline else []) + evidence,
            advice,
        )
    kind = "init-failed" if patient.is_init else "crash"
    if code == 137 and not errors:
        limit = dig(container, "resources", "limits", "memory", default="-")
        cause = t(
            "{who} is killed with SIGKILL (exit code 137). The usual reason is its memory limit, which is "
            "{limit}.",
            who=who,
            limit=limit,
        )
        return Fault(kind, case.label, cause, clues.quoted([headline] if headline else []) + evidence)
    status = f"{code} ({_SIGNALS[code]})" if code in _SIGNALS else code
    if code == 139:
        evidence.insert(
            0,
            t(
                "SIGSEGV is a segmentation fault, in the program or in a native library of image `{image}`.",
                image=container["image"],
            ),
        )
    if headline:
        cause = t("{who} exits with code {code}: “{line}”.", who=who, code=status, line=headline.strip())
        fault = Fault(kind, case.label, cause, evidence)
        fault = name_culprit(fault, case, patient.pod, container, clue)
        fault.evidence += [] if fault.advice else suspects.remaining(case, container, [headline, *evidence])
        return fault
    if patient.log.unavailable:
        cause = t("{who} exits with code {code}, and its log could not be read.", who=who, code=status)
    else:
        cause = t("{who} exits with code {code} and logs nothing.", who=who, code=status)
    evidence += [
        f"image: {container['image']}",
        *(setting.line for setting in environment(case, container)[:4]),
        *oddities.describe(case, container),
    ]
    return Fault(kind, case.label, cause, evidence, rank=Rank.SYMPTOM)


async def unreported(case: Case, pod: Object, event: Object) -> Fault | None:
    """A busy kubelet's events run ahead of the pod's status, which still says that it runs or is starting."""
    if not event.get("message", "").startswith("Back-off restarting"):
        return None
    states = {status["name"]: status.get("state", {}) for status in statuses(pod)}
    for container in containers(pod["spec"]):
        name = container["name"]
        if not event["involvedObject"].get("fieldPath", "").endswith(f"{{{name}}}"):
            continue
        started = dig(states.get(name), "running", "startedAt")
        if between(started, last_seen(event)) >= 1 if started else "terminated" not in states.get(name, {}):
            lines = clues.telling(case.logs.get(name) or await case.inquiry.log(pod, name))
            if not (lines or started):
                return None  # It may never have run, and then the pod's other events say why.
            cause = t("Container `{name}` keeps exiting, though its pod does not show it yet.", name=name)
            evidence = [
                *clues.quoted(lines),
                *suspects.explain(case, pod, container, lines),
                event_line(event),
            ]
            return name_culprit(Fault("crash", case.label, cause, evidence), case, pod, container, lines)
    return None
