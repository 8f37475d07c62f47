"""Keeps each incident's card, its thread and the agent's knowledge of it in step with the record.

An edit notifies nobody, so the thread also hears when an incident ends, comes back or outlasts a mute.
Those replies are rationed, and the card is right without them.
"""

import asyncio
import time
from collections import Counter, deque
from typing import TYPE_CHECKING

import structlog

from agent.diagnosis.text import report_text
from agent.i18n import speaking
from agent.origin import Place
from bot.cards.incident import incident_card, news_card, problem_line
from bot.operator.audience import Audience, Board
from bot.operator.book import Book
from bot.operator.model import Incident, fingerprint
from bot.platform import Undeliverable

if TYPE_CHECKING:
    from bot.app import App

_TICK_SECONDS = 0.1
_REPLIES_PER_MINUTE = 4
_REOPENINGS_ANNOUNCED = 3
_LONGEST_EDIT_PAUSE = 5
"""The more problems a card has, the longer between its edits: answers to people use the same rate limit."""
_LONGEST_RETRY_PAUSE = 60
_TURN_SECONDS = 1
_PROBLEMS_TOLD = 30
log = structlog.get_logger()


class Announcer:
    def __init__(self, app: App, audience: Audience, board: Board, book: Book) -> None:
        self._app, self._audience, self._board, self._book = app, audience, board, book
        self._drawing: set[str] = set()
        self._muted: set[str] = set()
        self._failures: Counter[str] = Counter()
        self._replies: dict[str, deque[float]] = {}

    async def run(self) -> None:
        book = self._book
        async with asyncio.TaskGroup() as group:
            while True:
                for incident_id in self._muted.copy():
                    incident = book.incidents.get(incident_id)
                    if not incident or incident.attention.muted_until <= time.time():
                        self._muted.discard(incident_id)
                        book.stale.add(incident_id)
                book.stale &= book.incidents.keys()
                for incident_id in book.stale - self._drawing:
                    self._drawing.add(incident_id)
                    group.create_task(self._keep_up(book.incidents[incident_id]))
                await asyncio.sleep(_TICK_SECONDS)

    async def _keep_up(self, incident: Incident) -> None:
        pause = min(0.5 * (len(incident.problems) - 1), _LONGEST_EDIT_PAUSE)
        try:
            with speaking(self._audience.language(incident.channel)):
                await self._draw(incident)
            del self._failures[incident.id]
        except Exception as error:
            log.warning("incident card not shown", incident=incident.id, error=repr(error))
            self._book.stale.add(incident.id)
            self._failures[incident.id] += 1
            pause = min(self._failures[incident.id] ** 2, _LONGEST_RETRY_PAUSE)
        await asyncio.sleep(pause)
        self._drawing.discard(incident.id)

    async def _draw(self, incident: Incident) -> None:
        channel, key = incident.channel, f"incident:{incident.id}"
        async with self._book.writing:
            self._book.stale.discard(incident.id)
            # The rules may have narrowed since it opened.
            visible = {
                s: p for s, p in incident.problems.items() if self._audience.may_see(channel, s.namespace)
            }
            view = incident.model_copy(update={"problems": visible})
        if view.attention.muted_until > time.time():
            self._muted.add(incident.id)
        if not await self._board.reaches(channel):
            if view.is_open or incident.thread:
                raise Undeliverable(
                    f"{channel} is shared with outsiders, or its platform is off or not answering"
                )
        elif visible or incident.thread:
            mute_seconds = self._app.settings.config.incidents.mute_seconds
            card = incident_card(
                view, self._app.changes.identity.name, self._audience.people(channel), mute_seconds
            )
            if (shown := fingerprint(card)) != incident.shown:
                incident.thread = await self._board.show(key, self._board.place(channel), card)
                if view.is_open and not incident.thread:
                    raise Undeliverable(f"{channel} refused the card: is the bot a member?")
                # A card that is new says it all.
                incident.announced = incident.announced if incident.shown else view.phase
                incident.shown = shown
            if incident.thread and visible:
                thread = self._board.place(channel, incident.thread)
                await self._tell_agent(view, thread)
                await self._reply(incident, view, thread)
        await self._book.drawn(incident)

    async def _reply(self, incident: Incident, view: Incident, thread: Place) -> None:
        now, muted_until = time.time(), view.attention.muted_until
        if now < muted_until:
            return
        reminder = view.is_open and muted_until > incident.reminded_at
        if (reminder or view.phase != incident.announced) and self._may_reply(view):
            key = f"incident:{incident.id}:{muted_until if reminder else view.phase}"
            await self._board.show(key, thread, news_card(view, after_mute=reminder))
        incident.announced, incident.reminded_at = view.phase, max(incident.reminded_at, muted_until)

    async def _tell_agent(self, incident: Incident, thread: Place) -> None:
        """Between turns: a running turn would write the history back without it."""
        async with self._app.database.locks.attempt(f"lane:{thread.conversation}") as idle:
            if idle:
                key = f"incident:{incident.id}:{incident.phase}"
                await self._app.agent.tell(thread.conversation, key, _briefing(incident))
        if not idle:
            self._book.stale.add(incident.id)
            await asyncio.sleep(_TURN_SECONDS)

    def _may_reply(self, incident: Incident) -> bool:
        now = time.monotonic()
        sent = self._replies.setdefault(incident.channel, deque(maxlen=_REPLIES_PER_MINUTE))
        if incident.reopenings > _REOPENINGS_ANNOUNCED or (len(sent) == sent.maxlen and now - sent[0] < 60):
            return False
        sent.append(now)
        return True


def _briefing(incident: Incident) -> str:
    """For the model."""
    problems = incident.unresolved or list(incident.problems.values())
    state = "still open" if incident.is_open else "over"
    lines = [
        f"This thread is about incident {incident.id}, which is {state}. A message that names no workload "
        f"means the {len(problems)} listed here. This was gathered earlier: diagnose again for the present state.",
        *map(problem_line, problems[:_PROBLEMS_TOLD]),
    ]
    if incident.is_open and not incident.is_digest:
        first = problems[0]
        lines += [f"Alert {a.name}: {a.summary} ({a.labels})" for a in first.alerts[:5]]
        if first.report:
            lines.append(report_text(first.report.model_copy(update={"runbook": first.runbook})))
        elif first.runbook:
            lines.append(f"Runbook: {first.runbook.title} ({first.runbook.location})")
    return "\n".join(lines)
