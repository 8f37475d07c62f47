"""Decides when each workload gets a close look.

It works by level: an event only marks a subject, and what is done follows from how that subject is now.
Looks are few at a time and spaced out, so that hundreds of failures leave room for people's questions.
"""

import asyncio
import time
from dataclasses import dataclass, field

import structlog
from sqlalchemy.exc import SQLAlchemyError

from agent.errors import UserError
from bot.operator.alerts import Alerts
from bot.operator.book import Book
from bot.operator.config import IncidentSettings
from bot.operator.examiner import Examiner, Suspicion
from bot.operator.model import Subject
from bot.operator.signs import Sight
from bot.operator.watcher import Watcher

_PARALLEL_LOOKS = 4
_LOOK_SHARE = 0.25
"""Of the time, in a flood. So looks thin out when this process or the API server is slow."""
_SHORTEST_SPACING, _LONGEST_SPACING = 0.1, 0.5
_IDLE_SECONDS = 0.25
_FIRST_PAUSE = 2.0
_UNDECIDED_PAUSE = 30
_LONGEST_PAUSE = 300
_OLD_NEWS_SECONDS = 86400
"""A Job that failed longer ago than this opens no incident."""
log = structlog.get_logger()


@dataclass(slots=True)
class _Track:
    sight: Sight = field(default_factory=Sight)
    unwell_since: float = 0
    """It outlasts a moment of health, as a crash loop has, and is cleared by a recovery."""
    well_since: float = 0
    looked_at: float = 0
    looks: int = 0
    pause: float = _FIRST_PAUSE
    changed: bool = False
    edited: bool = False
    unheard: bool = False
    """It is muted, or has no channel."""
    alerted: bool = False
    """Its alerts have changed since the last look."""


