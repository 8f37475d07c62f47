"""Gathers what a request needs before the model's first call: diagnoses, facts and runbook passages.

Each piece enters the thread as a tool call made by code, with its result. A result also carries a `brief`,
a shorter text for models that are driven by constrained output, which are small and read slowly.
"""

import asyncio
import re
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import structlog
from langchain_core.messages import AnyMessage

from agent import history
from agent.artifacts import Report
from agent.cluster.facts import Facts, read_facts
from agent.cluster.objects import Object, label_of
from agent.cluster.workloads import ROLLING_KINDS, pod_spec, rollout_of
from agent.conversation.config_maps import find_config_maps
from agent.conversation.intent import Intent
from agent.diagnosis.text import report_brief, report_text
from agent.errors import UserError
from agent.i18n import t
from agent.mentions import Mentions
from agent.tools import diagnosing, knowledge
from agent.tools.base import Result
from agent.tools.results import as_message
from agent.turn import Turn

# In a burst, more at once would only make each one late, until its reads timed out.
_MAX_CONCURRENT_DIAGNOSES = 16
_MAX_LISTED_WORKLOADS = 40
_PASSAGE_TOKENS = 1000
_BRIEF_PASSAGE_TOKENS = 300
_LOGS = re.compile(r"\b(?:log|warn|error)|日志|告警|报错", re.IGNORECASE | re.ASCII)
log = structlog.get_logger()


@dataclass
class _Evidence:
    tool: str
    arguments: dict[str, Any]
    result: Result
    facts: list[Facts] = field(default_factory=list)


class Prefetcher:
    def __init__(self, mentions: Mentions) -> None:
        self._mentions = mentions
        self._diagnosis_slots = asyncio.Semaphore(_MAX_CONCURRENT_DIAGNOSES)

    async def gather_evidence(
        self, turn: Turn, intent: Intent, thread: Sequence[AnyMessage], *, is_constrained: bool
    ) -> list[AnyMessage]:
        """The messages to add after the user's. `thread` holds the earlier turns."""
        evidence = await _ignore_failure(self._read_cluster(turn, intent, thread))
        if is_constrained and intent.change_count and not evidence:
            evidence = await _ignore_failure(self._list_workloads(turn))
        reports = [item for piece in evidence for item in piece.result.artifacts if isinstance(item, Report)]
        if turn.models and reports:
            finding = next(
                (report.findings[0].cause for report in reports if report.findings), reports[0].summary
            )
            turn.progress(t("Found so far: {finding}", finding=finding))
        # A question about the documents alone gets Self-RAG's checked answer, which a small model is too slow for.
        if turn.models and turn.knowledge.has_content and (evidence or intent.change_count or is_constrained):
            evidence += await _ignore_failure(
                _search_runbooks(turn, intent, evidence, reports, is_constrained)
            )
        messages: list[AnyMessage] = []
        for piece in evidence:
            step = history.own_call(piece.tool, piece.arguments, f"{turn.id}{piece.tool}{piece.arguments}")
            result = await as_message(step.tool_calls[0], piece.result)
            result.response_metadata["facts"] = [facts.model_dump() for facts in piece.facts]
            messages += [step, result]
        return messages

    async def _read_cluster(
        self, turn: Turn, intent: Intent, thread: Sequence[AnyMessage]
    ) -> list[_Evidence]:
        targets = await self._mentions.find(turn, is_change_request=bool(intent.change_count))
        if not turn.models:
            return list(await asyncio.gather(*(self._diagnose_target(turn, target) for target in targets)))
        if not targets or "config" in turn.text.lower() or "配置" in turn.text:
            targets += await find_config_maps(turn, may_guess=not targets and bool(intent.change_count))
        if not targets and intent.change_count:  # "Scale it to 3" is about what the thread last read.
            earlier = history.get_latest_objects(thread)
            objects = await asyncio.gather(*(turn.cluster.find(*address) for address in earlier))
            targets = [obj for obj in objects if obj]
        evidence = list(
            await asyncio.gather(*(self._read_target(turn, intent, target) for target in targets))
        )
        # A workload's facts hold those of its ConfigMaps.
        included = {
            f"configmap/{name}"
            for piece in evidence
            for facts in piece.facts
            for name in facts.config_map_keys
            if facts.kind != "ConfigMap"
        }
        return [piece for piece in evidence if piece.arguments["name"] not in included]

    async def _list_workloads(self, turn: Turn) -> list[_Evidence]:
        """For a request that describes its workload, such as "the order service", and does not name it."""
        names = sorted({workload.name for workload in await self._mentions.list_workloads(turn)})
        if not 0 < len(names) <= _MAX_LISTED_WORKLOADS:
            return []
        return [_Evidence("get", {"kind": "deployments"}, Result(f"Workloads: {', '.join(names)}"))]

    async def _read_target(self, turn: Turn, intent: Intent, target: Object) -> _Evidence:
        is_config_map = target["kind"] == "ConfigMap" and "deletionTimestamp" not in target["metadata"]
        if not is_config_map and (target["kind"] == "Pod" or not pod_spec(target)):
            return await self._diagnose_target(turn, target)
        is_plain_change = intent.change_count and not (intent.question_count or intent.is_complaint)
        if is_config_map or (
            is_plain_change and target["kind"] in ROLLING_KINDS and rollout_of(target).complete
        ):
            facts = await read_facts(turn.cluster, target, turn.text)
            text = f"In namespace {facts.namespace}:\n{facts.text}"
            arguments = {"kind": target["kind"].lower()} | _get_address(target)
            return _Evidence("get", arguments, Result(text, brief=facts.text), [facts])
        diagnosis, facts = await asyncio.gather(
            self._diagnose_target(turn, target), read_facts(turn.cluster, target, turn.text)
        )
        (report,) = diagnosis.result.artifacts
        assert isinstance(report, Report)
        # The cause answers a complaint, and a small model needs seconds to read the facts as well.
        is_explained = report.findings and intent.is_complaint and not intent.allows_change
        brief = report_brief(
            report,
            "" if is_explained else facts.text,
            with_logs=not intent.allows_change and (intent.is_complaint or bool(_LOGS.search(turn.text))),
        )
        return replace(
            diagnosis, result=Result(report_text(report, facts.text), [report], brief=brief), facts=[facts]
        )

    async def _diagnose_target(self, turn: Turn, target: Object) -> _Evidence:
        turn.progress(f"`diagnose {label_of(target)}`")
        async with self._diagnosis_slots:
            return _Evidence("diagnose", _get_address(target), await diagnosing.examine(turn, target))


