"""Distinguishes pods that fail from pods that start slowly or restart once."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from agent.changes.verification.check import CheckContext, Observation
from agent.cluster.objects import Object, condition, dig, name_of
from agent.diagnosis.case import is_active, is_ready, statuses
from agent.i18n import t

_STARTING_REASONS = ("ContainerCreating", "PodInitializing")
_CRASH_LOOP_EXIT_COUNT = 3
_FLAPPING_COUNT = 3
# A cluster autoscaler needs about this long to add a node.
_UNSCHEDULED_SECONDS = 180
# A pod that failed before the write is in the kubelet's back-off, so it gets this many stable periods.
BACK_OFF_PERIODS = 4
_MAX_NOTES = 3


def count_exits(status: Object) -> int:
    """Count a container's exits. `restartCount` omits the last one until the container has restarted."""
    state = status.get("state", {})
    is_awaiting_restart = "waiting" in state and bool(dig(status, "lastState", "terminated"))
    has_failed = bool(dig(state, "terminated", "exitCode"))
    return int(status.get("restartCount", 0)) + int(is_awaiting_restart or has_failed)


def is_waiting_on_error(status: Object) -> bool:
    return dig(status, "state", "waiting", "reason") not in (None, *_STARTING_REASONS)


def _describe_last_exit(status: Object) -> str:
    last_exit = dig(status, "state", "terminated") or dig(status, "lastState", "terminated", default={})
    return t("{reason}, exit code {code}", reason=last_exit.get("reason"), code=last_exit.get("exitCode"))