class Reconciler:
    def __init__(
        self, settings: IncidentSettings, watcher: Watcher, alerts: Alerts, book: Book, examiner: Examiner
    ) -> None:
        self._settings = settings
        self._watcher, self._alerts, self._book, self._examiner = watcher, alerts, book, examiner
        self._tracks: dict[Subject, _Track] = {}
        self._due: dict[Subject, float] = {}
        self._looking: set[Subject] = set()
        self._spacing = _SHORTEST_SPACING

    def alerted(self, subjects: set[Subject]) -> None:
        for subject in subjects:
            self._tracks.setdefault(subject, _Track()).alerted = True
            self._observe(subject)

    async def run(self) -> None:
        self._watcher.changed.update(self._book.subjects())
        async with asyncio.TaskGroup() as group:
            while True:
                while self._watcher.changed:
                    self._observe(self._watcher.changed.pop())
                subject = self._next()
                if subject and len(self._looking) < _PARALLEL_LOOKS:
                    self._looking.add(subject)
                    del self._due[subject]
                    group.create_task(self._look(subject))
                await asyncio.sleep(self._spacing if subject else _IDLE_SECONDS)

    def _next(self) -> Subject | None:
        """What has not been looked at yet goes first."""
        now, tracks = time.time(), self._tracks
        due = [subject for subject, at in self._due.items() if at <= now]
        known = set(filter(self._watcher.knows, {subject.namespace for subject in due}))
        ready = (subject for subject in due if subject.namespace in known or tracks[subject].alerted)
        return min(
            ready, key=lambda s: (not tracks[s].alerted, tracks[s].looks > 0, self._due[s]), default=None
        )

    def _observe(self, subject: Subject) -> None:
        now, sight, on_record = time.time(), self._watcher.sight(subject), self._book.unresolved(subject)
        if not (sight.unwell or on_record or subject in self._tracks):
            return
        track = self._tracks.setdefault(subject, _Track())
        track.changed |= sight != track.sight
        if sight.intent != track.sight.intent:
            track.pause, track.edited = _FIRST_PAUSE, True
        old_news = 0 < sight.ended_at < now - _OLD_NEWS_SECONDS and not on_record
        if sight.unwell and not old_news:
            # A rollout that has just replaced another pod is getting somewhere.
            progress = sight.updated > track.sight.updated and not on_record
            track.unwell_since, track.well_since = (not progress and track.unwell_since) or now, 0
        elif not track.well_since:
            track.well_since = now
        track.sight = sight
        self._schedule(subject)

    def _schedule(self, subject: Subject) -> None:
        if subject in self._looking:
            return
        track, on_record = self._tracks[subject], self._book.unresolved(subject)
        failing = any(problem.failing for problem in on_record.values())
        if track.alerted or (track.edited and failing):
            due = track.looked_at + _FIRST_PAUSE / 2
        elif not track.well_since:
            decided = failing or track.unheard
            pause = track.pause if track.changed else _LONGEST_PAUSE
            if not decided:
                pause = _FIRST_PAUSE if track.changed else min(track.pause, _UNDECIDED_PAUSE)
            grace = 0 if on_record else self._settings.grace_seconds
            due = max(track.unwell_since + grace, track.looked_at + pause)
        elif self._alerts.about(subject) and not (failing or track.unwell_since):
            due = track.looked_at + _LONGEST_PAUSE
        elif on_record or track.unwell_since:
            due = max(track.well_since + self._settings.recovery_seconds, track.looked_at + _FIRST_PAUSE / 2)
        else:
            del self._tracks[subject]
            self._due.pop(subject, None)
            return
        if track.well_since and not (on_record or track.alerted or self._alerts.about(subject)):
            self._settle_quietly(subject, due)
        else:
            self._due[subject] = due

    def _settle_quietly(self, subject: Subject, at: float) -> None:
        """Most suspicions pass with nothing on record. Forgetting those needs no look, and waits for none."""
        track = self._tracks[subject]
        well_since = track.well_since
        self._due.pop(subject, None)

        def forget() -> None:
            untouched = self._tracks.get(subject) is track and track.well_since == well_since
            if untouched and subject not in self._due and subject not in self._looking:
                del self._tracks[subject]

        asyncio.get_running_loop().call_later(at - time.time(), forget)

    async def _look(self, subject: Subject) -> None:
        track, now = self._tracks[subject], time.time()
        alerted = track.alerted
        track.alerted = track.changed = track.edited = False
        try:
            unwell = await self._verdict(subject, track, now)
            alerts = self._alerts.about(subject)
            if unwell or alerts or self._book.unresolved(subject):
                since = (track.unwell_since if unwell else track.well_since) or now
                suspicion = Suspicion(subject, alerts, unwell, since, track.sight.pod, track.looks > 1)
                track.unheard = not await self._examiner.examine(suspicion)
                track.looks += 1
            if unwell is False and track.well_since:
                track.unwell_since, track.looks, track.pause = 0, 0, _FIRST_PAUSE
        except SQLAlchemyError:
            raise  # Memory may now be ahead of the database, so this replica must start afresh.
        except Exception as error:
            log.warning(
                "workload not examined",
                error=str(error),
                exc_info=not isinstance(error, UserError),
                **subject._asdict(),
            )
            track.alerted, track.changed = track.alerted or alerted, True
        track.looked_at, track.pause = time.time(), min(1.5 * track.pause, _LONGEST_PAUSE)
        self._spacing = min(max((track.looked_at - now) / _LOOK_SHARE, _SHORTEST_SPACING), _LONGEST_SPACING)
        self._looking.discard(subject)
        self._schedule(subject)

    async def _verdict(self, subject: Subject, track: _Track, now: float) -> bool | None:
        """Whether the watcher holds it to be unwell, or None if it is too early to say."""
        if not self._watcher.knows(subject.namespace):
            return None
        if track.well_since:
            return None if now < track.well_since + self._settings.recovery_seconds else False
        if self._book.unresolved(subject) or self._alerts.about(subject):
            return True
        if await self._examiner.change_is_reporting(subject):
            track.unwell_since = now
            return None
        return now >= track.unwell_since + self._settings.grace_seconds or None
