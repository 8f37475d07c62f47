"""Decides, when an edit is planned, whether its undo could work. Undo is offered only if it could."""

from agent.changes.config import ChangeSettings
from agent.changes.model import Planned
from agent.changes.privileges import gained
from agent.changes.volume_claims import CLAIM_RESOURCE
from agent.cluster.client import Cluster
from agent.cluster.kinds import Kind
from agent.cluster.objects import Object, dig
from agent.i18n import t


async def find_undo_obstacle(cluster: Cluster, planned: Planned, kind: Kind, settings: ChangeSettings) -> str:
    """Why the creation or edit `planned` cannot be undone, or an empty string. `cluster` has the bot's rights."""
    before, after = planned.before, planned.after
    assert after is not None
    if before is None:
        if kind.resource == CLAIM_RESOURCE:
            return t("deleting a volume claim deletes its data")
        subresource = "eviction" if kind.resource == "pods" else ""
        verb, namespace = "create" if subresource else "delete", after["metadata"]["namespace"]
        can_delete = await cluster.can(verb, kind.resource, namespace, subresource)
        return "" if can_delete else t("kubehand's account may not delete a {kind}", kind=kind.name)
    if after.get("immutable") and not before.get("immutable"):
        return t("the object becomes immutable")
    if gained(after, before):
        return t("kubehand never gives a privilege back")
    if kind.resource == CLAIM_RESOURCE and before["spec"] != after["spec"]:
        return t("a volume claim cannot shrink")
    if CLAIM_RESOURCE not in settings.deletable and _would_undo_delete_claims(before, after):
        return t("going back would delete volume claims")
    return ""


def _would_undo_delete_claims(before: Object, after: Object) -> bool:
    if not dig(before, "spec", "volumeClaimTemplates"):
        return False
    old, new = (
        dig(obj, "spec", "persistentVolumeClaimRetentionPolicy", default={}) for obj in (before, after)
    )
    is_scale_up = after["spec"]["replicas"] > before["spec"]["replicas"]
    restores_deletion = any(policy == "Delete" != new.get(key) for key, policy in old.items())
    return restores_deletion or (is_scale_up and old.get("whenScaled") == "Delete")
