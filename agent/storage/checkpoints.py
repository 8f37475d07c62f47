"""LangGraph's checkpointer, beside the SQL database, and the upkeep that LangGraph leaves to its users."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from agent.storage.database import POSTGRES_OPTIONS, Database

CHECKPOINTS_FILE = "checkpoints.db"
_BATCH = 200
_UUID_EPOCH = 0x01B21DD213814000


@asynccontextmanager
async def open_checkpointer(database: Database, home: Path) -> AsyncIterator[BaseCheckpointSaver[Any]]:
    # By default a stored checkpoint may name any class to construct.
    serializer = JsonPlusSerializer(allowed_msgpack_modules=None)
    saver: Any
    if database.is_postgres:
        from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
        from psycopg.rows import dict_row
        from psycopg_pool import AsyncConnectionPool

        url = database.engine.url.set(drivername="postgresql").render_as_string(hide_password=False)
        options = {"autocommit": True, "row_factory": dict_row, **POSTGRES_OPTIONS}
        check = AsyncConnectionPool.check_connection
        pool: Any = AsyncConnectionPool(url, min_size=1, max_size=4, kwargs=options, check=check, open=False)
        async with pool:
            saver = AsyncPostgresSaver(pool, serde=serializer)
            async with database.locks.hold("schema"):
                await saver.setup()
            yield saver
    else:
        import aiosqlite
        from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

        async with aiosqlite.connect(home / CHECKPOINTS_FILE, timeout=30) as connection:
            saver = AsyncSqliteSaver(connection, serde=serializer)
            async with database.locks.hold("schema"):
                await saver.setup()
            yield saver


class Threads:
    """The stored threads. A checkpoint's ID is a version 6 UUID, so IDs sort by the time of their making."""

    def __init__(self, database: Database, checkpointer: BaseCheckpointSaver[Any]) -> None:
        self._database = database
        self._saver: Any = checkpointer

    def quiet_since(self, moment: float) -> AsyncIterator[str]:
        return self._having("max(checkpoint_id) < :first", first=_first_id_at(moment))

    def with_history(self) -> AsyncIterator[str]:
        return self._having("count(*) > 1")

    async def forget(self, thread: str, *, quiet_since: float) -> bool:
        """Delete a thread, unless it has been used since."""
        query = "SELECT 1 FROM checkpoints WHERE thread_id = :thread AND checkpoint_id >= :first LIMIT 1"
        if await self._rows(query, thread=thread, first=_first_id_at(quiet_since)):
            return False
        await self._saver.adelete_thread(thread)
        return True

    async def drop_history(self, thread: str) -> None:
        """Keep the newest checkpoint, and all that a waiting interrupt or a running turn has added to it."""
        if self._database.is_postgres:
            await self._saver.aprune([thread], strategy="keep_latest")
            return
        newest = "SELECT max(checkpoint_id) FROM checkpoints WHERE thread_id = :thread AND checkpoint_ns = ''"
        for table in ("writes", "checkpoints"):
            await self._rows(
                f"DELETE FROM {table} WHERE thread_id = :thread AND checkpoint_id < ({newest})", thread=thread
            )

    async def _having(self, condition: str, **values: str) -> AsyncIterator[str]:
        query = (
            "SELECT thread_id FROM checkpoints WHERE thread_id > :after "
            f"GROUP BY thread_id HAVING {condition} ORDER BY thread_id LIMIT {_BATCH}"
        )
        after = ""
        while rows := await self._rows(query, after=after, **values):
            for (after,) in rows:
                yield after

    async def _rows(self, query: str, **values: str) -> Sequence[Any]:
        if self._database.is_postgres:
            return await self._database.rows(sa.text(query).bindparams(**values))
        async with self._saver.lock:
            rows = list(await self._saver.conn.execute_fetchall(query, values))
            await self._saver.conn.commit()
        return rows


def _first_id_at(moment: float) -> str:
    ticks = f"{int(max(moment, 0) * 10**7) + _UUID_EPOCH:015x}"
    return f"{ticks[:8]}-{ticks[8:12]}-6{ticks[12:]}"
