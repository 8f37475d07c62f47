"""Who may see and approve what. Everything is denied that no rule grants, and is checked each time."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from agent.changes.model import Change, Step
from agent.cluster.scope import Identity, Scope
from agent.errors import UserError
from agent.i18n import Language, t
from agent.origin import Origin, Place
from bot.platform import Platform
from bot.rules import Impersonation, Rule, platform_of

TERMINAL = "terminal"
"""Whoever has the kubeconfig and the state folder. The cluster's own RBAC is their limit."""


class Denied(UserError):
    pass


@dataclass(frozen=True)
class Grant:
    reads: Scope
    proposes: Scope | None
    approves: Scope | None


class Access:
    def __init__(
        self,
        rules: Sequence[Rule],
        impersonation: Impersonation,
        platforms: Mapping[str, Platform],
        language: Language,
    ) -> None:
        self.rules = rules
        self._impersonation = impersonation
        self._platforms = platforms
        self._language = language

    def in_channel(self, place: Place) -> list[Rule]:
        if platform_of(place.channel) != place.platform:
            return []
        return [rule for rule in self.rules if place.channel in rule.channels or "*" in rule.channels]

    def language(self, origin: Origin) -> Language:
        personal = [rule for rule in self.rules if origin.user in (*rule.users, *rule.approvers)]
        rules = personal if origin.direct else self.in_channel(origin)
        return next((rule.language for rule in rules if rule.language), self._language)

    async def grant(self, origin: Origin, card_place: Place | None = None) -> Grant:
        if origin.platform == TERMINAL:
            everything = Scope(namespaces=("*",))
            return Grant(everything, everything, everything)
        if not (rules := await self._rules_for(origin)):
            raise Denied(_how_to_grant(origin))
        rules = await self._without_outsiders(origin, rules)
        if card_place and not (rules := [rule for rule in rules if card_place.channel in rule.channels]):
            raise Denied(
                t(
                    "No access rule names both `{user}` and channel `{channel}`.",
                    user=origin.user,
                    channel=card_place.channel,
                )
            )
        identity = self._identity(origin)
        approving = []
        with suppress(ConnectionError):  # Reading need not wait for a user group that cannot be looked up.
            approving = [rule for rule in rules if await self._lists(rule.approvers, origin)]
        if origin.direct and not card_place and origin.platform in self._platforms:
            # Nobody else would ever see the card.
            proposing = [rule for rule in approving if not rule.two_person]
        else:
            proposing = [rule for rule in rules if rule.approvers]

        def scope(of: list[Rule]) -> Scope:
            return Scope(
                namespaces=tuple(dict.fromkeys(n for rule in of for n in rule.namespaces)), identity=identity
            )

        return Grant(
            scope(rules), scope(proposing) if proposing else None, scope(approving) if approving else None
        )

    async def check_approver(
        self, origin: Origin, change: Change, *, approving: bool = True
    ) -> Identity | None:
        """The identity to write as. A requester may always turn down their own change."""
        if origin.platform == TERMINAL or (not approving and origin.actor == change.origin.actor):
            return None
        rules = await self._governing(change)
        mine = [rule for rule in rules if await self._lists(rule.approvers, origin)]
        mine = mine and await self._without_outsiders(origin, mine)
        if not mine or not all(any(rule.scope.allows(name) for rule in mine) for name in change.namespaces):
            message = t(
                "You are not an approver for this change, so nothing was done. Your user ID is `{user}`.",
                user=origin.user,
            )
            raise Denied(message)
        if approving and origin.actor == change.origin.actor:
            if any(rule.two_person for rule in rules):
                raise Denied(t("You asked for this change, so another approver must approve it."))
            if self._gains_secret_in_chat(change):
                raise Denied(
                    t(
                        "This change gives a pod a new Secret, so an approver other than the requester must "
                        "approve it, in a channel."
                    )
                )
        return self._identity(origin)

    async def approvers(self, change: Change) -> list[str]:
        """Whom to ping."""
        rules = await self._governing(change)
        needs_second_person = any(rule.two_person for rule in rules) or self._gains_secret_in_chat(change)
        barred = change.origin.user if needs_second_person else None
        named = dict.fromkeys(approver for rule in rules for approver in rule.approvers)
        return [name for name in named if platform_of(name) == change.place.platform and name != barred]

    def find_team_channels(self, change: Change) -> dict[str, list[Step]]:
        """The first channel of each rule with approvers, and the steps of `change` that the rule covers."""
        channels: dict[str, list[Step]] = {}
        for rule in self.rules:
            channel = next((channel for channel in rule.channels if channel != "*"), None)
            # A call to another system has no namespace. It belongs to the rules of whoever asked for it.
            is_own_rule = all(map(change.scope.namespaces.__contains__, rule.namespaces))
            steps = [
                s for s in change.steps if (rule.scope.allows(s.namespace) if s.namespace else is_own_rule)
            ]
            if channel and rule.approvers and steps:
                known = channels.setdefault(channel, [])
                known += [step for step in steps if step not in known]
        return channels

    def _gains_secret_in_chat(self, change: Change) -> bool:
        """The requester could have the pod print the Secret, and then read it with `logs`."""
        return change.origin.platform in self._platforms and any(step.gains_secret for step in change.steps)

    async def _governing(self, change: Change) -> list[Rule]:
        """The rules, as they are now, of the place where the card is."""
        rules = await self._rules_for(change.origin) if change.is_private else self.in_channel(change.place)
        return [
            rule for rule in rules if not change.namespaces or any(map(rule.scope.allows, change.namespaces))
        ]

    async def _rules_for(self, origin: Origin) -> list[Rule]:
        if origin.direct:
            return [rule for rule in self.rules if await self._lists((*rule.users, *rule.approvers), origin)]
        return self.in_channel(origin)

    async def _without_outsiders(self, origin: Origin, rules: list[Rule]) -> list[Rule]:
        if (
            origin.shared
            and not origin.direct
            and not (rules := [r for r in rules if origin.channel in r.shared_channels])
        ):
            raise Denied(
                t(
                    "This channel is shared with another organisation, or I could not find out: `kubehand doctor` checks "
                    "my permissions. To allow a shared channel, add `{channel}` to its rule's `sharedChannels`.",
                    channel=origin.channel,
                )
            )
        naming = [rule for rule in rules if origin.user in (*rule.guests, *rule.users, *rule.approvers)]
        if naming == rules or not (origin.external or await self._is_outsider(origin)):
            return rules
        if not naming:
            raise Denied(
                t(
                    "Guests and other organisations' users must be named. Add `{user}` to the rule's `guests`.",
                    user=origin.user,
                )
            )
        return naming

    async def _is_outsider(self, origin: Origin) -> bool:
        return (
            origin.platform in self._platforms
            and (await self._platforms[origin.platform].person(origin)).outsider
        )

    async def _lists(self, entries: Iterable[str], origin: Origin) -> bool:
        own = [entry for entry in entries if platform_of(entry) == origin.platform]
        if origin.user in own:
            return True
        platform = self._platforms.get(origin.platform)
        return platform is not None and any([await platform.in_group(origin.user, entry) for entry in own])

    def _identity(self, origin: Origin) -> Identity | None:
        if not self._impersonation.enabled:
            return None
        if platform_of(origin.user) != origin.platform or not (
            account := self._impersonation.users.get(origin.user)
        ):
            raise Denied(
                t(
                    "You have no Kubernetes identity here. Add `{user}` to `impersonation.users`.",
                    user=origin.user,
                )
            )
        return Identity(user=account.user, groups=account.groups)


def _how_to_grant(origin: Origin) -> str:
    if origin.direct:
        return t(
            "You have no access in a direct message. Add `{user}` to the `users` of an `access` rule.",
            user=origin.user,
        )
    return t(
        "This channel has no access. In the settings, add an `access` rule with `channels: [{channel}]`, its "
        "`namespaces`, and, if you are to approve changes, `approvers: [{user}]`.",
        channel=origin.channel,
        user=origin.user,
    )
