"""One draft, critique, improve graph, for postmortems and translations.

It stops as soon as a critique finds nothing, so a sound draft takes two model calls. In a
translation, code is swapped for markers before the model sees it, and so cannot be altered.
"""

import asyncio
import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from itertools import batched
from typing import Any, Literal, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command
from pydantic import BaseModel

from agent.errors import UserError
from agent.i18n import current_language, t
from agent.knowledge.chunks import blocks, pack, pieces
from agent.knowledge.nested import run_nested
from agent.knowledge.terms import tokens_in
from agent.knowledge.verdicts import verdict_in
from agent.llm.models import Models, ModelUnavailable
from agent.prompts import prompt
from agent.redaction import redact

MAX_IMPROVEMENTS = 2
_PIECE_CHARACTERS = 3000
_TRANSLATED_CHARACTERS = 40_000
_AT_ONCE = 4
_THREAD_TOKENS = 16_000
_ENTRY_CHARACTERS = 800
_MARKER = re.compile(r"⟦\d+⟧")
_CODE = re.compile(
    r"""⟦\d+⟧ | ^[ >]*(`{3,}|~{3,})[^`\n]*\n(?s:.*?)(?:^[ >]*\1|\Z) | ```[^\n]+?``` | `[^`\n]+`
    | (?<=\]\()[^)\s]+ | https?://[!-'*-~]*[\w/] | \[REDACTED\] | (?<![\w-])(?:--|[@$])[A-Za-z][\w-]*
    # Identifiers: with an underscore, an inner capital, a digit, a leading slash, or a dot between words.
    | (?<![\w./:=-]) (?=[\w./:=-]{0,200}?(?:_|[a-z][A-Z]|[A-Za-z]-?\d|\d[KMGT]i|\w\w\.[a-z]{2})|/\w)
      [\w./:=-]*\w""",
    re.VERBOSE | re.MULTILINE | re.ASCII,
)


class _Critique(BaseModel):
    faults: list[Any]


@dataclass
class State:
    task: str
    source: str
    markers: list[str] = field(default_factory=list)
    """What a draft must have, each exactly once."""
    draft: str = ""
    faults: list[str] = field(default_factory=list)
    improvements: int = 0
    best: str = ""
    """The latest draft that has all its markers."""


class _Context(TypedDict):
    models: Models


def _tagged(**parts: str) -> str:
    return "\n\n".join(f"<{name}>\n{text}\n</{name}>" for name, text in parts.items())


async def draft(state: State, runtime: Runtime[_Context]) -> dict[str, Any]:
    return {"draft": await runtime.context["models"].complete(state.task, _tagged(source=state.source))}


async def critique(state: State, runtime: Runtime[_Context]) -> Command[Literal["improve", "__end__"]]:
    has, needs = Counter(_MARKER.findall(state.draft)), Counter(state.markers)
    faults = [f"{marker} must appear {needs[marker]} times." for marker in (has - needs) + (needs - has)]
    faults += [] if state.draft.strip() else ["The draft is empty."]
    best = state.best if faults else state.draft
    if state.improvements == MAX_IMPROVEMENTS:
        return Command(goto="__end__", update={"best": best})
    if not faults:
        review = _tagged(task=state.task, source=state.source, draft=state.draft)
        try:
            verdict = verdict_in(
                await runtime.context["models"].complete(prompt("knowledge/critique"), review), _Critique
            )
        except ModelUnavailable:
            verdict = None  # The draft is worth more than an error.
        faults = [str(fault) for fault in verdict.faults] if verdict else []
    return Command(goto="improve" if faults else "__end__", update={"faults": faults, "best": best})


async def improve(state: State, runtime: Runtime[_Context]) -> Command[Literal["critique", "__end__"]]:
    request = _tagged(source=state.source, draft=state.draft, faults="\n".join(state.faults))
    try:
        better = await runtime.context["models"].complete(
            state.task, f"{request}\n\nWrite the whole draft again, without these faults."
        )
    except ModelUnavailable:
        return Command(goto="__end__")
    return Command(goto="critique", update={"draft": better, "improvements": state.improvements + 1})


