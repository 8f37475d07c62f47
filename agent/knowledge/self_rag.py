"""Self-RAG: retrieve, grade, answer with citations, and check the answer before anyone sees it.

A question that is answered at the first try takes three model calls. Routing is done by code, all
passages are graded at once, and one call checks both grounding and relevance. Every loop spends
from a fixed allowance, and when that is gone the reply is "not found", with the nearest pages.
"""

from dataclasses import dataclass, field, replace
from functools import cache
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command
from pydantic import BaseModel

from agent.artifacts import Answer
from agent.errors import UserError
from agent.i18n import current_language, t
from agent.knowledge.documents import Hit
from agent.knowledge.nested import run_nested
from agent.knowledge.passages import (
    Passage,
    citation_fault,
    excerpts,
    from_web,
    numbered,
    widened,
    with_sources,
)
from agent.knowledge.quoting import first_pages, quoted, to_the_point
from agent.knowledge.verdicts import verdict_in
from agent.llm.models import ModelUnavailable
from agent.prompts import prompt
from agent.redaction import redact

if TYPE_CHECKING:
    from agent.turn import Turn

MAX_REWRITES = 2
MAX_DRAFTS = 3
_QUERIES = 3
_CACHED = 500


class _Grade(BaseModel):
    relevant: list[int]
    enough: bool = True


class _Queries(BaseModel):
    queries: list[str]


class _Check(BaseModel):
    grounded: bool
    answers: bool
    problem: str | None = None


@dataclass
class State:
    question: str
    web: str = ""
    """A page's address, or anything else to go straight to a web search."""
    queries: list[str] = field(default_factory=list)
    tried: list[str] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list)
    """What the model is looking at."""
    relevant: list[Hit] = field(default_factory=list)
    rejected: frozenset[str] = frozenset()
    nearest: list[Passage] = field(default_factory=list)
    """What to show if there is no answer."""
    rewrites: int = 0
    drafts: int = 0
    on_web: bool = False
    draft: str = ""
    fault: str = ""
    note: str = ""
    """What kept this search from being complete."""
    answer: Answer | None = None
    checked: bool = False


class _Context(TypedDict):
    turn: Turn


_Run = Runtime[_Context]
_Onwards = Literal["rewrite", "search_web", "not_found"]


async def _ask(runtime: _Run, name: str, question: str, *parts: str) -> str | None:
    """None when there is no model to ask."""
    models = runtime.context["turn"].models
    try:
        user = "\n\n".join(filter(None, [*parts, f"Question: {question}"]))
        return await models.complete(prompt(f"knowledge/{name}"), user) if models else None
    except ModelUnavailable:
        return None


def _onwards(state: State, runtime: _Run) -> _Onwards:
    """Where to look next, after a try that did not answer."""
    turn = runtime.context["turn"]
    if state.on_web or state.drafts >= MAX_DRAFTS or not turn.models:
        return "not_found"
    if state.rewrites < MAX_REWRITES:
        return "rewrite"
    return "search_web" if turn.knowledge.web else "not_found"


async def route(state: State, runtime: _Run) -> Command[Literal["retrieve", "search_web"]]:
    """The team's own documents come first, unless the web was asked for or they have none.

    With no model the web is left alone: the message may be small talk, or one that must not leave.
    """
    turn = runtime.context["turn"]
    may = turn.knowledge.web and turn.models
    web = may and (state.web or not await turn.knowledge.has_documents(turn.origin.channel))
    return Command(goto="search_web" if web else "retrieve", update={"queries": [state.question]})


