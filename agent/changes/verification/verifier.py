"""Polls the check of one written step until there is a verdict."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import replace

import structlog

from agent.artifacts import Report
from agent.changes.config import ChangeSettings
from agent.changes.model import Baseline, ObjectEdit, Planned, Step
from agent.changes.verification.autoscalers import AutoscalerCheck
from agent.changes.verification.check import Check, CheckContext, Observation
from agent.changes.verification.comparison import Comparison, Verdict
from agent.changes.verification.config_maps import ConfigMapCheck
from agent.changes.verification.deletions import DeletionCheck
from agent.changes.verification.jobs import CronJobCheck, JobCheck
from agent.changes.verification.relations import compute_fingerprint, read_fingerprints
from agent.changes.verification.routing import IngressCheck, ServiceCheck
from agent.changes.verification.workloads import WorkloadCheck
from agent.cluster.client import Cluster
from agent.cluster.connection import ApiError
from agent.cluster.differences import differences, value_at
from agent.cluster.objects import Object, duration, label_of
from agent.errors import UserError
from agent.i18n import t
from agent.redaction import redact

_CHECKS: dict[tuple[str, str], type[Check]] = {
    ("apps", "Deployment"): WorkloadCheck,
    ("apps", "StatefulSet"): WorkloadCheck,
    ("apps", "DaemonSet"): WorkloadCheck,
    ("batch", "Job"): JobCheck,
    ("batch", "CronJob"): CronJobCheck,
    ("", "ConfigMap"): ConfigMapCheck,
    ("", "Service"): ServiceCheck,
    ("networking.k8s.io", "Ingress"): IngressCheck,
    ("autoscaling", "HorizontalPodAutoscaler"): AutoscalerCheck,
}
# Findings that keep pods from being created or started, and that no container status shows.
_BLOCKING_CODES = frozenset(
    {
        *("quota-exceeded", "quota-needs-resources", "limit-range", "pod-security", "policy-denied"),
        *("service-account-missing", "class-missing", "name-too-long", "pods-refused"),
        *("configmap-missing", "configmap-key-missing", "secret-missing", "secret-key-missing"),
        *("claim-missing", "storage-class-missing", "host-path"),
    }
)
_MIN_BLOCKED_SECONDS = 5
_MAX_DIAGNOSIS_INTERVAL_SECONDS = 10
_MAX_LOG_WINDOW_SECONDS = 120
log = structlog.get_logger()


class _UnsupportedKindCheck(Check):
    async def observe_object(self, live: Object) -> Observation:
        reason = t("kubehand has no check for a {kind}.", kind=live["kind"])
        return Observation("ready", unverified_reason=reason, needs_stable_period=False, is_final=True)


class SupersededError(UserError):
    """A later write makes it impossible to attribute the object's state to this change."""


def _create_check(context: CheckContext) -> Check:
    if context.after is None:
        return DeletionCheck(context)
    group = context.after["apiVersion"].rpartition("/")[0]
    return _CHECKS.get((group, context.after["kind"]), _UnsupportedKindCheck)(context)


