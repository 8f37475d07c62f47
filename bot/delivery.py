"""Between the chat platforms and the rest: events go into the inbox, and cards come out of the outbox."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

import structlog

from agent.background import Background
from agent.errors import UserError
from agent.i18n import language_of, speaking, t
from agent.redaction import redact
from bot.conversation import failure_card
from bot.events import TURN_ACTIONS, Event, Wake, key_of
from bot.giving_way import wait_for_queued_command
from bot.inbox import Inbox
from bot.live_reply import LiveReply
from bot.platform import Click, Message
from bot.replies import Card, Text
from bot.telemetry import tracing

if TYPE_CHECKING:
    from bot.app import App

Action = Callable[[Click], Awaitable[object]]
"""Handles a button. A UserError is whispered to the person who clicked."""

log = structlog.get_logger()


class Delivery:
    def __init__(self, app: App) -> None:
        self._app = app
        self.inbox = Inbox(app.database, self._handle)
        self.background = Background()
        decisions = app.decisions
        self.actions: dict[str, Action] = {
            "reject": lambda click: decisions.reject(click.origin, click.value, click.text),
            "undo": lambda click: decisions.undo(click.origin, click.value, key_of(click)),
            "revise": self._revise,
            "feedback": self._feedback,
        }

    async def receive(self, event: Event) -> None:
        if await self.inbox.put(self._app.conversation.screened(event)) and isinstance(event, Message):
            self.background.start(self._say_it_waits(event))

    async def _handle(self, event: Event, received_at: float, given_up: bool) -> None:
        if event.origin.platform not in self._app.outbox.platforms:
            log.error("event for a platform that is off", platform=event.origin.platform)
            return
        with speaking(language_of(event.text, self._app.access.language(event.origin))):
            if given_up:
                await self._app.outbox.show(key_of(event), event.origin, failure_card())
            elif isinstance(event, Click) and event.action not in TURN_ACTIONS:
                await self._click(event, received_at)
            else:
                await self._turn(event, received_at)

    async def _turn(self, event: Event, received_at: float) -> None:
        outbox, key = self._app.outbox, key_of(event)
        live = LiveReply(outbox, key, event.origin, received_at, quiet=isinstance(event, Wake))
        live.watcher.give_way = lambda: wait_for_queued_command(self._app, event)
        try:
            outcome = await self._app.conversation.respond(event, at=received_at, watcher=live.watcher)
        finally:
            await live.stop()
        for number, card in enumerate(outcome.cards):
            await outbox.show(f"{key}:{number}" if number else key, event.origin, card)
        if not outcome.cards and outcome.change_ids:
            note = Text(text=t("Proposed change {id}.", id=", ".join(outcome.change_ids)), style="note")
            await outbox.show(key, event.origin, Card(blocks=[note]), only="edit")
        elif not outcome.cards and not isinstance(event, Wake):
            await outbox.show(key, event.origin, Card.saying(t("Done.")))

    async def _click(self, click: Click, received_at: float) -> None:
        try:
            if click.action == "approve":
                await self._app.decisions.approve(click.origin, click.value, decided_at=received_at)
            elif click.action in self.actions:
                await self.actions[click.action](click)
            else:
                raise UserError(t("That button no longer does anything."))
        except UserError as error:
            log.info("click refused", action=click.action, by=click.origin.actor, why=str(error))
            await self._app.outbox.whisper(click.origin, Card.saying(redact(str(error))))

    async def _revise(self, click: Click) -> None:
        await self.receive(await self._app.decisions.revise(click.origin, click.value, click.text))

    async def _feedback(self, click: Click) -> None:
        await self._app.access.grant(click.origin)
        await tracing.send_feedback(click.value, click.origin.actor)
        await self._app.outbox.whisper(click.origin, Card.saying(t("Thanks for the feedback.")))

    async def _say_it_waits(self, message: Message) -> None:
        with speaking(language_of(message.text, self._app.access.language(message.origin))):
            note = Text(text=t("I will get to this after the previous message."), style="note")
            await self._app.outbox.show(key_of(message), message.origin, Card(blocks=[note]), only="post")
