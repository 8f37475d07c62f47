"""What a card looks like on every chat platform."""

import re

from bot.handlers.markdown import Item, Paragraph, parse
from bot.replies import Card, Markdown, Text, Tone

TONE_EMOJI: dict[Tone, str] = {
    "plain": "",
    "waiting": "✋",
    "working": "⏳",
    "good": "✅",
    "bad": "❌",
    "muted": "⚪",
}
WARNING_EMOJI = "⚠️"

_WEB_ADDRESS = re.compile(r"https?://[^\s/@\\]+(?:/\S{0,2000})?", re.IGNORECASE)


def is_web_address(location: str) -> bool:
    """Not so with a `user@` part, which would disguise the host."""
    return bool(_WEB_ADDRESS.fullmatch(location))


def is_short(fact: str) -> bool:
    """Whether it reads well in half of a card's width."""
    return len(fact) <= 48 and "\n" not in fact


def is_urgent(card: Card) -> bool:
    """Whether someone must act on it, or has just acted and is watching it."""
    return bool(card.ping) or card.tone in ("waiting", "working")


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def summary(card: Card) -> str:
    """One line for a notification: the title and the first sentence or so."""
    opening = ""
    for block in card.blocks:
        if isinstance(block, Text):
            opening = block.text.replace("`", "")
        elif isinstance(block, Markdown):
            prose = (part for part in parse(block.text[:1000]) if isinstance(part, Paragraph | Item))
            opening = "".join(span.text for span in next(prose, Paragraph([])).spans)
        if opening:
            break
    line = " · ".join(filter(None, [card.title.replace("`", ""), opening])) or card.plain()
    return shorten(" ".join(line[:1000].split()), 200)
