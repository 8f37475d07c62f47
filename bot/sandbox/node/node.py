"""Registers the simulated node, keeps its lease, and gives each pod that is bound to it a task."""

import asyncio
import ipaddress
import itertools
import ssl
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime

import structlog

from bot.sandbox.api import APPLY, FAILURES, Api, Json, timestamp
from bot.sandbox.credentials import LOOPBACK
from bot.sandbox.node.container import Container
from bot.sandbox.node.inputs import IMAGES
from bot.sandbox.node.logs import log_server
from bot.sandbox.node.pod import Pod

NODE_NAME = "simulated-node"
_CAPACITY = {"cpu": "4", "memory": "16Gi", "ephemeral-storage": "100Gi", "pods": "500"}
_POD_NETWORK = ipaddress.ip_network("10.201.0.0/16")
_LEASE_SECONDS = 40


@asynccontextmanager
async def simulated_node(api: Api, tls: ssl.SSLContext) -> AsyncIterator[None]:
    node = _Node(api)
    async with log_server(node.container, tls) as port:
        version = (await api.request("GET", "/version"))["gitVersion"]
        await api.request("POST", "/api/v1/nodes", _manifest(port, version))
        try:
            node.start()
            yield
        finally:
            await node.stop()


class _Node:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._pods: dict[str, Pod] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._addresses = itertools.cycle(range(2, _POD_NETWORK.num_addresses - 1))

    def start(self) -> None:
        self._spawn(self._keep_lease())
        self._spawn(self._follow_pods())

    async def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def container(self, namespace: str, pod_name: str, name: str) -> Container | None:
        for pod in reversed(self._pods.values()):
            if (pod.namespace, pod.name) == (namespace, pod_name):
                return pod.containers.get(name)
        return None

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            structlog.get_logger().error("the simulated node failed", error=repr(error))

    async def _keep_lease(self) -> None:
        path = f"/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/{NODE_NAME}"
        while True:
            spec = {
                "holderIdentity": NODE_NAME,
                "leaseDurationSeconds": _LEASE_SECONDS,
                "renewTime": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
            }
            lease = {
                "apiVersion": "coordination.k8s.io/v1",
                "kind": "Lease",
                "metadata": {"name": NODE_NAME},
                "spec": spec,
            }
            with suppress(*FAILURES):
                await self._api.request("PATCH", path, lease, APPLY, fieldManager="kubelet")
            await asyncio.sleep(_LEASE_SECONDS / 4)

    async def _follow_pods(self) -> None:
        mine = f"spec.nodeName={NODE_NAME}"
        while True:
            with suppress(*FAILURES):
                listing = await self._api.request("GET", "/api/v1/pods", fieldSelector=mine)
                for uid in self._pods.keys() - {pod["metadata"]["uid"] for pod in listing["items"]}:
                    self._forget(uid)
                for pod in listing["items"]:
                    self._see(pod)
                since = listing["metadata"]["resourceVersion"]
                async for event in self._api.watch("/api/v1/pods", fieldSelector=mine, resourceVersion=since):
                    if event["type"] == "DELETED":
                        self._forget(event["object"]["metadata"]["uid"])
                    else:
                        self._see(event["object"])
            await asyncio.sleep(0.3)

    def _see(self, manifest: Json) -> None:
        uid = manifest["metadata"]["uid"]
        if uid not in self._pods:
            self._pods[uid] = Pod(self._api, manifest, str(_POD_NETWORK[next(self._addresses)]))
            self._spawn(self._pods[uid].live())
        if "deletionTimestamp" in manifest["metadata"]:
            self._pods[uid].deleted.set()

    def _forget(self, uid: str) -> None:
        if pod := self._pods.pop(uid, None):
            pod.deleted.set()


def _manifest(port: int, version: str) -> Json:
    conditions = [
        ("MemoryPressure", "False", "KubeletHasSufficientMemory", "kubelet has sufficient memory available"),
        ("DiskPressure", "False", "KubeletHasNoDiskPressure", "kubelet has no disk pressure"),
        ("PIDPressure", "False", "KubeletHasSufficientPID", "kubelet has sufficient PID available"),
        ("Ready", "True", "KubeletReady", "kubelet is posting ready status"),
    ]
    times = {"lastHeartbeatTime": timestamp(), "lastTransitionTime": timestamp()}
    labels = {
        "kubernetes.io/hostname": NODE_NAME,
        "kubernetes.io/os": "linux",
        "kubernetes.io/arch": "amd64",
    }
    return {
        "metadata": {"name": NODE_NAME, "labels": labels},
        "status": {
            "capacity": _CAPACITY,
            "allocatable": _CAPACITY,
            "addresses": [{"type": "InternalIP", "address": LOOPBACK}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": port}},
            "nodeInfo": {"kubeletVersion": version, "containerRuntimeVersion": "simulated://1"},
            "images": [{"names": list(IMAGES)}],
            "conditions": [
                dict(zip(("type", "status", "reason", "message"), condition, strict=True)) | times
                for condition in conditions
            ],
        },
    }
