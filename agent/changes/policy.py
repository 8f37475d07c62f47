"""What is refused outright, whoever would approve it. It judges the dry run's result, never a patch's text."""

import re

from agent.changes.config import ChangeSettings
from agent.changes.deletions import JOB_RESOURCE, describe_job_deletions
from agent.changes.model import Create, Delete, Edit, ObjectEdit, Patch, Planned, Revert, Rollback
from agent.changes.privileges import gained, loosened, templates
from agent.changes.volume_claims import CLAIM_RESOURCE, format_names
from agent.cluster.kinds import Kind
from agent.cluster.objects import Object, dig
from agent.cluster.workloads import containers
from agent.errors import UserError
from agent.i18n import t
from agent.redaction import MASK

MAX_EDIT_BYTES = 256_000
_NEVER = ("secrets", "serviceaccounts")
_HOST = r"(?:[A-Za-z0-9](?:[A-Za-z0-9.-]*[A-Za-z0-9])?|\[[0-9A-Fa-f:]+\])(?::\d+)?"
_WORD = r"[a-z0-9]++(?:(?:[._]|__|-++)[a-z0-9]++)*+"
_IMAGE = re.compile(
    rf"(?:{_HOST}/)?{_WORD}(?:/{_WORD})*+(?::\w[\w.-]{{0,127}})?(?:@sha(?:256:[0-9a-f]{{64}}|512:[0-9a-f]{{128}}))?",
    re.ASCII,
)


class Refused(UserError):
    pass


def check_text(edit: Edit) -> None:
    if isinstance(edit, Revert):
        return
    operations = edit.patch if isinstance(edit, Patch) and isinstance(edit.patch, list) else []
    # The others could copy a masked value to where it shows, or confirm a guess at one.
    if any(operation.get("op") not in ("add", "replace", "remove") for operation in operations):
        raise Refused(t("A JSON patch may only add, replace and remove."))
    text = edit.model_dump_json()
    if len(text) > MAX_EDIT_BYTES:
        raise Refused(t("One edit may hold at most {size} kB.", size=MAX_EDIT_BYTES // 1000))
    if MASK in text:
        raise Refused(
            t(
                "This change contains {mask}, which stands for a hidden credential and would overwrite the real "
                "value. Keep credentials in a Secret and refer to it.",
                mask=MASK,
            )
        )


def check_target(edit: ObjectEdit, kind: Kind, settings: ChangeSettings) -> None:
    if kind.resource in _NEVER or kind.group == "rbac.authorization.k8s.io" or not kind.namespaced:
        raise Refused(t("kubehand never changes a {kind}.", kind=kind.name))
    if settings.is_protected(edit.namespace):
        raise Refused(
            t("`{namespace}` is a system namespace: nothing in it may be changed.", namespace=edit.namespace)
        )
    setting = "deletable" if isinstance(edit, Delete) and not edit.created_by else "writable"
    if kind.resource not in getattr(settings, setting):
        raise Refused(_describe_unlisted_kind(kind.resource, setting))


def check_side_effects(planned: Planned, settings: ChangeSettings) -> None:
    """Refuse an edit that makes a controller delete claims or Jobs, unless `settings.deletable` lists them."""
    effects = {}
    if planned.deleted_claims:
        effects[CLAIM_RESOURCE] = t(
            "That can delete the volume claims {names} and their data.",
            names=format_names(planned.deleted_claims),
        )
    if planned.before and planned.after:
        effects[JOB_RESOURCE] = " ".join(describe_job_deletions(planned.before, planned.after))
    for resource, effect in effects.items():
        if effect and resource not in settings.deletable:
            raise Refused(f"{effect} {_describe_unlisted_kind(resource, 'deletable')}")


def _describe_unlisted_kind(resource: str, setting: str) -> str:
    return t("`{kind}` is not in the setting `changes.{setting}`.", kind=resource, setting=setting)


def check_result(planned: Planned, label: str) -> None:
    before, after = planned.before, planned.after
    if any(map(_is_kubehand, filter(None, (before, after)))):
        raise Refused(t("`{target}` is part of kubehand itself. Change it with Helm.", target=label))
    if after is None:
        return
    if before == after:
        raise Refused(t("`{target}` is already like that, so there is nothing to change.", target=label))
    # A made-up owner gets an object deleted by the garbage collector, and a finalizer guards a deletion.
    # The API server adds its own finalizer to a new volume claim, so a creation is judged by its manifest.
    written = planned.edit.manifest if isinstance(planned.edit, Create) else after
    for key in ("ownerReferences", "finalizers"):
        if dig(before, "metadata", key) != (dig(written, "metadata", key) or None):
            raise Refused(
                t("kubehand never changes `{field}`, which decides when an object is deleted.", field=key)
            )
    # Hardening often breaks pods, and there must be a way back. The card warns instead.
    going_back = isinstance(planned.edit, Rollback | Revert)
    if wider := gained(before, after) + ([] if going_back else loosened(before, after)):
        message = t(
            "That would widen the privileges of `{target}`: {what}.", target=label, what="; ".join(wider)
        )
        raise Refused(message)
    for image in images(after) - images(before or {}):
        if len(image) > 512 or not _IMAGE.fullmatch(image):
            raise Refused(t("`{image}` is not an image reference such as `registry/app:1.2`.", image=image))


def images(obj: Object) -> set[str]:
    return {c.get("image", "") for template in templates(obj) for c in containers(template["spec"])}


def _is_kubehand(obj: Object) -> bool:
    labels = dig(obj, "metadata", "labels", default={})
    return "kubehand" in (labels.get("app.kubernetes.io/name"), labels.get("app.kubernetes.io/part-of"))