async def retrieve(
    state: State, runtime: _Run
) -> Command[Literal["grade", "generate", "rewrite", "search_web", "not_found"]]:
    turn = runtime.context["turn"]
    turn.progress(t("Searching the runbooks"))
    knowledge, budget = turn.knowledge, turn.knowledge.settings.context_tokens
    skip = state.rejected | {hit.digest for hit in state.relevant}
    found = [await knowledge.search(query, turn.origin.channel, skip=skip) for query in state.queries]
    hits = list({hit.digest: hit for rank in zip_longest(*found) for hit in rank if hit}.values())
    passages = widened(state.relevant + hits, budget) if state.rewrites else excerpts(hits, budget)
    update = {
        "passages": passages,
        "nearest": state.nearest or excerpts(hits, budget),
        "tried": state.tried + state.queries,
        "note": found[0].note,
    }
    if hits:
        return Command(goto="grade", update=update)
    return Command(goto="generate" if state.relevant else _onwards(state, runtime), update=update)


async def search_web(state: State, runtime: _Run) -> Command[Literal["grade", "generate", "not_found"]]:
    turn = runtime.context["turn"]
    web, conversation = turn.knowledge.web, turn.origin.conversation
    assert web and turn.models
    turn.progress(t("Searching the web"))
    is_page = "://" in state.web
    # Always the question as it was asked. A rewritten one may hold words from the team's documents.
    query = turn.models.settings.censored(state.question)
    try:
        pages = (
            [await web.read(state.web, conversation, turn.text)]
            if is_page
            else await web.search(query, conversation)
        )
    except UserError as error:
        if not state.tried:
            raise
        return Command(goto="not_found", update={"note": str(error)})
    passages = from_web(pages, turn.knowledge.settings.context_tokens)
    update = {"passages": passages, "nearest": state.nearest or passages, "on_web": True, "fault": ""}
    return Command(goto="generate" if is_page else "grade" if passages else "not_found", update=update)


async def grade(
    state: State, runtime: _Run
) -> Command[Literal["generate", "rewrite", "search_web", "not_found", "best_passages"]]:
    if (reply := await _ask(runtime, "grade", state.question, numbered(state.passages))) is None:
        return Command(goto="best_passages")
    # A grade that cannot be read rejects nothing: the answer is still checked.
    verdict = verdict_in(reply, _Grade) or _Grade(relevant=list(range(1, len(state.passages) + 1)))
    kept = [one for number, one in enumerate(state.passages, 1) if number in verdict.relevant]
    if state.on_web:
        return Command(goto="generate" if kept else "not_found", update={"passages": kept})
    relevant = [hit for one in kept for hit in one.hits]
    budget = runtime.context["turn"].knowledge.settings.context_tokens
    update = {
        "relevant": relevant,
        "passages": widened(relevant, budget),
        "rejected": state.rejected.union(*(one.digests for one in state.passages if one not in kept)),
    }
    ready = kept and (verdict.enough or state.rewrites >= MAX_REWRITES)
    return Command(goto="generate" if ready else _onwards(state, runtime), update=update)


async def rewrite(state: State, runtime: _Run) -> Command[Literal["retrieve", "best_passages"]]:
    if (reply := await _ask(runtime, "rewrite", state.question, f"Tried: {state.tried}")) is None:
        return Command(goto="best_passages")
    verdict = verdict_in(reply, _Queries)
    queries = [*(verdict.queries[:_QUERIES] if verdict else []), state.question]
    return Command(goto="retrieve", update={"queries": queries, "rewrites": state.rewrites + 1, "fault": ""})


async def generate(state: State, runtime: _Run) -> Command[Literal["check", "best_passages"]]:
    runtime.context["turn"].progress(t("Writing the answer"))
    again = state.fault and f"Your last answer was refused. {state.fault}\n<answer>\n{state.draft}\n</answer>"
    language = "Simplified Chinese" if current_language() == "zh" else "the language of the question"
    draft = await _ask(
        runtime, "generate", state.question, numbered(state.passages), again, f"Write in {language}."
    )
    if draft is None:
        return Command(goto="best_passages")
    return Command(goto="check", update={"draft": redact(draft), "drafts": state.drafts + 1})


