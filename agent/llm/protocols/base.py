"""What the protocols share: the prompt that they are given, and tools and history as plain text."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage

Function = dict[str, Any]
"""A tool's name, description and parameters, as the OpenAI API takes them."""
TextCallback = Callable[[str], None]


@dataclass(frozen=True)
class Choices:
    """What constrained output may hold in this step. It varies by step, and never changes the prompt."""

    functions: list[Function]
    """The tools that may be called, with their arguments narrowed. A tool may appear several times."""
    allows_answer: bool = True
    call_counts: tuple[int, int] = (1, 1)
    """The least and the most calls in a reply that is no answer."""


@dataclass(frozen=True)
class Prompt:
    situation: str
    """The end of the system prompt. It is the same for every turn in a channel, so that servers cache it."""
    messages: list[AnyMessage]
    functions: list[Function]
    get_choices: Callable[[], Choices]
    start_draft: Callable[[Callable[[str], str]], TextCallback | None] = lambda _: None
    """Given a function that extracts the answer from a partial reply, returns the receiver of its chunks."""


def format_signature(function: Function) -> str:
    return f"- {function['name']}{_format_type(function['parameters'])}: {function['description']}"


def _format_type(schema: Any) -> str:
    if not isinstance(schema, dict):
        return "any"
    if "properties" in schema:
        required = schema.get("required", [])
        fields = (
            f"{k}{'' if k in required else '?'}: {_format_type(v)}" for k, v in schema["properties"].items()
        )
        return "{" + ", ".join(fields) + "}"
    if "items" in schema:
        return f"[{_format_type(schema['items'])}]"
    return "|".join(map(json.dumps, schema.get("enum", []))) or str(schema.get("type", "any"))


def merge_turns(parts: Iterable[tuple[bool, str]]) -> list[AnyMessage]:
    """Strictly alternating user and assistant messages, which is all that many chat templates take.

    Each of `parts` says whether the assistant wrote it, and gives its text.
    """
    return [
        (AIMessage if is_assistant else HumanMessage)("\n".join(text for _, text in run))
        for is_assistant, run in groupby((part for part in parts if part[1]), lambda part: part[0])
    ]
