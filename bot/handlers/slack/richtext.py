"""Markdown as `rich_text` elements, in which Slack parses nothing: no mention, link or backtick."""

from rich.cells import cell_len

from agent.tables import table
from bot.handlers.markdown import Fence, Item, Paragraph, Part, Span, Table, parse
from bot.handlers.slack.api import Json

# A thread's pane wraps fixed-width lines at about this width, which would wreck a table.
_TABLE_WIDTH = 72
_DEEPEST_INDENT = 6


def texts(spans: list[Span]) -> list[Json]:
    elements: list[Json] = []
    for span in spans:
        style = {name: True for name in ("bold", "italic", "strike", "code") if getattr(span, name)}
        if elements and elements[-1].get("style", {}) == style:
            elements[-1]["text"] += span.text
        elif span.text:
            elements.append({"type": "text", "text": span.text, **({"style": style} if style else {})})
    return elements


def section(elements: list[Json]) -> Json:
    return {"type": "rich_text_section", "elements": elements}


def preformatted(text: str) -> Json:
    return {"type": "rich_text_preformatted", "elements": [{"type": "text", "text": text or " "}]}


def from_markdown(text: str) -> list[Json]:
    elements: list[Json] = []
    for part in parse(text):
        for piece in _narrow(part) if isinstance(part, Table) else [part]:
            _append(elements, piece)
    return elements


def _append(elements: list[Json], part: Part) -> None:
    last = elements[-1] if elements else {}
    match part:
        case Fence():
            elements.append(preformatted(part.text))
        case Paragraph(quoted=True):
            elements.append({"type": "rich_text_quote", "elements": texts(part.spans)})
        case Paragraph() if last.get("type") == "rich_text_section":
            *before, end = last["elements"]
            under_heading = end.get("style") == {"bold": True} and (
                not before or before[-1]["text"][-1] == "\n"
            )
            last["elements"] += texts([Span("\n" if under_heading else "\n\n"), *part.spans])
        case Paragraph():
            gap = "\n" if last.get("type") == "rich_text_list" else ""
            elements.append(section(texts([Span(gap), *part.spans])))
        case Item():
            style = "bullet" if part.number is None else "ordered"
            shape = {"type": "rich_text_list", "style": style, "indent": min(part.depth, _DEEPEST_INDENT)}
            continues = shape.items() <= last.items() and (
                part.number is None or part.number == last.get("offset", 0) + len(last["elements"]) + 1
            )
            if not continues:
                offset = {"offset": part.number - 1} if part.number and part.number > 1 else {}
                elements.append({**shape, **offset, "elements": []})
            elements[-1]["elements"].append(section(texts(part.spans)))


def _narrow(wide: Table) -> list[Part]:
    """Aligned columns if they fit, or else a bullet for each row. Wide characters never line up."""
    heading, *rows = wide.rows
    aligned = table(heading, rows)
    if not rows or all(len(line) == cell_len(line) <= _TABLE_WIDTH for line in aligned.splitlines()):
        return [Fence(aligned)]
    items: list[Part] = []
    for first, *rest in rows:
        cells = [Span(f"\n{name}: {cell}") for name, cell in zip(heading[1:], rest, strict=True) if cell]
        items.append(Item([Span(f"{heading[0]}: "), Span(first, bold=True), *cells], 0, None))
    return items