class PodMonitor:
    """Keeps the history of a set of pods across polls."""

    def __init__(self, context: CheckContext) -> None:
        self._baseline, self._timer = context.baseline, context.timer
        self._settle_seconds = context.settings.settle_seconds
        self._exit_counts: dict[tuple[str, str], int] = {}
        self._first_exit_counts: dict[tuple[str, str], int] = {}
        self._last_readiness: dict[str, bool] = {}
        self._readiness_loss_counts: Counter[str] = Counter()

    def observe_pods(self, pods: list[Object]) -> Observation:
        """Return `ready` if every active pod in `pods` is ready."""
        active = [pod for pod in pods if is_active(pod)]
        restarted = [
            (pod, status, count)
            for pod in active
            for status in statuses(pod)
            if (count := self._count_new_exits(pod, status))
        ]
        observation = Observation(
            "ready" if all(map(is_ready, active)) else "progressing",
            stability_key=frozenset(map(_get_stability_key, active)),
            notes=tuple(
                t(
                    "Container `{name}` of pod `{pod}` restarted {count} time(s) ({exit}).",
                    name=status["name"],
                    pod=name_of(pod),
                    count=count,
                    exit=_describe_last_exit(status),
                )
                for pod, status, count in restarted[:_MAX_NOTES]
            ),
            restart_count=sum(count for _, _, count in restarted),
        )
        failures = [
            *(failure for pod in active for failure in self._find_crashes(pod)),
            *self.find_start_failures(active),
            *(failure for pod in active for failure in self._find_readiness_loss(pod)),
            *self._find_evictions(pods),
        ]
        if failures:
            return replace(observation, state="failed", detail=failures[0], notes=(), is_runtime_failure=True)
        if unscheduled := self.find_unscheduled(active):
            return replace(observation, state="failed", detail=unscheduled[0])
        return observation

    def find_start_failures(self, pods: list[Object]) -> list[str]:
        """Describe containers that stay in a waiting state such as `ImagePullBackOff`."""
        failures = []
        for pod in pods:
            uid = pod["metadata"]["uid"]
            was_unready = uid in self._baseline.unready_pod_uids
            grace_seconds = self._settle_seconds * (BACK_OFF_PERIODS if was_unready else 0.5)
            for status in statuses(pod):
                reason = dig(status, "state", "waiting", "reason")
                # A crash loop from before the write counts once the container has tried again.
                is_old_crash_loop = was_unready and self._count_new_exits(pod, status) > 0
                is_blocked = (
                    is_old_crash_loop if reason == "CrashLoopBackOff" else is_waiting_on_error(status)
                )
                if self._timer.has_lasted(("waiting", uid, status["name"]), is_blocked, grace_seconds):
                    failures.append(
                        t("Container `{name}` does not start ({reason}).", name=status["name"], reason=reason)
                    )
        return failures

    def find_unscheduled(self, pods: list[Object]) -> list[str]:
        return [
            t("Pod `{name}` cannot be scheduled.", name=name_of(pod))
            for pod in pods
            if self._timer.has_lasted(
                ("unscheduled", pod["metadata"]["uid"]),
                condition(pod, "PodScheduled").get("status") == "False",
                _UNSCHEDULED_SECONDS,
            )
        ]

    def _count_new_exits(self, pod: Object, status: Object) -> int:
        uid, name, exit_count = pod["metadata"]["uid"], status["name"], count_exits(status)
        # Without a baseline, the exits before the first poll may have preceded the write.
        default = (
            0 if self._baseline.is_complete else self._first_exit_counts.setdefault((uid, name), exit_count)
        )
        return max(exit_count - self._baseline.exit_counts.get(uid, {}).get(name, default), 0)

    def _find_crashes(self, pod: Object) -> Iterator[str]:
        """Two exits in the first stable period are tolerated: a dependency may have been starting."""
        for status in statuses(pod):
            key = (pod["metadata"]["uid"], status["name"])
            exit_count = self._count_new_exits(pod, status)
            has_exited_again = exit_count > self._exit_counts.get(key, exit_count)
            self._exit_counts[key] = max(exit_count, self._exit_counts.get(key, 0))
            has_started = exit_count > 0 or "running" in status.get("state", {})
            is_past_startup = self._timer.has_lasted(("started", *key), has_started, self._settle_seconds)
            is_down = "waiting" in status.get("state", {}) or dig(status, "state", "terminated", "exitCode")
            exit_limit = 2 if is_past_startup else _CRASH_LOOP_EXIT_COUNT
            if exit_count >= exit_limit and (is_down or has_exited_again):
                yield t(
                    "Container `{name}` exited {count} times since the change ({exit}).",
                    name=status["name"],
                    count=exit_count,
                    exit=_describe_last_exit(status),
                )

    def _find_readiness_loss(self, pod: Object) -> Iterator[str]:
        uid = pod["metadata"]["uid"]
        was_ready = self._last_readiness.get(uid, uid in self._baseline.verified_pod_uids)
        self._last_readiness[uid] = is_ready(pod)
        if was_ready and not is_ready(pod):
            self._readiness_loss_counts[uid] += 1
        loss_count = self._readiness_loss_counts[uid]
        is_lost = loss_count > 0 and not is_ready(pod)
        # A container that has restarted needs time to start again.
        has_restarted = any(self._count_new_exits(pod, status) for status in statuses(pod))
        grace_seconds = max(self._settle_seconds, 2) * (BACK_OFF_PERIODS if has_restarted else 1)
        has_lasted = self._timer.has_lasted(("unready", uid), is_lost, grace_seconds)
        if has_lasted or (is_lost and loss_count >= _FLAPPING_COUNT):
            yield t("Pod `{name}` was ready, and does not stay ready.", name=name_of(pod))

    def _find_evictions(self, pods: list[Object]) -> Iterator[str]:
        evicted = [
            pod
            for pod in pods
            if dig(pod, "status", "reason") == "Evicted"
            and pod["metadata"]["uid"] not in self._baseline.exit_counts
        ]
        if len(evicted) > 1:
            yield t("{count} pods were evicted since the change.", count=len(evicted))


def _get_stability_key(pod: Object) -> tuple[object, ...]:
    """`lastTransitionTime` reveals a loss of readiness between two polls."""
    ready_since = condition(pod, "Ready").get("lastTransitionTime")
    return pod["metadata"]["uid"], ready_since, sum(s.get("restartCount", 0) for s in statuses(pod))
