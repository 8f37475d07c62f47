"""The LangGraph graph of one change: `plan -> approval -> apply -> verify`.

Each change has a thread of its own, with one interrupt, so an old click cannot reach a newer
proposal and the conversation stays free while a card waits. The state is only the change's ID.
Every node reads the ledger, so a resume value approves nothing, and any node may run again.
"""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypedDict

import structlog
from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import interrupt

from agent.artifacts import Report
from agent.changes.apply import Applier, Stale
from agent.changes.model import Baseline, Call, Change, Edit, Planned, Request, Step
from agent.changes.plan import prepare
from agent.changes.verification.baseline import capture_baseline
from agent.changes.verification.verifier import Verifier
from agent.cluster.client import Cluster
from agent.cluster.connection import ApiError
from agent.cluster.writer import Writer
from agent.diagnosis.engine import diagnose
from agent.errors import UserError
from agent.i18n import t
from agent.redaction import redact

if TYPE_CHECKING:
    from agent.changes.service import Changes

# An approval that could not be carried out this soon is no longer what anyone expects.
APPLY_WITHIN_SECONDS = 600
log = structlog.get_logger()


class State(TypedDict):
    id: str


@dataclass
class Context:
    changes: Changes
    asked: tuple[Request, list[Edit]] | None = None
    """Kept out of the state, because the state is stored in the clear."""
    may_write: bool = True
    """False for a command that only reads. It finishes a change only if no write remains."""


async def plan(state: State, runtime: Runtime[Context]) -> None:
    changes = runtime.context.changes
    if runtime.context.asked is None:
        return
    request, edits = runtime.context.asked
    cluster = changes.cluster.within(request.scope)
    # A dry run needs the right to write, which the asker may lack.
    writer = Writer(cluster.drop_impersonation(), dry_run=True)
    prepared = await asyncio.gather(*(prepare(cluster, writer, edit, changes.settings) for edit in edits))
    planned, steps = zip(*prepared, strict=True)
    objects = [(step.namespace, step.target) for step in steps if step.namespace]
    if len(set(objects)) < len(objects):
        raise UserError(t("A plan may edit each object once. Put its edits into one patch."))
    now = time.time()
    change = Change(
        **dict(request),
        id=state["id"],
        cluster=changes.identity.name,
        cluster_uid=await changes.identity.get_uid(),
        steps=list(steps),
        sealed=changes.seal(list(planned)),
        created_at=now,
        expires_at=now + changes.settings.expire_seconds,
    )
    await changes.check_not_frozen(change)
    await changes.ledger.add(change)


async def approval(state: State, runtime: Runtime[Context]) -> None:
    change = await runtime.context.changes.get(state["id"])
    if change.status == "proposed":
        interrupt({"change": change.id})


async def after_approval(state: State, runtime: Runtime[Context]) -> Literal["approval", "apply", "__end__"]:
    status = (await runtime.context.changes.get(state["id"])).status
    return "approval" if status == "proposed" else "apply" if status in ("approved", "applied") else "__end__"


async def apply(state: State, runtime: Runtime[Context]) -> None:
    changes = runtime.context.changes
    change = await changes.get(state["id"])
    if change.status != "approved":
        return
    applier = Applier(
        change, changes.cluster, changes.ledger, changes.locks, changes.settings, changes.call_out
    )
    late = time.time() - change.decided_at > APPLY_WITHIN_SECONDS
    try:
        approved = changes.unseal(change)
        await applier.recover(approved)
        if not all(step.written for step in change.steps):
            if late:
                raise UserError(
                    t("It could not be applied within ten minutes of its approval. Ask for it again.")
                )
            if not runtime.context.may_write:
                return
            await changes.check_not_frozen(change)
            await _record_baselines(changes, change, approved)
            await applier.apply(approved)
    except UserError as error:
        in_doubt = any(step.state == "writing" for step in change.steps)
        if isinstance(error, ApiError) and error.passing and (in_doubt or not late):
            waiting = t("Trying again: {cause}", cause=redact(str(error)))
            if waiting != change.detail:
                await changes.ledger.move(change.id, ["approved"], "approved", detail=waiting)
            return  # The reconciler comes back to it.
        await _give_up(changes, change, error)
    else:
        await changes.ledger.move(change.id, ["approved"], "applied", applied_at=time.time(), detail="")


