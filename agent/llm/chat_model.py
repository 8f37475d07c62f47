"""One model on one endpoint. `generate_reply` is the only place where a chat request is sent.

It applies the timeouts, retries a transient failure, and adapts a refused request (`adaptations.py`).
"""

import asyncio
import hashlib
import random
from collections.abc import Callable, Sequence, Set
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any

import structlog
from langchain_core.messages import AIMessage, AnyMessage

from agent.i18n import t
from agent.llm.adaptations import Adaptation, find_adaptation, find_hosted_adaptations, is_missing_route
from agent.llm.chat_api import ChatReplyBuilder, build_chat_body
from agent.llm.config import ModelSettings
from agent.llm.endpoint import Endpoint
from agent.llm.errors import (
    InvalidReplyError,
    ModelConnectionError,
    ModelRequestError,
    ModelTimeoutError,
    extract_reason,
)
from agent.llm.event_stream import STREAM_END
from agent.llm.reply_builder import ReplyBuilder
from agent.llm.request import ChatRequest, convert_messages
from agent.llm.responses_api import ResponsesReplyBuilder, build_responses_body
from agent.llm.tool_schemas import normalize_tool
from agent.llm.tracing import trace_request

__all__ = ["ChatModel", "ModelRequestError", "Usage"]

_SERVER_DOCUMENT_TIMEOUT_SECONDS = 2
_MODEL_LIST_TIMEOUT_SECONDS = 10
# The waits for the usage that follows the finish event, and for the end of the body after `[DONE]`.
_USAGE_TIMEOUT_SECONDS = 2
_CLOSE_TIMEOUT_SECONDS = 0.1
_MAX_RETRY_DELAY_SECONDS = 60
log = structlog.get_logger()


@dataclass
class Usage:
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


