"""Stages the incidents of this folder with kubectl, and checks an answer against what each expects."""

import asyncio
import re
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

import yaml

FOLDER = Path(__file__).parent
SETTLE_SECONDS = 420
POLL_SECONDS = 4
_ROLLS_OUT = {"Deployment", "StatefulSet", "DaemonSet"}


@dataclass(frozen=True)
class Incident:
    name: str
    manifests: list
    namespace: str
    target: str
    question: str
    healthy: bool
    settled: str
    cause: str
    fix: str
    evidence: list
    then: list = field(default_factory=list)
    never: list = field(default_factory=list)

    def unmet(self, answer):
        """The evidence patterns that an answer does not match."""
        return [pattern for pattern in self.evidence if not re.search(pattern, answer, re.IGNORECASE)]

    def leaked(self, text):
        return [secret for secret in self.never if secret in text]


def load(pattern="*.yaml"):
    incidents = []
    for path in sorted(FOLDER.glob(pattern)):
        expectation, *manifests = filter(None, yaml.safe_load_all(path.read_text(encoding="utf-8")))
        incidents.append(Incident(path.stem, manifests, **expectation))
    return incidents


class Stage:
    def __init__(self, kubeconfig, kubectl="kubectl"):
        self._command = [str(kubectl), "--kubeconfig", str(kubeconfig)]
        self._created = []
        self._room = asyncio.Semaphore(2)  # kubectl is heavy, and the kubelet needs the cores.

    async def kubectl(self, namespace, *arguments, stdin=""):
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            *self._command, "--namespace", namespace, *arguments, stdin=pipe, stdout=pipe, stderr=pipe
        )
        output, error = await process.communicate(stdin.encode())
        assert process.returncode == 0, f"kubectl {arguments} in {namespace}: {error.decode()}"
        return output.decode()

    async def settle(self, incident):
        """Bring one incident to the state in which it is asked about."""
        namespace = incident.namespace
        async with self._room:
            await self.kubectl(namespace, "create", "namespace", namespace)
            self._created.append(incident)
            # Pods created before these two exist get warnings that are no part of the case.
            for default in ("serviceaccount/default", "configmap/kube-root-ca.crt"):
                await self.kubectl(namespace, "wait", "--for=create", default, "--timeout=120s")
            await self.kubectl(
                namespace, "apply", "--filename=-", stdin=yaml.safe_dump_all(incident.manifests)
            )
        for manifest in incident.manifests if incident.then else ():
            if manifest["kind"] in _ROLLS_OUT:
                workload = f"{manifest['kind']}/{manifest['metadata']['name']}"
                await self.kubectl(namespace, "rollout", "status", workload, f"--timeout={SETTLE_SECONDS}s")
        for step in incident.then:
            await self.kubectl(namespace, *step)
        for _ in range(SETTLE_SECONDS // POLL_SECONDS):
            async with self._room:
                seen = await self.kubectl(namespace, "get", "pods,events,jobs,pvc")
            if re.search(incident.settled, seen):
                return
            await asyncio.sleep(POLL_SECONDS)
        raise AssertionError(f"{incident.name} never matched {incident.settled} in:\n{seen}")

    async def clear(self, *only):
        """Delete these incidents, or all that are left. Crash loops take CPU from those still to come."""
        gone = [incident for incident in self._created if incident in only or not only]
        self._created = [incident for incident in self._created if incident not in gone]
        names = [f"namespace/{incident.namespace}" for incident in gone]
        volumes = (m for incident in gone for m in incident.manifests if m["kind"] == "PersistentVolume")
        names += [f"pv/{volume['metadata']['name']}" for volume in volumes]
        if names:
            await self.kubectl("default", "delete", "--wait=false", "--ignore-not-found", *names)


@asynccontextmanager
async def stage(kubeconfig, kubectl="kubectl"):
    """A `Stage` whose namespaces are deleted on exit."""
    staging = Stage(kubeconfig, kubectl)
    try:
        yield staging
    finally:
        await staging.clear()
