"""Converts the `fieldsV1` tree of a `metadata.managedFields` entry to and from a set of paths.

`{"f:data": {".": {}, "f:mode": {}}}` holds the paths `("f:data",)` and `("f:data", "f:mode")`.
"""

import json
from collections.abc import Iterator
from typing import Any

from agent.cluster.objects import Object, dig

FieldPath = tuple[str, ...]


def get_entries(obj: Object | None) -> list[Object]:
    return list(dig(obj, "metadata", "managedFields", default=[]))


def decode_fields(entry: Object) -> set[FieldPath]:
    return set(_iterate_paths(entry.get("fieldsV1") or {}, ()))


def encode_fields(paths: set[FieldPath]) -> Object:
    tree: Object = {}
    # Longest first, so that a node's children exist by the time the node itself is added.
    for path in sorted(paths, key=len, reverse=True):
        node = tree
        for key in path:
            node = node.setdefault(key, {})
        if node:
            node["."] = {}
    return tree


def get_existing_prefix(obj: Object | None, path: FieldPath) -> FieldPath:
    """The longest prefix of `path` that leads to a value in `obj`."""
    value: Any = obj
    for index, element in enumerate(path):
        if (value := _get_child(value, element)) is None:
            return path[:index]
    return path


def _get_child(value: Any, element: str) -> Any:
    """`element` is `f:NAME` for a field, `k:JSON` for a list item with those keys, or `v:JSON` for a set member."""
    element_type, _, text = element.partition(":")
    if element_type == "f":
        return dig(value, text)
    if not isinstance(value, list) or element_type not in ("k", "v"):
        return None
    expected = json.loads(text)
    if element_type == "v":
        return expected if expected in value else None
    return next((item for item in value if all(dig(item, key) == expected[key] for key in expected)), None)


def _iterate_paths(tree: Object, prefix: FieldPath) -> Iterator[FieldPath]:
    for key, children in tree.items():
        if key == ".":
            yield prefix
        elif children:
            yield from _iterate_paths(children, (*prefix, key))
        else:
            yield (*prefix, key)
