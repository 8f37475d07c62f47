"""Follows workloads and pods with list and watch, and says which have changed.

A feed is one kind in one namespace, or in all where a pattern is watched and RBAC allows it. It resumes
a dropped watch from its last version, and lists again after a 410, after an outage and at each resync.
While a feed is down its namespace is unknown, which is neither healthy nor unhealthy. A feed that RBAC
keeps refusing is given up for lost, so that its incidents do not stay open for ever.
"""

import asyncio
import random
import time
from contextlib import aclosing, suppress
from typing import Literal

import structlog

from agent.cluster.client import Cluster
from agent.cluster.connection import ApiError
from agent.cluster.objects import Object, dig, name_of
from agent.cluster.scope import Scope
from agent.errors import UserError
from bot.operator.model import Subject
from bot.operator.signs import PODS, READERS, Sight, Sign, sight_of

_PAGE = 200
_WATCH_SECONDS = 240
_LONGEST_PAUSE = 5
_REFUSED_PAUSE = 30
_REFUSALS_DOUBTED = 3
"""A server that is starting refuses everyone until it has read its roles."""
_REFUSALS_UNTIL_LOST = 7
_NAMESPACES_SECONDS = 30
_PARALLEL_LISTS = 4
EVERYWHERE = ""
log = structlog.get_logger()


class Watcher:
    def __init__(self, cluster: Cluster, scope: Scope, resync_seconds: float) -> None:
        self.scope = scope
        self.changed: set[Subject] = set()
        """The reader empties it."""
        self.resync_seconds = resync_seconds
        self.listing = asyncio.Semaphore(_PARALLEL_LISTS)
        # Across all namespaces the server cannot match a pattern, so `_Feed` does.
        self.cluster = cluster.within(Scope(namespaces=("*",)))
        self._signs: dict[Subject, dict[tuple[str, str], Sign]] = {}
        self._feeds: dict[str, list[_Feed]] = {}
        self._planned = False

    async def run(self) -> None:
        tasks: dict[str, list[asyncio.Task[None]]] = {}
        async with asyncio.TaskGroup() as group:
            while True:
                try:
                    places = await places_to_watch(self.cluster, self.scope)
                except UserError as error:
                    log.warning("namespaces to watch are unknown", error=str(error))
                    await asyncio.sleep(_LONGEST_PAUSE)
                    continue
                for place in tasks.keys() - places:
                    for task, feed in zip(tasks.pop(place), self._feeds.pop(place), strict=True):
                        task.cancel()
                        feed.forget(set(feed.targets))
                for place in places - tasks.keys():
                    self._feeds[place] = [_Feed(self, kind, place) for kind in READERS]
                    tasks[place] = [group.create_task(feed.follow()) for feed in self._feeds[place]]
                self._planned = True
                await asyncio.sleep(_NAMESPACES_SECONDS)

    def knows(self, namespace: str) -> bool:
        """Whether what is held of this namespace is current. Of one that is not watched, nothing is held."""
        feeds = self._feeds.get(namespace) or self._feeds.get(EVERYWHERE)
        if not feeds or not self.scope.allows(namespace):
            return self._planned
        states = {feed.state for feed in feeds}
        return "down" not in states and ("live" in states or "refused" not in states)

    def sight(self, subject: Subject) -> Sight:
        return sight_of(self._signs.get(subject, {}).items())

    def note(self, subject: Subject, source: tuple[str, str], sign: Sign | None) -> None:
        signs = self._signs.setdefault(subject, {})
        if signs.get(source) != sign:
            self.changed.add(subject)
        if sign:
            signs[source] = sign
        else:
            signs.pop(source, None)
        if not signs:
            del self._signs[subject]


async def places_to_watch(cluster: Cluster, scope: Scope) -> set[str]:
    """A pattern needs the right to watch all namespaces, or else to list them. Names need neither."""
    if len(scope.named) < len(scope.namespaces):
        if await cluster.can("watch", PODS):
            return {EVERYWHERE}
        if await cluster.can("list", "namespaces"):
            return {*scope.named, *await cluster.within(scope).namespaces()}
    return set(scope.named)


