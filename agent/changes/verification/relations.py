"""Finds the workloads and Services that a change to an object can affect."""

import asyncio
import hashlib

import orjson

from agent.cluster.client import Cluster
from agent.cluster.objects import Object, dig, label_of, name_of, selector_text
from agent.cluster.workloads import ROLLING_KINDS, pod_spec
from agent.diagnosis.case import config_map_names, controller_of, is_active, is_ready, last_write
from agent.diagnosis.labels import carries, labels_of
from agent.diagnosis.routing import selector_of

_AUTOSCALER_FIELD_MANAGER = "kube-controller-manager"


def get_resource_name(kind: str) -> str:
    """Return `deployments.apps` for `Deployment`. A custom resource may have the same kind."""
    return f"{kind.lower()}s.apps"


def is_rolling_workload(obj: Object) -> bool:
    return obj["kind"] in ROLLING_KINDS and obj["apiVersion"] == "apps/v1"


async def find_workloads(cluster: Cluster, obj: Object) -> list[Object]:
    """Return the Deployments, StatefulSets and DaemonSets whose pods `obj` configures or routes to."""
    namespace = obj["metadata"]["namespace"]
    match obj["kind"]:
        case "ConfigMap":
            workloads = await _list_workloads(cluster, namespace)
            return [each for each in workloads if name_of(obj) in config_map_names(pod_spec(each))]
        case "Service" if selector := selector_of(obj):
            workloads = await _list_workloads(cluster, namespace)
            return [each for each in workloads if carries(labels_of(each["spec"]["template"]), selector)]
        case "Pod":
            kind, name = controller_of(obj)
        case "HorizontalPodAutoscaler":
            kind, name = (obj["spec"]["scaleTargetRef"][key] for key in ("kind", "name"))
        case _:
            return [obj] if is_rolling_workload(obj) else []
    if kind in ROLLING_KINDS and (found := await cluster.find(get_resource_name(kind), name, namespace)):
        return [found]
    return []


async def _list_workloads(cluster: Cluster, namespace: str) -> list[Object]:
    lists = await asyncio.gather(*(cluster.list(get_resource_name(k), namespace) for k in ROLLING_KINDS))
    return [workload for workloads in lists for workload in workloads]


async def find_services(cluster: Cluster, obj: Object) -> list[Object]:
    """Return `obj` if it is a Service, and otherwise the Services that select its pods."""
    if obj["kind"] == "Service":
        return [obj]
    if obj["kind"] != "Pod" and not is_rolling_workload(obj):
        return []
    labels = labels_of(obj if obj["kind"] == "Pod" else obj["spec"]["template"])
    services = await cluster.list("services", obj["metadata"]["namespace"])
    return [each for each in services if selector_of(each) and carries(labels, selector_of(each))]


async def list_selected_pods(cluster: Cluster, service: Object) -> list[Object]:
    """Return the active pods that `service` selects. Its EndpointSlices would lag behind a write."""
    if not (selector := selector_text({"matchLabels": selector_of(service)})):
        return []
    pods = await cluster.list("pods", service["metadata"]["namespace"], labels=selector)
    return [pod for pod in pods if is_active(pod)]


async def has_ready_pods(cluster: Cluster, service: Object) -> bool:
    return any(map(is_ready, await list_selected_pods(cluster, service)))


def compute_fingerprint(obj: Object) -> str:
    """Hash the desired state without `replicas`. The UID salts it, because it may hold credentials."""
    spec = {key: value for key, value in (obj.get("spec") or {}).items() if key != "replicas"}
    content = [obj["metadata"]["uid"], spec, obj.get("data"), obj.get("binaryData")]
    return hashlib.sha256(orjson.dumps(content, option=orjson.OPT_SORT_KEYS)).hexdigest()[:16]


async def read_fingerprints(cluster: Cluster, obj: Object) -> dict[str, str]:
    """Fingerprint the inputs of the pods that `obj` affects: workloads, ConfigMaps and replica counts."""
    namespace, workloads = obj["metadata"]["namespace"], await find_workloads(cluster, obj)
    names = {name for each in (obj, *workloads) for name in config_map_names(pod_spec(each))}
    config_maps = await asyncio.gather(*(cluster.find("configmaps", name, namespace) for name in names))
    fingerprints = {label_of(each): compute_fingerprint(each) for each in (*workloads, *config_maps) if each}
    for workload in workloads:
        if last_write(workload, "spec", "replicas").get("manager") != _AUTOSCALER_FIELD_MANAGER:
            fingerprints[f"{label_of(workload)} replicas"] = str(dig(workload, "spec", "replicas"))
    return fingerprints
