"""Compares a namespace before and after a change, as the cluster has it and not as the ledger says.

An object is flattened into its fields, named as on a change's card:
`spec.template.spec.containers[app].image`.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from agent.cluster.client import Cluster
from agent.cluster.differences import parts
from agent.cluster.objects import Object, label_of
from agent.cluster.views import STAMP
from agent.i18n import t

Fields = dict[str, Any]
Snapshot = dict[str, Fields]
Expected = Mapping[str, Fields | None]
"""For each `kind/name`, the values of the fields that are to change, or None if it is to be deleted."""

ANY_VALUE = "*"
_BOOKKEEPING = (
    STAMP,
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
    "kubectl.kubernetes.io/last-applied-configuration",
    "kubernetes.io/change-cause",
)


async def in_full(cluster: Cluster, expected: Expected) -> Expected:
    """With `deploy/web` spelled `deployment/web`, as the ledger does."""
    targets = [target.split("/") for target in expected]
    labels = [f"{(await cluster.kind(kind)).name.lower()}/{name}" for kind, name in targets]
    return dict(zip(labels, expected.values(), strict=True))


async def snapshot(cluster: Cluster, namespace: str, kinds: Iterable[str], expected: Expected) -> Snapshot:
    """What a controller owns comes and goes by itself, so it is left out unless it is expected."""
    resources = {(await cluster.kind(k)).resource for k in (*kinds, *(one.split("/")[0] for one in expected))}
    return {
        label_of(obj): dict(_flattened(_declared(obj)))
        for resource in sorted(resources)
        for obj in await cluster.list(resource, namespace)
        if not obj["metadata"].get("deletionTimestamp")
        and (label_of(obj) in expected or not obj["metadata"].get("ownerReferences"))
    }


def _declared(obj: Object) -> Object:
    annotations = {k: v for k, v in obj["metadata"].get("annotations", {}).items() if k not in _BOOKKEEPING}
    return obj | {
        "status": None,
        "metadata": {"labels": obj["metadata"].get("labels"), "annotations": annotations},
    }


def _flattened(value: Any, where: str = "") -> Iterator[tuple[str, Any]]:
    if sides := parts(None, value):
        for key, part in sides[1].items():
            yield from _flattened(part, where + key if not where or key.startswith("[") else f"{where}.{key}")
    elif value not in (None, {}, []):
        yield where, value


def _within(field: str, outer: str) -> bool:
    return field == outer or field.startswith((f"{outer}.", f"{outer}["))


def missing(after: Snapshot, expected: Expected) -> Iterator[str]:
    """What was asked for and is not so."""
    for target, fields in expected.items():
        if fields is None and target in after:
            yield t("{target} still exists.", target=target)
        elif fields is not None and target not in after:
            yield t("{target} does not exist.", target=target)
        elif fields:
            for where, wanted in fields.items():
                found = {field: str(value) for field, value in after[target].items() if _within(field, where)}
                right = {field: str(value) for field, value in _flattened(wanted, where)}
                if not (found if wanted == ANY_VALUE else found == right):
                    shown = {
                        "found": ", ".join(found.values()) or "null",
                        "wanted": ", ".join(right.values()) or "null",
                    }
                    yield t("{target} {field} is {found}, not {wanted}.", target=target, field=where, **shown)


def besides(before: Snapshot, after: Snapshot, expected: Expected) -> Iterator[str]:
    """What changed and was not asked for. An object that was to be created or deleted may differ anywhere."""
    for target in before | after:
        old, new, asked = before.get(target), after.get(target), expected.get(target) or {}
        if old is None or new is None:
            if target not in expected or (new is None and expected[target] is not None):
                yield target
            continue
        for field in old | new:
            # A new variable's name comes with its value.
            names_an_item = field.endswith("].name") and any(_within(one, field[:-5]) for one in asked)
            if old.get(field) != new.get(field) and not (
                names_an_item or any(_within(field, one) for one in asked)
            ):
                yield f"{target} {field}"
