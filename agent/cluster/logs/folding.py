"""Folds a stream of log lines into a digest, in bounded memory.

Judging a line takes several regular expressions, which is too slow to do for each. So a verdict is
remembered under two fingerprints: the line without its digits, which is made for a whole piece at
once, and failing that its plain words. Most lines then cost one dictionary look-up.
"""

import re
import string
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import count

from agent.cluster.logs.digest import Digest, Pattern, Severity, clip
from agent.cluster.logs.grep import Grep
from agent.cluster.logs.lines import Lines
from agent.cluster.logs.patterns import Patterns, Words
from agent.cluster.logs.severity import label_of, severity_of, status_class
from agent.cluster.logs.structured import record_of
from agent.cluster.logs.traces import Trace, trace_opened_by
from agent.redaction import Redactor

EXCERPT_LINES = 1000
TAIL_LINES = 20
_LONGEST_KEPT = 1500
_LONGEST_SHOWN = 400
_MATCH_CONTEXT = 120
_MOST_WORDS = 80
_MOST_VERDICTS = 4000
_MOST_HELD = 8
# Numbers that change what a line means become letters, and so stay in its fingerprint.
_MARKS = (
    (re.compile(rb"5(?<![\w.]5)\d\d(?![\w.])"), b"V"),
    (re.compile(rb"4(?<![\w.]4)\d\d(?![\w.])"), b"W"),
    (re.compile(rb"0(?<![\w.]0)(?![\w.])"), b"Z"),
    *((re.compile(rb'level": ?%d' % n), b'level":' + b"L" * (n // 10)) for n in (40, 50, 60)),
)
_HEX = b"0123456789abcdef"
_WORD_CHARACTERS = string.ascii_letters + string.digits + "+/=_-"
_SPACED = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))
_WORDS = re.compile(rb"(?<![A-Za-z0-9])[A-Za-z]++(?![0-9])|[\x80-\xff]+")
_FILLER = re.compile(
    rb"[a-f]{4}|Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|[AP]M"
)
# Two errors that differ in one of these numbers are different errors.
_CODES = re.compile(
    r"(?:code|Code|status|[Ee]rrno|signal)\W{1,3}(\d{1,5})\b|:(?<=[a-z]:)(\d{2,4})\b(?![:.]\d)"
)
# A program's help text speaks of errors without reporting one, so it counts as its first line.
_USAGE = re.compile(r"[Uu]sage(?: of \S+)?:(?:$| +[^\s\d])")
_HELP = re.compile(r"\s|$|[A-Z][A-Za-z ]{2,30}:$|(?:options|positional arguments):$")
_ADDRESS_PORTS = re.compile(r"\.\d{1,3}:(\d{2,4})\b")


@dataclass(slots=True)
class _Verdict:
    severity: Severity
    labelled: bool
    opens: type[Trace] | None
    words: Words
    status: str
    opens_help: bool
    pattern: Pattern | None = None
    """Set once it is known that all such lines go to one pattern."""


class Folder:
    def __init__(self, redactor: Redactor | None = None, grep: Grep | None = None) -> None:
        self.lines_read = self.bytes_read = 0
        self.first_line = ""
        self._redactor = redactor or Redactor()
        self._grep = grep
        self._lines = Lines(self._redactor)
        self._verdicts: dict[int, _Verdict] = {}
        self._patterns = Patterns(on_merge=self._verdicts.clear)
        self._trace: Trace | None = None
        self._trace_line = 0
        self._held: list[tuple[str, _Verdict, int]] = []
        """Lines after a trace's message. Only what follows them tells whether they are more of it."""
        self._in_help = False
        self._excerpt: deque[str] = deque(maxlen=EXCERPT_LINES)

    def feed(self, piece: bytes) -> None:
        self.bytes_read += len(piece)
        self._take(self._lines.feed(piece))

    def skip(self) -> None:
        """What comes next does not follow on from what came last."""
        self._lines.skip()
        self._close_trace()

    def digest(self) -> Digest:
        """Ends the log. Kept lines are masked again, for credentials that were named only later."""
        self._take(self._lines.finish())
        self._close_trace()
        patterns = sorted(self._patterns.by_key.values(), key=lambda pattern: pattern.first_line)
        excerpt = self._redactor.text("\n".join(self._excerpt)).split("\n") if self._excerpt else []
        return Digest(
            lines_read=self.lines_read,
            bytes_read=self.bytes_read,
            patterns=[replace(p, text=clip(self._redactor.text(p.text), _LONGEST_SHOWN)) for p in patterns],
            tail=[clip(line, _LONGEST_SHOWN) for line in excerpt[-TAIL_LINES:]],
            excerpt=excerpt,
            matches=self._grep.matches if self._grep else None,
            lines_cut=self._lines.cut,
            lines_unkept=self._patterns.unkept.count,
        )

    def _take(self, lines: list[str]) -> None:
        if not lines:
            return
        first = self.lines_read + 1
        if first == 1:
            self.first_line = clip(lines[0], _LONGEST_SHOWN)
        self.lines_read += len(lines)
        if self._grep:
            picked = [
                (number, _focus_line(line, self._grep) if hit else line, hit)
                for number, line, hit in self._grep.pick(lines, first)
            ]
            shown = [f"{number}{':' if hit else '-'} {line}" for number, line, hit in picked[-EXCERPT_LINES:]]
            self._fold([n for n, _, hit in picked if hit], [line for _, line, hit in picked if hit])
        else:
            shown = lines[-EXCERPT_LINES:]
            self._fold(count(first), lines)
        self._excerpt.extend(line if len(line) <= _LONGEST_KEPT else _kept(line) for line in shown)

    def _fold(self, numbers: Iterable[int], lines: list[str]) -> None:
        marked = "\n".join(lines).encode()
        for number_pattern, mark in _MARKS:
            marked = number_pattern.sub(mark, marked)
        prints = map(hash, marked.translate(None, _HEX).split(b"\n"))
        for number, line, plain, fingerprint in zip(
            numbers, lines, marked.split(b"\n"), prints, strict=False
        ):
            verdict = self._verdicts.get(fingerprint) or self._judge(line, plain, fingerprint)
            if self._trace:
                if self._goes_on(self._trace, line, verdict, number):
                    continue
                self._close_trace()
            if self._in_help and not verdict.labelled and _HELP.match(line):
                continue
            self._in_help = verdict.opens_help
            if pattern := verdict.pattern or self._place(line, verdict, number):
                pattern.count += 1
                pattern.last_line = number

    def _goes_on(self, trace: Trace, line: str, verdict: _Verdict, number: int) -> bool:
        if self._held and line.startswith(trace.links):
            for held, _, _ in self._held:
                trace.add_detail(held)
            self._held.clear()
        if not self._held and trace.take(line, verdict.labelled):
            return True
        if not trace.links or verdict.opens or verdict.opens_help or len(self._held) >= _MOST_HELD:
            return False
        self._held.append((line, verdict, number))
        return True

    def _judge(self, line: str, marked: bytes, fingerprint: int) -> _Verdict:
        if len(self._verdicts) > _MOST_VERDICTS:
            self._verdicts.clear()
        # The first character tells a frame from a message, and gives klog's level.
        words = [
            word if word.isalpha() or not word.isascii() else b""
            for word in marked.translate(_SPACED).split()
        ]
        by_words = hash((line[:1], *words))
        if not (verdict := self._verdicts.get(by_words)):
            record = record_of(line)
            text = (record.text if record else line)[:_LONGEST_KEPT]
            label = record.label if record and record.label else label_of(text)
            opens = None if self._grep or record else trace_opened_by(text)
            status = status_class(text)
            helps = not self._grep and bool(_USAGE.match(line))
            severity: Severity = "info" if helps else severity_of(text, label, status)
            verdict = _Verdict(severity, bool(label), opens, _key(text), status, helps)
        self._verdicts[fingerprint] = self._verdicts[by_words] = verdict
        return verdict

    def _place(self, line: str, verdict: _Verdict, number: int) -> Pattern | None:
        if verdict.opens:
            self._trace, self._trace_line = verdict.opens(line), number
            return None
        if not line.strip():
            return None
        record = record_of(line)
        if record:
            # Unescaped, its credentials read differently.
            self._redactor.learn(record.text)
        text = _kept(record.text if record else line.strip())
        codes = _codes(text) if verdict.severity != "info" else ()
        pattern = self._patterns.find(verdict.severity, verdict.words, (verdict.status, codes), text, number)
        if not codes:
            verdict.pattern = pattern
        return pattern

    def _close_trace(self) -> None:
        trace, self._trace = self._trace, None
        if trace and (text := trace.summary()):
            severity: Severity = "fatal" if trace.fatal else "error"
            pattern = self._patterns.find(severity, _key(text), _codes(text), _kept(text), self._trace_line)
            pattern.count += 1
            pattern.last_line = self._trace_line
        held, self._held = self._held, []
        for line, verdict, number in held:
            if own := self._place(line, verdict, number):
                own.count += 1
                own.last_line = number


def _key(text: str) -> Words:
    """The words that hold no digit."""
    return tuple(word for word in _WORDS.findall(text.encode())[:_MOST_WORDS] if not _FILLER.fullmatch(word))


def _codes(text: str) -> tuple[object, ...]:
    return (*_CODES.findall(text), *_ADDRESS_PORTS.findall(text))


def _focus_line(line: str, grep: Grep) -> str:
    """`line` from shortly before its match, where truncation would otherwise remove the match."""
    if len(line) <= _LONGEST_KEPT or (offset := grep.find_offset(line)) <= _MATCH_CONTEXT:
        return line
    before = line[offset - _MATCH_CONTEXT : offset].lstrip(_WORD_CHARACTERS)
    if not before:  # The match is inside a long token, which is kept whole.
        before = line[len(line[:offset].rstrip(_WORD_CHARACTERS)) : offset]
    return f"…{before}{line[offset:]}"


def _kept(text: str) -> str:
    """Cut between words, so that a credential recognised later is either whole or gone."""
    if len(text) <= _LONGEST_KEPT:
        return text
    start = text[: _LONGEST_KEPT * 2 // 3].rstrip(_WORD_CHARACTERS) or text[:4]
    return f"{start}…{text[-_LONGEST_KEPT // 3 + 1 :].lstrip(_WORD_CHARACTERS)}"
