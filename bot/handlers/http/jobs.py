"""Requests that do work. Each runs apart from its connection, and once for each idempotency key.

A key's row is written before the work starts, and fixes the job's ID and time. A retry after a
crash therefore replays the same turn and finds the same change, where a new ID would propose again.
"""

import asyncio
import hashlib
import time
import uuid
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

import sqlalchemy as sa
from fastapi import HTTPException, Response

from agent.background import Background
from agent.i18n import Language, current_language, speaking, t
from agent.origin import Origin
from agent.storage.database import Database, metadata
from bot.handlers.http.gate import JSON, problem, problem_for

api_requests = sa.Table(
    "api_requests",
    metadata,
    sa.Column("key", sa.String, primary_key=True),
    sa.Column("digest", sa.String, nullable=False),
    sa.Column("id", sa.String, nullable=False),
    sa.Column("at", sa.Float, nullable=False, index=True),
    sa.Column("status", sa.Integer),
    sa.Column("body", sa.LargeBinary),
)
KEEP_SECONDS = 86400
MOST_AT_ONCE = 64
# After any other status the work is not done, so the key stays good for another try.
_FINAL = (200, 422)


@dataclass(frozen=True)
class Job:
    caller: Origin
    key: str = ""
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    at: float = field(default_factory=time.time)


Work = Callable[[Job], Awaitable[Response]]


class Jobs:
    def __init__(self, database: Database, background: Background) -> None:
        self._database = database
        self._background = background
        self._running: Counter[str] = Counter()

    async def start(
        self, caller: Origin, key: str, request: object, work: Work, refusal: int = 422
    ) -> asyncio.Task[Response]:
        """`request` is what a retry under the same key must repeat."""
        job = await self._claim(Job(caller, _digest((caller.user, key))), request) if key else Job(caller)
        if self._running[caller.user] >= MOST_AT_ONCE:
            raise HTTPException(
                429, t("This token already has {count} requests running.", count=MOST_AT_ONCE)
            )
        self._running[caller.user] += 1
        return self._background.start(self._run(job, work, refusal, current_language()))

    async def _claim(self, job: Job, request: object) -> Job:
        values = {"key": job.key, "digest": _digest(request), "id": job.id, "at": job.at}
        insert = self._database.insert(api_requests).values(values).on_conflict_do_nothing()

        def work(connection: sa.Connection) -> sa.RowMapping:
            connection.execute(api_requests.delete().where(api_requests.c.at < job.at - KEEP_SECONDS))
            connection.execute(insert)
            return connection.execute(api_requests.select().filter_by(key=job.key)).mappings().one()

        first = await self._database.run(work)
        if first["digest"] != values["digest"]:
            raise HTTPException(409, t("This idempotency key was used for a different request."))
        return Job(job.caller, job.key, first["id"], first["at"])

    async def _run(self, job: Job, work: Work, refusal: int, language: Language) -> Response:
        with speaking(language):
            try:
                return await (self._once(job, work) if job.key else work(job))
            except Exception as error:
                return problem_for(error, refusal)
            finally:
                self._running[job.caller.user] -= 1

    async def _once(self, job: Job, work: Work) -> Response:
        async with self._database.locks.hold(f"request:{job.key}"):
            row = await self._database.first(api_requests.select().filter_by(key=job.key))
            if row and row.status:
                return Response(row.body, row.status, {"Idempotent-Replayed": "true"}, JSON)
            response = await work(job)
            if response.status_code in _FINAL:
                done = {"status": response.status_code, "body": response.body}
                await self._database.execute(api_requests.update().filter_by(key=job.key).values(done))
            return response


async def response_of(task: asyncio.Task[Response]) -> Response:
    """Cancelling the waiter leaves the task running."""
    await asyncio.wait([task])
    if task.cancelled():
        return problem(503, t("The request was interrupted. Send it again with the same idempotency key."))
    return task.result()


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()
