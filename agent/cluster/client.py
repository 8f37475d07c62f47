"""The cluster as one caller may read it.

Every request's path is built by `Cluster.path`, which is where the limits live: the caller's
namespaces, no Secrets, and no way to reach a subresource or another path through a name.
This class cannot write. `Writer` can, and only the change graph holds one.
"""

import asyncio
import builtins
import re
from collections.abc import AsyncGenerator, Mapping
from typing import Any

import aiohttp
import orjson

from agent.cluster.connection import ApiError, Connection
from agent.cluster.kinds import Kind, Kinds, suggestion
from agent.cluster.objects import Object, dig, name_of
from agent.cluster.scope import Scope
from agent.errors import UserError
from agent.i18n import t

# Cluster-wide kinds that belong to no team, and that a diagnosis needs.
SHARED_KINDS = frozenset(
    {
        "nodes",
        "nodes.metrics.k8s.io",
        "namespaces",
        "storageclasses.storage.k8s.io",
        "ingressclasses.networking.k8s.io",
        "priorityclasses.scheduling.k8s.io",
        "runtimeclasses.node.k8s.io",
    }
)
METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
TABLE = "application/json;as=Table;g=meta.k8s.io;v=v1"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._:@-]{0,252}")
_PAGE = 1000
_PARALLEL_NAMESPACES = 16


class OutOfScope(UserError):
    """The caller may not see this, whatever the bot's own account could."""


