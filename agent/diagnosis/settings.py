"""A container's settings (env, flags, mounted files), and which of them an error message is about."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import wraps

from agent.cluster.objects import Object, dig
from agent.diagnosis.case import Case, volume_config_maps
from agent.diagnosis.labels import listed, nearest
from agent.diagnosis.topics import bearing_on, subjects
from agent.i18n import t

NOT_FOUND = re.compile(
    r"(?i)no such file|not ?found|(?:not|n't) (?:exist|find|open)|is a directory|ENOENT|missing|不存在|找不到"
)
LARGEST_FILE = 20_000
_MOST_LINES = 300
_LONGEST_LIST = 270
_FILE_LINE = re.compile(r"""[\s-]*["']?([A-Za-z][\w.-]*)["']?(?:\s*[:=]\s*|\s+)["']?(.*?)["']?[,;]?""")
_HARMLESS_VALUE = re.compile(r"(?i)true|false|yes|no|on|off|[\d.]{1,6} ?[a-z]{0,3}")
_FLAG = re.compile(r"(?<!\S)(--?[A-Za-z][\w.:+-]*)(?:[= ](?!-)([^\s;]+))?")
VARIABLE = re.compile(r"\b[A-Z][A-Z0-9]+(?:_[A-Z0-9]+)+\b")
UNSET = re.compile(
    r"(?i)not (?:set|defined|found|provided)|unset|missing|required|must be|empty|KeyError|未|缺"
)
_COMMON = {
    "true",
    "false",
    "info",
    "debug",
    "error",
    "warn",
    "none",
    "null",
    "default",
    "http",
    "name",
    "file",
}


@dataclass(frozen=True)
class Setting:
    name: str
    value: str
    line: str
    """As it is quoted in a report."""
    overrides: bool = False
    brief: str = ""
    """For a list of many. Empty where only its line would be safe to show."""


def _remembered[T](work: Callable[[Case, Object], list[T]]) -> Callable[[Case, Object], list[T]]:
    """Many rules ask for the same container's settings, and masking them is the costly part."""

    @wraps(work)
    def once(case: Case, container: Object) -> list[T]:
        key = work.__name__, repr(container)
        if key not in case.worked_out:
            case.worked_out[key] = work(case, container)
        return case.worked_out[key]

    return once


@_remembered
def environment(case: Case, container: Object) -> list[Setting]:
    found: dict[str, Setting] = {}

    def put(name: str, value: str, origin: str = "", line: str = "") -> None:
        # Masked beside its name, since in a sentence the end of a value is anybody's guess.
        brief = f"{name}={_plain(case.inquiry.redactor.data({'name': name, 'value': value})['value'])}"
        line, brief = (line, name) if line else (brief + f" (ConfigMap {origin})" * bool(origin), brief)
        if overrides := name in found and found[name].value != value:
            line += " ; " + t("this overrides {setting}", setting=found[name].line)
        found[name] = Setting(name, value, line, overrides, brief)

    for source in container.get("envFrom", []):
        origin = dig(source, "configMapRef", "name")
        for key, value in list(dig(case.config_maps.get(origin), "data", default={}).items())[:_MOST_LINES]:
            put(source.get("prefix", "") + key, value, origin)
    for entry in container.get("env", []):
        name = entry["name"]
        if reference := dig(entry, "valueFrom", "configMapKeyRef"):
            value = dig(case.config_maps.get(reference["name"]), "data", reference["key"], default="")
            put(name, value, f"{reference['name']}, {reference['key']}")
        elif source := entry.get("valueFrom"):
            origin = dig(source, "fieldRef", "fieldPath") or dig(source, "resourceFieldRef", "resource")
            line = secret_source(entry) or f"{name} <- {origin}"
            if "memory" in str(origin) and dig(source, "resourceFieldRef", "divisor", default="0") in (
                "0",
                "1",
            ):
                line += " " + t("(in bytes, since it has no divisor)")
            put(name, "", line=line)
        else:
            put(name, entry.get("value", ""))
    return list(found.values())


def secret_source(entry: Object) -> str:
    if not (reference := dig(entry, "valueFrom", "secretKeyRef")):
        return ""
    line = t(
        "{name} comes from key `{key}` of Secret `{secret}`",
        name=entry["name"],
        key=reference["key"],
        secret=reference["name"],
    )
    return line + " (optional)" * bool(reference.get("optional"))


def command_line(container: Object) -> str:
    return " ".join([*container.get("command", []), *container.get("args", [])])


def masked_command(case: Case, container: Object) -> str:
    return command_line(
        case.inquiry.redactor.data({key: container.get(key, []) for key in ("command", "args")})
    )


@_remembered
def flags(case: Case, container: Object) -> list[Setting]:
    found = _FLAG.finditer(re.sub(r"^\S*sh -\w*c ", "", masked_command(case, container)[:LARGEST_FILE]))
    settings = []
    for flag in found:
        name, value = flag[1].lstrip("-"), (flag[2] or "").strip("'\"")
        if len(name) == 1 and "=" in value:  # As in `-c max_connections=100`.
            name, _, value = value.partition("=")
        settings.append(Setting(name, value, f"args: {flag[0]}", brief=flag[0] * (len(name) > 1)))
    return settings


def mounted(case: Case, container: Object) -> Iterator[tuple[Object, str, dict[str, str]]]:
    """Each ConfigMap mount: the mount, the ConfigMap's name, and its data."""
    volumes = {volume["name"]: volume for volume in case.live_spec.get("volumes", [])}
    for mount in container.get("volumeMounts", []):
        for source in volume_config_maps(volumes.get(mount["name"], {})):
            yield mount, source["name"], dig(case.config_maps.get(source["name"]), "data", default={})


