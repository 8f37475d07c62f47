"""Proposing, deciding and following changes. Who may do so is the caller's question."""

import asyncio
import contextvars
import hashlib
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import Any

import structlog
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.types import Command
from pydantic import TypeAdapter

from agent.artifacts import Report
from agent.background import Background
from agent.changes.apply import CallOut
from agent.changes.config import ChangeSettings
from agent.changes.freezes import Freezes
from agent.changes.graph import Context, State, change_graph
from agent.changes.ledger import Ledger
from agent.changes.model import (
    MAX_REASON,
    UNDER_WAY,
    Call,
    Change,
    Delete,
    Edit,
    Planned,
    Request,
    Revert,
    Status,
)
from agent.changes.verification.follow_up import FollowUp
from agent.cluster.client import Cluster
from agent.cluster.identity import ClusterIdentity
from agent.cluster.objects import Object, duration, label_of
from agent.cluster.scope import Identity
from agent.errors import UserError
from agent.i18n import speaking, t
from agent.origin import Origin
from agent.storage.database import Database
from agent.storage.sealing import Seal

MAX_OBJECTS = 20
_RESUMABLE = ("approved", "applied")
_PLANNED = TypeAdapter(list[Planned])
log = structlog.get_logger()


async def _no_other_systems(server: str, tool: str, arguments: dict[str, Any]) -> str:
    raise UserError(t("The server `{server}` is not configured.", server=server))


async def _unseen(change: Change) -> bool:
    return True


