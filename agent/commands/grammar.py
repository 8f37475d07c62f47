"""Which messages are commands.

A command must match whole. Anything left over makes the message a sentence, which goes to the model.
"""

import re
from dataclasses import dataclass
from typing import Any

from agent.commands.chinese import in_english
from agent.commands.quotes import straighten_document
from agent.commands.words import Words, normalize_syntax, split, strip_message, unwrap_code

_NAME = re.compile(r"(?:[a-z][a-z0-9.-]*/)?[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?", re.IGNORECASE)
_NOT_NAMES = frozenset(
    [
        "a",
        "again",
        "all",
        "an",
        "and",
        "any",
        "are",
        "everything",
        "for",
        "is",
        "it",
        "me",
        "my",
        "now",
        "of",
        "on",
        "please",
        "that",
        "the",
        "them",
        "these",
        "this",
        "those",
        "to",
        "us",
        "was",
        "were",
        "what",
    ]
)
_KINDS = frozenset(
    [
        "cj",
        "cronjob",
        "cronjobs",
        "daemonset",
        "daemonsets",
        "deploy",
        "deployment",
        "deployments",
        "ds",
        "ing",
        "ingress",
        "job",
        "jobs",
        "no",
        "node",
        "nodes",
        "po",
        "pod",
        "pods",
        "pvc",
        "service",
        "services",
        "statefulset",
        "statefulsets",
        "sts",
        "svc",
        "cm",
        "configmap",
        "hpa",
        "secret",
        "ns",
        "namespace",
    ]
)
_SPELLINGS: dict[tuple[str, ...], str] = {
    ("rollout", "restart"): "restart",
    ("rollout", "undo"): "rollback",
    ("rollout", "history"): "history",
    ("rollout", "status"): "diagnose",
    ("rollout", "pause"): "rollout pause",
    ("rollout", "resume"): "rollout resume",
    ("get", "all"): "status",
    ("roll", "back"): "rollback",
    ("get", "events"): "events",
    ("set", "image"): "set image",
    ("set", "env"): "set env",
    ("set", "resources"): "set resources",
}
_FREE_TEXT = re.compile(
    r"(remember|forget|translate|docs|calc|freeze)(?:(\s*[:：]\s*|\s+)(.*))?", re.IGNORECASE | re.DOTALL
)
_NAMESPACE_IN_TEXT = re.compile(
    r"""(.*?)(?:^|\s)`?(?:-n|--namespace)[ =]?[`'"“”‘]?([a-z0-9-]+)[`'"”’]?(.*)""", re.DOTALL
)


@dataclass(frozen=True)
class Command:
    tool: str
    arguments: dict[str, Any]
    certain: bool = True
    """False for a few bare words, such as "restart failed", that may turn out to be a sentence."""


class _Sentence(Exception):
    pass


def parse(message: str) -> Command | None:
    message = strip_message(message)
    content = unwrap_code(message)
    text = in_english(content)
    if free := _FREE_TEXT.fullmatch(text):
        argument = unwrap_code((free[3] or "").strip())
        return _free_text(free[1].lower(), argument, marked=bool((free[2] or "").strip()))
    # The tokenizer gets the code delimiters too, because a backtick inside code is text.
    if not (words := split(message if text == content else text)) or not words.plain:
        return None
    plain = words.plain
    if "=" not in plain[-1]:
        plain[-1] = plain[-1].rstrip(".。!")
    plain[:] = [word for i, word in enumerate(plain) if word.lower() != "please" or 0 < i < len(plain) - 1]
    if from_kubectl := [word.lower() for word in plain[:1]] in (["kubectl"], ["k"]):
        del plain[0]
    if not (context := words.flags.get("context", "0")).isdigit():
        return Command("other_cluster", {"context": context})
    verb = _verb(plain)
    if from_kubectl and verb in ("set env", "set resources"):
        words.flags.setdefault("container", "*")
    certain = (
        from_kubectl or bool(words.flags) or not plain or (len(plain) > 1 and verb not in ("get", "describe"))
    )
    namespace = "*" if words.flags.pop("all-namespaces", "") else words.flags.pop("namespace", "")
    try:
        tool, arguments = _call(verb, words)
    except _Sentence:
        return None
    if words.plain or words.flags or (namespace == "*" and tool not in ("get", "status")):
        return None
    if namespace and tool not in ("help", "usage", "memories", "postmortem"):
        for holder in arguments.get("edits", [arguments]):
            holder["namespace"] = namespace
    return Command(tool, {key: value for key, value in arguments.items() if value != ""}, certain)


