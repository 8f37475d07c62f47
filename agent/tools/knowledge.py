"""Answers from the team's documents and the web, memory, and write-ups.

Only people's commands write memory. A model that could would let one hostile log line plant advice for later.
"""

import re
from datetime import UTC, datetime
from pathlib import PurePath

from agent.artifacts import Answer, Attachment, Excerpt
from agent.errors import UserError
from agent.i18n import t
from agent.knowledge.memory import day, short_id
from agent.tools.base import Result, Tool, command_only, tool_when
from agent.turn import Turn

_PASSAGE_TOKENS = 2000
_MIN_SHARE_OF_BEST_SCORE = 0.7
_LISTED = 30
_MESSAGE_CHARACTERS = 3000
_BOT = "kubehand"
_CHINESE, _ENGLISH = "Simplified Chinese", "English"
_LANGUAGES = dict.fromkeys(("zh", "cn", "zh-cn", "chinese", "中文"), _CHINESE) | dict.fromkeys(
    ("en", "英文", "英语"), _ENGLISH
)


@tool_when(lambda turn: turn.knowledge.has_content)
async def search_knowledge(turn: Turn, question: str) -> Result:
    "Search the team's runbooks and notes."
    if turn.step and not turn.step.is_only_lookup:
        result = await find_passages(turn, question, token_budget=_PASSAGE_TOKENS)
        if result.passages or not turn.knowledge.web:
            return result
    return await _answer(turn, question, "")


async def find_passages(
    turn: Turn, query: str, *, token_budget: int, close_match_only: bool = False
) -> Result:
    """The passages for `query`, for the agent to use. With `close_match_only`, those with most of its words."""
    from agent.knowledge.passages import excerpts, widened
    from agent.knowledge.quoting import to_the_point

    found = await turn.knowledge.search(query, turn.origin.channel, by_meaning=not close_match_only)
    hits = [hit for hit in found if hit.score >= _MIN_SHARE_OF_BEST_SCORE * found[0].score]
    if close_match_only:
        hits = [passage.hits[0] for passage in to_the_point(query, excerpts(hits, _PASSAGE_TOKENS))]
    passages = [Excerpt(source=passage.source, text=passage.text) for passage in widened(hits, token_budget)]
    text = "\n\n".join(f"Runbook “{passage.source.title}”:\n{passage.text}" for passage in passages)
    return Result("\n".join(filter(None, [text or "No passage matches.", found.note])), passages=passages)


@tool_when(lambda turn: turn.knowledge.web is not None)
async def search_web(turn: Turn, question: str, url: str = "") -> Result:
    "Answer from the web, or from a url that the user or a search gave."
    if not turn.knowledge.web:
        raise UserError(t("Web search is off. Set TAVILY_API_KEY to turn it on."))
    return await _answer(turn, question, url.strip() or "search")


async def _answer(turn: Turn, question: str, web: str) -> Result:
    from agent.knowledge.self_rag import answer_question

    if not question.strip():
        raise UserError(t("Say what to look for."))
    answer = await answer_question(turn, question, web)
    sources = (f"[{number}] {one.title}: {one.location}" for number, one in enumerate(answer.sources, 1))
    return Result(
        "\n".join([answer.text, *sources, answer.note]).strip(),
        [answer],
        final=not turn.step or turn.step.is_only_lookup,
    )


def _say(text: str, *files: Attachment, note: str = "") -> Result:
    return Result(text, [Answer(text=text, note=note), *files], final=True)


def _markdown(name: str, text: str) -> Attachment:
    return Attachment(name=name, content=text.encode(), media_type="text/markdown")


@command_only
async def remember(turn: Turn, text: str) -> Result:
    "Keep a note for this channel."
    memory = await turn.knowledge.memory.remember(turn.origin, text)
    return _say(t("Remembered, for this channel. `forget {id}` removes it.", id=short_id(memory)))


@command_only
async def forget(turn: Turn, text: str) -> Result:
    "Remove a note, by its ID or its words."
    memory = await turn.knowledge.memory.forget(turn.origin.channel, text)
    return _say(t("Forgotten: {text}", text=memory.text))


@command_only
async def memories(turn: Turn) -> Result:
    "List this channel's notes and past incidents."
    known = await turn.knowledge.memory.all(turn.origin.channel)
    if not known:
        return _say(t("Nothing is remembered in this channel. `remember ...` adds a note."))
    lines = [
        f"- `{short_id(one)}` {day(one)}, {one.author.partition(':')[2]}: {' '.join(one.text.split())[:300]}"
        for one in known
    ]
    if len(lines) <= _LISTED:
        return _say("\n".join(lines))
    note = t("These are the newest. The file has all {count}.", count=len(lines))
    return _say("\n".join(lines[:_LISTED]), _markdown("memories.md", "\n".join(lines)), note=note)


@command_only
async def postmortem(turn: Turn) -> Result:
    "Write a postmortem from this thread and its changes."
    from agent.knowledge.writeups import write_postmortem

    thread, ledger = await turn.transcript(), await turn.changes.timeline(turn.origin.conversation)
    if len(thread) < 2 and not ledger:
        raise UserError(t("There is nothing to write up here. Ask in the incident's thread."))
    turn.progress(t("Writing the postmortem"))
    text, by_model = await write_postmortem(turn.models, thread, ledger)
    return _say(
        t("Here is a draft of the postmortem. Check it before you share it.")
        if by_model
        else t("No model is available, so here is the timeline, with an outline to fill in."),
        _markdown(f"postmortem-{datetime.now(UTC).date()}.md", text),
    )


@command_only
async def translate(turn: Turn, text: str = "", language: str = "") -> Result:
    "Translate a message, a runbook by its name, or the last answer."
    from agent.knowledge.writeups import translate_text

    if not turn.models:
        raise UserError(t("Translating needs a model, and none is available."))
    text = text.strip()
    is_name = text and "\n" not in text and len(text) < 300
    page = await turn.knowledge.document_named(text, turn.origin.channel) if is_name else None
    source = page.text if page else text or _last_answer(await turn.transcript())
    language = _LANGUAGES.get(language.strip().lower(), language.strip()[:40]) or _other_language(source)
    turn.progress(t("Translating"))
    translation, failed = await translate_text(turn.models, source, language)
    note = (
        t("Parts left untranslated because the model altered their code: {count}.", count=failed)
        if failed
        else ""
    )
    if not page and len(translation) <= _MESSAGE_CHARACTERS:
        return _say(translation, note=note)
    name = f"{PurePath(page.name).stem if page else 'message'}.translated.md"
    return _say(t("The translation is in {name}.", name=name), _markdown(name, translation + "\n"), note=note)


def _last_answer(transcript: list[str]) -> str:
    for line in reversed(transcript):
        head, _, text = line.partition(": ")
        if head.split()[-1:] == [_BOT] and text.strip():
            return text
    raise UserError(t("Give me a message or a runbook's name to translate."))


def _other_language(text: str) -> str:
    """Chinese prose is full of English names and code, so a fair share of Chinese decides."""
    prose = re.sub(r"(?s)```.*?```|`[^`]*`|https?://\S+", "", text)
    return (
        _ENGLISH
        if len(re.findall("[\u4e00-\u9fff]", prose)) > len(re.findall("[A-Za-z]+", prose)) / 2
        else _CHINESE
    )


TOOLS: list[Tool] = [search_knowledge, search_web, remember, forget, memories, postmortem, translate]