class Verifier:
    def __init__(
        self,
        cluster: Cluster,
        edit: ObjectEdit,
        planned: Planned,
        baseline: Baseline,
        settings: ChangeSettings,
    ) -> None:
        self._context = CheckContext(cluster, planned.before, planned.after, baseline, settings)
        self._edit, self._uid = edit, planned.uid
        self._check = _create_check(self._context)
        self._comparison = Comparison(self._context, self._check)
        self._start_time = self._last_diagnosis_time = time.monotonic()
        self._stable_start: tuple[Hashable, float] | None = None
        self.observation = Observation("progressing")
        """The result of the last poll."""
        self._progress_report: Report | None = None

    @property
    def affects_pods(self) -> bool:
        return self._check.affects_pods

    async def wait_for_verdict(self, step: Step, save_progress: Callable[[], Awaitable[None]]) -> Verdict:
        """Update `step` after each poll, and call `save_progress` when it or the baseline has changed."""
        baseline = self._context.baseline
        while True:
            previous = (step.model_copy(), baseline.fingerprints)
            is_overdue = self._elapsed_seconds > self._context.settings.rollout_seconds
            try:
                if verdict := await self.poll(is_overdue=is_overdue):
                    return verdict
            except UserError as error:
                self._stable_start = None
                if is_overdue or not (isinstance(error, ApiError) and error.passing):
                    self.observation = replace(self.observation, is_final=True)
                    return Verdict("unverified", _describe_error(error), self._progress_report)
            except Exception:
                # An object of an unexpected shape must not leave the change without a verdict.
                log.exception("verification failed")
                self.observation = replace(self.observation, is_final=True)
                return Verdict("unverified", t("The check failed. The details are in kubehand's log."))
            step.detail, step.report = self.observation.detail, self._progress_report
            step.notes = list(self.observation.notes)
            step.ready = self.observation.state == "ready" and not self.observation.unverified_reason
            if previous != (step, baseline.fingerprints):
                await save_progress()
            await asyncio.sleep(0.25 if self._elapsed_seconds < 5 else 1 if self._elapsed_seconds < 60 else 2)

    def record_verdict(self, step: Step, verdict: Verdict) -> None:
        """Copy `verdict` into `step`, and note in the baseline what the follow-up needs."""
        observation, baseline = self.observation, self._context.baseline
        step.state, step.detail, step.report = verdict.state, verdict.detail, verdict.report
        step.notes, step.has_same_errors, step.ready = verdict.notes, verdict.has_same_errors, False
        step.verified = verdict.state == "healthy" and not observation.is_stopped
        can_change = verdict.state == "unverified" or (verdict.state == "healthy" and self.affects_pods)
        baseline.needs_follow_up = can_change and not observation.is_final
        baseline.verified_pod_uids = list(observation.ready_pod_uids)

    async def poll(self, *, is_overdue: bool = False, is_follow_up: bool = False) -> Verdict | None:
        """Return None while there is no verdict. Raises SupersededError, or the error of a failed read."""
        live = await self._read_object()
        self.observation = observation = await self._check.observe_object(live)
        if observation.state == "progressing" and not is_follow_up:
            observation = await self._explain_progress(live, observation)
        else:
            self._progress_report = None
        if observation.state == "failed":
            self._stable_start = None
            verdict = await self._comparison.judge_failure(live, observation)
        elif self._is_stable(observation):
            log_window_seconds = min(self._elapsed_seconds, _MAX_LOG_WINDOW_SECONDS)
            verdict = await self._comparison.judge_readiness(live, observation, log_window_seconds)
            # The comparison takes time, in which a container may have exited.
            if observation.needs_stable_period and not await self._is_unchanged(observation):
                return None
            self._stable_start = None
        elif is_overdue and not (observation.state == "ready" and self._is_in_grace_period):
            verdict = await self._judge_timeout(live, observation)
        else:
            return None
        if verdict.state == "unhealthy":
            await self._check_inputs_unchanged(live, verdict)
        return verdict

    @property
    def _elapsed_seconds(self) -> float:
        return time.monotonic() - self._start_time

    @property
    def _is_in_grace_period(self) -> bool:
        """A rollout that finishes just before its timeout still gets its stable period."""
        settings = self._context.settings
        return self._elapsed_seconds < settings.rollout_seconds + 2 * settings.settle_seconds

    def _is_stable(self, observation: Observation) -> bool:
        if observation.state != "ready":
            self._stable_start = None
            return False
        if self._stable_start is None or self._stable_start[0] != observation.stability_key:
            self._stable_start = (observation.stability_key, time.monotonic())
        stable_seconds = time.monotonic() - self._stable_start[1]
        required_seconds = max(self._context.settings.settle_seconds, observation.min_stable_seconds)
        return not observation.needs_stable_period or stable_seconds >= required_seconds

    async def _is_unchanged(self, observation: Observation) -> bool:
        latest = await self._check.observe_object(await self._read_object())
        return latest.state == "ready" and latest.stability_key == observation.stability_key

    async def _read_object(self) -> Object:
        """Return the live object, or an empty one after its planned deletion."""
        context, edit = self._context, self._edit
        live = await context.cluster.find(edit.kind, edit.name, edit.namespace) or {}
        is_same_object = bool(live) and self._uid in ("", live["metadata"]["uid"])
        label = label_of(context.planned_object)
        if context.after is None:
            if context.baseline.fingerprints is None:
                is_pod = context.planned_object["kind"] == "Pod"
                inputs = await read_fingerprints(context.cluster, context.planned_object) if is_pod else {}
                context.baseline.fingerprints = inputs
            return live if is_same_object else {}
        if not is_same_object:
            raise SupersededError(t("`{name}` was deleted before it could be verified.", name=label))
        fingerprint = compute_fingerprint(live)
        if context.baseline.fingerprints is None:
            inputs = await read_fingerprints(context.cluster, live)
            context.baseline.fingerprints = inputs | {label: fingerprint}
        if fingerprint != context.baseline.fingerprints[label] or self._is_overwritten(live):
            raise SupersededError(t("`{name}` was changed again before it could be verified.", name=label))
        return live

    def _is_overwritten(self, live: Object) -> bool:
        """The first fingerprint is taken after the write, so it can miss an immediate second write."""
        before, after = self._context.before, self._context.after
        # The planned Service lacks the addresses and node ports that the API server allocates.
        if before is None or live["kind"] == "Service":
            return False
        return any(
            value_at(live, difference.path) != difference.after
            for difference in differences(before, after)
            if difference.path[0] in ("spec", "data", "binaryData")
        )

    async def _check_inputs_unchanged(self, live: Object, verdict: Verdict) -> None:
        """Raise SupersededError if a later write to a workload or ConfigMap may have caused the failure."""
        context = self._context
        if not (recorded := context.baseline.fingerprints):
            return
        current = await read_fingerprints(context.cluster, live or context.planned_object)
        for key, fingerprint in current.items():
            if recorded.get(key, fingerprint) != fingerprint:
                self._progress_report = verdict.report
                raise SupersededError(
                    t("`{name}` was changed again before it could be verified.", name=key.partition(" ")[0])
                )

    async def _explain_progress(self, live: Object, observation: Observation) -> Observation:
        """Diagnose an unfinished rollout periodically. Return a failure if it stays blocked."""
        context = self._context
        interval = min(max(context.settings.settle_seconds / 6, 2), _MAX_DIAGNOSIS_INTERVAL_SECONDS)
        if time.monotonic() - self._last_diagnosis_time < interval * (1 if self._elapsed_seconds < 60 else 3):
            return observation
        report = await self._comparison.diagnose_step(live, observation)
        self._last_diagnosis_time = time.monotonic()
        # `rollout-stalled` depends on the wall clock, and `rolloutSeconds` covers it.
        findings = (
            [f for f in report.findings if not f.minor and f.code != "rollout-stalled"] if report else []
        )
        self._progress_report = (
            report.model_copy(update={"findings": findings}) if report and findings else None
        )
        is_blocked = bool(findings) and findings[0].code in _BLOCKING_CODES
        blocked_seconds = max(context.settings.settle_seconds, _MIN_BLOCKED_SECONDS)
        # The detail holds the pod counts, so any progress restarts the timer.
        if context.timer.has_lasted(("blocked", observation.detail), is_blocked, blocked_seconds):
            return replace(observation, state="failed")
        return observation

    async def _judge_timeout(self, live: Object, observation: Observation) -> Verdict:
        """A slow rollout or a long Job in which diagnosis finds no fault is unverified."""
        verdict = await self._comparison.judge_failure(live, observation)
        timeout = t("Not finished after {time}.", time=duration(self._context.settings.rollout_seconds))
        verdict.detail = f"{verdict.detail} {timeout}".strip()
        if all(finding.minor for finding in (verdict.report.findings if verdict.report else [])):
            verdict.state = "unverified"
        return verdict


def _describe_error(error: UserError) -> str:
    if isinstance(error, SupersededError):
        return str(error)
    return t("Could not follow the rollout: {cause}", cause=redact(str(error)))
