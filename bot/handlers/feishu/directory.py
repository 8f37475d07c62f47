"""Who is who in the organisation. Access rests on these answers, so none is kept for more than a minute."""

import asyncio
import re
from dataclasses import dataclass

import structlog
from async_lru import alru_cache
from cachetools import TTLCache

from bot.handlers.feishu.api import Api, Json
from bot.handlers.sharing import ANSWER_SECONDS, Channels
from bot.platform import Undeliverable

log = structlog.get_logger()

FRESH_SECONDS = 45
# Not a person's (ou_...) or a chat's (oc_...), nor Slack's, which are in capitals.
_GROUP_ID = re.compile(r"[a-z0-9]{1,64}")


@dataclass(frozen=True)
class Chat:
    direct: bool = False
    shared: bool = False


class Directory:
    def __init__(self, api: Api) -> None:
        self._api = api
        self.chats = Channels(self._ask, unknown=Chat(shared=True))
        self._fresh: TTLCache[str, Chat] = TTLCache(4096, FRESH_SECONDS)
        self.me = alru_cache(1)(self._me)
        self._groups = alru_cache(4096, ttl=FRESH_SECONDS)(self._groups_of)

    async def _me(self) -> Json:
        return dict((await self._api.read("bot", "/bot/v3/info"))["bot"])

    async def in_group(self, user: str, group: str) -> bool:
        return bool(_GROUP_ID.fullmatch(group)) and group in await self._groups(user)

    async def _groups_of(self, user: str) -> frozenset[str]:
        path = f"/contact/v3/group/member_belong?member_id={user}&member_id_type=open_id&page_size=1000"
        try:
            return frozenset((await self._api.read("groups", path))["data"].get("group_list") or ())
        except Undeliverable as error:
            log.warning("feishu user groups cannot be read", user=user, error=str(error))
            return frozenset()

    async def chat_of_message(self, chat: str) -> Chat:
        """No event says whether a chat has outsiders. A passing fault raises, so the message is sent again."""
        if fresh := self._fresh.get(chat):
            return fresh
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                return self.chats.heard(chat, await self._ask(chat))
        except Undeliverable as error:
            log.warning("channel cannot be read", channel=chat, error=str(error))
            return Chat(shared=True)

    async def _ask(self, chat: str) -> Chat:
        info = (await self._api.read("chats", f"/im/v1/chats/{chat}"))["data"]
        self._fresh[chat] = found = Chat(info.get("chat_mode") == "p2p", bool(info.get("external")))
        return found
