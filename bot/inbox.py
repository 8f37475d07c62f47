"""The durable queue of messages and clicks: what was acknowledged gets an answer.

An event is a row, written before the platform is acknowledged. Its ID is unique, so a redelivery
vanishes. A lane is drained by whoever holds its lock: at once by the process that received the
event, and after a crash by the next sweep of any process, because the lock died with its holder.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any

import sqlalchemy as sa
import structlog

from agent.background import Background
from agent.storage.database import Database, metadata
from bot.events import EVENTS, Event, key_of, lane_of
from bot.telemetry import metrics

inbox = sa.Table(
    "inbox",
    metadata,
    sa.Column("seq", sa.Integer, primary_key=True),
    sa.Column("id", sa.String, nullable=False, unique=True),
    sa.Column("lane", sa.String, nullable=False),
    sa.Column("event", sa.Text),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("done", sa.Boolean, nullable=False),
    sa.Column("received_at", sa.Float, nullable=False),
    sa.Index("ix_inbox_waiting", "done", "lane", "seq"),
)
WAITING = inbox.c.done == sa.false()
MAX_CRASHES = 3
RETRY_FOR_SECONDS = 3600
log = structlog.get_logger()

Handle = Callable[[Event, float, bool], Awaitable[None]]
"""Takes an event, when it was received, and whether it has crashed too often to be run again."""


class Inbox:
    def __init__(self, database: Database, handle: Handle) -> None:
        self._database = database
        self._handle = handle
        self._workers = Background()
        self._draining: set[str] = set()
        self._mine: set[str] = set()
        self._arrived: set[str] = set()
        self._open = True

    async def put(self, event: Event) -> bool:
        """Store the event and start on it. True if it is new and must wait behind another here."""
        lane = lane_of(event)
        row = {
            "id": key_of(event),
            "lane": lane,
            "event": event.model_dump_json(),
            "received_at": time.time(),
        }
        insert = self._database.insert(inbox).values(row | {"attempts": 0, "done": False})
        is_new = await self._database.execute(insert.on_conflict_do_nothing())
        busy = lane in self._mine
        self._start(lane)
        return bool(is_new) and busy

    async def queued(self, lane: str) -> list[Event]:
        """The lane's events that have not been started."""
        query = sa.select(inbox.c.event).where(WAITING, inbox.c.lane == lane, inbox.c.attempts == 0)
        return [EVENTS.validate_json(row.event) for row in await self._database.rows(query)]

    async def sweep(self) -> None:
        """Start on every lane that has work and no holder."""
        oldest = sa.func.min(inbox.c.received_at).label("oldest")
        waiting = sa.select(inbox.c.lane, oldest, sa.func.count().label("events")).where(WAITING)
        lanes = await self._database.rows(waiting.group_by(inbox.c.lane).order_by(oldest))
        metrics.note_backlog(sum(row.events for row in lanes), time.time() - lanes[0].oldest if lanes else 0)
        for row in lanes:
            self._start(row.lane)

    async def close(self, seconds: float) -> None:
        """Finish what is running, for a while. The rest stays stored for the next process."""
        self._open = False
        await self._workers.idle(seconds)
        await self._workers.stop()

    def _start(self, lane: str) -> None:
        self._arrived.add(lane)
        if self._open and lane not in self._draining:
            self._draining.add(lane)
            self._workers.start(self._drain(lane))

    async def _drain(self, lane: str) -> None:
        try:
            async with self._database.locks.attempt(f"lane:{lane}") as mine:
                finished = None
                while mine:
                    self._mine.add(lane)
                    self._arrived.discard(lane)
                    row = await self._advance(lane, finished)
                    if row is None and not (self._open and lane in self._arrived):
                        break
                    finished = row and await self._work(row)
        finally:
            for lanes in (self._draining, self._mine, self._arrived):
                lanes.discard(lane)

    async def _advance(self, lane: str, finished: int | None) -> sa.Row[Any] | None:
        """Mark one event done and claim the next, in one transaction."""
        oldest = sa.select(sa.func.min(inbox.c.seq)).where(WAITING, inbox.c.lane == lane)
        claim = inbox.update().where(inbox.c.seq == oldest.correlate(None).scalar_subquery())
        claim = claim.values(attempts=inbox.c.attempts + 1).returning(*inbox.c)

        def work(connection: sa.Connection) -> sa.Row[Any] | None:
            if finished is not None:
                connection.execute(
                    inbox.update().where(inbox.c.seq == finished).values(done=True, event=None)
                )
            return connection.execute(claim).first() if self._open else None

        return await self._database.run(work)

    async def _work(self, row: sa.Row[Any]) -> int:
        """An error here is an outage of the chat platform or the database, so it is waited out."""
        pause, deadline = 1, time.monotonic() + RETRY_FOR_SECONDS
        while True:
            try:
                await self._handle(
                    EVENTS.validate_json(row.event), row.received_at, row.attempts > MAX_CRASHES
                )
            except Exception as error:
                log.warning("event not handled", id=row.id, error=repr(error))
                if time.monotonic() < deadline:
                    await asyncio.sleep(pause)
                    pause = min(2 * pause, 30)
                    continue
                log.error("event dropped", id=row.id)
            return int(row.seq)
