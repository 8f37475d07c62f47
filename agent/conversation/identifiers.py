"""Repairs a name that a small model shortened as it copied it from the evidence."""

import re

_HYPHENATED_NAME = re.compile(r"(?<![\w-])[a-z0-9]+(?:-[a-z0-9]+){1,12}(?![\w-])", re.ASCII)


def restore_identifiers(text: str, evidence: str) -> str:
    """Replace each name that `evidence` lacks, if exactly one name there has its ends and more in between.

    With `orders-cold-eu` in `evidence`, `orders-eu` in `text` becomes that.
    """
    known_names = set(_HYPHENATED_NAME.findall(evidence))
    names_by_ends: dict[tuple[str, str], list[str]] = {}
    for name in known_names:
        names_by_ends.setdefault(_get_ends(name), []).append(name)

    def restore_name(match: re.Match[str]) -> str:
        parts = set(match[0].split("-"))
        candidates = [
            name for name in names_by_ends.get(_get_ends(match[0]), []) if parts < set(name.split("-"))
        ]
        return candidates[0] if match[0] not in known_names and len(candidates) == 1 else match[0]

    return _HYPHENATED_NAME.sub(restore_name, text)


def _get_ends(name: str) -> tuple[str, str]:
    return name.partition("-")[0], name.rpartition("-")[2]
