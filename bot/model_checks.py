"""`kubehand doctor`'s check of each model: a tool call, its result and an answer, as in a real turn."""

import asyncio
import re
from datetime import UTC, datetime

from langchain_core.messages import AnyMessage, HumanMessage, ToolMessage

from agent.history import own_call
from agent.llm.chat_model import ChatModel
from agent.llm.config import DEFAULT_MODEL
from agent.llm.errors import InvalidReplyError, ModelConnectionError, ModelRequestError, ModelTimeoutError
from agent.llm.models import Models, without_thinking
from agent.llm.protocols.base import Choices, Prompt
from agent.llm.tool_support import PROBE_TOOL, ToolSupport
from bot.platform import Check

_MAX_TOOL_STEPS = 3
_TOOLS_UNSUPPORTED = re.compile(
    r"not support (tool|function)|tool (use|call\w*) is not supported|tool choice requires|--jinja",
    re.IGNORECASE,
)
_RETIRED = re.compile(
    r"deprecated|retired|decommissioned|shut ?down|no longer (available|supported)", re.IGNORECASE
)
# Earlier releases' default model, which an endpoint may no longer list.
_KNOWN_SHUTDOWN_DATES = {"gpt-5-mini": "2026-12-11"}


async def check_models(models: Models | None, tool_support: ToolSupport) -> list[Check]:
    """Check the primary model and the fallback separately, so that neither hides the other's failure."""
    if models is None:
        fix = "Commands, diagnosis and search work without one. For the agent, set OPENAI_API_KEY or OPENAI_BASE_URL."
        return [Check(name="Model", ok=True, detail="none", fix=fix)]
    checks = [_check_model(models.primary, tool_support, is_fallback=False)]
    if models.fallback:
        checks.append(_check_model(models.fallback, tool_support, is_fallback=True))
    return list(await asyncio.gather(*checks))


async def _check_model(model: ChatModel, tool_support: ToolSupport, *, is_fallback: bool) -> Check:
    name = f"{'Fallback model' if is_fallback else 'Model'} {model.name}"
    name_setting = "model.fallback" if is_fallback else "KUBEHAND_MODEL"
    example = (
        f", such as {DEFAULT_MODEL}" if model.name.startswith("gpt-") and model.name != DEFAULT_MODEL else ""
    )
    replacement_fix = f"Set {name_setting} to a current model{example}."
    shutdown_date = await model.get_shutdown_date()
    try:
        check = await _check_replies(model, tool_support, name)
    except (ModelRequestError, ModelConnectionError, ModelTimeoutError, InvalidReplyError) as error:
        is_refused = isinstance(error, ModelRequestError) and error.status in (400, 404, 410)
        if isinstance(error, ModelRequestError) and error.status in (404, 410):
            shutdown_date = shutdown_date or _KNOWN_SHUTDOWN_DATES.get(model.name)
        if shutdown_date and shutdown_date <= datetime.now(UTC).date().isoformat():
            detail = f"{model.name} was retired on {shutdown_date}: {error}"
            return Check(name=name, ok=False, detail=detail, fix=replacement_fix)
        if is_refused and model.name in str(error) and _RETIRED.search(str(error)):
            return Check(name=name, ok=False, detail=f"{model.name} is retired: {error}", fix=replacement_fix)
        endpoint_settings = (
            "model.fallbackBaseUrl, KUBEHAND_FALLBACK_API_KEY"
            if is_fallback and model.settings.fallback_base_url
            else "OPENAI_BASE_URL, OPENAI_API_KEY"
        )
        return Check(
            name=name, ok=False, detail=str(error), fix=f"Check {endpoint_settings} and {name_setting}."
        )
    if shutdown_date and check.ok:
        detail = f"{check.detail}; its shutdown date is {shutdown_date}"
        return Check(name=name, ok=True, detail=detail, fix=replacement_fix)
    return check


async def _check_replies(model: ChatModel, tool_support: ToolSupport, name: str) -> Check:
    """Under `toolCalls: auto`, what this finds replaces the remembered protocol."""
    mode = model.settings.tool_calls
    if mode in ("auto", "native"):
        try:
            if check := await _check_tool_round_trip(model, name):
                await tool_support.remember_protocol(model, "native")
                return check
        except ModelRequestError as error:
            if not _TOOLS_UNSUPPORTED.search(error.reason):
                raise
    if mode == "native":
        fix = "Remove `model.toolCalls: native`, or turn tool calling on in the model's server."
        return Check(name=name, ok=False, detail="did not call a tool", fix=fix)
    await tool_support.remember_protocol(model, "schema")
    messages = _build_history("What is the status of cart?")
    prompt = Prompt("", messages, [PROBE_TOOL["function"]], get_choices=lambda: Choices([]))
    reply = await tool_support.generate_step(model, prompt, lacks_tool_call=lambda _: False)
    if not (without_thinking(reply.text) or reply.tool_calls):
        return Check(name=name, ok=False, detail="gave an empty answer", fix="Check the model's server.")
    protocol = (
        "the text protocol" if await tool_support.get_protocol(model) == "text" else "constrained output"
    )
    return Check(name=name, ok=True, detail=f"answers; tools go through {protocol}")


def _build_history(request: str) -> list[AnyMessage]:
    """`request`, then a call by code and its result, as a turn's history starts."""
    first_call = own_call("get_status", {"name": "cart"}, "doctor")
    result = ToolMessage("cart: 2 of 2 pods are ready.", tool_call_id=first_call.tool_calls[0]["id"])
    return [HumanMessage(request), first_call, result]


async def _check_tool_round_trip(model: ChatModel, name: str) -> Check | None:
    """Return None if the model calls no tool."""
    messages = _build_history("Use the tool to get the status of cart and of checkout. Then report both.")
    reply = await model.generate_reply(messages, tools=[PROBE_TOOL])
    if not reply.tool_calls:
        return None
    for _ in range(_MAX_TOOL_STEPS):
        messages.append(reply)
        for call in reply.tool_calls:
            result = f"{call['args'].get('name')}: 2 of 2 pods are ready."
            messages.append(ToolMessage(result, tool_call_id=call["id"]))
        reply = await model.generate_reply(messages, tools=[PROBE_TOOL])
        if not reply.tool_calls:
            break
    if reply.tool_calls or not without_thinking(reply.text):
        fix = "Check the server's chat template, or set `model.toolCalls: schema`."
        return Check(
            name=name, ok=False, detail="calls tools, but gave no answer after a tool result", fix=fix
        )
    return Check(name=name, ok=True, detail="calls tools, and answers after their results")
