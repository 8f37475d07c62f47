"""Tells a chat about a change: draws its card, replies if it failed, and wakes the agent at its end."""

from agent.changes.model import VERDICTS, Change
from agent.i18n import t
from agent.origin import Place
from bot.access import Access
from bot.cards.change import build_announcement, build_failure_reply, change_card
from bot.events import Wake
from bot.inbox import Inbox
from bot.outbox import Outbox
from bot.rules import platform_of

_CHAT_PLATFORMS = ("slack", "feishu")


class ChangeNotifier:
    def __init__(self, outbox: Outbox, inbox: Inbox, access: Access) -> None:
        self._outbox, self._inbox, self._access = outbox, inbox, access

    async def show_change(self, change: Change) -> bool:
        """Idempotent. Returns False if the card is on a platform that this process has not opened."""
        place = change.place
        if place.platform not in self._outbox.platforms:
            return place.platform not in _CHAT_PLATFORMS
        card_id = await self._draw_card(change)
        if change.is_private and change.approved_scope:
            await self._announce_to_team(change)
        if change.status in ("unhealthy", "failed"):
            # An edit notifies nobody. A card that was posted in the channel itself starts the thread.
            thread = Place(platform=place.platform, channel=place.channel, thread=place.thread or card_id)
            await self._outbox.show(f"failure:{change.id}", thread, build_failure_reply(change), only="post")
        has_ended = change.status in (*VERDICTS, "failed")
        if has_ended and change.by_agent and change.origin.platform == place.platform:
            # The inbox drops an event whose ID it has seen.
            event_id = f"{change.id}:{change.status}" if change.corrected_from else change.id
            await self._inbox.put(Wake(id=event_id, origin=change.origin, text=change.summary()))
        return True

    async def _announce_to_team(self, change: Change) -> None:
        """Nobody else sees a card in a direct message, so each channel that covers the change gets a summary."""
        for channel, steps in self._access.find_team_channels(change).items():
            place = Place(platform=platform_of(channel), channel=channel)
            if place.platform in self._outbox.platforms:
                card = build_announcement(change, steps, place)
                await self._outbox.show(f"announcement:{change.id}:{channel}", place, card)

    async def _draw_card(self, change: Change) -> str:
        approvers = await self._access.approvers(change) if change.status == "proposed" else []
        # A rate limit may drop a progress update, but not the one that says "ready".
        is_progress = (
            change.status == "applied" and not change.is_ready and any(step.detail for step in change.steps)
        )
        # Slack cannot drop a post that a crash repeats, so a stray copy must have no status or buttons.
        opening = (
            t("Change {id} to {targets}", id=change.id, targets=change.targets)
            if change.place.platform == "slack"
            else ""
        )
        card = change_card(change, approvers)
        return await self._outbox.show(
            f"change:{change.id}", change.place, card, passing=is_progress, opening=opening
        )
