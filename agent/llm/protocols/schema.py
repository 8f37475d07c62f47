"""Tool calls as constrained output: the server enforces a JSON schema, so even a 2B model cannot get the form wrong.

A reply is `{"TOOL": {...}}`, a list of those, or `{"answer": "..."}`. Such models usually run on a CPU, where
every token costs time, so prefetched evidence is sent in its brief form, and before the request.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage, ToolCall, ToolMessage
from pydantic_core import from_json

from agent.i18n import language_of
from agent.llm.chat_model import ChatModel
from agent.llm.models import without_thinking
from agent.llm.protocols.base import Choices, Prompt, format_signature, merge_turns
from agent.prompts import prompt as load_prompt

ANSWER = "answer"
IS_CONSTRAINED = "constrained"
"""The key in `response_metadata` of a reply that was valid JSON."""
_MAX_TOKENS = 1000
# Prefetched facts and passages do the work of these, and a longer prompt slows every token.
_UNLISTED_TOOLS = ("get_deployment", "search_knowledge", "calculate", "ask_user")


async def generate_step(model: ChatModel, prompt: Prompt) -> AIMessage:
    instructions = load_prompt("schema_tools")
    # The built-in tools are shown by example, which a small model follows better than a signature.
    others = [
        f
        for f in prompt.functions
        if f'"{f["name"]}"' not in instructions and f["name"] not in _UNLISTED_TOOLS
    ]
    system = "\n".join([instructions, *map(format_signature, others), "", prompt.situation])
    reply = await model.generate_reply(
        [SystemMessage(system), *merge_turns(_render_messages(prompt.messages))],
        response_schema=_build_schema(prompt.get_choices()),
        max_tokens=_MAX_TOKENS,
        on_text=prompt.start_draft(_extract_partial_answer),
    )
    return _parse_reply(reply)


def _build_schema(choices: Choices) -> dict[str, Any]:
    def wrap(key: str, schema: dict[str, Any]) -> dict[str, Any]:
        return {
            "type": "object",
            "properties": {key: schema},
            "required": [key],
            "additionalProperties": False,
        }

    calls = [wrap(function["name"], function["parameters"]) for function in choices.functions]
    min_count, max_count = choices.call_counts
    if calls and max_count > 1:
        call_list = {"type": "array", "items": {"anyOf": calls}, "minItems": 2, "maxItems": max_count}
        calls = [call_list] if min_count > 1 else [*calls, call_list]
    return {
        "anyOf": [*calls, wrap(ANSWER, {"type": "string"})] if choices.allows_answer or not calls else calls
    }


def _render_messages(messages: Sequence[AnyMessage]) -> Iterator[tuple[bool, str]]:
    """Each part of the conversation, and whether the assistant wrote it.

    A small model answers what it read last, so the request follows its evidence, and each tool result.
    """
    request, is_request_due = "", False
    for message in messages:
        metadata = message.response_metadata
        if isinstance(message, ToolMessage):
            yield False, metadata.get("brief", message.text)
            is_request_due = is_request_due or not metadata.get("final")
        elif not metadata.get("own") or metadata.get("typed"):
            if is_request_due:
                yield False, request
            is_request_due = isinstance(message, HumanMessage) and not metadata.get("notice")
            if is_request_due:
                language = " (reply in Chinese)" if language_of(message.text) == "zh" else ""
                request = f"User: {message.text}{language}"
            else:
                yield isinstance(message, AIMessage), _render_content(message)
    if is_request_due:
        yield False, request


def _render_content(message: AnyMessage) -> str:
    if not isinstance(message, AIMessage):
        return message.text
    calls = [{call["name"]: call["args"]} for call in message.tool_calls]
    return json.dumps(
        calls if len(calls) > 1 else calls[0] if calls else {ANSWER: message.text}, ensure_ascii=False
    )


def _parse_reply(reply: AIMessage) -> AIMessage:
    """A reply that is not JSON, from a server that ignored the schema, is taken as the answer."""
    text, is_truncated = without_thinking(reply.text), reply.response_metadata.get("truncated")
    try:
        value = from_json(
            text.removeprefix("```json").strip("`\n"),
            allow_partial="trailing-strings" if is_truncated else False,
        )
    except ValueError:
        return reply
    objects = [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]
    if not objects:
        return reply
    entries = [entry for item in objects for entry in item.items()]
    calls = [
        ToolCall(name=name, args=arguments, id=None)
        for name, arguments in entries
        if name != ANSWER and isinstance(arguments, dict)
    ]
    return reply.model_copy(
        update={
            "content": "\n".join(str(answer) for name, answer in entries if name == ANSWER),
            "tool_calls": [call for index, call in enumerate(calls) if call not in calls[:index]],
            "response_metadata": reply.response_metadata | {IS_CONSTRAINED: True},
        }
    )


def _extract_partial_answer(text: str) -> str:
    with suppress(ValueError, AttributeError):
        return str(from_json(text, allow_partial="trailing-strings").get(ANSWER, ""))
    return ""
