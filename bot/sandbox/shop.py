"""The demo's shop: `checkout` and `catalog` work; `payments`, `recommender` and `search` do not.

The faults are staged as they happen in life, so that each leaves its real traces: `payments` first runs
well, and is then rolled to a revision that lacks a variable.
"""

import asyncio
from collections.abc import Awaitable, Callable
from importlib.resources import files
from typing import Protocol

import yaml

from agent.errors import UserError
from agent.i18n import t
from bot.sandbox.api import APPLY, STRATEGIC, Api, Json, group_path, is_rolled_out

NAMESPACE = "shop"
MISSING_IMAGE = "lab.test/app:1.2"
SETTLE_SECONDS = 120


class Cluster(Protocol):
    api: Api


async def open_shop(sandbox: Cluster, namespace: str = NAMESPACE) -> None:
    """Create the shop, and return once the healthy parts are ready and the broken ones have shown it."""
    shop = _Shop(sandbox.api, namespace)
    try:
        async with asyncio.timeout(SETTLE_SECONDS):
            await shop.create()
            await _until(shop.is_ready, "payments")
            dropped = {"env": [{"name": "DATABASE_URL", "$patch": "delete"}]}
            await shop.roll_out("payments", dropped, cause="Remove unused settings")
            await _until(shop.is_ready, "checkout", "catalog", "search")
            await _until(shop.keeps_crashing, "payments", "recommender")
    except TimeoutError as error:
        raise UserError(
            t(
                "The shop did not settle within {seconds} seconds. Try again when the machine is less busy.",
                seconds=SETTLE_SECONDS,
            )
        ) from error


async def break_a_workload(sandbox: Cluster, namespace: str = NAMESPACE) -> None:
    """Roll `catalog` to a tag that was never pushed, as a colleague with kubectl would."""
    cause = f"kubectl set image deployment/catalog catalog={MISSING_IMAGE}"
    await _Shop(sandbox.api, namespace).roll_out("catalog", {"image": MISSING_IMAGE}, cause=cause)


async def _until(holds: Callable[[str], Awaitable[bool]], *names: str) -> None:
    for name in names:
        while not await holds(name):  # noqa: ASYNC110 (the condition is in another process)
            await asyncio.sleep(0.1)


class _Shop:
    def __init__(self, api: Api, namespace: str) -> None:
        self._api, self._namespace = api, namespace

    def _path(self, api_version: str, resource: str) -> str:
        return f"{group_path(api_version)}/namespaces/{self._namespace}/{resource}"

    async def create(self) -> None:
        namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self._namespace}}
        await self._apply(f"/api/v1/namespaces/{self._namespace}", namespace)
        # Pods made before this account exists would be refused, and leave a misleading warning.
        await _until(self._has_account, "default")
        for item in yaml.safe_load(files("bot.sandbox").joinpath("shop.yaml").read_bytes())["items"]:
            resource = f"{item['kind'].lower()}s/{item['metadata']['name']}"
            await self._apply(self._path(item["apiVersion"], resource), item)

    async def _apply(self, path: str, manifest: Json) -> None:
        await self._api.request("PATCH", path, manifest, APPLY, fieldManager="kubectl", force="true")

    async def _has_account(self, name: str) -> bool:
        return await self._api.find(self._path("v1", f"serviceaccounts/{name}")) is not None

    async def roll_out(self, name: str, container: Json, cause: str) -> None:
        patch = {
            "metadata": {"annotations": {"kubernetes.io/change-cause": cause}},
            "spec": {"template": {"spec": {"containers": [{"name": name, **container}]}}},
        }
        path = self._path("apps/v1", f"deployments/{name}")
        await self._api.request("PATCH", path, patch, STRATEGIC, fieldManager="kubectl-set")

    async def is_ready(self, name: str) -> bool:
        return is_rolled_out(await self._api.request("GET", self._path("apps/v1", f"deployments/{name}")))

    async def keeps_crashing(self, name: str) -> bool:
        pods = await self._api.request("GET", self._path("v1", "pods"), labelSelector=f"app={name}")
        return any(
            container["state"].get("waiting", {}).get("reason") == "CrashLoopBackOff"
            for pod in pods["items"]
            for container in pod["status"].get("containerStatuses", [])
        )
