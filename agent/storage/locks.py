"""Named locks that hold across processes and die with their holder.

That is all the take-over there is: work left by a killed process is work whose lock is free, and
the next sweep in any process picks it up. There are no leases to wait out.
"""

import asyncio
import errno
import fcntl
import hashlib
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

_RETRY_SECONDS = 0.05
# The server frees the locks of a node that vanished after half a minute. The node gives up sooner.
_SESSION = """
SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
SET tcp_user_timeout = 30000
"""


class Locks(ABC):
    def __init__(self) -> None:
        self._holders: dict[str, asyncio.Task[object] | None] = {}

    @asynccontextmanager
    async def attempt(self, name: str) -> AsyncIterator[bool]:
        """Take the lock if it is free, and say whether it was."""
        if name in self._holders:
            yield False
            return
        number = int.from_bytes(hashlib.blake2b(name.encode(), digest_size=7).digest())
        self._holders[name] = asyncio.current_task()
        taken = True  # Until we know better: a cancelled attempt may have got it.
        try:
            taken = await self._take(number)
            yield taken
        finally:
            del self._holders[name]
            if taken:
                self._release(number)

    @asynccontextmanager
    async def hold(self, name: str) -> AsyncIterator[None]:
        """Wait for the lock."""
        while True:
            async with self.attempt(name) as taken:
                if taken:
                    yield
                    return
            await asyncio.sleep(_RETRY_SECONDS)

    async def check(self) -> None:  # noqa: B027
        """Notice locks that were lost, and cancel the tasks that believe they hold them."""

    @abstractmethod
    async def _take(self, number: int) -> bool: ...

    @abstractmethod
    def _release(self, number: int) -> None: ...

    @abstractmethod
    async def close(self) -> None: ...


class FileLocks(Locks):
    """One byte of one empty file for each name, for the processes that share a SQLite database."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._file = path.open("a")

    async def _take(self, number: int) -> bool:
        try:
            fcntl.lockf(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, number)
        except OSError as error:
            if error.errno in (errno.EACCES, errno.EAGAIN):
                return False
            raise
        return True

    def _release(self, number: int) -> None:
        if not self._file.closed:
            fcntl.lockf(self._file, fcntl.LOCK_UN, 1, number)

    async def close(self) -> None:
        self._file.close()


class AdvisoryLocks(Locks):
    """PostgreSQL advisory locks, all held by one session, which one thread uses in order."""

    def __init__(self, engine: sa.Engine) -> None:
        super().__init__()
        self._engine = engine
        self._session: sa.Connection | None = None
        self._held: set[int] = set()
        self._thread = ThreadPoolExecutor(1, "locks")
        self._loop = asyncio.get_running_loop()

    async def check(self) -> None:
        if self._held:
            await self._loop.run_in_executor(self._thread, self._ask, "SELECT true")

    async def _take(self, number: int) -> bool:
        def take() -> bool:
            if self._session and not self._held:
                with suppress(sa.exc.DBAPIError):  # The server may have restarted while nobody was asking.
                    self._ask("SELECT true")
            if taken := self._ask(f"SELECT pg_try_advisory_lock({number})"):
                self._held.add(number)
            return taken

        return await self._loop.run_in_executor(self._thread, take)

    def _release(self, number: int) -> None:
        def release() -> None:
            if number in self._held:
                self._held.remove(number)
                self._ask(f"SELECT pg_advisory_unlock({number})")

        with suppress(RuntimeError):  # Closed, which has released it.
            self._thread.submit(release)

    def _ask(self, query: str) -> bool:
        try:
            if self._session is None:
                self._session = self._engine.connect().execution_options(isolation_level="AUTOCOMMIT")
                self._session.exec_driver_sql(_SESSION)
            return bool(self._session.exec_driver_sql(query).scalar())
        except sa.exc.DBAPIError:
            if self._held:
                self._loop.call_soon_threadsafe(self._stop_holders)
            self._hang_up()
            raise

    def _stop_holders(self) -> None:
        for task in set(self._holders.values()):
            if task:
                task.cancel("its database lock was lost")

    def _hang_up(self) -> None:
        self._held.clear()
        if self._session:
            self._session.invalidate()
            self._session = None

    async def close(self) -> None:
        await self._loop.run_in_executor(self._thread, self._hang_up)
        self._thread.shutdown(wait=False)
