"""Splits Markdown at its headings into passages of about a paragraph or three.

A code block or a table stays whole. Only one too long for any prompt is cut, at line ends, and
each piece repeats the fence or the header so that it can still be read alone.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from markdown_it import MarkdownIt

CHUNK_CHARACTERS = 1000
_WHOLE_CHARACTERS = 6000
_HEADING_CHARACTERS = 200
_parser = MarkdownIt("commonmark").enable("table").disable("inline")


class Chunk(NamedTuple):
    headings: tuple[str, ...]
    text: str


class Block(NamedTuple):
    kind: str
    """markdown-it's name for it, such as `fence` or `table_open`; `h1` to `h6` for a heading."""
    text: str
    title: str = ""


def blocks(markdown: str) -> Iterator[Block]:
    """The top-level blocks. No line is lost: link definitions go with the block before them."""
    lines = markdown.split("\n")
    tokens = _parser.parse(markdown)
    starts = [(at, token.map) for at, token in enumerate(tokens) if token.level == 0 and token.map]
    done = 0
    for at, (start, end) in starts:
        if between := "\n".join(lines[done:start]).strip():
            yield Block("definitions", between)
        token, text, done = tokens[at], "\n".join(lines[start:end]).rstrip(), end
        if token.type == "heading_open":
            yield Block(token.tag, text, _plain(tokens[at + 1].content))
        else:
            yield Block(token.type, text)
    if rest := "\n".join(lines[done:]).strip():
        yield Block("definitions", rest)


def split(markdown: str) -> list[Chunk]:
    sections: list[tuple[dict[str, str], list[str]]] = [({}, [])]
    for block in blocks(markdown):
        above, texts = sections[-1]
        if block.title:
            path = {level: title for level, title in above.items() if level < block.kind}
            if not texts and len(path) < len(above):
                texts.append(above[max(above)])  # A heading with nothing under it still says something.
            sections.append((path | {block.kind: block.title}, []))
        else:
            texts += pieces(block)
    if (last := sections[-1])[0] and not last[1]:
        last[1].append(last[0][max(last[0])])
    return [
        Chunk(tuple(path.values()), "\n\n".join(group))
        for path, texts in sections
        for group in pack(texts, CHUNK_CHARACTERS)
    ]


def pack(texts: Iterable[str], size: int) -> Iterator[list[str]]:
    """Neighbours together, up to `size` characters."""
    group: list[str] = []
    length = 0
    for text in texts:
        if group and length + len(text) > size:
            yield group
            group, length = [], 0
        group.append(text)
        length += len(text) + 1
    if group:
        yield group


def pieces(block: Block) -> list[str]:
    """The block, cut if it is too long."""
    whole = block.kind in ("fence", "table_open", "code_block") or "```" in block.text
    if len(block.text) <= (_WHOLE_CHARACTERS if whole else 2 * CHUNK_CHARACTERS):
        return [block.text]
    lines = block.text.split("\n")
    head: list[str] = []
    tail: list[str] = []
    if block.kind == "table_open" and len(lines) > 2 and len(lines[0]) < _WHOLE_CHARACTERS:
        head, lines = lines[:2], lines[2:]
    elif block.kind == "fence" and (fence := re.match(r"\s*(`{3,20}|~{3,20})\w{0,20}", lines[0])):
        head, tail = [fence[0]], [fence[1]]
        lines = lines[1 : -1 if lines[-1].strip() == fence[1] else None]
    short = (part for line in lines for part in _wrap(line))
    return ["\n".join(head + group + tail) for group in pack(short, CHUNK_CHARACTERS)]


def _wrap(line: str) -> list[str]:
    if len(line) <= 2 * CHUNK_CHARACTERS:
        return [line]
    return re.findall(rf".{{1,{CHUNK_CHARACTERS}}}(?:[\s。；，]|$)|.{{1,{CHUNK_CHARACTERS}}}", line)


def _plain(heading: str) -> str:
    unlinked = re.sub(r"!?\[([^\]]*)\]\([^)]*\)", r"\1", heading[: 5 * _HEADING_CHARACTERS])
    return " ".join(re.sub(r"\{#[^}]*\}|[*`\\]", "", unlinked).split())[:_HEADING_CHARACTERS]
