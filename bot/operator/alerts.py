"""The alerts that are firing, by the workload that each is about. The webhook stores them, on any replica."""

import asyncio
import time
from contextlib import suppress

from agent.cluster.client import Cluster
from agent.cluster.scope import Scope
from agent.errors import UserError
from bot.operator.model import ALERT, Alert, Subject
from bot.operator.signs import workload_behind
from bot.operator.store import Store

_BATCH = 20
_LOOKUP_SECONDS = 3


class Alerts:
    def __init__(self, store: Store, cluster: Cluster, expiry_seconds: float) -> None:
        self._store = store
        self._cluster = cluster
        self._expiry_seconds = expiry_seconds
        self._subjects: dict[str, Subject] = {}
        self._firing: dict[Subject, dict[str, Alert]] = {}

    def about(self, subject: Subject) -> list[Alert]:
        return sorted(self._firing.get(subject, {}).values(), key=lambda alert: (alert.name, alert.id))

    async def refresh(self) -> set[Subject]:
        """Catch up with the database, and say whose alerts have changed."""
        ids = await self._store.firing(time.time() - self._expiry_seconds)
        new, added = list(ids - self._subjects.keys()), []
        for start in range(0, len(new), _BATCH):
            batch = await self._store.alerts(new[start : start + _BATCH])
            added += await asyncio.gather(*map(self._placed, batch))
        changed = set()
        for alert in added:
            subject = self._subjects[alert.id] = Subject(alert.namespace, alert.target)
            self._firing.setdefault(subject, {})[alert.id] = alert
            changed.add(subject)
        for alert_id in self._subjects.keys() - ids:
            changed.add(subject := self._subjects.pop(alert_id))
            del self._firing[subject][alert_id]
            if not self._firing[subject]:
                del self._firing[subject]
        return changed

    async def _placed(self, alert: Alert) -> Alert:
        """The target is stored, because the pod that led to it may be gone when another replica asks."""
        if not alert.target:
            alert.target = await self._workload_of(alert) or f"{ALERT}/{alert.name}"
            await self._store.save_alert(alert)
        return alert

    async def _workload_of(self, alert: Alert) -> str:
        cluster, target = self._cluster.within(Scope(namespaces=(alert.namespace,))), alert.about
        with suppress(UserError, TimeoutError):
            async with asyncio.timeout(_LOOKUP_SECONDS):
                for kind, resource in (("pod/", "pods"), ("job/", "jobs.batch")):
                    if target.startswith(kind):
                        found = await cluster.find(resource, target.removeprefix(kind), alert.namespace)
                        target = workload_behind(found) if found else ""
        return target
