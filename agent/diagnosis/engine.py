"""Diagnoses one object: examine it, follow its relations, rank what was found, and mask it.

Rules work on raw objects and quote them freely. All of their text leaves through `_Editor`, which
redacts before it shortens, so that a cut cannot leave half of a credential behind.
"""

import re
import traceback
from collections.abc import Iterable, Sequence

import structlog

from agent.artifacts import Finding, Report
from agent.cluster.client import Cluster
from agent.cluster.objects import Object, label_of, name_of
from agent.diagnosis import deletion
from agent.diagnosis.concern import Concern, Effect
from agent.diagnosis.conditions import examine_by_status
from agent.diagnosis.ingresses import examine_ingress
from agent.diagnosis.inquiry import Examiner, Inquiry, namespace_of
from agent.diagnosis.nodes import examine_node
from agent.diagnosis.routing import examine_service
from agent.diagnosis.scaling import examine_autoscaler, examine_budget
from agent.diagnosis.schedules import examine_cron_job
from agent.diagnosis.storage import examine_claim
from agent.diagnosis.verdict import Fault, Rank, Verdict
from agent.diagnosis.workloads import examine_workload
from agent.i18n import t
from agent.redaction import MASK, Redactor

log = structlog.get_logger()

_EXAMINERS: dict[tuple[str, str], Examiner] = {
    ("", "Pod"): examine_workload,
    ("", "Service"): examine_service,
    ("", "PersistentVolumeClaim"): examine_claim,
    ("", "Node"): examine_node,
    ("apps", "Deployment"): examine_workload,
    ("apps", "StatefulSet"): examine_workload,
    ("apps", "DaemonSet"): examine_workload,
    ("apps", "ReplicaSet"): examine_workload,
    ("batch", "Job"): examine_workload,
    ("batch", "CronJob"): examine_cron_job,
    ("networking.k8s.io", "Ingress"): examine_ingress,
    ("autoscaling", "HorizontalPodAutoscaler"): examine_autoscaler,
    ("policy", "PodDisruptionBudget"): examine_budget,
}
_MOST_FINDINGS = 4
_MOST_LEADS = 2
_MOST_CHARS = 1600
_LONGEST_COMMAND = 1400
_CONTEXT_CHARS = 2500


async def diagnose(
    cluster: Cluster, target: Object, *, ledger: Sequence[str] = (), question: str = ""
) -> Report:
    """`ledger` holds ready-made lines about the bot's own recent changes to the target."""
    # A name such as `slow-query-log` is no complaint.
    concern = Concern(re.sub(rf"(?i)(?<![a-z0-9]){re.escape(name_of(target))}(?![a-z0-9])", " it ", question))
    inquiry = Inquiry(cluster, _examine, concern)
    try:
        verdict = await inquiry.examine(target, 0)
    finally:
        inquiry.close()
    label, editor = label_of(target), _Editor(inquiry.redactor)
    faults = sorted({fault.cause: fault for fault in verdict.faults}.values(), key=lambda fault: fault.rank)
    if concern.reports(Effect.FAILURE):
        faults = _without_patience(faults)
    current = [fault for fault in faults if fault.current]
    leads = [fault for fault in current if fault.rank == Rank.LEAD]
    current = [fault for fault in current if fault.rank < Rank.LEAD] or leads[:_MOST_LEADS]
    if inquiry.blind and not current:
        cause = t("Too little could be read to tell whether {name} is working.", name=label)
        current = [
            Fault(
                "unseen",
                label,
                cause,
                advice=t("Check kubehand's permissions and the API server, then ask again."),
            )
        ]
    notes = [line for fault in faults if not fault.current for line in _as_note(fault)]
    notes += [fault.cause for fault in leads if fault not in current] + verdict.notes
    notes = [note for note in notes if not any(note in fault.evidence for fault in current[:1])]
    context = inquiry.redactor.text("\n".join(verdict.context))
    report = Report(
        target=label,
        namespace=namespace_of(target),
        healthy=not current,
        summary=editor.line(_summary(label, verdict, bool(current), bool(inquiry.unseen))),
        findings=[
            editor.finding(fault, 3 if index else 10) for index, fault in enumerate(current[:_MOST_FINDINGS])
        ],
        changed=editor.lines([*ledger[:3], *verdict.changed], 8),
        notes=editor.lines(notes, 3 if current else 7, 400),
        unseen=editor.lines(inquiry.unseen.values(), 8, 160),
        context=context if len(context) <= _CONTEXT_CHARS else f"{context[: _CONTEXT_CHARS - 1]}…",
    )
    return _shortened(report)


