"""The Chat Completions API, with the fields that Gemini, DeepSeek, Kimi, Mistral and OpenRouter add to it."""

import json
from collections.abc import Callable, Set
from itertools import groupby
from typing import Any

from agent.llm.adaptations import Adaptation
from agent.llm.config import ModelSettings
from agent.llm.reply_builder import PartialCall, ReplyBuilder, parse_arguments
from agent.llm.request import ChatRequest, Message, encode_call_id
from agent.redaction import redact

# The value that Google documents for a call that Gemini did not generate.
_PLACEHOLDER_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}
# Kimi refuses an empty string.
_PLACEHOLDER_REASONING = " "
# Servers keep adding reasons for an early end, such as `abort` and `sensitive`, so any other one truncates.
_NORMAL_FINISH_REASONS = {
    *("stop", "stop_sequence", "end_turn", "eos", "eos_token", "complete", "completed", "normal"),
    *("tool_calls", "tool_call", "tool_use", "function_call"),
}


def build_chat_body(request: ChatRequest, settings: ModelSettings) -> dict[str, Any]:
    adaptations = request.adaptations
    body: dict[str, Any] = {
        "model": settings.name,
        "messages": [_encode_message(message, adaptations) for message in request.messages],
        "stream": request.is_streamed,
    }
    if request.is_streamed and Adaptation.OMIT_STREAM_OPTIONS not in adaptations:
        body["stream_options"] = {"include_usage": True}
    if request.tools:
        body["tools"] = request.tools
    if settings.temperature is not None and Adaptation.OMIT_TEMPERATURE not in adaptations:
        body["temperature"] = settings.temperature
    body |= settings.extra_body
    if request.tools and Adaptation.DISABLE_REASONING in adaptations:
        body["reasoning_effort"] = "none"
    if request.response_schema:
        json_schema = {"name": "reply", "schema": request.response_schema}
        body["response_format"] = {"type": "json_schema", "json_schema": json_schema}
    if request.max_tokens:
        is_renamed = Adaptation.USE_MAX_COMPLETION_TOKENS in adaptations
        body["max_completion_tokens" if is_renamed else "max_tokens"] = request.max_tokens
    return body


def _encode_message(message: Message, adaptations: Set[Adaptation]) -> dict[str, Any]:
    encoded: dict[str, Any] = {"role": message.role, "content": message.text}
    if message.role == "tool":
        encoded["tool_call_id"] = encode_call_id(message.call_id, adaptations)
    if message.role != "assistant":
        return encoded
    if message.calls:
        encoded["content"] = message.text or None
        encoded["tool_calls"] = _encode_calls(message, adaptations)
    if Adaptation.OMIT_REASONING not in adaptations:
        if reasoning := message.state.get("reasoning_content"):
            encoded["reasoning_content"] = reasoning
        elif Adaptation.FILL_REASONING in adaptations:
            encoded["reasoning_content"] = _PLACEHOLDER_REASONING
    if details := message.state.get("reasoning_details"):
        encoded["reasoning_details"] = details
    return encoded


def _encode_calls(message: Message, adaptations: Set[Adaptation]) -> list[dict[str, Any]]:
    signatures = dict(message.state.get("extra_content", ()))
    encoded_calls: list[dict[str, Any]] = []
    for call in message.calls:
        encoded: dict[str, Any] = {
            "id": encode_call_id(call.id, adaptations),
            "type": "function",
            "function": {"name": call.name, "arguments": call.arguments},
        }
        signature = signatures.get(call.id)
        if signature is None and not encoded_calls:
            # Gemini validates the first call of a step, even if the signed call was dropped or has a new ID.
            placeholder = _PLACEHOLDER_SIGNATURE if Adaptation.FILL_SIGNATURES in adaptations else None
            signature = next(iter(signatures.values()), placeholder)
        if signature:
            encoded["extra_content"] = signature
        encoded_calls.append(encoded)
    return encoded_calls


