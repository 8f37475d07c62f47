"""Picks lines by a pattern from a user or a model. RE2 cannot backtrack, whatever the pattern."""

import re
from collections import deque
from collections.abc import Iterator

import re2

from agent.errors import UserError
from agent.i18n import t

LONGEST_PATTERN = 200
MOST_CONTEXT = 20
_BRACKETED_WORD = re.compile(r"\[[A-Za-z]{3,}\]")


class Grep:
    """Ignores case. A line matches if it holds the pattern as plain text or as a regular expression."""

    def __init__(self, pattern: str, context: int) -> None:
        if len(pattern) > LONGEST_PATTERN:
            raise UserError(t("A grep pattern may have at most {most} characters.", most=LONGEST_PATTERN))
        if not 0 <= context <= MOST_CONTEXT:
            raise UserError(t("Context must be from 0 to {most} lines.", most=MOST_CONTEXT))
        options = re2.Options()
        options.case_sensitive, options.never_nl, options.log_errors = False, True, False
        options.never_capture, options.max_mem = True, 1 << 20
        literal = re2.escape(pattern.encode(errors="replace"))
        # Nobody who types `[error]` means any one of those letters.
        expression = pattern.replace("\\|", "|").encode(errors="replace")
        either = literal if _BRACKETED_WORD.fullmatch(pattern) else b"(?m)%s|%s" % (literal, expression)
        try:
            self._pattern = re2.compile(either, options)
        except re2.error:
            self._pattern = re2.compile(literal, options)
        self.matches = 0
        self._context = context
        self._before: deque[tuple[int, str, bool]] = deque(maxlen=context)
        self._after = 0

    def pick(self, lines: list[str], first: int) -> Iterator[tuple[int, str, bool]]:
        """The number and text of each line to show, and whether it is a match rather than context."""
        matching = set(self._matching("\n".join(lines).encode()))
        self.matches += len(matching)
        for index, line in enumerate(lines):
            if index in matching:
                yield from self._before
                yield first + index, line, True
                self._before.clear()
                self._after = self._context
            elif self._after:
                self._after -= 1
                yield first + index, line, False
            elif self._context:
                self._before.append((first + index, line, False))

    def find_offset(self, line: str) -> int:
        """The index in `line` at which its first match starts, or 0 if there is none."""
        encoded = line.encode()
        found = self._pattern.search(encoded)
        return len(encoded[: found.start()].decode(errors="ignore")) if found else 0

    def _matching(self, text: bytes) -> Iterator[int]:
        start = index = 0
        while found := self._pattern.search(text, start):
            index += text.count(b"\n", start, found.start())
            yield index
            if not (start := text.find(b"\n", found.start()) + 1):
                return
            index += 1
