"""Compares two namespace patterns, in which `*` is any text and `?` is one character. A name is a pattern too."""

import re
from functools import cache


def contains_pattern(outer: str, inner: str) -> bool:
    """Whether `outer` matches every name that `inner` does: `team-*` contains `team-?`, and not the reverse."""
    wildcards = {"*": ".*", "?": "[^*]"}
    expression = "".join(wildcards.get(character, re.escape(character)) for character in outer)
    return bool(re.fullmatch(expression, inner))


def overlaps_pattern(left: str, right: str) -> bool:
    """Whether some name matches both patterns, as `team-prod` matches `team-*` and `*-prod`."""

    @cache
    def match_suffixes(left_index: int, right_index: int) -> bool:
        characters = (left[left_index : left_index + 1], right[right_index : right_index + 1])
        if "*" in characters:  # The star ends here, or consumes the other pattern's character.
            return bool(
                (characters[0] and match_suffixes(left_index + 1, right_index))
                or (characters[1] and match_suffixes(left_index, right_index + 1))
            )
        if not all(characters):
            return not any(characters)
        is_match = characters[0] == characters[1] or "?" in characters
        return is_match and match_suffixes(left_index + 1, right_index + 1)

    return match_suffixes(0, 0)
