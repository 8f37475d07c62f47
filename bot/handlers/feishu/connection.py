"""The long connection.

Frames are the SDK's, but its WebSocket client is not used: that one runs handlers synchronously, so
it could not wait for an event to be stored without holding up all others. It also cannot be stopped,
waits up to two minutes to reconnect, and logs the connection's URL, which is a credential.
"""

import asyncio
import base64
import random
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import aiohttp
import orjson
import structlog
from cachetools import TTLCache
from yarl import URL

from bot.handlers.feishu import sdk
from bot.handlers.feishu.api import Json
from bot.handlers.feishu.config import FeishuSettings
from bot.handlers.pacing import persist
from bot.platform import Undeliverable

log = structlog.get_logger()

Handle = Callable[[Json], Awaitable[Json]]

_CONTROL, _DATA = 0, 1
_BUSY = {1, 1000040343}


def session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=15), trust_env=True)


async def endpoint(http: aiohttp.ClientSession, settings: FeishuSettings) -> Json:
    """A URL that is good for one connection, and how often to ping it."""

    async def ask() -> Json:
        app = {"AppID": settings.app_id, "AppSecret": settings.app_secret.get_secret_value()}
        async with http.post(f"{settings.url}/callback/ws/endpoint", json=app) as response:
            answer: Json = await response.json() if response.ok else {"code": 1}
        if answer["code"] in _BUSY:
            raise ConnectionError(f"Feishu answered {response.status} {answer['code']}")
        if answer["code"]:
            raise Undeliverable(f"{answer['code']} {answer.get('msg', '')}")
        return dict(answer["data"])

    return await persist(ask, unless=Undeliverable)


class Connection:
    def __init__(self, settings: FeishuSettings, handle: Handle) -> None:
        self._settings, self._handle = settings, handle
        self._pieces: TTLCache[str, dict[int, bytes]] = TTLCache(256, 10)
        self.is_open = False

    @asynccontextmanager
    async def kept_open(self) -> AsyncIterator[None]:
        self._new_frame = (await sdk.load("lark_oapi.ws.pb.pbbp2_pb2")).Frame
        async with session() as http:
            task = asyncio.create_task(self._reconnect(http, await endpoint(http, self._settings)))
            try:
                yield
            finally:
                task.cancel()
                await asyncio.wait([task])

    async def _reconnect(self, http: aiohttp.ClientSession, address: Json | None) -> None:
        pause = 0.5
        while True:
            try:
                address = address or await endpoint(http, self._settings)
                async with http.ws_connect(URL(address["URL"], encoded=True), heartbeat=30) as socket:
                    self.is_open, pause = True, 0.5
                    await self._listen(socket, address)
            except Exception as error:
                # aiohttp's errors quote the URL.
                reason = str(error) if isinstance(error, Undeliverable) else type(error).__name__
                log.warning("feishu connection failed", error=reason)
            finally:
                self.is_open, address = False, None
            await asyncio.sleep(pause * random.uniform(0.5, 1))
            pause = min(pause * 2, 30)

    async def _listen(self, socket: aiohttp.ClientWebSocketResponse, address: Json) -> None:
        async with asyncio.TaskGroup() as tasks:
            pings = tasks.create_task(self._ping(socket, address))
            async for received in socket:
                if received.type is aiohttp.WSMsgType.BINARY:
                    frame = self._new_frame.FromString(received.data)
                    if frame.method == _DATA and (payload := self._whole(frame)):
                        tasks.create_task(self._answer(socket, frame, payload))
            pings.cancel()

    async def _ping(self, socket: aiohttp.ClientWebSocketResponse, address: Json) -> None:
        service = int(URL(address["URL"]).query["service_id"])
        ping = self._new_frame(SeqID=0, LogID=0, service=service, method=_CONTROL)
        ping.headers.add(key="type", value="ping")
        with suppress(ConnectionError):
            while True:
                await socket.send_bytes(ping.SerializeToString())
                await asyncio.sleep((address.get("ClientConfig") or {}).get("PingInterval") or 120)

    def _whole(self, frame: Any) -> bytes:
        """The event, once all its frames are here."""
        headers = {header.key: header.value for header in frame.headers}
        if headers.get("type") != "event":
            return b""
        pieces = self._pieces.setdefault(headers["message_id"], {})
        pieces[int(headers["seq"])] = frame.payload
        if len(pieces) < int(headers["sum"]):
            return b""
        del self._pieces[headers["message_id"]]
        return b"".join(piece for _, piece in sorted(pieces.items()))

    async def _answer(self, socket: aiohttp.ClientWebSocketResponse, frame: Any, payload: bytes) -> None:
        try:
            answer = await self._handle(orjson.loads(payload))
            reply = {"code": 200, "data": base64.b64encode(orjson.dumps(answer)).decode()}
        except Exception:
            log.exception("feishu event was not stored")
            reply = {"code": 500}
        frame.payload = orjson.dumps(reply)
        with suppress(ConnectionError):
            await socket.send_bytes(frame.SerializeToString())
