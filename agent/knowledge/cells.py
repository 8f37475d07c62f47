"""Fits a multi-line table cell on the single line that a Markdown table allows."""

import re
from collections.abc import Iterable

from agent.redaction import MASK, redact

_LINE_SEPARATOR = " ⏎ "
# Appended to a cell, it is masked if the cell names a credential that another cell holds.
_PROBE = ": q7vTz2mWk4"
_CONTINUATION = re.compile(r"[ \t]\\\n")


def join_cell_lines(lines: Iterable[str]) -> str:
    """`lines` with a visible separator, so that two commands do not read as one."""
    text = "\n".join(filter(None, (" ".join(line.split()) for line in lines)))
    if "\n" not in text:
        return text
    text = _CONTINUATION.sub(" ", text)
    # The separator must not hide from the redactor which name a value belongs to.
    if _count_masked_words(text, "\n") > _count_masked_words(text, _LINE_SEPARATOR):
        text = redact(text)
    is_separator_safe = _count_masked_words(text, _LINE_SEPARATOR) >= _count_masked_words(text, " ")
    return text.replace("\n", _LINE_SEPARATOR if is_separator_safe else " ")


def _count_masked_words(text: str, separator: str) -> int:
    """How many words of `text`, with `separator` between its lines, the redactor would remove."""
    probed = text.replace("\n", separator) + _PROBE
    remaining = set(redact(probed).replace(MASK, " ").split())
    return len(set((text + _PROBE).split()) - remaining)
