"""Slack's message markup: undone on the way in, disarmed on the way out."""

import html
import re
from collections.abc import Sequence

from agent.commands.quotes import is_inside_value
from bot.handlers.slack.api import Json

_MARKUP = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")
_ESCAPES = re.compile("&(?:amp|lt|gt);")
_ADDRESS_LIKE = re.compile(r"\S+[.:@]\S+")
_CODE_POINTS = re.compile(r"1?[0-9a-f]{4}(?:-[1e]?[0-9a-f]{4})*")
_LINKABLE = re.compile(r":(?=//)|\.(?=[^\W\d]{2})|@(?=\w)")


def as_typed(text: str, bot_user: str, blocks: Sequence[Json] = ()) -> str:
    """A message as its author typed it, less the bot's mention. `blocks` is the same message as rich text."""
    mention = rf"<@{re.escape(bot_user)}(?:\|[^<>]*)?>"
    text = re.sub(
        rf"^\s*{mention}[:,：，]|{mention} ?",
        lambda found: found[0] if is_inside_value(found.string, found.start()) else "",
        _restore_emoji(text, blocks),
    )
    # Escapes go last and in one pass, so that a typed "&lt;" or "<b>" survives.
    return _ESCAPES.sub(lambda escape: html.unescape(escape[0]), _MARKUP.sub(_unmark, text)).strip()


def _restore_emoji(text: str, blocks: Sequence[Json]) -> str:
    """Slack writes an emoji in `text` as `:name:`, and gives its code points only in `blocks`."""
    emoji: dict[str, list[str]] = {}
    pending = list(blocks)
    while pending:
        element = pending.pop()
        pending += element.get("elements", ())
        if element.get("type") == "emoji" and _CODE_POINTS.fullmatch(element.get("unicode") or ""):
            tone = f":skin-tone-{element['skin_tone']}:" if element.get("skin_tone") else ""
            characters = "".join(chr(int(code, 16)) for code in element["unicode"].split("-"))
            emoji.setdefault(f":{element['name']}:{tone}", []).append(characters)
    for shortcode in sorted(emoji, key=len, reverse=True):
        # A further occurrence was typed as text. So was one that continues a word, as in `app:lock:1`.
        if text.count(shortcode) == len(emoji[shortcode]):
            text = re.sub(rf"(?<![A-Za-z0-9]){re.escape(shortcode)}", emoji[shortcode][0], text)
    return text


def _unmark(markup: re.Match[str]) -> str:
    target, label = markup[1], markup[2]
    if target.startswith(("@", "#")):
        return target[0] + (label or target[1:])
    if target.startswith("!"):
        return label or "@" + target[1:].removeprefix("subteam^")
    if label and target == f"http://{label}":
        return label
    if not label or "…" in label:  # Slack shortens the label of a long pasted address.
        return target.removeprefix("mailto:")
    if target.startswith("tel:") or _ADDRESS_LIKE.fullmatch(label):
        return label
    return f"{label} ({target})"


def escape(text: str) -> str:
    return html.escape(text, quote=False)


def inert(text: str) -> str:
    """For a message's `text`, which has no `verbatim` switch: a word joiner breaks addresses and @names."""
    return escape(_LINKABLE.sub("\\g<0>\u2060", text))
