"""Summarises the thread for a tool that the model called, so that the tool can check the call against it."""

from collections.abc import Sequence

from langchain_core.messages import AIMessage, AnyMessage, ToolCall, ToolMessage

from agent import history
from agent.conversation.intent import get_intent, is_consent
from agent.llm.protocols.schema import IS_CONSTRAINED
from agent.turn import ModelStep

_SEARCH_TOOLS = ("search_knowledge", "search_web")


def build_model_step(messages: Sequence[AnyMessage], call: ToolCall) -> ModelStep:
    intent, current = get_intent(messages), history.since_request(messages)
    steps = [message for message in messages if isinstance(message, AIMessage)]
    current_calls = [
        each for message in current if isinstance(message, AIMessage) for each in message.tool_calls
    ]
    is_only_lookup = (
        len(steps[-1].tool_calls) == 1
        and all(each["name"] in _SEARCH_TOOLS for each in current_calls)
        and not any(m.response_metadata.get("facts") or m.response_metadata.get("notice") for m in messages)
        and not (
            intent.change_count or intent.has_follow_up or steps[-1].response_metadata.get(IS_CONSTRAINED)
        )
    )
    results = [
        message
        for message in messages
        # The model chooses the operands of `calculate`, so its result is no evidence.
        if isinstance(message, ToolMessage) and message.status == "success" and message.name != "calculate"
    ]
    agreed_ids = {
        r.tool_call_id for r in results if r.name == "ask_user" and is_consent(history.get_user_text([r]))
    }
    # What the agent has said to the user, who may be agreeing to it now.
    shown = [
        *(step.text for step in steps if not step.tool_calls),
        *(str(each["args"]) for step in steps for each in step.tool_calls if each["id"] in agreed_ids),
    ]
    notices = [message.text for message in messages if message.response_metadata.get("notice")]
    documents = [result.text for result in results if result.name in _SEARCH_TOOLS]
    return ModelStep(
        call=call,
        calls=steps[-1].tool_calls,
        allows_change=intent.allows_change,
        is_only_lookup=is_only_lookup,
        request_text=history.get_request_text(messages),
        user_text=history.get_user_text(messages),
        evidence="\n".join([*(result.text for result in results), *notices, *shown]),
        document_text="\n".join([*documents, *shown]),
    )
