"""A freeze stops every change in some namespaces, whichever channel asks."""

import time
from collections.abc import Collection

import sqlalchemy as sa

from agent.cluster.namespace_patterns import contains_pattern, overlaps_pattern
from agent.cluster.scope import Scope
from agent.errors import UserError
from agent.i18n import t
from agent.storage.database import Database, metadata

freezes = sa.Table(
    "freezes",
    metadata,
    sa.Column("pattern", sa.String, primary_key=True),
    sa.Column("actor", sa.String, nullable=False),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("at", sa.Float, nullable=False),
)


class Freezes:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def set(self, scope: Scope, actor: str, reason: str) -> None:
        rows = [{"pattern": p, "actor": actor, "reason": reason, "at": time.time()} for p in scope.namespaces]
        await self._database.execute(self._database.insert(freezes).values(rows).on_conflict_do_nothing())

    async def lift(self, scope: Scope) -> list[str]:
        """Lift the freezes that lie wholly inside the scope, and name them."""
        patterns = [row.pattern for row in await self._database.rows(freezes.select())]
        lifted = [
            pattern for pattern in patterns if any(contains_pattern(own, pattern) for own in scope.namespaces)
        ]
        await self._database.execute(freezes.delete().where(freezes.c.pattern.in_(lifted)))
        return lifted

    async def check(self, namespaces: Collection[str]) -> None:
        """Raise if a freeze overlaps any of `namespaces`, which are names or patterns."""
        for row in await self._database.rows(freezes.select()):
            if any(overlaps_pattern(row.pattern, namespace) for namespace in namespaces):
                message = t(
                    "Changes in `{namespaces}` are frozen by {actor}. An approver can lift that with `unfreeze`.",
                    namespaces=row.pattern,
                    actor=row.actor,
                )
                raise UserError(f"{message} ({row.reason})" if row.reason else message)
