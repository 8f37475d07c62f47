"""Recognises credentials, remembers them, and masks them wherever they appear.

Finders report spans of the original text, and the spans are replaced together, so that masking
one credential cannot hide the context of another. Masked text keeps its number of lines.
"""

import binascii
from base64 import b64decode
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any

from ahocorasick_rs import AhoCorasick, MatchKind

from agent.redaction.escapes import unescaped
from agent.redaction.judging import MASK, NAME_STEMS
from agent.redaction.memory import Memory, searchable
from agent.redaction.named import CHINESE_NAMES, Span, named_spans
from agent.redaction.shapes import RULES
from agent.redaction.structures import Walk

_STEMS = AhoCorasick([*NAME_STEMS, *CHINESE_NAMES], MatchKind.LeftmostLongest)
_HINTED = [(hint, number) for number, rule in enumerate(RULES) for hint in rule.hints]
_HINTS = AhoCorasick([hint for hint, _ in _HINTED])
_MOST_PASSES = 5


class Redactor:
    """Use one for all the evidence of a turn, from one thread."""

    def __init__(self) -> None:
        self._memory = Memory()

    def learn(self, value: Any) -> None:
        """Remember the credentials in a text or in any JSON value."""

        @cache
        def read(text: str) -> str:
            self._recognise(text)
            return text

        Walk(read, self._credential, self._found_in, self._memory.names).copy(value)

    def text(self, text: str) -> str:
        # A mask can change how its neighbours read, so go on until the text is one that stays as it is.
        for _ in range(_MOST_PASSES):
            masked = _masked(text, [*self._recognise(text), *self._memory.spans(text)])
            if masked == text:
                break
            text = masked
        return text

    def data[T](self, value: T) -> T:
        """A masked deep copy of a JSON value."""
        self.learn(value)
        masked: T = Walk(cache(self.text), self._credential, self._found_in, self._memory.names).copy(value)
        return masked

    def _recognise(self, text: str) -> list[Span]:
        if "&" not in text and "\\u003" not in text:
            return self._recognise_plain(text)
        plain, original = unescaped(text)
        spans = [(original(start), original(end)) for start, end in self._recognise_plain(plain)]
        for start, end in spans:
            self._credential(text[start:end])
        return spans

    def _recognise_plain(self, text: str) -> list[Span]:
        # This is the one letter whose lower case is longer, which would shift every position.
        lowered = searchable(text).replace("İ", "i").lower()
        spans: list[Span] = []
        if stems := _STEMS.find_matches_as_indexes(lowered):
            spans += named_spans(text, (found[1:] for found in stems))
        hints = _HINTS.find_matches_as_indexes(lowered, overlapping=True)
        for number in sorted({_HINTED[found[0]][1] for found in hints}):
            spans += RULES[number].find(text)
        for start, end in spans:
            self._credential(text[start:end])
            if text.endswith(("Basic ", "basic "), 0, start):
                with suppress(binascii.Error, ValueError):
                    self._memory.add(b64decode(text[start:end]).decode().partition(":")[2])
        return spans

    def _credential(self, value: str) -> str:
        self._memory.add(value)
        return MASK

    def _found_in(self, text: str) -> list[str]:
        return [text[start:end] for start, end in self._recognise(text)]


def redact(text: str) -> str:
    """Mask one text on its own."""
    return Redactor().text(text)


def _masked(text: str, spans: Iterable[Span]) -> str:
    parts: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start > done or not parts:
            parts += text[done:start], MASK
        if end > done:
            parts.append("\n" * text.count("\n", max(start, done), end))
            done = end
    return "".join(parts) + text[done:]
