"""Text as Feishu's card Markdown, with every character that could start a tag, link or style escaped."""

import re
from itertools import groupby

from bot.handlers.markdown import Fence, Item, Paragraph, Part, Span, Table

_SPECIAL = re.compile(r"[&<>*_~`\[\]#|\\$]|:(?=\S)|^[-+= \t]|(?<=\d)[.)](?=\s|$)", re.MULTILINE)
# Feishu does not say that it ignores these inside code, so code that has them is drawn as plain text.
_UNSAFE_IN_CODE = re.compile(
    r"```|<\s*/?(?:at|person|a|link|font|raw|br|hr|text_tag|number_tag|local_datetime)\b", re.IGNORECASE
)
_LANGUAGE = re.compile(r"\w{1,20}")


def escape(text: str) -> str:
    return _SPECIAL.sub(lambda special: f"&#{ord(special[0])};", text)


def fenced(code: Fence) -> str | None:
    if _UNSAFE_IN_CODE.search(code.text):
        return None
    return f"```{code.language if _LANGUAGE.fullmatch(code.language) else ''}\n{code.text}\n```"


def inline(spans: list[Span]) -> str:
    drawn = ""
    for mark, run in groupby(spans, _mark):
        text = "".join(span.text for span in run)
        drawn += "\n".join(_styled(line, mark) for line in text.split("\n"))
    return drawn


def _mark(span: Span) -> str:
    if span.code:
        return "" if "`" in span.text or _UNSAFE_IN_CODE.search(span.text) else "`"
    return "**" if span.bold else "*" if span.italic else "~~" if span.strike else ""


def _styled(line: str, mark: str) -> str:
    core = line.strip()
    if not (mark and core):
        # Only the start of a line needs its space or dash escaped, but a span cannot tell where it is.
        return escape(line)
    if mark == "`":
        return f"`{line}`"
    # A mark counts only if it touches the text, and has a space outside wherever the text ends in a sign.
    before, after = ("" if edge.isalnum() else " " for edge in (line[0], line[-1]))
    return f"{before}{mark}{escape(core)}{mark}{after}"


def prose(parts: list[Part]) -> str:
    drawn, in_list = "", False
    for part in parts:
        drawn += "\n" if in_list and isinstance(part, Item) else "\n\n"
        match part:
            case Paragraph():
                quote = "> " if part.quoted else ""
                drawn += quote + inline(part.spans).replace("\n", f"\n{quote}")
            case Item():
                # A list that goes on after a code block starts afresh, where an indent would mean code.
                indent = "    " * part.depth if in_list else ""
                bullet = "- " if part.number is None else f"{part.number}. "
                drawn += indent + bullet + inline(part.spans).replace("\n", f"\n{indent}    ")
            case Table():
                heading, *rows = ([escape(cell) for cell in row] for row in part.rows)
                drawn += "\n".join(
                    f"| {' | '.join(row)} |" for row in [heading, ["---"] * len(heading), *rows]
                )
        in_list = isinstance(part, Item)
    return drawn.lstrip("\n")
