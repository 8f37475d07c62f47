"""Decides each step of the loop, asks the model only when code cannot, and checks what it replies.

It wraps the model node rather than adding nodes of its own, as the stock limit and summary
middleware do, because each further node costs a checkpoint on every step.
"""

import re
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest
from langchain_core.messages import AIMessage, AnyMessage, ToolCall, ToolMessage

from agent.conversation.choices import build_choices
from agent.conversation.claims import Action, ClaimChecker
from agent.conversation.draft import Draft
from agent.conversation.identifiers import restore_identifiers
from agent.conversation.intent import get_intent
from agent.history import notice, own_call, this_turn, well_formed
from agent.i18n import t
from agent.llm.markup import strip_markup
from agent.llm.models import Models, ModelUnavailable, without_thinking
from agent.llm.protocols.base import Prompt, TextCallback
from agent.llm.protocols.schema import IS_CONSTRAINED
from agent.llm.tool_support import ToolSupport
from agent.middleware.tools import BROKEN_ARGUMENTS
from agent.prompts.instructions import Instruction
from agent.redaction import Redactor
from agent.tools.base import Tool
from agent.turn import Turn

MAX_CALLS_AT_ONCE = 12


class Steps(AgentMiddleware[Any, Turn]):
    def __init__(self, toolbox: dict[str, Tool], tool_support: ToolSupport) -> None:
        self._toolbox = toolbox
        self._tool_support = tool_support

    async def awrap_model_call(self, request: ModelRequest[Turn], handler: Any) -> AIMessage:
        turn, last = request.runtime.context, request.messages[-1]
        if command := last.response_metadata.get("command"):
            return own_call(
                command["tool"], command["arguments"], turn.id, typed=True, certain=command["certain"]
            )
        so_far = this_turn(request.messages)
        steps = [message for message in so_far if isinstance(message, AIMessage)]
        results = (
            [m.artifact for m in so_far[so_far.index(steps[-1]) :] if isinstance(m, ToolMessage)]
            if steps
            else []
        )
        if results and all(result["final"] for result in results):
            return AIMessage("")
        try:
            if turn.models is None:
                raise ModelUnavailable(turn.without_model)
            asked = sum(not step.response_metadata.get("own") for step in steps)
            return await self._ask_model(
                turn, turn.models, request.messages, turn.models.settings.max_calls - asked
            )
        except ModelUnavailable as error:
            return AIMessage("", response_metadata={"unanswered": str(error)})

    async def _ask_model(
        self, turn: Turn, models: Models, thread: list[AnyMessage], calls_left: int
    ) -> AIMessage:
        intent = get_intent(thread)
        checker = ClaimChecker(thread, is_change_request=bool(intent.change_count))
        prompt = self._build_prompt(turn, models, thread, checker)
        if calls_left == 1:
            prompt.messages.append(notice(Instruction.LAST_CALL))
        is_call_due = bool(
            intent.change_count and turn.may_propose and Action.PROPOSED not in checker.actions
        )

        def lacks_tool_call(reply: AIMessage) -> bool:
            names = "|".join(function["name"] for function in prompt.functions)
            names_a_call = re.search(rf"<\|?tool_call|[\"`](?:{names})[\"(]", reply.text)
            return is_call_due or bool(names_a_call or checker.find_false_claims(reply.text))

        async def generate_step(step_prompt: Prompt) -> AIMessage:
            reply = await models.call(
                lambda model: self._tool_support.generate_step(model, step_prompt, lacks_tool_call)
            )
            return _clean_reply(
                reply, {m.tool_call_id for m in prompt.messages if isinstance(m, ToolMessage)}
            )

        reply = await generate_step(prompt)
        if not reply.tool_calls and calls_left > 1 and (claims := checker.find_false_claims(reply.text)):
            with suppress(ModelUnavailable):  # The first reply is then shown without its false claims.
                reply = await generate_step(_build_repair_prompt(prompt, reply, claims, is_call_due))
        if reply.tool_calls and calls_left <= 1:
            raise ModelUnavailable(
                t("I stopped after {count} steps without an answer.", count=models.settings.max_calls)
            )
        if not (reply.tool_calls or reply.content):
            raise ModelUnavailable(t("The model gave an empty answer."))
        if IS_CONSTRAINED in reply.response_metadata:
            reply.content = restore_identifiers(reply.text, "\n".join(message.text for message in thread))
        calls = [call | {"args": _correct_arguments(call, checker)} for call in reply.tool_calls]
        return reply.model_copy(update={"content": _correct_text(reply, checker), "tool_calls": calls})

    def _build_prompt(
        self, turn: Turn, models: Models, thread: Sequence[AnyMessage], checker: ClaimChecker
    ) -> Prompt:
        tools = [tool for tool in self._toolbox.values() if tool.offered(turn)]
        messages = well_formed(thread)
        if models.settings.deny_patterns:
            messages = [_censor_message(message, models) for message in messages]

        def start_draft(extract_answer: Callable[[str], str]) -> TextCallback | None:
            def clean(text: str) -> str:
                return checker.remove_false_claims(strip_markup(extract_answer(without_thinking(text))))

            return Draft(turn.draft, clean).append_chunk if turn.draft else None

        return Prompt(
            situation=models.settings.censored(_describe_situation(turn)),
            messages=[_add_timestamp(message) for message in messages],
            functions=[tool.schema["function"] for tool in tools],
            get_choices=lambda: build_choices(tools, messages, get_intent(thread), turn.cluster.scope),
            start_draft=start_draft,
        )