class Changes:
    def __init__(
        self,
        cluster: Cluster,
        identity: ClusterIdentity,
        database: Database,
        checkpointer: BaseCheckpointSaver[Any],
        seal: Seal,
        settings: ChangeSettings,
        on_resolved: Callable[[Origin, Report, str], Awaitable[None]],
        on_transition: Callable[[Change], None],
    ) -> None:
        self.on_resolved = on_resolved
        self.cluster = cluster
        self.identity = identity
        self.settings = settings
        self.locks = database.locks
        self.ledger = Ledger(database, on_transition)
        self.freezes = Freezes(database)
        self.call_out: CallOut = _no_other_systems
        self.show: Callable[[Change], Awaitable[bool]] = _unseen
        """Draws a change's card. False means that this process cannot, and leaves it to another."""
        self.background = Background()
        self._seal = seal
        self._checkpointer = checkpointer
        self.graph = change_graph().compile(checkpointer, name="change")
        self.ledger.on_update = self._updated

    async def get(self, change_id: str) -> Change:
        if change := await self.ledger.get(change_id):
            return change
        raise UserError(t("There is no change `{id}`. `changes` lists them.", id=change_id))

    async def propose(self, key: str, request: Request, edits: list[Edit]) -> Change:
        """Plan the edits and pause for approval. The same key gives the same change, so a replay adds none."""
        change = await self._plan(key, request, edits)
        await self._replace_earlier(change)
        # The card should be up before the turn ends, but a slow chat platform must not fail the proposal.
        await asyncio.wait([self.background.start(self._announce(change.id, wait=True))], timeout=10)
        return change

    async def undo(self, key: str, request: Request, change: Change) -> Change:
        """Propose the edits that reverse a change. The request's reason is replaced."""
        if not change.undoable:
            raise UserError(
                t(
                    "Change {id} is {status} and made no edit that can be undone.",
                    id=change.id,
                    status=change.status,
                )
            )
        await self._check_own_cluster(change)
        edits = [
            _build_inverse(change, planned)
            for step, planned in zip(change.steps, self.unseal(change), strict=True)
            if step.undoable
        ]
        reason = t("Undo change {id}: {reason}", id=change.id, reason=change.reason)[:MAX_REASON]
        request = request.model_copy(update={"undoes": change.id, "reason": reason})
        return await self.propose(key, request, edits[::-1])

    async def propose_again(self, stale: Change) -> tuple[str, list[str]]:
        """Offer a change again, against the objects as they are now. Gives what to say, and any new ID."""
        request = Request(**{name: getattr(stale, name) for name in Request.model_fields})
        try:
            fresh = await self._plan(f"again:{stale.id}", request, [p.edit for p in self.unseal(stale)])
        except UserError:
            return t("Nothing was written."), []
        self.background.start(self._announce(fresh.id))
        return t("Nothing was written. Change {id} offers it again, as things are now.", id=fresh.id), [
            fresh.id
        ]

    async def approve(
        self, change: Change, approver: Origin, identity: Identity | None = None, *, decided_at: float = 0
    ) -> Change:
        """`decided_at` is when a stored click arrived. The time limit on the write counts from it."""
        await self._check_own_cluster(change)
        await self.check_not_frozen(change)
        scope = change.scope.model_copy(update={"identity": identity})
        return await self._decide(
            change, "approved", approver, approved_scope=scope, decided_at=decided_at or time.time()
        )

    async def decline(self, change: Change, by: Origin, status: Status = "rejected", why: str = "") -> Change:
        return await self._decide(change, status, by, detail=why)

    async def reconcile(self, wanted: Callable[[Change], bool] = lambda _: True) -> None:
        """Expire old proposals, and move on whatever a crash or an outage left behind."""
        for change in filter(wanted, await self.ledger.needing_work()):
            await self._expire(change)
            self._updated(change)

    async def finish_interrupted(self, change: Change) -> Change:
        """Verify a change that no process is working on, and return it. An unwritten change stays unwritten."""
        if change.status in _RESUMABLE:
            await self.background.start(self._resume_change(change, may_write=False))
        return await self.get(change.id)

    async def start_follow_ups(self, background: Background) -> None:
        """Start a task in `background` for each pending follow-up. It ends at once if another has the lock."""
        for change in await self.ledger.list_follow_ups():
            if await self._is_own(change):
                background.start(self._follow_up(change.id))

    async def expire_old(self) -> None:
        for change in await self.ledger.needing_work():
            await self._expire(change)

    async def check_not_frozen(self, change: Change) -> None:
        await self.freezes.check(change.namespaces or change.scope.namespaces)

    async def list_recent(
        self, is_selected: Callable[[Change], bool], limit: int, since: float = 0
    ) -> list[Change]:
        """This cluster's changes, newest first. One state directory can hold those of several clusters."""
        is_own = await self.identity.build_matcher()
        return await self.ledger.recent(lambda change: is_own(change) and is_selected(change), limit, since)

    async def about(self, obj: Object) -> list[str]:
        """This bot's recent writes to an object, for a diagnosis."""
        where = (obj["metadata"].get("namespace"), label_of(obj))
        found = await self.list_recent(
            lambda change: any(s.written and (s.namespace, s.target) == where for s in change.steps),
            limit=3,
            since=time.time() - 86400,
        )
        return [
            t(
                "Change {id}, {age} ago: {reason}",
                id=c.id,
                age=duration(time.time() - c.decided_at),
                reason=c.reason,
            )
            for c in found
        ]

    async def timeline(self, conversation: str) -> list[str]:
        changes = {change.id: change for change in await self.ledger.in_conversation(conversation)}
        return [
            f"{datetime.fromtimestamp(move.at, UTC):%Y-%m-%d %H:%M:%S} UTC change {move.change_id} to "
            f"{changes[move.change_id].targets}: {move.status} by {move.actor}. {move.detail}".strip()
            for move in await self.ledger.moves_of(changes)
        ]

    def seal(self, planned: list[Planned]) -> str:
        return self._seal.close(_PLANNED.dump_json(planned))

    def unseal(self, change: Change) -> list[Planned]:
        return _PLANNED.validate_json(self._seal.open(change.sealed))

    async def _plan(self, key: str, request: Request, edits: list[Edit]) -> Change:
        if not 0 < len(edits) <= MAX_OBJECTS:
            raise UserError(t("A change holds from 1 to {count} objects.", count=MAX_OBJECTS))
        for edit in edits:
            if not isinstance(edit, Call):
                self.cluster.within(request.scope).require(edit.namespace)
        change_id = hashlib.sha256(key.encode()).hexdigest()[:10]
        if known := await self.ledger.get(change_id):
            return known

        async def until_paused() -> None:
            with speaking(request.language):
                try:
                    await self._run(State(id=change_id), change_id, Context(self, (request, edits)))
                except Exception:
                    await self._checkpointer.adelete_thread(_thread(change_id))
                    raise

        # In a fresh context, or LangGraph would make it a subgraph of the tool that called.
        await asyncio.create_task(until_paused(), context=contextvars.Context())
        log.info("change proposed", change=change_id)
        return await self.get(change_id)

    async def _replace_earlier(self, new: Change) -> None:
        """A person who asks again for the same fields has changed their mind."""

        def touched(change: Change) -> set[tuple[str, str, str]]:
            return {(step.namespace, step.target, field) for step in change.steps for field in step.fields}

        for old in await self.ledger.in_conversation(new.place.conversation):
            earlier = old.status == "proposed" and old.created_at < new.created_at
            if earlier and old.origin.actor == new.origin.actor and touched(new) >= touched(old) > set():
                detail = t("Replaced by change {id}.", id=new.id)
                await self.ledger.move(old.id, ["proposed"], "withdrawn", new.origin.actor, detail=detail)

    async def _decide(self, change: Change, status: Status, by: Origin, **fields: Any) -> Change:
        await self._expire(change)
        fields = {"decided_by": by, "decided_at": time.time()} | fields
        if moved := await self.ledger.move(change.id, ["proposed"], status, by.actor, **fields):
            log.info("change decided", change=change.id, status=status, by=by.actor)
            return moved
        now = await self.get(change.id)
        raise UserError(
            t("Change {id} is already {status}, so nothing was done.", id=now.id, status=now.status)
        )

    async def _expire(self, change: Change) -> None:
        if change.status == "proposed" and change.expires_at <= time.time():
            await self.ledger.move(change.id, ["proposed"], "expired")

    def _updated(self, change: Change) -> None:
        self.background.start(self._announce(change.id))
        if change.status in _RESUMABLE:
            self.background.start(self._resume_change(change))

    async def _is_own(self, change: Change) -> bool:
        return (await self.identity.build_matcher())(change)

    async def _check_own_cluster(self, change: Change) -> None:
        if not await self._is_own(change):
            raise UserError(
                t(
                    "Change {id} was planned for another cluster, named `{name}`.",
                    id=change.id,
                    name=change.cluster,
                )
            )

    async def _follow_up(self, change_id: str) -> None:
        async with self.locks.attempt(f"follow-up:{change_id}") as has_lock:
            if not (has_lock and (change := await self.get(change_id)).follow_up_until):
                return
            structlog.contextvars.bind_contextvars(change=change_id)
            follow_up = FollowUp(self.cluster.within(change.scope), self.ledger, self.settings, change)
            try:
                with speaking(change.language):
                    await follow_up.follow_steps(self.unseal(change))
            except Exception:
                log.exception("follow-up failed")  # It is not retried: the verdict stands.
            status = (await self.get(change_id)).status
            await self.ledger.move(change_id, [status], status, follow_up_until=0)

    async def _resume_change(self, change: Change, *, may_write: bool = True) -> None:
        if not await self._is_own(change):
            return
        # LangGraph does not lock a thread, and two resumes at once would each run the next node.
        async with self.locks.attempt(f"change:{change.id}") as mine:
            if mine:
                structlog.contextvars.bind_contextvars(change=change.id)
                paused = (await self.graph.aget_state(_config(change.id))).interrupts
                with speaking(change.language):
                    start: State | Command[Any] = Command(resume=True) if paused else State(id=change.id)
                    await self._run(start, change.id, Context(self, may_write=may_write))

    async def _run(self, start: State | Command[Any], change_id: str, context: Context) -> None:
        await self.graph.ainvoke(start, _config(change_id), context=context, durability="exit")

    async def _announce(self, change_id: str, *, wait: bool = False) -> None:
        """Bring the card up to date. Whoever holds its lock keeps going until it is."""
        name = f"card:{change_id}"
        while True:
            async with self.locks.attempt(name) as mine:
                while mine and (change := await self.ledger.unshown(change_id)):
                    with speaking(change.language):
                        if not await self.show(change):
                            return
                    if change.status not in UNDER_WAY:
                        await self._checkpointer.adelete_thread(_thread(change_id))
                    await self.ledger.mark_shown(change)
            if not (mine or wait) or not await self.ledger.unshown(change_id):
                return
            await asyncio.sleep(0.05)


def _build_inverse(change: Change, planned: Planned) -> Edit:
    address = planned.edit.model_dump(include={"kind", "name", "namespace"})
    if planned.before and planned.after:
        return Revert(**address, uid=planned.uid, before=planned.before, after=planned.after)
    return Delete(**address, created_by=change.id)


def _thread(change_id: str) -> str:
    return f"change:{change_id}"


def _config(change_id: str) -> RunnableConfig:
    return {"configurable": {"thread_id": _thread(change_id)}, "recursion_limit": 10}
