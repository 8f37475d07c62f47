"""Takes one close look at a workload, and brings each channel's record of it up to date."""

import time
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import structlog
from cachetools import LRUCache

from agent.artifacts import Report, Source
from agent.cluster.connection import ApiError
from agent.cluster.kinds import UnknownKind
from agent.cluster.objects import Object, dig
from agent.cluster.scope import Scope
from agent.diagnosis_in_context import diagnose_in_context
from agent.errors import UserError
from agent.i18n import speaking
from bot.operator.annotations import Wishes, one_line, wishes_in
from bot.operator.audience import Audience
from bot.operator.book import Book
from bot.operator.model import ALERT, Alert, Ending, Problem, Subject

if TYPE_CHECKING:
    from bot.app import App

# By group too: a custom resource may share a short name with a built-in kind.
_RESOURCES = {
    "deployment": "deployments.apps",
    "statefulset": "statefulsets.apps",
    "daemonset": "daemonsets.apps",
    "job": "jobs.batch",
    "cronjob": "cronjobs.batch",
}
_NAMESPACE_SECONDS = 5
log = structlog.get_logger()


@dataclass
class Suspicion:
    """What the watcher and Alertmanager hold against a subject."""

    subject: Subject
    alerts: list[Alert]
    unwell: bool | None
    """None where the watcher cannot tell yet, so that what is on record stands."""
    since: float
    """When it became unwell, or well."""
    pod: str = ""
    persistent: bool = False
    """It has been looked at before. A diagnosis that can read too little is believed only then."""


