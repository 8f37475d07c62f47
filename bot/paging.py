"""Fits a card to a platform's messages. Nothing is ever cut: long code is attached, and the rest runs on."""

import re
from collections.abc import Callable

from agent.artifacts import Attachment
from agent.i18n import t
from bot.replies import Block, Card, Code, Facts, Links, Markdown, Text

_SHORT_CODE = 1000
_FENCE = re.compile(r"^[ \t]*(`{3,}|~{3,}).*$", re.MULTILINE)
_TABLE_HEAD = re.compile(r"(?:\A|\n\n)(\|.*\n\|[ :|-]+\n)(?:\|.*\n)*\Z")


def paginate(
    card: Card, fits: Callable[[Card], bool], *, attach: bool = True
) -> tuple[list[Card], list[Attachment]]:
    files, blocks = list(card.files), list(card.blocks)
    card = card.model_copy(update={"files": [], "blocks": blocks})
    if fits(card):
        return [card], files
    for code in sorted(
        (block for block in blocks if isinstance(block, Code)), key=lambda block: -len(block.text)
    ):
        if not attach or len(code.text) < _SHORT_CODE or fits(card):
            break
        files.append(Attachment(name=code.filename, content=code.text.encode()))
        note = t(
            "Too long for a message: all {count} lines are in the file `{name}`.",
            count=code.text.count("\n") + 1,
            name=code.filename,
        )
        blocks[blocks.index(code)] = Text(text=note, style="strong")
    pages: list[list[Block]] = [[]]
    waiting = blocks[::-1]
    while waiting:
        block = waiting.pop()
        if fits(card.model_copy(update={"blocks": [*pages[-1], block]})):
            pages[-1].append(block)
        elif not fits(card.model_copy(update={"blocks": [block]})) and (halves := _halves(block)):
            waiting += halves[::-1]
        else:
            pages.append([block])
    pages = [page for page in pages if page] or [[]]
    # The buttons come last, after all that they decide on.
    return [
        Card(
            title=card.title if page is pages[0] else "",
            tone=card.tone,
            blocks=page,
            buttons=card.buttons if page is pages[-1] else [],
            ping=card.ping if page is pages[-1] else [],
        )
        for page in pages
    ], files


def _halves(block: Block) -> list[Block]:
    if isinstance(block, Facts | Links):
        middle = len(block.items) // 2
        parts = (block.items[:middle], block.items[middle:]) if middle else ()
        return [block.model_copy(update={"items": items}) for items in parts]
    text = block.text
    if len(text) < 200:
        return []
    quarter = len(text) // 4
    breaks = ((text.rfind(mark, quarter, 3 * quarter), mark) for mark in ("\n\n", "\n", "。", ". ", " "))
    cut = next((at + len(mark) for at, mark in breaks if at > 0), 2 * quarter)
    first, second = text[:cut], text[cut:]
    if isinstance(block, Markdown):
        fences = list(_FENCE.finditer(first))
        if len(fences) % 2:
            first, second = f"{first.rstrip()}\n{fences[-1][1]}", f"{fences[-1][0][:20]}\n{second}"
        elif second.startswith("|") and (head := _TABLE_HEAD.search(first)) and len(head[1]) < quarter:
            second = head[1] + second
    return [block.model_copy(update={"text": part.removesuffix("\n")}) for part in (first, second)]