def needs_model(message: str) -> bool:
    command = parse(message)
    return (
        not command or not command.certain or command.tool in ("search_knowledge", "postmortem", "translate")
    )


def resembles_command(message: str) -> bool:
    """Whether text that is no command was probably meant as one."""
    return bool(
        re.match(
            r"(kubectl|scale|set|patch|rollout|move|bump|raise|lower|increase|decrease) [^?？]*\Z",
            unwrap_code(strip_message(message)).removeprefix("$ "),
            re.IGNORECASE,
        )
    )


def _verb(plain: list[str]) -> str:
    """Takes it off the front."""
    first_two = tuple(word.lower() for word in plain[:2])
    del plain[: 2 if first_two in _SPELLINGS else 1]
    return _SPELLINGS.get(first_two) or "".join(first_two[:1])


def _free_text(verb: str, text: str, *, marked: bool) -> Command | None:
    first = text.lower().split(" ", 1)[0].rstrip(".!")
    if verb == "docs":
        return (
            Command("search_knowledge", {"question": text}, marked)
            if text and first not in ("are", "were")
            else None
        )
    if verb == "calc":
        return (
            Command("calculate", {"expression": normalize_syntax(text).replace("`", "")}, marked)
            if text
            else None
        )
    if verb == "translate":
        if wanted := re.fullmatch(
            r"(?:this |that |it )?(?:(?:in)?to|--to)[ =](\w+)(?:[:：\s]+(.*))?", text, re.DOTALL
        ):
            return Command("translate", {"text": wanted[2] or "", "language": wanted[1]})
        return Command("translate", {"text": "" if text in ("this", "that", "it") else text}, marked)
    if text.endswith(("?", "？")) and not marked:
        return None
    if verb == "freeze":
        if flagged := _NAMESPACE_IN_TEXT.fullmatch(text):
            return Command(
                verb, {"reason": f"{flagged[1]}{flagged[3]}".strip(" :："), "namespace": flagged[2]}
            )
        is_statement = re.search(r"\b(is|are|was|were|has)\b", text) and first not in ("until", "because")
        given = marked or (first in ("", "for", "until", "because", "during", "changes") and not is_statement)
        return Command(verb, {"reason": text}) if given else None
    if verb == "forget" and not marked and re.search(r"[,;，]| and ", text):
        return None
    if not text or (not marked and (first in ("when", "to", "about", "it") or text.lower() in _NOT_NAMES)):
        return None
    return Command(verb, {"text": text.removeprefix("that ")})


