"""Splits a chat message into arguments as a shell would, with no expansion.

Chat formatting (code spans, typographic quotes, automatic links) is removed only where it encloses whole
arguments, or the whole value after an argument's first `=`. `words.py` sorts the arguments into flags.
"""

import json
import re

from agent.commands.quotes import (
    DOUBLE_QUOTES,
    SINGLE_QUOTES,
    SPACES,
    TYPOGRAPHIC_QUOTES,
    ZERO_WIDTH_CHARACTERS,
    find_closing_quote,
    straighten_escaped_quotes,
)

AUTO_LINK = re.compile(r"<https?://([^|<>\s]+)\|\1>|\[([^\[\]\s]+)\]\(https?://\2/?\)")
CODE_OPENER = re.compile(r"(```|`)(?:(?<=```)(?:sh|bash|shell|console|json)\r?\n)?")
_GAP = re.compile(rf"(?:[{SPACES}{ZERO_WIDTH_CHARACTERS}]|\\\r?\n)*+")
_INVISIBLE = f"[{ZERO_WIDTH_CHARACTERS}]*+"
_BOUNDARY = rf"{_INVISIBLE}(?:[{SPACES}]|\Z)"
_FULL_STOP = r"(?:[.。!！]++\Z)?"
_CODE_SPAN = re.compile(r"(```|`)([^`]+)\1")
_QUOTED = re.compile(r"""'[^']*+'|"(?:[^"\\]|\\.)*+\"""", re.DOTALL)
_DOUBLE_QUOTED_ESCAPE = re.compile(r'\\(?:\r?\n|([\\"$`]))')
# Before any other character, as in `\d+` or `C:\temp`, a backslash has nothing to escape and is text.
_UNQUOTED_ESCAPE = re.compile(r"""\\(?:\r?\n|([ \t\\'"`$*?!#~&;|<>(){}\[\]]))""")


def tokenize_command(text: str) -> list[str] | None:
    """The arguments in `text`, or None if a quote or a code span is not closed."""
    try:
        return _Tokenizer(text).read_arguments()
    except ValueError:
        return None


class _Tokenizer:
    def __init__(self, text: str) -> None:
        self._text = text
        self._index = 0
        self._code_delimiter = ""
        """The backticks that opened the enclosing code span, if any."""

    def read_arguments(self) -> list[str]:
        arguments = []
        while self._consume(_GAP) and self._index < len(self._text):
            if self._code_delimiter and self._consume(re.compile(self._code_delimiter + _FULL_STOP)):
                self._code_delimiter = ""
            elif not self._code_delimiter and (opener := self._consume(CODE_OPENER)):
                self._code_delimiter = opener[1]
            else:
                arguments.append(self._read_argument())
        if self._code_delimiter:
            raise ValueError("unclosed code span")
        return arguments

    def _consume(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._text, self._index):
            self._index = match.end()
        return match

    def _read_argument(self) -> str:
        code_end = f"(?:{_INVISIBLE}{self._code_delimiter}{_FULL_STOP})?" if self._code_delimiter else ""
        terminator = re.compile(code_end + _BOUNDARY)
        if (whole := self._read_enclosed(re.compile(_FULL_STOP + terminator.pattern))) is not None:
            self._consume(re.compile(_FULL_STOP))
            return whole
        parts: list[str] = []
        has_value = has_open_backtick = False
        while not (terminator.match(self._text, self._index) and not self._is_text(has_open_backtick)):
            character = self._text[self._index]
            if character in "'\"":
                parts.append(self._read_quoted(terminator))
            elif escape := self._consume(_UNQUOTED_ESCAPE):
                parts.append(escape[1] or "")
            elif self._text.startswith("$'", self._index):
                raise ValueError("ANSI-C quoting is not supported")
            else:
                parts.append(character)
                self._index += 1
                has_open_backtick ^= character == "`"
                if character in "=＝" and not has_value:
                    has_value = True
                    parts.append(self._read_enclosed(terminator) or "")
        return "".join(parts)

    def _is_text(self, has_open_backtick: bool) -> bool:
        """Whether the next character is a backtick that pairs with an earlier one in the same argument."""
        return has_open_backtick and self._code_delimiter == "`" and self._text.startswith("`", self._index)

    def _read_enclosed(self, terminator: re.Pattern[str]) -> str | None:
        """The content of formatting, or of unquoted JSON, that extends from here to `terminator`."""
        text, start = self._text, self._index
        if start == len(text):
            return None
        if text[start] in TYPOGRAPHIC_QUOTES:
            return self._read_typographic(terminator)
        if link := AUTO_LINK.match(text, start):
            content, end = link[1] or link[2], link.end()
        elif not self._code_delimiter and (span := _CODE_SPAN.match(text, start)):
            content, end = span[2], span.end()
        elif text[start] in "{[":
            try:
                end = json.JSONDecoder().raw_decode(text, start)[1]
            except ValueError, RecursionError:
                return None
            content = text[start:end]
        else:
            return None
        if not terminator.match(text, end):
            return None
        self._index = end
        return content

    def _read_quoted(self, terminator: re.Pattern[str]) -> str:
        if quoted := self._consume(_QUOTED):
            return _unquote_text(quoted[0])
        # A keyboard may have replaced only the closing quote.
        if (content := self._read_typographic(terminator)) is None:
            raise ValueError("unclosed quote")
        return content

    def _read_typographic(self, terminator: re.Pattern[str]) -> str | None:
        start = self._index
        if (end := find_closing_quote(self._text, start, terminator)) is None:
            return None
        self._index = end + 1
        quoted = self._text[start : end + 1]
        return _unquote_text(straighten_escaped_quotes(quoted) if quoted[0] in DOUBLE_QUOTES else quoted)


def _unquote_text(quoted: str) -> str:
    if quoted[0] in SINGLE_QUOTES:
        return quoted[1:-1]
    return _DOUBLE_QUOTED_ESCAPE.sub(lambda escape: escape[1] or "", quoted[1:-1])
