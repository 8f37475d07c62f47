"""Returns the fields that a change wrote to the tools that apply the object on the server side.

The API server records a manager for each field in `metadata.managedFields`. A patch moves the fields
that it changes to the manager `kubehand`. Helm 4 and `kubectl apply --server-side` then fail with a
conflict when they set one of those fields to another value. No patch can avoid that move, so a second
patch, of `managedFields` alone, reverses it:

- Each applier gets back the fields that it had. Its next apply sets or removes them.
- A field that the change added has no manager, so the next apply keeps it unless the manifest sets it.
- A field that replaced an applier's field, as `value` replaces `valueFrom`, goes to that applier.
  Otherwise the next apply would set both, which is invalid.
"""

import asyncio

from agent.cluster.client import Cluster
from agent.cluster.connection import ApiError
from agent.cluster.managed_fields import (
    FieldPath,
    decode_fields,
    encode_fields,
    get_entries,
    get_existing_prefix,
)
from agent.cluster.objects import Object, name_of
from agent.cluster.views import STAMP
from agent.cluster.writer import FIELD_MANAGER, Writer

_MAX_ATTEMPTS = 10
_RETRY_DELAY_SECONDS = 0.1
_STAMP_KEY = f"f:{STAMP}"
_STAMP_PATH = ("f:metadata", "f:annotations", _STAMP_KEY)
# A diagnosis reads from `managedFields` who last wrote these sections, and when. The bot's entry keeps
# `_STAMP_KEY` under each one that it wrote. No such field can exist there, so it never conflicts.
_ATTRIBUTED_SECTIONS = (("f:data",), ("f:spec",), ("f:spec", "f:template"))


async def release_fields(cluster: Cluster, written: Object, previous: Object | None) -> None:
    """Make the bot's fields in `written` free of conflicts. Repeating it changes nothing.

    `previous` is the object just before the write. If it is None, as after a crash, the fields are left
    with no manager. Raises ApiError if the patch is refused, or still fails after `_MAX_ATTEMPTS`.
    """
    group = written["apiVersion"].rpartition("/")[0]
    kind = await cluster.kind(f"{written['kind']}.{group}".rstrip("."))
    name, namespace = name_of(written), written["metadata"]["namespace"]
    current: Object | None = written
    for attempt in range(_MAX_ATTEMPTS):
        try:
            if attempt:
                await asyncio.sleep(_RETRY_DELAY_SECONDS * attempt)
                current = await cluster.find(kind.resource, name, namespace)
            if current is None or current["metadata"]["uid"] != written["metadata"]["uid"]:
                return
            if entries := _compute_entries(current, previous):
                metadata = {
                    "resourceVersion": current["metadata"]["resourceVersion"],
                    "managedFields": entries,
                }
                await Writer(cluster, dry_run=False).patch(
                    kind, namespace, name, {"metadata": metadata}, "merge"
                )
            return
        except ApiError as error:
            if not (error.status == 409 or error.passing) or attempt == _MAX_ATTEMPTS - 1:
                raise


def _compute_entries(current: Object, previous: Object | None) -> list[Object] | None:
    """The new `managedFields` of `current`, or None if they need no patch."""
    old_appliers, appliers = _get_appliers(previous), _get_appliers(current)
    own_entries = _get_own_entries(current)
    if not (old_appliers or appliers) or not own_entries:
        return None
    own_paths = {path for entry in own_entries for path in decode_fields(entry)}
    written_paths = {path for path in own_paths if path[-1] != _STAMP_KEY}
    kept_paths = own_paths - written_paths
    for section in _ATTRIBUTED_SECTIONS:
        if any(_is_descendant(path, section) for path in written_paths):
            kept_paths.add((*section, _STAMP_KEY))
    is_restored = False
    for manager, old_entry in old_appliers.items():
        entry = appliers.get(manager)
        if entry and entry.get("time") != old_entry.get("time"):
            continue  # It has applied again since the write, so its entry is current.
        paths = decode_fields(old_entry)
        lost_paths = paths - decode_fields(entry or {})
        if lost_paths:
            paths |= _find_replacements(lost_paths, written_paths, previous, current)
            appliers[manager] = old_entry | {"fieldsV1": encode_fields(paths)}
            is_restored = True
    if not (written_paths or is_restored):
        return None
    other_entries = [e for e in get_entries(current) if e not in own_entries and not _is_applier(e)]
    own_entry = own_entries[-1] | {"fieldsV1": encode_fields(kept_paths | {_STAMP_PATH})}
    return [*appliers.values(), *other_entries, own_entry]


def _find_replacements(
    lost_paths: set[FieldPath], written_paths: set[FieldPath], previous: Object | None, current: Object
) -> set[FieldPath]:
    """The `written_paths` added to an object or list from which the write removed one of `lost_paths`.

    A changed `type` counts as a removal, since it selects which of its sibling fields are valid.
    """
    parents = {path[:-1] for path in lost_paths if path[-1] == "f:type"}
    parents |= {prefix for path in lost_paths if (prefix := get_existing_prefix(current, path)) != path}
    return {
        path
        for path in written_paths
        if (prefix := get_existing_prefix(previous, path)) != path and prefix in parents
    }


def _is_descendant(path: FieldPath, ancestor: FieldPath) -> bool:
    return len(path) > len(ancestor) and path[: len(ancestor)] == ancestor


def _is_applier(entry: Object) -> bool:
    return entry.get("operation") == "Apply" and not entry.get("subresource")


def _get_appliers(obj: Object | None) -> dict[str, Object]:
    return {entry.get("manager", ""): entry for entry in get_entries(obj) if _is_applier(entry)}


def _get_own_entries(obj: Object) -> list[Object]:
    """The bot has one entry for each API version in which it wrote."""
    return [
        e for e in get_entries(obj) if e.get("manager") == FIELD_MANAGER and e.get("operation") == "Update"
    ]
