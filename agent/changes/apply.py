"""Writes an approved change, once.

Each edit is planned again and must give the diff that was approved. The write carries the version
that this plan saw as a precondition, and stamps the change's ID on the object in the same request.
After a crash or a lost response, the stamp says whether the write happened. Before the write is
recorded, `field_ownership.py` returns its fields to Helm or any other server-side applier.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from agent.changes.config import ChangeSettings
from agent.changes.field_ownership import release_fields
from agent.changes.ledger import Ledger
from agent.changes.model import Call, Change, Create, Delete, Planned, Step
from agent.changes.plan import CONFLICT_RETRIES, Plan, plan
from agent.changes.volume_claims import format_names
from agent.cluster.client import Cluster
from agent.cluster.connection import ApiError
from agent.cluster.differences import merge_patch
from agent.cluster.objects import Object, dig
from agent.cluster.views import CREATED_BY, STAMP
from agent.cluster.workloads import CHANGE_CAUSE, ROLLING_KINDS
from agent.cluster.writer import Writer
from agent.errors import UserError
from agent.i18n import t
from agent.redaction import redact
from agent.storage.locks import Locks

CallOut = Callable[[str, str, dict[str, Any]], Awaitable[str]]
"""Runs another system's tool: (server, tool, arguments) to its result. A UserError is a known failure."""

_STAMPS_KEPT = 10
_CALL_SECONDS = 120


class Stale(UserError):
    """The object is no longer what the approver saw."""


