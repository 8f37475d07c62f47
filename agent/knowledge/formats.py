"""Reads a file of any supported kind as Markdown, or says why it cannot."""

import csv
import io
import json
import re
import zipfile
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, time
from typing import Any

import yaml

from agent.errors import UserError
from agent.i18n import t
from agent.knowledge.cells import join_cell_lines
from agent.knowledge.chunks import CHUNK_CHARACTERS, pack

_FRONT_MATTER = re.compile(
    r"\A\s*(---|\+\+\+) *\n(?=[\w#\"'-])(.{0,8000}?)\n(?:\1|\.\.\.) *(?:\n|\Z)", re.DOTALL
)
_FIELD = re.compile(r"^([\w-]+) *[:=]", re.MULTILINE)
# Word and many wikis mark no row as a table's header. The first row is one, and masking needs its names.
_EMPTY_HEADER = re.compile(r"^\|(?: +\|)+\n(\|(?: --- \|)+\n)(\|.*\n)", re.MULTILINE)
_UNPACKED_BYTES = 200 << 20


def to_markdown(data: bytes, suffix: str) -> tuple[str, str]:
    """The title that the file declares, if any, and its text."""
    try:
        text = READERS[suffix](data)
    except UserError:
        raise
    except ImportError as error:
        raise UserError(t("this kind of file needs `pip install -e '.[documents]'`")) from error
    except Exception as error:  # Each parser has its own exceptions, and any of them means a bad file.
        cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise UserError(
            t("it is not a readable {suffix} file: {cause}", suffix=suffix, cause=cause)
        ) from error
    return _lift_front_matter(re.sub(r"\r+\n?", "\n", text).replace("\0", ""))


def _text(data: bytes) -> str:
    try:
        text = data.decode(json.detect_encoding(data))  # UTF-8, 16 or 32, with or without a BOM.
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UserError(t("line {line} is not UTF-8 text; save the file as UTF-8", line=line)) from error
    if "\0" in text:
        raise UserError(t("it holds binary data, not text"))
    return re.sub(r"\r+\n?", "\n", text.replace("\ufeff", "").replace("\xa0", " "))


def _lift_front_matter(text: str) -> tuple[str, str]:
    """Its title names the page. Fields such as `owner` stay as text; a site generator's go."""
    found = _FRONT_MATTER.match(text)
    if not found or not _FIELD.search(found[2]):
        return "", text
    title = re.search(r"^title *[:=] *(.*)", found[2], re.MULTILINE)
    kept = re.sub(r"(?m)^(#|(title|weight|draft|layout|slug|date|sidebar_\w+) *[:=]).*\n?", "", found[2])
    body = text[found.end() :]
    return title[1].strip("\"' ") if title else "", f"{body}\n\n{kept}" if kept.strip() else body


def _fenced(text: str, language: str) -> str:
    """In pieces that start at an outer key, so that an entry is not parted from its fields."""
    entries = re.split(r"\n(?= {0,2}- |[^\s-]|---)", text.strip("\n"))
    groups = ("\n".join(group) for group in pack(entries, CHUNK_CHARACTERS))
    return "\n\n".join(f"````{language}\n{group}\n````" for group in groups if group.strip())


def _json(data: bytes) -> str:
    # As YAML, a minified file reads like an indented one, and \u escapes become words.
    value = json.loads(_text(data))
    return _fenced(yaml.safe_dump(value, allow_unicode=True, sort_keys=False, width=1000), "yaml")


def _csv(data: bytes) -> str:
    text = _text(data)
    if declared := re.match(r'"?sep=(.)"?\n', text):
        return _table(csv.reader(io.StringIO(text[declared.end() :]), delimiter=declared[1], strict=True))

    def regular_rows(delimiter: str) -> int:
        # csv.Sniffer is misled by a title line, so count the rows that agree on a width.
        sample = csv.reader(io.StringIO(text[:50_000]), delimiter=delimiter, skipinitialspace=True)
        widths = [len(row) for row in sample if len(row) > 1]
        return max(map(widths.count, set(widths)), default=0)

    delimiter = max("\t;,|", key=regular_rows)
    return _table(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True))