def _without_patience(faults: list[Fault]) -> list[Fault]:
    """What may yet pass by itself is still the best answer for someone who reports a failure."""
    waiting = [fault for fault in faults if fault.rank == Rank.PENDING]
    for fault in waiting:
        fault.rank = Rank.LEAD
        fault.evidence.append(t("It has only just started, and may need more time."))
    return waiting + [fault for fault in faults if fault not in waiting]


def _shortened(report: Report) -> Report:
    """To fit a phone. Each list has its most telling lines first, so it loses its last."""
    first, *others = [finding.evidence for finding in report.findings] or [[]]
    lists = [*((lines, 1) for lines in others), (report.notes, 1), (report.changed, 3), (first, 4)]
    fixed = len(report.summary) + sum(len(f.cause) + len(f.advice) for f in report.findings)
    for lines, least in lists:
        while len(lines) > least and fixed + sum(len(x) for kept, _ in lists for x in kept) > _MOST_CHARS:
            lines.pop()
    return report


async def _examine(inquiry: Inquiry, obj: Object, depth: int) -> Verdict:
    group = obj.get("apiVersion", "v1").rpartition("/")[0]
    try:
        verdict = await _EXAMINERS.get((group, obj["kind"]), examine_by_status)(inquiry, obj, depth)
    except Exception as error:
        # An object of a shape that no rule expected must not cost the rest of the diagnosis.
        # Only the frames are logged: the error's text and the locals may hold unmasked values.
        frames = "".join(traceback.format_tb(error.__traceback__, limit=-3))
        log.error("diagnosis.rule_failed", object=label_of(obj), error=type(error).__name__, frames=frames)
        inquiry.unseen[label_of(obj)] = (
            f"{label_of(obj)}: {t('could not be analysed')} ({type(error).__name__})"
        )
        inquiry.blind, verdict = True, Verdict("?")
    if obj["kind"] != "Pod":
        verdict.faults += await deletion.check(inquiry, obj)
    return verdict


def _summary(label: str, verdict: Verdict, wrong: bool, partial: bool) -> str:
    if wrong:
        return t("{name}: {state}.", name=label, state=verdict.state)
    if not verdict.settled or any(fault.rank == Rank.PENDING for fault in verdict.faults):
        return t(
            "{name} is still in progress, with no failure so far: {state}.", name=label, state=verdict.state
        )
    if partial:
        return t("{name} looks healthy in what could be read: {state}.", name=label, state=verdict.state)
    return t("{name} is healthy: {state}.", name=label, state=verdict.state)


def _as_note(fault: Fault) -> list[str]:
    if fault.rank == Rank.PENDING:
        cause = t("Too early to judge: {cause}", cause=fault.cause)
    else:
        cause = t("Earlier: {cause}", cause=fault.cause) if fault.pod else fault.cause
    if fault.rank == Rank.PENDING:
        return [cause, *[line for line in fault.evidence if line][:5], fault.advice]
    return [cause, *[line for line in fault.evidence if line][:3]]


class _Editor:
    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor

    def line(self, text: str, most: int = 300) -> str:
        """Cut in the middle: an error's last clause is often its cause."""
        text = " ".join(self._redactor.text(text).split())
        return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2 - 1) :]}"

    def lines(self, texts: Iterable[str], count: int, most: int = 300) -> list[str]:
        return [self.line(text, most) for text in list(dict.fromkeys(filter(None, texts)))[:count]]

    def finding(self, fault: Fault, evidence: int) -> Finding:
        fix = fault.fix
        if fix and (
            len(fix.command) >= _LONGEST_COMMAND or MASK in self._redactor.text(fix.command + fix.label)
        ):
            fix = None
        return Finding(
            code=fault.code,
            subject=fault.subject,
            cause=self.line(fault.story, 600),
            evidence=self.lines((line for line in fault.evidence if line not in fault.cause), evidence),
            advice=self.line(fault.advice),
            fix=fix,
            node=fault.node,
            minor=fault.rank >= Rank.ASIDE,
        )
