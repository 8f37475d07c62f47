"""Removes old conversations and bookkeeping. The ledger is never pruned.

One replica does it at a time, a thread or a small batch of rows to a transaction, so that an
arriving message never waits long for the database.
"""

import time
from typing import TYPE_CHECKING

import sqlalchemy as sa
import structlog

from agent.changes.ledger import changes
from agent.llm.budget import turns
from agent.storage.checkpoints import Threads
from agent.storage.database import Database
from bot.handlers.http.jobs import KEEP_SECONDS, api_requests
from bot.inbox import WAITING, inbox
from bot.operator.store import incidents
from bot.outbox import posts

if TYPE_CHECKING:
    from bot.app import App

_DAY = 86400
# Longer than any platform goes on redelivering an event. The row holds only its ID by then.
DUPLICATES_SECONDS = 2 * _DAY
# The budget and `usage` look back a week.
USAGE_SECONDS = 8 * _DAY
_CHANGE = "change:"
_BATCH = 500
log = structlog.get_logger()


async def prune(app: App) -> None:
    database, now = app.database, time.time()
    quiet_since = now - app.settings.config.retention.conversation_days * _DAY
    async with database.locks.attempt("prune") as mine:
        if not mine:
            return
        forgotten = await _prune_threads(app, quiet_since)
        rows = await _delete(database, inbox, inbox.c.done & (inbox.c.received_at < now - DUPLICATES_SECONDS))
        rows += await _delete(database, turns, turns.c.at < min(quiet_since, now - USAGE_SECONDS))
        rows += await _delete(database, api_requests, api_requests.c.at < now - KEEP_SECONDS)
        # Without its row, a card or a reply that is still to be edited would be posted a second time.
        open_cards = sa.select(_CHANGE + changes.c.id).where(~changes.c.settled)
        incident_cards = sa.select("incident:" + incidents.c.id)
        unanswered = sa.exists().where(WAITING, inbox.c.received_at <= posts.c.at)
        rows += await _delete(
            database,
            posts,
            (posts.c.at < quiet_since)
            & posts.c.key.not_in(sa.union(open_cards, incident_cards))
            & ~unanswered,
        )
    if forgotten or rows:
        log.info("pruned", threads=forgotten, rows=rows)


async def _prune_threads(app: App, quiet_since: float) -> int:
    database, forgotten = app.database, 0
    threads = Threads(database, app.checkpointer)
    async for thread in threads.quiet_since(quiet_since):
        async with database.locks.attempt(thread if thread.startswith(_CHANGE) else f"lane:{thread}") as idle:
            if idle and not await _has_work(database, thread):
                forgotten += await threads.forget(thread, quiet_since=quiet_since)
    async for thread in threads.with_history():
        await threads.drop_history(thread)
    return forgotten


async def _has_work(database: Database, thread: str) -> bool:
    """Whether a message waits in the thread, or it belongs to a change that has not ended."""
    its_change = (changes.c.conversation == thread) | (changes.c.id == thread.removeprefix(_CHANGE))
    message = sa.exists().where(WAITING, inbox.c.lane == thread)
    ((found,),) = await database.rows(sa.select(message | sa.exists().where(its_change, ~changes.c.settled)))
    return bool(found)


async def _delete(database: Database, table: sa.Table, old: sa.ColumnElement[bool]) -> int:
    (key,) = table.primary_key
    batch, total = sa.select(key).where(old).limit(_BATCH).correlate(None), 0
    while deleted := await database.execute(table.delete().where(key.in_(batch))):
        total += deleted
    return total
