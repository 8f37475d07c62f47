"""Keeping to a platform's rate limits without slowing anything down until one is hit.

Platforms tolerate bursts and publish only lower bounds, so a request that matters is sent at once.
When the platform does push back, that limit's lane closes for as long as it asked, and the requests
behind it then go one at a time: the urgent ones first, and otherwise in order. Progress updates are
the only traffic that is rationed in advance: they live on what the other requests leave of a small
budget, and are dropped without it.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import nullcontext, suppress

_TRIES = 8


class RateLimited(Exception):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"rate limited for {seconds} s")
        self.seconds = seconds


class Lane:
    """The requests that share one limit. `rate` (a second) and `burst` are the budget for progress."""

    def __init__(self, rate: float = 1, burst: float = 1) -> None:
        self._rate, self._burst = rate, burst
        self._budget, self._counted_at = burst, time.monotonic()
        self._opens_at = 0.0
        self._queue = asyncio.Lock()
        # Ordinary requests join the queue one at a time, so an urgent one finds at most one of them ahead.
        self._turnstile = asyncio.Lock()
        self._waiting = 0

    async def send[T](self, request: Callable[[], Awaitable[T]], *, urgent: bool = False) -> T:
        if not self._congested():
            with suppress(RateLimited):
                return await self._try(request)
        self._waiting += 1
        try:
            async with nullcontext() if urgent else self._turnstile, self._queue:
                for _ in range(_TRIES):
                    with suppress(RateLimited):
                        return await self._try(request)
                raise RateLimited(self._opens_at - time.monotonic())
        finally:
            self._waiting -= 1

    async def offer(self, request: Callable[[], Awaitable[object]]) -> None:
        """Send only if there is room to spare."""
        if not self._congested() and self._left() >= 1:
            with suppress(RateLimited):
                await self._try(request)

    async def _try[T](self, request: Callable[[], Awaitable[T]]) -> T:
        if (closed_for := self._opens_at - time.monotonic()) > 0:
            await asyncio.sleep(closed_for)
        # The debt is capped so that progress comes back soon after a busy spell.
        self._budget = max(self._left() - 1, -self._burst)
        try:
            return await request()
        except RateLimited as limit:
            self._opens_at = max(self._opens_at, time.monotonic() + limit.seconds)
            raise

    def _congested(self) -> bool:
        return self._waiting > 0 or time.monotonic() < self._opens_at

    def _left(self) -> float:
        now = time.monotonic()
        self._budget = min(self._burst, self._budget + (now - self._counted_at) * self._rate)
        self._counted_at = now
        return self._budget


async def persist[T](request: Callable[[], Awaitable[T]], *, unless: type[Exception], tries: int = 4) -> T:
    """Repeat a request that is safe to repeat, through a brief fault. For those that no outbox retries."""
    for attempt in range(tries - 1):
        try:
            return await request()
        except unless:
            raise
        except Exception:
            await asyncio.sleep(0.05 * 2**attempt)
    return await request()
