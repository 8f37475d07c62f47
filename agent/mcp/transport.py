"""How one server is reached, and the secrets that go with that."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

import httpx2
from mcp import Client, ClientSession, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from agent.errors import UserError
from agent.i18n import t
from agent.mcp.config import ServerSettings
from agent.redaction import MASK, redact

_KEPT_ERROR_BYTES = 8000
_SHORTEST_SECRET = 4
# The read timeout is long because a server may hold an idle event stream open.
_HTTP_TIMEOUT = httpx2.Timeout(30, read=300)


class _Tail(asyncio.Protocol):
    """The end of a program's standard error, which must not reach our log unmasked."""

    kept = b""

    def data_received(self, data: bytes) -> None:
        self.kept = (self.kept + data)[-_KEPT_ERROR_BYTES:]


class Transport:
    def __init__(self, settings: ServerSettings) -> None:
        self._settings = settings
        named = [settings.token_env, *settings.secret_headers.values(), *settings.secret_env.values()]
        self._secrets = {name: os.environ.get(name, "").strip() for name in named if name}
        self._errors = _Tail()

    def masked(self, text: str) -> str:
        """A server may quote its own key, in a shape that the redactor would not know."""
        for secret in sorted(self._secrets.values(), key=len, reverse=True):
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, MASK)
        return redact(text)

    def last_words(self) -> str:
        return self.masked(self._errors.kept.decode(errors="replace")).strip().rpartition("\n")[2][:300]

    @asynccontextmanager
    async def open_session(self) -> AsyncIterator[ClientSession]:
        """Connect and negotiate the protocol version. The server is offered no sampling, roots or elicitation.

        Yields the `ClientSession`, because `Client` caches tool listings and may send a tool call again.
        """
        if unset := [name for name, value in self._secrets.items() if not value]:
            raise UserError(t("the environment variable {name} is not set", name=unset[0]))
        async with self._over_http() if self._settings.url else self._over_stdio() as client:
            yield client.session

    @asynccontextmanager
    async def _over_http(self) -> AsyncIterator[Client]:
        settings = self._settings
        headers = settings.headers | self._filled(settings.secret_headers)
        if settings.token_env:
            headers["Authorization"] = f"Bearer {self._secrets[settings.token_env]}"
        async with (
            httpx2.AsyncClient(headers=headers, timeout=_HTTP_TIMEOUT) as http_client,
            # No DELETE request on close: a hung server would delay the reconnection or the bot's exit.
            Client(
                streamable_http_client(settings.url, http_client=http_client, terminate_on_close=False)
            ) as client,
        ):
            yield client

    @asynccontextmanager
    async def _over_stdio(self) -> AsyncIterator[Client]:
        settings = self._settings
        # Of our own environment, the SDK adds only HOME, LOGNAME, PATH, SHELL, TERM and USER.
        env = settings.env | self._filled(settings.secret_env)
        program = StdioServerParameters(command=settings.command[0], args=list(settings.command[1:]), env=env)
        self._errors = _Tail()
        reading, writing = os.pipe()
        with os.fdopen(reading, "rb") as ours, os.fdopen(writing, "w") as theirs:
            pipe, _ = await asyncio.get_running_loop().connect_read_pipe(lambda: self._errors, ours)
            with closing(pipe):
                async with Client(stdio_client(program, theirs)) as client:
                    yield client

    def _filled(self, variables: dict[str, str]) -> dict[str, str]:
        return {key: self._secrets[name] for key, name in variables.items()}
