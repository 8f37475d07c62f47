"""Whether another organisation is in a channel, for a click, which has three seconds and is never retried.

The platform is asked each time. If it does not answer, what it last said stands for an hour, so that
a hiccup or a rate limit does not refuse an approver. With neither, the caller counts the channel as shared.
"""

import asyncio
from collections.abc import Awaitable, Callable

import structlog
from cachetools import TTLCache

log = structlog.get_logger()

ANSWER_SECONDS = 2
_STANDS_SECONDS = 3600


class Channels[T]:
    def __init__(self, ask: Callable[[str], Awaitable[T]], unknown: T) -> None:
        self._ask, self._unknown = ask, unknown
        self._last: TTLCache[str, T] = TTLCache(4096, _STANDS_SECONDS)

    def heard(self, channel: str, answer: T) -> T:
        self._last[channel] = answer
        return answer

    async def now(self, channel: str, *, or_last: bool) -> T:
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                return self.heard(channel, await self._ask(channel))
        except Exception as error:
            log.warning("channel cannot be read", channel=channel, error=repr(error))
            return self._last.get(channel, self._unknown) if or_last else self._unknown
