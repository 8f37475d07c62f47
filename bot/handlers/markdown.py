"""Markdown, parsed into a flat list of parts that any chat platform can draw.

A handler never passes Markdown on as it came, because each platform's dialect has its own ways to
mention people and load addresses. It draws these parts, in which all that is left of the source is
text and four styles. Links and images become their label followed by their address, as text.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from markdown_it import MarkdownIt
from markdown_it.token import Token


@dataclass(frozen=True)
class Span:
    text: str
    bold: bool = False
    italic: bool = False
    strike: bool = False
    code: bool = False


@dataclass(frozen=True)
class Paragraph:
    spans: list[Span]
    quoted: bool = False


@dataclass(frozen=True)
class Item:
    spans: list[Span]
    depth: int
    number: int | None
    """None for a bullet."""


@dataclass(frozen=True)
class Fence:
    text: str
    language: str = ""


@dataclass(frozen=True)
class Table:
    rows: list[list[str]]
    """The first is the heading."""


Part = Paragraph | Item | Fence | Table

# Past its nesting limit the parser drops text, so the limit is far above what anyone writes.
_parser = MarkdownIt("commonmark", {"html": False, "maxNesting": 100}).enable(["table", "strikethrough"])
_parser.disable("reference")  # A definition would vanish, and `[1]: reason` is more often a footnote.
_STYLES = {"strong": "bold", "em": "italic", "s": "strike"}
_ADDRESS = re.compile(r"(\b(?:https?://|www\.)[^\s<>\u3000-\u303f\uff00-\uffef]*[\w/=#-])", re.IGNORECASE)
_BACKTICKS = re.compile(r"`([^`\n]+)`")


def literal(text: str, *, bold: bool = False) -> list[Span]:
    """Text in which only `backticks` are formatting."""
    pieces = enumerate(_BACKTICKS.split(text))
    return [Span(piece, bold=bold, code=bool(n % 2)) for n, piece in pieces if piece]


def parse(text: str) -> list[Part]:
    parts: list[Part] = []
    numbers: list[int | None] = []  # The current item's number in each open list.
    quotes, fresh_item, within = 0, False, ""
    rows: list[list[str]] = []
    for token in _parser.parse(text):
        match token.type:
            case "bullet_list_open":
                numbers.append(None)
            case "ordered_list_open":
                numbers.append(int(token.attrs.get("start", 1)) - 1)
            case "bullet_list_close" | "ordered_list_close":
                numbers.pop()
            case "list_item_open":
                numbers[-1] = None if numbers[-1] is None else numbers[-1] + 1
                fresh_item = True
            case "list_item_close":
                fresh_item = False
            case "blockquote_open" | "blockquote_close":
                quotes += token.nesting
            case "fence" | "code_block":
                parts.append(Fence(token.content.removesuffix("\n"), token.info.strip().partition(" ")[0]))
            case "table_open":
                rows = []
                parts.append(Table(rows))
            case "tr_open":
                rows.append([])
            case "inline" if within in ("th_open", "td_open"):
                rows[-1].append("".join(span.text for span in _spans(token, Span(""))))
            case "inline":
                spans = [span for span in _spans(token, Span("", bold=within == "heading_open")) if span.text]
                if not spans:
                    continue
                if fresh_item:
                    parts.append(Item(spans, len(numbers) - 1, numbers[-1]))
                elif numbers and parts and isinstance(item := parts[-1], Item):
                    item.spans.extend([Span("\n"), *spans])
                else:
                    parts.append(Paragraph(spans, quoted=quotes > 0))
                fresh_item = False
        within = token.type
    return parts


def _spans(inline: Token, base: Span) -> Iterator[Span]:
    styles, address, label = [base], "", ""
    for token in inline.children or []:
        style, name = styles[-1], token.type.rpartition("_")[0]
        label += token.content
        if name in _STYLES and token.nesting > 0:
            styles.append(Span(**{**vars(style), _STYLES[name]: True}))
        elif name in _STYLES:
            styles.pop()
        elif token.type == "link_open":
            address, label = _parser.normalizeLinkText(str(token.attrs["href"])), ""
        elif token.type == "link_close":
            if label != address.removeprefix("mailto:"):
                yield from _address(address, style)
        elif token.type == "image":
            yield replace(style, text=token.content)
            yield from _address(str(token.attrs["src"]), style)
        elif token.type in ("softbreak", "hardbreak"):
            yield Span("\n")
        elif token.type == "code_inline":
            yield replace(style, text=token.content, code=True)
        else:
            for n, piece in enumerate(_ADDRESS.split(token.content)):
                yield replace(style, text=piece, code=bool(n % 2))


def _address(address: str, style: Span) -> list[Span]:
    if not address:
        return []
    return [replace(style, text=" ("), replace(style, text=address, code=True), replace(style, text=")")]
