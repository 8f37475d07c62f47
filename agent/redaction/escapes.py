"""Reads text that was escaped for HTML, such as JSON or XML quoted in an error page, in its plain form."""

import html
import re
from bisect import bisect_right
from collections.abc import Callable

_ESCAPE = re.compile(r"&(?:amp;){0,2}(?:quot|apos|lt|gt|amp|#0?3[49]|#x2[27]);|\\u003[ce]")


def unescaped(text: str) -> tuple[str, Callable[[int], int]]:
    """The plain text, and a function from a position in it to the position in the original."""
    ends, shifts = [0], [0]

    def plain(found: re.Match[str]) -> str:
        shifts.append(shifts[-1] + len(found[0]) - 1)
        ends.append(found.end() - shifts[-1])
        if found[0][0] == "\\":
            return chr(int(found[0][2:], 16))
        return html.unescape("&" + found[0][1:].replace("amp;", ""))

    return _ESCAPE.sub(plain, text), lambda position: position + shifts[bisect_right(ends, position) - 1]