async def _record_baselines(changes: Changes, change: Change, approved: list[Planned]) -> None:
    """Record them before the first write only: after it, the cluster may show the change's own effects."""
    if any(step.state != "pending" for step in change.steps):
        return
    cluster = changes.cluster.within(change.scope)
    change.baselines = await asyncio.gather(*(capture_baseline(cluster, planned) for planned in approved))
    # If the change then turns out healthy, it has resolved an incident that is worth remembering.
    reports = (report for report in change.baselines[0].reports if report.target == change.steps[0].target)
    change.found_broken = next((report for report in reports if report.findings), None)
    await changes.ledger.move(
        change.id, ["approved"], "approved", baselines=change.baselines, found_broken=change.found_broken
    )


async def _diagnosis(cluster: Cluster, planned: Planned) -> Report | None:
    """None rather than a delay or a failure: the change does not depend on it."""
    if not isinstance(edit := planned.edit, Call):
        with suppress(Exception):
            async with asyncio.timeout(2):
                return await diagnose(cluster, await cluster.get(edit.kind, edit.name, edit.namespace))
    return None


async def _give_up(changes: Changes, change: Change, error: UserError) -> None:
    detail = redact(str(error))
    for step in change.steps:
        step.state = "failed" if step.state == "writing" else step.state
    stale = isinstance(error, Stale) and not any(step.written for step in change.steps)
    if stale:
        detail += " " + (await changes.propose_again(change))[0]
    await changes.ledger.move(
        change.id, ["approved"], "stale" if stale else "failed", detail=detail, steps=change.steps
    )


async def verify(state: State, runtime: Runtime[Context]) -> None:
    changes = runtime.context.changes
    change = await changes.get(state["id"])
    if change.status != "applied":
        return
    cluster = changes.cluster.within(change.scope)

    # A change that an earlier release applied has no baselines.
    change.baselines = change.baselines or [Baseline() for _ in change.steps]
    planned_steps, save_lock = changes.unseal(change), asyncio.Lock()

    async def save_progress() -> None:
        async with save_lock:
            await changes.ledger.save_steps(change)

    async def verify_step(step: Step, planned: Planned, baseline: Baseline) -> None:
        if isinstance(planned.edit, Call):
            reason = t("kubehand cannot check the effect on another system.")
            step.state, step.detail = "unverified", f"{step.detail}\n{reason}".strip()
            return
        verifier = Verifier(cluster, planned.edit, planned, baseline, changes.settings)
        verifier.record_verdict(step, await verifier.wait_for_verdict(step, save_progress))
        if any(other.state == "written" for other in change.steps):
            await save_progress()

    async with asyncio.TaskGroup() as group:
        for step, planned, baseline in zip(change.steps, planned_steps, change.baselines, strict=True):
            if step.state == "written":
                group.create_task(verify_step(step, planned, baseline))
    if change.verdict == "healthy":
        await _remember_resolved_incident(changes, change, planned_steps[0])
    follow_up_seconds = changes.settings.follow_up_seconds
    needs_follow_up = follow_up_seconds and any(baseline.needs_follow_up for baseline in change.baselines)
    await changes.ledger.move(
        change.id,
        ["applied"],
        change.verdict,
        steps=change.steps,
        baselines=change.baselines,
        follow_up_until=time.time() + follow_up_seconds if needs_follow_up else 0,
    )


async def _remember_resolved_incident(changes: Changes, change: Change, first: Planned) -> None:
    if not change.found_broken:
        return
    try:
        if (now := await _diagnosis(changes.cluster.within(change.scope), first)) and now.healthy:
            edits = (" ".join(line.split()) for line in change.steps[0].diff.splitlines() if line[0] in "+-")
            fix = f"{change.reason} (`{'; '.join(edits)[:400]}`)"
            await changes.on_resolved(change.origin, change.found_broken, fix)
    except Exception:
        log.exception("could not remember the incident")


def change_graph() -> StateGraph[State, Context, Any, Any]:
    graph = StateGraph(State, context_schema=Context)
    for node in (plan, approval, apply, verify):
        graph.add_node(node)
    graph.add_edge(START, "plan")
    graph.add_edge("plan", "approval")
    graph.add_conditional_edges("approval", after_approval)
    graph.add_edge("apply", "verify")
    graph.add_edge("verify", END)
    return graph
