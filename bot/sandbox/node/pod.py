"""The life of one pod: mount its volumes, run its init containers, run the rest, and sum up their status."""

import asyncio

from bot.sandbox.api import Api, Json, timestamp
from bot.sandbox.credentials import LOOPBACK
from bot.sandbox.node.container import Container, Surroundings
from bot.sandbox.node.inputs import Inputs, Missing
from bot.sandbox.node.reporter import Reporter
from bot.sandbox.node.shell import Shell

_REMOUNT_SECONDS = 4


class Pod:
    def __init__(self, api: Api, manifest: Json, ip: str) -> None:
        self.namespace: str = manifest["metadata"]["namespace"]
        self.name: str = manifest["metadata"]["name"]
        self.deleted = asyncio.Event()
        self._reporter = Reporter(api, manifest, self._status)
        self._around = Surroundings(manifest, ip, self._reporter, Inputs(api, manifest), {}, self._running)
        self._spec = manifest["spec"]
        self._init = [Container(one, self._around, init=True) for one in self._spec.get("initContainers", [])]
        self._main = [Container(one, self._around, init=False) for one in self._spec["containers"]]
        self.containers = {container.name: container for container in self._init + self._main}
        self._start_time = timestamp()
        self._mounted = self._initialized = False
        self._conditions: dict[str, Json] = {}

    async def live(self) -> None:
        async with asyncio.TaskGroup() as group:
            tasks = group.create_task(self._reporter.run()), group.create_task(self._run())
            await self.deleted.wait()
            for task in tasks:
                task.cancel()
        self._stop()
        await self._reporter.confirm_deletion()

    async def _run(self) -> None:
        await self._mount()
        async with asyncio.TaskGroup() as group:
            sidecars = []
            for container in self._init:
                if container.runs_to_completion:
                    await container.live()
                    if container.exit_code:
                        break
                else:
                    sidecars.append(group.create_task(container.live()))
                    await container.started.wait()
            else:
                self._initialized = True
                await asyncio.wait([group.create_task(container.live()) for container in self._main])
            for sidecar in sidecars:
                sidecar.cancel()
        self._stop()
        self._reporter.changed()

    async def _mount(self) -> None:
        for volume in self._spec.get("volumes", []):
            while (name := volume["name"]) not in self._around.volumes:
                try:
                    self._around.volumes[name] = await self._around.inputs.volume(volume)
                except Missing as missing:
                    message = f'MountVolume.SetUp failed for volume "{name}" : {missing}'
                    self._reporter.event("Warning", "FailedMount", message)
                    await asyncio.sleep(_REMOUNT_SECONDS)
        self._mounted = True

    def _stop(self) -> None:
        for container in self.containers.values():
            container.stop()

    def _running(self) -> list[Shell]:
        return [one.shells[-1] for one in self.containers.values() if "running" in one.state]

    def _phase(self) -> str:
        codes = [container.exit_code for container in self._main]
        if None not in codes:
            return "Failed" if any(codes) else "Succeeded"
        return "Running" if all(container.shells for container in self._main) else "Pending"

    def _status(self) -> Json:
        phase = self._phase()
        finished = phase in {"Succeeded", "Failed"}
        incomplete = [one.name for one in self._init if one.exit_code != 0 and not self._initialized]
        unready = [one.name for one in self.containers.values() if not (one.ready or one.runs_to_completion)]
        if finished:
            readiness = {"reason": "PodFailed" if phase == "Failed" else "PodCompleted"}
        else:
            readiness = _objection("ContainersNotReady", "unready", unready)
        self._condition("PodReadyToStartContainers", self._mounted and not finished, {})
        self._condition(
            "Initialized", not incomplete, _objection("ContainersNotInitialized", "incomplete", incomplete)
        )
        self._condition("Ready", not readiness, readiness)
        self._condition("ContainersReady", not readiness, readiness)
        ip = self._around.ip
        return {
            "phase": phase,
            "conditions": list(self._conditions.values()),
            "hostIP": LOOPBACK,
            "hostIPs": [{"ip": LOOPBACK}],
            "startTime": self._start_time,
            "initContainerStatuses": [container.status() for container in self._init],
            "containerStatuses": [container.status() for container in self._main],
        } | ({"podIP": ip, "podIPs": [{"ip": ip}]} if self._mounted else {})

    def _condition(self, kind: str, holds: bool, why_not: dict[str, str]) -> None:
        before = self._conditions.get(kind, {})
        since = before["lastTransitionTime"] if before.get("status") == str(holds) else timestamp()
        # In a patch, null takes an old reason away.
        condition = {"type": kind, "status": str(holds), "reason": None, "message": None}
        self._conditions[kind] = {**condition, **why_not, "lastTransitionTime": since}


def _objection(reason: str, adjective: str, names: list[str]) -> dict[str, str]:
    message = f"containers with {adjective} status: [{' '.join(names)}]"
    return {"reason": reason, "message": message} if names else {}
