"""Mistakes in a pod's spec that a program reports only as a puzzling error.

A rule needs both halves: the error in the log, and the setting that is known to produce it. Then the
report can lead with the setting, and quote the error after it.
"""

import re
from collections.abc import Callable
from difflib import get_close_matches

from agent.cluster.objects import Object, name_of
from agent.diagnosis import calls, fixes, mounts
from agent.diagnosis.case import Case
from agent.diagnosis.scene import Culprit, Scene, has_word
from agent.diagnosis.settings import (
    NOT_FOUND,
    UNSET,
    VARIABLE,
    absent_optional_sources,
    command_line,
    environment,
    flags,
    secret_source,
)
from agent.diagnosis.verdict import Fault, Rank
from agent.i18n import t

_BROKEN_VALUE = re.compile(r"""(?i)\\n\\?["'@]|%0A|invalid (?:header (?:field )?value|control character)""")


def name_culprit(fault: Fault, case: Case, pod: Object, container: Object, lines: list[str]) -> Fault:
    """The same fault, led by the mistake that explains these lines if there is one."""
    scene = Scene(case, pod["spec"], container, "\n".join(lines))
    if found := next(filter(None, (rule(scene) for rule in _RULES)), None):
        fault.cause = f"{found.cause} {fault.cause}"
        fault.advice, fault.fix, fault.rank = found.advice, found.fix, min(fault.rank, Rank.CAUSE)
    return fault


def _service_link(scene: Scene) -> Culprit | None:
    found = re.search(r"tcp://([\d.]+):\d+", scene.text)
    if not found or not scene.spec.get("enableServiceLinks", True) or scene.says("refused|timed? ?out"):
        return None
    service = next((s for s in scene.case.services if s["spec"].get("clusterIP") == found[1]), None)
    if not service or any(found[0] in s.value for s in environment(scene.case, scene.container)):
        return None
    variable = f"{name_of(service).upper().replace('-', '_')}_PORT"
    cause = t(
        "Kubernetes injects {variable}={value} for Service `{name}`, and the program takes it for a setting.",
        variable=variable,
        value=found[0],
        name=name_of(service),
    )
    label = t("Set {field} to {value}", field="enableServiceLinks", value="false")
    return Culprit(
        cause,
        t("Set enableServiceLinks to false, or set {variable} yourself.", variable=variable),
        fixes.patch_pods(label, scene.case, {"enableServiceLinks": False}),
    )


def _stray_characters(scene: Scene) -> Culprit | None:
    for setting in environment(scene.case, scene.container):
        value, bare = setting.value, setting.value.strip()
        if not bare or "\n" in bare or not (setting.name in scene.text or has_word(scene.text, bare)):
            continue
        if value.endswith(("\n", "\r")):
            cause = t("The value of {name} ends in a line break.", name=setting.name)
        elif value != bare:
            cause = t("The value of {name} begins or ends with a space.", name=setting.name)
        elif re.fullmatch(r"""(["'])[^"']+\1""", value):
            cause = t("The quotes around the value of {name} are part of that value.", name=setting.name)
        else:
            continue
        return Culprit(cause, t("Remove the extra characters where the value is set."))
    return None


def _unexpanded(scene: Scene) -> Culprit | None:
    settings = environment(scene.case, scene.container)
    names = [setting.name for setting in settings]
    written = [setting.value for setting in settings]
    if not re.search(r"sh (?:-\w+ )*-\w*c ", command := command_line(scene.container)):
        written.append(command)
    # An error may name the flag without quoting its value.
    refused = [flag.value for flag in flags(scene.case, scene.container) if has_word(scene.text, flag.name)]
    text = " ".join([scene.text, *(value for value in refused if "$(" not in value)])
    for found in re.finditer(r"\$(?:\((\w+)\)|\{(\w+)\}|([A-Z]\w+))", text):
        name = found[found.lastindex or 0]
        if not any(found[0] in value for value in written):
            continue
        if found[1]:
            cause = t("$({name}) was not expanded: no such variable is defined before it.", name=name)
            return Culprit(cause, t("Define {name} earlier in env.", name=name))
        if name in names:
            cause = t("{text} reaches the program as it is, since no shell expands it.", text=found[0])
            return Culprit(cause, t("Write $({name}), which Kubernetes expands.", name=name))
    return None


def _overridden(scene: Scene) -> Culprit | None:
    for setting in environment(scene.case, scene.container):
        if setting.overrides and has_word(scene.text, setting.value):
            cause = t(
                "{name} is set twice, and its last entry in env overrides the other.", name=setting.name
            )
            return Culprit(cause, t("Remove the entry that is out of date."))
    return None


def _optional_source(scene: Scene) -> Culprit | None:
    absent = absent_optional_sources(scene.case, scene.container)
    if absent and (UNSET.search(scene.text) or NOT_FOUND.search(scene.text)):
        return Culprit(absent[0], t("Create it in this namespace, or correct the name."))
    return None


def _misnamed(scene: Scene) -> Culprit | None:
    names = [setting.name for setting in environment(scene.case, scene.container)]
    for wanted in VARIABLE.findall(scene.text) if UNSET.search(scene.text) else []:
        alike = [name for name in names if name.endswith(wanted) or name.lower() == wanted.lower()]
        alike += get_close_matches(wanted, names, n=1, cutoff=0.85)
        if wanted not in names and alike:
            cause = t("The program needs {name}, but the pod sets {other}.", name=wanted, other=alike[0])
            return Culprit(cause, t("Make the names agree, and mind any prefix in envFrom."))
    return None


def _secret_with_line_break(scene: Scene) -> Culprit | None:
    sources = [entry for entry in scene.container.get("env", []) if secret_source(entry)]
    if not (
        sources
        and _BROKEN_VALUE.search(scene.text)
        and scene.says("header|auth|url|token|passw|key|secret|user")
    ):
        return None
    cause = t(
        "A value probably ends in a line break (newline): {sources}.",
        sources="; ".join(map(secret_source, sources[:2])),
    )
    return Culprit(cause, t("Write the Secret again without it, for example with `echo -n`."))


_RULES: tuple[Callable[[Scene], Culprit | None], ...] = (
    _service_link,
    *mounts.RULES,
    *calls.RULES,
    _unexpanded,
    _stray_characters,
    _secret_with_line_break,
    _overridden,
    _optional_source,
    _misnamed,
)
