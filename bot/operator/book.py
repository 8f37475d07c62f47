"""Decides which card a problem belongs on. It is the watching replica's copy of what SQL holds.

In order: the card that the problem is already on, the one that it left a short while ago, an open one
with the same cause, a new one while the channel is under its cap, and else the channel's digest.
"""

import asyncio
import secrets
import time

import structlog

from bot.operator.config import IncidentSettings
from bot.operator.model import Ending, Incident, Problem, Subject
from bot.operator.store import Store

CAP_SECONDS = 300
log = structlog.get_logger()


class Book:
    def __init__(self, store: Store, settings: IncidentSettings) -> None:
        self.incidents: dict[str, Incident] = {}
        self.stale: set[str] = set()
        """Incidents whose cards may be out of date."""
        self.writing = asyncio.Lock()
        """Held from a change in memory until it is stored, so that no card shows what a crash would lose."""
        self._store = store
        self._settings = settings
        self._latest: dict[Subject, dict[str, Incident]] = {}

    async def load(self) -> None:
        for incident in await self._store.current(self._forget_before()):
            self.incidents[incident.id] = incident
            self.stale.add(incident.id)
            for subject in incident.problems:
                if incident.channel not in self.unresolved(subject):
                    self._latest.setdefault(subject, {})[incident.channel] = incident

    def subjects(self) -> list[Subject]:
        return [subject for subject in self._latest if self.unresolved(subject)]

    def unresolved(self, subject: Subject) -> dict[str, Problem]:
        """By channel."""
        found = {channel: one.problems[subject] for channel, one in self._latest.get(subject, {}).items()}
        return {channel: problem for channel, problem in found.items() if not problem.ending}

    async def record(self, channel: str, problem: Problem) -> None:
        async with self.writing:
            subject = problem.subject
            if known := self.unresolved(subject).get(channel):
                if known.gist == problem.gist:
                    return
                incident, problem.since = self._latest[subject][channel], known.since
            else:
                incident = self._card_for(channel, problem)
                if incident.problems and not incident.is_open:
                    incident.reopenings, incident.since = incident.reopenings + 1, problem.since
                self._latest.setdefault(subject, {})[channel] = self.incidents[incident.id] = incident
                log.info("problem opened", incident=incident.id, channel=channel, **subject._asdict())
            await self._put(incident, problem)

    async def end(self, channel: str, subject: Subject, ending: Ending, at: float) -> None:
        async with self.writing:
            incident = self._latest[subject][channel]
            problem = incident.problems[subject]
            ended = problem.model_copy(update={"ending": ending, "ended_at": max(at, problem.since)})
            log.info("problem ended", incident=incident.id, ending=ending, **subject._asdict())
            await self._put(incident, ended)

    async def drawn(self, incident: Incident) -> None:
        async with self.writing:
            await self._store.save(incident, closed=not incident.is_open and incident.id not in self.stale)

    def forget_old(self) -> None:
        before = self._forget_before()
        for incident in list(self.incidents.values()):
            if not incident.is_open and incident.ended_at < before and incident.id not in self.stale:
                del self.incidents[incident.id]
        for subject, cards in list(self._latest.items()):
            self._latest[subject] = {
                channel: one for channel, one in cards.items() if one.id in self.incidents
            }
            if not self._latest[subject]:
                del self._latest[subject]

    async def _put(self, incident: Incident, problem: Problem) -> None:
        incident.problems[problem.subject] = problem
        self.stale.add(incident.id)
        await self._store.save(incident, problem)

    def _card_for(self, channel: str, problem: Problem) -> Incident:
        now = time.time()
        if last := self._latest.get(problem.subject, {}).get(channel):
            lately = now - last.problems[problem.subject].ended_at < self._settings.reopen_seconds
            # A line that comes back in an old digest would be seen by nobody.
            if (lately and not last.is_digest) or now < last.attention.muted_until:
                return last
        here = [incident for incident in self.incidents.values() if incident.channel == channel]
        for incident in here:
            if not incident.is_digest and any(other.cause == problem.cause for other in incident.unresolved):
                return incident
        recent = [incident for incident in here if now - incident.posted_at < CAP_SECONDS]
        capped = sum(not incident.is_digest for incident in recent) >= self._settings.max_cards
        if capped and (digest := next((incident for incident in recent if incident.is_digest), None)):
            return digest
        return Incident(
            id=secrets.token_hex(4), channel=channel, is_digest=capped, posted_at=now, since=problem.since
        )

    def _forget_before(self) -> float:
        return time.time() - max(CAP_SECONDS, self._settings.reopen_seconds, self._settings.mute_seconds)
