"""Reads a workload's logs through the diagnosis engine, which masks the credentials in them."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher

from agent.changes.model import LogError
from agent.cluster.client import Cluster
from agent.cluster.logs.digest import Digest, Pattern
from agent.cluster.objects import Object, dig
from agent.diagnosis import clues
from agent.diagnosis.case import Case, is_ready, open_case, statuses
from agent.diagnosis.concern import Concern
from agent.diagnosis.inquiry import Inquiry
from agent.diagnosis.weighing import Weight, weightiest
from agent.diagnosis.workloads import examine_workload

_MAX_PODS = 3
_MAX_LOG_LINES = 2000
_MAX_ERROR_PATTERNS = 20
_MAX_LINE_LENGTH = 300
_MIN_SIMILARITY = 0.75
_DOMINANT_ERROR_RATIO = 0.5


@dataclass
class LogSample:
    errors: list[LogError] = field(default_factory=list)
    has_error_lines: bool = False
    """Also true for errors that `errors` omits as harmless."""
    unreadable_reason: str = ""
    """Set if the log of some container could not be read from any sampled pod."""


@asynccontextmanager
async def inspect_workload(cluster: Cluster, workload: Object) -> AsyncIterator[Case]:
    inquiry = Inquiry(cluster, examine_workload, Concern(""))
    try:
        yield await open_case(inquiry, workload)
    finally:
        inquiry.close()


async def sample_logs(case: Case, since_seconds: int) -> LogSample:
    """Read the last `since_seconds` of the running containers of up to `_MAX_PODS` pods."""
    pods = sorted(case.active, key=lambda pod: (not is_ready(pod), not case.is_current(pod)))[:_MAX_PODS]
    sources = [(pod, s["name"]) for pod in pods for s in statuses(pod) if "running" in s.get("state", {})]
    logs = await asyncio.gather(
        *(case.inquiry.log(*s, since_seconds=since_seconds, tail_lines=_MAX_LOG_LINES) for s in sources)
    )
    sample = LogSample()
    readable_names = {name for (_, name), log in zip(sources, logs, strict=True) if not log.unavailable}
    for (_, name), log in zip(sources, logs, strict=True):
        if name not in readable_names:
            sample.unreadable_reason = log.unavailable
        sample.has_error_lines |= bool(log.problems)
        sample.errors += _extract_errors(case.label, name, log)
    return sample


async def find_final_error(case: Case) -> str:
    """Return the error that ends or dominates the log of a succeeded pod, or an empty string."""
    pod = next((pod for pod in case.pods if dig(pod, "status", "phase") == "Succeeded"), None)
    if pod is None:
        return ""
    for container in pod["spec"]["containers"]:
        log = await case.inquiry.log(pod, container["name"], tail_lines=_MAX_LOG_LINES)
        last_info_line = max((p.last_line for p in log.patterns if p.severity == "info"), default=0)
        for pattern, _ in _find_significant_errors(log):
            if pattern.last_line > last_info_line:
                return pattern.text.strip()[:_MAX_LINE_LENGTH]
        for error in _extract_errors(case.label, container["name"], log):
            if error.count > 1 and error.error_ratio >= _DOMINANT_ERROR_RATIO:
                return error.line
    return ""


def _find_significant_errors(log: Digest) -> list[tuple[Pattern, Weight]]:
    """Omit the errors that diagnosis considers harmless, resolved, or caused by a client."""
    info_patterns = [pattern for pattern in log.patterns if pattern.severity == "info"]

    def get_weight(pattern: Pattern) -> Weight:
        weighed = weightiest(replace(log, patterns=[*info_patterns, pattern]), Concern(""))
        return weighed[1] if weighed else Weight.NOTE

    weights = [(pattern, get_weight(pattern)) for pattern in clues.said_by(log)[:_MAX_ERROR_PATTERNS]]
    return [(pattern, weight) for pattern, weight in weights if weight != Weight.NOTE]


def _extract_errors(workload_label: str, container_name: str, log: Digest) -> list[LogError]:
    significant = _find_significant_errors(log)
    error_count = sum(pattern.count for pattern, _ in significant)
    first_line = min((pattern.first_line for pattern, _ in significant), default=0)
    info_count = sum(p.count for p in log.patterns if p.severity == "info" and p.last_line > first_line)
    return [
        LogError(
            workload=workload_label,
            container=container_name,
            line=pattern.text.strip()[:_MAX_LINE_LENGTH],
            count=pattern.count,
            error_ratio=error_count / (error_count + info_count),
            is_system_error=weight == Weight.FAULT,
        )
        for pattern, weight in significant
    ]


def find_similar_error(error: LogError, candidates: list[LogError]) -> LogError | None:
    """Return the candidate from the same container whose line has nearly the same words."""
    words = _split_words(error.line)
    for candidate in candidates:
        is_same_source = (candidate.workload, candidate.container) == (error.workload, error.container)
        similarity = SequenceMatcher(None, words, _split_words(candidate.line)).ratio()
        if is_same_source and similarity >= _MIN_SIMILARITY:
            return candidate
    return None


def _split_words(line: str) -> list[str]:
    """Drop the words that contain a digit, such as timestamps and IDs."""
    return [word for word in re.findall(r"\w+", line) if not any(map(str.isdigit, word))]
