"""What a dry run lets through and an approver should know."""

import asyncio
from collections.abc import Iterator
from decimal import Decimal

from agent.changes.deletions import describe_object_deletion, describe_side_effects
from agent.changes.exposure import describe_exposure
from agent.changes.model import Planned, Revert
from agent.changes.privileges import find_new_secrets, find_possible_root_containers, loosened, templates
from agent.changes.resizes import describe_lost_resizes
from agent.cluster.client import Cluster
from agent.cluster.connection import ApiError
from agent.cluster.differences import differences, value_at
from agent.cluster.objects import Object, dig, name_of
from agent.cluster.quantities import quantity
from agent.cluster.workloads import ROLLING_KINDS, containers, pod_spec, repository
from agent.i18n import t


async def warnings_for(cluster: Cluster, planned: Planned, live: Object | None) -> list[str]:
    before, after = planned.before or {}, planned.after
    if after is None:
        return [*describe_object_deletion(before), *await describe_lost_resizes(cluster, live, None)]
    looked_up = await asyncio.gather(
        _autoscaler(cluster, before, after),
        _quota(cluster, before, after),
        describe_lost_resizes(cluster, live, after),
    )
    return [
        *(describe_side_effects(live, after) if live else ()),
        *_moved_since(planned),
        *_availability(live or {}, after),
        *(warning for found in looked_up for warning in found),
        *_manager(before),
        *_containers(before, after),
        *_reach(before, after),
        *describe_exposure(before, after),
    ]


def _moved_since(planned: Planned) -> Iterator[str]:
    if isinstance(edit := planned.edit, Revert):
        for difference in differences(edit.before, edit.after):
            is_merged = edit.after["kind"] == "ConfigMap" and difference.path[0] == "data"
            if not is_merged and value_at(planned.before, difference.path) != difference.after:
                yield t(
                    "`{field}` was edited after that change. This undo overwrites it.", field=difference.where
                )


def _availability(before: Object, after: Object) -> Iterator[str]:
    if dig(after, "spec", "replicas") == 0 and dig(before, "spec", "replicas"):
        yield t("This scales to zero: every pod stops.")
    if before and dig(before, "spec", "template") != dig(after, "spec", "template"):
        if dig(after, "spec", "strategy", "type") == "Recreate":
            yield t("The strategy is Recreate: all pods stop before new ones start.")
        if dig(after, "spec", "paused") or dig(after, "spec", "updateStrategy", "type") == "OnDelete":
            yield t("Rollouts of this workload are paused or manual, so running pods will not change yet.")
        replica_count = dig(after, "spec", "replicas", default=0)
        partition = dig(after, "spec", "updateStrategy", "rollingUpdate", "partition", default=0)
        if partition and replica_count:
            yield t(
                "`partition: {partition}` keeps {count} of {total} pods on the old template until it is lowered.",
                partition=partition,
                count=min(partition, replica_count),
                total=replica_count,
            )
        unready = dig(before, "status", "readyReplicas", default=0) < dig(
            before, "status", "replicas", default=0
        )
        if after["kind"] == "StatefulSet" and unready:
            yield t(
                "A StatefulSet does not replace a pod that is not ready. You may have to delete it afterwards."
            )
    if after["kind"] == "ConfigMap" and before:
        yield t("Pods that read this ConfigMap at start keep the old values until they are restarted.")


async def _autoscaler(cluster: Cluster, before: Object, after: Object) -> list[str]:
    if not before or dig(before, "spec", "replicas") == dig(after, "spec", "replicas"):
        return []
    try:
        autoscalers = await cluster.list("horizontalpodautoscalers", after["metadata"]["namespace"])
    except ApiError as error:
        return [t("Could not check for an autoscaler: {cause}", cause=error)]
    return [
        _describe_autoscaler(hpa, dig(after, "spec", "replicas"))
        for hpa in autoscalers
        if [hpa["spec"]["scaleTargetRef"][key] for key in ("kind", "name")] == [after["kind"], name_of(after)]
    ]


def _describe_autoscaler(hpa: Object, replica_count: int | None) -> str:
    min_replicas = hpa["spec"].get("minReplicas", 1)
    if replica_count == 0 and min_replicas > 0:
        return t(
            "HPA `{name}` is inactive at zero replicas, so the workload stays down until someone scales it up.",
            name=name_of(hpa),
        )
    return t(
        "HPA `{name}` owns the replica count ({low} to {high}) and will override this. Change the HPA instead.",
        name=name_of(hpa),
        low=min_replicas,
        high=hpa["spec"]["maxReplicas"],
    )


def _demand(obj: Object, surge: int = 0) -> dict[str, Decimal]:
    """What all of a workload's pods count for, under the names that a ResourceQuota uses."""
    replicas = Decimal(dig(obj, "spec", "replicas", default=1) + surge if obj else 0)
    total = {"pods": replicas, "count/pods": replicas}
    for container in pod_spec(obj).get("containers", []):
        limits = dig(container, "resources", "limits", default={})
        requests = limits | dig(container, "resources", "requests", default={})
        for prefix, amounts in (("limits.", limits), ("requests.", requests), ("", requests)):
            for name, amount in amounts.items():
                total[prefix + name] = total.get(prefix + name, 0) + quantity(amount) * replicas
    return total


