"""Accumulates a reply's events into one `AIMessage`, in time linear in the reply's length."""

import json
import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AIMessage, InvalidToolCall, ToolCall, UsageMetadata

from agent.llm.request import STATE_KEY


@dataclass
class PartialCall:
    id: str = ""
    name: str = ""
    argument_parts: list[str] = field(default_factory=list)
    extra_content: Any = None


class ReplyBuilder(ABC):
    """A subclass reads the events of one API. A response that is not streamed is one event."""

    def __init__(self, on_text: Callable[[str], None] | None) -> None:
        self._on_text = on_text
        self._text_parts: list[str] = []
        self._calls: list[PartialCall] = []
        self.usage: UsageMetadata | None = None
        self.is_truncated = True
        self.finish_reason = ""
        self.is_finished = False
        """Whether the finish event has arrived."""
        self.is_generating = False
        """Whether chunks are expected to follow each other closely, so that the idle timeout applies."""
        self.activity_count = 0
        """The number of events with text, reasoning or arguments. A keep-alive is not counted."""
        self.error: Any = None
        """The error that the provider sent in place of an event."""

    @abstractmethod
    def add_event(self, event: dict[str, Any]) -> None: ...

    @abstractmethod
    def _build_state(self) -> dict[str, Any]:
        """Return what must be sent back to the provider with this reply, as plain JSON."""

    @property
    def has_output(self) -> bool:
        return bool(self._text_parts or self._calls)

    def build_message(self, source: str) -> AIMessage:
        tool_calls, invalid_tool_calls = [], []
        for call in self._calls:
            call.id = call.id or secrets.token_hex(5)[:9]
            text = "".join(call.argument_parts)
            # A call with no arguments is valid, unless the reply was cut before they began.
            arguments = parse_arguments(text if text.strip() or self.is_truncated else "{}")
            if call.name and arguments is not None:
                tool_calls.append(ToolCall(name=call.name, args=arguments, id=call.id))
            else:
                invalid_tool_calls.append(
                    InvalidToolCall(
                        type="invalid_tool_call", name=call.name or None, args=text, id=call.id, error=None
                    )
                )
        state = self._build_state()
        return AIMessage(
            "".join(self._text_parts),
            tool_calls=tool_calls,
            invalid_tool_calls=invalid_tool_calls,
            usage_metadata=self.usage,
            response_metadata={"truncated": self.is_truncated},
            additional_kwargs={STATE_KEY: state | {"source": source}} if state else {},
        )

    def _record_activity(self) -> None:
        self.activity_count += 1
        self.is_generating = True

    def _add_text(self, text: str) -> None:
        if text:
            self._record_activity()
            self._text_parts.append(text)
            if self._on_text:
                self._on_text(text)

    def _set_usage(
        self, input_tokens: int | None, output_tokens: int | None, total_tokens: int | None
    ) -> None:
        """Replace the counts, because a provider that repeats them in each chunk sends running totals."""
        input_count = input_tokens or 0
        # Where reasoning tokens are counted only in the total, they are still billed as output.
        output_count = max(output_tokens or 0, (total_tokens or 0) - input_count)
        if input_count or output_count:
            self.usage = UsageMetadata(
                input_tokens=input_count, output_tokens=output_count, total_tokens=input_count + output_count
            )


def parse_arguments(text: str) -> dict[str, Any] | None:
    """Return None unless `text` is a complete JSON object. Incomplete JSON is never repaired."""
    try:
        arguments = json.loads(text, strict=False)
    except ValueError, RecursionError:
        return None
    if arguments is None:
        return {}
    return arguments if isinstance(arguments, dict) else None
