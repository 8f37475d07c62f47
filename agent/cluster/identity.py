"""Identifies a cluster. A context's name cannot: two clusters may share one, and one cluster may have several.

The UID of `kube-system` is exact, but not every account may read it. So a `ClusterUid` also holds what every
process knows from its kubeconfig, and two values are compared on the best field that both have.
"""

import hashlib
import re
from collections.abc import Callable
from typing import Protocol

from pydantic import BaseModel, ConfigDict
from yarl import URL

from agent.cluster.connection import ApiError, Connection

_PEM_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----(.+?)-----END CERTIFICATE-----", re.DOTALL)


class ClusterUid(BaseModel):
    """It holds no secret and no address, so it may be stored and shown. Compare with `is_same_cluster`."""

    model_config = ConfigDict(frozen=True)

    namespace_uid: str = ""
    """The UID of `kube-system`. It is empty if the account may not read it."""
    ca_fingerprints: tuple[str, ...] = ()
    """One for each certificate of the CA bundle, which has two during a rotation."""
    server_fingerprint: str = ""
    """Of the server's URL. It is empty in a pod, where every cluster may have the same address."""

    def is_same_cluster(self, other: ClusterUid) -> bool:
        """False also if the two values have too little in common to tell."""
        if self.namespace_uid and other.namespace_uid:
            return self.namespace_uid == other.namespace_uid
        shares_ca = not set(self.ca_fingerprints).isdisjoint(other.ca_fingerprints)
        if not (self.server_fingerprint and other.server_fingerprint):
            return shares_ca
        # A CA alone is too little: minikube's profiles share one, as do the clusters behind one gateway.
        has_no_ca = not (self.ca_fingerprints or other.ca_fingerprints)
        return self.server_fingerprint == other.server_fingerprint and (shares_ca or has_no_ca)


class ClusterRecord(Protocol):
    cluster: str
    cluster_uid: ClusterUid | None


class ClusterIdentity:
    """The name and the UID of the cluster behind `connection`."""

    def __init__(self, connection: Connection, name: str = "") -> None:
        self._connection = connection
        self._uid: ClusterUid | None = None
        fingerprints = _build_local_uid(connection).ca_fingerprints
        # Every pod's context has the same name, so there the CA tells installations apart.
        is_unnamed = connection.context.is_in_cluster and fingerprints
        self.name = name or (f"cluster-{fingerprints[0][:6]}" if is_unnamed else connection.name)
        self._version_1_name = name or connection.name

    async def get_uid(self) -> ClusterUid:
        """While the API server does not answer, the result has only what the kubeconfig shows."""
        if self._uid is None:
            try:
                self._uid = await get_cluster_uid(self._connection)
            except ApiError:
                return _build_local_uid(self._connection)
        return self._uid

    async def build_matcher(self) -> Callable[[ClusterRecord], bool]:
        """A predicate that is true of the records that were made for this cluster."""
        uid = await self.get_uid()

        def is_own(record: ClusterRecord) -> bool:
            if record.cluster_uid is None:
                return record.cluster == self._version_1_name
            return uid.is_same_cluster(record.cluster_uid)

        return is_own


async def get_cluster_uid(connection: Connection) -> ClusterUid:
    """One request, as the bot's own account. An outage or a rejected credential raises ApiError."""
    try:
        namespace_uid = (await connection.read("/api/v1/namespaces/kube-system"))["metadata"]["uid"]
    except ApiError as error:
        if error.status not in (403, 404):
            raise
        namespace_uid = ""
    return _build_local_uid(connection).model_copy(update={"namespace_uid": namespace_uid})


def _build_local_uid(connection: Connection) -> ClusterUid:
    context = connection.context
    certificates = (b"".join(body.split()) for body in _PEM_CERTIFICATE.findall(context.ca_bundle))
    server_url = str(URL(context.cluster.server)).rstrip("/")
    return ClusterUid(
        ca_fingerprints=tuple(sorted(set(map(_compute_fingerprint, certificates)))),
        server_fingerprint="" if context.is_in_cluster else _compute_fingerprint(server_url.encode()),
    )


def _compute_fingerprint(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
