"""Rejects numbers and quantities that must not reach the API server, even in a dry run.

The server wraps an integer in a strategic merge patch to the width of its field, so 2**32 + 1 replicas
become 1. It expands a quantity's exponent before any validation, which for nine digits occupies a core
until the server restarts. No schema is available before a request, so a field is classified by its path.
"""

import re
from collections.abc import Iterator
from typing import Any

from agent.cluster.quantities import quantity
from agent.errors import UserError
from agent.i18n import t

_MAX_INT32 = 2**31 - 1
_MAX_INT64 = 2**63 - 1
_MAX_QUANTITY_CHARACTERS = 64
_MAX_QUANTITY_EXPONENT_DIGITS = 2
# A field of unknown type may hold an identifier such as the commit 12e3456, so only a costly value is rejected.
_MAX_UNKNOWN_CHARACTERS = 1000
_MAX_UNKNOWN_EXPONENT_DIGITS = 4
# As permissive as the server's parser, which needs no digit before an exponent.
_QUANTITY_LIKE = re.compile(
    r"[+-]?(?P<mantissa>[0-9.]*+)(?:[eE][+-]?0*(?P<exponent>[1-9][0-9]*+|0)|[KMGTPE]i|[numkMGTPE])?"
)
_QUANTITY_MAPS = re.compile(
    "limits|requests|overhead|podFixed|hard|used|capacity|allocatable|allocatedResources"
    "|max|min|default|defaultRequest|maxLimitRequestRatio"
)
_QUANTITY_FIELDS = re.compile(
    r".*/(?:sizeLimit|divisor|averageValue|tolerance|(?:target|current)/value)", re.DOTALL
)
_TEXT_COLLECTIONS = re.compile(
    "data|binaryData|labels|annotations|matchLabels|selector|nodeSelector|command|args|values"
)
_TEXT_FIELDS = re.compile(
    r".*/(?:name|image|tag|key|path|subPath|commit|revision|targetRevision|(?:env|httpHeaders)/[\d-]+/value)",
    re.DOTALL,
)
_INT64_FIELDS = re.compile(
    r".*/(?:(?:terminationGracePeriod|activeDeadline|startingDeadline|toleration|expiration)Seconds"
    r"|runAsUser|runAsGroup|fsGroup|supplementalGroups/\d+)",
    re.DOTALL,
)

Path = tuple[str, ...]


def check_bounds(body: Any, *, is_strategic: bool = True) -> None:
    """Raise UserError if `body`, a patch or a manifest, holds a number or quantity that is out of range.

    Without `is_strategic`, and in a JSON patch, the server itself rejects an integer too wide for its field.
    """
    for path, value in _walk_scalars(body):
        # Keys stay JSON Pointer-escaped, so that a `/` in one cannot imitate a path.
        pointer, parent = "/" + "/".join(path), "".join(path[-2:-1])
        is_text = _TEXT_COLLECTIONS.fullmatch(parent) or _TEXT_FIELDS.fullmatch(pointer)
        is_quantity = _QUANTITY_MAPS.fullmatch(parent) or (
            not is_text and _QUANTITY_FIELDS.fullmatch(pointer)
        )
        field = ".".join(path[-3:])[-100:]
        if not isinstance(value, str):
            can_wrap = is_strategic and isinstance(body, dict)
            is_int32 = can_wrap and not is_quantity and not _INT64_FIELDS.fullmatch(pointer)
            limit = _MAX_INT32 if is_int32 else _MAX_INT64
            if not abs(value) <= limit:  # Negated so that NaN fails.
                raise UserError(
                    t(
                        "`{field}` is out of range: its magnitude may be at most {limit}.",
                        field=field,
                        limit=limit,
                    )
                )
        elif (not _is_quantity_in_range(value)) if is_quantity else (not is_text and _is_costly(value)):
            raise UserError(
                t(
                    "`{field}` is out of range: a quantity must be below 8Ei, with an exponent of at most 2 digits.",
                    field=field,
                )
            )


def _walk_scalars(body: Any) -> Iterator[tuple[Path, str | int | float]]:
    """Each string and number in `body`, with its path in the target object."""
    pending: list[tuple[Path, Any]] = [((), body)]
    if isinstance(body, list):
        pending = [(tuple(str(item.get("path")).split("/")[1:]), item.get("value")) for item in body]
    while pending:
        path, node = pending.pop()
        if isinstance(node, dict):
            pending += (((*path, str(key).replace("/", "~1")), child) for key, child in node.items())
        elif isinstance(node, list):
            pending += (((*path, str(index)), child) for index, child in enumerate(node))
        elif isinstance(node, str | int | float):
            yield path, node


def _exceeds_size(text: str, max_characters: int, max_exponent_digits: int) -> bool:
    """Whether `text` has the form of a quantity, with too long a mantissa or exponent."""
    match = _QUANTITY_LIKE.fullmatch(text.strip())
    return match is not None and (
        len(match["mantissa"]) > max_characters or len(match["exponent"] or "") > max_exponent_digits
    )


def _is_costly(text: str) -> bool:
    return _exceeds_size(text, _MAX_UNKNOWN_CHARACTERS, _MAX_UNKNOWN_EXPONENT_DIGITS)


def _is_quantity_in_range(text: str) -> bool:
    if _exceeds_size(text, _MAX_QUANTITY_CHARACTERS, _MAX_QUANTITY_EXPONENT_DIGITS):
        return False
    try:
        return not _QUANTITY_LIKE.fullmatch(text.strip()) or abs(quantity(text.strip())) <= _MAX_INT64
    except ValueError:
        return True  # The dry run reports a malformed quantity.
