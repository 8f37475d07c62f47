"""Turns a token's requests into the messages and decisions that a chat would send. It grants nothing itself."""

import asyncio
from collections.abc import Callable
from weakref import WeakValueDictionary

from fastapi import HTTPException, Response

from agent.changes.model import Change
from agent.errors import UserError
from agent.i18n import t
from agent.origin import Origin, Place
from bot.app import App
from bot.conversation import Outcome, Watcher
from bot.events import Event
from bot.handlers.http import bodies
from bot.handlers.http.gate import problem, respond
from bot.handlers.http.jobs import Job, Jobs
from bot.platform import Message
from bot.rules import platform_of

_STATUSES = {"error": 422, "denied": 403, "refused": 429, "failed": 500}


class Service:
    def __init__(self, app: App) -> None:
        self.app = app
        self.jobs = Jobs(app.database, app.delivery.background)
        self._queues: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def screened(self, caller: Origin, text: str) -> str:
        if len(text) > (limit := self.app.settings.config.limits.message_characters):
            raise HTTPException(
                413, t("That message is too long. The limit is {count} characters.", count=limit)
            )
        return self.app.conversation.screened(Message(id="", origin=caller, text=text)).text

    async def card_place(self, caller: Origin, channel: str, thread: str = "") -> Place | None:
        """Raises unless the token has access, and may put a card in the channel if one is given."""
        place = Place(platform=platform_of(channel), channel=channel, thread=thread) if channel else None
        await self.app.access.grant(caller, place)
        if place and place.platform not in self.app.platforms:
            raise UserError(
                t(
                    "`{channel}` is on {platform}, which is off.",
                    channel=channel,
                    platform=place.platform.title(),
                )
            )
        return place

    async def visibility(self, caller: Origin) -> Callable[[Change], bool]:
        scope = (await self.app.access.grant(caller)).reads

        def visible(change: Change) -> bool:
            if not change.namespaces:  # A call to another system belongs to whoever asked for it.
                return scope.everything or change.origin.actor == caller.actor
            return all(map(scope.allows, change.namespaces))

        return visible

    async def change(self, caller: Origin, change_id: str) -> Change:
        """One outside the token's scope is answered exactly as one that does not exist."""
        visible = await self.visibility(caller)
        if not (change := await self.app.changes.ledger.get(change_id)) or not visible(change):
            raise HTTPException(404, t("This token sees no change `{id}`.", id=change_id))
        return change

    async def described(self, change: Change) -> bodies.Change:
        if change.status not in ("stale", "withdrawn"):
            return bodies.Change.of(change)
        others = await self.app.changes.ledger.in_conversation(change.place.conversation)
        named = (o.id for o in others if o.created_at > change.created_at and o.id in change.detail)
        return bodies.Change.of(change, replaced_by=next(named, None))

    async def query(
        self, job: Job, question: bodies.Question, place: Place | None, watcher: Watcher | None
    ) -> Response:
        origin = job.caller.model_copy(update={"thread": question.thread or job.id})
        message = Message(id=job.id, origin=origin, text=question.text, card_place=place)
        return await self._answer(origin, await self._turn(job, message, question.namespace, watcher))

    async def approve(self, job: Job, change: Change) -> Response:
        if not (change.approved_scope and _decided_in(job, change)):
            change = await self.app.decisions.approve(_decider(job, change), change.id, decided_at=job.at)
        return respond(bodies.Change.of(change))

    async def reject(self, job: Job, change: Change, why: str) -> Response:
        if not (change.status == "rejected" and _decided_in(job, change)):
            change = await self.app.decisions.reject(_decider(job, change), change.id, why)
        return respond(bodies.Change.of(change))

    async def revise(self, job: Job, change: Change, words: str) -> Response:
        by = _decider(job, change)
        place = await self._beside(by, change)
        message = await self.app.decisions.revise(by, change.id, words)
        message.card_place = place
        namespace = change.namespaces[0] if len(change.namespaces) == 1 else ""
        return await self._answer(
            by, await self._turn(job, self.app.conversation.screened(message), namespace)
        )

    async def undo(self, job: Job, change: Change) -> Response:
        by = _decider(job, change)
        if not (place := await self._beside(by, change)):
            return respond(bodies.Change.of(await self.app.decisions.undo(by, change.id, job.id)))
        outcome = await self._turn(
            job, Message(id=job.id, origin=by, text=f"undo {change.id}", card_place=place)
        )
        if not outcome.change_ids:
            return _refusal(outcome, _STATUSES | {"error": 409})
        return respond(bodies.Change.of(await self.app.changes.get(outcome.change_ids[0])))

    async def _beside(self, by: Origin, change: Change) -> Place | None:
        """What follows from a change goes to the people who saw its card."""
        if not bodies.is_in_a_channel(change):
            return None
        return await self.card_place(by, change.place.channel, change.place.thread)

    async def _turn(
        self, job: Job, event: Event, namespace: str = "", watcher: Watcher | None = None
    ) -> Outcome:
        thread = event.origin.conversation
        # The first lock keeps this process's turns in order, and the second keeps other replicas out.
        async with (
            self._queues.setdefault(thread, asyncio.Lock()),
            self.app.database.locks.hold(f"lane:{thread}"),
        ):
            return await self.app.conversation.respond(event, at=job.at, namespace=namespace, watcher=watcher)

    async def _answer(self, origin: Origin, outcome: Outcome) -> Response:
        # A turn that proposed something must say so, whatever else went wrong in it.
        if outcome.result != "answered" and not outcome.change_ids:
            return _refusal(outcome, _STATUSES)
        changes = [await self.described(await self.app.changes.get(one)) for one in outcome.change_ids]
        return respond(bodies.Answer.of(origin, outcome, changes))


def _decider(job: Job, change: Change) -> Origin:
    """A token decides its own change in the thread that proposed it."""
    own = change.origin.actor == job.caller.actor
    return change.origin if own else job.caller.model_copy(update={"thread": f"change-{change.id}"})


def _decided_in(job: Job, change: Change) -> bool:
    """An earlier try under this key made the decision, and died before it stored its response."""
    by = change.decided_by
    return bool(job.key and by and by.actor == job.caller.actor and change.decided_at >= job.at)


def _refusal(outcome: Outcome, statuses: dict[str, int]) -> Response:
    status = 503 if outcome.outage else statuses.get(outcome.result, 500)
    return problem(status, "\n\n".join(card.plain() for card in outcome.cards))
