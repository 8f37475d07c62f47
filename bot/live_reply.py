"""The message that a turn's answer grows in: a sign of life, then progress, then the text as it comes."""

import asyncio
import time
from contextlib import suppress

from agent.i18n import t
from agent.origin import Place
from agent.redaction import redact
from bot.conversation import Watcher
from bot.outbox import Outbox
from bot.replies import Card, Markdown, Text

# A reply that is ready sooner is posted once, with no placeholder before it.
_PLACEHOLDER_AFTER_SECONDS = 0.4
_UPDATE_EVERY_SECONDS = 1.2
_DRAFT_CHARACTERS = 2500


class LiveReply:
    def __init__(
        self, outbox: Outbox, key: str, place: Place, received_at: float, *, quiet: bool = False
    ) -> None:
        self._outbox, self._key, self._place = outbox, key, place
        self._line = self._draft = ""
        self._over = asyncio.Event()
        self.watcher = Watcher(self._progress, self._drafted)
        delay = max(0.1, _PLACEHOLDER_AFTER_SECONDS - (time.time() - received_at))
        self._task = None if quiet else asyncio.create_task(self._keep_up(delay))

    async def stop(self) -> None:
        """Waits for a call in flight, because a post that is cut short would never be recorded."""
        self._over.set()
        if self._task:
            await self._task

    def _progress(self, line: str) -> None:
        self._line, self._draft = line, ""

    def _drafted(self, text: str) -> None:
        self._draft = text

    async def _keep_up(self, delay: float) -> None:
        shown = None
        while not await self._ends_within(delay):
            delay = _UPDATE_EVERY_SECONDS
            if shown != (shown := (self._line, self._draft[:_DRAFT_CHARACTERS])):
                note = Text(text=redact(f"{t('Working on it…')} {self._line}".strip()), style="note")
                card = Card(blocks=[Markdown(text=redact(shown[1]) + " …")] if self._draft else [note])
                with suppress(Exception):  # The answer itself is retried. Progress is not worth it.
                    await self._outbox.show(self._key, self._place, card, passing=True)

    async def _ends_within(self, seconds: float) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._over.wait()
        return self._over.is_set()
