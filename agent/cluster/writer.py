"""Writes, under the same scope as reads. Import contracts keep this module to the change graph."""

import re

from agent.cluster.client import Cluster
from agent.cluster.connection import ApiError
from agent.cluster.kinds import Kind
from agent.cluster.objects import Object
from agent.errors import UserError

FIELD_MANAGER = "kubehand"
PATCH_TYPES = {
    "strategic": "application/strategic-merge-patch+json",
    "merge": "application/merge-patch+json",
    "json": "application/json-patch+json",
}
Written = tuple[Object, list[str]]
"""The resulting object, and the API server's warnings."""
_DISRUPTION_BUDGET = re.compile(r"disruption ?budget", re.IGNORECASE)


class EvictionBlockedError(UserError):
    """A PodDisruptionBudget forbids the eviction. Unlike other 429 and 500 responses, it is not retried."""


class Writer:
    def __init__(self, cluster: Cluster, *, dry_run: bool) -> None:
        self._cluster = cluster
        self._dry_run = dry_run

    async def patch(self, kind: Kind, namespace: str, name: str, patch: object, patch_type: str) -> Written:
        path = self._cluster.path(kind, namespace, name)
        return await self._send("PATCH", path, patch, PATCH_TYPES[patch_type])

    async def create(self, kind: Kind, namespace: str, obj: Object) -> Written:
        return await self._send("POST", self._cluster.path(kind, namespace), obj)

    async def delete(self, kind: Kind, namespace: str, name: str, uid: str) -> Written:
        """A pod is evicted, so that its PodDisruptionBudget applies."""
        options: Object = {"preconditions": {"uid": uid}, "propagationPolicy": "Background"}
        if self._dry_run:
            options["dryRun"] = ["All"]  # A delete with a body takes its options from the body alone.
        path = self._cluster.path(kind, namespace, name)
        if kind.resource != "pods":
            return await self._send("DELETE", path, options)
        eviction = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": name, "namespace": namespace},
            "deleteOptions": options,
        }
        try:
            return await self._send("POST", f"{path}/eviction", eviction)
        except ApiError as error:
            if error.passing and _DISRUPTION_BUDGET.search(str(error)):
                raise EvictionBlockedError(str(error)) from error
            raise

    async def _send(
        self, method: str, path: str, body: object, media_type: str = "application/json"
    ) -> Written:
        return await self._cluster.connection.send(
            method,
            path,
            body=body,
            query={
                "dryRun": self._dry_run and "All",
                "fieldValidation": "Strict",
                "fieldManager": FIELD_MANAGER,
            },
            headers={"Content-Type": media_type},
            identity=self._cluster.scope.identity,
        )
