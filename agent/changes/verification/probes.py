"""How an edit of a probe limits what ready pods show."""

from collections.abc import Iterator

from agent.changes.verification.check import CheckContext
from agent.cluster.objects import Object
from agent.cluster.workloads import containers, pod_spec
from agent.i18n import t


def get_liveness_window_seconds(context: CheckContext) -> float:
    """How long a new or edited liveness probe can fail before the kubelet restarts its container."""
    windows = [
        new.get("initialDelaySeconds", 0) + new["periodSeconds"] * (new["failureThreshold"] + 1)
        for _, old, new in _pair_probes(context, "livenessProbe")
        if new and new != old
    ]
    return float(max(windows, default=0))


def describe_removed_readiness_probe(context: CheckContext) -> str:
    """A pod with no readiness probe is always ready, so removing a failing one repairs nothing."""
    names = [name for name, old, new in _pair_probes(context, "readinessProbe") if old and not new]
    if not (names and context.baseline.unready_pod_uids):
        return ""
    return t(
        "Pods were not ready, and `{name}` has lost its readiness probe, so ready shows nothing.",
        name=names[0],
    )


def _pair_probes(context: CheckContext, key: str) -> Iterator[tuple[str, Object | None, Object | None]]:
    """Each container's name, and its probe `key` before and after the change."""
    old_probes = {each["name"]: each.get(key) for each in containers(pod_spec(context.before or {}))}
    for container in containers(pod_spec(context.planned_object)):
        yield container["name"], old_probes.get(container["name"]), container.get(key)
