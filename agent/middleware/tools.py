"""Runs every tool call, and turns its result or its error into a message."""

import asyncio
from dataclasses import replace
from typing import Any

import structlog
from langchain.agents.middleware import AgentMiddleware, ToolCallRequest
from langchain_core.messages import AIMessage, ToolCall, ToolMessage
from langchain_core.runnables import RunnableLambda
from langgraph.errors import GraphBubbleUp
from pydantic import ValidationError

from agent.cluster.kinds import UnknownKind
from agent.conversation.model_step import build_model_step
from agent.errors import UserError
from agent.history import this_turn
from agent.i18n import t
from agent.prompts.instructions import Instruction, InstructionError
from agent.tools.base import Result, Tool
from agent.tools.locating import NothingLikeIt
from agent.tools.results import as_message
from agent.turn import Turn

MAX_SAME_CALLS = 2
BROKEN_ARGUMENTS = "broken_json"
_TOOL_SECONDS = 240
log = structlog.get_logger()


class RunTools(AgentMiddleware[Any, Turn]):
    def __init__(self, toolbox: dict[str, Tool]) -> None:
        self._toolbox = toolbox

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Any) -> ToolMessage:
        call = request.tool_call
        steps = [m for m in this_turn(request.state["messages"]) if isinstance(m, AIMessage)]
        marks = steps[-1].response_metadata
        typed = marks.get("typed", False)
        step = None if typed else build_model_step(request.state["messages"], call)
        turn = replace(request.runtime.context, typed=typed, step=step)  # type: ignore[type-var]
        assert isinstance(turn, Turn)
        same = [
            c
            for step in steps
            for c in step.tool_calls
            if (c["name"], c["args"]) == (call["name"], call["args"])
        ]

        async def run(_: object) -> ToolMessage:
            try:
                if marks.get("truncated"):
                    raise InstructionError(Instruction.TRUNCATED_CALL)
                if same.index(call) >= MAX_SAME_CALLS:
                    raise InstructionError(Instruction.REPEATED_CALL)
                result = await self._run(turn, call)
                return await as_message(call, replace(result, final=result.final or turn.typed))
            except GraphBubbleUp:
                raise
            except Exception as error:
                perhaps_a_sentence = (
                    isinstance(error, NothingLikeIt | UnknownKind)
                    and not marks.get("certain")
                    and turn.models
                )
                failure = Result(_explained(error, call), final=turn.typed and not perhaps_a_sentence)
                message = await as_message(call, failure, error)
                if isinstance(error, InstructionError) or (isinstance(error, ValidationError) and not typed):
                    message.artifact["error"], message.response_metadata["instruction"] = "", True
                return message

        # As a runnable, so that a trace shows the tool by name.
        return await RunnableLambda(run, name=call["name"]).ainvoke(call["args"])

    async def _run(self, turn: Turn, call: ToolCall) -> Result:
        tool = self._toolbox.get(call["name"])
        if turn.typed and call["name"] == "metrics" and turn.prometheus is None:
            raise UserError(t("There are no charts until `prometheus.url` is set. `top` shows usage now."))
        if tool is None or not (turn.typed or tool.offered(turn)):
            raise UserError(t("`{name}` is not available in this conversation.", name=call["name"]))
        if BROKEN_ARGUMENTS in call["args"]:
            raise InstructionError(Instruction.INVALID_JSON)
        arguments = tool.parse_arguments(call["args"])
        turn.progress(
            f"`{' '.join([tool.name, *(str(arguments[k])[:60] for k in ('kind', 'name') if arguments.get(k))])}`"
        )
        async with asyncio.timeout(_TOOL_SECONDS):
            return await tool.run(turn, **arguments)


def _explained(error: Exception, call: ToolCall) -> str:
    if isinstance(error, UserError | InstructionError):
        return str(error)
    if isinstance(error, ValidationError):
        problems = dict.fromkeys(
            f"{'.'.join(map(str, e['loc'][:3]))}: {e['msg']}" for e in error.errors()[:5]
        )
        return t("Bad arguments. {problems}", problems="; ".join(problems))
    if isinstance(error, TimeoutError):
        return t("`{name}` took too long and was stopped.", name=call["name"])
    log.error("tool failed", tool=call["name"], exc_info=error)
    return t("`{name}` failed on a fault in kubehand. The details are in its log.", name=call["name"])
