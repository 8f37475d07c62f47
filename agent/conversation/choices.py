"""Narrows what a model under constrained output may reply, to what makes sense in this step.

A question cannot call a change tool, and a lookup that has been made cannot be repeated.
`edit_options.py` narrows the arguments of an edit.
"""

import re
from collections.abc import Iterator, Sequence

from langchain_core.messages import AIMessage, AnyMessage, ToolMessage

from agent import history
from agent.cluster.facts import Facts
from agent.cluster.scope import Scope
from agent.commands.words import narrow
from agent.conversation.edit_options import EDIT_OPTIONS, Properties
from agent.conversation.intent import Intent
from agent.llm.protocols.base import Choices, Function
from agent.tools.amounts import parse_amounts
from agent.tools.base import Tool

_MAX_CALL_COUNT = 4
_MAX_TOOL_STEPS = 2
_MAX_NAME_COUNT = 40
_DNS_NAME = re.compile(r"[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?")
# Facts do the work of these. A small model uses `ask_user` to have a clear request confirmed.
_REDUNDANT_BESIDE_FACTS = {"get_deployment", "diagnose", "status", "changes", "ask_user", "calculate"}
# Beside facts, each of these tools is offered only if the request names what it reads.
_READ_SUBJECTS = {
    "logs": re.compile("log|日志"),
    "events": re.compile("event|事件"),
    "get": re.compile(
        r"(?:which|list|names? of).*pods|node|svc|ingress|hpa|autoscal|pvc|volume|label|节点|标签"
    ),
}


def build_choices(
    tools: Sequence[Tool], messages: Sequence[AnyMessage], intent: Intent, scope: Scope
) -> Choices:
    current = history.this_turn(messages)
    steps = [message for message in current if isinstance(message, AIMessage)]
    model_step_count = sum(not step.response_metadata.get("own") for step in steps)
    # After a refused value, a small model only looks for another way to send it.
    if model_step_count >= _MAX_TOOL_STEPS or any(m.response_metadata.get("instruction") for m in current):
        return Choices([])
    request_text = narrow(history.get_request_text(messages))
    all_facts = [Facts(**item) for message in current for item in message.response_metadata.get("facts", [])]
    excluded_names = {m.name for m in current if isinstance(m, ToolMessage) and m.status == "success"}
    if all_facts:
        excluded_names |= _REDUNDANT_BESIDE_FACTS
        excluded_names |= {
            name for name, subject in _READ_SUBJECTS.items() if not subject.search(request_text.lower())
        }
    if not re.search(r"undo|revert|back|撤|回|恢复", request_text.lower()) or all_facts:
        excluded_names.add("undo")
    # A complaint that states an amount may be a request in unknown words. Its edit becomes an offered fix.
    if not intent.allows_change and (intent.question_count or not parse_amounts(request_text)):
        excluded_names |= {tool.name for tool in tools if tool.is_change}
    functions = [
        function
        for tool in tools
        if tool.name not in excluded_names
        for function in _narrow_tool(tool, all_facts, request_text, scope)
    ]
    if not (intent.allows_change and intent.has_enumeration):
        return Choices(functions)
    is_list = bool(all_facts) and not model_step_count and intent.has_several_changes
    return Choices(functions, allows_answer=not is_list, call_counts=(2 if is_list else 1, _MAX_CALL_COUNT))


def _narrow_tool(tool: Tool, all_facts: list[Facts], request_text: str, scope: Scope) -> Iterator[Function]:
    function = tool.schema["function"]
    if isinstance(tool.arguments, dict):  # Another system's tool keeps its own schema.
        yield function
    elif all_facts and tool.name in EDIT_OPTIONS:
        for facts in all_facts:
            address: Properties = {"name": {"const": facts.name}, "namespace": None}
            for option in EDIT_OPTIONS[tool.name](facts, request_text):
                yield _narrow_function(function, address | option)
    else:
        words = list(dict.fromkeys(_DNS_NAME.findall(request_text.lower())))[:_MAX_NAME_COUNT]
        parameters = function["parameters"].get("properties", {})
        options: list[Properties] = [{"namespace": None}]
        if "namespace" in parameters and (namespaces := [word for word in words if scope.allows(word)]):
            options.append({"namespace": {"enum": namespaces}})
        if tool.name == "get":  # A small model fills each optional argument with a guess.
            options = [option | dict.fromkeys(("name", "selector", "fields", "cursor")) for option in options]
        yield from (_narrow_function(function, option) for option in options)


def _narrow_function(function: Function, replacements: Properties) -> Function:
    """`function` with `replacements` applied, and without `reason`, which the request itself supplies."""
    parameters = function["parameters"]
    replacements = {"reason": None, **replacements}
    properties = {
        name: replacements.get(name, schema) for name, schema in parameters.get("properties", {}).items()
    }
    properties = {name: schema for name, schema in properties.items() if schema is not None}
    required = [name for name in properties if name in parameters.get("required", ()) or name in replacements]
    narrowed = {
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": False,
    }
    return function | {"parameters": narrowed}
