"""An incident's own buttons. Any replica takes the click, and the watching one redraws the card."""

import time
from typing import TYPE_CHECKING

from agent.errors import UserError
from agent.i18n import t
from bot.access import Denied
from bot.cards.incident import ACKNOWLEDGE, LIST, MUTE, UNMUTE, listing_card
from bot.events import key_of
from bot.operator.model import Incident
from bot.operator.store import Store
from bot.platform import Click

if TYPE_CHECKING:
    from bot.app import App


class Buttons:
    def __init__(self, app: App) -> None:
        self._app = app
        self._store = Store(app.database)

    def install(self) -> None:
        self._app.delivery.actions |= dict.fromkeys((ACKNOWLEDGE, MUTE, UNMUTE), self._attend)
        self._app.delivery.actions[LIST] = self._list

    async def _attend(self, click: Click) -> None:
        """The inbox takes one card's clicks one at a time, so nothing comes between the read and the write."""
        incident = await self._permitted(click)
        attention = incident.attention
        if click.action == ACKNOWLEDGE:
            attention.acknowledged_by = attention.acknowledged_by or click.origin.user
        elif click.action == MUTE:
            attention.muted_by = click.origin.user
            attention.muted_until = time.time() + self._app.settings.config.incidents.mute_seconds
        else:
            attention.muted_until = 0
        await self._store.attend(incident.id, attention)

    async def _list(self, click: Click) -> None:
        await self._app.outbox.show(key_of(click), click.origin, listing_card(await self._permitted(click)))

    async def _permitted(self, click: Click) -> Incident:
        grant = await self._app.access.grant(click.origin)
        incident = await self._store.get(click.value)
        if not incident or incident.channel != click.origin.channel:
            raise UserError(t("That incident is no longer on record."))
        if not all(grant.reads.allows(s.namespace) for s in incident.problems if s.namespace):
            raise Denied(
                t("This incident concerns a namespace that is not open to you, so nothing was done.")
            )
        return incident
