"""Feishu's REST API: its token, its rate limits, and its errors sorted into passing and final.

The SDK's "async" calls fetch tokens and build a TLS context on the event loop, so its synchronous
client runs in threads instead. The token is kept here, because the SDK never forgets a revoked one.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import orjson
from async_lru import alru_cache
from cachetools import LRUCache

from agent.artifacts import Attachment
from bot.handlers.feishu import sdk
from bot.handlers.feishu.config import FeishuSettings
from bot.handlers.pacing import Lane, RateLimited, persist
from bot.platform import Undeliverable

Json = dict[str, Any]

_RATE_LIMITED = {99991400, 230020, 11232, 11233}
_BAD_TOKEN = {99991661, 99991663, 99991664, 99991665, 99991666, 99991668}
_STILL_SENDING = 230049


class Refused(Undeliverable):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(f"{code} {message}")
        self.code = code


class Api:
    def __init__(self, settings: FeishuSettings) -> None:
        self._settings = settings
        self._threads = ThreadPoolExecutor(16, thread_name_prefix="feishu")
        self._lanes: LRUCache[str, Lane] = LRUCache(4096)
        # An app gets 1,000 edits a minute, and progress may take half.
        self._edits = Lane(rate=8, burst=20)
        self._client = alru_cache(1)(self._build_client)
        # Any token that Feishu hands out has at least half an hour left.
        self._token = alru_cache(1, ttl=25 * 60)(self._fetch_token)

    async def write(self, lane: str, path: str, body: Json, *, urgent: bool = False) -> Json:
        return await self._send(lane, "POST", path, body, urgent=urgent)

    async def edit(self, message: str, content: str, *, passing: bool, urgent: bool) -> None:
        request = partial(self._call, "PATCH", f"/im/v1/messages/{message}", {"content": content})
        await (self._edits.offer(request) if passing else self._edits.send(request, urgent=urgent))

    async def read(self, lane: str, path: str) -> Json:
        return await persist(partial(self._send, lane, "GET", path, None), unless=Undeliverable)

    async def upload(self, file: Attachment) -> str:
        content = file.content or b"\n"  # Feishu refuses an empty file.
        form = {"file_type": "stream", "file_name": file.name, "file": (file.name, content)}
        return str(
            (await self._send("files", "POST", "/im/v1/files", form, multipart=True))["data"]["file_key"]
        )

    async def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def _send(
        self,
        lane: str,
        method: str,
        path: str,
        body: Json | None,
        multipart: bool = False,
        urgent: bool = False,
    ) -> Json:
        return await self._lanes.setdefault(lane, Lane()).send(
            partial(self._call, method, path, body, multipart), urgent=urgent
        )

    async def _call(self, method: str, path: str, body: Json | None, multipart: bool = False) -> Json:
        return await self._request(method, path, body, await self._token(), multipart)

    async def _fetch_token(self) -> str:
        app = {"app_id": self._settings.app_id, "app_secret": self._settings.app_secret.get_secret_value()}
        answer = await self._request("POST", "/auth/v3/tenant_access_token/internal", app)
        return str(answer["tenant_access_token"])

    async def _build_client(self) -> tuple[Any, Any]:
        lark = await sdk.load()
        builder = lark.Client.builder().app_id(self._settings.app_id).domain(self._settings.url)
        return lark, builder.enable_set_token(True).timeout(15).log_level(lark.LogLevel.ERROR).build()

    async def _request(
        self, method: str, path: str, body: Json | None, token: str = "", multipart: bool = False
    ) -> Json:
        lark, client = await self._client()
        request = lark.BaseRequest()
        request.http_method, request.uri, request.body = lark.HttpMethod[method], f"/open-apis{path}", body
        request.token_types = {lark.AccessTokenType.TENANT} if token else set()
        request.headers["Content-Type"] = "application/json; charset=utf-8"
        if multipart:
            request.body = lark.core.http.transport.MultipartEncoder(body)
            request.headers["Content-Type"] = request.body.content_type
        option = lark.RequestOption.builder().tenant_access_token(token).build()
        raw = (
            await asyncio.get_running_loop().run_in_executor(self._threads, client.request, request, option)
        ).raw
        try:
            answer: Json = orjson.loads(raw.content)
        except orjson.JSONDecodeError:
            answer = {}
        code = answer.get("code")
        if code == 0:
            return answer
        if raw.status_code == 429 or code in _RATE_LIMITED:
            headers = {name.lower(): value for name, value in raw.headers.items()}
            raise RateLimited(float(headers.get("x-ogw-ratelimit-reset", 1)))
        if code in _BAD_TOKEN:
            self._token.cache_clear()
        if raw.status_code >= 500 or code in (None, _STILL_SENDING, *_BAD_TOKEN):
            raise ConnectionError(f"Feishu answered {raw.status_code} {code}")
        raise Refused(answer["code"], answer.get("msg", ""))
