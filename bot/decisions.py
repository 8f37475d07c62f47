"""The buttons of a change's card. The person is checked at the click, against the rules as they are then."""

from typing import TYPE_CHECKING

from agent.changes.model import Change, Request
from agent.commands.grammar import parse
from agent.errors import UserError
from agent.i18n import current_language, t
from agent.origin import Origin
from bot.access import Denied
from bot.platform import Message

if TYPE_CHECKING:
    from bot.app import App


class Decisions:
    def __init__(self, app: App) -> None:
        self._app = app

    async def approve(self, by: Origin, change_id: str, *, decided_at: float = 0) -> Change:
        change = await self._app.changes.get(change_id)
        identity = await self._app.access.check_approver(by, change)
        return await self._app.changes.approve(change, by, identity, decided_at=decided_at)

    async def reject(self, by: Origin, change_id: str, why: str = "") -> Change:
        change = await self._app.changes.get(change_id)
        await self._app.access.check_approver(by, change, approving=False)
        return await self._app.changes.decline(change, by, why=why[:500])

    async def revise(self, by: Origin, change_id: str, words: str) -> Message:
        """Withdraw the change. The result is the message to hand to the conversation for its replacement."""
        change = await self._app.changes.get(change_id)
        await self._app.access.check_approver(by, change, approving=False)
        is_command = parse(words) is not None
        if not words.strip() or not (is_command or self._app.models):
            raise UserError(
                t(
                    "Say what should be different. With no model, it must be a command such as `scale checkout 3`."
                )
            )
        why = t("To revise: {words}", words=words[:500])
        # A click that is replayed after a crash has already withdrawn it.
        if (change.status, change.decided_by, change.detail) != ("withdrawn", by, why):
            await self._app.changes.decline(change, by, "withdrawn", why)
        old = f"change {change.id} to {change.targets} in {', '.join(change.namespaces)}: {change.reason}"
        asked = f"{words}\n\n(Propose this instead of {old})"
        return Message(
            id=f"revise:{change.id}", origin=by, text=words if is_command else asked, revises=change.id
        )

    async def undo(self, by: Origin, change_id: str, key: str) -> Change:
        """Propose the undo, or give the one that is already waiting."""
        change, grant = await self._app.changes.get(change_id), await self._app.access.grant(by)
        in_its_place = (by.platform, by.channel) == (change.place.platform, change.place.channel)
        if grant.proposes is None or not all(map(grant.proposes.allows, change.namespaces)):
            raise Denied(
                t("You may not propose changes in {namespaces}.", namespaces=", ".join(change.namespaces))
            )
        place = change.place if in_its_place else by
        for other in await self._app.changes.ledger.in_conversation(place.conversation):
            if other.undoes == change.id and other.status == "proposed":
                return other
        request = Request(
            origin=by, place=place, scope=grant.proposes, reason="", language=current_language()
        )
        return await self._app.changes.undo(key, request, change)
