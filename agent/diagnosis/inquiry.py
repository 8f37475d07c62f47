"""The reads of one diagnosis.

A read starts when it is first asked for and is shared by all who ask again, so rules fetch what they
need and still run side by side. No read raises: None means "could not be read" and is recorded in
`unseen`, while an empty object or list means "is not there".
"""

import asyncio
import builtins
from collections.abc import Awaitable, Callable, Hashable
from typing import TYPE_CHECKING, Any

from agent.cluster.client import Cluster
from agent.cluster.connection import ApiError
from agent.cluster.events import last_seen
from agent.cluster.logs.digest import Digest
from agent.cluster.logs.reader import read_log
from agent.cluster.objects import Object, dig, name_of
from agent.diagnosis.concern import Concern
from agent.diagnosis.verdict import Verdict
from agent.errors import UserError
from agent.i18n import t
from agent.redaction import Redactor

if TYPE_CHECKING:
    from agent.diagnosis.case import Case

type Examiner = Callable[[Inquiry, Object, int], Awaitable[Verdict]]
READ_SECONDS = 6.0
TOTAL_SECONDS = 20.0
_PAGE = 300


def namespace_of(obj: Object) -> str:
    return str(obj["metadata"].get("namespace", ""))


def why_unread(what: str, error: Exception) -> str:
    if isinstance(error, TimeoutError):
        reason = t("timed out")
    elif isinstance(error, ApiError) and error.status == 403:
        reason = t("forbidden")
    else:
        reason = str(error)
    return f"{what}: {reason}"


class Inquiry:
    def __init__(self, cluster: Cluster, examiner: Examiner, concern: Concern) -> None:
        self.cluster = cluster
        self.concern = concern
        self.cases: builtins.list[Case] = []
        """The workloads opened so far, the one that was asked about first."""
        self.redactor = Redactor()
        self.unseen: dict[str, str] = {}
        self.blind = False
        """Something was unreadable without which health cannot be judged."""
        self._examiner = examiner
        self._examined: set[str] = set()
        self._reads: dict[Hashable, asyncio.Task[Any]] = {}
        self._deadline = asyncio.get_running_loop().time() + TOTAL_SECONDS

    async def examine(self, obj: Object, depth: int) -> Verdict:
        """Follow a relation. `depth` counts dependencies crossed. Each object is examined once."""
        key = f"{obj['kind']}/{namespace_of(obj)}/{name_of(obj)}"
        if key in self._examined:
            return Verdict()
        self._examined.add(key)
        return await self._examiner(self, obj, depth)

    def read[T](
        self, what: str, key: Hashable, fetch: Callable[[], Awaitable[T]], *, spare: float = 0
    ) -> asyncio.Task[T | None]:
        async def guarded() -> T | None:
            limit = min(asyncio.get_running_loop().time() + READ_SECONDS + spare, self._deadline)
            try:
                async with asyncio.timeout_at(limit):
                    return await fetch()
            except (UserError, TimeoutError) as error:
                self.unseen.setdefault(what, why_unread(what, error))
                return None

        if (what, key) not in self._reads:
            self._reads[what, key] = asyncio.create_task(guarded())
        return self._reads[what, key]

    def list(
        self, kind: str, namespace: str = "", *, labels: str = "", fields: str = ""
    ) -> asyncio.Task[builtins.list[Object] | None]:
        return self.read(
            kind.partition(".")[0],
            (namespace, labels, fields),
            lambda: self.cluster.list(kind, namespace, labels=labels, fields=fields),
        )

    async def sample(self, kind: str, namespace: str = "", fields: str = "") -> tuple[Any, bool]:
        """One page of a list that may be huge, and whether that was all of it."""
        page = await self.read(
            kind, (namespace, fields), lambda: self.cluster.page(kind, namespace, fields=fields, limit=_PAGE)
        )
        return (page["items"], not dig(page, "metadata", "continue")) if page else ([], False)

    def find(self, kind: str, name: str, namespace: str = "") -> asyncio.Task[Object | None]:
        async def fetch() -> Object:
            return await self.cluster.find(kind, name, namespace) or {}

        return self.read(f"{kind.partition('.')[0].lower()}/{name}", namespace, fetch)

    async def events(self, obj: Object) -> builtins.list[Object]:
        """Newest first, and none about an earlier object of the same name."""
        if not (namespace := namespace_of(obj)) and not self.cluster.scope.allows("default"):
            return []
        about = f"involvedObject.kind={obj['kind']},involvedObject.name={name_of(obj)}"
        found = await self.list("events", namespace or "default", fields=about) or []
        own = (obj["metadata"].get("uid"), name_of(obj), None)
        return sorted((e for e in found if e["involvedObject"].get("uid") in own), key=last_seen)[::-1]

    async def warnings(self, obj: Object) -> builtins.list[Object]:
        return [event for event in await self.events(obj) if event.get("type") == "Warning"]

    async def log(
        self,
        pod: Object,
        container: str,
        *,
        previous: bool = False,
        since_seconds: int | None = None,
        tail_lines: int | None = None,
    ) -> Digest:
        what = t("the log of {container}", container=f"{name_of(pod)}/{container}")
        digest = await self.read(
            what,
            (namespace_of(pod), previous, since_seconds, tail_lines),
            lambda: read_log(
                self.cluster,
                namespace_of(pod),
                name_of(pod),
                container,
                previous=previous,
                since_seconds=since_seconds,
                tail_lines=tail_lines,
                redactor=self.redactor,
                most_seconds=READ_SECONDS,
            ),
            spare=READ_SECONDS,  # To fetch the end of a log that is too long to read in time.
        )
        if digest and digest.unavailable:
            self.unseen.setdefault(what, f"{what}: {digest.unavailable}")
        elif digest and not digest.complete:
            self.unseen[what] = f"{what}: {t('too long to read whole, so its middle was skipped')}"
        elif digest:
            self.unseen.pop(what, None)
        return digest or Digest(unavailable=what)

    def close(self) -> None:
        for task in self._reads.values():
            task.cancel()
        # Each refers back to this inquiry, which would leave every object read to the cycle collector.
        self._reads.clear()
        self.cases.clear()
