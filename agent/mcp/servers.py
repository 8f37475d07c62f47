"""The configured servers. Each connects in the background, and its tools join the toolbox when it answers."""

import asyncio
import contextvars
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import structlog

from agent.errors import UserError
from agent.i18n import t
from agent.mcp.config import ServerSettings
from agent.tools.base import Tool

if TYPE_CHECKING:
    from agent.mcp.link import Link

log = structlog.get_logger()


class Servers:
    def __init__(self, configs: Sequence[ServerSettings], toolbox: dict[str, Tool]) -> None:
        from agent.mcp.link import Link

        self._toolbox = toolbox
        self._built_in = frozenset(toolbox)
        self._unusable: dict[tuple[str, str], str] = {}
        self.links = {config.name: Link(config, self._offer) for config in configs}

    async def call(self, server: str, tool: str, arguments: dict[str, Any]) -> str:
        """Run an approved call, once. Any error but a UserError leaves its outcome unknown."""
        link = self.links.get(server)
        # The settings may have changed while the card waited.
        if link is None or tool not in link.settings.tools:
            raise UserError(
                t(
                    "The settings no longer allow `{tool}` on `{server}`. Nothing was sent.",
                    server=server,
                    tool=tool,
                )
            )
        return await link.call(tool, arguments)

    async def checks(self) -> list[tuple[str, bool, str, str]]:
        return list(await asyncio.gather(*map(self._check, self.links.values())))

    async def _check(self, link: Link) -> tuple[str, bool, str, str]:
        settings = link.settings
        title = f"MCP {settings.name}"
        if not await link.reach():
            fix = f"Check its {'url' if settings.url else 'command'} and the variables that hold its secrets."
            return title, False, link.problem or "it did not answer in time", fix
        problems = [
            f"{tool}: {problem}"
            for tool in settings.tools
            if (
                problem := self._unusable.get((settings.name, tool)) if tool in link.tools else "no such tool"
            )
        ]
        if problems:
            return title, False, "; ".join(problems), "Correct or remove these in `tools`."
        free = len(set(settings.read_only))
        return title, True, f"{free} read-only, {len(settings.tools) - free} with approval", ""

    def _offer(self, link: Link) -> None:
        from agent.mcp.tools import Unusable, as_tool

        server = link.settings.name
        for tool in link.settings.tools:
            name = link.settings.function_name(tool)
            self._unusable.pop((server, tool), None)
            try:
                if name in self._built_in:
                    raise Unusable("a built-in tool has its name")
                self._toolbox.pop(name, None)
                if tool in link.tools:
                    self._toolbox[name] = as_tool(link, link.tools[tool])
            except Unusable as error:
                self._unusable[server, tool] = str(error)
                log.warning("MCP tool left out", server=server, tool=tool, problem=str(error))


@asynccontextmanager
async def open_servers(configs: Sequence[ServerSettings], toolbox: dict[str, Tool]) -> AsyncIterator[Servers]:
    if find_spec("mcp") is None:
        raise UserError("The `mcp` settings need an extra: pip install -e '.[mcp]'")
    names = [config.name for config in configs]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise UserError(f"Two servers in `mcp` are called {repeated[0]}.")
    servers = Servers(configs, toolbox)
    tasks = [
        asyncio.create_task(link.keep_up(), context=contextvars.Context()) for link in servers.links.values()
    ]
    try:
        yield servers
    finally:
        # Cancelled once only, so that each can still end its server's process in good order.
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
