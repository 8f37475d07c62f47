"""Finds the PersistentVolumeClaims that a change to another object deletes, or makes deletable.

A dry run does not show them: the StatefulSet controller and the garbage collector delete them afterwards.
"""

import re
from dataclasses import dataclass, field

from agent.cluster.client import METADATA_ONLY, Cluster
from agent.cluster.objects import Object, dig, name_of, owned_by
from agent.i18n import t

CLAIM_RESOURCE = "persistentvolumeclaims"
_MAX_LISTED_NAMES = 20


@dataclass(frozen=True)
class ClaimDeletions:
    immediate: set[str] = field(default_factory=set)
    """The claims that are deleted once the change is written."""
    deferred: set[str] = field(default_factory=set)
    """The claims that a later scale-down or deletion will delete because of the change."""

    @property
    def names(self) -> set[str]:
        return self.immediate | self.deferred

    def format_warnings(self) -> list[str]:
        warnings = []
        if self.immediate:
            warnings.append(
                t(
                    "This deletes the volume claims {names} and their data. Undo cannot restore them.",
                    names=format_names(self.immediate),
                )
            )
        if self.deferred:
            warnings.append(
                t(
                    "Scaling down or deleting the StatefulSet later can delete the volume claims {names} and their data.",
                    names=format_names(self.deferred),
                )
            )
        return warnings


def format_names(names: set[str]) -> str:
    ordered = sorted(names, key=lambda name: (len(name), name))
    text = ", ".join(f"`{name}`" for name in ordered[:_MAX_LISTED_NAMES])
    return text if len(names) <= _MAX_LISTED_NAMES else f"{text} (+{len(names) - _MAX_LISTED_NAMES})"


async def find_claim_deletions(cluster: Cluster, live: Object | None, after: Object | None) -> ClaimDeletions:
    """`live` is None for a creation and `after` for a deletion. Raises ApiError if the claims cannot be listed."""
    if after is None:
        assert live is not None
        return await _find_for_deletion(cluster, live)
    if after["kind"] == "StatefulSet":
        return await _find_for_stateful_set(cluster, live or {}, after)
    if after["kind"] == "HorizontalPodAutoscaler":
        return await _find_for_autoscaler(cluster, live or {}, after)
    return ClaimDeletions()


async def _find_for_deletion(cluster: Cluster, live: Object) -> ClaimDeletions:
    if live["kind"] == "Pod":  # A pod's own claims are its ephemeral volumes, which end with any pod.
        return ClaimDeletions()
    claims = await _list_claims(cluster, live)
    names = {name_of(claim) for claim in claims if owned_by(claim, live)}
    if _has_delete_policy(live, "whenDeleted"):
        names |= _get_claim_ordinals(live, claims).keys()
    return ClaimDeletions(immediate=names)


async def _find_for_stateful_set(cluster: Cluster, before: Object, after: Object) -> ClaimDeletions:
    sets_policy = any(
        _has_delete_policy(after, event) and not _has_delete_policy(before, event)
        for event in ("whenScaled", "whenDeleted")
    )
    old_range, new_range = _get_ordinal_range(before), _get_ordinal_range(after)
    scales_down = _has_delete_policy(after, "whenScaled") and (
        old_range.start < new_range.start or old_range.stop > new_range.stop
    )
    if not (sets_policy or scales_down):
        return ClaimDeletions()
    ordinals = _get_claim_ordinals(after, await _list_claims(cluster, after))
    immediate = {
        name
        for name, ordinal in ordinals.items()
        if scales_down and ordinal in old_range and ordinal not in new_range
    }
    return ClaimDeletions(immediate, ordinals.keys() - immediate if sets_policy else set())


async def _find_for_autoscaler(cluster: Cluster, before: Object, after: Object) -> ClaimDeletions:
    """An HPA scales its target down to `maxReplicas` at once, and to `minReplicas` when the load allows."""
    spec, old_spec = after["spec"], before.get("spec", {})
    target = spec["scaleTargetRef"]
    if target["kind"] != "StatefulSet":
        return ClaimDeletions()
    stateful_set = await cluster.find("statefulsets.apps", target["name"], after["metadata"]["namespace"])
    if not stateful_set or not _has_delete_policy(stateful_set, "whenScaled"):
        return ClaimDeletions()
    running = _get_ordinal_range(stateful_set)
    is_same_target = old_spec.get("scaleTargetRef") == target
    old_minimum = old_spec.get("minReplicas", 1) if is_same_target else len(running)
    over_maximum, newly_optional = (
        running[spec["maxReplicas"] :],
        running[spec.get("minReplicas", 1) : old_minimum],
    )
    ordinals = _get_claim_ordinals(stateful_set, await _list_claims(cluster, stateful_set))
    immediate = {name for name, ordinal in ordinals.items() if ordinal in over_maximum}
    return ClaimDeletions(
        immediate, {name for name, ordinal in ordinals.items() if ordinal in newly_optional} - immediate
    )


async def _list_claims(cluster: Cluster, obj: Object) -> list[Object]:
    claims = await cluster.list(CLAIM_RESOURCE, obj["metadata"]["namespace"], accept=METADATA_ONLY)
    return [claim for claim in claims if "deletionTimestamp" not in claim["metadata"]]


def _get_claim_ordinals(stateful_set: Object, claims: list[Object]) -> dict[str, int]:
    """The pod ordinal of each of `claims` that is named `TEMPLATE-STATEFULSET-ORDINAL`."""
    templates = dig(stateful_set, "spec", "volumeClaimTemplates", default=[])
    prefixes = {f"{name_of(template)}-{name_of(stateful_set)}" for template in templates}
    matches = (re.fullmatch(r"(.+)-(\d+)", name_of(claim)) for claim in claims)
    return {match[0]: int(match[2]) for match in matches if match and match[1] in prefixes}


def _get_ordinal_range(stateful_set: Object) -> range:
    start = dig(stateful_set, "spec", "ordinals", "start", default=0)
    return range(start, start + dig(stateful_set, "spec", "replicas", default=0))


def _has_delete_policy(stateful_set: Object, event: str) -> bool:
    return bool(dig(stateful_set, "spec", "persistentVolumeClaimRetentionPolicy", event) == "Delete")
