"""The prompt loop, for a person at a terminal or for piped lines."""

import asyncio
import sys
from collections.abc import AsyncIterator

from agent.background import Background, every
from bot.access import TERMINAL
from bot.handlers.terminal.session import Session

_GOODBYES = ("exit", "quit", "退出")


async def chat(session: Session) -> int:
    """Until the input ends. Returns the number of lines taken."""
    background, taken = Background(), 0
    background.start(every(2, lambda: session.app.changes.reconcile(lambda c: c.place.platform == TERMINAL)))
    try:
        async for line in _prompted() if sys.stdin.isatty() else _piped():
            if line.strip().lower() in _GOODBYES:
                break
            if line.strip():
                await session.type(line.strip())
                taken += 1
    finally:
        await background.stop()
    return taken


async def _prompted() -> AsyncIterator[str]:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.patch_stdout import patch_stdout

    prompt: PromptSession[str] = PromptSession("kubehand> ")
    while True:
        try:
            with patch_stdout(raw=True):
                line = await prompt.prompt_async()
        except EOFError, KeyboardInterrupt:
            return
        yield line


async def _piped() -> AsyncIterator[str]:
    while line := await asyncio.to_thread(sys.stdin.buffer.readline):
        yield line.decode("utf-8-sig", errors="replace")
