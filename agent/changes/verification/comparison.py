"""Turns an observation into a verdict, by comparing findings, logs and endpoints with the baseline.

- A fault that the change can cause, and that the baseline lacks, makes the step unhealthy.
- A fault of the changed object that is in the baseline too makes it unhealthy, as "the errors continue".
- Any other fault that is in the baseline is only listed.
- A new fault that cannot be attributed to the change leaves the step unverified.
"""

import asyncio
import math
import re
from dataclasses import dataclass, field
from typing import Literal

from agent.artifacts import Finding, Report
from agent.changes.model import LogError
from agent.changes.verification.baseline import MAX_DIAGNOSED_WORKLOADS, select_diagnosis_targets
from agent.changes.verification.check import Check, CheckContext, Observation
from agent.changes.verification.evidence import find_similar_error, inspect_workload, sample_logs
from agent.changes.verification.relations import has_ready_pods
from agent.cluster.objects import Object, label_of
from agent.cluster.workloads import ROLLING_KINDS
from agent.diagnosis.engine import diagnose
from agent.diagnosis.serving import FAILING
from agent.i18n import t

# A program that fails at all of its work often logs one ordinary line for each error.
_FAILING_ERROR_RATIO = 0.4
_FAILING_SYSTEM_ERROR_RATIO = 0.2
_MIN_ERROR_RATIO = 0.05
_WORSENING_FACTOR = 3
_MIN_RECENT_SECONDS = 2
_WORKLOAD_PREFIXES = tuple(f"{kind.lower()}/" for kind in ROLLING_KINDS)


@dataclass
class Verdict:
    state: Literal["healthy", "unhealthy", "unverified"]
    detail: str = ""
    report: Report | None = None
    notes: list[str] = field(default_factory=list)
    has_same_errors: bool = False
    """The step is unhealthy only for faults that are in the baseline."""
    is_runtime_failure: bool = False
    """The changed object's own containers fail. Only this corrects a verdict to unhealthy."""


@dataclass
class _Differences:
    """Each list holds sentences for the card. A finding adds an empty one, because the report shows it."""

    regressions: list[str] = field(default_factory=list)
    continuing_faults: list[str] = field(default_factory=list)
    uncertainties: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    has_log_regression: bool = False
    has_error_lines: bool = False


