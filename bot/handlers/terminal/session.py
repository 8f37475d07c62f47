"""One conversation in a terminal. Typed words stand in for the buttons."""

import asyncio
import getpass
import os
import re
import uuid
from contextlib import suppress

from rich.text import Text as RichText

from agent.changes.model import UNDER_WAY, Change
from agent.commands.grammar import Command, parse
from agent.errors import UserError
from agent.i18n import t
from agent.origin import Origin
from bot.access import TERMINAL
from bot.app import App
from bot.cards.change import change_card, progress_blocks
from bot.conversation import DECISION, Outcome, Watcher
from bot.events import Event, Wake
from bot.handlers.terminal.screen import Screen
from bot.platform import Message
from bot.replies import Card, Text

_REVISION = re.compile(r"revise[:\s]+(.+)", re.IGNORECASE | re.DOTALL)


def _parse_command(event: Event) -> Command | None:
    """A malformed command is reported by the turn itself."""
    with suppress(UserError):
        return parse(event.text)
    return None


def local_origin(thread: str = "") -> Origin:
    user = f"uid-{os.getuid()}"
    with suppress(KeyError, OSError):  # A container's user often has no name.
        user = getpass.getuser()
    return Origin(
        platform=TERMINAL, channel=TERMINAL, thread=thread or uuid.uuid4().hex, user=user, direct=True
    )


class Session:
    def __init__(self, app: App, namespace: str = "", thread: str = "", *, hint_prefix: str = "") -> None:
        self.app = app
        self.screen = Screen()
        self.origin = local_origin(thread)
        self.namespace = namespace or app.cluster.connection.default_namespace
        self._selected_namespace = namespace
        self._hint_prefix = hint_prefix

    async def type(self, line: str) -> None:
        """Take one line of a chat, and show what comes of it."""
        try:
            if decision := DECISION.fullmatch(line.strip()):
                await self.decide(
                    decision[1].lower() in ("approve", "批准"), decision[2] or await self._waiting()
                )
            elif revision := _REVISION.fullmatch(line.strip()):
                words = self.app.conversation.screened(self.message(revision[1])).text
                await self.converse(
                    await self.app.decisions.revise(self.origin, await self._waiting(), words)
                )
            else:
                await self.converse(self.message(line))
        except UserError as error:
            self.show(Card.saying(str(error)))

    def message(self, text: str) -> Message:
        return Message(id=uuid.uuid4().hex, origin=self.origin, text=text)

    async def ask(self, event: Event, watcher: Watcher | None = None) -> tuple[Outcome, list[Change]]:
        """The outcome's cards include those of its changes."""
        conversation = self.app.conversation
        if (command := _parse_command(event)) and command.tool == "changes":
            await asyncio.gather(
                *map(self.app.changes.finish_interrupted, await self.app.changes.ledger.under_way())
            )
        outcome = await conversation.respond(
            conversation.screened(event), namespace=self._selected_namespace, watcher=watcher
        )
        changes = [await self.app.changes.get(change_id) for change_id in outcome.change_ids]
        outcome.cards += map(change_card, changes)
        return outcome, changes

    async def converse(self, event: Event) -> Outcome:
        with self.screen.console.status(t("Working on it…")) as spinner:
            outcome, _ = await self.ask(event, Watcher(lambda line: spinner.update(RichText(line))))
        for card in outcome.cards:
            self.show(card)
        return outcome

    async def decide(self, approve: bool, change_id: str) -> Change:
        decisions = self.app.decisions
        change = await (decisions.approve if approve else decisions.reject)(self.origin, change_id)
        change = await self._follow(change)
        if change.status == "stale":
            for fresh in await self.app.changes.ledger.in_conversation(change.place.conversation):
                if fresh.status == "proposed" and fresh.id in change.detail:
                    self.show(change_card(fresh))
        elif change.by_agent and approve and change.origin == self.origin:
            await self.converse(Wake(id=change.id, origin=self.origin, text=change.summary()))
        return change

    def show(self, card: Card) -> None:
        self.screen.show(card, self._hint_prefix)
        for file in card.files:
            path = self.app.settings.home / "files" / file.name.replace("/", "-")
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(file.content)
            self.screen.show(Card(blocks=[Text(text=t("Saved as {path}", path=path), style="note")]))

    async def _follow(self, change: Change) -> Change:
        has_shown_ready = False
        with self.screen.console.status(t("Approved, applying")) as spinner:
            while change.status in UNDER_WAY:
                await asyncio.sleep(0.2)
                await self.app.changes.reconcile(lambda other: other.id == change.id)  # noqa: B023
                change = await self.app.changes.get(change.id)
                spinner.update(RichText(Card(title=change.detail, blocks=progress_blocks(change)).plain()))
                if change.is_ready and not has_shown_ready:
                    has_shown_ready = True
                    self._show_outcome(change)
        self._show_outcome(change)
        return change

    def _show_outcome(self, change: Change) -> None:
        card = change_card(change)
        said = [Text(text=change.detail)] if change.detail else []
        self.show(card.model_copy(update={"blocks": [*said, *progress_blocks(change)]}))

    async def _waiting(self) -> str:
        changes = await self.app.changes.ledger.in_conversation(self.origin.conversation)
        waiting = [change.id for change in changes if change.status == "proposed"]
        if len(waiting) > 1:
            raise UserError(t("Several changes are waiting. Add the ID: {ids}.", ids=", ".join(waiting)))
        if not waiting:
            raise UserError(t("No change is waiting in this conversation."))
        return waiting[0]
