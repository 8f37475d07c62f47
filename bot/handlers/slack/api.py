"""Slack's Web API: one connection pool, its rate limits, and its errors sorted into passing and final."""

import logging
from collections.abc import Awaitable, Callable
from functools import cached_property, partial
from typing import Any
from urllib.parse import urlsplit
from urllib.request import proxy_bypass

import aiohttp
from cachetools import LRUCache
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from bot.handlers.pacing import Lane, RateLimited, persist
from bot.handlers.slack.config import SlackSettings
from bot.platform import Undeliverable

Json = dict[str, Any]

# Below this level the SDK logs whole messages, before they are redacted.
sdk_log = logging.getLogger("slack")
sdk_log.setLevel(logging.ERROR)

_PASSING_ERRORS = {"internal_error", "fatal_error", "service_unavailable", "request_timeout"}


class Api:
    def __init__(self, settings: SlackSettings) -> None:
        self._settings = settings
        self._lanes: LRUCache[str, Lane] = LRUCache(4096)
        # A workspace gets 50 edits a minute. Progress may take 38 of them in a quiet minute, then 30.
        self._edits = Lane(rate=0.5, burst=8)

    @cached_property
    def client(self) -> AsyncWebClient:
        client = AsyncWebClient(
            token=self._settings.bot_token.get_secret_value(),
            base_url=self._settings.api_url,
            session=aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=15)),
            logger=sdk_log,
        )
        if proxy_bypass(urlsplit(client.base_url).netloc):  # The SDK reads HTTPS_PROXY, but not NO_PROXY.
            client.proxy = None
        return client

    async def write(self, method: str, *, urgent: bool = False, **body: Any) -> AsyncSlackResponse:
        # Posts are limited for each channel, and all else for each method.
        lane = body["channel"] if method == "chat.postMessage" else method
        return await self.send(lane, partial(self.client.api_call, method, json=body), urgent=urgent)

    async def edit(self, *, passing: bool, urgent: bool, **body: Any) -> None:
        request = partial(_sort_errors, partial(self.client.api_call, "chat.update", json=body))
        await (self._edits.offer(request) if passing else self._edits.send(request, urgent=urgent))

    async def read(self, method: str, **params: str) -> AsyncSlackResponse:
        request = partial(self.client.api_call, method, params=params)
        return await persist(partial(self.send, method, request), unless=Undeliverable)

    async def send(
        self, lane: str, request: Callable[[], Awaitable[AsyncSlackResponse]], *, urgent: bool = False
    ) -> AsyncSlackResponse:
        return await self._lanes.setdefault(lane, Lane()).send(partial(_sort_errors, request), urgent=urgent)

    async def close(self) -> None:
        if client := vars(self).pop("client", None):
            await client.session.close()


async def _sort_errors(request: Callable[[], Awaitable[AsyncSlackResponse]]) -> AsyncSlackResponse:
    try:
        return await request()
    except SlackApiError as error:
        response = error.response
        if not isinstance(response, AsyncSlackResponse):
            raise ConnectionError("Slack's answer was not JSON") from None
        code = response.data.get("error", "") if isinstance(response.data, dict) else ""
        if response.status_code == 429 or code in ("ratelimited", "rate_limited"):
            raise RateLimited(float(response.headers.get("Retry-After", 1))) from None
        if response.status_code >= 500 or not code or code in _PASSING_ERRORS:
            raise ConnectionError(f"Slack answered {response.status_code} {code}") from None
        raise Undeliverable(code) from None
