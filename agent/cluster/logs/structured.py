"""JSON log lines, reduced to their level, their message and the fields that help."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import orjson

from agent.cluster.logs.digest import Severity
from agent.cluster.logs.severity import LEVELS
from agent.cluster.logs.traces import root_cause

_LEVEL_KEYS = (
    "level",
    "severity",
    "levelname",
    "log.level",
    "lvl",
    "loglevel",
    "level_name",
    "@l",
    "@level",
    "s",
)
_MESSAGE_KEYS = ("msg", "message", "event", "log", "@m", "@mt", "@message", "fields.message", "body")
_CAUSE = re.compile(r"err|exc|cause|reason|stack|trace(?:back)?$|throw|^@x$")
_NOISE = re.compile(
    r"@?(?:t|ts|time|timestamp|datetime|date|asctime|v|version|pid|hostname|caller|level_?value)"
    r"|(?:trace|span|request|req|correlation)[_.]?id|(?:thread|process|ecs)(?:[_.]?\w+)?"
)
_DEEPEST = 3
_MOST_FIELDS = 12
_LONGEST_FIELD = 1000


@dataclass
class Record:
    label: Severity | None
    text: str


def record_of(line: str) -> Record | None:
    """None for a line that is not a JSON object."""
    if not line.startswith("{"):
        return None
    try:
        fields = dict(_flattened(orjson.loads(line)))
    except orjson.JSONDecodeError:
        return None
    keys = {key.lower(): key for key in fields}
    levels = (keys[key] for key in _LEVEL_KEYS if key in keys and fields[keys[key]].lower() in LEVELS)
    level = fields.pop(next(levels, ""), "")
    message = next((fields.pop(keys[key]) for key in _MESSAGE_KEYS if key in keys), "")
    label = LEVELS.get(level.lower())
    parts = [label.upper() if label and level.isdigit() else level.upper(), _one_line(message)]
    useful = [key for key in fields if not _NOISE.fullmatch(key.lower())]
    for key in sorted(useful, key=lambda key: not _CAUSE.search(key.lower()))[:_MOST_FIELDS]:
        if value := _one_line(fields[key])[:_LONGEST_FIELD]:
            parts.append(f'{key}="{value}"' if " " in value else f"{key}={value}")
    return Record(label, " ".join(filter(None, parts)) or line)


def _flattened(record: dict[str, Any], prefix: str = "", depth: int = 1) -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, dict):
            if depth < _DEEPEST:
                yield from _flattened(value, f"{prefix}{key}.", depth + 1)
        elif isinstance(value, list):
            yield prefix + key, ",".join(str(item) for item in value[:10] if not isinstance(item, list))
        elif value is not None:
            yield prefix + key, str(value).lower() if isinstance(value, bool) else str(value)


def _one_line(text: str) -> str:
    lines = text.strip().splitlines()
    return (root_cause(lines) or " ".join(text.split())) if len(lines) > 1 else text.strip()
