"""A turn as server-sent events: `progress` and `text` while it runs, then one `result` or `error`.

A `text` event holds the whole draft and not an addition to it, because masking a credential can
change words that were already sent.
"""

import asyncio
import json
import time
from collections.abc import AsyncIterator

from fastapi import Response
from fastapi.sse import EventSourceResponse, format_sse_event

from agent.redaction import redact
from bot.conversation import Watcher
from bot.handlers.http.jobs import response_of

_TICK_SECONDS = 0.1
_KEEP_ALIVE_SECONDS = 15


class Stream:
    def __init__(self) -> None:
        self._lines: list[str] = []
        self._draft = ""
        self.watcher = Watcher(self._lines.append, self._drafted)

    def following(self, task: asyncio.Task[Response]) -> Response:
        unbuffered = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
        return EventSourceResponse(self._events(task), headers=unbuffered)

    def _drafted(self, text: str) -> None:
        self._draft = text

    async def _events(self, task: asyncio.Task[Response]) -> AsyncIterator[bytes]:
        last_sent, over = time.monotonic(), False
        while not over:
            await asyncio.wait([task], timeout=_TICK_SECONDS)
            over = task.done()
            if (news := self._news()) or time.monotonic() - last_sent > _KEEP_ALIVE_SECONDS:
                yield news or format_sse_event(comment="working")
                last_sent = time.monotonic()
        response = await response_of(task)
        body = json.loads(bytes(response.body))
        if response.status_code == 200:
            yield _event("result", body)
        else:
            yield _event("error", body | {"status": response.status_code})

    def _news(self) -> bytes:
        news = [*(("progress", line) for line in self._lines), ("text", self._draft)]
        self._lines.clear()
        self._draft = ""
        return b"".join(_event(name, {"text": redact(text)}) for name, text in news if text)


def _event(name: str, data: object) -> bytes:
    return format_sse_event(event=name, data_str=json.dumps(data))
