"""Tells the API server about one pod: its events, then its latest status. It outlasts a server restart."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial

from bot.sandbox.api import APPLY, FAILURES, STRATEGIC, Api, ApiError, Json, timestamp


async def persist(request: Callable[[], Awaitable[Json]]) -> Json | None:
    """Repeat a request until the server answers. None if it refuses: the object is gone, or going."""
    while True:
        try:
            return await request()
        except FAILURES as error:
            if isinstance(error, ApiError) and error.status < 500 and error.status != 429:
                return None
        await asyncio.sleep(0.3)


class Reporter:
    def __init__(self, api: Api, pod: Json, status: Callable[[], Json]) -> None:
        self._api, self._status = api, status
        self._identity = {key: pod["metadata"][key] for key in ("name", "namespace", "uid")}
        self._node = pod["spec"]["nodeName"]
        self._root = f"/api/v1/namespaces/{self._identity['namespace']}"
        self._path = f"{self._root}/pods/{self._identity['name']}"
        self._events: dict[tuple[str, str, str], Json] = {}
        self._unsent: list[Json] = []
        self._sent_status: Json | None = None
        self._due = asyncio.Event()

    def changed(self) -> None:
        self._due.set()

    def event(self, kind: str, reason: str, message: str, field_path: str = "") -> None:
        """A repeat raises the count of the first, as the kubelet's do."""
        first = {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"name": f"{self._identity['name'][:230]}.{time.time_ns():x}"},
            "involvedObject": {"apiVersion": "v1", "kind": "Pod", "fieldPath": field_path, **self._identity},
            "type": kind,
            "reason": reason,
            "message": message,
            "source": {"component": "kubelet", "host": self._node},
            "reportingComponent": "kubelet",
            "reportingInstance": self._node,
            "firstTimestamp": timestamp(),
            "count": 0,
        }
        event = self._events.setdefault((field_path, reason, message), first)
        event.update(count=event["count"] + 1, lastTimestamp=timestamp())
        if event not in self._unsent:
            self._unsent.append(event)
        self.changed()

    async def run(self) -> None:
        while True:
            await self._due.wait()
            self._due.clear()
            await self.flush()

    async def flush(self) -> None:
        # Taken first, so that a status is never seen before the events that explain it.
        status = self._status()
        while self._unsent:
            event = self._unsent.pop(0)
            path = f"{self._root}/events/{event['metadata']['name']}"
            await persist(partial(self._api.request, "PATCH", path, event, APPLY, fieldManager="kubelet"))
        if status != self._sent_status:
            # The UID keeps the status off a newer pod of the same name.
            patch = {"metadata": {"uid": self._identity["uid"]}, "status": status}
            path = f"{self._path}/status"
            await persist(partial(self._api.request, "PATCH", path, patch, STRATEGIC, fieldManager="kubelet"))
            self._sent_status = status

    async def confirm_deletion(self) -> None:
        await self.flush()
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": self._identity["uid"]}}
        await persist(partial(self._api.request, "DELETE", self._path, options))
