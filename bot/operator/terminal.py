"""Incidents in a terminal chat, for the demo. The chat itself is every incident's thread."""

from agent.origin import Place
from bot.handlers.terminal.session import Session
from bot.operator.audience import Audience
from bot.replies import Card
from bot.rules import Rule


class TerminalBoard:
    def __init__(self, session: Session) -> None:
        rule = Rule(channels=(session.origin.channel,), namespaces=(session.namespace,), watch=True)
        self.audience = Audience([rule], session.app.settings.config.language)
        self._session = session
        self._titles: dict[str, str] = {}

    async def reaches(self, channel: str) -> bool:
        return True

    def place(self, channel: str, thread: str = "") -> Place:
        return Place(platform=self._session.origin.platform, channel=channel, thread=thread)

    async def show(self, key: str, place: Place, card: Card) -> str:
        """Nothing printed can be edited, so a card is printed again only under a new title."""
        if card.title != self._titles.get(key, ""):
            self._titles[key] = card.title
            typable = [button for button in card.buttons if button.action == "run"]
            self._session.show(card.model_copy(update={"buttons": typable}))
        return self._session.origin.thread
