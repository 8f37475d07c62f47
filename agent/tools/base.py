"""How a tool is written.

    @tool
    async def history(turn: Turn, name: str, namespace: str = "") -> Result:
        "One sentence for the model."

The signature is the schema, and the docstring is the description. Both are sent with every model
request, so every word costs. Raise UserError for anything that the caller can repair.
"""

import inspect
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from pydantic import BaseModel, ConfigDict, create_model

from agent.artifacts import Artifact, Excerpt, Listing
from agent.turn import Turn


@dataclass
class Result:
    text: str
    """For the model. It is redacted and capped on the way."""
    artifacts: list[Artifact] = field(default_factory=list)
    """For people. A command shows them all; the model's own calls show only images and final results."""
    final: bool = False
    """The artifacts are the reply, so the turn ends with no further model call."""
    brief: str = ""
    """A shorter `text`, for models that are driven by constrained output."""
    passages: list[Excerpt] = field(default_factory=list)
    """Runbook text in `text`. Those that the model's answer draws on are listed under it as sources."""
    is_incomplete: bool = False
    """Something that the result depends on could not be read. The command line then exits with 1."""

    @classmethod
    def listing(cls, title: str, text: str, note: str = "") -> Result:
        """The same fixed-width text for the model and for people."""
        return cls(f"{title}\n{text}\n{note}".strip(), [Listing(title=title, text=text, note=note)])


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    arguments: type[BaseModel] | dict[str, Any]
    """A model that checks the arguments, or the JSON schema of a tool that checks its own."""
    run: Callable[..., Awaitable[Result]]
    offered: Callable[[Turn], bool] = lambda _: True
    """Whether the model may call it in this turn. A command always may."""
    is_change: bool = False
    """It ends in a proposal."""

    def parse_arguments(self, given: dict[str, Any]) -> dict[str, Any]:
        """Raises ValidationError. A tool with a JSON schema checks its own arguments."""
        if isinstance(self.arguments, dict):
            return given
        # Models send null for what they mean to leave out.
        return dict(self.arguments.model_validate({k: v for k, v in given.items() if v is not None}))

    @cached_property
    def schema(self) -> dict[str, Any]:
        """The function as the OpenAI API takes it."""
        given = self.arguments
        parameters = given if isinstance(given, dict) else _lean(given.model_json_schema())
        function = {"name": self.name, "description": self.description, "parameters": parameters}
        return {"type": "function", "function": function}


def build_tool(
    declaration: Callable[..., Any],
    parameters: Sequence[inspect.Parameter],
    run: Callable[..., Awaitable[Result]],
) -> Tool:
    """A tool with the name and docstring of `declaration`, which takes `parameters`."""
    fields: dict[str, Any] = {
        p.name: (p.annotation, ... if p.default is p.empty else p.default) for p in parameters
    }
    config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=True)
    arguments = create_model(declaration.__name__, __config__=config, **fields)
    return Tool(declaration.__name__, " ".join((declaration.__doc__ or "").split()), arguments, run)


def tool(run: Callable[..., Awaitable[Result]]) -> Tool:
    _turn, *parameters = inspect.signature(run).parameters.values()
    return build_tool(run, parameters, run)


def tool_when(offered: Callable[[Turn], bool]) -> Callable[[Callable[..., Awaitable[Result]]], Tool]:
    """A tool that the model is offered only in some turns."""
    return lambda run: replace(tool(run), offered=offered)


command_only = tool_when(lambda _: False)


def mark_as_change(base: Tool) -> Tool:
    """`base` as a tool that proposes, which the model is offered only where it may propose."""
    return replace(base, offered=lambda turn: turn.may_propose, is_change=True)


def _lean(schema: dict[str, Any], definitions: dict[str, Any] | None = None) -> dict[str, Any]:
    """Without what costs tokens and tells a model nothing, and without references, which some reject."""
    definitions = definitions or schema.get("$defs", {})
    if reference := schema.get("$ref"):
        schema = definitions[reference.rsplit("/", 1)[1]] | {"description": ""}
    if options := schema.get("anyOf"):
        schema = _lean(options[0], definitions) | {"description": schema.get("description")}
    lean = {key: schema[key] for key in ("type", "enum", "description", "required") if schema.get(key)}
    if "items" in schema:
        lean["items"] = _lean(schema["items"], definitions)
    if "properties" in schema:
        lean["properties"] = {name: _lean(part, definitions) for name, part in schema["properties"].items()}
    return lean
