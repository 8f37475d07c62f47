"""Any other kind, custom resources included, judged by the conventions of `status`."""

import re
from collections.abc import Iterator
from typing import Any

from agent.cluster.objects import Object, dig, label_of
from agent.diagnosis.case import condition_line, event_lines
from agent.diagnosis.inquiry import Inquiry
from agent.diagnosis.labels import listed
from agent.diagnosis.verdict import Fault, Rank, Verdict
from agent.i18n import t

_BAD = re.compile(
    r"(?i)fail|error|degraded|stalled|invalid|unhealthy|unavailable|pressure|conflict|denied|^not[A-Z ]|lost"
)
_GOOD = re.compile(
    r"Ready|Available|Healthy|Synced|Succeeded|Established|Accepted|Programmed|Resolved|Reconciled|Valid|Bound"
)
_BUILT_IN = re.compile(r"v1|\w+/\w+|[\w.]+\.k8s\.io/\w+")


def _conditions(value: Any, depth: int = 0) -> Iterator[Object]:
    """Also those further down, where the Gateway API keeps them."""
    if isinstance(value, dict) and isinstance(value.get("type"), str) and "status" in value:
        yield value
    elif isinstance(value, dict | list) and depth < 5:
        for item in value.values() if isinstance(value, dict) else value:
            yield from _conditions(item, depth + 1)


def _is_wrong(entry: Object) -> bool:
    kind, holds = entry["type"], str(entry["status"])
    if _BAD.search(kind):
        return holds == "True"
    return holds != "True" and bool(_GOOD.search(kind) or _BAD.search(str(entry.get("reason", ""))))


async def examine_by_status(inquiry: Inquiry, obj: Object, depth: int) -> Verdict:
    inquiry.redactor.learn([obj.get("spec"), obj.get("data")])
    label, status = label_of(obj), obj["status"] if isinstance(obj.get("status"), dict) else {}
    warnings = event_lines(await inquiry.warnings(obj))
    entries = list(_conditions(status))
    phase = next(
        (str(v) for v in (status.get("phase"), status.get("state"), dig(status, "health", "status")) if v), ""
    )
    verdict = Verdict(listed(filter(None, [phase, *(f"{c['type']}={c['status']}" for c in entries)])))
    wrong = sorted(filter(_is_wrong, entries), key=lambda entry: entry["type"] == "Ready")
    lines = [condition_line(entry) for entry in wrong]
    if _BAD.search(phase) or phase in ("Pending", "Released"):
        lines.append(
            " ".join(str(part) for part in (phase, status.get("reason"), status.get("message")) if part)
        )
    if obj["kind"] == "ResourceQuota":
        used = status.get("used", {})
        verdict.state = listed(
            f"{key} {used.get(key)}/{most}" for key, most in status.get("hard", {}).items()
        )
    if lines:
        cause = t("{name} reports: {condition}", name=label, condition=lines[0])
        verdict.faults.append(Fault("condition", label, cause, lines[1:4] + warnings))
    elif not status and not _BUILT_IN.fullmatch(obj.get("apiVersion", "v1")):
        cause = t(
            "{name} has no status, so its health is unknown. Its controller may not be running.", name=label
        )
        verdict.faults.append(Fault("no-status", label, cause, warnings, rank=Rank.SYMPTOM))
    else:
        verdict.notes += warnings
        verdict.state = verdict.state if status else t("it exists, and its kind has no status")
    seen, generation = status.get("observedGeneration"), obj["metadata"].get("generation")
    if isinstance(seen, int) and generation and seen < generation:
        cause = t(
            "Its controller has seen generation {seen}, and the spec is at {generation}.",
            seen=seen,
            generation=generation,
        )
        verdict.faults.append(Fault("not-reconciled", label, cause, rank=Rank.PENDING))
    return verdict
