"""Tool calls as tagged blocks in plain text, for servers that have neither tools nor constrained output."""

import json
import re
from collections.abc import Iterator

from langchain_core.messages import AIMessage, AnyMessage, InvalidToolCall, SystemMessage, ToolCall

from agent.llm.chat_model import ChatModel
from agent.llm.models import without_thinking
from agent.llm.protocols.base import Prompt, format_signature, merge_turns
from agent.prompts import prompt as load_prompt

_BLOCK = re.compile(r"<tool_call>(.*?)(?:</tool_call>|(?=<tool_call>)|\Z)", re.DOTALL)
_FENCE = re.compile(r"\A\s*```\w*|```\s*\Z")


async def generate_step(model: ChatModel, prompt: Prompt) -> AIMessage:
    signatures = map(format_signature, prompt.functions)
    system = "\n".join(
        [load_prompt("system"), "", prompt.situation, "", load_prompt("text_tools"), *signatures]
    )
    turns = merge_turns(
        (isinstance(message, AIMessage), part)
        for message in prompt.messages
        for part in _render_message(message)
    )
    reply = await model.generate_reply([SystemMessage(system), *turns])
    return _parse_reply(reply, {function["name"] for function in prompt.functions})


def _render_message(message: AnyMessage) -> Iterator[str]:
    yield (
        f"Result of {message.name}:\n{message.text}"
        if message.type == "tool" and message.name
        else message.text
    )
    for call in message.tool_calls if isinstance(message, AIMessage) else []:
        written = json.dumps({"name": call["name"], "arguments": call["args"]}, ensure_ascii=False)
        yield f"<tool_call>{written}</tool_call>"


def _parse_reply(reply: AIMessage, tool_names: set[str]) -> AIMessage:
    text = without_thinking(reply.text)
    blocks = _BLOCK.findall(text)
    # Weak models often drop the tags, and send the object alone.
    if not blocks and (bare := _parse_call(text)) and bare["name"] in tool_names:
        blocks, text = [text], ""
    parsed = [(block, _parse_call(block)) for block in blocks]
    invalid_calls = [
        InvalidToolCall(
            type="invalid_tool_call", name=_find_name(block, tool_names), args=block, id=None, error=None
        )
        for block, call in parsed
        if not call
    ]
    return reply.model_copy(
        update={
            "content": _BLOCK.sub("", text).strip(),
            "tool_calls": [*reply.tool_calls, *(call for _, call in parsed if call)],
            "invalid_tool_calls": invalid_calls,
        }
    )


def _find_name(block: str, tool_names: set[str]) -> str | None:
    return next((word for word in re.findall(r"\w+", block) if word in tool_names), None)


def _parse_call(block: str) -> ToolCall | None:
    try:
        given = json.loads(_FENCE.sub("", block))
        arguments = given.get("arguments", given.get("parameters")) or {}
        arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
        return ToolCall(name=str(given["name"]), args=dict(arguments), id=None)
    except ValueError, KeyError, TypeError, AttributeError:
        return None
