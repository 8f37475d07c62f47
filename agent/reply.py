"""What a turn gives people: the model's words and the tools' artifacts, or the best that code can do alone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from langchain_core.messages import AIMessage, AnyMessage, ToolMessage
from pydantic import TypeAdapter

from agent.artifacts import Answer, Artifact, Attachment, Excerpt, Fix, Proposal, Report
from agent.cluster.connection import is_access_failure
from agent.commands.grammar import resembles_command
from agent.conversation.intent import classify_message
from agent.conversation.sources import find_used_passages
from agent.diagnosis.concern import complains_in
from agent.errors import UserError
from agent.i18n import t
from agent.llm.protocols.schema import IS_CONSTRAINED
from agent.questions import Question
from agent.tools import diagnosing, knowledge
from agent.turn import Turn

_STATEMENT_END = re.compile(r"[.!](?:\s|\Z)|[。！]|[^?？\s]\Z")
_ARTIFACTS = TypeAdapter(list[Artifact])


@dataclass
class Reply:
    text: str = ""
    """The model's Markdown."""
    artifacts: list[Artifact] = field(default_factory=list)
    reports: list[Report] = field(default_factory=list)
    """Diagnoses behind the model's answer, whose fixes and runbooks go with it."""
    is_constrained: bool = False
    """A small model wrote `text`, so its evidence is shown under it."""
    facts: list[str] = field(default_factory=list)
    """The prefetched state of the objects that the message names."""
    passages: list[Excerpt] = field(default_factory=list)
    """The runbook passages that `text` draws on."""
    fixes: list[Fix] = field(default_factory=list)
    """Changes that the model suggested in answer to a question."""
    is_change_unproposed: bool = False
    """The user asked for a change, none was proposed, and `text` does more than ask back."""
    question: Question | None = None
    error: str = ""
    unanswered: str = ""
    """Why the model gave no answer."""
    is_incomplete: bool = False
    """The cluster could not be read for a command's result, or for every tool call of the turn."""
    tools: list[str] = field(default_factory=list)


async def reply_from(turn: Turn, messages: Sequence[AnyMessage], question: Question | None) -> Reply:
    reply = Reply(question=question)
    results = [message for message in messages if isinstance(message, ToolMessage)]
    steps = [message for message in messages if isinstance(message, AIMessage)]
    reply.tools = [call["name"] for step in steps for call in step.tool_calls]
    reply.text = "" if question or not steps else steps[-1].text
    reply.unanswered = steps[-1].response_metadata.get("unanswered", "") if steps else ""
    incomplete = [result for result in results if result.response_metadata.get("incomplete")]
    reply.is_incomplete = any(result.artifact["final"] or reply.unanswered for result in incomplete) or (
        bool(results) and all(result in incomplete and result.status == "error" for result in results)
    )
    for result in results:
        final = result.artifact["final"]
        # A checked answer that was one result among others is part of the model's own.
        shown_whole = final and not reply.text
        if result.artifact["error"] and (final or (reply.unanswered and result is results[-1])):
            reply.error = result.artifact["error"]
        for artifact in _ARTIFACTS.validate_python(result.artifact["artifacts"]):
            is_image = isinstance(artifact, Attachment) and artifact.media_type.startswith("image/")
            if shown_whole or is_image or isinstance(artifact, Proposal):
                reply.artifacts.append(artifact)
            elif isinstance(artifact, Report):
                (reply.artifacts if reply.unanswered else reply.reports).append(artifact)
            elif isinstance(artifact, Answer) and not artifact.text:
                reply.fixes += artifact.fixes
            elif isinstance(artifact, Answer) and artifact.sources:
                reply.artifacts.append(
                    artifact if reply.unanswered else artifact.model_copy(update={"text": ""})
                )
    if not reply.text and any(isinstance(artifact, Proposal) for artifact in reply.artifacts):
        # What the model said as it proposed is its explanation.
        reply.text, reply.reports = next((step.text for step in reversed(steps) if step.tool_calls), ""), []
    if reply.text:
        reply.is_constrained = IS_CONSTRAINED in steps[-1].response_metadata
        reply.facts = [
            item["text"] for result in results for item in result.response_metadata.get("facts", [])
        ]
        reply.is_change_unproposed = (
            bool(classify_message(turn.text).change_count)
            and turn.answers_anyway
            and not any(isinstance(artifact, Proposal) for artifact in reply.artifacts)
            and bool(_STATEMENT_END.search(reply.text))
            and t("I have not proposed or changed anything.") not in reply.text
        )
        reply.passages = find_used_passages(reply.text, turn.text, results)
    if reply.unanswered and turn.answers_anyway and not reply.error:
        await _without_a_model(turn, reply)
    return reply


async def _without_a_model(turn: Turn, reply: Reply) -> None:
    """The diagnosis of what was named, and what the documents say; failing both, what is broken."""
    complains = complains_in(turn.text)
    if resembles_command(turn.text) and not complains:
        reply.artifacts, reply.error = [], t("I did not understand that as a command.")
        return
    # Of "why can a not reach b", the broken one leads.
    reports = [artifact for artifact in reply.artifacts if isinstance(artifact, Report)]
    if not all(report.healthy for report in reports):
        reply.artifacts.sort(key=lambda artifact: isinstance(artifact, Report) and artifact.healthy)
        for report in reports:
            report.notes = [] if report.healthy else report.notes
    only_diagnoses = all(isinstance(artifact, Report) for artifact in reply.artifacts)
    if not only_diagnoses or (reply.artifacts and complains):
        return
    turn.models = None
    try:
        if knowledge.search_knowledge.offered(turn):
            found = await knowledge.search_knowledge.run(turn, turn.text)
            reply.artifacts[:0] = [a for a in found.artifacts if isinstance(a, Answer) and a.sources]
        if not reply.artifacts:
            status = await diagnosing.status.run(turn)
            reply.artifacts, reply.is_incomplete = status.artifacts, status.is_incomplete
    except UserError as error:
        reply.error, reply.is_incomplete = str(error), is_access_failure(error)