async def check(
    state: State, runtime: _Run
) -> Command[Literal["answer", "generate", "rewrite", "search_web", "not_found", "best_passages"]]:
    shown = state.rejected.union(*(one.digests for one in state.passages))
    elsewhere = {"rejected": shown, "relevant": []}
    if state.draft.strip("`*\"' \n").startswith("NOT_FOUND"):
        return Command(goto=_onwards(state, runtime), update=elsewhere)
    if not (fault := citation_fault(state.draft, state.passages)):
        draft = f"<answer>\n{state.draft}\n</answer>"
        if (reply := await _ask(runtime, "check", state.question, numbered(state.passages), draft)) is None:
            return Command(goto="best_passages")
        verdict = verdict_in(reply, _Check)
        if not verdict or (verdict.grounded and verdict.answers):
            return Command(goto="answer", update={"checked": bool(verdict)})
        if verdict.grounded:
            return Command(goto=_onwards(state, runtime), update=elsewhere)
        fault = verdict.problem or "The passages do not support it."
    return Command(goto="generate" if state.drafts < MAX_DRAFTS else "not_found", update={"fault": fault})


async def answer(state: State) -> dict[str, Any]:
    text, sources = with_sources(state.draft, state.passages)
    doubt = "" if state.checked else t("The model could not check this answer. Read the sources.")
    return {"answer": Answer(text=text, sources=sources, note=_notes(state, state.passages, doubt))}


async def best_passages(state: State, runtime: _Run) -> dict[str, Any]:
    """With no model, people read the passages themselves."""
    turn = runtime.context["turn"]
    shown = state.passages if state.on_web else to_the_point(state.question, state.nearest)
    # Near misses are for those who asked for a search. Any other message may not be about the documents.
    if not shown and (turn.typed or turn.models):
        shown = state.nearest
    if not (shown := first_pages(shown)):
        return await not_found(replace(state, nearest=[]))
    why = t("No model is available, so these are the closest passages. They may not hold the answer.")
    sources = [one.source for one in shown]
    return {"answer": Answer(text=quoted(shown), sources=sources, note=_notes(state, shown, why))}


async def not_found(state: State) -> dict[str, Any]:
    shown = first_pages(state.nearest)
    if not state.on_web:
        text = t("I found no answer to that in the team's documents.")
    elif state.tried:
        text = t("I found no answer to that in the team's documents, or on the web.")
    else:
        text = t("I found no answer to that on the web.")
    nearest = t("The nearest pages are below.") if shown else ""
    sources = [one.source for one in shown]
    return {"answer": Answer(text=f"{text} {nearest}".strip(), sources=sources, note=state.note)}


def _notes(state: State, shown: list[Passage], note: str) -> str:
    origin = "" if shown[0].hits else t("This is from the web, not from the team's documents.")
    return " ".join(filter(None, [origin, note, state.note]))


@cache
def self_rag_graph() -> CompiledStateGraph[State, _Context, State, State]:
    graph = StateGraph(State, context_schema=_Context)
    graph.add_edge(START, "route")
    for step in (route, retrieve, search_web, grade, rewrite, generate, check):
        graph.add_node(step)
    for end in (answer, best_passages, not_found):
        graph.add_node(end).set_finish_point(end.__name__)
    return graph.compile(checkpointer=False, name="self_rag")


async def answer_question(turn: Turn, question: str, web: str = "") -> Answer:
    question = redact(question).strip()
    answers = await turn.knowledge.answers()
    key = (turn.origin.channel, current_language(), web, " ".join(question.casefold().split()).rstrip("?？"))
    if key in answers:
        return answers[key]
    state = await run_nested(self_rag_graph(), State(question, web), {"turn": turn})
    reply: Answer = state["answer"]
    if state["checked"] and not reply.note:
        if len(answers) >= _CACHED:
            del answers[next(iter(answers))]
        answers[key] = reply
    return reply
