"""What is kept of a log, and how it is shown in a given space."""

from dataclasses import dataclass, field, replace
from typing import Literal

from agent.i18n import t

Severity = Literal["fatal", "error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("fatal", "error", "warning", "info")
_RARE = 3
_SHORTEST_ROW = 40


@dataclass(slots=True)
class Pattern:
    """Lines that differ only in numbers, IDs and the like."""

    text: str
    """The first of them, redacted. For a stack trace, its root cause."""
    count: int
    severity: Severity
    first_line: int
    last_line: int
    key: int = field(default=0, compare=False, repr=False)
    """The same for the same pattern in another log."""

    @property
    def row(self) -> str:
        return f"{self.count:,}× {self.text}" if self.count > 1 else self.text


@dataclass
class Digest:
    lines_read: int = 0
    bytes_read: int = 0
    complete: bool = True
    """False if a limit of size or time, or a broken connection, stopped the reading."""
    unavailable: str = ""
    """Why there is no log."""
    patterns: list[Pattern] = field(default_factory=list)
    """In order of first appearance. With a grep, of the matching lines only."""
    tail: list[str] = field(default_factory=list)
    """The last lines. With a grep, the last matches and their context, with line numbers."""
    excerpt: list[str] = field(default_factory=list)
    """A longer `tail`, for a file."""
    matches: int | None = None
    """Lines that matched, if there was a grep."""
    lines_from_end: int = 0
    """Of `lines_read`, those fetched from the end after a limit stopped the reading."""
    lines_cut: int = 0
    """Lines so long that only their start and end were read."""
    lines_unkept: int = 0
    """Lines that came when there was no room for another pattern."""

    @property
    def problems(self) -> list[Pattern]:
        """The most telling first."""
        return [pattern for pattern in self._ranked() if pattern.severity != "info"]

    def _ranked(self) -> list[Pattern]:
        def rank(pattern: Pattern) -> tuple[int, int, int]:
            # Among those about as rare, the latest is nearest to whatever ended the process.
            rarity = (pattern.count // (_RARE + 1)).bit_length()
            return SEVERITIES.index(pattern.severity), rarity, -pattern.last_line

        return sorted(self.patterns, key=rank)

    def coverage(self) -> str:
        """How much was read, in a sentence or three."""
        if self.unavailable:
            return t("No log: {reason}", reason=self.unavailable)
        if self.complete and not self.lines_read:
            return t("The log is empty.")
        parts = [t("Lines read: {lines:,} ({size}).", lines=self.lines_read, size=_size(self.bytes_read))]
        if not self.complete:
            parts.append(t("Reading stopped early, so part of the log is unread."))
        if self.lines_from_end:
            parts.append(t("The last {lines:,} were read from its end.", lines=self.lines_from_end))
        if self.matches is not None:
            parts.append(t("Matching: {lines:,}.", lines=self.matches))
        if self.lines_cut:
            parts.append(t("Overlong lines cut: {lines:,}.", lines=self.lines_cut))
        return " ".join(parts)

    def select(self, max_chars: int) -> tuple[list[str], str]:
        """The most telling rows that fit, in the log's order, and a sentence on what was left out."""
        ranked = self._ranked()
        problems = [pattern for pattern in ranked if pattern.severity != "info"]
        ordinary = ranked[len(problems) :]
        # What the program said last, and what it says most, set the problems in their context.
        latest = sorted(ordinary, key=lambda pattern: -pattern.last_line)[:2]
        commonest = sorted(ordinary, key=lambda pattern: -pattern.count)[:2]
        rows: dict[int, tuple[int, str]] = {}
        for pattern in (*problems[:12], *latest, *commonest, *problems[12:], *ordinary):
            if id(pattern) in rows:
                continue
            row = pattern.row if rows or max_chars < _SHORTEST_ROW else clip(pattern.row, max_chars - 1)
            if len(row) >= max_chars:
                break
            rows[id(pattern)] = pattern.first_line, row
            max_chars -= len(row) + 1
        left = [pattern for pattern in ranked if id(pattern) not in rows]
        return [row for _, row in sorted(rows.values())], self._left_out(left)

    def _left_out(self, left: list[Pattern]) -> str:
        if not (lines := sum(pattern.count for pattern in left) + self.lines_unkept):
            return ""
        if self.lines_unkept:
            return t("Lines not shown: {lines:,}, too varied to keep them all.", lines=lines)
        problems = sum(pattern.count for pattern in left if pattern.severity != "info")
        return t(
            "Lines not shown: {lines:,}, of which errors or warnings: {problems:,}.",
            lines=lines,
            problems=problems,
        )

    def render(self, max_chars: int) -> str:
        """Patterns with their counts, between what was read and what was left out."""
        coverage = self.coverage()
        rows, left_out = self.select(max_chars - len(coverage))
        if left_out:
            longest_note = self._left_out(self.patterns)
            rows, left_out = self.select(max_chars - len(coverage) - len(longest_note) - 1)
        return "\n".join(filter(None, [coverage, *rows, left_out]))[: max(max_chars, 0)]


def merged(digests: list[Digest]) -> Digest:
    """Several logs as one, with the counts of like patterns added up."""
    patterns: dict[int, Pattern] = {}
    for pattern in (pattern for digest in digests for pattern in digest.patterns):
        if known := patterns.get(pattern.key):
            known.count += pattern.count
        else:
            patterns[pattern.key] = replace(pattern)
    matches = [digest.matches for digest in digests if digest.matches is not None]
    return Digest(
        lines_read=sum(digest.lines_read for digest in digests),
        bytes_read=sum(digest.bytes_read for digest in digests),
        complete=all(digest.complete for digest in digests),
        patterns=sorted(patterns.values(), key=lambda pattern: pattern.first_line),
        matches=sum(matches) if matches else None,
        lines_from_end=sum(digest.lines_from_end for digest in digests),
        lines_cut=sum(digest.lines_cut for digest in digests),
        lines_unkept=sum(digest.lines_unkept for digest in digests),
    )


def clip(text: str, most: int) -> str:
    """Without its middle, since a wrapped error names its cause at the end."""
    if len(text) <= most:
        return text
    end = most // 3
    return f"{text[: most - end - 1]}…{text[len(text) - end :]}"


def _size(size: int) -> str:
    if size < 1000:
        return f"{size} B"
    return f"{size / 1e3:.0f} kB" if size < 1e6 else f"{size / 1e6:.1f} MB"
