"""A neutral card as a Feishu card, in JSON 2.0.

The coloured header and the buttons are drawn only from a card's own title and buttons, so no text can
imitate them. Feishu has no modals: a button that asks comes with its own text field.
"""

import re
from itertools import groupby
from urllib.parse import quote

import orjson

from agent.artifacts import Source
from bot.handlers.feishu.api import Json
from bot.handlers.feishu.markup import escape, fenced, inline, prose
from bot.handlers.looks import TONE_EMOJI, WARNING_EMOJI, is_short, is_web_address, shorten, summary
from bot.handlers.markdown import Fence, Part, Span, Table, literal, parse
from bot.replies import Block, Button, Card, Code, Facts, Links, Markdown, Mention, Text, Tone

# Feishu allows 30 KB, 200 elements and 5 tables.
_MOST_BYTES, _MOST_ELEMENTS, _MOST_TABLES = 28_000, 190, 4
_LONGEST_THREAD = "om_" + "0" * 40
_COLOURS: dict[Tone, str] = {
    "plain": "blue",
    "waiting": "orange",
    "working": "wathet",
    "good": "green",
    "bad": "red",
    "muted": "grey",
}
_BUTTON_TYPES = {"normal": "default", "primary": "primary_filled", "danger": "danger"}
_OPEN_ID = re.compile(r"ou_\w+")


def render(card: Card, thread: str) -> Json:
    elements = [element for block in card.blocks for element in _block(block)]
    if card.ping:
        elements.append(_markdown("🔔 " + " ".join(map(_mention, card.ping)), text_size="notation"))
    if simple := [_button(button, thread) for button in card.buttons if not button.asks]:
        elements.append(_columns(simple, flex_mode="flow", width="auto"))
    elements += [_form(button, thread, n) for n, button in enumerate(card.buttons) if button.asks]
    config = {
        "update_multi": True,
        "enable_forward": not card.buttons,
        "width_mode": "fill",
        "summary": {"content": summary(card).replace("<", "‹")},
    }
    drawn = {"schema": "2.0", "config": config, "body": {"elements": elements or [_markdown("…")]}}
    if card.title:
        title = f"{TONE_EMOJI[card.tone]} {card.title.replace('`', '')}".strip()
        drawn["header"] = {"title": _plain(title), "template": _COLOURS[card.tone]}
    return drawn


def content(card: Card, thread: str) -> str:
    return orjson.dumps(render(card, thread)).decode()


def fits(card: Card) -> bool:
    if len(card.plain()) > _MOST_BYTES:
        return False
    parts = [part for block in card.blocks if isinstance(block, Markdown) for part in parse(block.text)]
    drawn = content(card, _LONGEST_THREAD)
    return (
        len(orjson.dumps(drawn)) <= _MOST_BYTES  # It travels as a string inside the request's JSON.
        and drawn.count('"tag":') <= _MOST_ELEMENTS
        and sum(isinstance(part, Table) for part in parts) <= _MOST_TABLES
    )


def _block(block: Block) -> list[Json]:
    match block:
        case Markdown():
            return _parts(parse(block.text))
        case Code():
            return _parts([Fence(block.text, block.language)])
        case Text():
            return [_text(block)] if block.text.strip() else []
        case Facts():
            return _facts(block.items)
        case Links():
            lines = [f"{n}. {_source(source)}" for n, source in enumerate(block.items, 1)]
            return [_markdown("\n".join(lines), text_size="notation")] if lines else []


def _parts(parts: list[Part]) -> list[Json]:
    elements: list[Json] = []
    for is_code, run in groupby(parts, lambda part: isinstance(part, Fence)):
        if is_code:
            elements += [_code(part) for part in run if isinstance(part, Fence)]
        else:
            elements.append(_markdown(prose(list(run))))
    return elements


def _code(code: Fence) -> Json:
    block = fenced(code)
    return _markdown(block) if block else {"tag": "div", "text": _plain(code.text)}


def _text(block: Text) -> Json:
    drawn = inline(literal(block.text, bold=block.style == "strong"))
    if block.style == "warning":
        return _columns([_markdown(f"{WARNING_EMOJI} {drawn}")], background_style="orange-50", padding="8px")
    return _markdown(drawn, text_size="notation" if block.style == "note" else "normal")


def _facts(facts: list[tuple[str, str | Mention]]) -> list[Json]:
    elements: list[Json] = []
    for short, run in groupby(facts, lambda fact: isinstance(fact[1], Mention) or is_short(fact[1])):
        cells = [_markdown(f"{inline([Span(label, bold=True)])}\n{_value(value)}") for label, value in run]
        pairs = [cells[start : start + 2] for start in range(0, len(cells), 2)]
        elements += [_columns(pair, flex_mode="bisect") for pair in pairs] if short else cells
    return elements


def _value(value: str | Mention) -> str:
    return _person(value) if isinstance(value, Mention) else inline(literal(value))


def _source(source: Source) -> str:
    title = f"{escape(source.title)} · " if source.title not in ("", source.location) else ""
    if not is_web_address(source.location):
        return title + escape(source.location)
    url = quote(source.location, safe="%/:?#@!$&*+,;=")
    return f"{title}[{escape(url.partition('://')[2])}]({url})"


def _person(mention: Mention) -> str:
    """Shows who it is, and notifies nobody."""
    return f"<person id='{mention.id}'></person>" if _OPEN_ID.fullmatch(mention.id) else escape(mention.id)


def _mention(mention: Mention) -> str:
    """A card cannot mention a user group, so a group's ID is shown as text."""
    return f"<at id={mention.id}></at>" if _OPEN_ID.fullmatch(mention.id) else escape(mention.id)


def _button(button: Button, thread: str, **carried: str) -> Json:
    value = {"action": button.action, "value": button.value, "thread": thread, **carried}
    return {
        "tag": "button",
        "text": _plain(shorten(button.label, 100)),
        "type": _BUTTON_TYPES[button.style],
        "behaviors": [{"type": "callback", "value": value}],
    }


def _form(button: Button, thread: str, position: int) -> Json:
    name = f"text{position}"
    prompt = _plain(shorten(button.asks, 100))
    field = {"tag": "input", "name": name, "required": True, "width": "fill", "placeholder": prompt}
    submit = {**_button(button, thread, field=name), "name": f"send{position}", "form_action_type": "submit"}
    return {"tag": "form", "name": f"form{position}", "elements": [field, submit]}


def _columns(cells: list[Json], flex_mode: str = "none", width: str = "weighted", **style: str) -> Json:
    weight = {"weight": 1} if width == "weighted" else {}
    columns = [{"tag": "column", "width": width, **weight, **style, "elements": [cell]} for cell in cells]
    return {"tag": "column_set", "flex_mode": flex_mode, "columns": columns}


def _markdown(text: str, **style: str) -> Json:
    return {"tag": "markdown", "content": text, **style}


def _plain(text: str) -> Json:
    return {"tag": "plain_text", "content": text}
