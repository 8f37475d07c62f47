"""What an edit would do: the live object against the result of a server-side dry run.

That shows defaulting, webhooks and any list that a merge would replace. Bookkeeping is left out of
both sides, and the write is later computed from these two sides alone, so nothing that the diff
hides can reach the cluster.
"""

import asyncio
from copy import deepcopy
from dataclasses import dataclass

from agent.changes import diff, policy
from agent.changes.config import ChangeSettings
from agent.changes.deletions import describe_disruption_budgets
from agent.changes.hidden_values import find_changed_hidden_fields
from agent.changes.line_merge import MergeConflictError, merge_lines
from agent.changes.model import Call, Create, Delete, Edit, ObjectEdit, Patch, Planned, Revert, Rollback, Step
from agent.changes.privileges import find_new_secrets
from agent.changes.reversibility import find_undo_obstacle
from agent.changes.volume_claims import find_claim_deletions
from agent.changes.warnings import warnings_for
from agent.cluster.client import Cluster
from agent.cluster.connection import ApiError
from agent.cluster.differences import differences, format_path, merge_patch, reverted, value_at
from agent.cluster.kinds import Kind
from agent.cluster.objects import Object, dig
from agent.cluster.views import CREATED_BY, to_yaml, without_bookkeeping
from agent.cluster.workloads import revisions_of
from agent.cluster.writer import EvictionBlockedError, Writer, Written
from agent.errors import UserError
from agent.i18n import t
from agent.redaction import Redactor, redact

CONFLICT_RETRIES = 10
_JOB_UID_LABELS = ("controller-uid", "batch.kubernetes.io/controller-uid")


@dataclass
class Plan:
    planned: Planned
    kind: Kind
    live: Object | None
    warnings: list[str]
    """About the deleted claims, then the API server's own."""

    def same_as(self, approved: Planned) -> bool:
        now = self.planned
        if now.uid != approved.uid:
            return False
        return now.after is None or _by_path(now) == _by_path(approved)


def _by_path(planned: Planned) -> dict[tuple[str, ...], object]:
    return {d.path: (d.before, d.after) for d in differences(planned.before, planned.after)}


async def plan(cluster: Cluster, writer: Writer, edit: ObjectEdit, settings: ChangeSettings) -> Plan:
    kind = await cluster.kind(edit.kind)
    policy.check_target(edit, kind, settings)
    for retries_left in reversed(range(CONFLICT_RETRIES)):
        live = (
            None if isinstance(edit, Create) else await cluster.get(kind.resource, edit.name, edit.namespace)
        )
        try:
            result, warnings = await _dry_run(cluster, writer, kind, edit, live)
            break
        except ApiError as error:
            # Pod churn moves the version between the read and the dry run.
            if error.status != 409 or live is None or not retries_left:
                redactor = Redactor()
                redactor.learn(live)
                raise ApiError(error.status, redactor.text(str(error))) from None
    planned = Planned(
        edit=edit,
        uid=dig(live, "metadata", "uid", default=""),
        before=live and _editable(live),
        after=None if isinstance(edit, Delete) else _without_generated(_editable(result), live, edit),
    )
    policy.check_result(planned, f"{kind.name.lower()}/{edit.name}")
    claim_deletions = await find_claim_deletions(cluster, live, planned.after)
    planned.deleted_claims = claim_deletions.names
    policy.check_side_effects(planned, settings)
    return Plan(planned, kind, live, [*claim_deletions.format_warnings(), *warnings])


async def _dry_run(
    cluster: Cluster, writer: Writer, kind: Kind, edit: ObjectEdit, live: Object | None
) -> Written:
    if isinstance(edit, Create):
        metadata = (edit.manifest.get("metadata") or {}) | {"name": edit.name, "namespace": edit.namespace}
        manifest = edit.manifest | {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata}
        return await writer.create(kind, edit.namespace, manifest)
    assert live is not None
    if isinstance(edit, Delete):
        if edit.created_by and dig(live, "metadata", "annotations", CREATED_BY) != edit.created_by:
            raise _build_recreated_error(edit)
        try:
            return await writer.delete(kind, edit.namespace, edit.name, live["metadata"]["uid"])
        except EvictionBlockedError as error:
            raise policy.Refused(
                " ".join([str(error), *await describe_disruption_budgets(cluster, live)])
            ) from error
    if isinstance(edit, Patch):
        patch, patch_type = edit.patch, edit.patch_type
    else:
        patch, patch_type = merge_patch(_editable(live), await _restored(cluster, edit, live)), "merge"
    version = live["metadata"]["resourceVersion"]
    if isinstance(patch, list):
        patch = [*patch, {"op": "add", "path": "/metadata/resourceVersion", "value": version}]
        return await writer.patch(kind, edit.namespace, edit.name, patch, "json")
    if patch_type == "json" or not isinstance(patch.get("metadata", {}), dict):
        raise UserError(t("A JSON patch is a list of operations. Any other patch is part of the object."))
    patch = patch | {"metadata": patch.get("metadata", {}) | {"resourceVersion": version}}
    try:
        return await writer.patch(kind, edit.namespace, edit.name, patch, patch_type)
    except ApiError as error:
        if error.status != 415:  # Custom resources have no strategic merge.
            raise
    return await writer.patch(kind, edit.namespace, edit.name, patch, "merge")


async def _restored(cluster: Cluster, edit: Rollback | Revert, live: Object) -> Object:
    current = _editable(live)
    if isinstance(edit, Revert):
        if live["metadata"]["uid"] != edit.uid:
            raise _build_recreated_error(edit)
        restored = dict(reverted(current, edit.before, edit.after))
        if live["kind"] == "ConfigMap":
            restored["data"] = await asyncio.to_thread(_revert_config_map_data, current, edit) or None
        return restored
    for revision in await revisions_of(cluster, live):
        if revision.number == edit.revision:
            return current | {"spec": current["spec"] | {"template": revision.template}}
    raise UserError(
        t("`{name}` has no revision {number}. See `history {name}`.", name=edit.name, number=edit.revision)
    )