def _excel(data: bytes) -> str:
    import openpyxl

    book = openpyxl.load_workbook(_zipped(data), data_only=True)
    sections = []
    for sheet in book.worksheets:
        if sheet.sheet_state != "visible":
            continue
        # Only the cells that exist: a stray format in the last row would make a million empty ones.
        cells = {place: cell.value for place, cell in sheet._cells.items() if cell.value is not None}
        for merged in sheet.merged_cells.ranges:  # A cell merged downwards belongs to each of its rows.
            for row in range(merged.min_row + 1, merged.max_row + 1):
                cells[row, merged.min_col] = cells.get((merged.min_row, merged.min_col))
        rows, columns = (sorted({place[axis] for place in cells}) for axis in (0, 1))
        if table := _table([cells.get((row, column)) for column in columns] for row in rows):
            sections.append(f"## {sheet.title}\n\n{table}")
    return "\n\n".join(sections)


def _cell(value: object) -> str:
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return "" if value is None else join_cell_lines(str(value).splitlines()).replace("|", "\\|")


def _table(given: Iterable[Sequence[object]]) -> str:
    """Small tables that each repeat the header. Lines above the header are the table's title."""
    rows = [cells for row in given if any(cells := [_cell(value) for value in row])]
    used = sorted({at for row in rows for at, cell in enumerate(row) if cell})
    rows = [[row[at] if at < len(row) else "" for at in used] for row in rows]
    filled = [sum(map(bool, row)) for row in rows[:30]]
    if not filled:
        return ""
    # A short line above a fuller one, such as "Updated | May | by ops", is a title too.
    start = next(
        at
        for at, (count, below) in enumerate(zip(filled, [*filled[1:], 0], strict=True))
        if count > max(filled) * 2 / 3 or count >= max(3, below)
    )
    titles = [" ".join(filter(None, row)).lstrip("# ") for row in rows[:start]]
    header, *body = (f"| {' | '.join(row)} |" for row in rows[start:])
    groups = list(pack((line for line in body if line != header), CHUNK_CHARACTERS)) or [[]]
    return "\n\n".join(titles + ["\n".join([header, "|" + " --- |" * len(used), *group]) for group in groups])


def _zipped(data: bytes) -> io.BytesIO:
    stream = io.BytesIO(data)
    with zipfile.ZipFile(stream) as archive:
        if sum(member.file_size for member in archive.infolist()) > _UNPACKED_BYTES:
            raise UserError(t("it unpacks to more than {limit} MB", limit=_UNPACKED_BYTES >> 20))
    stream.seek(0)
    return stream


def _converted(converter: str, stream: io.BytesIO, **known: Any) -> str:
    # One converter, by name: markitdown's own guessing would read a broken PDF as plain text.
    from markitdown import StreamInfo

    from agent.knowledge.converters import CONVERTERS

    # Escaped, `app=*` would be copied into an answer as `app=\*`.
    plain = {"escape_asterisks": False, "escape_underscores": False}
    done = CONVERTERS[converter]().convert(stream, StreamInfo(**known), **plain)
    text = _EMPTY_HEADER.sub(r"\2\1", done.markdown + "\n")
    return f"---\ntitle: {' '.join(done.title.split())}\n---\n{text}" if done.title else text


def _html(data: bytes) -> str:
    return _converted("html", io.BytesIO(_text(data).encode()), charset="utf-8")


READERS: dict[str, Callable[[bytes], str]] = {
    **dict.fromkeys((".md", ".markdown", ".mdx", ".txt", ".text", ".rst", ".adoc"), _text),
    **dict.fromkeys((".html", ".htm"), _html),
    **dict.fromkeys((".yaml", ".yml"), lambda data: _fenced(_text(data), "yaml")),
    **dict.fromkeys((".csv", ".tsv"), _csv),
    ".json": _json,
    ".xlsx": _excel,
    ".pdf": lambda data: _converted("pdf", io.BytesIO(data)),
    ".docx": lambda data: _converted("docx", _zipped(data)),
}
