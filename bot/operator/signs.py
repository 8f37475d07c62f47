"""Reduces a watched object to the few fields that say whether it needs a closer look.

A sign is only a suspicion: every rollout raises one. Whether something is wrong is for a diagnosis to say.
"""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from agent.cluster.objects import Object, condition, dig, label_of, name_of
from agent.cluster.workloads import rollout_of
from agent.diagnosis.case import controller_of, is_active, is_ready, statuses
from agent.diagnosis.jobs import has_failed, outcome
from bot.operator.annotations import wishes_in

_SHORTEST_TTL = 10


class Sign(NamedTuple):
    target: str
    """The workload that it speaks for."""
    unwell: bool
    state: int = 0
    """A hash that moves when a diagnosis might."""
    intent: int = 0
    """A hash that moves when someone edits the workload."""
    updated: int = 0
    """Pods of the newest revision."""
    ended_at: float = 0
    """Of a Job that has finished, or of a CronJob's latest such run."""


@dataclass(frozen=True)
class Sight:
    """All the signs of one workload, put together."""

    unwell: bool = False
    state: int = 0
    intent: int = 0
    updated: int = 0
    ended_at: float = 0
    pod: str = ""
    """The pod to diagnose, where its controller is of a kind that is not watched."""


def _rolling(workload: Object) -> Sign:
    rollout = rollout_of(workload)
    # A paused rollout is unfinished on purpose, so only missing pods count against it.
    well = rollout.ready >= rollout.wanted if workload["spec"].get("paused") else rollout.complete
    stopping = not rollout.wanted or "deletionTimestamp" in workload["metadata"]
    state = (rollout, condition(workload, "ReplicaFailure").get("status"))
    intent = (workload["metadata"].get("generation"), wishes_in(workload))
    return Sign(label_of(workload), not (well or stopping), hash(state), hash(intent), rollout.updated)


def _job(job: Object) -> Sign:
    target, intent = workload_behind(job), hash(wishes_in(job))
    if ended := outcome(job):
        when = ended.get("lastTransitionTime") or job["metadata"]["creationTimestamp"]
        return Sign(target, has_failed(job), hash(when), intent, 0, datetime.fromisoformat(when).timestamp())
    waiting = not (job["spec"].get("suspend") or dig(job, "status", "ready"))
    return Sign(target, waiting, dig(job, "status", "failed", default=0), intent)


def _cron_job(cron: Object) -> Sign:
    """It speaks for its latest run, whose Job a history limit or a TTL may have removed."""
    spec, status = cron["spec"], cron.get("status", {})
    sign = Sign(label_of(cron), False, intent=hash(wishes_in(cron)))
    if spec.get("suspend"):  # Like scaling to zero: no later run will clear a failure.
        return sign._replace(ended_at=math.inf)
    started, succeeded = (
        datetime.fromisoformat(status[key]).timestamp() if status.get(key) else 0
        for key in ("lastScheduleTime", "lastSuccessfulTime")
    )
    # A Job with no TTL to speak of can be gone before its success is noted.
    noted = dig(spec, "jobTemplate", "spec", "ttlSecondsAfterFinished", default=math.inf) >= _SHORTEST_TTL
    failed = noted and started > succeeded and not status.get("active")
    return sign._replace(unwell=failed, ended_at=started if failed else succeeded)


def _pod(pod: Object) -> Sign | None:
    """Nothing is kept of a pod that is ready or finished, nor of a Job's: the Job speaks for it."""
    if is_ready(pod) or not is_active(pod) or controller_of(pod)[0] == "Job":
        return None
    reasons = [(dig(s, "state", "waiting", "reason"), s.get("restartCount")) for s in statuses(pod)]
    return Sign(workload_behind(pod), True, hash((condition(pod, "PodScheduled").get("status"), *reasons)))


PODS = "pods"
READERS: dict[str, Callable[[Object], Sign | None]] = {
    "deployments.apps": _rolling,
    "statefulsets.apps": _rolling,
    "daemonsets.apps": _rolling,
    "jobs.batch": _job,
    "cronjobs.batch": _cron_job,
    PODS: _pod,
}


def workload_behind(obj: Object) -> str:
    """A pod's controller, a Job's CronJob, or else the object itself."""
    kind, name = controller_of(obj)
    stands_alone = kind in ("Pod", "Node") if obj["kind"] == "Pod" else kind != "CronJob"
    return f"{obj['kind'].lower()}/{name_of(obj)}" if stands_alone else f"{kind.lower()}/{name}"


def sight_of(signs: Collection[tuple[tuple[str, str], Sign]]) -> Sight:
    """From ((kind, name), sign) pairs. A workload's own status outranks that of its pods."""
    state = hash(frozenset((name, sign.state) for (_, name), sign in signs))
    own = [sign for (kind, _), sign in signs if kind != PODS]
    if not own:
        return Sight(bool(signs), state, pod=min((name for (_, name), _ in signs), default=""))
    # Of a CronJob's runs, only the latest to finish and those still going count.
    finished = sorted((sign for sign in own if sign.ended_at), key=lambda sign: sign.ended_at)
    counted = [sign for sign in own if not sign.ended_at] + finished[-1:]
    worst = max(counted, key=lambda sign: sign.unwell)
    intent = hash(frozenset(sign.intent for sign in own))
    return Sight(worst.unwell, state, intent, worst.updated, worst.ended_at)
