"""Stages a case in a fresh namespace, and removes the namespace afterwards.

It uses kubectl, as the colleague who broke things would have: a case's steps are kubectl arguments,
and its manifests get kubectl's field manager. The kubeconfig is always named, so nothing here can
fall back on the user's own cluster.
"""

import asyncio
import re
import secrets
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import structlog
import yaml

from agent.cluster.client import Cluster
from agent.cluster.connection import ApiError, connect
from agent.cluster.kinds import Kinds
from agent.cluster.objects import label_of
from agent.cluster.scope import Scope
from agent.errors import UserError
from agent.i18n import t
from bot.evaluation.case import Case
from bot.sandbox.programs import KUBERNETES_VERSION, fetch

NAME = "kubehand-eval"
SETTLE_SECONDS = 420
_LONGEST_PAUSE_SECONDS = 6
_PAUSES_BEFORE_REMOVAL = (0, 2, 8)  # Long enough for an API server to restart.
_ROLLS_OUT = ("Deployment", "StatefulSet", "DaemonSet")
_NAMESPACES = "/api/v1/namespaces"
log = structlog.get_logger()


class Stage:
    def __init__(self, cluster: Cluster, kubectl: list[str]) -> None:
        self.cluster = cluster
        self.left_behind: list[str] = []
        self._kubectl = kubectl
        self._room = asyncio.Semaphore(2)  # kubectl is heavy, and a local kubelet needs the cores.

    @asynccontextmanager
    async def staged(self, case: Case, seconds: float = SETTLE_SECONDS) -> AsyncIterator[str]:
        """The namespace, once the case is ready to be asked about."""
        for manifest in case.manifests:
            if not (await self.cluster.kind(manifest["kind"])).namespaced:
                raise UserError(t("{target} would outlive the case's namespace.", target=label_of(manifest)))
        namespace, seen = f"{NAME}-{secrets.token_hex(4)}", [""]
        try:
            try:
                async with asyncio.timeout(seconds):
                    await self._create(namespace)
                    await self._set_up(case, namespace)
                    await self._settle(case, namespace, seen)
            except TimeoutError:
                message = t("The case did not settle within {seconds:g} s.", seconds=seconds)
                raise UserError(f"{message}\n{seen[0].partition('LAST SEEN')[0]}".strip()) from None
            yield namespace
        finally:
            await self._remove(namespace)

    async def kubectl(self, namespace: str, *arguments: str, stdin: str = "") -> str:
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            *self._kubectl, f"--namespace={namespace}", *arguments, stdin=pipe, stdout=pipe, stderr=pipe
        )
        try:
            output, errors = await process.communicate(stdin.encode())
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
        if process.returncode:
            cause = errors.decode(errors="replace").strip()
            raise UserError(t("`kubectl {step}` failed: {cause}", step=" ".join(arguments), cause=cause))
        return output.decode(errors="replace")

    async def _create(self, namespace: str) -> None:
        metadata = {"name": namespace, "labels": {"app.kubernetes.io/managed-by": NAME}}
        await self.cluster.connection.send(
            "POST", _NAMESPACES, body={"metadata": metadata}, headers={"Content-Type": "application/json"}
        )
        # Pods created before these two exist get warnings that are no part of the case.
        for kind, name in (("serviceaccounts", "default"), ("configmaps", "kube-root-ca.crt")):
            while not await self.cluster.find(kind, name, namespace):  # noqa: ASYNC110 (another process makes it)
                await asyncio.sleep(0.1)

    async def _set_up(self, case: Case, namespace: str) -> None:
        if moved := [
            one | {"metadata": one["metadata"] | {"namespace": namespace}} for one in case.manifests
        ]:
            async with self._room:
                await self.kubectl(namespace, "apply", "--filename=-", stdin=yaml.safe_dump_all(moved))
        if case.then:
            await self._rolled_out(case, namespace)
        for step in case.then:
            await self.kubectl(namespace, *step)

    async def _settle(self, case: Case, namespace: str, seen: list[str]) -> None:
        if not case.settled:
            return await self._rolled_out(case, namespace)
        pause = 1.0
        while True:
            async with self._room:
                seen[0] = await self.kubectl(namespace, "get", "pods,events,jobs,pvc")
            if re.search(case.settled, seen[0]):
                return None
            await asyncio.sleep(pause)
            pause = min(1.5 * pause, _LONGEST_PAUSE_SECONDS)

    async def _rolled_out(self, case: Case, namespace: str) -> None:
        for manifest in case.manifests:
            if manifest["kind"] in _ROLLS_OUT:
                await self.kubectl(namespace, "rollout", "status", label_of(manifest))

    async def _remove(self, namespace: str) -> None:
        for pause in _PAUSES_BEFORE_REMOVAL:
            await asyncio.sleep(pause)
            try:
                await self.cluster.connection.send("DELETE", f"{_NAMESPACES}/{namespace}")
                return
            except ApiError as error:
                if error.status == 404:
                    return
                log.warning("namespace was not removed", namespace=namespace, cause=str(error))
        self.left_behind.append(namespace)


@asynccontextmanager
async def open_stage(kubeconfig: Path, context: str | None = None) -> AsyncIterator[Stage]:
    async with connect(str(kubeconfig), context) as connection:
        cluster = Cluster(connection, Kinds(connection), Scope(namespaces=(f"{NAME}-*",)))
        for verb in ("create", "delete"):
            if not await cluster.within(Scope(namespaces=("*",))).can(verb, "namespaces"):
                raise UserError(t("The kubeconfig's user must be able to create and delete namespaces."))
        kubectl = (await fetch([f"kubernetes-client {KUBERNETES_VERSION}.*"], ["kubectl"]))["kubectl"]
        with tempfile.TemporaryDirectory(prefix=f"{NAME}-") as cache:
            flags = {"kubeconfig": kubeconfig, "context": connection.name, "cache-dir": cache}
            yield Stage(cluster, [str(kubectl), *(f"--{name}={value}" for name, value in flags.items())])
