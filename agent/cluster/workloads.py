"""What all workloads share: a pod template, pods, revisions and a rollout."""

import re
from dataclasses import dataclass

from agent.cluster.client import Cluster
from agent.cluster.objects import Object, condition, dig, name_of, owned_by, selector_text

ROLLING_KINDS = ("Deployment", "StatefulSet", "DaemonSet")
CHANGE_CAUSE = "kubernetes.io/change-cause"


def template_path(kind: str) -> tuple[str, ...]:
    """Where an object of this kind keeps its pod template. A Pod is its own."""
    if kind == "Pod":
        return ()
    return ("spec", "jobTemplate", "spec", "template") if kind == "CronJob" else ("spec", "template")


def pod_spec(obj: Object) -> Object:
    """The pod spec inside an object, empty for a kind that has none."""
    return dict(dig(obj, *template_path(obj.get("kind", "")), "spec", default={}))


def containers(spec: Object) -> list[Object]:
    return [c for key in ("initContainers", "containers", "ephemeralContainers") for c in spec.get(key) or []]


def repository(image: str) -> str:
    """An image without its tag and digest."""
    return re.sub(r"(:[\w.-]+)?(@.*)?$", "", image)


async def pods_of(cluster: Cluster, workload: Object) -> list[Object]:
    """The pods that a workload's selector matches."""
    selector = selector_text(dig(workload, "spec", "selector", default={}))
    return await cluster.list("pods", workload["metadata"]["namespace"], labels=selector) if selector else []


@dataclass(frozen=True)
class Revision:
    number: int
    name: str
    """Of the ReplicaSet or ControllerRevision."""
    template: Object
    created: str
    cause: str
    pod_hash: str

    def made(self, pod: Object) -> bool:
        labels = dig(pod, "metadata", "labels", default={})
        made_by = (labels.get("pod-template-hash"), labels.get("controller-revision-hash"))
        return self.pod_hash in made_by or self.name in made_by


async def revisions_of(cluster: Cluster, workload: Object) -> list[Revision]:
    """Oldest first, so the last is the current one. Empty for a kind that keeps no history."""
    if workload["kind"] not in ROLLING_KINDS:
        return []
    kind = "replicasets.apps" if workload["kind"] == "Deployment" else "controllerrevisions.apps"
    selector = selector_text(workload["spec"]["selector"])
    records = await cluster.list(kind, workload["metadata"]["namespace"], labels=selector)
    return sorted((_revision(r) for r in records if owned_by(r, workload)), key=lambda r: r.number)


def _revision(record: Object) -> Revision:
    annotations = dig(record, "metadata", "annotations", default={})
    labels = dig(record, "metadata", "labels", default={})
    stored = dig(record.get("data", record), "spec", "template", default={})
    metadata = dict(stored.get("metadata", {}))
    metadata["labels"] = {k: v for k, v in metadata.get("labels", {}).items() if k != "pod-template-hash"}
    return Revision(
        number=int(record.get("revision") or annotations.get("deployment.kubernetes.io/revision", 0)),
        name=name_of(record),
        template={"metadata": metadata, "spec": stored.get("spec", {})},
        created=record["metadata"]["creationTimestamp"],
        cause=annotations.get(CHANGE_CAUSE, ""),
        pod_hash=labels.get("pod-template-hash") or labels.get("controller-revision-hash", ""),
    )


@dataclass(frozen=True)
class Rollout:
    wanted: int
    updated: int
    ready: int
    observed: bool
    """The controller has seen the current spec, so the counts describe it."""
    complete: bool
    timed_out: bool


def rollout_of(workload: Object) -> Rollout:
    """The state of a Deployment, StatefulSet or DaemonSet, as `kubectl rollout status` judges it."""
    spec, status = workload["spec"], workload.get("status", {})
    observed = status.get("observedGeneration", 0) >= workload["metadata"].get("generation", 0)
    if workload["kind"] == "DaemonSet":
        names = ("updatedNumberScheduled", "numberAvailable", "currentNumberScheduled")
        wanted = status.get("desiredNumberScheduled", 0)
    else:
        names = ("updatedReplicas", "availableReplicas", "replicas")
        wanted = spec.get("replicas", 1)
    updated, ready, present = (status.get(name, 0) for name in names)
    held_back = dig(spec, "updateStrategy", "rollingUpdate", "partition", default=0)
    if dig(spec, "updateStrategy", "type") == "OnDelete":
        held_back = wanted
    complete = observed and updated >= wanted - held_back and ready >= wanted and present <= wanted
    timed_out = observed and condition(workload, "Progressing").get("reason") == "ProgressDeadlineExceeded"
    return Rollout(wanted, updated, ready, observed, complete, timed_out)