async def _search_runbooks(
    turn: Turn, intent: Intent, evidence: list[_Evidence], reports: list[Report], is_constrained: bool
) -> list[_Evidence]:
    """A message that asks for the documents gets the best passages. Any other gets only a close match."""
    asks_for_documents = intent.mentions_documents or bool(intent.question_count and not evidence)
    titles = [report.runbook.title for report in reports if report.runbook and intent.mentions_documents]
    queries = [" ".join([turn.text, *titles])]
    # In "X is down, follow our runbook", most words are instructions, which lower the score of X's page.
    names = [piece.arguments["name"].partition("/")[2] for piece in evidence if "name" in piece.arguments]
    if intent.mentions_documents and names:
        queries.append(" ".join(names))
    for query in queries:
        result = await knowledge.find_passages(
            turn,
            query,
            token_budget=_BRIEF_PASSAGE_TOKENS if is_constrained else _PASSAGE_TOKENS,
            close_match_only=not asks_for_documents,
        )
        if result.passages:
            return [_Evidence("search_knowledge", {"question": query[:200]}, result)]
    return []


def _get_address(target: Object) -> dict[str, str]:
    return {"name": label_of(target), "namespace": target["metadata"].get("namespace", "")}


async def _ignore_failure(reading: Awaitable[list[_Evidence]]) -> list[_Evidence]:
    """The request may not need this evidence, and a tool will report the error if it does."""
    try:
        return await reading
    except Exception as error:
        log.warning(
            "no evidence ahead of the model", error=str(error), exc_info=not isinstance(error, UserError)
        )
        return []
