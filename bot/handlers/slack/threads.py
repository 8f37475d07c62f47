"""What Slack shows around a thread: the assistant pane's prompts and status. Losing any of it is harmless."""

import asyncio
from contextlib import suppress
from typing import Any

import structlog
from cachetools import LRUCache

from agent.i18n import t
from agent.origin import Place
from bot.handlers.slack.api import Api, Json

log = structlog.get_logger()

_STATUS_SECONDS = 3


class Threads:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._with_replies: LRUCache[str, bool] = LRUCache(4096)
        self._statuses: dict[str, tuple[asyncio.Event, asyncio.Task[None]]] = {}

    def saw_reply(self, place: Place) -> None:
        self._with_replies[place.conversation] = True

    def has_replies(self, place: Place) -> bool:
        return place.conversation in self._with_replies

    async def suggest(self, thread: Json) -> None:
        prompts = [
            {"title": t("How is everything?"), "message": "status"},
            {"title": t("What was changed lately?"), "message": "changes"},
            {"title": t("What can you do?"), "message": "help"},
        ]
        place = {"channel_id": thread["channel_id"], "thread_ts": thread["thread_ts"]}
        await self._try("assistant.threads.setSuggestedPrompts", **place, prompts=prompts)

    def show_status(self, place: Place) -> None:
        if place.conversation not in self._statuses:
            over = asyncio.Event()
            self._statuses[place.conversation] = over, asyncio.create_task(self._status(place, over))

    def end_status(self, place: Place) -> None:
        if status := self._statuses.get(place.conversation):
            status[0].set()

    async def close(self) -> None:
        for over, _ in self._statuses.values():
            over.set()
        await asyncio.gather(*(task for _, task in self._statuses.values()))

    async def _status(self, place: Place, over: asyncio.Event) -> None:
        """A post does not clear a status, and another replica may answer, so whoever set one ends it."""
        session = {"channel_id": place.channel, "thread_ts": place.thread}
        await self._try("agents.sessions.setStatus", **session, status="processing")
        with suppress(TimeoutError):
            await asyncio.wait_for(over.wait(), _STATUS_SECONDS)
        await self._try("agents.sessions.setStatus", **session, status="active")
        del self._statuses[place.conversation]

    async def _try(self, method: str, **body: Any) -> None:
        try:
            async with asyncio.timeout(2):
                await self._api.write(method, **body)
        except Exception as error:
            log.debug("slack assistant call failed", method=method, error=repr(error))
