"""HTTP for one model endpoint: authentication, TLS and error statuses. `event_stream.py` reads the body."""

import json
import os
import re
import ssl
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import Any

import aiohttp
import orjson
from yarl import URL

from agent.errors import UserError
from agent.i18n import t
from agent.llm.config import ModelSettings
from agent.llm.errors import ModelConnectionError, ModelRequestError, extract_reason
from agent.llm.event_stream import read_events
from agent.llm.proxies import find_proxy
from agent.redaction import MASK, redact

_OPENAI_URL = "https://api.openai.com/v1"
_MAX_ERROR_BYTES = 64 << 10
_MAX_REASON_CHARACTERS = 400
# A shorter key is a placeholder for a local server, and masking it would garble messages.
_MIN_SECRET_CHARACTERS = 8
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


def create_session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        headers={"User-Agent": "kubehand"},
    )


class Endpoint:
    def __init__(
        self, session: aiohttp.ClientSession, base_url: str | None, api_key: str, settings: ModelSettings
    ) -> None:
        """Blocks while it loads the CA certificates."""
        self._session = session
        self._url = _parse_base_url(base_url or _OPENAI_URL)
        self.host = self._url.host or ""
        self.base_path = self._url.path.rstrip("/")
        secret_headers = _read_secret_headers(settings.secret_headers)
        self._secrets = [
            part
            for value in (api_key, *secret_headers.values(), *_list_url_secrets(self._url))
            for part in (value, value.rpartition(" ")[2])
            if len(part) >= _MIN_SECRET_CHARACTERS
        ]
        custom_headers = {name.lower(): value for name, value in (settings.headers | secret_headers).items()}
        self._options: dict[str, Any] = {
            "headers": _build_headers(self._url, api_key, custom_headers),
            "proxy": find_proxy(self._url),
            "ssl": _create_ssl_context() if self._url.scheme == "https" else True,
            # A redirect to another origin drops Authorization, but would keep a custom header.
            "allow_redirects": not custom_headers,
            "timeout": aiohttp.ClientTimeout(connect=settings.connect_timeout_seconds),
        }

    async def post_request(self, path: str, body: dict[str, Any]) -> AsyncGenerator[list[dict[str, Any]]]:
        """POST `body` to `path` under the base URL, and yield the events of each network read.

        A response that is not streamed is yielded as one event.
        """
        url = self._url.with_path(self.base_path + path, keep_query=True)
        try:
            async with self._session.post(url, data=_encode_json(body), **self._options) as response:
                if response.status >= 300:
                    raise await self._read_error(response)
                async for events in read_events(response.content.iter_any()):
                    yield events
        except aiohttp.ConnectionTimeoutError:
            raise ModelConnectionError(t("connecting to {host} timed out", host=self.host)) from None
        except aiohttp.ClientError as error:
            reason = self._sanitize_reason(str(error)) or type(error).__name__
            raise ModelConnectionError(t("the connection failed: {reason}", reason=reason)) from None

    async def get_document(self, path: str, timeout_seconds: float) -> Any:
        """Return the JSON at the absolute `path`, or None if it cannot be read."""
        options: dict[str, Any] = self._options | {"timeout": aiohttp.ClientTimeout(total=timeout_seconds)}
        with suppress(aiohttp.ClientError, TimeoutError, ValueError):
            async with self._session.get(self._url.with_path(path, keep_query=True), **options) as response:
                if response.status == 200:
                    return orjson.loads(await response.read())
        return None

    def build_event_error(self, error: Any) -> ModelRequestError:
        """Convert an `error` that arrived under HTTP 200. One with no status of its own is a 502."""
        code = error.get("code") if isinstance(error, dict) else None
        status = code if isinstance(code, int) and 400 <= code < 600 else 502
        return ModelRequestError(status, self._sanitize_reason(extract_reason(error)))

    async def _read_error(self, response: aiohttp.ClientResponse) -> ModelRequestError:
        body = bytearray()
        while len(body) < _MAX_ERROR_BYTES and (data := await response.content.readany()):
            body += data
        reason = extract_reason(body[:_MAX_ERROR_BYTES].decode(errors="replace")) or response.reason or ""
        retry_after = response.headers.get("Retry-After", "")
        return ModelRequestError(
            response.status,
            self._sanitize_reason(reason),
            int(retry_after) if retry_after.isdecimal() else None,
        )

    def _sanitize_reason(self, reason: str) -> str:
        for secret in self._secrets:
            reason = reason.replace(secret, MASK)
        return " ".join(redact(reason).split())[:_MAX_REASON_CHARACTERS]


def _encode_json(body: dict[str, Any]) -> bytes:
    try:
        return orjson.dumps(body)
    except orjson.JSONEncodeError:  # A lone surrogate, or an integer of more than 64 bits.
        return json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def _parse_base_url(base_url: str) -> URL:
    with suppress(ValueError):
        url = URL(base_url)
        if url.scheme in ("http", "https") and url.host:
            return url
    raise UserError(
        "OPENAI_BASE_URL and model.fallbackBaseUrl must be URLs that start with http:// or https://."
    )


def _read_secret_headers(variables: dict[str, str]) -> dict[str, str]:
    headers = {}
    for header, variable in variables.items():
        headers[header] = os.environ.get(variable, "").strip()
        if not headers[header]:
            raise UserError(f"The model's header {header} needs the environment variable {variable}.")
    return headers


def _build_headers(url: URL, api_key: str, custom_headers: dict[str, str]) -> dict[str, str]:
    headers = {"content-type": "application/json"}
    if not url.user:  # aiohttp sends credentials in the URL as the Authorization header.
        headers["authorization"] = f"Bearer {api_key or 'none'}"
    elif "authorization" in custom_headers:
        raise UserError("The model has both an Authorization header and a user name in its URL. Remove one.")
    headers |= custom_headers
    for name, value in headers.items():
        if _CONTROL_CHARACTER.search(name + value):
            raise UserError(f"The model's header {name} has a control character, such as a line break.")
    return headers


def _list_url_secrets(url: URL) -> list[str]:
    """Return the password and the query's values, both decoded and as they are written in `url`."""
    raw_query = (pair.partition("=")[::2] for pair in url.raw_query_string.split("&"))
    values = [value for name, value in (*url.query.items(), *raw_query) if name != "api-version"]
    return [url.password or "", url.raw_password or "", *values]


def _create_ssl_context() -> ssl.SSLContext:
    """Use `SSL_CERT_FILE`, `SSL_CERT_DIR` or the system's trust store, as the embedder's OpenAI SDK does.

    aiohttp's default has only OpenSSL's compiled-in paths, which omit the macOS keychain.
    """
    import httpx2

    try:
        return httpx2.create_ssl_context()
    except OSError as error:
        raise UserError(f"The CA certificates cannot be loaded. Check SSL_CERT_FILE: {error}") from None