def _build_repair_prompt(
    prompt: Prompt, reply: AIMessage, claims: dict[str, Action], is_call_due: bool
) -> Prompt:
    claims_change = not {Action.PROPOSED, Action.APPLIED}.isdisjoint(claims.values())
    if is_call_due and claims_change and IS_CONSTRAINED in reply.response_metadata:
        # A small model repeats itself when it is corrected, so it is given no choice but to make the change.
        return replace(prompt, get_choices=lambda: replace(prompt.get_choices(), allows_answer=False))
    correction = notice(f"You wrote: {' '.join(claims)}\n{Instruction.FALSE_CLAIM}")
    return replace(prompt, messages=[*prompt.messages, AIMessage(reply.text), correction])


def _describe_situation(turn: Turn) -> str:
    def list_kinds(resources: Sequence[str]) -> str:
        return ", ".join(resource.partition(".")[0] for resource in resources) or "nothing"

    settings = turn.changes.settings
    namespaces = turn.cluster.scope.namespaces
    default = f" Default: {turn.namespace}." if turn.namespace and namespaces != (turn.namespace,) else ""
    rights = (
        f"You may propose to change or create {list_kinds(settings.writable)}, "
        f"and to delete {list_kinds(settings.deletable)}."
        if turn.may_propose
        else "This conversation is read-only."
    )
    return f"{rights} Namespaces: {', '.join(namespaces)}.{default}"


def _add_timestamp(message: AnyMessage) -> AnyMessage:
    """The time goes with each user message, because in the system prompt it would defeat the server's cache."""
    if not (sent_at := message.response_metadata.get("at")):
        return message
    stamp = f"{datetime.fromtimestamp(sent_at, UTC):%a %Y-%m-%d %H:%M} UTC"
    return message.model_copy(update={"content": f"{message.text}\n(sent {stamp})"})


def _censor_message(message: AnyMessage, models: Models) -> AnyMessage:
    censor = models.settings.censored
    update = {"content": censor(message.content)}
    if isinstance(message, AIMessage):
        update["tool_calls"] = [call | {"args": censor(call["args"])} for call in message.tool_calls]
    elif isinstance(message, ToolMessage):
        update["response_metadata"] = {key: censor(value) for key, value in message.response_metadata.items()}
    return message.model_copy(update=update)


def _clean_reply(reply: AIMessage, used_ids: set[str]) -> AIMessage:
    """The reply with none of our marks, and with broken calls kept so that the model hears what was wrong."""
    broken = [
        ToolCall(name=c["name"] or "unknown", args={BROKEN_ARGUMENTS: True}, id=c["id"])
        for c in reply.invalid_tool_calls
    ]
    calls = []
    for call in [*reply.tool_calls, *broken][:MAX_CALLS_AT_ONCE]:
        call_id = call["id"] if call["id"] and call["id"] not in used_ids else secrets.token_hex(5)[:9]
        used_ids.add(call_id)
        calls.append(ToolCall(name=call["name"], args=Redactor().data(call["args"]), id=call_id))
    return AIMessage(
        Redactor().text(strip_markup(without_thinking(reply.text))),
        tool_calls=calls,
        usage_metadata=reply.usage_metadata,
        additional_kwargs=reply.additional_kwargs,
        response_metadata={
            key: True for key in ("truncated", IS_CONSTRAINED) if reply.response_metadata.get(key)
        },
    )


def _correct_arguments(call: ToolCall, checker: ClaimChecker) -> dict[str, Any]:
    """People read a card's `reason` and the `question` of `ask_user`, so neither may hold a false claim."""
    key = "question" if call["name"] == "ask_user" else "reason"
    if not isinstance(text := call["args"].get(key), str):
        return call["args"]
    corrected = checker.correct_text(text) if key == "question" else checker.remove_false_claims(text)
    return call["args"] | {key: corrected}


def _correct_text(reply: AIMessage, checker: ClaimChecker) -> str:
    if reply.tool_calls:  # This text is shown only beside the card of a proposal that succeeded.
        checker.actions.add(Action.PROPOSED)
        return checker.remove_false_claims(reply.text)
    text = checker.correct_text(reply.text)
    if not reply.response_metadata.get("truncated"):
        return text
    fence = "\n```" if text.count("```") % 2 else ""
    return f"{text} …{fence}\n\n**{t('This answer was cut off, so it is incomplete. Do not act on it as it is.')}**"
