"""A chat request in a form that is independent of the API, with its history adapted to the provider.

`chat_api.py` and `responses_api.py` encode it. Each message's encoding depends only on that message and
earlier ones, so a longer history starts with the same bytes and the provider's prefix cache applies.
"""

import hashlib
import json
import re
from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, SystemMessage, ToolMessage

from agent.llm.adaptations import Adaptation

STATE_KEY = "provider_state"
"""The key in `additional_kwargs` for signatures and reasoning. Its `source` identifies the model."""
_SHORT_CALL_ID = re.compile(r"[A-Za-z0-9]{9}")


@dataclass(frozen=True, slots=True)
class FunctionCall:
    id: str
    name: str
    arguments: str


@dataclass(slots=True)
class Message:
    role: str
    text: str
    calls: list[FunctionCall] = field(default_factory=list)
    call_id: str = ""
    """For the role `tool`: the call that this message answers."""
    state: dict[str, Any] = field(default_factory=dict)
    """What the requested model returned with this message. Empty if code or another model wrote it."""


@dataclass(frozen=True)
class ChatRequest:
    messages: list[Message]
    tools: list[dict[str, Any]]
    response_schema: dict[str, Any] | None
    max_tokens: int | None
    adaptations: Set[Adaptation]
    is_streamed: bool


def convert_messages(
    messages: Sequence[AnyMessage], source: str, adaptations: Set[Adaptation]
) -> list[Message]:
    """Convert `messages` for the model that `source` identifies."""
    answered_ids = {message.tool_call_id for message in messages if isinstance(message, ToolMessage)}
    converted = []
    for message in messages:
        if isinstance(message, AIMessage):
            calls = _convert_calls(message, answered_ids)
            state = message.additional_kwargs.get(STATE_KEY, {})
            if state.get("source") != source or Adaptation.DISCARD_STATE in adaptations:
                state = {}
            text = "" if calls and Adaptation.OMIT_TEXT_WITH_CALLS in adaptations else str(message.text)
            if text or calls:
                converted.append(Message("assistant", text, calls, state=state))
        elif isinstance(message, ToolMessage):
            converted.append(Message("tool", str(message.text), call_id=message.tool_call_id))
        else:
            role = "system" if isinstance(message, SystemMessage) else "user"
            converted.append(Message(role, str(message.text)))
    if Adaptation.FOREIGN_CALLS_AS_TEXT in adaptations:
        converted = _convert_foreign_calls_to_text(converted)
    return _alternate_roles(converted) if Adaptation.ALTERNATE_ROLES in adaptations else converted


def encode_call_id(call_id: str, adaptations: Set[Adaptation]) -> str:
    """Keep `call_id` unless the provider refused its form: some gateways store a signature in it."""
    if Adaptation.SHORTEN_CALL_IDS not in adaptations or _SHORT_CALL_ID.fullmatch(call_id):
        return call_id
    return hashlib.sha256(call_id.encode()).hexdigest()[:9]


def _convert_calls(message: AIMessage, answered_ids: set[str]) -> list[FunctionCall]:
    calls = [
        FunctionCall(call["id"] or "", call["name"], json.dumps(call["args"], ensure_ascii=False))
        for call in message.tool_calls
    ]
    # Servers parse the arguments in the history, so invalid JSON is not sent back.
    return calls + [
        FunctionCall(call["id"] or "", call["name"] or "unknown", "{}")
        for call in message.invalid_tool_calls
        if call["id"] in answered_ids
    ]


def _convert_foreign_calls_to_text(messages: list[Message]) -> list[Message]:
    converted = []
    foreign_calls: dict[str, FunctionCall] = {}
    for message in messages:
        if message.calls and not message.state:
            foreign_calls |= {call.id: call for call in message.calls}
            if message.text:
                converted.append(Message("assistant", message.text))
        elif call := foreign_calls.pop(message.call_id, None):
            converted.append(Message("user", f"Result of {call.name} {call.arguments}:\n{message.text}"))
        else:
            converted.append(message)
    return converted


def _alternate_roles(messages: list[Message]) -> list[Message]:
    """Merge neighbours of one role, separate a tool result from a user message, and end with input."""
    result: list[Message] = []
    for message in messages:
        previous_role = result[-1].role if result else None
        if message.role == "system" and previous_role not in (None, "system"):
            message.role = "user"
        if message.role == "user" and previous_role == "tool":
            result.append(Message("assistant", "Done."))
        elif message.role == previous_role != "tool" and not result[-1].calls:
            message.text = f"{result.pop().text}\n\n{message.text}".rstrip()
        result.append(message)
    if result and result[-1].role == "assistant":
        result.append(Message("user", "Continue."))
    return result
