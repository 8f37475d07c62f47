"""Shows cards on chat platforms. A card has a key: showing it again edits it, also after a crash.

A message and the record of its ID cannot be written together. The record is therefore finished
through cancellations and brief outages, and the first record of a page wins. A process that is killed
between the two still leaves a stray message, and `opening` makes sure that it is a harmless one.
"""

import asyncio
import hashlib
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Literal
from weakref import WeakValueDictionary

import sqlalchemy as sa
import structlog

from agent.background import finishing
from agent.i18n import t
from agent.origin import Origin, Place
from agent.storage.database import Database, metadata
from bot.paging import paginate
from bot.platform import Platform, Undeliverable
from bot.replies import Card, Text

posts = sa.Table(
    "posts",
    metadata,
    sa.Column("key", sa.String, primary_key=True),
    # A message ID for each page number, and a name for each uploaded file's digest.
    sa.Column("refs", sa.JSON, nullable=False),
    sa.Column("at", sa.Float, nullable=False),
)
_PAUSES = (0.2, 1, 3)
_RECORD_SECONDS = 10
_RENEW_AFTER_SECONDS = 3600
log = structlog.get_logger()


class Outbox:
    def __init__(self, database: Database, platforms: Mapping[str, Platform]) -> None:
        self.platforms = platforms
        self._database = database
        self._busy: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def show(
        self,
        key: str,
        place: Place,
        card: Card,
        *,
        passing: bool = False,
        only: Literal["post", "edit"] | None = None,
        opening: str = "",
    ) -> str:
        """Post or edit, and return the first message's ID: empty if the platform refuses for good.

        With an `opening`, a new message says only that, and becomes the card once its ID is recorded.
        """
        platform = self.platforms[place.platform]
        async with self._busy.setdefault(key, asyncio.Lock()):
            row = await self._database.first(posts.select().where(posts.c.key == key))
            post = _Post(self._database, platform, place, key, row.refs if row else {}, row.at if row else 0)
            if only == ("post" if post.refs else "edit"):
                return post.refs.get("0", "")
            if row and time.time() - row.at > _RENEW_AFTER_SECONDS:
                await post.record({})  # A card that is still edited is not old.
            pages, files = paginate(card, platform.fits, attach=not passing)
            try:
                for file in files:
                    if (digest := _digest(file.content)) not in post.refs:
                        await _retried(partial(platform.upload, place, file))
                        await post.record({digest: file.name})
            except Undeliverable as error:
                log.warning("upload refused", error=str(error))
                pages, _ = paginate(card, platform.fits, attach=False)
            # Pages left from a longer version must not keep their buttons.
            while str(len(pages)) in post.refs:
                pages.append(Card.saying("…"))
            try:
                for number, page in enumerate(pages[:1] if passing else pages):
                    await post.draw(str(number), page, passing, opening)
            except Undeliverable as error:
                log.error("message refused", key=key, error=str(error))
                if not passing and "refusal" not in post.refs:
                    notice = Card.saying(t("The chat platform refused my message ({code}).", code=error))
                    with suppress(Undeliverable):  # It may have been the place, and not the content.
                        await post.draw("refusal", notice, False, "")
            return post.refs.get("0", "")

    async def whisper(self, origin: Origin, card: Card) -> None:
        try:
            await _retried(partial(self.platforms[origin.platform].whisper, origin, card))
        except Undeliverable as error:
            log.error("message refused", error=str(error))


class _Post:
    """The messages of one card, and their row."""

    def __init__(
        self, database: Database, platform: Platform, place: Place, key: str, refs: dict[str, str], at: float
    ) -> None:
        self._database, self._platform, self._place = database, platform, place
        self._key, self.refs, self._at = key, refs, at

    async def draw(self, number: str, page: Card, passing: bool, opening: str) -> None:
        if number in self.refs and await self._edited(number, page, passing):
            return
        if opening:
            await self._add(number, Card(blocks=[Text(text=opening, style="note")], ping=page.ping))
            if await self._edited(number, page, passing=False):
                return
        await self._add(number, page, once=passing)

    async def record(self, refs: dict[str, str]) -> None:
        now = time.time()
        values = {"refs": self.refs | refs, "at": now}
        insert = self._database.insert(posts).values(values | {"key": self._key})
        # Also `now`, because a write whose answer was lost may have been made.
        unmoved = (posts.c.at == self._at) | (posts.c.at == now)
        upsert = insert.on_conflict_do_update(index_elements=["key"], set_=values, where=unmoved)
        while True:
            try:
                if not await self._database.execute(upsert):
                    raise RuntimeError(f"another replica has posted {self._key}")
                break
            except sa.exc.OperationalError:
                if time.time() - now > _RECORD_SECONDS:
                    raise
                await asyncio.sleep(0.1)
        self.refs, self._at = self.refs | refs, now

    async def _add(self, number: str, page: Card, *, once: bool = False) -> None:
        # With the content in it, or a platform that drops repeats would take an answer for its placeholder.
        key = f"{self._key}#{number}{self.refs.get(number, '')}#{_digest(page.model_dump_json().encode())}"

        async def post() -> None:
            ref = await self._platform.post(self._place, page, key)
            try:
                await self.record({number: ref})
            except Exception as error:
                raise _Unrecorded(str(error)) from error

        await _retried(lambda: finishing(post(), _RECORD_SECONDS), once=once)

    async def _edited(self, number: str, page: Card, passing: bool) -> bool:
        """False if someone deleted the message, or it is too old to edit."""
        update = partial(self._platform.update, self._place, self.refs[number], page, passing=passing)
        try:
            await _retried(update, once=passing)
        except Undeliverable:
            return False
        return True


class _Unrecorded(Exception):
    """A message is up but its ID is not stored, so posting it again at once would only add another."""


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


async def _retried[T](call: Callable[[], Awaitable[T]], *, once: bool = False) -> T:
    for pause in () if once else _PAUSES:
        try:
            return await call()
        except Undeliverable, _Unrecorded:
            raise
        except Exception as error:
            log.info("chat platform call failed", error=repr(error))
            await asyncio.sleep(pause)
    return await call()
