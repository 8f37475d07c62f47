"""The diff that an approver reads: YAML, with every changed line under the keys that lead to it."""

import re
from collections.abc import Iterator
from difflib import unified_diff
from typing import Any

from agent.cluster.differences import ABSENT, parts
from agent.cluster.objects import Object
from agent.cluster.views import to_yaml

# These could make a line read as something that it is not.
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u200b-\u200f\u2028-\u202e\u2060-\u2069\ufeff]")


def render(before: Object | None, after: Object | None) -> str:
    text = "\n".join(_lines(before or {}, after or {}, ""))
    return _INVISIBLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def _lines(old: Object, new: Object, indent: str, *, in_list: bool = False) -> Iterator[str]:
    for key in old | new:
        before, after = old.get(key), new.get(key)
        if before == after:
            continue
        if ABSENT not in (before, after) and (sides := parts(before, after)):
            yield f"  {indent}- name: {key[1:-1]}" if in_list else f"  {indent}{key}:"
            is_list = isinstance(before, list)
            yield from _lines(*sides, indent if is_list else f"{indent}  ", in_list=is_list)
        else:
            for line in _line_diff(_written(key, before, in_list), _written(key, after, in_list)):
                yield f"{line[0]} {indent}{line[1:]}"


def _written(key: str, value: Any, in_list: bool) -> list[str]:
    if value is ABSENT:
        return []
    if isinstance(value, str) and "\n" in value:
        # YAML would quote a file that has a tab or a trailing space, and make one long line of it.
        header = f"{key}: |" if value.endswith("\n") else f"{key}: |-"
        return [header, *(f"  {line}" for line in value.removesuffix("\n").split("\n"))]
    return to_yaml([value] if in_list else {key: value}).split("\n")


def _line_diff(old: list[str], new: list[str]) -> Iterator[str]:
    if old[:1] == new[:1]:
        yield f" {old[0]}"
        old, new = old[1:], new[1:]
    for line in list(unified_diff(old, new, n=3, lineterm=""))[2:]:
        if not line.startswith("@@"):
            yield line
        elif not re.match(r"@@ -[01]\b", line):
            yield "   ..."