@dataclass(frozen=True)
class ChatModel:
    base_url: str | None
    endpoint: Endpoint
    settings: ModelSettings
    adaptations: set[Adaptation] = field(default_factory=set)
    """Learned from refusals. The copies that `Models.call` makes share this set."""
    usage: Usage | None = None
    """Receives the counts of each reply. `Models.call` sets it."""
    on_activity: Callable[[], None] | None = None
    """Called when text, reasoning or tool arguments arrive. `Models.call` sets it."""

    @property
    def name(self) -> str:
        return self.settings.name

    async def generate_reply(
        self,
        messages: Sequence[AnyMessage],
        *,
        tools: Sequence[dict[str, Any]] = (),
        response_schema: dict[str, Any] | None = None,
        max_tokens: int | None = None,
        on_text: Callable[[str], None] | None = None,
    ) -> AIMessage:
        """Send `messages`, and return a reply whose `content` is a string.

        `on_text` receives each new piece of the reply's text. In the reply, `response_metadata["truncated"]`
        is true if the model did not finish, and `additional_kwargs` holds what the provider needs back.
        """
        portable_tools = [normalize_tool(tool) for tool in tools]
        source = hashlib.sha256(f"{self.base_url} {self.name}".encode()).hexdigest()[:12]

        def build_request(adaptations: Set[Adaptation]) -> ChatRequest:
            history = convert_messages(messages, source, adaptations)
            is_streamed = self.settings.stream and Adaptation.DISABLE_STREAMING not in adaptations
            return ChatRequest(history, portable_tools, response_schema, max_tokens, adaptations, is_streamed)

        async def send_request() -> AIMessage:
            builder = await self._send_with_retries(build_request, on_text)
            if builder.is_truncated and not builder.has_output:
                reason = builder.finish_reason
                raise InvalidReplyError(t("the reply ended with no output: {reason}", reason=reason))
            return builder.build_message(source)

        return await trace_request(send_request, self.name, messages, {"tools": portable_tools})

    async def get_server_document(self, path: str) -> Any:
        """The JSON at `path` under the server's root, such as `/props`, or None if it cannot be read.

        No request is sent to a recognised hosted provider.
        """
        if find_hosted_adaptations(self.endpoint.host) is not None:
            return None
        root = self.endpoint.base_path.removesuffix("/v1")
        return await self.endpoint.get_document(root + path, _SERVER_DOCUMENT_TIMEOUT_SECONDS)

    async def get_shutdown_date(self) -> str | None:
        """Return this model's `shutdown_date` in the endpoint's model list, as YYYY-MM-DD, if it has one."""
        path = f"{self.endpoint.base_path}/models"
        match await self.endpoint.get_document(path, _MODEL_LIST_TIMEOUT_SECONDS):
            case {"data": list(entries)}:
                for entry in entries:
                    match entry:
                        case {"id": self.name, "shutdown_date": str(shutdown_date)}:
                            return shutdown_date
        return None

    async def _send_with_retries(
        self, build_request: Callable[[Set[Adaptation]], ChatRequest], on_text: Callable[[str], None] | None
    ) -> ReplyBuilder:
        loop = asyncio.get_running_loop()
        deadline = loop.time() + self.settings.timeout_seconds
        initial_adaptations = self.adaptations.union(find_hosted_adaptations(self.endpoint.host) or ())
        adaptations = set(initial_adaptations)
        chat_refusal: ModelRequestError | None = None
        retry_count = 0
        while True:
            request = build_request(adaptations)
            uses_responses_api = self._uses_responses_api(adaptations)
            builder: ReplyBuilder
            if uses_responses_api:
                path, body = "/responses", build_responses_body(request, self.settings)
                builder = ResponsesReplyBuilder(on_text)
            else:
                path, body = "/chat/completions", build_chat_body(request, self.settings)
                builder = ChatReplyBuilder(on_text)
            try:
                await self._read_reply(path, body, builder, deadline)
                break
            except (ModelRequestError, ModelConnectionError) as error:
                if builder.has_output:  # `on_text` cannot take text back.
                    raise
                if isinstance(error, ModelRequestError):
                    if uses_responses_api and chat_refusal and is_missing_route(error):
                        if "reasoning_effort" not in chat_refusal.reason:
                            raise chat_refusal from None
                        adaptations.add(Adaptation.DISABLE_REASONING)
                        continue
                    adaptation = find_adaptation(
                        error, adaptations, can_switch_api=self.settings.api == "auto"
                    )
                    if adaptation is Adaptation.USE_RESPONSES_API:
                        chat_refusal = error
                    if adaptation:
                        adaptations.add(adaptation)
                        continue
                delay = _get_retry_delay(error, retry_count)
                if delay is None or retry_count >= self.settings.retries or loop.time() + delay >= deadline:
                    raise
                retry_count += 1
                await asyncio.sleep(delay)
        if learned := adaptations - initial_adaptations - self.adaptations - {Adaptation.DISCARD_STATE}:
            self.adaptations.update(learned)
            log.info("model requests adapted", model=self.name, adaptations=sorted(map(str, learned)))
        return builder

    def _uses_responses_api(self, adaptations: Set[Adaptation]) -> bool:
        if self.settings.api != "auto":
            return self.settings.api == "responses"
        return Adaptation.USE_RESPONSES_API in adaptations and Adaptation.DISABLE_REASONING not in adaptations

    async def _read_reply(
        self, path: str, body: dict[str, Any], builder: ReplyBuilder, deadline: float
    ) -> None:
        """Send one request, and add its events to `builder`. The first token must arrive by `deadline`."""
        loop = asyncio.get_running_loop()
        last_event: dict[str, Any] = {}
        first_token_timeout = self.settings.timeout_seconds
        idle_timeout = min(self.settings.idle_timeout_seconds, first_token_timeout)
        try:
            async with (
                asyncio.timeout_at(deadline) as timeout,
                aclosing(self.endpoint.post_request(path, body)) as batches,
            ):
                async for events in batches:
                    activity_count, was_finished = builder.activity_count, builder.is_finished
                    self._add_events(builder, events)
                    last_event = events[-1] if events else last_event
                    is_active = builder.activity_count > activity_count
                    if is_active and self.on_activity:
                        self.on_activity()
                    if builder.is_finished and events and events[-1] is STREAM_END:
                        timeout.reschedule(loop.time() + _CLOSE_TIMEOUT_SECONDS)
                    elif builder.is_finished and not was_finished:
                        timeout.reschedule(loop.time() + _USAGE_TIMEOUT_SECONDS)
                    elif is_active:
                        seconds = idle_timeout if builder.is_generating else first_token_timeout
                        timeout.reschedule(loop.time() + seconds)
        except TimeoutError:
            if builder.is_finished:
                return
            if builder.is_generating:
                raise ModelTimeoutError(
                    t("the reply stalled for {seconds:g} s", seconds=idle_timeout)
                ) from None
            raise ModelTimeoutError(t("no reply within {seconds:g} s", seconds=first_token_timeout)) from None
        except ModelConnectionError:
            if not (builder.has_output or builder.is_finished):  # Otherwise the reply is kept, as truncated.
                raise
        finally:
            self._record_usage(builder)
        if not (builder.has_output or builder.is_finished):
            # Some gateways answer HTTP 200 with an error that has no `error` key.
            if extract_reason(last_event):
                raise self.endpoint.build_event_error(last_event)
            raise ModelConnectionError(t("the response ended with no reply"))

    def _record_usage(self, builder: ReplyBuilder) -> None:
        """Count each attempt that the model worked on, because a failed one is billed too."""
        if self.usage and (builder.is_finished or builder.activity_count or builder.usage):
            self.usage.model_calls += 1
            if builder.usage:
                self.usage.input_tokens += builder.usage["input_tokens"]
                self.usage.output_tokens += builder.usage["output_tokens"]

    def _add_events(self, builder: ReplyBuilder, events: list[dict[str, Any]]) -> None:
        for event in events:
            try:
                builder.add_event(event)
            except (AttributeError, LookupError, TypeError) as error:
                raise InvalidReplyError(t("the reply is not in the OpenAI API's format")) from error
            if builder.error:
                raise self.endpoint.build_event_error(builder.error)


def _get_retry_delay(error: ModelRequestError | ModelConnectionError, retry_count: int) -> float | None:
    """Return the seconds to wait before the next attempt, or None if a retry cannot help."""
    if isinstance(error, ModelRequestError):
        if error.status not in (408, 409, 429) and error.status < 500:
            return None
        if (seconds := error.retry_after_seconds) is not None:
            return seconds if seconds <= _MAX_RETRY_DELAY_SECONDS else None
    return min(0.5 * 2.0**retry_count, 8) * random.uniform(0.75, 1)
