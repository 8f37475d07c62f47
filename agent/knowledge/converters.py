"""markitdown's converters, with tables that keep each value in its column and each line apart.

markitdown ignores `rowspan`, joins a cell's lines with spaces, and leaves `|` in a cell unescaped. So the
HTML is rewritten before it converts it. This module needs the `documents` extra.
"""

import copy
import io
import re
from collections.abc import Callable
from itertools import groupby
from typing import Any, BinaryIO

from bs4 import BeautifulSoup, Tag
from markitdown import DocumentConverter, DocumentConverterResult, StreamInfo, converters

from agent.errors import UserError
from agent.i18n import t
from agent.knowledge.cells import join_cell_lines

_LINE_BREAK = "\ufdd0"
"""A Unicode noncharacter that marks a line break in a cell during conversion."""
_BLOCK_TAGS = ("p", "div", "li", "dt", "dd", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_MAX_COLUMN_SPAN = 1000
_MAX_COPIED_CHARACTERS = 2_000_000


class _HtmlConverter(converters.HtmlConverter):
    def convert(
        self, file_stream: BinaryIO, stream_info: StreamInfo, **kwargs: Any
    ) -> DocumentConverterResult:
        html = file_stream.read()
        if b"<table" in html.lower():
            soup = BeautifulSoup(html.decode().replace(_LINE_BREAK, ""), "html.parser")
            _TableRewriter(soup).rewrite_tables()
            html = soup.encode()
        result = super().convert(io.BytesIO(html), stream_info, **kwargs)
        result.markdown = "\n".join(map(_join_row_lines, result.markdown.split("\n")))
        return result


class _DocxConverter(converters.DocxConverter):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._html_converter = _HtmlConverter()


CONVERTERS: dict[str, Callable[[], DocumentConverter]] = {
    "html": _HtmlConverter,
    "docx": _DocxConverter,
    "pdf": converters.PdfConverter,
}


class _TableRewriter:
    def __init__(self, soup: BeautifulSoup) -> None:
        self._soup = soup
        self._copied_characters = 0

    def rewrite_tables(self) -> None:
        for table in reversed(self._soup.find_all("table")):  # A nested table precedes its parent.
            rows = table.find_all("tr")
            if table.find_parent(["td", "th"]):
                self._flatten_table(table, rows)
                continue
            for row in rows:
                for cell in _list_cells(row):
                    self._mark_line_breaks(cell)
            for _, group in groupby(rows, key=lambda row: id(row.parent)):
                self._expand_row_spans(list(group))

    def _flatten_table(self, table: Tag, rows: list[Tag]) -> None:
        """Turn each row of a nested `table` into a line. Two cells read as `name: value`."""
        for row in rows:
            cells = _list_cells(row)
            for cell in cells:
                cell.name = "span"
            for cell in cells[:-1]:
                cell.append(": " if len(cells) == 2 else ", ")
            row.name = "div"
        table.name = "div"

    def _mark_line_breaks(self, cell: Tag) -> None:
        for block in cell.find_all(_BLOCK_TAGS):
            block.insert_before(_LINE_BREAK)
            block.insert_after(_LINE_BREAK)
        for line_break in cell.find_all("br"):
            line_break.replace_with(_LINE_BREAK)
        for block in cell.find_all("pre"):
            lines = block.get_text().replace(_LINE_BREAK, "\n").strip().splitlines()
            block.replace_with(
                _LINE_BREAK, self._soup.new_tag("code", string=_LINE_BREAK.join(lines)), _LINE_BREAK
            )
        for text in list(cell.strings):
            if "|" in text:
                text.replace_with(text.replace("|", "\\|"))

    def _expand_row_spans(self, rows: list[Tag]) -> None:
        """Copy each cell with a `rowspan` into the later `rows` that it covers."""
        spans: dict[int, tuple[Tag, int]] = {}
        """For each starting column, the cell and the index of the first row that it does not cover."""
        for row_index, row in enumerate(rows):
            spans = {column: span for column, span in spans.items() if span[1] > row_index}
            own_cells = _list_cells(row)[::-1]
            column, last_spanned_column = 0, max(spans, default=-1)
            while own_cells or column <= last_spanned_column:
                if own_cells and column not in spans:
                    cell = own_cells.pop()
                    # `rowspan="0"` covers the rest of the row group.
                    if (row_count := _read_span(cell, "rowspan") or len(rows)) > 1:
                        spans[column] = cell, row_index + row_count
                else:
                    cell = self._copy_cell(spans[column][0] if column in spans else self._soup.new_tag("td"))
                    if own_cells:
                        own_cells[-1].insert_before(cell)
                    else:
                        row.append(cell)
                column += min(max(_read_span(cell, "colspan"), 1), _MAX_COLUMN_SPAN)

    def _copy_cell(self, cell: Tag) -> Tag:
        self._copied_characters += len(str(cell))
        if self._copied_characters > _MAX_COPIED_CHARACTERS:
            raise UserError(
                t("its merged cells expand to more than {limit:,} characters", limit=_MAX_COPIED_CHARACTERS)
            )
        return copy.copy(cell)


def _list_cells(row: Tag) -> list[Tag]:
    return list(row.find_all(["td", "th"], recursive=False))


def _read_span(cell: Tag, attribute: str) -> int:
    digits = re.match(r"\s*([0-9]{1,9})", str(cell.get(attribute, "")))
    return int(digits[1]) if digits else 1


def _join_row_lines(row: str) -> str:
    if _LINE_BREAK not in row:
        return row
    return "|".join(
        f" {join_cell_lines(cell.split(_LINE_BREAK))} " if _LINE_BREAK in cell else cell
        for cell in _CELL_BORDER.split(row)
    )
