"""A neutral card as Block Kit.

Text that anyone else wrote goes into `rich_text` or `plain_text`, where Slack parses nothing, or is
escaped into `verbatim` mrkdwn. Headers, fields and buttons are drawn only from a card's own title,
facts and buttons, so no text can imitate them.
"""

import re
from itertools import groupby
from urllib.parse import quote

import orjson

from agent.artifacts import Source
from bot.handlers.looks import TONE_EMOJI, WARNING_EMOJI, is_short, is_web_address, shorten, summary
from bot.handlers.markdown import Span, literal
from bot.handlers.slack.api import Json
from bot.handlers.slack.directory import is_group
from bot.handlers.slack.richtext import from_markdown, preformatted, section, texts
from bot.handlers.slack.text import escape, inert
from bot.replies import Block, Button, Card, Code, Facts, Links, Markdown, Mention, Text

Fact = tuple[str, str | Mention]

_MOST_BLOCKS = 50
# Slack refuses blocks at about 13,200 characters. Counting their JSON keeps to the safe side.
_MOST_CHARACTERS = 12_000
# mrkdwn has no escape for its styles and :emoji:, so text that has any is drawn another way.
_MRKDWN_STYLES = re.compile(r"[*~]|(?<![^\W_])_|:[a-z+][\w+-]*:|:100:|``")
_SLACK_ID = re.compile(r"[A-Z][A-Z0-9]+")


def render(card: Card) -> Json:
    """The arguments that every way of sending a message shares."""
    pings = " ".join(map(_mention, card.ping[:20]))
    fallback = f"{inert(summary(card))} {pings}".strip()
    return {"text": fallback or "…", "blocks": _blocks(card), "parse": "none", "link_names": False}


def fits(card: Card) -> bool:
    if len(card.plain()) > _MOST_CHARACTERS:
        return False
    blocks = _blocks(card)
    return len(blocks) <= _MOST_BLOCKS and len(orjson.dumps(blocks).decode()) <= _MOST_CHARACTERS


def question(title: str, prompt: str, metadata: str) -> Json:
    """The modal that a button opens to collect a text."""
    field = {"type": "plain_text_input", "action_id": "text", "multiline": True, "focus_on_load": True}
    return {
        "type": "modal",
        "callback_id": "question",
        "private_metadata": metadata,
        "title": _plain(title, 24),
        "submit": _plain(title, 24),
        "blocks": [{"type": "input", "block_id": "answer", "label": _plain(prompt, 2000), "element": field}],
    }


def _blocks(card: Card) -> list[Json]:
    blocks: list[Json] = []
    if card.title:
        title = f"{TONE_EMOJI[card.tone]} {card.title.replace('`', '')}".strip()
        blocks.append({"type": "header", "text": _plain(title, 150)})
        if len(title) > 150:
            blocks += _rich([section(texts(literal(card.title)))])
    for block in card.blocks:
        blocks += _block(block)
    for people in _batches(card.ping, 100):
        blocks.append({"type": "context", "elements": [_mrkdwn("🔔 " + " ".join(map(_mention, people)))]})
    for buttons in _batches([_button(n, button) for n, button in enumerate(card.buttons)], 25):
        blocks.append({"type": "actions", "elements": buttons})
    return blocks


def _block(block: Block) -> list[Json]:
    match block:
        case Markdown():
            return _rich(from_markdown(block.text))
        case Code():
            return _rich([preformatted(block.text)])
        case Text():
            return _text(block) if block.text.strip() else []
        case Facts():
            return _facts(block.items)
        case Links():
            lines = [section(_source(source)) for source in block.items]
            numbered = {"type": "rich_text_list", "style": "ordered", "elements": lines}
            return [{"type": "divider"}, *_rich([numbered])] if lines else []


def _text(block: Text) -> list[Json]:
    if block.style == "warning":
        spans = [Span(f"{WARNING_EMOJI} "), *literal(block.text, bold=True)]
        return _rich([{"type": "rich_text_quote", "elements": texts(spans)}])
    if block.style == "note" and len(escaped := escape(block.text)) <= 3000:
        as_mrkdwn = "`" in block.text and not _MRKDWN_STYLES.search(block.text)
        return [
            {"type": "context", "elements": [_mrkdwn(escaped) if as_mrkdwn else _plain(block.text, 3000)]}
        ]
    return _rich([section(texts(literal(block.text, bold=block.style == "strong")))])


def _facts(facts: list[Fact]) -> list[Json]:
    blocks: list[Json] = []
    for as_fields, run in groupby(facts, _suits_a_field):
        if as_fields:
            fields = [_mrkdwn(f"*{escape(label)}*\n{_field_value(value)}") for label, value in run]
            blocks += [{"type": "section", "fields": batch} for batch in _batches(fields, 10)]
            continue
        for label, value in run:
            shown = value.id if isinstance(value, Mention) else value
            blocks += _rich([section(texts([Span(label, bold=True), Span("\n"), *literal(shown)]))])
    return blocks


def _suits_a_field(fact: Fact) -> bool:
    return all(
        isinstance(part, Mention) or (is_short(part) and not _MRKDWN_STYLES.search(part)) for part in fact
    )


def _field_value(value: str | Mention) -> str:
    return _mention(value) if isinstance(value, Mention) else escape(value)


def _source(source: Source) -> list[Json]:
    title = [Span(f"{source.title} · ")] if source.title not in ("", source.location) else []
    if not is_web_address(source.location):
        return texts([*title, Span(source.location or " ", code=True)])
    # Slack never unfurls a link whose label is part of its address, less the scheme. An edit has no
    # other way to say so.
    url = quote(source.location, safe="%/:?#[]@!$&'()*+,;=")
    return [*texts(title), {"type": "link", "url": url, "text": url.partition("://")[2]}]


def _button(position: int, button: Button) -> Json:
    """The prompt travels in the action ID, so whichever replica gets the click can open the modal."""
    return {
        "type": "button",
        "text": _plain(button.label, 75),
        "action_id": shorten(f"{position}|{button.action}|{button.asks}", 255),
        **({"value": button.value} if button.value else {}),
        **({"style": button.style} if button.style != "normal" else {}),
    }


def _mention(mention: Mention) -> str:
    if not _SLACK_ID.fullmatch(mention.id):
        return escape(mention.id)
    return f"<!subteam^{mention.id}>" if is_group(mention.id) else f"<@{mention.id}>"


def _rich(elements: list[Json]) -> list[Json]:
    return [{"type": "rich_text", "elements": elements}] if elements else []


def _plain(text: str, limit: int) -> Json:
    return {"type": "plain_text", "text": shorten(text, limit) or " ", "emoji": False}


def _mrkdwn(text: str) -> Json:
    return {"type": "mrkdwn", "text": text, "verbatim": True}


def _batches[T](items: list[T], size: int) -> list[list[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
