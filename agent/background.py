"""Tasks that outlive the request that started them."""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any

import structlog

log = structlog.get_logger()


class Background:
    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()

    def start[T](self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """In a fresh context, so that a graph started here is not a subgraph of its caller."""
        task = asyncio.create_task(
            work, name=getattr(work, "__qualname__", None), context=contextvars.Context()
        )
        self._tasks.add(task)
        task.add_done_callback(self._finished)
        return task

    async def idle(self, seconds: float | None = None) -> None:
        """Wait for the tasks, and for any that they start."""
        deadline = None if seconds is None else asyncio.get_running_loop().time() + seconds
        try:
            async with asyncio.timeout_at(deadline):
                while self._tasks:
                    await asyncio.wait(self._tasks)
        except TimeoutError:
            return

    async def stop(self) -> None:
        while self._tasks:
            for task in self._tasks:
                task.cancel()
            await asyncio.wait(self._tasks, timeout=1)

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("background task failed", task=task.get_name(), exc_info=error)


async def finishing[T](work: Coroutine[Any, Any, T], seconds: float) -> T:
    """Await work that is better finished than cut short: a cancellation gives it this long first."""
    task = asyncio.create_task(work)
    try:
        # Unlike asyncio.shield, asyncio.wait does not log an exception that the task raises after a cancellation.
        await asyncio.wait([task])
    except asyncio.CancelledError:
        with suppress(Exception):
            await asyncio.wait_for(task, seconds)
        raise
    return task.result()


async def every(seconds: float, work: Callable[[], Awaitable[object]]) -> None:
    """Repeat for ever. A failed round is logged, and the next one tries again."""

    async def round_() -> None:
        try:
            await work()
        except Exception as error:
            log.warning("periodic work failed", work=getattr(work, "__qualname__", ""), error=str(error))

    while True:
        # A task of its own: losing a lock cancels the holder, and that must not end the loop.
        await asyncio.gather(round_(), return_exceptions=True)
        await asyncio.sleep(seconds)