class Applier:
    def __init__(
        self,
        change: Change,
        own: Cluster,
        ledger: Ledger,
        locks: Locks,
        settings: ChangeSettings,
        call_out: CallOut,
    ) -> None:
        assert change.status == "approved" and change.approved_scope is not None
        self._change = change
        self._cluster = own.within(change.approved_scope)
        self._as_bot = own.within(change.scope).drop_impersonation()
        self._ledger = ledger
        self._locks = locks
        self._settings = settings
        self._call_out = call_out

    async def recover(self, approved: list[Planned]) -> None:
        """Find out what became of a write whose outcome was never recorded."""
        for step, planned in zip(self._change.steps, approved, strict=True):
            if step.state != "writing":
                continue
            if isinstance(planned.edit, Call):
                raise UserError(
                    t("The call was sent, but its outcome is unknown. It will not be sent again.")
                )
            await self._recover_write(step, planned)

    async def apply(self, approved: list[Planned]) -> None:
        left = [(s, p) for s, p in zip(self._change.steps, approved, strict=True) if not s.written]
        if len(left) > 1:  # Write none of a plan if any of it is stale.
            for _, planned in left:
                if not isinstance(planned.edit, Call):
                    await self._replan(planned)
        for step, planned in left:
            if isinstance(edit := planned.edit, Call):
                await self._call(step, edit)
            else:
                async with self._locks.hold(f"object:{step.namespace}/{step.target}"):
                    await self._write(step, planned)

    async def _replan(self, approved: Planned) -> Plan:
        edit = approved.edit
        assert not isinstance(edit, Call)
        try:
            fresh = await plan(self._cluster, Writer(self._cluster, dry_run=True), edit, self._settings)
        except UserError as error:
            if isinstance(error, ApiError) and (error.passing or error.status in (401, 403)):
                raise
            raise Stale(str(error)) from error
        if fresh.planned.uid != approved.uid:
            raise Stale(t("`{name}` was deleted and created again while this waited.", name=edit.name))
        if not fresh.same_as(approved):
            raise Stale(t("Someone changed the same fields of `{name}` while this waited.", name=edit.name))
        if unapproved_claims := fresh.planned.deleted_claims - approved.deleted_claims:
            raise Stale(
                t(
                    "It can now delete the volume claims {names}, which the card did not name.",
                    names=format_names(unapproved_claims),
                )
            )
        return fresh

    async def _write(self, step: Step, approved: Planned) -> None:
        for retries_left in reversed(range(CONFLICT_RETRIES)):
            try:
                fresh = await self._replan(approved)
            except Stale:
                # A request that timed out earlier can land late, and looks like someone else's edit.
                if step.state == "writing" and await self._recover_write(step, approved):
                    return
                raise
            if step.state != "writing":
                await self._record(step, "writing")
            try:
                written = await self._send(fresh)
                break
            except ApiError as error:
                if error.status != 409 or not retries_left:
                    raise
        if approved.before and approved.after:
            await self._release_fields(step, written, fresh.live)
        await self._record(step, "written")
        with suppress(UserError):  # The Event is a courtesy. The ledger is the record.
            await self._leave_event(step, fresh, written)

    async def _send(self, fresh: Plan) -> Object:
        edit, before, after = fresh.planned.edit, fresh.planned.before, fresh.planned.after
        assert not isinstance(edit, Call)
        writer = Writer(self._cluster, dry_run=False)
        if after is None:
            await writer.delete(fresh.kind, edit.namespace, edit.name, fresh.planned.uid)
            return fresh.live or {}
        marks = {STAMP: ",".join([*_stamps(fresh.live), self._change.id][-_STAMPS_KEPT:])}
        if before is None:
            marks[CREATED_BY] = self._change.id
        # Without a new template, a change-cause would relabel the current revision.
        if fresh.kind.name in ROLLING_KINDS and dig(before, "spec", "template") != dig(
            after, "spec", "template"
        ):
            marks[CHANGE_CAUSE] = self._description()
        annotations = dig(after, "metadata", "annotations", default={}) | marks
        stamped = after | {"metadata": after["metadata"] | {"annotations": annotations}}
        if before is None or fresh.live is None:
            return (await writer.create(fresh.kind, edit.namespace, stamped))[0]
        stamped["metadata"]["resourceVersion"] = fresh.live["metadata"]["resourceVersion"]
        return (
            await writer.patch(fresh.kind, edit.namespace, edit.name, merge_patch(before, stamped), "merge")
        )[0]

    async def _recover_write(self, step: Step, planned: Planned) -> bool:
        """Record `step` as written if the cluster shows its write, and return whether it does."""
        edit = planned.edit
        assert not isinstance(edit, Call)
        live = await self._as_bot.find(edit.kind, edit.name, edit.namespace)
        if not self._is_written(planned, live):
            return False
        if live and planned.before and planned.after:
            await self._release_fields(step, live, None)
        await self._record(step, "written")
        return True

    def _is_written(self, planned: Planned, live: Object | None) -> bool:
        if isinstance(planned.edit, Delete):
            return (
                not live or live["metadata"]["uid"] != planned.uid or "deletionTimestamp" in live["metadata"]
            )
        same_object = isinstance(planned.edit, Create) or dig(live, "metadata", "uid") == planned.uid
        return same_object and self._change.id in _stamps(live)

    async def _release_fields(self, step: Step, written: Object, previous: Object | None) -> None:
        """The change is already applied, so a failure here is a warning on `step` and not an error."""
        try:
            await release_fields(self._cluster, written, previous)
        except UserError as error:
            step.warnings.append(
                t(
                    "Could not return the edited fields to their field manager, so the next `helm upgrade` or "
                    "server-side apply may need `--force-conflicts`: {cause}",
                    cause=redact(str(error)),
                )
            )

    async def _call(self, step: Step, call: Call) -> None:
        await self._record(step, "writing")
        try:
            async with asyncio.timeout(_CALL_SECONDS):
                step.detail = redact(await self._call_out(call.server, call.tool, call.arguments))[:2000]
        except UserError:
            raise
        except Exception as error:
            raise UserError(
                t("The call was sent, but its outcome is unknown. It will not be sent again.")
            ) from error
        await self._record(step, "written")

    async def _record(self, step: Step, state: Any) -> None:
        step.state = state
        await self._ledger.save_steps(self._change)

    def _description(self) -> str:
        change = self._change
        approver = change.decided_by.actor if change.decided_by else ""
        return f"kubehand {change.id}: {change.reason[:200]} (asked by {change.origin.actor}, approved by {approver})"

    async def _leave_event(self, step: Step, fresh: Plan, obj: Object) -> None:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        about = {key: obj["metadata"][key] for key in ("name", "namespace", "uid")}
        event = {
            "metadata": {"generateName": f"kubehand-{self._change.id}-"},
            "involvedObject": about | {"kind": fresh.kind.name, "apiVersion": fresh.kind.api_version},
            "type": "Normal",
            "reason": "ChangeApplied",
            "message": self._description(),
            "source": {"component": "kubehand"},
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        }
        await Writer(self._as_bot, dry_run=False).create(
            await self._as_bot.kind("events"), step.namespace, event
        )


def _stamps(obj: Object | None) -> list[str]:
    return [stamp for stamp in dig(obj, "metadata", "annotations", STAMP, default="").split(",") if stamp]
