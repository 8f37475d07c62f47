"""Kubernetes objects are raw JSON here: typed models cost ten times as much to parse."""

from datetime import UTC, datetime
from typing import Any

Object = dict[str, Any]


def dig(value: Any, *path: str, default: Any = None) -> Any:
    """The value at a path of keys, or the default where any is absent or null."""
    for key in path:
        if not isinstance(value, dict) or (value := value.get(key)) is None:
            return default
    return value


def name_of(obj: Object) -> str:
    return str(obj["metadata"]["name"])


def label_of(obj: Object) -> str:
    """`deployment/checkout`, as kubectl writes it."""
    return f"{obj['kind'].lower()}/{name_of(obj)}"


def owned_by(obj: Object, owner: Object) -> bool:
    owners = dig(obj, "metadata", "ownerReferences", default=[])
    return any(reference["uid"] == owner["metadata"]["uid"] for reference in owners)


def condition(obj: Object, name: str) -> Object:
    """The status condition of this type, or an empty one."""
    return next((c for c in dig(obj, "status", "conditions", default=[]) if c.get("type") == name), {})


def selector_text(selector: Object) -> str:
    """A workload's `spec.selector` as a `labelSelector` query."""
    parts = [f"{key}={value}" for key, value in selector.get("matchLabels", {}).items()]
    for rule in selector.get("matchExpressions", []):
        key, operator = rule["key"], rule["operator"]
        if operator in ("In", "NotIn"):
            parts.append(f"{key} {operator.lower()} ({','.join(rule['values'])})")
        else:
            parts.append(key if operator == "Exists" else f"!{key}")
    return ",".join(parts)


def seconds_since(timestamp: str) -> float:
    return (datetime.now(UTC) - datetime.fromisoformat(timestamp)).total_seconds()


def duration(seconds: float) -> str:
    """`45s`, `12m`, `3h` or `9d`."""
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= 2 * size:
            return f"{int(seconds // size)}{unit}"
    return f"{max(int(seconds), 0)}s"


def age(timestamp: str) -> str:
    return duration(seconds_since(timestamp))
