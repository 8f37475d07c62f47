"""Feishu and Lark as a `Platform`: the long connection by default, or a webhook."""

import hashlib
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from uuid import uuid4

import orjson
from fastapi import APIRouter

from agent.artifacts import Attachment
from agent.origin import Origin, Place
from bot.handlers.checks import cannot_start
from bot.handlers.feishu import cards
from bot.handlers.feishu.api import Api, Json, Refused
from bot.handlers.feishu.checks import bad_app, bad_connection, run_checks
from bot.handlers.feishu.config import FeishuSettings
from bot.handlers.feishu.connection import Connection
from bot.handlers.feishu.directory import Directory
from bot.handlers.feishu.incoming import Incoming, OpenClicks
from bot.handlers.feishu.webhook import Webhook
from bot.handlers.looks import is_urgent
from bot.platform import Check, Person, Receive, Undeliverable
from bot.replies import Card, Mention

# The group has no topics, or the message is one that cannot start one.
_NO_TOPIC = {230071, 230072}
# The message was recalled, its topic is gone, it is hidden from the bot, or it is about to destroy itself.
_NO_REPLY = {230011, 230019, 230050, 230111}


class Feishu:
    name = "feishu"

    def __init__(self, settings: FeishuSettings) -> None:
        self._settings = settings
        self._api = Api(settings)
        self._directory = Directory(self._api)
        self._clicks = OpenClicks()
        self._webhook = Webhook(settings) if settings.mode == "webhook" else None
        self._connection: Connection | None = None

    @asynccontextmanager
    async def listening(self, receive: Receive) -> AsyncIterator[None]:
        try:
            bot = await self._directory.me()
        except Exception as error:
            raise cannot_start(bad_app(error)) from None
        incoming = Incoming(self._directory, self._clicks, bot["open_id"], receive)
        async with AsyncExitStack() as stack:
            if self._webhook:
                await self._webhook.open(incoming.handle)
                stack.callback(self._webhook.close)
            else:
                self._connection = Connection(self._settings, incoming.handle)
                try:
                    await stack.enter_async_context(self._connection.kept_open())
                except Exception as error:
                    raise cannot_start(bad_connection(error)) from None
            yield

    def routes(self) -> APIRouter | None:
        if self._webhook is None:
            return None
        router = APIRouter()
        router.add_api_route("/feishu/events", self._webhook.serve, methods=["POST"], include_in_schema=False)
        return router

    async def connected(self) -> bool:
        if self._webhook:
            return self._webhook.handle is not None
        return self._connection is not None and self._connection.is_open

    def fits(self, card: Card) -> bool:
        return cards.fits(card)

    async def post(self, place: Place, card: Card, key: str) -> str:
        return await self._send(place, "interactive", cards.content(card, place.thread), key, is_urgent(card))

    async def update(self, place: Place, ref: str, card: Card, *, passing: bool = False) -> None:
        if passing and ref in self._clicks:
            return
        await self._clicks.answered(ref)
        await self._api.edit(ref, cards.content(card, place.thread), passing=passing, urgent=is_urgent(card))

    async def whisper(self, origin: Origin, card: Card) -> None:
        if origin.direct:
            await self.post(origin, card, "")
            return
        to = {"chat_id": origin.channel, "open_id": origin.user}
        private = {**to, "msg_type": "interactive", "card": cards.render(card, origin.thread)}
        try:
            await self._api.write(origin.channel, "/ephemeral/v1/send", private)
        except Undeliverable:  # Groups in topic mode have no private messages.
            await self.post(origin, card.model_copy(update={"ping": [Mention(id=origin.user)]}), "")

    async def upload(self, place: Place, file: Attachment) -> None:
        await self._send(place, "file", orjson.dumps({"file_key": await self._api.upload(file)}).decode(), "")

    async def _send(self, place: Place, kind: str, content: str, key: str, urgent: bool = False) -> str:
        """In the topic if it can be, or else as a plain reply, or else in the chat: the same people read all."""

        async def send(path: str, **address: object) -> str:
            seed = f"{place.conversation}:{key or uuid4()}:{address}"
            once = hashlib.sha256(seed.encode()).hexdigest()[:40]
            body: Json = {"msg_type": kind, "content": content, "uuid": once, **address}
            sent = await self._api.write(place.channel, f"/im/v1/messages{path}", body, urgent=urgent)
            return str(sent["data"]["message_id"])

        for in_topic in () if place.thread in ("", place.channel) else (True, False):
            try:
                return await send(f"/{place.thread}/reply", reply_in_thread=in_topic)
            except Refused as refusal:
                if refusal.code in _NO_REPLY:
                    break
                if refusal.code not in _NO_TOPIC:
                    raise
        return await send("?receive_id_type=chat_id", receive_id=place.channel)

    async def person(self, origin: Origin) -> Person:
        """Feishu has no guests, and each event names its sender's organisation."""
        return Person(name=origin.user, outsider=origin.external)

    async def is_shared(self, channel: str) -> bool:
        return (await self._directory.chats.now(channel, or_last=False)).shared

    async def in_group(self, user: str, group: str) -> bool:
        return await self._directory.in_group(user, group)

    async def checks(self) -> list[Check]:
        return await run_checks(self._api, self._settings)

    async def close(self) -> None:
        await self._api.close()