async def _quota(cluster: Cluster, before: Object, after: Object) -> list[str]:
    if after["kind"] not in (*ROLLING_KINDS, "Job"):
        return []
    rolling = before and dig(before, "spec", "template") != dig(after, "spec", "template")
    surges = rolling and dig(after, "spec", "strategy", "rollingUpdate", "maxSurge") not in (None, 0, "0%")
    old = _demand(before)
    extra = {
        name: amount - old.get(name, 0)
        for name, amount in _demand(after, int(bool(surges))).items()
        if amount > old.get(name, 0)
    }
    if not extra:
        return []
    try:
        quotas = await cluster.list("resourcequotas", after["metadata"]["namespace"])
    except ApiError as error:
        return [t("Could not check the quota: {cause}", cause=error)]
    return [
        t(
            "This needs more `{resource}` than quota `{name}` has left ({used} of {hard} used): pods will be refused.",
            resource=resource,
            name=name_of(quota),
            used=used,
            hard=hard,
        )
        for quota in quotas
        for resource, hard in dig(quota, "spec", "hard", default={}).items()
        if resource in extra
        and quantity(used := dig(quota, "status", "used", resource, default="0")) + extra[resource]
        > quantity(hard)
    ]


def _manager(obj: Object) -> Iterator[str]:
    marks = dig(obj, "metadata", "labels", default={}) | dig(obj, "metadata", "annotations", default={})
    if any(key.startswith("argocd.argoproj.io/") for key in marks):
        yield t("{tool} manages this object and will revert the edit. Change it in Git too.", tool="Argo CD")
    elif any(".toolkit.fluxcd.io/" in key for key in marks):
        yield t("{tool} manages this object and will revert the edit. Change it in Git too.", tool="Flux")
    elif marks.get("app.kubernetes.io/managed-by") == "Helm" or "meta.helm.sh/release-name" in marks:
        yield t("Helm manages this object: its next upgrade can revert the edit. Change the values too.")
    for owner in dig(obj, "metadata", "ownerReferences", default=[]):
        if owner.get("controller"):
            yield t(
                "`{owner}` controls this object and may revert the edit.",
                owner=f"{owner['kind']}/{owner['name']}",
            )


def _containers(before: Object, after: Object) -> Iterator[str]:
    old, new = (
        {c["name"]: c for each in templates(o) for c in containers(each["spec"])} for o in (before, after)
    )
    possible_root_containers = find_possible_root_containers(after)
    for name in old.keys() - new.keys():
        yield t("This removes the container `{name}`.", name=name)
    for name, container in new.items():
        was = old.get(name, {})
        if old and not was:
            yield t(
                "This adds a container `{name}` beside {others}. Is the name right?",
                name=name,
                others=", ".join(old),
            )
        if any(container.get(key) != was.get(key) for key in ("command", "args", "lifecycle")):
            yield t("Container `{name}` will run a new command.", name=name)
        if repository(container.get("image", "")) != repository(was.get("image", "")):
            if was:
                yield t("The image of `{name}` comes from another repository.", name=name)
            if name in possible_root_containers:
                yield t(
                    "Container `{name}` runs as root if its image does. `runAsNonRoot: true` prevents that.",
                    name=name,
                )
        if dropped := [key for key in was if key not in container and was[key]]:
            yield t("Container `{name}` loses its {fields}.", name=name, fields=", ".join(dropped))
        for side in ("requests", "limits"):
            memory = dig(container, "resources", side, "memory", default="")
            if memory and memory != dig(was, "resources", side, "memory") and quantity(memory) < 1 << 20:
                meant = memory.removesuffix("m") + "Mi" if memory.removesuffix("m").isdigit() else "Mi"
                yield t(
                    "`{memory}` of memory is less than a megabyte. Did you mean `{meant}`?",
                    memory=memory,
                    meant=meant,
                )


def _reach(before: Object, after: Object) -> Iterator[str]:
    old, new = pod_spec(before), pod_spec(after)
    for volume in new.get("volumes", []):
        if volume not in old.get("volumes", []):
            yield t("The volume `{name}` is new or has a new source.", name=volume["name"])
    for secret in find_new_secrets(before, after):
        yield t("This gives access to the Secret `{name}`.", name=secret)
    if lost := loosened(before, after):
        yield t("This takes back some hardening: {what}.", what="; ".join(lost))
    priority_class = new.get("priorityClassName", "")
    if priority_class.startswith("system-") and priority_class != old.get("priorityClassName"):
        yield t(
            "`{name}` is a system priority class: these pods can preempt the pods of any other workload.",
            name=priority_class,
        )
