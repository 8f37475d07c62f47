"""Reads JSON and YAML text as kubectl does.

kubectl's YAML differs from PyYAML's in what an unquoted scalar means: `1e3` and `y` are a number and a
boolean, while `2027-03-01T10:00:00Z` and `1:30` are strings. `views.py` quotes by the same rules.
"""

import json
import math
import re
from contextlib import suppress
from typing import Any

import yaml

_MAX_DEPTH = 100
_PLAIN_TAG = "!plain"
_KEYWORDS: dict[str, bool | float | None] = {
    spelling: value
    for words, value in (
        (("y", "yes", "true", "on"), True),
        (("n", "no", "false", "off"), False),
        (("", "~", "null"), None),
        ((".inf", "+.inf"), math.inf),
        (("-.inf",), -math.inf),
    )
    for word in words
    for spelling in (word, word.title(), word.upper())
} | dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan)
_INTEGER = re.compile(r"[+-]?(?:0x[0-9a-f]+|0b[01]+|0o?[0-7]+|0|[1-9][0-9]{0,19})", re.IGNORECASE)
_LEGACY_OCTAL = re.compile(r"[+-]?0[0-7]+")
_FLOAT = re.compile(r"[+-]?(?:\.[0-9]+|[0-9]++(?:\.[0-9]*)?)(?:[eE][+-]?[0-9]+)?")


def resolve_scalar(text: str) -> str | bool | int | float | None:
    """The value of the unquoted YAML scalar `text`."""
    if text in _KEYWORDS:
        return _KEYWORDS[text]
    digits = text if text.startswith("_") else text.replace("_", "")
    if _INTEGER.fullmatch(digits):
        return int(digits, 8 if _LEGACY_OCTAL.fullmatch(digits) else 0)
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        return int(number) if number.is_integer() else number
    return text


def parse_document(text: str) -> Any:
    """The JSON value of `text`. Raises ValueError unless it is JSON, or YAML without aliases."""
    try:
        value = _load_document(text)
        # The round trip makes every key a string, and rejects unpaired surrogates and values such as `!!set`.
        return json.loads(json.dumps(value, ensure_ascii=False).encode())
    except (yaml.YAMLError, TypeError, UnicodeError, RecursionError) as error:
        raise ValueError(f"not JSON or YAML: {error}") from error


def _load_document(text: str) -> Any:
    # JSON is no subset of YAML 1.1, which has no surrogate pairs and restricts tabs.
    with suppress(json.JSONDecodeError):
        return json.loads(text, parse_float=_parse_float)
    depth = 0
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.AliasEvent):
            raise ValueError("YAML aliases are not supported")
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > _MAX_DEPTH:
            raise ValueError(f"YAML is nested more than {_MAX_DEPTH} levels deep")
    return yaml.load(text, _Loader)


def _parse_float(text: str) -> float:
    """Raises ValueError where a nonzero `text` would underflow to 0."""
    if (number := float(text)) == 0 and re.match(r"[^eE]*[1-9]", text):
        raise ValueError(f"the number {text[:40]} is out of range")
    return number


def _construct_plain_scalar(_: Any, node: yaml.Node) -> Any:
    value = resolve_scalar(node.value)
    if value == 0 and _FLOAT.fullmatch(node.value):
        _parse_float(node.value)
    return value


class _Loader(yaml.CSafeLoader):
    yaml_implicit_resolvers = {  # noqa: RUF012
        "<": [("tag:yaml.org,2002:merge", re.compile(r"<<\Z"))],
        None: [(_PLAIN_TAG, re.compile(""))],
    }


_Loader.add_constructor(_PLAIN_TAG, _construct_plain_scalar)
_Loader.add_constructor("tag:yaml.org,2002:merge", _construct_plain_scalar)  # `<<` as a value is a string.
