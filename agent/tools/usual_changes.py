"""Flat, typed tools for the usual changes. The model only chooses values, and code builds the patch.

Each function here returns the arguments of `patch_deployment` that its edit stands for. Calls in one step
for the same container are merged into one proposal, so that a request and its limit roll out together.
"""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import reduce
from typing import Any, Literal

from langchain_core.messages import ToolCall

from agent.prompts.instructions import Instruction
from agent.tools.base import Result, Tool, build_tool, mark_as_change
from agent.tools.changing import Item, change_objects, patch_deployment
from agent.tools.shortcuts import combined
from agent.turn import Turn

Arguments = dict[str, Any]


def scale(replicas: int) -> Arguments:
    "Propose a new total of replicas."
    return {"replicas": replicas}


def set_image(image: str, container: str = "") -> Arguments:
    "Propose another image or tag."
    return {"image": image}


def set_env(key: str, value: str, container: str = "") -> Arguments:
    "Propose an environment variable's value."
    return {"env": {key: value}}


def unset_env(key: str, container: str = "") -> Arguments:
    "Propose removing an environment variable."
    return {"env": {key: None}}


def set_resources(
    resource: Literal["memory_limit", "memory_request", "cpu_limit", "cpu_request"],
    value: str,
    container: str = "",
) -> Arguments:
    "Propose a quantity, such as 512Mi or 250m."
    name, side = resource.split("_")
    return {f"{side}s": {name: value}}


def restart() -> Arguments:
    "Propose a rolling restart."
    return {"restart": True}


def set_config_key(key: str, value: str) -> Arguments:
    "Propose a key's value in the named ConfigMap."
    return {"data": {key: value}}


async def _patch_config_map(
    turn: Turn, name: str, namespace: str, reason: str, data: dict[str, str], container: str
) -> Result:
    item = Item(
        action="patch",
        kind="configmap",
        name=name.rpartition("/")[2],
        namespace=namespace,
        body={"data": data},
    )
    return await change_objects.run(turn, [item], reason)


_WORKLOAD_EDITS: tuple[Callable[..., Arguments], ...] = (
    scale,
    set_image,
    set_env,
    unset_env,
    set_resources,
    restart,
)
_EDITS = {edit.__name__: edit for edit in (*_WORKLOAD_EDITS, set_config_key)}


def _build_edit_tool(edit: Callable[..., Arguments], propose: Callable[..., Awaitable[Result]]) -> Tool:
    async def run(turn: Turn, name: str, namespace: str = "", reason: str = "", **_: Any) -> Result:
        assert turn.step
        calls, container = _group_calls(turn.step.call, turn.step.calls)
        if calls[0]["id"] != turn.step.call["id"]:
            return Result(Instruction.MERGED_CALL, final=True)
        merged: Arguments = reduce(combined, map(_convert_call, calls))
        if len(calls) > 1:  # An offered fix is labelled from its call, which must not hide the other edits.
            merged_call = ToolCall(name=patch_deployment.name, args={}, id=turn.step.call["id"])
            turn = replace(turn, step=replace(turn.step, call=merged_call))
        return await propose(
            turn, name=name, namespace=namespace, reason=reason, container=container, **merged
        )

    _, name, namespace, reason, _ = inspect.signature(run).parameters.values()
    # Constrained output follows this order, and the container decides which values are possible.
    own = sorted(
        inspect.signature(edit).parameters.values(), key=lambda parameter: parameter.name != "container"
    )
    parameters = [name, *own, namespace, reason]
    return mark_as_change(build_tool(edit, parameters, run))


def _group_calls(call: ToolCall, calls: list[ToolCall]) -> tuple[list[ToolCall], str]:
    """Those of `calls` that are merged with `call`, in order and including it, and their container."""

    def get_address(other: ToolCall) -> tuple[Any, ...]:
        arguments = other["args"]
        return (
            other["name"] == set_config_key.__name__,
            arguments.get("name"),
            arguments.get("namespace") or "",
        )

    same_object = [
        other for other in calls if other["name"] in _EDITS and get_address(other) == get_address(call)
    ]
    containers = {
        other["id"]: other["args"].get("container") or ""
        for other in same_object
        if "container" in inspect.signature(_EDITS[other["name"]]).parameters
    }
    # An edit of the whole workload joins the first container's edits.
    first_container = next(iter(containers.values()), "")
    container = containers.get(call["id"], first_container)
    return [
        other for other in same_object if containers.get(other["id"], first_container) == container
    ], container


def _convert_call(call: ToolCall) -> Arguments:
    edit = _EDITS[call["name"]]
    arguments = next(tool for tool in TOOLS if tool.name == call["name"]).parse_arguments(call["args"])
    return edit(**{name: arguments[name] for name in inspect.signature(edit).parameters})


TOOLS = [
    *(_build_edit_tool(edit, patch_deployment.run) for edit in _WORKLOAD_EDITS),
    _build_edit_tool(set_config_key, _patch_config_map),
]
