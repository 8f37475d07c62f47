"""Finds credentials by their place in a JSON value, with an eye for Kubernetes objects."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import orjson

from agent.redaction.judging import MASK, Level, is_credential, is_placeholder, level_of

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_DEEPEST = 100
_LABELS = frozenset({"labels", "matchLabels", "selector", "nodeSelector"})
# Other labels are free text, into which a password may have been copied.
_NAMING = re.compile(r"(?:.*[/-])?(?:name|namespace|app|instance|component|release|service|part-of|run)")
_FLAG = re.compile(r"--?[\w.-]+")
_ASSIGNMENT = re.compile(r"(-{0,2}[\w.-]+)=(.+)", re.DOTALL)
# Their lines hold passwords by position, with no name beside them.
_PASSWORD_FILE = re.compile(r"(?:pgpass(?:\.conf)?|userlist\.txt|\.acl|netrc)$")
_LOGINS = ("-u", "--user", "--proxy-user")
_SCHEME = re.compile(r"(?i)(?:bearer|basic|token) ")


@dataclass
class Walk:
    """Copies a value, and passes each string in it through one of two functions."""

    text: Callable[[str], str]
    credential: Callable[[str], str]
    """For a string that is a credential from end to end."""
    found_in: Callable[[str], list[str]]
    """The credentials in a command line."""
    names: set[str]
    """Gathers the names of objects."""

    def copy(self, value: Any, key: str = "", depth: int = 0) -> Any:
        if isinstance(value, str):
            return self._string(key, value)
        if isinstance(value, dict):
            return self._mapping(value, key, depth + 1) if depth < _DEEPEST else MASK
        if isinstance(value, list | tuple):
            return self._sequence(list(value), key, depth + 1) if depth < _DEEPEST else MASK
        if type(value) is int and level_of(key) is Level.PASSWORD:
            return self.credential(str(value))
        return value

    def _string(self, key: str, value: str) -> str:
        if key == LAST_APPLIED:
            # It keeps values that were since removed from the object, and nobody needs to read it.
            with suppress(orjson.JSONDecodeError):
                self.copy(orjson.loads(value), depth=_DEEPEST // 2)
            self.text(value)
            return MASK
        if _PASSWORD_FILE.search(key) and " " not in key and not value.startswith("/"):
            return MASK
        if not is_credential(key, value):
            return self.text(value)
        self.text(value)
        scheme = _SCHEME.match(value)
        if scheme and is_placeholder(value[scheme.end() :]):
            return value
        return self.credential(value[scheme.end() :] if scheme else value)

    def _mapping(self, mapping: dict[Any, Any], parent: str, depth: int) -> dict[Any, Any]:
        copied: dict[Any, Any] = {}
        for key, value in mapping.items():
            name = str(key)
            if parent in _LABELS or (name in ("name", "namespace") and "value" not in mapping):
                if isinstance(value, str) and _NAMING.fullmatch(name):
                    self.names.add(value)
                name = ""
            elif name == "value":
                name = _name_beside(mapping)
            elif name == "key" and mapping.keys() & {"name", "operator", "path", "value", "effect"}:
                name = ""
            if name in ("data", "stringData") and mapping.get("kind") == "Secret" and isinstance(value, dict):
                copied[key] = {entry: self.credential(str(held)) for entry, held in value.items()}
            elif name == "args" and isinstance(value, list) and isinstance(mapping.get("command"), list):
                copied[key] = self._sequence(mapping["command"] + value, "", depth)[len(mapping["command"]) :]
            else:
                copied[self.text(key) if isinstance(key, str) else key] = self.copy(value, name, depth)
        return copied

    def _sequence(self, items: list[Any], key: str, depth: int) -> list[Any]:
        if not all(isinstance(item, str) for item in items):
            return [self.copy(item, key, depth) for item in items]
        # Only the program says what a short flag means: `redis-cli -a`, `curl -u`.
        unclear = any((len(item) > 1 and item[0] == "-" != item[1]) or item in _LOGINS for item in items)
        in_line = set(self.found_in(" ".join(items))) if unclear else set()
        copied = []
        for previous, item in zip(["", *items], items, strict=False):
            assignment = _ASSIGNMENT.fullmatch(item)
            head = item[:2] if item.startswith("-p") else "".join(item.partition(":")[:2])
            if _FLAG.fullmatch(previous) and not item.startswith("-") and is_credential(previous, item):
                copied.append(self._string(previous, item))
            elif assignment and "\n" not in item and item[0] == "-" and is_credential(*assignment.groups()):
                copied.append(f"{assignment[1]}={self._string(*assignment.groups())}")
            elif item in in_line and _FLAG.fullmatch(previous) and previous[1:] in ("a", "p"):
                copied.append(self.credential(item))
            elif item[len(head) :] in in_line and (head == "-p" or previous in _LOGINS):
                copied.append(head + self.credential(item[len(head) :]))
            else:
                copied.append(self._string(key, item))
        return copied


def _name_beside(mapping: dict[Any, Any]) -> str:
    """What a `value` is called: in env and headers, in a parameter list, or in a JSON patch."""
    if "op" in mapping:
        return str(mapping.get("path", "")).rpartition("/")[2].replace("~1", "/")
    if mapping.keys() & {"effect", "operator"}:
        return ""
    return str(mapping.get("name") or mapping.get("key") or "")
