"""OpenAI's Responses API, used statelessly: `store` is false, and reasoning goes back encrypted."""

from collections.abc import Callable, Set
from typing import Any

from agent.llm.adaptations import Adaptation
from agent.llm.config import ModelSettings
from agent.llm.reply_builder import PartialCall, ReplyBuilder
from agent.llm.request import ChatRequest, Message, encode_call_id


def build_responses_body(request: ChatRequest, settings: ModelSettings) -> dict[str, Any]:
    adaptations = request.adaptations
    body: dict[str, Any] = {
        "model": settings.name,
        "input": [item for message in request.messages for item in _encode_message(message, adaptations)],
        "stream": request.is_streamed,
        "store": False,
    }
    if Adaptation.OMIT_INCLUDE not in adaptations:
        body["include"] = ["reasoning.encrypted_content"]
    if request.tools:
        # Strict mode would make every optional argument required.
        body["tools"] = [{"type": "function", **tool["function"], "strict": False} for tool in request.tools]
    if settings.temperature is not None and Adaptation.OMIT_TEMPERATURE not in adaptations:
        body["temperature"] = settings.temperature
    body |= _convert_extra_body(settings.extra_body)
    if request.response_schema:
        text_format = {
            "type": "json_schema",
            "name": "reply",
            "schema": request.response_schema,
            "strict": False,
        }
        body["text"] = body.get("text", {}) | {"format": text_format}
    if request.max_tokens:
        body["max_output_tokens"] = request.max_tokens
    return body


def _convert_extra_body(extra_body: dict[str, Any]) -> dict[str, Any]:
    """Rename the Chat Completions parameters in `extra_body` that have an equivalent in this API."""
    converted = dict(extra_body)
    if effort := converted.pop("reasoning_effort", None):
        converted["reasoning"] = {"effort": effort} | converted.get("reasoning", {})
    if verbosity := converted.pop("verbosity", None):
        converted["text"] = {"verbosity": verbosity} | converted.get("text", {})
    for key in ("max_tokens", "max_completion_tokens"):
        if key in converted:
            converted["max_output_tokens"] = converted.pop(key)
    return converted


def _encode_message(message: Message, adaptations: Set[Adaptation]) -> list[dict[str, Any]]:
    if message.role == "tool":
        call_id = encode_call_id(message.call_id, adaptations)
        return [{"type": "function_call_output", "call_id": call_id, "output": message.text}]
    calls = [
        {
            "type": "function_call",
            "call_id": encode_call_id(call.id, adaptations),
            "name": call.name,
            "arguments": call.arguments,
        }
        for call in message.calls
    ]
    stored_items = message.state.get("output", [])
    stored_messages = [item for item in stored_items if item["type"] == "message"]
    stored_call_ids = [item["call_id"] for item in stored_items if item["type"] == "function_call"]
    has_same_calls = stored_call_ids == [call.id for call in message.calls]
    if stored_items and has_same_calls and len(stored_messages) == (1 if message.text else 0):
        return _restore_items(stored_items, message.text, calls)
    # The API refuses a reasoning item without the item that followed it, and the reverse. So a reply
    # that has lost an item is sent with no reasoning and no item IDs, like one that code wrote.
    if not message.text:
        return calls
    text_item = {"role": message.role, "content": message.text}
    if stored_messages and (phase := stored_messages[-1].get("phase")):
        text_item["phase"] = phase
    return [text_item, *calls]


def _restore_items(
    stored_items: list[dict[str, Any]], text: str, calls: list[dict[str, str]]
) -> list[dict[str, Any]]:
    remaining_calls = iter(calls)
    items = []
    for item in stored_items:
        if item["type"] == "function_call":
            items.append(item | next(remaining_calls))
        elif item["type"] == "message":
            content = [{"type": "output_text", "text": text, "annotations": []}]
            items.append(item | {"role": "assistant", "status": "completed", "content": content})
        else:
            items.append(item)
    return items


class ResponsesReplyBuilder(ReplyBuilder):
    def __init__(self, on_text: Callable[[str], None] | None) -> None:
        super().__init__(on_text)
        self._items: dict[int, dict[str, Any]] = {}
        self._calls_by_index: dict[int, PartialCall] = {}
        self._streamed_text_indexes: set[int] = set()

    def add_event(self, event: dict[str, Any]) -> None:
        kind, index = event.get("type", ""), event.get("output_index", 0)
        if kind in ("response.output_text.delta", "response.refusal.delta"):
            self._add_item_text(index, event["delta"])
        elif kind == "response.function_call_arguments.delta":
            self._record_activity()
            self._get_call(index).argument_parts.append(event["delta"])
        elif kind.endswith(".delta"):  # Reasoning, which can pause between the parts of its summary.
            self.activity_count += 1
        elif kind == "response.output_item.added":
            self._record_activity()
            item = event["item"]
            # Hidden reasoning sends no events, so it gets the first-token timeout.
            self.is_generating = item["type"] != "reasoning"
            if item["type"] == "function_call":
                call = self._get_call(index)
                call.id, call.name = item.get("call_id", ""), item.get("name", "")
        elif kind == "response.output_item.done":
            self._record_activity()
            self._complete_item(index, event["item"])
        elif kind in ("response.completed", "response.incomplete", "response.failed"):
            self._complete_response({"status": kind.removeprefix("response.")} | event["response"])
        elif kind == "error" or event.get("error"):
            self.error = event.get("error") or event
        elif "output" in event:
            self._complete_response(event)

    def _add_item_text(self, index: int, text: str) -> None:
        if index not in self._streamed_text_indexes and self._text_parts:
            self._add_text("\n\n")
        self._streamed_text_indexes.add(index)
        self._add_text(text)

    def _get_call(self, index: int) -> PartialCall:
        if index not in self._calls_by_index:
            self._calls_by_index[index] = PartialCall()
            self._calls.append(self._calls_by_index[index])
        return self._calls_by_index[index]

    def _complete_item(self, index: int, item: dict[str, Any]) -> None:
        self._items[index] = item
        if item["type"] == "function_call":
            call = self._get_call(index)
            call.id, call.name, call.argument_parts = item["call_id"], item["name"], [item["arguments"]]
        elif item["type"] == "message" and index not in self._streamed_text_indexes:
            parts = (part.get("text") or part.get("refusal") or "" for part in item["content"])
            self._add_item_text(index, "".join(parts))

    def _complete_response(self, response: dict[str, Any]) -> None:
        status = response.get("status", "completed")
        if usage := response.get("usage"):
            self._set_usage(usage.get("input_tokens"), usage.get("output_tokens"), usage.get("total_tokens"))
        if status == "failed":
            self.error = response.get("error") or status
            return
        for index, item in enumerate(response.get("output") or ()):
            self._complete_item(index, item)
        self.is_finished, self.is_truncated = True, status != "completed"
        self.finish_reason = (response.get("incomplete_details") or {}).get("reason") or status

    def _build_state(self) -> dict[str, Any]:
        """Keep the order and the IDs of the items. Text and arguments are restored from the message."""
        items = [self._items[index] for index in sorted(self._items)]
        reasoning_items = [item for item in items if item["type"] == "reasoning"]
        if self.is_truncated or not items or items[-1]["type"] == "reasoning":
            return {}
        if not all(item.get("encrypted_content") for item in reasoning_items):
            return {}  # With `store: false`, the provider cannot resolve such an item by its ID.
        keys = ("type", "id", "call_id", "phase", "summary", "encrypted_content")
        return {
            "output": [
                {key: item[key] for key in keys if item.get(key) is not None}
                for item in items
                if item["type"] in ("reasoning", "message", "function_call")
            ]
        }
