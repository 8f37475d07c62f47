"""From a name as someone typed it to the object that they mean."""

import asyncio
from collections.abc import Sequence
from itertools import chain

from agent.cluster.client import METADATA_ONLY, Cluster
from agent.cluster.connection import ApiError
from agent.cluster.kinds import suggestion
from agent.cluster.objects import Object, label_of, name_of
from agent.errors import UserError
from agent.i18n import t
from agent.questions import ask
from agent.turn import Turn

WORKLOADS = ("deployments.apps", "statefulsets.apps", "daemonsets.apps", "cronjobs.batch", "jobs.batch")
# A Service that is named after its workload does not make that name ambiguous.
OTHERS = ("pods", "services", "ingresses.networking.k8s.io", "persistentvolumeclaims", "nodes")


class NothingLikeIt(UserError):
    """No object has this name or one near it, so the word may not have been a name at all."""


async def namespace_for(turn: Turn, namespace: str = "") -> str:
    """The given namespace, the obvious one, or the one that the person picks."""
    if not (chosen := namespace or turn.namespace):
        known = await turn.cluster.namespaces()
        chosen = known[0] if len(known) == 1 else ask(t("Which namespace?"), known, closed=False).strip("` ")
    turn.cluster.require(chosen)
    return chosen


async def locate(turn: Turn, name: str, namespace: str = "", *, workload: bool = False) -> Object:
    """The object called `name` or `kind/name`. Asks when there are several."""
    kind, _, name = name.strip().lower().rpartition("/")
    namespace = namespace or turn.namespace
    if namespace:
        turn.cluster.require(namespace)
    tiers = [(kind,)] if kind else [WORKLOADS] if workload else [WORKLOADS, OTHERS]
    forbidden_kinds: list[str] = []
    for kinds in tiers:
        results = await _called(turn.cluster, kinds, name, namespace)
        forbidden_kinds += (
            k for k, result in zip(kinds, results, strict=True) if isinstance(result, ApiError)
        )
        if found := _readable(results):
            return _choose(
                name, found if kinds != OTHERS else [o for o in found if o["kind"] == found[0]["kind"]]
            )
    listed = await visible(turn.cluster, tiers[0], namespace)
    near = suggestion(name, sorted({name_of(obj) for obj in listed}))
    where = namespace or ", ".join(turn.cluster.scope.namespaces)
    message = t("There is no `{name}` in {where}.", name=f"{kind}/{name}".lstrip("/"), where=where)
    if forbidden_kinds:
        message = t(
            "`{name}` was not found in {where}, but these kinds could not be read: {kinds}.",
            name=name,
            where=where,
            kinds=", ".join(forbidden_kinds),
        )
    raise UserError(message + near) if near or kind else NothingLikeIt(message)


async def visible(cluster: Cluster, kinds: Sequence[str], namespace: str) -> list[Object]:
    """The metadata of all objects of these kinds."""
    lists = (cluster.list(kind, namespace, accept=METADATA_ONLY) for kind in kinds)
    return _readable(await asyncio.gather(*lists, return_exceptions=True))


async def _called(
    cluster: Cluster, kinds: Sequence[str], name: str, namespace: str
) -> list[list[Object] | BaseException]:
    async def of_kind(kind: str) -> list[Object]:
        if namespace or not (await cluster.kind(kind)).namespaced:
            return list(filter(None, [await cluster.find(kind, name, namespace)]))
        return await cluster.list(kind, fields=f"metadata.name={name.replace(',', '')}")

    return await asyncio.gather(*map(of_kind, kinds), return_exceptions=True)


def _readable(results: list[list[Object] | BaseException]) -> list[Object]:
    """A role may cover only some kinds. That is an error only if it covers none."""
    failures = [result for result in results if isinstance(result, BaseException)]
    for failure in failures:
        if not (isinstance(failure, ApiError) and failure.status == 403) or len(failures) == len(results):
            raise failure
    return list(chain.from_iterable(result for result in results if isinstance(result, list)))


def _choose(name: str, found: list[Object]) -> Object:
    if len(found) == 1:
        return found[0]
    one_kind = len({obj["kind"] for obj in found}) == 1
    options = {
        ("" if one_kind else f"{label_of(o)} -n ") + o["metadata"].get("namespace", ""): o for o in found
    }
    question = t("There is more than one `{name}`. Which do you mean?", name=name)
    if (answer := ask(question, sorted(options), closed=True)) not in options:
        raise UserError(t("`{name}` is no longer there.", name=answer))
    return options[answer]
