"""The primary model and its fallback. Every call gets its fallback, its preemption and its count here."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace

import structlog
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage

from agent.errors import UserError
from agent.i18n import t
from agent.llm.chat_model import ChatModel, Usage
from agent.llm.config import ModelSettings
from agent.llm.endpoint import Endpoint, create_session
from agent.llm.errors import InvalidReplyError
from agent.llm.markup import strip_markup
from agent.redaction import redact

__all__ = ["ModelSettings", "ModelUnavailable", "Models", "Usage", "open_models", "without_thinking"]

_MAX_CAUSE_CHARACTERS = 420
log = structlog.get_logger()


class ModelUnavailable(UserError):
    """No model answered."""


@dataclass(frozen=True)
class Models:
    primary: ChatModel
    fallback: ChatModel | None = None
    settings: ModelSettings = field(default_factory=ModelSettings)
    usage: Usage = field(default_factory=Usage)
    """Each turn has a copy of this object with a count of its own."""
    give_way: Callable[[], Awaitable[None]] | None = None
    """Runs once a call has been silent for `giveWaySeconds`. If it returns during silence, the call ends."""

    async def complete(self, system: str, user: str) -> str:
        """One plain call, with no tools. The text has no markup, and ends with a notice if it is truncated."""
        messages: list[AnyMessage] = [SystemMessage(system), HumanMessage(self.settings.censored(user))]

        async def request_text(model: ChatModel) -> AIMessage:
            reply = await model.generate_reply(messages)
            if reply.response_metadata["truncated"] and not _extract_text(reply):
                raise InvalidReplyError(t("the reply was cut off before any text"))
            return reply

        reply = await self.call(request_text)
        text = _extract_text(reply)
        if reply.response_metadata["truncated"]:
            return f"{text} …\n\n{t('(The model was cut off here, so this text is incomplete.)')}"
        return text

    async def call(self, ask: Callable[[ChatModel], Awaitable[AIMessage]]) -> AIMessage:
        """Run `ask` on the primary model, and on the fallback if that raises."""
        causes: list[tuple[str, str]] = []
        for model in filter(None, (self.primary, self.fallback)):
            try:
                async with self._allow_preemption() as record_activity:
                    return await ask(replace(model, usage=self.usage, on_activity=record_activity))
            except Exception as error:
                cause = redact(str(error))[:_MAX_CAUSE_CHARACTERS].rstrip(".") or type(error).__name__
                log.warning("model call failed", model=model.name, cause=cause)
                causes.append((model.name, cause))
        if causes[0][1] != cause:
            cause = "; ".join(f"{name}: {model_cause}" for name, model_cause in causes)
        raise ModelUnavailable(t("The model did not answer ({cause}).", cause=cause))

    @asynccontextmanager
    async def _allow_preemption(self) -> AsyncIterator[Callable[[], None] | None]:
        """Cancel the body as `give_way` describes. Yields the function that records the model's activity."""
        if (give_way := self.give_way) is None:
            yield None
            return
        last_activity_time = time.monotonic()

        def record_activity() -> None:
            nonlocal last_activity_time
            last_activity_time = time.monotonic()

        def get_remaining_seconds() -> float:
            return last_activity_time + self.settings.give_way_seconds - time.monotonic()

        async def preempt_when_silent() -> None:
            while True:
                while (seconds := get_remaining_seconds()) > 0:  # noqa: ASYNC110
                    await asyncio.sleep(seconds)
                await give_way()
                if get_remaining_seconds() <= 0:
                    timeout.reschedule(0)
                    return

        try:
            async with asyncio.timeout(None) as timeout:
                task = asyncio.create_task(preempt_when_silent())
                try:
                    yield record_activity
                finally:
                    task.cancel()
        except TimeoutError:
            if timeout.expired():
                raise ModelUnavailable(t("it was slow, and a command was waiting")) from None
            raise


@asynccontextmanager
async def open_models(
    settings: ModelSettings, api_key: str, base_url: str | None, fallback_key: str = ""
) -> AsyncIterator[Models]:
    # Release 0.1.0 read this variable through LangChain. Ignoring it would send a gateway's requests to OpenAI.
    base_url = base_url or os.environ.get("OPENAI_API_BASE", "").strip() or None
    async with create_session() as session:

        async def build_model(model_settings: ModelSettings, key: str, url: str | None) -> ChatModel:
            return ChatModel(
                url, await asyncio.to_thread(Endpoint, session, url, key, model_settings), model_settings
            )

        fallback = None
        if settings.fallback:
            key = fallback_key if settings.fallback_base_url else api_key
            fallback = await build_model(
                settings.build_fallback_settings(), key, settings.fallback_base_url or base_url
            )
        yield Models(await build_model(settings, api_key, base_url), fallback, settings)


def _extract_text(reply: AIMessage) -> str:
    return strip_markup(without_thinking(reply.text))


def without_thinking(text: str) -> str:
    """Reasoning models put their notes first, and some templates supply the opening tag themselves."""
    return text.rpartition("</think>")[2].partition("<think>")[0].strip()