class _Feed:
    def __init__(self, watcher: Watcher, kind: str, place: str) -> None:
        self.state: Literal["down", "live", "refused", "lost"] = "down"
        self.targets: dict[tuple[str, str], str] = {}
        """For each namespace and name that has a sign, the workload that it speaks for."""
        self._watcher, self._kind, self._place = watcher, kind, place
        self._version = ""
        self._resync_at = 0.0
        self._refusals = 0

    async def follow(self) -> None:
        failures = 0
        while True:
            started = time.monotonic()
            try:
                if not self._version or started >= self._resync_at:
                    await self._list()
                await self._watch()
                failures = self._refusals = 0
            except Exception as error:
                lasted = self.state == "live" and time.monotonic() - started > _LONGEST_PAUSE
                failures = 1 if lasted else failures + 1
                self._failed(error, failures)
            pause = min(0.1 * 2 ** min(failures, 8), _LONGEST_PAUSE)
            refused = self.state in ("refused", "lost")
            await asyncio.sleep((_REFUSED_PAUSE if refused else pause) * random.uniform(0.5, 1))

    def _failed(self, error: Exception, failures: int) -> None:
        status = error.status if isinstance(error, ApiError) else None
        if status == 0 and failures == 1 and self._version:
            return  # Only the connection dropped, so the watch can resume.
        if failures == 2:
            log.warning("watch interrupted", kind=self._kind, namespace=self._place, error=str(error))
        self._refusals = self._refusals + 1 if status == 403 else 0
        if self._refusals < _REFUSALS_UNTIL_LOST:
            self.state = "refused" if self._refusals > _REFUSALS_DOUBTED else "down"
        elif self.state == "live":  # It may list but not watch, so what it holds is fresh.
            self.state = "refused"
        else:
            self.state = "lost"
            self.forget(set(self.targets))
        # Only a list shows that the server is back: a watch with nothing to say is silent.
        self._version = ""

    def forget(self, names: set[tuple[str, str]]) -> None:
        for namespace, name in names:
            if target := self.targets.pop((namespace, name), None):
                self._watcher.note(Subject(namespace, target), (self._kind, name), None)

    async def _list(self) -> None:
        missing, cursor = set(self.targets), None
        async with self._watcher.listing:
            while cursor != "":
                page = await self._watcher.cluster.page(
                    self._kind, self._place, limit=_PAGE, cursor=cursor or ""
                )
                missing -= {self._take(item) for item in page["items"]}
                cursor = dig(page, "metadata", "continue", default="")
        self.forget(missing)
        self._version = page["metadata"]["resourceVersion"]
        self._resync_at = time.monotonic() + self._watcher.resync_seconds * random.uniform(0.9, 1.1)
        self.state = "live"

    async def _watch(self) -> None:
        seconds = max(1, int(min(_WATCH_SECONDS, self._resync_at - time.monotonic() + 1)))
        events = self._watcher.cluster.watch(self._kind, self._place, self._version, seconds=seconds)
        async with aclosing(events):
            async for event, obj in events:
                if event == "DELETED":
                    self.forget({(obj["metadata"]["namespace"], name_of(obj))})
                elif event != "BOOKMARK":
                    self._take(obj)
                self._version = obj["metadata"]["resourceVersion"]

    def _take(self, obj: Object) -> tuple[str, str]:
        key = namespace, name = obj["metadata"]["namespace"], name_of(obj)
        sign = None
        # One object of a shape that nobody expected must not end the watch of all the others.
        with suppress(KeyError, TypeError, ValueError):
            sign = READERS[self._kind](obj) if self._watcher.scope.allows(namespace) else None
        if not sign or self.targets.get(key) != sign.target:
            self.forget({key})
        if sign:
            self.targets[key] = sign.target
            self._watcher.note(Subject(namespace, sign.target), (self._kind, name), sign)
        return key
