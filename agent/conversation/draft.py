"""Collects a streamed reply, and publishes it at intervals so that the cost does not grow with the chunk count."""

import re
import time
from collections.abc import Callable

_INTERVAL_SECONDS = 0.1
_MAX_CHARACTERS = 20_000
_INCOMPLETE_TAG = re.compile(r"<[^<>\s]{0,40}\Z")


class Draft:
    def __init__(self, publish: Callable[[str], None], clean: Callable[[str], str]) -> None:
        """`clean` turns the raw text received so far into what a person may read."""
        self._publish, self._clean = publish, clean
        self._chunks: list[str] = []
        self._published_at = float("-inf")
        self._is_full = False

    def append_chunk(self, chunk: str) -> None:
        if self._is_full:
            return
        self._chunks.append(chunk)
        if time.monotonic() - self._published_at >= _INTERVAL_SECONDS:
            raw_text = "".join(self._chunks)
            self._chunks = [raw_text]
            text = self._clean(_INCOMPLETE_TAG.sub("", raw_text))
            self._is_full = len(text) > _MAX_CHARACTERS
            self._publish(text)
            self._published_at = time.monotonic()
