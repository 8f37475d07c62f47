"""The logs of all of a workload's pods, the unhealthy ones first."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from agent.cluster.client import Cluster
from agent.cluster.connection import ApiError
from agent.cluster.logs.digest import Digest
from agent.cluster.logs.reader import read_log
from agent.cluster.objects import Object, condition, dig, name_of, owned_by
from agent.cluster.workloads import containers, pods_of
from agent.errors import UserError
from agent.i18n import t
from agent.redaction import Redactor

MOST_PODS = 8
_MOST_LOGS = 24
_AT_ONCE = 8
_SECONDS_EACH = 10
_MOST_CONFIG_MAPS = 10


@dataclass
class ContainerLog:
    pod: str
    container: str
    restarts: int
    digest: Digest


async def pods_behind(cluster: Cluster, obj: Object) -> list[Object]:
    """The pods of a workload or a Service, or the pod itself: unhealthy first, then newest first."""
    namespace = obj["metadata"].get("namespace", "")
    selector = dig(obj, "spec", "selector")
    if obj["kind"] == "Pod":
        pods = [obj]
    elif obj["kind"] == "CronJob":
        jobs, all_pods = await asyncio.gather(
            cluster.list("jobs.batch", namespace), cluster.list("pods", namespace, labels="job-name")
        )
        own = [job for job in jobs if owned_by(job, obj)]
        pods = [pod for pod in all_pods if any(owned_by(pod, job) for job in own)]
    elif not namespace or not isinstance(selector, dict):
        pods = []
    elif obj["kind"] in ("Service", "ReplicationController"):
        pods = await pods_of(cluster, obj | {"spec": {"selector": {"matchLabels": selector}}})
    else:
        pods = await pods_of(cluster, obj)
    pods.sort(key=lambda pod: pod["metadata"]["creationTimestamp"], reverse=True)
    return sorted(pods, key=_health)


def _health(pod: Object) -> tuple[bool, bool, bool]:
    fine = dig(pod, "status", "phase") == "Succeeded" or condition(pod, "Ready").get("status") == "True"
    statuses = _statuses(pod).values()
    return fine, not any(map(_has_run, statuses)), not any(s.get("restartCount") for s in statuses)


def _statuses(pod: Object) -> dict[str, Object]:
    keys = ("initContainerStatuses", "containerStatuses", "ephemeralContainerStatuses")
    return {status["name"]: status for key in keys for status in dig(pod, "status", key, default=[])}


def _has_run(status: Object) -> bool:
    return bool(status.get("lastState") or status.get("state", {}).keys() - {"waiting"})


async def read_logs(
    cluster: Cluster, pods: list[Object], container: str, redactor: Redactor, **options: Any
) -> list[ContainerLog]:
    """Of one container or of all, in as many of the pods as the limits allow. Options are `read_log`'s."""
    chosen: list[tuple[Object, str]] = []
    having = [(pod, names) for pod in pods if (names := _containers_to_read(pod, container))]
    if not having:
        known = ", ".join(c["name"] for c in containers(pods[0]["spec"]))
        raise UserError(t("There is no container `{name}`. There are: {known}.", name=container, known=known))
    for pod, names in having[:MOST_PODS]:
        if not chosen or len(chosen) + len(names) <= _MOST_LOGS:
            chosen += ((pod, name) for name in names)
    await _learn_settings(cluster, [pod for pod, _ in having[:MOST_PODS]], redactor)
    room = asyncio.Semaphore(_AT_ONCE)

    async def one(pod: Object, name: str) -> ContainerLog:
        where = pod["metadata"]["namespace"], name_of(pod), name
        async with room:
            digest = await read_log(cluster, *where, redactor=redactor, most_seconds=_SECONDS_EACH, **options)
        return ContainerLog(name_of(pod), name, _statuses(pod).get(name, {}).get("restartCount", 0), digest)

    return await asyncio.gather(*(one(pod, name) for pod, name in chosen))


def _containers_to_read(pod: Object, wanted: str) -> list[str]:
    names = [container["name"] for container in containers(pod["spec"])]
    return [name for name in names if name == wanted] if wanted else names


async def _learn_settings(cluster: Cluster, pods: list[Object], redactor: Redactor) -> None:
    """A program may print a credential from its settings with no name beside it."""
    redactor.learn(pods)

    async def learn(name: str) -> None:
        with suppress(ApiError):
            redactor.learn(await cluster.find("configmaps", name, pods[0]["metadata"]["namespace"]))

    names = sorted({name for pod in pods for name in _config_maps(pod["spec"])} - {"kube-root-ca.crt"})
    await asyncio.gather(*map(learn, names[:_MOST_CONFIG_MAPS]))


def _config_maps(value: Any) -> list[str]:
    if isinstance(value, list):
        return [name for item in value for name in _config_maps(item)]
    if not isinstance(value, dict):
        return []
    names = (dig(value, key, "name") for key in ("configMap", "configMapRef", "configMapKeyRef"))
    return [*filter(None, names), *_config_maps(list(value.values()))]
