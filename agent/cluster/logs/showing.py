"""Several containers' logs as one card, and as one file."""

from dataclasses import dataclass

from agent.cluster.logs.digest import Digest, clip, merged
from agent.cluster.logs.workload import ContainerLog
from agent.i18n import t

_CARD_CHARS = 2600
_VERBATIM_LINES = 30
_LAST_LINES = 3
_FILE_PATTERN_CHARS = 40_000
_FILE_CHARS = 1_000_000


@dataclass
class Card:
    text: str
    note: str
    whole: bool
    """It shows every line that was asked for."""


def card_of(logs: list[ContainerLog], in_context: bool) -> Card:
    """`in_context` is for a grep with lines around each match, which folding would tear apart."""
    readable = [log for log in logs if not log.digest.unavailable]
    missing = [log for log in logs if log.digest.unavailable]
    reasons = [f"{log.pod}/{log.container}: {log.digest.coverage()}" for log in missing[:2]]
    if len(missing) > 2:
        reasons.append(t("Other logs that could not be read: {count}.", count=len(missing) - 2))
    if not readable:
        return Card("\n".join(reasons), "", whole=True)
    groups: dict[str, list[Digest]] = {}
    for log in readable:
        if log.digest.excerpt:
            groups.setdefault(f"{log.pod}/{log.container}" if in_context else log.container, []).append(
                log.digest
            )
    coverage = merged([log.digest for log in readable]).coverage()
    if not groups:
        return Card(coverage, " ".join(reasons), whole=True)
    # The smallest go first, and leave the room that they do not need to the others.
    room, sections = _CARD_CHARS, dict.fromkeys(groups, Card("", "", whole=True))
    for done, name in enumerate(sorted(groups, key=lambda name: sum(len(d.patterns) for d in groups[name]))):
        sections[name] = _section(groups[name], room // (len(groups) - done), in_context)
        room -= len(sections[name].text)
    several = len({(log.pod if in_context else "", log.container) for log in logs}) > 1
    text = "\n\n".join(f"[{name}]\n{part.text}" if several else part.text for name, part in sections.items())
    notes = [f"{name}: {part.note}" if several else part.note for name, part in sections.items() if part.note]
    return Card(text, " ".join([coverage, *notes, *reasons]), all(part.whole for part in sections.values()))


def _section(digests: list[Digest], room: int, in_context: bool) -> Card:
    first = digests[0]
    if len(digests) == 1:
        verbatim = "\n".join(first.excerpt)
        if len(first.excerpt) <= _VERBATIM_LINES and len(verbatim) <= room:
            return Card(verbatim, "", whole=True)
    if in_context:
        lines = _last_that_fit([clip(line, min(room - 1, 400)) for line in first.excerpt], room)
        return Card("\n".join(lines), t("Only the last {lines:,} lines are shown.", lines=len(lines)), False)
    ending = [clip(line, 160) for line in first.tail[-_LAST_LINES:]] if len(digests) == 1 else []
    ending = _last_that_fit(ending, room // 4)
    ending = ["", t("Last lines:"), *ending] if ending else []
    rows, left_out = merged(digests).select(room - len("\n".join(ending)))
    return Card(
        "\n".join([*rows, *ending]), f"{t('Similar lines are counted together.')} {left_out}".strip(), False
    )


def file_of(logs: list[ContainerLog]) -> str:
    """For each log, its patterns and then its last lines as they were written."""
    readable = [log for log in logs if not log.digest.unavailable]
    parts = []
    for log in readable:
        lines = _last_that_fit(log.digest.excerpt, _FILE_CHARS // len(readable))
        parts += [f"===== {log.pod}/{log.container} =====", log.digest.render(_FILE_PATTERN_CHARS), ""]
        parts += [f"----- {t('Last lines:')} {len(lines):,} -----", *lines, ""]
    return "\n".join(parts)


def _last_that_fit(lines: list[str], room: int) -> list[str]:
    for taken, line in enumerate(reversed(lines)):
        if (room := room - len(line) - 1) < 0:
            return lines[len(lines) - taken :]
    return lines