class Cluster:
    def __init__(self, connection: Connection, kinds: Kinds, scope: Scope) -> None:
        self.connection = connection
        self.scope = scope
        self._kinds = kinds

    def within(self, scope: Scope) -> Cluster:
        return Cluster(self.connection, self._kinds, scope)

    def drop_impersonation(self) -> Cluster:
        """The same namespaces, with the rights of the bot's own account."""
        return self.within(self.scope.model_copy(update={"identity": None}))

    async def kind(self, name: str) -> Kind:
        """Any spelling: `deploy`, `Deployment`, `deployments.apps`."""
        return await self._kinds.resolve(name)

    async def custom_kinds(self) -> builtins.list[Kind]:
        """Those that live in namespaces."""
        return await self._kinds.custom()

    def require(self, namespace: str) -> None:
        if not (_NAME.fullmatch(namespace) and self.scope.allows(namespace)):
            raise OutOfScope(
                t(
                    "Namespace `{namespace}` is not open to this conversation, which may use: {allowed}.",
                    namespace=namespace,
                    allowed=", ".join(self.scope.namespaces),
                )
            )

    def path(self, kind: Kind, namespace: str = "", name: str | None = None) -> str:
        if kind.resource == "secrets":
            raise OutOfScope(t("kubehand never reads or changes Secrets."))
        if name is not None and not _NAME.fullmatch(name):
            raise UserError(t("`{name}` is not a valid Kubernetes name.", name=name))
        path = f"/apis/{kind.api_version}" if kind.group else "/api/v1"
        if kind.namespaced and (namespace or not self.scope.everything):
            self.require(namespace)
            path += f"/namespaces/{namespace}"
        elif kind.resource not in SHARED_KINDS and not self.scope.everything:
            raise OutOfScope(t("{kind} is cluster-wide, and this conversation is not.", kind=kind.name))
        elif kind.resource == "namespaces" and name:
            self.require(name)
        return f"{path}/{kind.plural}/{name}" if name else f"{path}/{kind.plural}"

    async def find(self, kind: str, name: str, namespace: str = "") -> Object | None:
        """The object, or None where it does not exist."""
        try:
            return await self._read(self.path(await self.kind(kind), namespace, name))
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    async def get(self, kind: str, name: str, namespace: str = "") -> Object:
        """The object, or an error that offers the nearest names."""
        if found := await self.find(kind, name, namespace):
            return found
        label = f"{(await self.kind(kind)).name.lower()}/{name}"
        known = [name_of(item) for item in await self.list(kind, namespace, accept=METADATA_ONLY)]
        message = t("There is no `{name}` in {where}.", name=label, where=namespace or t("this cluster"))
        raise ApiError(404, message + suggestion(name, known))

    async def page(
        self,
        kind: str,
        namespace: str = "",
        *,
        labels: str = "",
        fields: str = "",
        limit: int = _PAGE,
        cursor: str = "",
        accept: str = "application/json",
        rows_only: bool = False,
    ) -> Object:
        """One page as the server sent it: `items` (`rows` for TABLE), and `metadata.continue`."""
        resolved = await self.kind(kind)
        query = {"labelSelector": labels, "fieldSelector": fields, "limit": limit, "continue": cursor}
        query["includeObject"] = "None" if rows_only and resolved.resource != "namespaces" else ""
        page = await self._read(self.path(resolved, namespace), query=query, headers={"Accept": accept})
        key = "rows" if page.get("kind") == "Table" else "items"
        page[key] = page.get(key) or []
        if resolved.resource == "namespaces":
            page[key] = [
                entry for entry in page[key] if self.scope.allows(name_of(entry.get("object", entry)))
            ]
        for item in page.get("items", ()):
            item["kind"], item["apiVersion"] = resolved.name, resolved.api_version
        return page

    async def list(self, kind: str, namespace: str = "", **filters: Any) -> builtins.list[Object]:
        """Every match, with the filters of `page`. No namespace means all of the caller's."""
        if not namespace and not self.scope.everything and (await self.kind(kind)).namespaced:
            room = asyncio.Semaphore(_PARALLEL_NAMESPACES)

            async def one(name: str) -> builtins.list[Object]:
                async with room:
                    return await self.list(kind, name, **filters)

            parts = await asyncio.gather(*map(one, await self.namespaces()))
            return [item for part in parts for item in part]
        items: builtins.list[Object] = []
        cursor = ""
        while True:
            page = await self.page(kind, namespace, cursor=cursor, **filters)
            items += page["items"]
            if not (cursor := dig(page, "metadata", "continue")):
                return items

    async def namespaces(self) -> builtins.list[str]:
        """The caller's namespaces, with patterns expanded."""
        if len(self.scope.named) == len(self.scope.namespaces):
            return self.scope.named
        return [name_of(item) for item in await self.list("namespaces", accept=METADATA_ONLY)]

    async def watch(
        self, kind: str, namespace: str, since: str, *, labels: str = "", seconds: int = 300
    ) -> AsyncGenerator[tuple[str, Object]]:
        """(ADDED | MODIFIED | DELETED | BOOKMARK, object) after a resourceVersion, for about `seconds`.

        Raises ApiError 410 when that version is too old.
        """
        resolved = await self.kind(kind)
        if not resolved.namespaced and not self.scope.everything:
            raise OutOfScope(t("{kind} is cluster-wide, and this conversation is not.", kind=resolved.name))
        query = {"watch": 1, "resourceVersion": since, "labelSelector": labels, "timeoutSeconds": seconds}
        query["allowWatchBookmarks"] = 1
        async with self._stream(self.path(resolved, namespace), query, seconds + 15) as response:
            async for line in response.content:
                event = orjson.loads(line)
                if event["type"] == "ERROR":
                    raise ApiError(event["object"].get("code", 500), event["object"].get("message", ""))
                yield event["type"], event["object"]

    async def log(self, pod: str, namespace: str, **query: Any) -> AsyncGenerator[bytes]:
        """A container's log in raw pieces. The query is the API's: `container`, `previous`, `tailLines`..."""
        self.require(namespace)
        path = self.path(await self.kind("pods"), namespace, pod)
        async with self._stream(f"{path}/log", query, 120) as response:
            async for piece in response.content.iter_chunked(1 << 18):
                yield piece

    async def can(self, verb: str, kind: str, namespace: str = "", subresource: str = "") -> bool:
        """What the cluster's RBAC says about this caller."""
        resolved = await self.kind(kind)
        asked = {"verb": verb, "group": resolved.group, "resource": resolved.plural}
        body = {"spec": {"resourceAttributes": asked | {"namespace": namespace, "subresource": subresource}}}
        path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
        review, _ = await self.connection.send("POST", path, body=body, identity=self.scope.identity)
        return bool(review["status"]["allowed"])

    async def _read(self, path: str, **options: Any) -> Object:
        return await self.connection.read(path, identity=self.scope.identity, **options)

    def _stream(self, path: str, query: Mapping[str, Any], seconds: float) -> Any:
        limits = aiohttp.ClientTimeout(total=seconds, sock_connect=5)
        return self.connection.stream("GET", path, query=query, identity=self.scope.identity, limits=limits)
