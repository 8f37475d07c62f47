"""A thread's messages: how ours are marked, and how a long thread is kept short."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, RemoveMessage, ToolMessage
from langchain_core.messages.utils import count_tokens_approximately, get_buffer_string
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from agent.llm.markup import strip_markup
from agent.llm.models import Models, ModelUnavailable
from agent.prompts import prompt
from agent.prompts.instructions import NOTICE_PREFIX

USER_ANSWER_PREFIX = "The user answered: "


def as_data(text: str) -> str:
    """Marked as evidence for the model, in a way that the text itself cannot close."""
    return f"<data>\n{text.replace('</data', '< /data')}\n</data>"


def unwrap_data(text: str) -> str:
    return text.removeprefix("<data>\n").removesuffix("\n</data>")


def notice(text: str, message_id: str | None = None, **marks: str) -> HumanMessage:
    return HumanMessage(f"{NOTICE_PREFIX} {text}", id=message_id, response_metadata={"notice": True, **marks})


def own_call(tool: str, arguments: dict[str, Any], key: str, **marks: bool) -> AIMessage:
    """A tool call made by code. Nine letters and digits is the one form of ID that every endpoint takes."""
    call = {"name": tool, "args": arguments, "id": hashlib.sha256(key.encode()).hexdigest()[:9]}
    return AIMessage("", tool_calls=[call], response_metadata={"own": True, **marks})


def this_turn(messages: Sequence[AnyMessage]) -> Sequence[AnyMessage]:
    """What has happened since the last human message."""
    start = max((i for i, message in enumerate(messages) if isinstance(message, HumanMessage)), default=-1)
    return messages[start + 1 :]


def get_request(messages: Sequence[AnyMessage]) -> HumanMessage | None:
    """The last message that a person wrote."""
    return next((m for m in reversed(messages) if _is_from_user(m)), None)  # type: ignore[return-value]


def since_request(messages: Sequence[AnyMessage]) -> Sequence[AnyMessage]:
    """What has happened since a person last wrote. Unlike `this_turn`, it reaches back past notices."""
    start = max((index for index, message in enumerate(messages) if _is_from_user(message)), default=-1)
    return messages[start + 1 :]


def get_request_text(messages: Sequence[AnyMessage]) -> str:
    """The last message that a person wrote, and their answers to the agent's questions since."""
    request = get_request(messages)
    return get_user_text([request, *since_request(messages)]) if request else ""


def get_user_text(messages: Sequence[AnyMessage]) -> str:
    """All that people wrote in `messages`."""
    return "\n".join(
        unwrap_data(message.text).removeprefix(USER_ANSWER_PREFIX)
        for message in messages
        if _is_from_user(message)
        or (message.type == "tool" and message.name == "ask_user" and message.status == "success")
    )


def get_last_exchange(messages: Sequence[AnyMessage]) -> tuple[str, str]:
    """What the agent last said or asked before a person's latest words, and those words."""
    reply = ""
    for message in reversed(messages):
        if not reply:
            reply = get_user_text([message])
        elif _is_from_user(message):
            break
        elif isinstance(message, AIMessage) and (message.text or message.tool_calls):
            calls = (f"{call['name']} {call['args']}" for call in message.tool_calls)
            return " ".join([message.text, *calls]), reply
    return "", reply


def get_latest_objects(messages: Sequence[AnyMessage]) -> list[tuple[str, str, str]]:
    """The kind, name and namespace of each object whose facts the latest turn with any facts read."""
    objects: list[tuple[str, str, str]] = []
    for message in reversed(messages):
        if objects and _is_from_user(message):
            break
        objects += (
            (f["kind"], f["name"], f["namespace"]) for f in message.response_metadata.get("facts", [])
        )
    return objects


def _is_from_user(message: AnyMessage) -> bool:
    return isinstance(message, HumanMessage) and not message.response_metadata.get("notice")


def ended_by_outage(messages: Sequence[AnyMessage]) -> bool:
    """Whether the last turn's last tool could not reach the cluster, and nothing came after it."""
    results = [message for message in this_turn(messages) if isinstance(message, ToolMessage)]
    if not (results and results[-1].response_metadata.get("outage")):
        return False
    return not (messages[-1].text or getattr(messages[-1], "tool_calls", None))


def well_formed(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """Endpoints refuse a call without a result, which an abandoned question leaves, and an empty message."""
    answered = {message.tool_call_id for message in messages if isinstance(message, ToolMessage)}
    formed: list[AnyMessage] = []
    for message in messages:
        calls = message.tool_calls if isinstance(message, AIMessage) else []
        if message.content or calls:
            formed.append(message)
        formed += [ToolMessage("Abandoned.", tool_call_id=c["id"]) for c in calls if c["id"] not in answered]
    return formed


async def shortened(messages: Sequence[AnyMessage], limit: int, models: Models | None) -> list[Any]:
    """Updates that drop old turns' artifacts and, in a long thread, replace the early turns with a summary.

    Without a model the thread is let grow to twice the limit, in case one returns, and is then trimmed.
    """
    light = {m.id: m.model_copy(update={"artifact": None}) for m in messages if getattr(m, "artifact", None)}
    size = count_tokens_approximately(messages)
    if size <= (limit if models else 2 * limit):
        return list(light.values())
    cut, kept = len(messages), 0
    for index in reversed(range(len(messages))):
        kept += count_tokens_approximately([messages[index]])
        if kept > limit // 2:
            break
        cut = index if isinstance(messages[index], HumanMessage) else cut
    summary = "Earlier messages were dropped."
    if models:
        with suppress(ModelUnavailable):
            summary = "Earlier: " + await models.complete(
                prompt("summary"), get_buffer_string(messages[:cut])
            )
    return [
        RemoveMessage(REMOVE_ALL_MESSAGES),
        notice(summary),
        *(light.get(m.id, m) for m in messages[cut:]),
    ]


def transcript(messages: Sequence[AnyMessage]) -> list[str]:
    lines, when = [], ""
    for message in messages:
        if at := message.response_metadata.get("at"):
            when = f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M:%S} UTC"
        if message.response_metadata.get("instruction"):
            continue
        if text := message.text if _is_from_user(message) else strip_markup(message.text):
            lines.append(f"{when} {message.response_metadata.get('user', 'kubehand')}: {text}".strip())
    return lines
