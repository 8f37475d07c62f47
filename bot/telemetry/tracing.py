"""LangSmith tracing, off unless its own variables turn it on."""

import asyncio
from collections.abc import Callable
from contextvars import Context
from typing import Any
from uuid import NAMESPACE_OID, UUID, uuid5

import langsmith
import structlog
from langsmith.utils import LangSmithConflictError, LangSmithError, get_tracer_project, tracing_is_enabled

from agent.errors import UserError
from agent.i18n import t
from agent.redaction import Redactor
from bot.replies import Button

_client: langsmith.Client | None = None
log = structlog.get_logger()


def configure_tracing(censored: Callable[[Any], Any]) -> None:
    global _client
    # Even with tracing off, LangSmith would hop to a thread and back twice for each middleware call.
    langsmith.set_runtime_overrides(aio_to_thread=None if tracing_is_enabled() else _inline)
    if tracing_is_enabled():
        _client = langsmith.Client(anonymizer=lambda data: censored(Redactor().data(data)))
        langsmith.configure(client=_client)


async def _inline(_: Any, context: Context, work: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    return context.run(work, *args, **kwargs)


async def flush_traces() -> None:
    if _client:
        await asyncio.to_thread(_client.flush, 5)


def feedback_buttons(run_id: UUID) -> list[Button]:
    thumbs = (("👍", 1), ("👎", 0)) if _client else ()
    return [Button(label=label, action="feedback", value=f"{run_id} {score}") for label, score in thumbs]


async def send_feedback(value: str, actor: str) -> None:
    run_id, score = value.split()

    def send(client: langsmith.Client) -> None:
        client.flush(5)  # A project exists only once its first run has arrived.
        client.create_feedback(
            run_id,
            "thumbs",
            score=int(score),
            trace_id=run_id,
            session_id=client.read_project(project_name=get_tracer_project()).id,
            feedback_id=uuid5(NAMESPACE_OID, f"{value} {actor}"),  # A second click adds nothing.
            stop_after_attempt=2,
        )

    try:
        if _client:
            await asyncio.to_thread(send, _client)
    except LangSmithConflictError:
        return
    except LangSmithError as error:
        log.warning("feedback not sent", error=str(error))
        raise UserError(t("LangSmith did not take the feedback. Please try again later.")) from error
