"""Finds the credentials that differ between two objects, which a diff of their masked copies cannot show."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from agent.cluster.objects import Object
from agent.redaction import MASK

FieldPath = tuple[str, ...]


def find_changed_hidden_fields(
    before: Object | None, masked_before: Object | None, after: Object | None, masked_after: Object | None
) -> list[FieldPath]:
    """The paths at which both objects have masked text, and that text differs."""
    old, new = _collect_hidden_text(before, masked_before), _collect_hidden_text(after, masked_after)
    return [path for path in new if path in old and old[path] != new[path]]


def _collect_hidden_text(obj: Object | None, masked: Object | None) -> dict[FieldPath, list[Any]]:
    by_path = defaultdict(list)
    for path, hidden in _iterate_hidden_text(obj, masked, ()):
        by_path[path].append(hidden)
    return by_path


def _iterate_hidden_text(value: Any, masked: Any, path: FieldPath) -> Iterator[tuple[FieldPath, Any]]:
    """Paths use the keys of `masked`. List items without a `name` share the path of their list."""
    if value == masked:
        return
    if isinstance(value, str) and isinstance(masked, str):
        yield from ((path, text) for text in _extract_masked_text(value, masked))
    elif isinstance(value, dict) and isinstance(masked, dict) and len(value) == len(masked):
        for child, (key, masked_child) in zip(value.values(), masked.items(), strict=True):
            yield from _iterate_hidden_text(child, masked_child, (*path, key))
    elif isinstance(value, list) and isinstance(masked, list):
        for item, masked_item in zip(value, masked, strict=True):
            is_named = isinstance(masked_item, dict) and "name" in masked_item
            yield from _iterate_hidden_text(
                item, masked_item, (*path, f"[{masked_item['name']}]") if is_named else path
            )
    else:
        yield path, value


def _extract_masked_text(text: str, masked: str) -> list[str]:
    """The part of `text` behind each mask in `masked`, or all of `text` if the two cannot be aligned."""
    prefix, *literals = masked.split(MASK)
    if not literals or not text.startswith(prefix):
        return [text]
    hidden, position = [], len(prefix)
    for index, padded_literal in enumerate(literals, 1):
        literal = padded_literal.lstrip(
            "\n"
        )  # A mask is followed by the line breaks of the text that it replaced.
        end = text.rfind(literal, position) if index == len(literals) else text.find(literal, position)
        if end < 0:
            return [text]
        hidden.append(text[position:end].rstrip("\n"))
        position = end + len(literal)
    return hidden
