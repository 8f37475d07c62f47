"""Refuses an edit by the model that holds a value which nobody gave.

A value is grounded if the user wrote it, if it follows by arithmetic from what they wrote, or if the cluster
or a runbook showed it. Only where the user gave no amount, as in "it needs more memory", may the model
choose a replica count or a resource quantity.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import Any

from agent.cluster.objects import Object, dig
from agent.cluster.quantities import quantity
from agent.cluster.workloads import repository
from agent.commands.words import narrow
from agent.prompts.instructions import Instruction, InstructionError
from agent.tools.amounts import derive_values, parse_amounts, parse_requested_amounts
from agent.turn import ModelStep

_PLACEHOLDER = re.compile(
    r"\byour[-_][\w-]+|\A<[\w -]+>\Z|[/:@=]<[\w-]+>|\bchange[-_]?me\b|\bplaceholder\b"
    r"|\breplace[-_]?(?:me|with)|\bx{3,}\b|[-_]here\b",
    re.IGNORECASE,
)
# Closed sets of values, which a user can ask for in any words: "turn it off", "more verbose logs", "Tokyo time".
_SWITCH = re.compile(
    r"true|false|on|off|yes|no|enabled|disabled|trace|debug|info|warn(?:ing)?|error|fatal|critical"
    r"|utc|(?:africa|america|asia|atlantic|australia|europe|pacific)/[a-z_]+"
)
_ADDRESS = re.compile(r"(?:[a-z+]+://)?([\w.-]+):(\d+)/?")
_UNIT = re.compile(r"ms|[smhd]|[kmgt]i?b?")
_TOKEN = re.compile(r"\d+(?:\.\d+)?|[a-z]+|[^\W\da-z_]+")
_ROUNDING_TOLERANCE = Decimal("0.005")


@dataclass(frozen=True)
class _Value:
    field: str
    """`image`, `replicas`, `memory`, `cpu`, `env`, `data`, `reference` (to a Secret or ConfigMap), or `other`."""
    key: str
    text: str


def check_values(
    step: ModelStep | None, body: Any, live: Object | None, known_images: Collection[str] = ()
) -> None:
    """Raise InstructionError unless every value in `body`, a patch for `live` or a manifest, is grounded.

    A typed command has no `step`, and is not checked. `known_images` are grounded too.
    """
    if step is None:
        return
    user_text, evidence = _normalize_text(step.user_text), _normalize_text(step.evidence)
    current_values = list(_walk_values(live and {key: live.get(key) for key in ("spec", "data")}))
    for value in _walk_body(body, live):
        if value in current_values:
            continue
        same_field = [other for other in current_values if other.field == value.field]
        current = [other.text for other in same_field if other.key == value.key]
        if value.field == "data" and any(map(_is_file, current)) and value.text and not _is_file(value.text):
            raise InstructionError(Instruction.FILE_REPLACED)
        placeholder = _PLACEHOLDER.search(value.text)
        if placeholder and not any(placeholder[0].lower() in text.lower() for text in (user_text, *current)):
            raise InstructionError(f"`{placeholder[0]}` is a placeholder. {Instruction.INVENTED_VALUE}")
        match value.field:
            case "replicas" | "memory" | "cpu":
                is_grounded = _is_amount_grounded(value, [other.text for other in same_field], step)
            # A new object needs some image. A name with no path, such as `busybox`, is a well-known public one.
            case "image" if value.text in known_images or (live is None and "/" not in value.text):
                is_grounded = True
            case "image":
                is_grounded = _is_image_grounded(value.text.lower(), user_text, evidence, current)
            case "env" | "data":
                is_grounded = _is_setting_grounded(value, current, user_text, evidence)
            case "reference" if live:  # A new object can refer to another that the same plan creates.
                is_grounded = _contains_phrase(f"{user_text}\n{evidence}", value.text.lower())
            case _:
                is_grounded = True
        if not is_grounded:
            subject = value.key if value.field in ("env", "data") else value.field
            raise InstructionError(
                f"Nobody gave `{value.text[:80]}` for {subject}. {Instruction.INVENTED_VALUE}"
            )


def _walk_body(body: Any, live: Object | None) -> Iterator[_Value]:
    if not isinstance(body, list):
        yield from _walk_values(body)
        return
    for operation in body:  # A JSON patch, rewritten as the nested object that each operation sets.
        if operation.get("op") in ("add", "replace"):
            keys = [
                key.replace("~1", "/").replace("~0", "~") for key in str(operation.get("path")).split("/")[1:]
            ]
            yield from _walk_values(_nest_value(keys, operation.get("value"), live))


def _nest_value(keys: list[str], value: Any, live: Any) -> Any:
    if not keys:
        return value
    key, *rest = keys
    if key == "-" or (key.isdigit() and not isinstance(live, dict)):
        item = live[int(key)] if isinstance(live, list) and key.isdigit() and int(key) < len(live) else None
        nested = _nest_value(rest, value, item)
        return [{"name": dig(item, "name")} | nested if isinstance(nested, dict) else nested]
    return {key: _nest_value(rest, value, dig(live, key))}


def _walk_values(node: Any, path: tuple[str, ...] = (), item_name: str = "") -> Iterator[_Value]:
    """Each scalar under `node`. `item_name` is the name of the nearest enclosing list item."""
    if isinstance(node, list):
        for item in node:
            yield from _walk_values(item, path, str(dig(item, "name", default=item_name)))
    elif isinstance(node, dict):
        for key, child in node.items():
            yield from _walk_values(child, (*path, key), item_name)
    elif node is not None:
        match path:
            case ("data", key):
                yield _Value("data", key, str(node))
            case (*_, "env", "value"):
                yield _Value("env", item_name, str(node))
            case (*_, "containers" | "initContainers", "image"):
                yield _Value("image", item_name, str(node))
            case (*_, "requests" | "limits" as side, "memory" | "cpu" as resource):
                yield _Value(resource, f"{item_name} {side}", str(node))
            case (*_, "secretKeyRef" | "secretRef" | "configMapKeyRef" | "configMapRef", "name"):
                yield _Value("reference", "", str(node))
            case ("spec", "replicas"):
                yield _Value("replicas", "", str(node))
            case _:
                yield _Value("other", ".".join(path), str(node))


def _is_amount_grounded(value: _Value, current: list[str], step: ModelStep) -> bool:
    try:
        amount, current_amounts = quantity(value.text), [quantity(text) for text in current]
    except ValueError, ArithmeticError:
        return True  # The dry run reports a malformed quantity.
    if not derive_values(
        value.field, parse_requested_amounts(value.field, step.request_text), current_amounts
    ):
        return True
    amounts = parse_amounts(f"{step.user_text}\n{step.document_text}")
    candidates = derive_values(value.field, amounts, current_amounts)
    return any(abs(amount - candidate) <= _ROUNDING_TOLERANCE * candidate for candidate in candidates)


def _is_image_grounded(image: str, user_text: str, evidence: str, current: list[str]) -> bool:
    name, source_text = repository(image), f"{user_text}\n{evidence}"
    version = image.removeprefix(name).lstrip(":@")
    if name not in [repository(text.lower()) for text in current] and not _contains_phrase(source_text, name):
        return False
    # A bare number occurs somewhere in most evidence, so there it counts only as a tag.
    if version.removeprefix("v").isdigit() and not re.search(rf"\w:{version}(?![\w.])", evidence):
        source_text = user_text
    # "Version 1.4" is the tag v1.4 where the current tags have that form.
    return not version or _contains_phrase(source_text, version.removeprefix("v"), prefix="v?")


def _is_setting_grounded(value: _Value, current: list[str], user_text: str, evidence: str) -> bool:
    text = _normalize_text(value.text).strip()
    # A file is text that the model was asked to write, and the card shows all of it.
    if not text or _is_file(text) or _SWITCH.fullmatch(text) or _contains_phrase(user_text, text):
        return True
    if text in ("0", "1") and set(current) <= {"0", "1"}:
        return True
    amounts = parse_amounts(user_text)
    # A bare number occurs somewhere in most evidence, so there it counts only if the user stated none.
    if _contains_phrase(evidence, text) and not (text.isdigit() and amounts):
        return True
    # An address is put together from a Service's name and port.
    if (address := _ADDRESS.fullmatch(text)) and all(
        _contains_phrase(f"{user_text}\n{evidence}", part)
        for part in (address[1].partition(".")[0], address[2])
    ):
        return True
    current_tokens = _TOKEN.findall(_normalize_text(" ".join(current)))
    numbers = derive_values(
        "setting", amounts, [Decimal(token) for token in current_tokens if token[0].isdigit()]
    )
    known_tokens = {*current_tokens, *_TOKEN.findall(user_text)}
    return all(_is_token_grounded(token, known_tokens, numbers, user_text) for token in _TOKEN.findall(text))


def _is_token_grounded(token: str, known_tokens: set[str], numbers: set[Decimal], user_text: str) -> bool:
    if token in known_tokens or _UNIT.fullmatch(token) or _SWITCH.fullmatch(token):
        return True
    try:
        return Decimal(token) in numbers
    except InvalidOperation:
        return not token.isascii() and token in user_text


def _contains_phrase(text: str, phrase: str, prefix: str = "") -> bool:
    return bool(re.search(rf"(?<![a-z0-9])(?<!\d\.){prefix}{re.escape(phrase)}(?![a-z0-9]|\.\d)", text))


def _is_file(text: str) -> bool:
    return "\n" in text.strip()


def _normalize_text(text: str) -> str:
    return narrow(text).lower()
