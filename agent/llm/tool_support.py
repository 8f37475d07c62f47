"""Finds out how a model can call tools, and remembers it.

A model is taken to have native tool calls until there is evidence against it, so an endpoint that has them
is never sent an extra request. The evidence is llama.cpp's `/props`, or a failed probe. The probe is sent
only after a refusal that names tools, or after prose where a tool call was due.
"""

import asyncio
import json
import re
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import structlog
from cachetools import TTLCache
from langchain_core.messages import AIMessage, HumanMessage

from agent.cluster.objects import dig
from agent.llm.chat_model import ChatModel, ModelRequestError
from agent.llm.protocols import native, schema, text
from agent.llm.protocols.base import Prompt

_PROBE_REQUEST = "Use the tool to get the status of checkout."
PROBE_TOOL: dict[str, Any] = {
    "type": "function",
    "function": {
        "name": "get_status",
        "description": "Get a workload's status.",
        "parameters": {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]},
    },
}
_PROTOCOLS = {"native": native.generate_step, "schema": schema.generate_step, "text": text.generate_step}
_FILE_NAME = "tool-protocols.json"
# After this long, a server that has been fixed meanwhile gets native tools again.
_MEMORY_SECONDS = 86_400
_ASSUMPTION_SECONDS = 600
_REFUSAL_STATUSES = (400, 404, 422, 500, 501)
_TOOLS_IN_REASON = re.compile("tool|function", re.IGNORECASE)
_SCHEMA_IN_REASON = re.compile("response.?format|schema|grammar|guided|structured", re.IGNORECASE)
log = structlog.get_logger()


class ToolSupport:
    def __init__(self, state_directory: Path | None = None) -> None:
        """What is found out is kept in `state_directory`, for later processes."""
        self._path = state_directory / _FILE_NAME if state_directory else None
        self._findings: dict[str, tuple[str, float]] = {}
        """For each model, its protocol and when that was found out."""
        self._assumed_native: TTLCache[str, bool] = TTLCache(maxsize=8, ttl=_ASSUMPTION_SECONDS)
        if self._path:
            with suppress(OSError, ValueError):
                self._findings = json.loads(self._path.read_bytes())

    async def get_protocol(self, model: ChatModel) -> str:
        """`native`, `schema` or `text`. It sends no chat request."""
        if protocol := self._get_known_protocol(model):
            return protocol
        if _get_key(model) not in self._assumed_native:
            if await _declares_no_tool_calls(model):
                await self.remember_protocol(model, "schema")
                return "schema"
            self._assumed_native[_get_key(model)] = True
        return "native"

    async def generate_step(
        self, model: ChatModel, prompt: Prompt, lacks_tool_call: Callable[[AIMessage], bool]
    ) -> AIMessage:
        """The model's next step. `lacks_tool_call` says whether a reply in prose should have been a call."""
        protocol = await self.get_protocol(model)
        if protocol != "native":
            return await self._generate_without_tools(model, prompt, protocol)
        try:
            reply = await native.generate_step(model, prompt)
        except ModelRequestError as error:
            if not _is_refusal(error, _TOOLS_IN_REASON) or not await self._lacks_tool_calls(model):
                raise
            await self.remember_protocol(model, "schema")
            return await self._generate_without_tools(model, prompt, "schema")
        if reply.tool_calls or reply.invalid_tool_calls:
            await self.remember_protocol(model, "native")
        elif lacks_tool_call(reply) and await self._lacks_tool_calls(model):
            retry = await self._generate_without_tools(model, prompt, "schema")
            if retry.tool_calls or retry.response_metadata.get(schema.IS_CONSTRAINED):
                await self.remember_protocol(model, self._get_known_protocol(model) or "schema")
                return retry
        return reply

    async def _generate_without_tools(self, model: ChatModel, prompt: Prompt, protocol: str) -> AIMessage:
        try:
            return await _PROTOCOLS[protocol](model, prompt)
        except ModelRequestError as error:
            if (
                protocol == "text"
                or model.settings.tool_calls != "auto"
                or not _is_refusal(error, _SCHEMA_IN_REASON)
            ):
                raise
        reply = await text.generate_step(model, prompt)
        await self.remember_protocol(model, "text")
        return reply

    async def _lacks_tool_calls(self, model: ChatModel) -> bool:
        if self._get_known_protocol(model) == "native":
            return False
        if await _declares_no_tool_calls(model) or not await _probe_tool_calls(model):
            return True
        await self.remember_protocol(model, "native")
        return False

    def _get_known_protocol(self, model: ChatModel) -> str | None:
        if model.settings.tool_calls != "auto":
            return model.settings.tool_calls
        protocol, found_at = self._findings.get(_get_key(model), ("", 0))
        return protocol if protocol in _PROTOCOLS and time.time() - found_at < _MEMORY_SECONDS else None

    async def remember_protocol(self, model: ChatModel, protocol: str) -> None:
        if model.settings.tool_calls != "auto" or self._get_known_protocol(model) == protocol:
            return
        log.info("tool protocol detected", model=model.name, protocol=protocol)
        self._findings[_get_key(model)] = (protocol, time.time())
        if self._path:
            with suppress(OSError):  # The file only saves later processes a probe.
                await asyncio.to_thread(self._path.write_text, json.dumps(self._findings))


def _get_key(model: ChatModel) -> str:
    """The model's name and endpoint, without the URL's user name, password and query, which may hold a key."""
    return f"{model.name} {(model.base_url or '').partition('?')[0].rpartition('@')[2]}"


def _is_refusal(error: ModelRequestError, subject: re.Pattern[str]) -> bool:
    return error.status in _REFUSAL_STATUSES and bool(subject.search(error.reason))


async def _declares_no_tool_calls(model: ChatModel) -> bool:
    """Whether this is a llama.cpp server whose chat template has no tool calls."""
    properties = await model.get_server_document("/props") if model.base_url else None
    return dig(properties, "chat_template_caps", "supports_tool_calls") is False


async def _probe_tool_calls(model: ChatModel) -> bool:
    try:
        reply = await model.generate_reply([HumanMessage(_PROBE_REQUEST)], tools=[PROBE_TOOL])
    except ModelRequestError as error:
        if _is_refusal(error, _TOOLS_IN_REASON):
            return False
        raise
    return bool(reply.tool_calls)
