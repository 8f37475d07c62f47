"""A throw-away cluster on loopback: the real control plane of Kubernetes, and a simulated node.

Validation, RBAC, dry runs, rollouts and scheduling are therefore the real thing; only containers are
pretended. It needs no root and no Docker, and never reads the user's kubeconfig.
"""

import asyncio
import platform
import socket
import time
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Self

from agent.errors import UserError
from agent.i18n import t
from bot.sandbox.api import FAILURES, Api
from bot.sandbox.credentials import LOOPBACK, Credentials
from bot.sandbox.node.node import simulated_node
from bot.sandbox.processes import Processes
from bot.sandbox.programs import KUBERNETES_VERSION, fetch

START_SECONDS = 120
# Unix sockets in the private folder, because etcd asks for no password. It insists on a port in the name.
_ETCD, _ETCD_PEER = "unix://etcd:0", "unix://etcd-peer:0"
_CONTROL_PLANE = ["kube-apiserver", "kube-controller-manager", "kube-scheduler"]


class Sandbox:
    """`async with Sandbox() as sandbox:` gives a cluster that is ready for pods, and then removes it."""

    kubeconfig: Path
    api: Api

    async def __aenter__(self) -> Self:
        self._programs = await fetch(["etcd 3.4.*"], ["etcd"])
        self._programs |= await fetch([f"kubernetes-server {KUBERNETES_VERSION}.*"], _CONTROL_PLANE)
        async with AsyncExitStack() as stack:
            self._processes = await stack.enter_async_context(Processes())
            self._credentials = Credentials.create(self._processes.folder)
            self._port = _free_port()
            server = f"https://{LOOPBACK}:{self._port}"
            self.kubeconfig = self._processes.folder / "kubeconfig"
            self._credentials.write_kubeconfig(self.kubeconfig, server)
            self.api = Api(server, self._credentials.client_tls(), self._credentials.token)
            stack.push_async_callback(self.api.close)

            await self._start_etcd()
            await self._start_api_server()
            await self._start_controllers()
            await stack.enter_async_context(simulated_node(self.api, self._credentials.node_tls()))
            await self._wait_for("/api/v1/namespaces/default/serviceaccounts/default", _CONTROL_PLANE[1])
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    async def restart_api_server(self) -> None:
        """Kill the API server, as a crash would, and return when a new one is ready at the same address."""
        await self._processes.kill("kube-apiserver")
        await self._start_api_server()

    async def _start_etcd(self) -> None:
        flags: dict[str, object] = {
            "data-dir": "data",
            "listen-client-urls": _ETCD,
            "advertise-client-urls": _ETCD,
            "listen-peer-urls": _ETCD_PEER,
            "initial-advertise-peer-urls": _ETCD_PEER,
            "initial-cluster": f"default={_ETCD_PEER}",
            # A lone member has nobody to wait for, and its data is thrown away.
            "heartbeat-interval": 10,
            "election-timeout": 100,
            "unsafe-no-fsync": "true",
        }
        on_arm = {"ETCD_UNSUPPORTED_ARCH": "arm64"} if platform.machine() in {"aarch64", "arm64"} else {}
        await self._processes.start(self._programs["etcd"], flags, **on_arm)

    async def _start_api_server(self) -> None:
        credentials = self._credentials
        flags = {
            "etcd-servers": _ETCD,
            "bind-address": LOOPBACK,
            "advertise-address": LOOPBACK,
            "secure-port": self._port,
            "endpoint-reconciler-type": "none",  # it refuses a loopback address
            "tls-cert-file": credentials.certificate,
            "tls-private-key-file": credentials.key,
            "token-auth-file": credentials.tokens,
            "authorization-mode": "RBAC",
            "allow-privileged": "true",
            "service-cluster-ip-range": "10.96.0.0/16",
            "service-account-issuer": "https://kubernetes.default.svc",
            "service-account-key-file": credentials.signing_key,
            "service-account-signing-key-file": credentials.signing_key,
            "kubelet-preferred-address-types": "InternalIP",
            "kubelet-certificate-authority": credentials.certificate,
            "kubelet-client-certificate": credentials.certificate,
            "kubelet-client-key": credentials.key,
            "disable-admission-plugins": "TaintNodesByCondition",  # the node is ready from the start
            "enable-priority-and-fairness": "false",
            "profiling": "false",
        }
        await self._processes.start(self._programs["kube-apiserver"], flags)
        await self._wait_for("/readyz", "kube-apiserver")

    async def _start_controllers(self) -> None:
        shared = {
            "kubeconfig": self.kubeconfig,
            "leader-elect": "false",
            "secure-port": 0,
            "kube-api-qps": 500,
            "kube-api-burst": 1000,
        }
        manager = {
            "service-account-private-key-file": self._credentials.signing_key,
            "root-ca-file": self._credentials.certificate,
            "flex-volume-plugin-dir": self._processes.folder / "plugins",  # the default is under /usr
            # Otherwise a laptop that wakes from sleep finds its node declared dead.
            "controllers": "*,-node-lifecycle-controller",
        }
        await self._processes.start(self._programs["kube-controller-manager"], shared | manager)
        await self._processes.start(self._programs["kube-scheduler"], shared)

    async def _wait_for(self, path: str, program: str) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not (stopped := self._processes.stopped()) and time.monotonic() < deadline:
            with suppress(*FAILURES):
                await self.api.text("GET", path)
                return
            await asyncio.sleep(0.05)
        culprit = stopped or program
        raise UserError(
            t(
                "The sandbox's {program} did not start. Its log ends:\n{log}",
                program=culprit,
                log=self._processes.last_words(culprit),
            )
        )


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        port: int = probe.getsockname()[1]
        return port
