"""For each edit tool, the arguments that an object's facts and the request's words make possible.

A name must exist or be spelled in the request. A value must follow from the request, and differ from the
current one. A tool with no option is not offered, so a small model cannot pick it by mistake.
"""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

from agent.cluster.facts import Facts
from agent.cluster.quantities import format_quantity, quantity
from agent.tools.amounts import Amount, derive_values, parse_amounts, parse_requested_amounts

Properties = dict[str, dict[str, Any] | None]
"""For each argument, the schema that it is required to match, or None to remove the argument."""

_MAX_ENUM_SIZE = 40
_MIN_MEMORY_BYTES = 2**20
_SIDES = ("limit", "request")
_CONSTANT_NAME = re.compile(r"\b[A-Z][A-Z0-9]*_\w+|\b[A-Z]{2,}(?= ?=)", re.ASCII)
_ANY_NAME = re.compile(r"\b[A-Z]{2,}\b|\b[A-Za-z]\w*_\w+|\b[A-Za-z_][\w.-]*(?= ?=)", re.ASCII)
_IMAGE = re.compile(
    r"[\w.-]+(?:/[\w.-]+)*[:@][\w.:@-]*\w|(?<![\w.-])(?:[\w.-]*\d(?:[\w.-]*\w)?|latest|stable)", re.ASCII
)
_REVISION = re.compile(r"(?:\brev\w*|版本) ?#?(\d+)(?![.\d])", re.IGNORECASE | re.ASCII)
# The words by which a request names a field.
_TOPICS = {
    topic: re.compile(pattern, re.IGNORECASE | re.ASCII)
    for topic, pattern in {
        "replicas": r"scal|replica|\bpods?\b|instance|capacity|\b(?:stop|shut|down|off|up)\b|副本|实例|扩|缩|停|关",
        "memory": r"\bmem|\bram\b|\boom|内存",
        "cpu": r"cpu|\bcores?\b|throttl|核",
        "limit": r"limit|\bcap\b|ceiling|\bmax|\boom|限",
        "request": r"\brequest|reserv|guarantee|请求|申请|预留",
        "env": r"\b(?:env|var)|变量",
        "removal": r"remov|delet|unset|\brid\b|删|去掉|移除",
        "assignment": r"\b(?:set|chang|add|switch|mak|turn|rais|lower|to\b)|=|[改设调加换]",
        "fix": r"\bfix|repair|修",
        "restart": r"restart|bounc|cycl|重启",
        "other_operation": r"\b(?:stop|shut|pause|resume|suspend|delete|label|annotat|expos)|暂停|停掉|删|标签",
    }.items()
}


def _list_values(
    field: str, request_text: str, current: list[Decimal], defaults: set[Decimal]
) -> set[Decimal]:
    """The new values that the request gives for `field`. If it gives none, `defaults` and its other numbers.

    An amount in the field's own unit is always an option, because excluding it would force a wrong value.
    """

    def derive_new_values(amounts: list[Amount]) -> set[Decimal]:
        values = derive_values(field, amounts, current, is_strict=True) - set(current)
        return {value for value in values if field != "memory" or value >= _MIN_MEMORY_BYTES}

    amounts = parse_amounts(request_text)
    if requested := derive_new_values(parse_requested_amounts(field, request_text)):
        return requested | derive_new_values([amount for amount in amounts if amount.has_unit_of(field)])
    return defaults | derive_new_values(amounts)


