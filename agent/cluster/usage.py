"""CPU and memory in use, from metrics.k8s.io, beside what was requested and allowed."""

from decimal import Decimal

from agent.cluster.client import Cluster
from agent.cluster.connection import ApiError
from agent.cluster.kinds import UnknownKind
from agent.cluster.objects import Object, dig, name_of
from agent.cluster.quantities import quantity
from agent.cluster.workloads import containers
from agent.errors import UserError
from agent.i18n import t

_RESOURCES = ("cpu", "memory")


async def samples(cluster: Cluster, kind: str, namespace: str = "") -> dict[str, Object]:
    """The latest sample of each pod or node, by name."""
    try:
        return {name_of(item): item for item in await cluster.list(f"{kind}.metrics.k8s.io", namespace)}
    except UnknownKind:
        raise UserError(t("This cluster has no metrics: `top` needs metrics-server.")) from None
    except ApiError as error:
        if error.status not in (404, 503):
            raise
        raise UserError(t("The metrics API is not answering: {cause}", cause=error)) from None


def container_rows(pods: list[Object], sampled: dict[str, Object]) -> list[list[str]]:
    """Name, then use, request and limit for CPU and for memory. The nearest to a limit come first."""
    ranked = []
    for pod in pods:
        resources = {c["name"]: c.get("resources", {}) for c in containers(pod["spec"])}
        for sample in dig(sampled, name_of(pod), "containers", default=[]):
            row = [name_of(pod) if len(resources) == 1 else f"{name_of(pod)}/{sample['name']}"]
            used = {resource: quantity(sample["usage"].get(resource, 0)) for resource in _RESOURCES}
            nearest = Decimal(0)
            for resource, amount in used.items():
                request, limit = (
                    quantity(dig(resources, sample["name"], bound, resource, default=0))
                    for bound in ("requests", "limits")
                )
                row += _amount(resource, amount), *(_share(resource, amount, b) for b in (request, limit))
                nearest = max(nearest, amount / limit) if limit else nearest
            ranked.append((nearest, used["memory"], row))
    return [row for *_, row in sorted(ranked, reverse=True)]


def node_row(node: Object, sample: Object) -> list[str]:
    """Name, then use and allocatable for CPU and for memory."""
    row = [name_of(node)]
    for resource in _RESOURCES:
        used = quantity(sample["usage"].get(resource, 0))
        room = quantity(dig(node, "status", "allocatable", resource, default=0))
        row += _amount(resource, used), _share(resource, used, room)
    return row


def _amount(resource: str, amount: Decimal) -> str:
    return f"{amount * 1000:.0f}m" if resource == "cpu" else f"{amount / 2**20:.0f}Mi"


def _share(resource: str, used: Decimal, bound: Decimal) -> str:
    return f"{_amount(resource, bound)} ({used / bound:.0%})" if bound else "-"
