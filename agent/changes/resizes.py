"""Warns when a change replaces a pod that was resized in place. Its replacement gets the template's resources.

A resize is recognised by the pod's `managedFields` entry for the `resize` subresource. Comparing the pod with
its template would also report the values that a LimitRange or a webhook sets on every new pod.
"""

import json
from collections import defaultdict
from collections.abc import Iterator

from agent.cluster.client import Cluster
from agent.cluster.connection import ApiError
from agent.cluster.managed_fields import decode_fields, get_entries
from agent.cluster.objects import Object, dig, name_of
from agent.cluster.quantities import quantity
from agent.cluster.workloads import ROLLING_KINDS, containers, pod_spec, pods_of
from agent.i18n import t


async def describe_lost_resizes(cluster: Cluster, live: Object | None, after: Object | None) -> list[str]:
    """`after` is None for a deletion."""
    try:
        pods, workload = await _find_replaced_pods(cluster, live, after) if live else ([], None)
    except ApiError as error:
        return [t("Could not check for pods that were resized in place: {cause}", cause=error)]
    pod_names = defaultdict(list)
    for pod in pods:
        for loss in _compare_resources(pod, workload or {}):
            pod_names[loss].append(name_of(pod))
    return [
        t(
            "`{pod}` was resized in place to `{field}: {resized}` in container `{container}`. "
            "New pods get {value} from the template.",
            pod=names[0],
            container=container,
            field=field,
            resized=resized,
            value=f"`{value}`" if value else t("no value"),
        )
        for (container, field, resized, value), names in pod_names.items()
    ]


async def _find_replaced_pods(
    cluster: Cluster, live: Object, after: Object | None
) -> tuple[list[Object], Object | None]:
    """The pods that the change replaces, and the workload whose template their replacements use."""
    if after is not None:
        if live["kind"] in ROLLING_KINDS and dig(live, "spec", "template") != dig(after, "spec", "template"):
            return await pods_of(cluster, live), after
    elif live["kind"] == "Pod" and any(_iterate_resized_fields(live)):
        for owner in dig(live, "metadata", "ownerReferences", default=[]):
            if owner.get("controller") and owner["apiVersion"] == "apps/v1":
                return [live], await cluster.find(
                    f"{owner['kind']}.apps", owner["name"], live["metadata"]["namespace"]
                )
    return [], None


def _compare_resources(pod: Object, workload: Object) -> Iterator[tuple[str, str, str, str | None]]:
    """(container, field, resized value, template value) for each resized field in which the two differ."""
    running, planned = (
        {c["name"]: c.get("resources", {}) for c in containers(pod_spec(obj))} for obj in (pod, workload)
    )
    for container, side, resource in sorted(set(_iterate_resized_fields(pod))):
        resized = dig(running, container, side, resource)
        # A request that the template omits defaults to the limit.
        value = dig(planned, container, side, resource) or dig(planned, container, "limits", resource)
        if resized and container in planned and (not value or quantity(value) != quantity(resized)):
            yield container, f"{side}.{resource}", resized, value


def _iterate_resized_fields(pod: Object) -> Iterator[tuple[str, str, str]]:
    """(container, `requests` or `limits`, resource) for each value written through the `resize` subresource."""
    for entry in get_entries(pod):
        if entry.get("subresource") != "resize":
            continue
        for path in decode_fields(entry):
            match path:
                case ("f:spec", _, key, "f:resources", side, resource) if key.startswith("k:"):
                    yield json.loads(key[2:])["name"], side[2:], resource[2:]