def _list_scale_options(facts: Facts, request_text: str) -> Iterator[Properties]:
    if facts.replica_count is None:
        return
    current = Decimal(facts.replica_count)
    defaults = {Decimal(0), current // 2, max(current - 1, Decimal(0)), current + 1, 2 * current}
    counts = _list_values(
        "replicas", request_text, [current], defaults if _TOPICS["replicas"].search(request_text) else set()
    )
    if values := [int(count) for count in sorted(counts - {current})]:
        yield {"replicas": {"enum": values[:_MAX_ENUM_SIZE]}}


def _list_image_options(facts: Facts, request_text: str) -> Iterator[Properties]:
    candidates = [word for word in _IMAGE.findall(request_text) if word != facts.name]
    if images := list(dict.fromkeys(candidates))[:_MAX_ENUM_SIZE]:
        for container in _list_containers(facts):
            yield container | {"image": {"enum": images}}


def _list_set_env_options(facts: Facts, request_text: str) -> Iterator[Properties]:
    # Asked to remove a variable, a small model would rather set it to `false`.
    if _TOPICS["removal"].search(request_text) and not _TOPICS["assignment"].search(request_text):
        return
    new_names = (_ANY_NAME if _TOPICS["env"].search(request_text) else _CONSTANT_NAME).findall(request_text)
    for container, details in zip(_list_containers(facts), facts.containers, strict=True):
        if names := list(dict.fromkeys([*details.env_names, *new_names[:_MAX_ENUM_SIZE]])):
            yield container | {"key": {"enum": names}}


def _list_unset_env_options(facts: Facts, request_text: str) -> Iterator[Properties]:
    for container, details in zip(_list_containers(facts), facts.containers, strict=True):
        if details.env_names:
            yield container | {"key": {"enum": details.env_names}}


def _list_resource_options(facts: Facts, request_text: str) -> Iterator[Properties]:
    amounts = parse_amounts(request_text)
    names_a_resource = _select_topics(request_text, "memory", "cpu", *_SIDES, "fix")
    for container, details in zip(_list_containers(facts), facts.containers, strict=True):
        for field in _select_topics(request_text, "memory", "cpu") or ("memory", "cpu"):
            own_amounts = [amount for amount in amounts if amount.has_unit_of(field)]
            if not (names_a_resource or own_amounts):
                continue
            current_values = {
                side: quantity(text) for side in _SIDES if (text := details.resources.get(f"{field}_{side}"))
            }
            quoted_sides = _find_quoted_sides(field, own_amounts, current_values)
            for side in _select_topics(request_text, *_SIDES) or quoted_sides or _SIDES:
                current = [current_values[side]] if side in current_values else []
                defaults = {value * factor for value in current for factor in (Decimal("0.5"), 2)}
                values = _list_values(field, request_text, current, defaults if names_a_resource else set())
                if texts := [format_quantity(field, value) for value in sorted(values - {0, *current})]:
                    yield container | {
                        "resource": {"const": f"{field}_{side}"},
                        "value": {"enum": texts[:_MAX_ENUM_SIZE]},
                    }


def _select_topics(request_text: str, *topics: str) -> list[str]:
    return [topic for topic in topics if _TOPICS[topic].search(request_text)]


def _find_quoted_sides(field: str, amounts: list[Amount], current_values: dict[str, Decimal]) -> list[str]:
    """In "it has 10m, make it 60m", the current value says whether the request or the limit is meant."""
    if not any(amount.is_target for amount in amounts):
        return []
    quoted = derive_values(
        field, [amount for amount in amounts if not (amount.is_target or amount.signs)], []
    )
    return [side for side, value in current_values.items() if value in quoted]


def _list_config_key_options(facts: Facts, request_text: str) -> Iterator[Properties]:
    new_keys = _ANY_NAME.findall(request_text)[:_MAX_ENUM_SIZE]
    for name, existing_keys in facts.config_map_keys.items():
        if keys := list(dict.fromkeys([*existing_keys, *new_keys])):
            yield {"name": {"const": name}, "key": {"enum": keys}}


def _list_restart_options(facts: Facts, request_text: str) -> Iterator[Properties]:
    # A restart takes no value, so it is what a small model falls back on for any operation that it lacks.
    is_other = _TOPICS["other_operation"].search(request_text) and not _TOPICS["restart"].search(request_text)
    if facts.containers and not is_other:
        yield {}


def _list_rollback_options(facts: Facts, request_text: str) -> Iterator[Properties]:
    if facts.has_previous_revision:
        numbers = [int(number) for number in _REVISION.findall(request_text)]
        yield {"revision": {"enum": numbers} if numbers else None}


def _list_patch_options(facts: Facts, request_text: str) -> Iterator[Properties]:
    if facts.containers:
        simple_arguments = ("image", "replicas", "env", "requests", "limits", "restart", "container")
        yield {"patch": {"type": "object"}, **dict.fromkeys(simple_arguments)}


def _list_containers(facts: Facts) -> list[Properties]:
    is_ambiguous = len(facts.containers) > 1
    return [
        {"container": {"const": container.name} if is_ambiguous else None} for container in facts.containers
    ]


EDIT_OPTIONS: dict[str, Callable[[Facts, str], Iterator[Properties]]] = {
    "scale": _list_scale_options,
    "set_image": _list_image_options,
    "set_env": _list_set_env_options,
    "unset_env": _list_unset_env_options,
    "set_resources": _list_resource_options,
    "set_config_key": _list_config_key_options,
    "restart": _list_restart_options,
    "rollback": _list_rollback_options,
    "patch_deployment": _list_patch_options,
}
