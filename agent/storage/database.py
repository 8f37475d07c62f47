"""The SQL database.

A whole transaction runs as one call in a worker thread. That keeps the event loop free, costs one
hop rather than one for each statement, and means that a cancelled task leaves no transaction open.
Each table is declared on `metadata` beside the code that uses it, and created by a migration.
"""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from agent.errors import UserError
from agent.i18n import t
from agent.storage.locks import AdvisoryLocks, FileLocks, Locks
from agent.storage.schema import is_current, migrate

metadata = sa.MetaData()
SQLITE_FILE = "kubehand.db"
# Without these, a request to a server that vanished would wait for a quarter of an hour.
POSTGRES_OPTIONS = {
    "connect_timeout": 5,
    "tcp_user_timeout": 10_000,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
}
_POSTGRES_CONNECTIONS = 6


class Database:
    def __init__(self, engine: sa.Engine, locks: Locks) -> None:
        self.engine = engine
        self.locks = locks
        self.is_postgres = engine.dialect.name == "postgresql"
        # SQLite has one writer, so a second thread would only sleep on its lock.
        self._threads = ThreadPoolExecutor(_POSTGRES_CONNECTIONS if self.is_postgres else 1, "database")

    async def run[T](self, work: Callable[[sa.Connection], T]) -> T:
        """Run `work` in one transaction."""

        def transaction() -> T:
            with self.engine.begin() as connection:
                return work(connection)

        return await asyncio.get_running_loop().run_in_executor(self._threads, transaction)

    async def rows(self, statement: sa.Executable) -> Sequence[sa.Row[Any]]:
        return await self.run(lambda connection: connection.execute(statement).all())

    async def first(self, statement: sa.Executable) -> sa.Row[Any] | None:
        return next(iter(await self.rows(statement)), None)

    async def execute(self, statement: sa.Executable) -> int:
        """The number of rows written."""
        counted = statement.execution_options(preserve_rowcount=True)
        return await self.run(lambda connection: connection.execute(counted).rowcount)

    def insert(self, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
        """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
        return postgresql.insert(table) if self.is_postgres else sqlite.insert(table)

    async def close(self) -> None:
        await self.locks.close()
        await asyncio.to_thread(self._threads.shutdown)
        self.engine.dispose()


def _tune_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA journal_mode=WAL")


def _postgres_engine(url: str) -> sa.Engine:
    try:
        return sa.create_engine(
            sa.make_url(url).set(drivername="postgresql+psycopg"),
            pool_size=_POSTGRES_CONNECTIONS + 1,
            pool_pre_ping=True,
            hide_parameters=True,
            connect_args=POSTGRES_OPTIONS,
        )
    except ImportError:
        raise UserError(t("PostgreSQL needs an extra: pip install -e '.[postgres]'")) from None
    except sa.exc.ArgumentError, ValueError:  # Their messages quote the password.
        raise UserError(t("The database URL is malformed. Percent-encode its user and password.")) from None


@asynccontextmanager
async def open_database(home: Path, url: str | None = None) -> AsyncIterator[Database]:
    """PostgreSQL at `url`, else SQLite in `home`, with its schema brought up to date."""
    await asyncio.to_thread(home.mkdir, mode=0o700, parents=True, exist_ok=True)
    if url:
        engine = _postgres_engine(url)
        database = Database(engine, AdvisoryLocks(engine))
    else:
        address = sa.URL.create("sqlite", database=str(home / SQLITE_FILE))
        engine = sa.create_engine(address, hide_parameters=True, connect_args={"timeout": 30})
        sa.event.listen(engine, "connect", _tune_sqlite)
        database = Database(engine, FileLocks(home / "locks"))
    try:
        try:
            async with database.locks.hold("schema"):
                if not await database.run(is_current):
                    await database.run(migrate)
        except sa.exc.DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]
            raise UserError(t("Cannot open the database: {cause}", cause=cause)) from error
        yield database
    finally:
        await database.close()
