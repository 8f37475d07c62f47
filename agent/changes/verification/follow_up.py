"""Keeps polling a change after its verdict, and corrects the verdict. An unhealthy step stays unhealthy.

A step becomes unhealthy only if its own containers or Jobs fail, and no later write can be the cause.
An unverified step becomes healthy when the missing evidence appears.
"""

import asyncio
import time
from contextlib import suppress

from agent.changes.config import ChangeSettings
from agent.changes.ledger import Ledger
from agent.changes.model import Baseline, Call, Change, Planned, Step
from agent.changes.verification.comparison import Verdict
from agent.changes.verification.verifier import SupersededError, Verifier
from agent.cluster.client import Cluster
from agent.errors import UserError

_MAX_POLL_INTERVAL_SECONDS = 5
_MIN_POLL_INTERVAL_SECONDS = 0.25


class FollowUp:
    def __init__(self, cluster: Cluster, ledger: Ledger, settings: ChangeSettings, change: Change) -> None:
        self._cluster, self._ledger, self._settings, self._change = cluster, ledger, settings, change
        self._save_lock = asyncio.Lock()
        # The wall clock is read once, to find out how much of the period an earlier process has used.
        remaining_seconds = min(change.follow_up_until - time.time(), settings.follow_up_seconds)
        self._deadline = time.monotonic() + remaining_seconds

    async def follow_steps(self, planned_steps: list[Planned]) -> None:
        """Return when the period is over, or when no step's verdict can change any more."""
        change = self._change
        async with asyncio.TaskGroup() as group:
            for step, planned, baseline in zip(change.steps, planned_steps, change.baselines, strict=True):
                if baseline.needs_follow_up:
                    group.create_task(self._follow_step(step, planned, baseline))

    async def _follow_step(self, step: Step, planned: Planned, baseline: Baseline) -> None:
        assert not isinstance(planned.edit, Call)
        verifier = Verifier(self._cluster, planned.edit, planned, baseline, self._settings)
        interval = min(self._settings.settle_seconds / 6, _MAX_POLL_INTERVAL_SECONDS)
        while baseline.needs_follow_up and time.monotonic() < self._deadline:
            verdict = None
            with suppress(UserError):  # A failed read is no evidence against the verdict.
                try:
                    verdict = await verifier.poll(is_follow_up=True)
                except SupersededError:
                    return
            if verdict and _is_correction(step, verdict, affects_pods=verifier.affects_pods):
                verifier.record_verdict(step, verdict)
                await self._save_steps()
            elif verdict and verdict.state == step.state == "healthy" and verifier.observation.restart_count:
                if verdict.notes != step.notes:
                    step.notes = verdict.notes
                    await self._save_steps()
            elif verdict:
                # A verdict costs a diagnosis, and an unchanged one needs no quick repeat.
                await asyncio.sleep(self._settings.settle_seconds / 2)
            await asyncio.sleep(max(interval, _MIN_POLL_INTERVAL_SECONDS))

    async def _save_steps(self) -> None:
        async with self._save_lock:
            change = self._change
            previous_status, change.status = change.status, change.verdict
            if change.status != previous_status:
                change.corrected_from = previous_status
            snapshot = change.model_copy(deep=True)
            await self._ledger.move(
                change.id,
                [previous_status],
                change.status,
                steps=snapshot.steps,
                baselines=snapshot.baselines,
                corrected_from=change.corrected_from,
            )


def _is_correction(step: Step, verdict: Verdict, *, affects_pods: bool) -> bool:
    if verdict.state == "unhealthy":
        return affects_pods and verdict.is_runtime_failure
    return verdict.state == "healthy" and step.state == "unverified"
