"""The interface of the checks, one for each kind of object, that `Verifier` polls."""

import time
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal

from agent.changes.config import ChangeSettings
from agent.changes.model import Baseline
from agent.cluster.client import Cluster
from agent.cluster.objects import Object, dig


@dataclass(frozen=True)
class Observation:
    """The result of one poll."""

    state: Literal["progressing", "ready", "failed"]
    detail: str = ""
    unverified_reason: str = ""
    """Why the `ready` state does not show that the change works."""
    needs_stable_period: bool = True
    min_stable_seconds: float = 0
    """Extends the stable period beyond `settleSeconds`."""
    is_final: bool = False
    """The state cannot change without another write, so the follow-up skips the step."""
    is_stopped: bool = False
    """The change stopped or deleted the object as intended, so no pod is expected to run."""
    is_runtime_failure: bool = False
    """A container or a Job failed, as opposed to a lack of capacity or a wrong reference."""
    stability_key: Hashable = None
    """The stable period restarts when this value changes."""
    notes: tuple[str, ...] = ()
    workloads: tuple[Object, ...] = ()
    """The workloads whose pods were observed."""
    ready_pod_uids: tuple[str, ...] = ()
    restart_count: int = 0
    """Container restarts since the write."""


def merge_observations(observations: Sequence[Observation]) -> Observation:
    """Return the worst observation, with the notes, workloads, pods and restarts of all."""
    order = ("failed", "progressing", "ready")
    worst = min(observations, key=lambda each: order.index(each.state), default=Observation("ready"))
    return replace(
        worst,
        stability_key=tuple(each.stability_key for each in observations),
        notes=tuple(note for each in observations for note in each.notes),
        workloads=tuple(workload for each in observations for workload in each.workloads),
        ready_pod_uids=tuple(uid for each in observations for uid in each.ready_pod_uids),
        restart_count=sum(each.restart_count for each in observations),
    )


class ConditionTimer:
    """Measures for how long each named condition has been true without interruption."""

    def __init__(self) -> None:
        self._start_times: dict[Hashable, float] = {}

    def has_lasted(self, key: Hashable, is_true: bool, seconds: float) -> bool:
        """Record the condition's current value, and return whether it has been true for `seconds`."""
        if not is_true:
            self._start_times.pop(key, None)
            return False
        now = time.monotonic()
        return now - self._start_times.setdefault(key, now) >= seconds


@dataclass
class CheckContext:
    cluster: Cluster
    before: Object | None
    """None for a creation."""
    after: Object | None
    """None for a deletion."""
    baseline: Baseline
    settings: ChangeSettings
    timer: ConditionTimer = field(default_factory=ConditionTimer)

    @property
    def planned_object(self) -> Object:
        planned = self.after or self.before
        assert planned is not None
        return planned

    @property
    def namespace(self) -> str:
        return str(self.planned_object["metadata"]["namespace"])

    def has_changed(self, *path: str) -> bool:
        """Return whether the change set the field at `path`."""
        return bool(dig(self.before, *path) != dig(self.after, *path))


class Check(ABC):
    attributable_codes: ClassVar[frozenset[str]] = frozenset()
    """Codes of the diagnosis findings that a change to this kind can cause."""
    affects_pods: ClassVar[bool] = True
    """Whether the change can make a container fail."""

    def __init__(self, context: CheckContext) -> None:
        self._context = context

    @abstractmethod
    async def observe_object(self, live: Object) -> Observation:
        """Poll once. `live` is the current object, or an empty one after its deletion."""
