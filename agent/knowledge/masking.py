"""Redacts a document. The redactor reads lines, and in a table a value's name is on another line."""

import re
from functools import lru_cache

from agent.redaction import MASK, redact

_BORDER = re.compile(r"(?<!\\)\|")
_RULE = re.compile(r"[\s|:>]*-[-\s|:]*")
_SAMPLE = "q7vTz2mWk4"


def redact_document(markdown: str) -> str:
    lines = markdown.split("\n")
    header: list[str] = []
    for at, line in enumerate(lines):
        if "|" not in line:
            header = []
        elif at and _RULE.fullmatch(line):
            header = _BORDER.split(lines[at - 1])
        elif header:
            cells = _BORDER.split(line)
            # A cell is named by its column or, in a table of names and values, by the cell before it.
            before = ["", *cells] if sum(bool(name.strip()) for name in header) == 2 else []
            for names in (header, before):
                for column, name in enumerate(names[: len(cells)]):
                    cells[column] = _masked(name.strip(" *`"), cells[column])
            lines[at] = "|".join(cells)
    return redact("\n".join(lines))


@lru_cache(maxsize=1000)
def _names_a_credential(name: str) -> bool:
    return 0 < len(name) < 60 and _SAMPLE not in redact(f"{name}: {_SAMPLE}")


def _masked(name: str, cell: str) -> str:
    is_credential = _names_a_credential(name) and MASK in redact(f"{name}: {cell.strip(' `')}")
    return f" {MASK} " if is_credential else cell