class Examiner:
    def __init__(self, app: App, audience: Audience, book: Book) -> None:
        self._app, self._audience, self._book = app, audience, book
        self._namespaces: LRUCache[str, tuple[float, Wishes]] = LRUCache(maxsize=1000)

    async def change_is_reporting(self, subject: Subject) -> bool:
        return any(
            change.status != "proposed" and (step.namespace, step.target) == subject
            for change in await self._app.changes.ledger.under_way()
            for step in change.steps
        )

    async def examine(self, suspicion: Suspicion) -> bool:
        """False if there is nobody to tell. Raises a UserError when the cluster cannot be read."""
        subject, known = suspicion.subject, self._book.unresolved(suspicion.subject)
        target, absence = await self._fetch(suspicion)
        wishes = wishes_in(target).over(await self._namespace_wishes(subject.namespace))
        for_alert = bool(suspicion.alerts) or any(problem.alerts for problem in known.values())
        wanted = self._audience.channels(subject.namespace, wishes.channel, for_alert=for_alert)
        if wanted and known and not target and subject.kind != ALERT:
            # The annotation that chose its channel cannot be read now, so it stays where it is.
            wanted = [channel for channel in known if self._audience.may_see(channel, subject.namespace)]
        channels = [] if wishes.muted else wanted
        if suspicion.alerts and not (channels or wishes.muted):
            log.warning("no channel may see this alert", alert=suspicion.alerts[0].name, **subject._asdict())
        for channel in known.keys() - set(channels):
            await self._book.end(channel, subject, "unwatched", time.time())
        for channel in channels:
            with speaking(self._audience.language(channel)):
                problem = await self._problem(channel, suspicion, target, wishes, known.get(channel))
            if problem:
                await self._book.record(channel, problem)
            elif old := known.get(channel):
                ending: Ending = absence if absence and old.failing else "recovered"
                await self._book.end(channel, subject, ending, time.time() if old.alerts else suspicion.since)
        return bool(channels)

    async def _problem(
        self, channel: str, suspicion: Suspicion, target: Object | None, wishes: Wishes, old: Problem | None
    ) -> Problem | None:
        was_failing = bool(old and old.failing) and suspicion.unwell is not False
        report = await self._diagnose(channel, target) if suspicion.unwell or suspicion.alerts else None
        findings = [finding for finding in report.findings if not finding.minor] if report else []
        blind = bool(findings) and findings[0].code == "unseen"
        failing = was_failing or bool(suspicion.unwell and findings and (suspicion.persistent or not blind))
        if not (failing or suspicion.alerts):
            return None
        # Between two crashes, or while a fix rolls out, the cause that was found is still the news.
        if old and old.report and (not report or blind or (was_failing and not findings)):
            # Its fix is not: after one rollback, a second would bring the fault back.
            unfixed = [finding.model_copy(update={"fix": None}) for finding in old.report.findings]
            report = old.report.model_copy(update={"findings": unfixed})
        runbook = await self._runbook(channel, wishes, suspicion.alerts)
        return Problem(
            subject=suspicion.subject,
            since=suspicion.since if suspicion.unwell else time.time(),
            failing=failing,
            report=report and report.model_copy(update={"runbook": None}),
            alerts=suspicion.alerts,
            owner=one_line(wishes.owner, 80),
            runbook=runbook or (report.runbook if report else None) or (old.runbook if old else None),
        )

    async def _diagnose(self, channel: str, target: Object | None) -> Report | None:
        """With the channel's own scope, so that a dependency is followed only where the channel may look."""
        app = self._app
        cluster = app.cluster.within(self._audience.reads(channel))
        return (
            await diagnose_in_context(cluster, app.changes, app.knowledge, channel, target)
            if target
            else None
        )

    async def _fetch(self, suspicion: Suspicion) -> tuple[Object | None, Ending | None]:
        """The object to diagnose, or else how it has gone from view, where that is known."""
        subject = suspicion.subject
        if subject.kind == ALERT:
            return None, None
        cluster = self._app.cluster.within(Scope(namespaces=(subject.namespace,)))
        kind, name = ("pods", suspicion.pod) if suspicion.pod else (subject.kind, subject.name)
        try:
            found = await cluster.find(_RESOURCES.get(kind, kind), name, subject.namespace)
            if found and suspicion.pod and subject.kind in _RESOURCES and _has_built_in_owner(found):
                # Pods outlive a deleted workload for a moment, and lack the annotations that it had.
                with suppress(ApiError):
                    found = await cluster.find(_RESOURCES[subject.kind], subject.name, subject.namespace)
        except UserError as error:
            # An alert is news even when the cluster cannot be read, and a recovery needs no reading.
            if suspicion.unwell and not suspicion.alerts and not isinstance(error, UnknownKind):
                raise
            return None, "unwatched" if isinstance(error, ApiError) and error.status == 403 else None
        return found, None if found else "deleted"

    async def _namespace_wishes(self, namespace: str) -> Wishes:
        """Empty where the bot has only a Role. Through an outage, the last that were read still hold."""
        fresh_until, wishes = self._namespaces.get(namespace, (0, Wishes()))
        if namespace and time.monotonic() >= fresh_until:
            with suppress(UserError):
                cluster = self._app.cluster.within(Scope(namespaces=(namespace,)))
                wishes = wishes_in(await cluster.find("namespaces", namespace))
            self._namespaces[namespace] = time.monotonic() + _NAMESPACE_SECONDS, wishes
        return wishes

    async def _runbook(self, channel: str, wishes: Wishes, alerts: list[Alert]) -> Source | None:
        """A page of the knowledge base if there is one. An address is never fetched, and is shown in full."""
        names = [one_line(wishes.runbook, 500)]
        for alert in alerts[:3]:
            names += alert.runbook_url, alert.name
        for name in filter(None, names):
            if page := await self._app.knowledge.page_for(name, channel):
                return page
        address = next((name for name in names if name.startswith(("https://", "http://"))), None)
        return Source(title=address, location=address) if address else None


def _has_built_in_owner(pod: Object) -> bool:
    owners = dig(pod, "metadata", "ownerReferences", default=[])
    return any(owner["apiVersion"] == "apps/v1" for owner in owners)
