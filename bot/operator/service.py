"""Puts the operator together.

    watcher ─┐
             ├─ reconciler ─ examiner ─ book ─ announcer ─ board
    alerts ──┘    (when)      (what)   (which card)

One replica leads, for as long as it holds a lock. It starts from what SQL holds and from a fresh list,
so a restart or a take-over neither repeats an incident nor misses one.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

import structlog
from cachetools import TTLCache

from agent.background import Background, every
from agent.origin import Place
from bot.operator.alerts import Alerts
from bot.operator.announcer import Announcer
from bot.operator.audience import Audience, Board
from bot.operator.book import Book
from bot.operator.buttons import Buttons
from bot.operator.examiner import Examiner
from bot.operator.reconciler import Reconciler
from bot.operator.store import Store
from bot.operator.watcher import Watcher
from bot.replies import Card
from bot.rules import platform_of

if TYPE_CHECKING:
    from fastapi import FastAPI

    from bot.app import App

_POLL_SECONDS = 0.5
log = structlog.get_logger()


@asynccontextmanager
async def open_operator(app: App, web: FastAPI) -> AsyncIterator[None]:
    config = app.settings.config
    Buttons(app).install()
    if token := app.settings.env.kubehand_alertmanager_token.get_secret_value():
        from bot.handlers.alertmanager import routes

        web.include_router(routes(token, Store(app.database)), include_in_schema=False)
    audience = Audience(config.access, config.language, config.incidents.alert_channel)
    async with operating(app, audience, _ChatBoard(app, audience)):
        yield


@asynccontextmanager
async def operating(app: App, audience: Audience, board: Board) -> AsyncIterator[None]:
    """Stand for leader while inside."""

    async def stand() -> None:
        async with app.database.locks.attempt("operator") as leading:
            if leading:
                log.info("watching", namespaces=audience.watched.namespaces)
                try:
                    await _lead(app, audience, board)
                except ExceptionGroup:
                    log.exception("the operator failed, and will start afresh")

    background = Background()
    background.start(every(1, stand))
    try:
        yield
    finally:
        await background.stop()


async def _lead(app: App, audience: Audience, board: Board) -> None:
    settings, retention = app.settings.config.incidents, app.settings.config.retention
    store = Store(app.database)
    book = Book(store, settings)
    watcher = Watcher(app.cluster, audience.watched, settings.resync_seconds)
    alerts = Alerts(store, app.cluster, settings.alert_expiry_seconds)
    reconciler = Reconciler(settings, watcher, alerts, book, Examiner(app, audience, book))

    async def hear_other_replicas() -> None:
        if app.settings.env.kubehand_alertmanager_token:
            reconciler.alerted(await alerts.refresh())
        for incident_id, attention in (await store.take_clicks()).items():
            if incident := book.incidents.get(incident_id):
                incident.attention = attention
                book.stale.add(incident_id)

    async def prune() -> None:
        book.forget_old()
        now = time.time()
        await store.prune(now - retention.conversation_days * 86400, now - settings.alert_expiry_seconds)

    await book.load()
    await hear_other_replicas()  # Or an incident whose alert still fires would look resolved.
    async with asyncio.TaskGroup() as group:
        group.create_task(watcher.run())
        group.create_task(reconciler.run())
        group.create_task(Announcer(app, audience, board, book).run())
        group.create_task(every(_POLL_SECONDS, hear_other_replicas))
        group.create_task(every(retention.prune_seconds, prune))


class _ChatBoard:
    def __init__(self, app: App, audience: Audience) -> None:
        self._app = app
        self._audience = audience
        self._unshared: TTLCache[str, bool] = TTLCache(maxsize=1000, ttl=30)

    async def reaches(self, channel: str) -> bool:
        if not (platform := self._app.platforms.get(platform_of(channel))):
            return False
        if self._audience.allows_outsiders(channel) or channel in self._unshared:
            return True
        if await platform.is_shared(channel):
            return False
        self._unshared[channel] = True
        return True

    def place(self, channel: str, thread: str = "") -> Place:
        return Place(platform=platform_of(channel), channel=channel, thread=thread)

    async def show(self, key: str, place: Place, card: Card) -> str:
        # Slack cannot drop a post that a crash repeats, so a stray copy is only a title, with no buttons.
        opening = card.title if place.platform == "slack" and not place.thread else ""
        return await self._app.outbox.show(key, place, card, opening=opening)
