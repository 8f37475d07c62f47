"""Cards in a terminal. Text from a log or a model is never markup, and never an escape sequence."""

import re
from collections.abc import Iterator

from rich.console import Console, RenderableType
from rich.markdown import Markdown as RichMarkdown
from rich.text import Text as RichText

from agent.i18n import t
from bot.replies import Block, Button, Card, Code, Markdown, Text

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_TONES = {"waiting": "yellow", "working": "cyan", "good": "green", "bad": "red", "muted": "dim", "plain": ""}
_STYLES = {"normal": "", "strong": "bold", "note": "dim", "warning": "yellow"}


class Screen:
    def __init__(self) -> None:
        self.console = Console(highlight=False, markup=False, emoji=False)

    def show(self, card: Card, prefix: str = "") -> None:
        """`prefix` turns a hint such as `approve ID` into a whole shell command."""
        for part in self._parts(card, prefix):
            self.console.print(part, soft_wrap=isinstance(part, RichText))
        self.console.print()

    def _parts(self, card: Card, prefix: str) -> Iterator[RenderableType]:
        if card.title:
            yield RichText(_safe(card.title), f"bold {_TONES[card.tone]}")
        yield from map(self._block, card.blocks)
        for hint in hints(card, prefix):
            yield RichText(_safe(hint), "cyan")

    def _block(self, block: Block) -> RenderableType:
        if isinstance(block, Markdown) and self.console.is_terminal:
            return RichMarkdown(_safe(block.text), hyperlinks=False)
        text = RichText(_safe(Card(blocks=[block]).plain()))
        if isinstance(block, Text):
            text = RichText.assemble(
                "! " if block.style == "warning" else "", text, style=_STYLES[block.style]
            )
            text.highlight_regex(r"`[^`]+`", "cyan")
        elif isinstance(block, Code) and block.language == "diff":
            text.highlight_regex(r"(?m)^\+.*$", "green")
            text.highlight_regex(r"(?m)^-.*$", "red")
        return text


def hints(card: Card, prefix: str = "") -> list[str]:
    """What to type in place of each button."""

    def typed(button: Button) -> str:
        if button.action == "run":
            return button.value
        if button.action == "choose":
            return button.value.partition(" ")[2]
        if prefix:
            return "" if button.action == "revise" else f"{prefix}{button.action} {button.value}"
        return {"revise": t("revise WHAT TO CHANGE"), "undo": f"undo {button.value}"}.get(
            button.action, button.action
        )

    pairs = ((button, typed(button)) for button in card.buttons if button.action != "feedback")
    return [f"→ {b.label}: {words}" if b.action == "run" else f"→ {words}" for b, words in pairs if words]


def _safe(text: str) -> str:
    return _CONTROL.sub("\ufffd", text)
