"""A message as words and flags, undoing what chat apps and input methods do to a command line."""

import re
import unicodedata
from dataclasses import dataclass, field

from agent.commands.quotes import SPACES, ZERO_WIDTH_CHARACTERS
from agent.commands.tokenizer import CODE_OPENER, tokenize_command

_BLANKS = SPACES + ZERO_WIDTH_CHARACTERS
_EMPHASIS = re.compile(r"([*_])([^\W_].*)\1", re.DOTALL)
_SMART_DASH = re.compile(r"^[–—−]+(?=[A-Za-z])")
_WITH_VALUE = {
    "n": "namespace", "c": "container", "l": "selector", "p": "patch", "C": "context",
    "containers": "container",
    **{name: name for name in (
        "namespace", "container", "selector", "patch", "context", "replicas", "to-revision", "type",
        "limits", "requests", "since", "grep", "fields", "reason",
    )},
}  # fmt: skip
# Habits that mean nothing in a chat, and whether each takes a value. A log is folded whole, which beats a tail.
_NO_EFFECT = dict.fromkeys(("f", "follow", "w", "watch", "all-containers", "timestamps", "record"), False)
_NO_EFFECT |= dict.fromkeys(("o", "output", "sort-by", "tail"), True)
_SWITCHES = {"A": "all-namespaces", "all-namespaces": "all-namespaces", "previous": "previous"}
_BOOLEANS = dict.fromkeys(("1", "t", "true"), True) | dict.fromkeys(("0", "f", "false"), False)
_VERBATIM_FLAGS = ("patch", "grep", "reason")


@dataclass
class Words:
    plain: list[str] = field(default_factory=list)
    flags: dict[str, str] = field(default_factory=dict)


def strip_message(text: str) -> str:
    """`text` without the blanks, or the bold or italic markers, around the whole of it."""
    text = text.strip(_BLANKS)
    return emphasis[2] if (emphasis := _EMPHASIS.fullmatch(text)) else text


def unwrap_code(text: str) -> str:
    """The content of `text` if it is a single code span or block, and otherwise `text`."""
    if opener := CODE_OPENER.match(text):
        content, delimiter, rest = text[opener.end() :].partition(opener[1])
        if delimiter and not rest:
            return content.strip(_BLANKS)
    return text


def normalize_syntax(text: str) -> str:
    """A name, number or flag as ASCII, without zero-width characters. Never apply it to a free-form value."""
    return narrow(text).translate(dict.fromkeys(map(ord, ZERO_WIDTH_CHARACTERS)))


def narrow(text: str) -> str:
    """Full-width letters, digits and punctuation as ASCII."""
    return unicodedata.normalize("NFKC", text)


def split(text: str) -> Words | None:
    """None for text that no command line could be."""
    if (arguments := tokenize_command(text)) is None:
        return None
    tokens = iter(arguments[1:] if arguments[:1] == ["$"] else arguments)
    words = Words()
    for token in tokens:
        if token.startswith(("-p{", "-p[")):
            token = f"-p={token[2:]}"
        # What follows an equals sign may be a value in any language, which must stay as it is.
        head, *value = re.split("[=＝]", token, maxsplit=1)
        head = _SMART_DASH.sub("-", normalize_syntax(head))
        if attached := re.fullmatch(r"-([nocl])([a-z0-9][\w.-]*)", head):
            name = f"{attached[1]}{attached[2]}"
            if name not in _WITH_VALUE:  # One dash may be what a keyboard made of two.
                head, value = f"-{attached[1]}", ["=".join([attached[2], *value])]
        name = head.lstrip("-")
        if name == head or not name[:1].isalpha():
            words.plain.append("=".join([head, *value]))
        elif name in _SWITCHES or (name == "p" and "logs" in words.plain[:2]):
            key = _SWITCHES.get(name, "previous")
            if (is_enabled := _BOOLEANS.get(value[0].lower() if value else "true")) is None:
                return None
            if is_enabled:
                words.flags[key] = "true"
            else:
                words.flags.pop(key, None)
        elif name in _NO_EFFECT:
            if _NO_EFFECT[name] and not value:
                next(tokens, "")
        elif name in _WITH_VALUE and (given := value[0] if value else next(tokens, "")):
            key = _WITH_VALUE[name]
            given = given if key in _VERBATIM_FLAGS else (normalize_syntax(given).rstrip(".。!") or given)
            repeatable = key in ("limits", "requests", "selector") and key in words.flags
            words.flags[key] = f"{words.flags[key]},{given}" if repeatable else given
        else:
            return None
    return words
