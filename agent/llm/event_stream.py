"""Parses a response body into events: those of a server-sent event stream, or one JSON document.

Events stay plain dicts. Building a typed object for each chunk, as the SDKs do, costs more CPU than
everything else in a streamed reply.
"""

import json
from codecs import BOM_UTF8
from collections.abc import AsyncGenerator, AsyncIterable, Iterable, Iterator
from contextlib import suppress
from typing import Any

import orjson

from agent.i18n import t
from agent.llm.errors import InvalidReplyError

STREAM_END: dict[str, Any] = {}
"""The event for the `[DONE]` line. Compare by identity."""
_MAX_RESPONSE_BYTES = 64 << 20


async def read_events(body: AsyncIterable[bytes]) -> AsyncGenerator[list[dict[str, Any]]]:
    """Yield the events of each network read.

    The format is detected from the first byte, because some gateways ignore `stream` or mislabel the body.
    """
    parser = _LineParser()
    buffer = bytearray()
    byte_count = 0
    is_document: bool | None = None
    async for data in body:
        byte_count += len(data)
        if byte_count > _MAX_RESPONSE_BYTES:
            raise InvalidReplyError(t("the reply is larger than {size} MiB", size=_MAX_RESPONSE_BYTES >> 20))
        buffer += data
        if is_document is None:
            buffer = buffer.lstrip(BOM_UTF8 + b" \t\r\n")
            is_document = buffer[:1] in b"{[<" if buffer else None
        if not is_document and b"\n" in data:
            *lines, buffer = buffer.split(b"\n")
            yield list(parser.parse_lines(lines))
    if is_document:
        yield [_parse_event(buffer)]
    else:
        with suppress(InvalidReplyError):  # The stream ended inside an event.
            yield list(parser.parse_lines([buffer, bytearray()]))


class _LineParser:
    """A `data` line that is complete JSON is an event at once, since some servers omit the blank line."""

    def __init__(self) -> None:
        self._pending_data: list[bytearray] = []

    def parse_lines(self, lines: Iterable[bytearray]) -> Iterator[dict[str, Any]]:
        for line in lines:
            if line.startswith(b"data:"):
                data = line[5:].strip()
                if self._pending_data:
                    self._pending_data.append(data)
                elif data:
                    try:
                        yield _parse_event(data)
                    except InvalidReplyError:
                        self._pending_data.append(data)
            elif line.startswith(b"error:"):  # llama.cpp's builds before September 2025.
                yield {"error": _parse_event(line[6:])}
            elif self._pending_data and not line.strip():
                yield _parse_event(bytearray(b"\n").join(self._pending_data))
                self._pending_data.clear()


def _parse_event(data: bytearray) -> dict[str, Any]:
    if data == b"[DONE]":
        return STREAM_END
    try:
        event = orjson.loads(data)
    except orjson.JSONDecodeError:
        event = _parse_nonstandard_json(data)
    if isinstance(event, list) and event:  # Gemini wraps an error in a list.
        event = event[0]
    if not isinstance(event, dict):
        raise InvalidReplyError(t("the reply is not in the OpenAI API's format"))
    return event


def _parse_nonstandard_json(data: bytearray) -> Any:
    """Accept NaN, and replace invalid UTF-8 and lone surrogates. Return None if `data` is still invalid."""
    with suppress(ValueError, RecursionError):
        value = json.loads(data.decode(errors="replace"))
        return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    return None