class ChatReplyBuilder(ReplyBuilder):
    def __init__(self, on_text: Callable[[str], None] | None) -> None:
        super().__init__(on_text)
        self._calls_by_index: dict[int | None, PartialCall] = {}
        self._reasoning_parts: list[str] = []
        self._reasoning_details: list[dict[str, Any]] = []

    def add_event(self, event: dict[str, Any]) -> None:
        if event.get("error") or event.get("object") == "error":
            self.error = event.get("error") or event
            return
        choice = (event.get("choices") or [{}])[0]
        if usage := event.get("usage") or choice.get("usage"):  # Kimi streams it inside the choice.
            self._set_usage(
                usage.get("prompt_tokens"), usage.get("completion_tokens"), usage.get("total_tokens")
            )
        finish_reason = choice.get("finish_reason")
        if delta := choice.get("delta"):
            self._add_delta(delta)
        # Some servers send both fields: an empty `delta` in a document, or a cumulative `message` in a stream.
        if not self.has_output and (message := choice.get("message")):
            calls = [call | {"index": index} for index, call in enumerate(message.get("tool_calls") or ())]
            self._add_delta(message | {"tool_calls": calls})
            if self.has_output or delta is None:
                finish_reason = finish_reason or "stop"
        if finish_reason and finish_reason != "null" and not (self.is_finished and self.is_truncated):
            self.is_finished, self.finish_reason = True, finish_reason
            self.is_truncated = finish_reason.lower() not in _NORMAL_FINISH_REASONS

    def _add_delta(self, delta: dict[str, Any]) -> None:
        content = delta.get("content") or delta.get("refusal")
        if isinstance(content, str):
            self._add_text(content)
        elif content:  # Mistral's reasoning models send a list of `thinking` and `text` parts.
            self._record_activity()
            self._add_text("".join(part["text"] for part in content if part.get("type") == "text"))
        if reasoning := delta.get("reasoning_content"):
            self._reasoning_parts.append(reasoning)
        if details := delta.get("reasoning_details"):
            self._reasoning_details += details
        if reasoning or details or delta.get("reasoning"):
            self._record_activity()
        for call_delta in delta.get("tool_calls") or ():
            self._add_call_delta(call_delta)

    def _add_call_delta(self, delta: dict[str, Any]) -> None:
        self._record_activity()
        index, call_id, function = delta.get("index"), delta.get("id") or "", delta.get("function") or {}
        name, arguments = function.get("name") or "", function.get("arguments") or ""
        arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
        call = self._calls_by_index.get(index)
        if call is None or _starts_next_call(call, call_id, name, arguments):
            call = self._calls_by_index[index] = PartialCall()
            self._calls.append(call)
        call.id, call.name = call.id or call_id, call.name or name
        call.argument_parts.append(arguments)
        call.extra_content = delta.get("extra_content") or call.extra_content

    def _build_state(self) -> dict[str, Any]:
        state = {
            # The state is stored in checkpoints. This text has no signature, so it can be masked.
            "reasoning_content": self._reasoning_parts and redact("".join(self._reasoning_parts)),
            "reasoning_details": _merge_reasoning_details(self._reasoning_details),
            # Pairs keep their order in any JSON store, which an object's keys do not.
            "extra_content": [[call.id, call.extra_content] for call in self._calls if call.extra_content],
        }
        return {key: value for key, value in state.items() if value}


def _starts_next_call(call: PartialCall, call_id: str, name: str, arguments: str) -> bool:
    """Whether a fragment with the `index` of `call` is another call. Gemini omits `index`, or repeats one."""
    if not (name and call.name):
        return False
    if call_id:
        return call_id != call.id
    # Other servers repeat the name in each fragment of one call.
    return name != call.name or (
        arguments.startswith("{") and parse_arguments("".join(call.argument_parts)) is not None
    )


def _merge_reasoning_details(details: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Join the streamed fragments of each of OpenRouter's text blocks. Other blocks stay as they are."""
    merged = []
    for (kind, _), group in groupby(details, lambda detail: (detail.get("type"), detail.get("index"))):
        fragments = list(group)
        if kind in ("reasoning.text", "reasoning.summary"):
            text_key = kind.removeprefix("reasoning.")
            block = {
                key: value for part in fragments for key, value in part.items() if value not in (None, "")
            }
            text = "".join(part.get(text_key) or "" for part in fragments)
            merged.append(block | {text_key: text if block.get("signature") else redact(text)})
        else:
            merged += fragments
    return merged
