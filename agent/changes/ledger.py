"""The only source of approval: one row for each change, moved by compare-and-set, and a record of each move."""

import time
from collections.abc import Callable, Collection, Sequence
from typing import Any

import sqlalchemy as sa

from agent.changes.model import UNDER_WAY, VERDICTS, Change, Status
from agent.storage.database import Database, metadata

changes = sa.Table(
    "changes",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("status", sa.String, nullable=False),
    sa.Column("conversation", sa.String, nullable=False, index=True),
    sa.Column("created_at", sa.Float, nullable=False, index=True),
    sa.Column("expires_at", sa.Float, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    # The version that the card shows, and whether anything at all is left to do.
    sa.Column("shown", sa.Integer, nullable=False),
    sa.Column("settled", sa.Boolean, nullable=False, index=True),
    sa.Column("record", sa.Text, nullable=False),
)
moves = sa.Table(
    "change_moves",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("change_id", sa.String, nullable=False, index=True),
    sa.Column("at", sa.Float, nullable=False),
    sa.Column("status", sa.String, nullable=False),
    sa.Column("actor", sa.String, nullable=False),
    sa.Column("detail", sa.Text, nullable=False),
)
SYSTEM = "kubehand"
_BATCH = 200


class Ledger:
    def __init__(self, database: Database, on_transition: Callable[[Change], None] = lambda _: None) -> None:
        """`on_transition` is called once for each move to another status, in the process that made it."""
        self._database = database
        self._on_transition = on_transition
        self.on_update: Callable[[Change], None] = lambda _: None

    async def add(self, change: Change) -> None:
        row = _columns(change) | {"id": change.id, "shown": 0, "conversation": change.place.conversation}
        insert = self._database.insert(changes).values(row).on_conflict_do_nothing().returning(changes.c.id)

        def work(connection: sa.Connection) -> None:
            if connection.execute(insert).first():
                _record_move(connection, change, change.origin.actor, change.reason)

        await self._database.run(work)

    async def get(self, change_id: str) -> Change | None:
        return next(iter(await self._select(changes.c.id == change_id)), None)

    async def move(
        self, change_id: str, start: Collection[Status], status: Status, actor: str = SYSTEM, **fields: Any
    ) -> Change | None:
        """The change after the move, or None if it was not in one of the `start` states."""

        def work(connection: sa.Connection) -> tuple[Status, Change] | None:
            while record := connection.scalar(sa.select(changes.c.record).where(changes.c.id == change_id)):
                old = Change.model_validate_json(record)
                if old.status not in start:
                    break
                new = old.model_copy(update=fields | {"status": status, "version": old.version + 1})
                unmoved = (changes.c.id == change_id) & (changes.c.version == old.version)
                if connection.execute(changes.update().where(unmoved).values(_columns(new))).rowcount:
                    if status != old.status:
                        _record_move(connection, new, actor, fields.get("detail", ""))
                    return old.status, new
            return None

        if not (result := await self._database.run(work)):
            return None
        previous_status, moved = result
        if previous_status != status:
            self._on_transition(moved)
        self.on_update(moved)
        return moved

    async def save_steps(self, change: Change) -> None:
        steps = [step.model_copy() for step in change.steps]
        baselines = [baseline.model_copy() for baseline in change.baselines]
        await self.move(change.id, [change.status], change.status, steps=steps, baselines=baselines)

    async def in_conversation(self, conversation: str) -> list[Change]:
        return await self._select(changes.c.conversation == conversation)

    async def under_way(self) -> list[Change]:
        return await self._select(~changes.c.settled & changes.c.status.in_(UNDER_WAY))

    async def needing_work(self) -> list[Change]:
        """All but the settled, and those that only wait for a person or for their follow-up."""
        is_open_proposal = (changes.c.status == "proposed") & (changes.c.expires_at > time.time())
        is_idle = (changes.c.shown == changes.c.version) & (is_open_proposal | changes.c.status.in_(VERDICTS))
        return await self._select(~changes.c.settled & ~is_idle)

    async def list_follow_ups(self) -> list[Change]:
        """Return the changes whose follow-up has not been ended."""
        unsettled = await self._select(~changes.c.settled & changes.c.status.in_(VERDICTS))
        return [change for change in unsettled if change.follow_up_until]

    async def recent(self, wanted: Callable[[Change], bool], limit: int, since: float = 0) -> list[Change]:
        """Newest first."""
        found: list[Change] = []
        before = float("inf")
        while len(found) < limit:
            period = (changes.c.created_at < before) & (changes.c.created_at >= since)
            batch = await self._select(period, _BATCH)
            found += filter(wanted, batch)
            if len(batch) < _BATCH:
                break
            before = batch[-1].created_at
        return found[:limit]

    async def unshown(self, change_id: str) -> Change | None:
        found = await self._select((changes.c.id == change_id) & (changes.c.shown != changes.c.version))
        return next(iter(found), None)

    async def mark_shown(self, change: Change) -> None:
        """Call it once the card is drawn and, for a finished change, its outcome is told."""
        has_work = change.status in UNDER_WAY or change.follow_up_until
        finished = False if has_work else changes.c.version == change.version
        values = {"shown": change.version, "settled": finished}
        await self._database.execute(changes.update().where(changes.c.id == change.id).values(values))

    async def moves_of(self, change_ids: Collection[str]) -> Sequence[sa.Row[Any]]:
        return await self._database.rows(
            moves.select().where(moves.c.change_id.in_(change_ids)).order_by("id")
        )

    async def _select(self, where: sa.ColumnElement[bool], limit: int | None = None) -> list[Change]:
        query = sa.select(changes.c.record).where(where).order_by(changes.c.created_at.desc()).limit(limit)
        return await self._database.run(lambda c: [Change.model_validate_json(r) for r in c.scalars(query)])


def _columns(change: Change) -> dict[str, Any]:
    indexed = change.model_dump(include={"status", "created_at", "expires_at", "version"})
    return indexed | {"settled": False, "record": change.model_dump_json()}


def _record_move(connection: sa.Connection, change: Change, actor: str, detail: str) -> None:
    values = {
        "change_id": change.id,
        "at": time.time(),
        "status": change.status,
        "actor": actor,
        "detail": detail,
    }
    connection.execute(moves.insert().values(values))