@cache
def writeup_graph() -> CompiledStateGraph[State, _Context, State, State]:
    graph = StateGraph(State, context_schema=_Context)
    graph.add_node(draft).add_node(critique).add_node(improve)
    graph.add_edge(START, "draft").add_edge("draft", "critique")
    return graph.compile(checkpointer=False, name="writeup")


async def _write(models: Models, name: str, language: str, source: str) -> str:
    """Empty if no draft kept its markers."""
    state = State(f"{prompt(f'knowledge/{name}')}\n\nWrite in {language}.", source, _MARKER.findall(source))
    done = await run_nested(writeup_graph(), state, {"models": models})
    return redact(
        re.sub(
            r"(?s)\A```(?:markdown|md)\n(.*)\n```\Z|\A<(source|draft)>\n(.*)\n</\2>\Z", r"\1\3", done["best"]
        )
    )


async def write_postmortem(models: Models | None, thread: list[str], ledger: list[str]) -> tuple[str, bool]:
    """The document, and whether a model wrote it. The ledger's own lines are appended by code."""
    changes = _section(t("Record of changes"), ledger or [t("No change was proposed in this thread.")])
    source = _tagged(thread="\n".join(_ends(thread)), ledger="\n".join(ledger)).replace("⟦", "[")
    language = "Simplified Chinese" if current_language() == "zh" else "the main language of the thread"
    try:
        text = await _write(models, "postmortem", language, redact(source)) if models else ""
    except ModelUnavailable:
        text = ""
    if text:
        return f"{text}\n\n{redact(changes)}\n", True
    headings = (t("Summary"), t("Impact"), t("Root cause"), t("Resolution"), t("Follow-ups"))
    outline = [
        f"# {t('Postmortem')}",
        *(f"## {heading}" for heading in headings),
        _section(t("Timeline"), [_brief(line) for line in thread]),
    ]
    return redact("\n\n".join([*outline, changes])) + "\n", False


def _section(title: str, lines: list[str]) -> str:
    return f"## {title}\n\n" + "\n".join("- " + line.replace("\n", "\n  ") for line in lines)


def _brief(line: str) -> str:
    """A timeline needs to show that logs were read, not the logs."""
    return line if len(line) <= _ENTRY_CHARACTERS else f"{line[:_ENTRY_CHARACTERS]}…"


def _ends(thread: list[str]) -> list[str]:
    """How it began and how it ended, when all of it is too long."""
    lines = [line[:3000] for line in thread]
    spent = 0
    for count, (first, last) in enumerate(zip(lines[: len(lines) // 2], reversed(lines), strict=False)):
        if (spent := spent + tokens_in(first + last)) > _THREAD_TOKENS:
            return [*lines[:count], f"({len(lines) - 2 * count} messages are left out)", *lines[-count:]]
    return lines


async def translate_text(models: Models, text: str, language: str) -> tuple[str, int]:
    """The translation, and how many of its pieces had to be left as they were."""
    code: list[str] = []

    def hide(original: str) -> str:
        code.append(original)
        return f"⟦{len(code)}⟧"

    def prose() -> list[str]:
        return [
            part
            for block in blocks(text)
            for part in (
                [hide(block.text)]
                if block.kind in ("fence", "code_block", "definitions")
                else pieces(block._replace(text=_CODE.sub(lambda found: hide(found[0]), block.text)))
            )
        ]

    parts = await asyncio.to_thread(prose)  # A runbook may have millions of characters.
    if sum(map(len, parts)) > _TRANSLATED_CHARACTERS:
        raise UserError(t("I translate up to {limit} characters at a time.", limit=_TRANSLATED_CHARACTERS))
    sources = ["\n\n".join(group) for group in pack(parts, _PIECE_CHARACTERS)]
    done: list[str] = []
    for batch in batched(sources, _AT_ONCE, strict=False):
        done += await asyncio.gather(*(_piece(models, source, language) for source in batch))
    joined = "\n\n".join(piece or source for piece, source in zip(done, sources, strict=True))
    return _MARKER.sub(lambda marker: code[int(marker[0][1:-1]) - 1], joined), done.count("")


async def _piece(models: Models, source: str, language: str) -> str:
    has_words = re.search(r"[^\W\d]", source)
    return await _write(models, "translate", language, source) if has_words else source
