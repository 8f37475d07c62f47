"""A three-way merge by line, with which Undo keeps other people's edits of the same ConfigMap value."""

from dataclasses import dataclass
from difflib import SequenceMatcher

# Comparing lines takes quadratic time, so above this many pairs `SequenceMatcher` skips frequent lines.
_MAX_LINE_PAIRS = 4_000_000


class MergeConflictError(Exception):
    """Both sides changed the same lines differently."""


@dataclass(frozen=True, order=True)
class _Hunk:
    """Replaces `base[start:end]` with `lines`."""

    start: int
    end: int
    lines: tuple[str, ...]


def merge_lines(base: str | None, ours: str | None, theirs: str | None) -> str | None:
    """`base` with the edits of both `ours` and `theirs`. None is an absent value.

    Edits of adjacent lines merge. Raises MergeConflictError for different edits of one line, different
    insertions at one position, or a value that one side edited and the other removed.
    """
    if theirs in (base, ours):
        return ours
    if ours == base:
        return theirs
    if base is None or ours is None or theirs is None:
        raise MergeConflictError
    base_lines = base.split("\n")
    hunks = {*_compute_hunks(base_lines, ours.split("\n")), *_compute_hunks(base_lines, theirs.split("\n"))}
    merged: list[str] = []
    previous = _Hunk(-1, 0, ())
    for hunk in sorted(hunks):
        if hunk.start < previous.end or (hunk.start, hunk.end) == (previous.start, previous.end):
            raise MergeConflictError
        merged += [*base_lines[previous.end : hunk.start], *hunk.lines]
        previous = hunk
    return "\n".join([*merged, *base_lines[previous.end :]])


def _compute_hunks(base: list[str], edited: list[str]) -> list[_Hunk]:
    # Without the common prefix and suffix, repeated lines cannot be matched at the wrong offset.
    offset = _count_common_lines(base, edited)
    suffix_length = _count_common_lines(base[offset:][::-1], edited[offset:][::-1])
    old, new = (lines[offset : len(lines) - suffix_length] for lines in (base, edited))
    matcher = SequenceMatcher(None, old, new, autojunk=len(old) * len(new) > _MAX_LINE_PAIRS)
    hunks = []
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag == "equal":
            continue
        start, end, lines = offset + old_start, offset + old_end, tuple(new[new_start:new_end])
        if end - start == len(lines):
            hunks += [
                _Hunk(index, index + 1, (line,))
                for index, line in enumerate(lines, start)
                if line != base[index]
            ]
        else:
            hunks.append(_Hunk(start, end, lines))
    return hunks


def _count_common_lines(first: list[str], second: list[str]) -> int:
    """The length of the common prefix."""
    length = min(len(first), len(second))
    return next((index for index in range(length) if first[index] != second[index]), length)