def _build_recreated_error(edit: ObjectEdit) -> policy.Refused:
    return policy.Refused(t("`{name}` was recreated since, so that change cannot be undone.", name=edit.name))


def _revert_config_map_data(current: Object, edit: Revert) -> Object:
    """The `data` of `current`, with only the lines that differ between the two sides of `edit` restored."""
    before, after, data = (obj.get("data", {}) for obj in (edit.before, edit.after, current))
    merged = {}
    for key in data | before:
        try:
            merged[key] = merge_lines(after.get(key), before.get(key), data.get(key))
        except MergeConflictError:
            raise policy.Refused(
                t(
                    "The same lines of `{key}` in `{name}` were edited after that change, and an undo would "
                    "overwrite that edit. Patch the value instead.",
                    key=key,
                    name=edit.name,
                )
            ) from None
    return {key: value for key, value in merged.items() if value is not None}


def _editable(obj: Object) -> Object:
    editable = deepcopy(without_bookkeeping({key: value for key, value in obj.items() if key != "status"}))
    editable["metadata"].pop("creationTimestamp", None)
    return editable


def _without_generated(result: Object, live: Object | None, edit: ObjectEdit) -> Object:
    """Values that the server makes up differ in each dry run, and the real write must get its own."""
    spec = result.get("spec", {})
    if (
        (result["apiVersion"], result["kind"]) == ("batch/v1", "Job")
        and not live
        and not spec.get("manualSelector")
    ):
        spec.pop("selector", None)
        for holder in (result, spec["template"]):
            for label in _JOB_UID_LABELS:
                dig(holder, "metadata", "labels", default={}).pop(label, None)
    if (result["apiVersion"], result["kind"]) == ("v1", "Service"):
        chosen = edit.model_dump_json() + str(live and live["spec"])
        holders = [
            (spec, "clusterIP"),
            (spec, "healthCheckNodePort"),
            *((p, "nodePort") for p in spec.get("ports", [])),
        ]
        for holder, key in holders:
            if key in holder and not (key in chosen and str(holder[key]) in chosen):
                del holder[key]
        if "clusterIP" not in spec:
            spec.pop("clusterIPs", None)
    return result


async def prepare(
    cluster: Cluster, writer: Writer, edit: Edit, settings: ChangeSettings
) -> tuple[Planned, Step]:
    """Plan an edit and describe it for an approver."""
    policy.check_text(edit)
    if isinstance(edit, Call):
        if Redactor().data(edit.arguments) != edit.arguments:
            raise _hidden_text()
        shown = diff.render(None, {"arguments": edit.arguments})
        return Planned(edit=edit), Step(
            action="call", target=f"{edit.server}/{edit.tool}", namespace="", diff=shown
        )
    made = await plan(cluster, writer, edit, settings)
    planned = made.planned
    shown, hidden = await asyncio.to_thread(_masked_diff, planned)
    warnings = [*made.warnings, *hidden, *await warnings_for(cluster, planned, made.live)]
    own_cluster = cluster.drop_impersonation()
    if obstacle := planned.after and await find_undo_obstacle(own_cluster, planned, made.kind, settings):
        warnings.append(t("This cannot be undone: {obstacle}.", obstacle=obstacle))
    step = Step(
        action=edit.action,
        target=f"{made.kind.name.lower()}/{edit.name}",
        namespace=edit.namespace,
        diff=shown,
        fields=[d.where for d in differences(planned.before, planned.after)]
        if planned.before and planned.after
        else [],
        warnings=[redact(warning) for warning in dict.fromkeys(warnings)],
        is_reversible=bool(planned.after and not obstacle),
        # A rollback or an undo returns a Secret that the pod has had.
        gains_secret=isinstance(edit, Patch | Create)
        and bool(find_new_secrets(planned.before, planned.after)),
    )
    return planned, step


def _masked_diff(planned: Planned) -> tuple[str, list[str]]:
    """The diff with credentials masked, and a warning for each change that the mask would hide."""
    if planned.after is None:
        assert planned.before is not None
        identity = {key: planned.before["metadata"][key] for key in ("name", "namespace")}
        return diff.render({"kind": planned.before["kind"], "metadata": identity}, None), []
    before, after = Redactor().data([planned.before, planned.after])
    changed = differences(planned.before, planned.after)
    masked = [d for d in changed if d.after is not None and value_at(after, d.path) != d.after]
    # Only a value that the object had before may go unread. Anything else could hide behind the mask.
    if not isinstance(planned.edit, Rollback | Revert):
        for difference in masked:
            visible = {*_lines(value_at(after, difference.path)), *_lines(difference.before)}
            if not visible.issuperset(_lines(difference.after)):
                raise _hidden_text()
    hidden_paths = find_changed_hidden_fields(planned.before, before, planned.after, after)
    hidden_paths += [d.path for d in changed if value_at(before, d.path) == value_at(after, d.path)]
    fields = list(dict.fromkeys(map(format_path, hidden_paths)))
    warnings = [
        t("A hidden value changes in `{field}`. It is a credential, so the diff masks it.", field=field)
        for field in fields
    ]
    return diff.render(before, after) or "\n".join(f"~ {field}" for field in fields), warnings


def _lines(value: object) -> list[str]:
    return (value if isinstance(value, str) else to_yaml(value)).splitlines()


def _hidden_text() -> policy.Refused:
    return policy.Refused(
        t(
            "This change holds what looks like a credential, which no card may show. Refer to a Secret instead."
        )
    )
