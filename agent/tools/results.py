"""A tool's result as a message. This is the one boundary: all that a tool read is redacted and capped here."""

import asyncio
from typing import Any

from langchain_core.messages import ToolCall, ToolMessage

from agent.artifacts import Answer, Listing
from agent.cluster.connection import is_access_failure, is_outage
from agent.history import as_data
from agent.prompts.instructions import Instruction
from agent.redaction import Redactor
from agent.tools.base import Result

MAX_OUTPUT_CHARACTERS = 10_000


async def as_message(call: ToolCall, result: Result, error: Exception | None = None) -> ToolMessage:
    large = len(result.text) > 2 * MAX_OUTPUT_CHARACTERS
    text, artifacts = await asyncio.to_thread(_masked, result) if large else _masked(result)
    if (over := len(text) - MAX_OUTPUT_CHARACTERS) > 0:
        text = f"{text[:MAX_OUTPUT_CHARACTERS]}\n[{over} more characters were cut. {Instruction.OUTPUT_CUT}]"
    metadata: dict[str, Any] = {"outage": True} if error and is_outage(error) else {}
    if result.final:  # `artifact` says so too, but is dropped from old turns.
        metadata["final"] = True
    if result.is_incomplete or (error and is_access_failure(error)):
        metadata["incomplete"] = True
    if result.brief:
        metadata["brief"] = as_data(Redactor().text(result.brief)[:MAX_OUTPUT_CHARACTERS])
    passages = [passage.model_dump() for passage in result.passages]
    return ToolMessage(
        as_data(text),
        tool_call_id=call["id"],
        name=call["name"],
        status="error" if error else "success",
        artifact={
            "final": result.final,
            "artifacts": artifacts,
            "error": text if error else "",
            "passages": passages,
        },
        response_metadata=metadata,
    )


def _masked(result: Result) -> tuple[str, list[dict[str, Any]]]:
    redactor = Redactor()
    text = redactor.text(result.text)
    for artifact in result.artifacts:
        if isinstance(artifact, Listing | Answer):
            artifact.text = redactor.text(artifact.text)
    return text, [artifact.model_dump(mode="json") for artifact in result.artifacts]
