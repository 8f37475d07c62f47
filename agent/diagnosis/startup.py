"""Containers that the runtime cannot create or start, so that the program never runs."""

import posixpath
import re

from agent.cluster.objects import Object, dig
from agent.diagnosis import suspects
from agent.diagnosis.case import Case, Patient, age_of, event_lines
from agent.diagnosis.settings import command_line
from agent.diagnosis.verdict import Fault, Rank
from agent.i18n import t

_NOT_STARTED = (
    "CreateContainerConfigError",
    "CreateContainerError",
    "RunContainerError",
    "PreCreateHookError",
    "PreStartHookError",
)
_PATIENCE = 120


def check(patient: Patient) -> Fault | None:
    case, name = patient.case, patient.name
    hook = patient.own_events("FailedPostStartHook")
    if hook or patient.waiting.get("reason") == "PostStartHookError":
        handler = dig(patient.container, "lifecycle", "postStart", default={})
        action = " ".join(dig(handler, "exec", "command", default=[])) or str(handler)
        evidence = [f"postStart: {action}", *event_lines(hook)]
        cause = t(
            "The postStart hook of container `{name}` fails, so the kubelet kills the container.", name=name
        )
        return Fault("hook-failed", case.label, cause, evidence, t("Repair or remove the hook."))
    if patient.waiting.get("reason") in _NOT_STARTED:
        said = patient.waiting.get("message", "")
    elif patient.ended.get("reason") in ("StartError", "ContainerCannotRun"):
        said = patient.ended.get("message", "")
    else:
        return None
    if "runAsNonRoot" in said or "non-root policy" in said:
        cause = t(
            "The pod sets runAsNonRoot, but container `{name}` would run as root, or as a user with no "
            "numeric UID.",
            name=name,
        )
        return Fault(
            "runs-as-root",
            case.label,
            cause,
            [said],
            t("Set runAsUser to a non-zero UID, or build the image with one."),
        )
    # The runtime wraps its one useful clause in five layers of its own.
    said = re.sub(
        r"^.*(?:unable to start container process|error during container init): ", "", said
    ).removesuffix(": unknown")
    evidence = [said, *suspects.explain(case, patient.pod, patient.container, [said])]
    if program := re.search(r'exec: "(.*?)": (.*)', said):
        evidence.insert(1, f"command: {patient.container.get('command') or command_line(patient.container)}")
        if "permission denied" in program[2] or "is a directory" in program[2]:
            cause = t(
                "The command `{program}` of container `{name}` is not executable.",
                program=program[1],
                name=name,
            )
            return Fault(
                "command-not-executable",
                case.label,
                cause,
                evidence,
                t(
                    "Make the file executable (defaultMode, if it is mounted), or run it through its "
                    "interpreter."
                ),
            )
        cause, advice = _not_found(patient.container, program[1])
        return Fault("command-not-found", case.label, cause, evidence, advice)
    if re.search(r"(?i)oom|memory", said):
        evidence.append(f"limits.memory={dig(patient.container, 'resources', 'limits', 'memory')}")
    if directory := patient.container.get("workingDir"):
        evidence.append(f"workingDir: {directory}")
    return Fault(
        "start-failed",
        case.label,
        t("Container `{name}` cannot start: {message}", name=name, message=said),
        evidence[1:],
    )


def _not_found(container: Object, program: str) -> tuple[str, str]:
    """Why the runtime finds no such program, and what to do."""
    name = container["name"]
    if " " in program:
        cause = t(
            "The command `{program}` of container `{name}` is not found: the whole line is a single "
            "list item, so its arguments are taken for part of the program's name.",
            program=program,
            name=name,
        )
        return cause, t("Split it, so that each argument is its own list item.")
    # A bare name is looked for in $PATH, which only the image knows.
    path = posixpath.normpath(posixpath.join(container.get("workingDir", ""), program)) * ("/" in program)
    over = [m for m in container.get("volumeMounts", []) if path.startswith(m["mountPath"].rstrip("/") + "/")]
    if mount := max(over, key=lambda mount: len(mount["mountPath"]), default=None):
        cause = t(
            "The command `{program}` of container `{name}` is not found: volume `{volume}` is mounted over "
            "{folder}, hides what the image has there, and has no such file.",
            program=program,
            name=name,
            volume=mount["name"],
            folder=mount["mountPath"],
        )
        return cause, t("Correct the command, or mount the volume elsewhere or with a subPath.")
    cause = t(
        "The command `{program}` of container `{name}` is not found in image `{image}`.",
        program=program,
        name=name,
        image=container["image"],
    )
    return cause, t("Correct the command, or use an image that has it.")


def not_created(case: Case, pod: Object, events: list[Object]) -> Fault:
    """A scheduled pod in which no container has anything to say."""
    warnings = [
        event
        for event in events
        if event.get("type") == "Warning" and event.get("reason") != "FailedScheduling"
    ]
    young = age_of(pod) < _PATIENCE
    if sandbox := [e for e in warnings if e.get("reason") in ("FailedCreatePodSandBox", "NetworkNotReady")]:
        cause = t("The node cannot set up the pod's sandbox or network.")
        extras = [f"{key}: {value}" for key in ("runtimeClassName",) if (value := pod["spec"].get(key))]
        return Fault(
            "sandbox-failed",
            case.label,
            cause,
            event_lines(sandbox, 1) + extras,
            t("Check the node's network plugin and container runtime."),
        )
    cause = t("The pod's containers have not started yet.")
    return Fault(
        "not-started",
        case.label,
        cause,
        event_lines(warnings or events[:1]),
        rank=Rank.PENDING if young else Rank.SYMPTOM,
    )
