"""Message catalogues.

English is written in the code and is the key into `locales/<language>/*.toml`. The language is a
context variable, set once for a turn, so that no function has to pass it along.
"""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Literal

Language = Literal["en", "zh"]

_language: ContextVar[Language] = ContextVar("language", default="en")
_HAN = re.compile("[\u4e00-\u9fff]")


@cache
def catalogue(language: Language) -> dict[str, str]:
    files = sorted((Path(__file__).parent / "locales" / language).glob("*.toml"))
    return {key: text for file in files for key, text in tomllib.loads(file.read_text("utf-8")).items()}


def t(english: str, /, **values: object) -> str:
    """Translate a message into the current language and fill in its `{placeholders}`."""
    return catalogue(_language.get()).get(english, english).format(**values)


def current_language() -> Language:
    return _language.get()


def language_of(text: str, default: Language = "en") -> Language:
    return "zh" if _HAN.search(text) else default


@contextmanager
def speaking(language: Language) -> Iterator[None]:
    token = _language.set(language)
    try:
        yield
    finally:
        _language.reset(token)