class Comparison:
    def __init__(self, context: CheckContext, check: Check) -> None:
        self._context, self._check, self._baseline = context, check, context.baseline
        self._label = label_of(context.planned_object)
        self._old_findings = [finding for report in self._baseline.reports for finding in report.findings]

    async def diagnose_step(self, live: Object, observation: Observation) -> Report | None:
        """Return one report with the findings of the object, or of the workloads that stand for it."""
        if observation.is_stopped or not (live or observation.workloads):
            return None
        targets = select_diagnosis_targets(live or self._context.planned_object, list(observation.workloads))
        reports = await asyncio.gather(*(diagnose(self._context.cluster, target) for target in targets))
        findings = [finding for report in reports for finding in report.findings]
        return reports[0].model_copy(update={"findings": findings, "context": ""}) if reports else None

    async def judge_failure(self, live: Object, observation: Observation) -> Verdict:
        report = await self.diagnose_step(live, observation)
        own_labels = self._get_own_labels(observation)
        findings, notes = [], list(observation.notes)
        for finding in report.findings if report else []:
            if self._is_in_baseline(finding) and (finding.minor or finding.subject not in own_labels):
                notes.append(_describe_old_fault(finding.cause))
            else:
                findings.append(finding)
        old_causes = [old.cause for old in self._old_findings if not old.minor and old.subject in own_labels]
        has_same_errors = bool(findings) and _mask_numbers(findings[0].cause) in map(
            _mask_numbers, old_causes
        )
        if old_causes and not has_same_errors:
            notes.append(t("Before the change: {cause}", cause=old_causes[0]))
        verdict = Verdict("unhealthy", observation.detail, _with_findings(report, findings), notes)
        verdict.has_same_errors = has_same_errors
        verdict.is_runtime_failure = observation.is_runtime_failure and not self._has_external_cause(
            findings, own_labels
        )
        if old_causes and not self._check.affects_pods and observation.is_runtime_failure:
            verdict.state, verdict.has_same_errors = "unverified", False
        return verdict

    async def judge_readiness(
        self, live: Object, observation: Observation, elapsed_seconds: float
    ) -> Verdict:
        """`elapsed_seconds` is the length of the log window that shows the effect of the change."""
        found = _Differences(notes=list(observation.notes))
        report, *_ = await asyncio.gather(
            self.diagnose_step(live, observation),
            self._compare_endpoints(observation, found),
            *(
                self._compare_logs(workload, elapsed_seconds, found)
                for workload in observation.workloads[:MAX_DIAGNOSED_WORKLOADS]
            ),
        )
        for finding in report.findings if report else []:
            self._compare_finding(finding, observation, found)
        verdict = Verdict("healthy", report=_with_findings(report, found.findings))
        reasons: list[str] = []
        if found.regressions:
            verdict.state, reasons = "unhealthy", found.regressions
            verdict.is_runtime_failure = found.has_log_regression and not self._has_external_cause(
                report.findings if report else [], self._get_own_labels(observation)
            )
        elif observation.unverified_reason:
            verdict.state, reasons = "unverified", [observation.unverified_reason, *found.continuing_faults]
        elif found.continuing_faults:
            verdict.state, verdict.has_same_errors, reasons = "unhealthy", True, found.continuing_faults
        elif found.uncertainties:
            verdict.state, reasons = "unverified", found.uncertainties
        else:
            verdict.report = None
            found.notes += [t("Also found: {cause}", cause=finding.cause) for finding in found.findings]
        verdict.detail = " ".join(filter(None, [observation.detail, *list(dict.fromkeys(reasons))[:2]]))
        verdict.notes = list(dict.fromkeys(found.notes))
        return verdict

    def _get_own_labels(self, observation: Observation) -> set[str]:
        return {self._label, *map(label_of, observation.workloads)}

    def _is_in_baseline(self, finding: Finding) -> bool:
        """An Ingress or a Service can have several faults of one code, so its own also match by cause."""
        key = (finding.code, finding.subject)
        if finding.subject == self._label and not self._check.affects_pods:
            return any(
                (old.code, old.subject, old.cause) == (*key, finding.cause) for old in self._old_findings
            )
        old_keys = [(old.code, old.subject) for old in self._old_findings]
        return key in old_keys or key in self._baseline.routing_faults

    def _has_external_cause(self, findings: list[Finding], own_labels: set[str]) -> bool:
        """Return whether the first new finding is about a node, a backend or a Service."""
        first = next((each for each in findings if not each.minor and not self._is_in_baseline(each)), None)
        if first is None:
            return False
        is_other_object = first.subject.startswith((*_WORKLOAD_PREFIXES, "service/"))
        return bool(first.node) or (is_other_object and first.subject not in own_labels)

    def _compare_finding(self, finding: Finding, observation: Observation, found: _Differences) -> None:
        is_attributable = finding.code in self._check.attributable_codes
        is_about_pods = finding.subject in map(label_of, observation.workloads) and not is_attributable
        # Diagnosis does not know the time of the write, so it may report a crash or an error that is over.
        if is_about_pods and (finding.code == FAILING or observation.restart_count or found.has_error_lines):
            return
        if self._is_in_baseline(finding):
            if finding.subject == self._label and is_attributable:
                found.continuing_faults.append("")
                found.findings.append(finding)
            else:
                found.notes.append(_describe_old_fault(finding.cause))
            return
        found.findings.append(finding)
        if is_attributable and self._baseline.is_complete:
            found.regressions.append("")
        elif is_attributable or (not finding.minor and self._could_baseline_show(finding)):
            found.uncertainties.append(t("Diagnosis found a fault that the change may have caused."))

    def _could_baseline_show(self, finding: Finding) -> bool:
        """Diagnosis stops at a failing pod, and a created object has no earlier diagnosis."""
        if self._context.before is None:
            return finding.subject == self._label
        return finding.code == "unseen" or all(old.minor for old in self._old_findings)

    async def _compare_endpoints(self, observation: Observation, found: _Differences) -> None:
        cluster = self._context.cluster
        for name in self._baseline.ready_service_names:
            service = await cluster.find("services", name, self._context.namespace)
            if service and await has_ready_pods(cluster, service):
                continue
            if observation.is_stopped:
                found.uncertainties.append(
                    t(
                        "Service `{name}` has no endpoints now, and kubehand cannot check its clients.",
                        name=name,
                    )
                )
            elif service and self._check.affects_pods:
                found.regressions.append(t("Service `{name}` lost all of its endpoints.", name=name))

    async def _compare_logs(self, workload: Object, elapsed_seconds: float, found: _Differences) -> None:
        """An error counts if it repeats, and also occurs in the last half of the stable period."""
        recent_seconds = max(math.ceil(self._context.settings.settle_seconds / 2), _MIN_RECENT_SECONDS)
        async with inspect_workload(self._context.cluster, workload) as case:
            sample = await sample_logs(case, max(math.ceil(elapsed_seconds), recent_seconds))
            recent_errors = (await sample_logs(case, recent_seconds)).errors if sample.errors else []
        found.has_error_lines |= sample.has_error_lines
        if sample.unreadable_reason:
            found.uncertainties.append(t("Could not read {what}.", what=sample.unreadable_reason))
        for error in sample.errors:
            old_error = find_similar_error(error, [old for old in self._baseline.log_errors if old.count > 1])
            is_recent = find_similar_error(error, recent_errors) is not None
            if is_recent and (error.count > 1 or old_error):
                self._compare_log_error(error, old_error, found)
            elif old_error and error.error_ratio >= _FAILING_ERROR_RATIO:
                found.uncertainties.append(
                    t(
                        "Container `{name}` logged the same error as before, and nothing since: “{line}”.",
                        name=error.container,
                        line=error.line,
                    )
                )

    def _compare_log_error(self, error: LogError, old_error: LogError | None, found: _Differences) -> None:
        failing_ratio = _FAILING_SYSTEM_ERROR_RATIO if error.is_system_error else _FAILING_ERROR_RATIO
        is_failing = error.error_ratio >= failing_ratio
        if old_error and error.error_ratio < old_error.error_ratio * _WORSENING_FACTOR:
            if is_failing and (self._check.affects_pods or self._context.has_changed("spec", "selector")):
                found.continuing_faults.append(
                    t(
                        "Container `{name}` logs the same error as before the change: “{line}”.",
                        name=error.container,
                        line=error.line,
                    )
                )
            else:
                found.notes.append(_describe_old_fault(_describe_log_error(error)))
        elif is_failing or (error.is_system_error and self._baseline.is_complete):
            found.regressions.append(_describe_log_error(error))
            found.has_log_regression = True
        elif error.error_ratio >= _MIN_ERROR_RATIO:
            found.uncertainties.append(_describe_log_error(error))
        else:
            found.notes.append(_describe_log_error(error))


def _describe_log_error(error: LogError) -> str:
    return t("Container `{name}` keeps logging an error: “{line}”.", name=error.container, line=error.line)


def _describe_old_fault(cause: str) -> str:
    return t("Already there before the change: {cause}", cause=cause)


def _mask_numbers(text: str) -> str:
    return re.sub(r"\d+", "0", text)


def _with_findings(report: Report | None, findings: list[Finding]) -> Report | None:
    return report.model_copy(update={"findings": findings}) if report and findings else None
