"""From raw pieces of a log to whole, clean, redacted lines.

Everything after this step sees only redacted text, so a grep cannot be used to guess a credential.
"""

import re
import string

from agent.redaction import MASK, Redactor

LONGEST_LINE = 32_768
# ECMA-48: control sequences, control strings such as titles and hyperlinks, character sets, and cursor moves.
_CONTROL_SEQUENCE = rb"[0-?]*+[ -/]*+[@-~]"
_ESCAPES = re.compile(
    rb"\x1b(?:\[%s|[\]PX^_][^\x07\x1b\n]*+(?:\x07|\x1b\\)|[#%%()*+][0-~]|[78=>DEHMc\\])" % _CONTROL_SEQUENCE
)
# The same with the 8-bit introducer, and as JSON loggers write it.
_ENCODED_ESCAPES = (
    re.compile(rb"\xc2\x9b" + _CONTROL_SEQUENCE),
    re.compile(rb"\\u001[bB](?<!\\\\u001[bB])\[[0-?]*+[A-Za-z]"),
)
_TOKEN_CHARACTERS = string.ascii_letters + string.digits + "+/=_-.~%"
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r")) + b"\x7f"
_CARRIED_CHARS = 2048
_KEY_START = "-----BEGIN PRIVATE KEY-----\n"


class Lines:
    def __init__(self, redactor: Redactor) -> None:
        self.cut = 0
        """How many lines were too long."""
        self._redactor = redactor
        self._open = b""
        self._before = ""
        """The last lines unmasked, since a credential's name may be on an earlier line than its value."""

    def feed(self, piece: bytes) -> list[str]:
        """The lines that this piece completes."""
        whole, newline, rest = (self._open + piece).rpartition(b"\n")
        self._open = rest if len(rest) <= 2 * LONGEST_LINE else rest[:LONGEST_LINE] + rest[-LONGEST_LINE:]
        return self._redacted(self._cleaned(whole)) if newline else []

    def finish(self) -> list[str]:
        """A last line that has no newline."""
        return self.feed(b"\n") if self._open else []

    def skip(self) -> None:
        """Drop an unfinished line: it may end in the middle of a credential."""
        self._open = b""

    def _cleaned(self, raw: bytes) -> str:
        lines = raw.split(b"\n")
        if max(map(len, lines)) > LONGEST_LINE:
            raw = b"\n".join(map(self._shortened, lines))
        return _decode_text(raw)

    def _shortened(self, line: bytes) -> bytes:
        """`line` without its middle, if it is overlong. The end often holds the cause of a failure."""
        if len(line) <= LONGEST_LINE:
            return line
        self.cut += 1
        # Part of a credential may not be recognised. So each side is masked first, and then loses its inner half.
        start = self._redactor.text(_decode_text(line[:LONGEST_LINE]))
        end = self._redactor.text(_decode_text(line[-LONGEST_LINE:]))
        start = start[: len(start) // 2].rstrip(_TOKEN_CHARACTERS)
        end = end[len(end) // 2 :].lstrip(_TOKEN_CHARACTERS)
        return f"{start.rstrip()} … {end.lstrip()}".encode()

    def _redacted(self, text: str) -> list[str]:
        seen = f"{self._before}{text}\n"
        masked = self._redactor.text(seen)
        lines = masked.split("\n")[self._before.count("\n") : -1]
        start = seen.rfind("\n", 0, max(len(seen) - _CARRIED_CHARS, 0)) + 1
        self._before = seen[start:]
        armour = seen.rfind("PRIVATE KEY")
        if 0 <= armour < start and "BEGIN" in seen[max(armour - 30, 0) : armour] and MASK in masked[-500:]:
            self._before = _KEY_START + self._before
        return lines


def _decode_text(raw: bytes) -> str:
    """`raw` as text, without terminal escape sequences and control characters."""
    for pattern in (_ESCAPES, *_ENCODED_ESCAPES):
        raw = pattern.sub(b"", raw)
    raw = raw.translate(None, _CONTROLS).replace(b"\r\n", b"\n").removesuffix(b"\r").replace(b"\r", b" ")
    return raw.decode(errors="replace")
