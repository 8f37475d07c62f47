"""Who hears of what. The access rules decide, and an annotation only chooses among their answers."""

from collections.abc import Sequence
from typing import Protocol

from agent.cluster.scope import Scope
from agent.i18n import Language
from agent.origin import Place
from bot.replies import Card
from bot.rules import Rule, platform_of


class Board(Protocol):
    """Where cards go: the chat platforms, or the demo's terminal."""

    async def reaches(self, channel: str) -> bool:
        """Whether a card may be shown there at all."""

    def place(self, channel: str, thread: str = "") -> Place: ...

    async def show(self, key: str, place: Place, card: Card) -> str:
        """Post, or edit what has this key. Gives the ID of the card's thread, or nothing if it was refused."""


class Audience:
    def __init__(self, rules: Sequence[Rule], language: Language, alert_channel: str = "") -> None:
        self._rules = rules
        self._language = language
        self._alert_channel = alert_channel
        self.watched = _scope([rule for rule in rules if rule.watch])

    def channels(self, namespace: str, wanted: str = "", *, for_alert: bool = False) -> list[str]:
        """The channels that watch a namespace. An alert about any other goes to one that may read it."""
        if not namespace:
            return [self._alert_channel] if self._alert_channel else []
        covering = [rule for rule in self._rules if rule.scope.allows(namespace)]
        watching = [rule.channels[0] for rule in covering if rule.watch]
        readers = [channel for rule in covering for channel in rule.channels if channel != "*"]
        if not (watching or for_alert):
            return []
        if wanted in readers:
            return [wanted]
        if not watching and self._alert_channel and self.reads(self._alert_channel).allows(namespace):
            return [self._alert_channel]
        return list(dict.fromkeys(watching)) or readers[:1]

    def reads(self, channel: str) -> Scope:
        return _scope(self._in(channel))

    def may_see(self, channel: str, namespace: str) -> bool:
        return self.reads(channel).allows(namespace) if namespace else channel == self._alert_channel

    def language(self, channel: str) -> Language:
        return next((rule.language for rule in self._in(channel) if rule.language), self._language)

    def allows_outsiders(self, channel: str) -> bool:
        """Whether a channel may get cards although it is shared: only if every rule that names it says so."""
        rules = self._in(channel)
        return bool(rules) and all(channel in rule.shared_channels for rule in rules)

    def people(self, channel: str) -> set[str]:
        """Those whom an annotation may have notified: people and groups that the channel's rules name."""
        named = {name for rule in self._in(channel) for name in (*rule.users, *rule.approvers)}
        return {name for name in named if platform_of(name) == platform_of(channel)}

    def _in(self, channel: str) -> list[Rule]:
        return [rule for rule in self._rules if channel in rule.channels or "*" in rule.channels]


def _scope(rules: Sequence[Rule]) -> Scope:
    return Scope(namespaces=tuple(dict.fromkeys(name for rule in rules for name in rule.namespaces)))