def _call(verb: str, words: Words) -> tuple[str, dict[str, Any]]:
    """Takes the words and flags that the verb uses."""
    flags, plain = words.flags, words.plain

    def taken(*names: str) -> dict[str, Any]:
        return {name: flags.pop(name) for name in names if name in flags}

    match verb:
        case "help" | "usage" | "changes" | "memories" | "postmortem" | "unfreeze":
            return verb, {}
        case "status":
            return ("diagnose", {"name": _target(words)}) if plain else ("status", {})
        case "diagnose" | "history":
            return verb, {"name": _target(words)}
        case "events" | "top":
            if len(plain) == 1 and plain[0] in ("pod", "pods", "po"):
                plain.clear()
            return verb, {"name": _target(words) if plain else ""}
        case "metrics":
            return verb, {"name": _target(words)} | taken("since")
        case "logs":
            return verb, {"name": _target(words)} | taken("container", "since", "grep", "context", "previous")
        case "get" | "describe":
            fields = {"fields": flags.pop("fields").split(",")} if "fields" in flags else {}
            if plain:  # `pods.v1.` names the core group, which is empty.
                plain[0] = plain[0].removesuffix(".")
            return "get", {"kind": _name(words), "name": _name(words) if plain else ""} | taken(
                "selector"
            ) | fields
        case "scale":
            name = _target(words)
            if plain[1:2] == ["to"]:  # "up 2" does not mean "to 2".
                _skip(words, "up", "down")
            _skip(words, "to")
            count = flags.pop("replicas", "") or _number(words)
            _skip(words, "replicas", "replica", "pods")
            return "patch_deployment", {"name": name, "replicas": count} | taken("reason")
        case "restart":
            return "patch_deployment", {"name": _target(words), "restart": True} | taken("reason")
        case "set image":
            name = _target(words)
            _skip(words, "to")
            if not plain or (len(plain) > 1 and not all("=" in word for word in plain)):
                raise _Sentence
            return "patch_deployment", {
                "name": name,
                "image": normalize_syntax(" ".join(_rest(words))),
            } | taken("container", "reason")
        case "set env":
            return "patch_deployment", {"name": _target(words), "env": _variables(words)} | taken(
                "container", "reason"
            )
        case "set resources":
            return "patch_deployment", {"name": _target(words)} | _resources(words) | taken(
                "container", "reason"
            )
        case "rollout pause" | "rollout resume":
            return "patch", {
                "name": _target(words),
                "body": {"spec": {"paused": verb == "rollout pause" or None}},
            }
        case "rollback":
            name = _target(words)
            _skip(words, "to", "revision")
            revision = flags.pop("to-revision", "") or (_number(words) if plain else "")
            return verb, {"name": name, "revision": revision} | taken("reason")
        case "undo" if all(re.fullmatch("[0-9a-f]{6,}", word) for word in plain):
            return verb, {"change_id": _name(words) if plain else ""}
        case "patch" if "patch" in flags:
            name = f"{_name(words)}/{_name(words)}" if len(plain) == 2 else _name(words)
            return verb, {"name": name, "body": straighten_document(flags.pop("patch"))} | taken("type")
        case "delete" if "/" in (target := _target(words)):
            kind, name = target.split("/")
            return "change_objects", {"edits": [{"action": "delete", "kind": kind, "name": name}]} | taken(
                "reason"
            )
    raise _Sentence


def _name(words: Words) -> str:
    if not words.plain or not _NAME.fullmatch(words.plain[0]) or words.plain[0].lower() in _NOT_NAMES:
        raise _Sentence
    return words.plain.pop(0).lower()


def _target(words: Words) -> str:
    """`checkout`, `deploy/checkout` or `deployment checkout`."""
    first = _name(words)
    is_kind = "/" not in first and first.partition(".")[0] in _KINDS
    named_next = words.plain and _NAME.fullmatch(words.plain[0]) and not words.plain[0].isdigit()
    return f"{first}/{_name(words)}" if is_kind and named_next else first


def _number(words: Words) -> str:
    if not words.plain or not re.fullmatch(r"-?\d+", words.plain[0]):
        raise _Sentence
    return words.plain.pop(0)


def _skip(words: Words, *fillers: str) -> None:
    while words.plain and words.plain[0].lower() in fillers:
        del words.plain[0]


def _rest(words: Words) -> list[str]:
    rest, words.plain[:] = list(words.plain), []
    return rest


def _variables(words: Words) -> dict[str, str | None]:
    pairs = [re.fullmatch(r"([A-Za-z_][\w.-]*?)(?:=(.*)|-)", word, re.DOTALL) for word in _rest(words)]
    if not pairs or not all(pairs):
        raise _Sentence
    variables = {pair[1]: pair[2] for pair in pairs if pair}
    if any(variables[pair[1]] != pair[2] for pair in pairs if pair):  # One name with conflicting values.
        raise _Sentence
    return variables


def _resources(words: Words) -> dict[str, Any]:
    """kubectl's `--limits=cpu=1,memory=1Gi`, or `limits.memory=1Gi`. A bare `memory=1Gi` is a limit."""
    given = [
        f"{side}.{pair}"
        for side in ("limits", "requests")
        for pair in words.flags.pop(side, "").split(",")
        if pair
    ]
    given += [pair for word in _rest(words) for pair in normalize_syntax(word).split(",")]
    sides: dict[str, Any] = {}
    for pair in given:
        if not (found := re.fullmatch(r"(?:(limits|requests)\.)?([\w./-]+)=(\S+)", pair)):
            raise _Sentence
        sides.setdefault(found[1] or "limits", {})[found[2]] = found[3]
    if not sides:
        raise _Sentence
    return sides
