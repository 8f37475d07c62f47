"""Field-by-field differences between two JSON values.

Lists of named items (containers, env, volumes) are matched by name, so that an edit to one item is
not confused with an edit to its neighbour. Kubernetes treats null as absent, and so does this.
"""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from agent.cluster.objects import Object

ABSENT = None


@dataclass(frozen=True)
class Difference:
    path: tuple[str, ...]
    """Keys, and `[name]` for an item of a list."""
    before: Any
    after: Any

    @property
    def where(self) -> str:
        return format_path(self.path)


def format_path(path: tuple[str, ...]) -> str:
    return ".".join(path).replace(".[", "[")


def parts(before: Any, after: Any) -> tuple[Object, Object] | None:
    """Both sides by key, or None where they can only be compared whole."""
    old, new = _keyed(before), _keyed(after)
    if old is None or new is None or not (old or new):
        return None
    if before is not ABSENT and after is not ABSENT and type(before) is not type(after):
        return None
    # Order matters to init containers and to env that refers to env.
    if isinstance(before, list) and [k for k in old if k in new] != [k for k in new if k in old]:
        return None
    return old, new


def _keyed(value: Any) -> Object | None:
    if value is ABSENT or isinstance(value, dict):
        return value or {}
    if isinstance(value, list) and all(isinstance(item, dict) and "name" in item for item in value):
        by_name = {f"[{item['name']}]": item for item in value}
        return by_name if len(by_name) == len(value) else None
    return None


def differences(before: Any, after: Any, path: tuple[str, ...] = ()) -> list[Difference]:
    if before == after:
        return []
    whole_item = bool(path) and path[-1].startswith("[") and ABSENT in (before, after)
    if whole_item or not (sides := parts(before, after)):
        return [Difference(path, before, after)]
    old, new = sides
    return [d for key in old | new for d in differences(old.get(key), new.get(key), (*path, key))]


def value_at(value: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        value = (_keyed(value) or {}).get(key)
    return value


def reverted(current: Any, before: Any, after: Any) -> Any:
    """`current`, with whatever differed between `before` and `after` put back, and nothing else."""
    if before == after:
        return current
    sides, now = parts(before, after), _keyed(current)
    if current == after or sides is None or now is None or current is ABSENT:
        return deepcopy(before)
    old, new = sides
    merged = {}
    # Restored items return to their old place, because later env may refer to them.
    for key in old | now | new if isinstance(current, list) and not now.keys() - old.keys() else now | old:
        added_item = isinstance(current, list) and key in new and key not in old
        merged[key] = ABSENT if added_item else reverted(now.get(key), old.get(key), new.get(key))
    kept = {key: value for key, value in merged.items() if value is not ABSENT}
    if not kept and before is ABSENT:
        return ABSENT
    return list(kept.values()) if isinstance(current, list) else kept


def merge_patch(before: Object, after: Object) -> Object:
    """The RFC 7386 patch that turns one object into the other."""
    patch: Object = {}
    for key in before | after:
        old, new = before.get(key), after.get(key)
        if old != new:
            patch[key] = merge_patch(old, new) if isinstance(old, dict) and isinstance(new, dict) else new
    return patch
