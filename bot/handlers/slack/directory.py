"""Who is who in the workspace. Access rests on these answers, so none is kept for more than a minute."""

import re
from dataclasses import dataclass

import structlog
from async_lru import alru_cache

from agent.errors import UserError
from agent.i18n import t
from agent.origin import Origin
from bot.handlers.sharing import Channels
from bot.handlers.slack.api import Api, Json
from bot.platform import Person, Undeliverable

log = structlog.get_logger()

FRESH_SECONDS = 45
_GROUP_ID = re.compile(r"S[A-Z0-9]+")


@dataclass(frozen=True)
class Identity:
    """The bot itself."""

    user: str
    team: str
    enterprise: str | None


def is_group(name: str) -> bool:
    return bool(_GROUP_ID.fullmatch(name))


class Directory:
    def __init__(self, api: Api) -> None:
        self._api = api
        self.sharing = Channels(self._is_shared, unknown=True)
        self.me = alru_cache(1)(self._me)
        self._users = alru_cache(4096, ttl=FRESH_SECONDS)(self._user)
        self.members = alru_cache(256, ttl=FRESH_SECONDS)(self._members)

    async def _me(self) -> Identity:
        auth = await self._api.read("auth.test")
        return Identity(auth["user_id"], auth["team_id"], auth.get("enterprise_id"))

    async def person(self, origin: Origin) -> Person:
        me = await self.me()
        try:
            user = await self._users(origin.user)
        except Undeliverable as error:
            message = t(
                "Slack would not say whether you are a guest ({code}), so nothing was done. "
                "The app needs the `users:read` scope; `kubehand doctor` checks it.",
                code=error,
            )
            raise UserError(message) from None
        # On Enterprise Grid a colleague may belong to another workspace of the same organisation.
        if me.enterprise and (organisation := (user.get("enterprise_user") or {}).get("enterprise_id")):
            colleague = organisation == me.enterprise
        elif team := user.get("team_id"):
            colleague = team in (me.team, me.enterprise)
        else:  # Another organisation's members can only be in a shared channel.
            colleague = not origin.shared
        limited = any(map(user.get, ("is_restricted", "is_ultra_restricted", "is_stranger", "deleted")))
        profile = user.get("profile") or {}
        name = profile.get("real_name") or profile.get("display_name") or user.get("name") or origin.user
        return Person(name=name, outsider=limited or not colleague)

    async def _user(self, user: str) -> Json:
        return dict((await self._api.read("users.info", user=user))["user"])

    async def _members(self, group: str) -> frozenset[str]:
        try:
            return frozenset((await self._api.read("usergroups.users.list", usergroup=group))["users"])
        except Undeliverable as error:
            log.warning("slack user group cannot be read", group=group, error=str(error))
            return frozenset()

    async def _is_shared(self, channel: str) -> bool:
        info = await self._api.read("conversations.info", channel=channel)
        return bool(info["channel"].get("is_ext_shared"))
