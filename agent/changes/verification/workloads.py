"""Checks the rollout of a Deployment, StatefulSet or DaemonSet."""

import asyncio
from dataclasses import replace

from agent.changes.verification.check import Check, CheckContext, Observation, merge_observations
from agent.changes.verification.pods import BACK_OFF_PERIODS, PodMonitor, count_exits, is_waiting_on_error
from agent.changes.verification.probes import describe_removed_readiness_probe, get_liveness_window_seconds
from agent.cluster.objects import Object, dig, label_of, name_of
from agent.cluster.workloads import pods_of, revisions_of, rollout_of
from agent.diagnosis.case import controller_of, is_active, is_ready, statuses
from agent.i18n import t

ROUTING_CODES = frozenset({"target-port", "service-protocol", "listens-on-localhost", "selector-too-wide"})
# A controller needs a moment to react to a write, and its earlier conditions remain until then.
_CONTROLLER_DELAY_SECONDS = 5


class RolloutMonitor:
    """Observes workloads for their own check, and for the checks of the objects that affect them."""

    def __init__(self, context: CheckContext) -> None:
        self._context = context
        self._pods = PodMonitor(context)

    async def observe_workloads(self, workloads: list[Object]) -> Observation:
        """For workloads that the step did not write, so a rollout that is held back does not matter."""
        observations = await asyncio.gather(*map(self.observe_workload, workloads))
        return merge_observations(
            [
                replace(each, detail=f"`{label_of(workload)}`: {each.detail}".strip())
                for workload, each in zip(workloads, observations, strict=True)
            ]
        )

    async def observe_workload(self, workload: Object, *, has_new_template: bool = False) -> Observation:
        rollout, cluster = rollout_of(workload), self._context.cluster
        if not rollout.observed:
            return Observation("progressing", workloads=(workload,))
        selected, revisions = await asyncio.gather(
            pods_of(cluster, workload), revisions_of(cluster, workload)
        )
        pods = [pod for pod in selected if controller_of(pod) == (workload["kind"], name_of(workload))]
        if not rollout.wanted:
            return _observe_empty_workload(workload, pods)
        is_paused = bool(workload["spec"].get("paused"))
        hold_reason = _get_hold_reason(workload) if rollout.updated < rollout.wanted else ""
        if has_new_template and hold_reason and (is_paused or not _is_updating_any_pod(workload)):
            return Observation(
                "ready", unverified_reason=hold_reason, needs_stable_period=False, is_final=True
            )
        outdated = [pod for pod in pods if revisions and not revisions[-1].made(pod)]
        # Outdated pods that are being replaced may have the fault that the change repairs.
        is_replacing = not hold_reason or has_new_template
        observation = self._pods.observe_pods([p for p in pods if not (is_replacing and p in outdated)])
        observation = replace(observation, workloads=(workload,))
        if observation.state == "failed":
            return observation
        if failure := self._find_stall(workload, pods, outdated):
            return replace(observation, state="failed", detail=failure)
        is_complete = rollout.complete or (is_paused and rollout.ready >= rollout.wanted)
        # The workload's status lags behind its pods.
        ready_pods = [
            pod for pod in pods if is_active(pod) and is_ready(pod) and (hold_reason or pod not in outdated)
        ]
        is_up = is_complete and len(ready_pods) >= rollout.wanted and observation.state == "ready"
        return replace(
            observation,
            state="ready" if is_up else "progressing",
            detail=t(
                "{updated} of {wanted} pods updated, {ready} ready.",
                updated=min(rollout.updated, rollout.wanted),
                wanted=rollout.wanted,
                ready=len(ready_pods),
            ),
            unverified_reason=hold_reason if has_new_template else "",
            ready_pod_uids=tuple(pod["metadata"]["uid"] for pod in ready_pods),
        )

    def _find_stall(self, workload: Object, pods: list[Object], outdated: list[Object]) -> str:
        timer, label = self._context.timer, label_of(workload)
        if timer.has_lasted(("deadline", label), rollout_of(workload).timed_out, _CONTROLLER_DELAY_SECONDS):
            return t("The rollout exceeded its progressDeadlineSeconds.")
        # A StatefulSet waits indefinitely for an unready pod of an earlier revision.
        unready = [pod for pod in pods if not (is_active(pod) and is_ready(pod))]
        is_blocked = (
            workload["kind"] == "StatefulSet"
            and bool(unready)
            and all(is_active(pod) and pod in outdated for pod in unready)
        )
        has_failed = any(count_exits(s) or is_waiting_on_error(s) for pod in unready for s in statuses(pod))
        startup_seconds = 0 if has_failed else BACK_OFF_PERIODS * self._context.settings.settle_seconds
        if timer.has_lasted(("blocked", label), is_blocked, _CONTROLLER_DELAY_SECONDS + startup_seconds):
            return t("The rollout waits for pod `{name}`, which is not ready.", name=name_of(unready[0]))
        return ""


def _observe_empty_workload(workload: Object, pods: list[Object]) -> Observation:
    remaining = [pod for pod in pods if dig(pod, "status", "phase") not in ("Succeeded", "Failed")]
    if remaining:
        return Observation("progressing", t("{count} pod(s) are still stopping.", count=len(remaining)))
    return Observation("ready", t("No pod is running."), is_stopped=True)


def _get_partition(workload: Object) -> int:
    return int(dig(workload, "spec", "updateStrategy", "rollingUpdate", "partition", default=0))


def _is_updating_any_pod(workload: Object) -> bool:
    rollout = rollout_of(workload)
    return rollout.updated > 0 or 0 < _get_partition(workload) < rollout.wanted


def _get_hold_reason(workload: Object) -> str:
    """Explain why the controller leaves pods on an earlier revision, or return an empty string."""
    if workload["spec"].get("paused"):
        return t("The rollout is paused, so running pods have not changed.")
    if dig(workload, "spec", "updateStrategy", "type") == "OnDelete":
        return t("updateStrategy is OnDelete, so running pods get the change only when they are deleted.")
    if partition := _get_partition(workload):
        return t("Pods below partition {partition} do not get the change.", partition=partition)
    return ""


class WorkloadCheck(Check):
    attributable_codes = ROUTING_CODES | {"hpa-needs-requests"}

    def __init__(self, context: CheckContext) -> None:
        super().__init__(context)
        self._rollout = RolloutMonitor(context)

    async def observe_object(self, live: Object) -> Observation:
        context = self._context
        has_new_template = context.has_changed("spec", "template")
        observation = await self._rollout.observe_workload(live, has_new_template=has_new_template)
        if not observation.is_stopped:
            return replace(
                observation,
                min_stable_seconds=get_liveness_window_seconds(context),
                unverified_reason=observation.unverified_reason or describe_removed_readiness_probe(context),
            )
        if live["kind"] == "DaemonSet" and context.baseline.exit_counts:
            return Observation("failed", t("No node matches the DaemonSet any more, so it has no pods."))
        is_scale_down = context.before is not None and context.has_changed("spec", "replicas")
        reason = t("It has no pods, so nothing runs with the change.")
        return replace(
            observation,
            detail=t("All pods have stopped.") if is_scale_down else "",
            unverified_reason=reason if has_new_template or not is_scale_down else "",
            needs_stable_period=False,
            is_final=True,
        )