@_remembered
def files(case: Case, container: Object) -> list[tuple[str, str, list[str]]]:
    """Each mounted file: its ConfigMap, key and lines. Masked whole, since a credential may span lines."""
    found = []
    for origin, data in {origin: data for _, origin, data in mounted(case, container)}.items():
        small = {key: text for key, text in list(data.items())[:20] if len(text) <= LARGEST_FILE}
        found += [(origin, key, text.splitlines()) for key, text in case.inquiry.redactor.data(small).items()]
    return found


@_remembered
def settings_of(case: Case, container: Object) -> list[Setting]:
    in_files = []
    for origin, key, lines in files(case, container):
        for line in lines[:_MOST_LINES]:
            if len(line) < 300 and (entry := _FILE_LINE.fullmatch(line.rstrip())) and entry[2]:
                # A file's format is unknown, so a word in it may be a password with no name.
                brief = f"{entry[1]}={entry[2]}" * bool(_HARMLESS_VALUE.fullmatch(entry[2]))
                in_files.append(
                    Setting(entry[1], entry[2], f"ConfigMap {origin}, {key}: {line.strip()}", brief=brief)
                )
    return environment(case, container) + flags(case, container) + in_files[:_MOST_LINES]


def mentioned(case: Case, container: Object, text: str) -> list[str]:
    """Lines that show the settings, files and missing variables that this text speaks of."""
    settings = settings_of(case, container)
    words, topics, about = f" {_words(text)} ", bearing_on(text), subjects(text)

    def score(setting: Setting) -> int:
        name, value = _words(setting.name), _words(setting.value)
        named = len(name) > 2 and name not in _COMMON and f" {name} " in words
        quoted = len(value) > 2 and value not in _COMMON and f" {value} " in words
        # One plain word, such as `port`, is weak: it is in many messages by chance.
        exact = 4 * quoted + named * (4 if " " in name or setting.name in text else 1)
        topical = any(names.search(setting.name) for names in topics)
        return exact + 2 * topical + min(len(subjects(setting.name) & about - _COMMON), 2)

    best = sorted((s for s in settings if score(s)), key=score, reverse=True)
    lines = list(dict.fromkeys(setting.line for setting in best))[:4]
    lines += _unset_variables(case, container, text) + _files_named(case, container, text)
    return list(dict.fromkeys(lines))


def other_settings(case: Case, container: Object, shown: list[str]) -> list[str]:
    """In one line, for a failure that no rule explains. Only if they are few: a sample would mislead."""
    brief = [
        s.brief for s in settings_of(case, container) if s.brief and not any(s.line in line for line in shown)
    ]
    if not brief or len(line := " ; ".join(dict.fromkeys(brief))) > _LONGEST_LIST:
        return []
    return [t("other settings: {settings}", settings=line)]


def absent_optional_sources(case: Case, container: Object) -> list[str]:
    """References marked `optional` fail in silence."""
    references = [dig(entry, "valueFrom", "configMapKeyRef") for entry in container.get("env", [])]
    references += [source.get("configMapRef") for source in container.get("envFrom", [])]
    references += [ref for volume in case.spec.get("volumes", []) for ref in volume_config_maps(volume)]
    lines = []
    for reference in (ref for ref in references if ref and ref.get("optional")):
        name, key = reference["name"], reference.get("key")
        if (config := case.config_maps.get(name)) == {}:
            lines.append(t("The optional ConfigMap `{name}` does not exist.", name=name))
        elif config and key and key not in config.get("data", {}):
            lines.append(
                t(
                    "The optional key `{key}` is not in ConfigMap `{name}`, which has: {keys}",
                    key=key,
                    name=name,
                    keys=listed(config.get("data", {})),
                )
            )
    return lines


def _unset_variables(case: Case, container: Object, text: str) -> list[str]:
    names = [setting.name for setting in environment(case, container)]
    lines = []
    for wanted in dict.fromkeys(VARIABLE.findall(text)):
        if wanted in names:
            continue
        if f"$({wanted})" in text:
            lines.append(t("$({name}) was not expanded: no such variable is defined before it.", name=wanted))
        elif UNSET.search(text):
            known = nearest(wanted, names) or listed(names)
            lines.append(
                t("{name} is not set in the pod spec, which sets: {names}", name=wanted, names=known)
            )
    if any("$(" in setting.value and setting.value in text for setting in environment(case, container)):
        lines.append(
            t(
                "A $(VARIABLE) is expanded only if it is defined earlier in env. The order is: {names}",
                names=listed(names),
            )
        )
    return lines[:2]


def _files_named(case: Case, container: Object, text: str) -> list[str]:
    lines = []
    not_found = NOT_FOUND.search(text)
    for mount, origin, data in mounted(case, container):
        path = mount["mountPath"].rstrip("/")
        if path in text or any(key in text for key in data) or (not_found and "/" in text):
            where = f"{path} (subPath {mount['subPath']})" if mount.get("subPath") else path
            lines.append(
                t(
                    "{path} is ConfigMap `{name}`, which has: {keys}",
                    path=where,
                    name=origin,
                    keys=listed(data),
                )
            )
    for origin, key, content in files(case, container):
        place = re.search(rf"{re.escape(key)}(?::|\b.{{0,60}}?\bline )(\d{{1,6}})", text)
        if place and 0 < (number := int(place[1])) <= len(content):
            lines.insert(0, f"ConfigMap {origin}, {key}:{number}: {content[number - 1].strip()}")
    return lines[:3]


def _words(text: str) -> str:
    """So that `segment.size`, `SEGMENT_SIZE` and `segment size` are the same."""
    return " ".join(re.findall(r"[^\W_]+", text[:2000].lower()))


def _plain(value: str) -> str:
    """Stray whitespace is a fault of its own, so make it visible."""
    return value if value and value == value.strip() else repr(value)
