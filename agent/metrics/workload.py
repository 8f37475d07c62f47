"""One workload's CPU, memory and restarts, from cAdvisor and kube-state-metrics.

There is one line for each container name, at its highest pod. That stays readable with any number of
replicas, runs on through a rollout, and is the figure to hold against a limit.
"""

import asyncio
from dataclasses import replace
from itertools import accumulate

from agent.cluster.client import METADATA_ONLY, Cluster
from agent.cluster.objects import Object, dig, label_of, name_of, owned_by, selector_text
from agent.errors import UserError
from agent.i18n import t
from agent.metrics.chart import Panel
from agent.metrics.prometheus import Prometheus
from agent.metrics.promql import quoted
from agent.metrics.series import Period, Series, cores, mebibytes

# Kubernetes cuts a generated name's prefix to this length, and adds five of these characters.
_LONGEST_PREFIX = 58
_RANDOM = "[bcdfghjklmnpqrstvwxz2456789]{5}"
# These queries are simple, but name every revision's pods several times.
_LONGEST_QUERY = 500_000
_RATE_SECONDS = 120
_MISSED_SCRAPES_SECONDS = 600


async def panels_of(
    prometheus: Prometheus, cluster: Cluster, workload: Object, period: Period
) -> list[Panel]:
    """CPU, memory and restarts, in that order."""
    pods = await _pod_names(cluster, workload)
    namespace = f"{prometheus.settings.namespace_label}={quoted(workload['metadata']['namespace'])}"
    # cAdvisor also reports each pod as a whole, and its sandbox.
    mine = f'{namespace},pod=~{quoted(pods)},container!="",container!="POD"'
    step = period.step

    async def by_container(query: str) -> dict[str, Series]:
        found = await prometheus.query(query, cluster.scope, period, longest=_LONGEST_QUERY)
        return {series.labels.get("container", ""): series for series in found}

    used = f"container_memory_working_set_bytes{{{mine}}}"
    cpu, memory, limits, restarts = await asyncio.gather(
        by_container(
            f"max by (container) (rate(container_cpu_usage_seconds_total{{{mine}}}[{step + _RATE_SECONDS}s]))"
        ),
        # The peak of each step, since a short spike is what gets a container killed.
        by_container(f"max by (container) (max_over_time({used}[{step}s]) or {used}) / 2^20"),
        by_container(
            f'(max by (container) (kube_pod_container_resource_limits{{{mine},resource="memory"}})'
            f" or max by (container) (container_spec_memory_limit_bytes{{{mine}}} > 0)) / 2^20"
        ),
        by_container(_new_restarts(mine, namespace, step)),
    )
    return [
        Panel("CPU, highest pod", cpu, format=cores),
        Panel("Memory, highest pod" + (" (dashed: limit)" if limits else ""), memory, limits, mebibytes),
        Panel(
            "Restarts, all pods", {name: _running_total(one) for name, one in restarts.items()}, style="count"
        ),
    ]


def _new_restarts(mine: str, namespace: str, step: int) -> str:
    """The restarts in each step, as whole numbers. `increase` would extrapolate, and miss a new pod's first."""
    window = step + _MISSED_SCRAPES_SECONDS
    counter = f"kube_pod_container_status_restarts_total{{{mine}}}[{window}s]"
    now, before = (
        f"max by (pod, container) (last_over_time({counter}{when}))" for when in ("", f" offset {step}s")
    )
    young = f"time() - last_over_time(kube_pod_created{{{namespace}}}[{window}s]) < {window}"
    return f"sum by (container) (clamp_min({now} - {before}, 0) or ({now} and on (pod) {young}) or {now} * 0)"


def _running_total(series: Series) -> Series:
    times, counts = zip(*series.points, strict=True)
    return replace(series, points=list(zip(times, accumulate(counts), strict=True)))


async def _pod_names(cluster: Cluster, workload: Object) -> str:
    """A regular expression for its pods, past and present. `checkout-.*` would take in `checkout-db`'s."""
    name = name_of(workload)
    match workload["kind"]:
        case "Pod":
            return _literal(name)
        case "StatefulSet":
            return f"{_literal(name)}-[0-9]+"
        case "Job" if dig(workload, "spec", "completionMode") == "Indexed":
            return f"{_literal(name)}-[0-9]+-{_RANDOM}"
        case "DaemonSet" | "Job" | "ReplicaSet":
            owners = [name]
        case "Deployment":
            selector = selector_text(workload["spec"]["selector"])
            owners = await _children(cluster, workload, "replicasets.apps", selector)
        case "CronJob":
            # Its Jobs are soon deleted, but are named after the minute for which they were scheduled.
            owners = [f"{name}-{'#' * 8}", *await _children(cluster, workload, "jobs.batch", "")]
        case _:
            raise UserError(
                t("`{name}` runs no containers. Name a workload or a pod.", name=label_of(workload))
            )
    prefixes = (_literal(f"{owner}-"[:_LONGEST_PREFIX]).replace("#", "[0-9]") for owner in owners)
    return f"({'|'.join(prefixes)}){_RANDOM}"


async def _children(cluster: Cluster, owner: Object, kind: str, selector: str) -> list[str]:
    found = await cluster.list(kind, owner["metadata"]["namespace"], labels=selector, accept=METADATA_ONLY)
    return [name_of(child) for child in found if owned_by(child, owner)]


def _literal(name: str) -> str:
    return name.replace(".", "[.]")
