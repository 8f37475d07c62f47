"""The connection to one server, kept up in the background.

Listing the tools is also the sign of life. It is asked for now and then, and just before each call, so
that a server which is already gone gives "nothing was sent" and not an unknown outcome.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import orjson
import structlog
from mcp import ClientSession, MCPError, types

from agent.errors import UserError
from agent.i18n import t
from agent.mcp.config import ServerSettings
from agent.mcp.transport import Transport

MAX_RESULT_CHARACTERS = 100_000
_IDLE_SECONDS = 30
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 30
_MOST_PAGES = 50
_NOT_RUN = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)
log = structlog.get_logger()


class Link:
    def __init__(self, settings: ServerSettings, on_listed: Callable[[Link], None]) -> None:
        self.settings = settings
        self.transport = Transport(settings)
        self.tools: dict[str, types.Tool] = {}
        """Those that the settings allow, as last listed."""
        self.problem = ""
        self._on_listed = on_listed
        self._session: ClientSession | None = None
        self._calls: set[asyncio.Task[types.CallToolResult]] = set()
        self._waiting: list[asyncio.Future[None]] = []
        self._wanted = asyncio.Event()

    async def keep_up(self) -> None:
        """One task owns the session from start to end, as the SDK requires."""
        pause = _FIRST_PAUSE
        while True:
            try:
                await self._serve()
            except Exception as error:
                if (task := asyncio.current_task()) and task.cancelling():
                    raise asyncio.CancelledError from error
                was_up, problem = self._session is not None, self._described(error)
                if problem != self.problem:
                    log.warning("MCP server is down", server=self.settings.name, problem=problem)
                self.problem, self._session = problem, None
                pause = _FIRST_PAUSE if was_up else min(2 * pause, _LONGEST_PAUSE)
                # Whoever found an old session dead waits on for a new one.
                if not was_up:
                    self._answer_waiting()
            await self._rest(pause)

    async def reach(self) -> bool:
        """Whether the server answers at this moment."""
        if self._session and self._calls:  # A busy server may answer nothing else, and is not to be dropped.
            return True
        answered = asyncio.get_running_loop().create_future()
        self._waiting.append(answered)
        self._wanted.set()
        await asyncio.wait([answered], timeout=self.settings.timeout_seconds)
        return answered.done() and self._session is not None

    async def call(self, tool: str, arguments: dict[str, Any]) -> str:
        """Sends at most one request. A UserError means that it was not sent, or that the server answered no."""
        name = self.settings.name
        if not await self.reach() or self._session is None:
            problem = self.problem or t("it did not answer in time")
            raise UserError(
                t("Cannot reach `{server}`: {problem}. Nothing was sent.", server=name, problem=problem)
            )
        if tool not in self.tools:
            raise UserError(t("`{server}` no longer has `{tool}`. Nothing was sent.", server=name, tool=tool))
        request = asyncio.create_task(self._session.call_tool(tool, arguments))
        self._calls.add(request)
        try:
            await asyncio.wait([request], timeout=self.settings.timeout_seconds)
        finally:
            self._calls.discard(request)
            request.cancel()
        if not request.done() or request.cancelled():
            raise ConnectionError(f"{name} did not answer")
        try:
            result = request.result()
            failed, text = result.is_error, _text_of(result)
        except MCPError as error:
            if error.code not in _NOT_RUN:
                raise
            failed, text = True, str(error)
        text = await asyncio.to_thread(self.transport.masked, text[:MAX_RESULT_CHARACTERS])
        if failed:
            raise UserError(
                t("`{server}` answered with an error: {problem}", server=name, problem=text[:1000])
            )
        return text

    async def _serve(self) -> None:
        async with (
            asyncio.timeout(self.settings.timeout_seconds) as connect_timeout,
            self.transport.open_session() as session,
        ):
            connect_timeout.reschedule(None)
            try:
                while True:
                    if not self._calls:
                        await self._list(session)
                    self._session, self.problem = session, ""
                    self._answer_waiting()
                    await self._rest(_IDLE_SECONDS)
            finally:
                for request in self._calls:
                    request.cancel()

    async def _list(self, session: ClientSession) -> None:
        tools: dict[str, types.Tool] = {}
        cursor = None
        async with asyncio.timeout(self.settings.timeout_seconds):
            for _ in range(_MOST_PAGES):
                page = await session.list_tools(params=types.PaginatedRequestParams(cursor=cursor))
                tools |= {tool.name: tool for tool in page.tools if tool.name in self.settings.tools}
                if not (cursor := page.next_cursor):
                    break
        if tools != self.tools:
            self.tools = tools
            self._on_listed(self)

    async def _rest(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._wanted.wait()

    def _answer_waiting(self) -> None:
        self._wanted.clear()
        while self._waiting:
            self._waiting.pop().set_result(None)

    def _described(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        said = t("it did not answer in time") if isinstance(error, TimeoutError) else str(error)
        problem = self.transport.masked(said or type(error).__name__).partition("\n")[0][:300]
        return f"{problem} ({words})" if (words := self.transport.last_words()) else problem


def _text_of(result: types.CallToolResult) -> str:
    parts = []
    for block in result.content:
        if isinstance(block, types.TextContent):
            parts.append(block.text)
        elif isinstance(block, types.ResourceLink):
            parts.append(f"{block.name}: {block.uri}")
        elif isinstance(block, types.EmbeddedResource) and isinstance(
            block.resource, types.TextResourceContents
        ):
            parts.append(block.resource.text)
        else:
            parts.append(f"[{block.type} left out]")
    if not parts and result.structured_content is not None:
        return orjson.dumps(result.structured_content).decode()
    return "\n".join(parts)
