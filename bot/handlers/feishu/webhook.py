"""The webhook. The SDK's dispatcher is synchronous and never checks a request's age, so this does both."""

import hashlib
import hmac
import time
from collections.abc import Mapping

import orjson
import structlog
from cachetools import TTLCache
from fastapi import Request, Response
from fastapi.responses import JSONResponse

from bot.handlers.feishu import sdk
from bot.handlers.feishu.api import Json
from bot.handlers.feishu.config import FeishuSettings
from bot.handlers.feishu.connection import Handle
from bot.handlers.webhooks import read_body

log = structlog.get_logger()

_FRESH_SECONDS = 300


class Webhook:
    def __init__(self, settings: FeishuSettings) -> None:
        self._key = settings.encrypt_key.get_secret_value()
        self._token = settings.verification_token.get_secret_value()
        self._seen: TTLCache[str, bool] = TTLCache(100_000, 2 * _FRESH_SECONDS)
        self.handle: Handle | None = None

    async def open(self, handle: Handle) -> None:
        self._cipher = (await sdk.load("lark_oapi.core.utils.decryptor")).AESCipher(self._key)
        self.handle = handle

    def close(self) -> None:
        self.handle = None

    async def serve(self, request: Request) -> Response:
        body = await read_body(request)
        if self.handle is None:
            return Response(status_code=503)
        # Every refusal looks the same, or the answers would help to decrypt a captured request.
        try:
            event = self._verified(body, request.headers)
        except ValueError, LookupError, TypeError, AttributeError:
            return Response(status_code=401)
        if event.get("type") == "url_verification":
            return JSONResponse({"challenge": event.get("challenge")})
        try:
            return JSONResponse(await self.handle(event))
        except Exception:
            log.exception("feishu event was not stored")
            self._seen.pop(request.headers["x-lark-signature"], None)
            return Response(status_code=500)

    def _verified(self, body: bytes, headers: Mapping[str, str]) -> Json:
        event: Json = orjson.loads(self._cipher.decrypt_str(orjson.loads(body)["encrypt"]))
        token = event.get("header", event).get("token", "")
        if self._token and not hmac.compare_digest(token, self._token):
            raise ValueError("wrong token")
        if event.get("type") == "url_verification":  # Feishu encrypts this one, but does not sign it.
            return event
        timestamp, signature = headers["x-lark-request-timestamp"], headers["x-lark-signature"]
        signed = (timestamp + headers["x-lark-request-nonce"] + self._key).encode() + body
        if not hmac.compare_digest(hashlib.sha256(signed).hexdigest(), signature):
            raise ValueError("wrong signature")
        # Where the header is not a number, the event's own time serves: its first ten digits are seconds.
        sent = int((timestamp if timestamp.isdigit() else event["header"]["create_time"])[:10])
        if abs(time.time() - sent) > _FRESH_SECONDS or signature in self._seen:
            raise ValueError("stale or replayed")
        self._seen[signature] = True
        return event
