"""Tools that list earlier changes, and propose undoing one."""

import time

from agent.changes.model import Change
from agent.cluster.objects import duration
from agent.errors import UserError
from agent.i18n import t
from agent.prompts.instructions import Instruction, InstructionError
from agent.tables import table
from agent.tools.base import Result, mark_as_change, tool
from agent.tools.changing import describe_proposal, request_for
from agent.turn import Turn


def visible_to(turn: Turn, change: Change, namespace: str = "") -> bool:
    if not change.namespaces:  # A call to another system belongs to its channel.
        here = (change.place.platform, change.place.channel) == (turn.origin.platform, turn.origin.channel)
        return not namespace and (here or turn.cluster.scope.everything)
    return all(map(turn.cluster.scope.allows, change.namespaces)) and namespace in ("", *change.namespaces)


@mark_as_change
@tool
async def undo(turn: Turn, change_id: str = "", namespace: str = "") -> Result:
    "Propose undoing one of your changes, by default the last."
    if turn.step and not turn.step.allows_change:
        raise InstructionError(Instruction.CHANGE_NOT_REQUESTED)
    if change_id:
        found = [c for c in [await turn.changes.get(change_id)] if visible_to(turn, c, namespace)]
    else:
        in_thread = await turn.changes.ledger.in_conversation(turn.origin.conversation)
        where = namespace if in_thread else namespace or turn.namespace

        def is_candidate(change: Change) -> bool:
            return any(step.written for step in change.steps) and visible_to(turn, change, where)

        # A thread that has changes means its own last one, even if that cannot be undone.
        found = (
            list(filter(is_candidate, in_thread))
            if in_thread
            else await turn.changes.list_recent(is_candidate, 1)
        )
    if not found:
        raise UserError(t("There is no applied change here to undo."))
    request = request_for(turn)
    return describe_proposal(await turn.changes.undo(f"{turn.id}:undo:{found[0].id}", request, found[0]))


@tool
async def changes(turn: Turn, namespace: str = "") -> Result:
    "Your recent changes and their outcomes."
    found = await turn.changes.list_recent(lambda change: visible_to(turn, change, namespace), 15)
    return Result.listing(t("Changes"), changes_table(found))


def changes_table(found: list[Change]) -> str:
    rows = [
        (
            c.id,
            duration(time.time() - c.created_at),
            c.status,
            ",".join(c.namespaces),
            c.targets[:60],
            c.origin.user,
            c.decided_by.user if c.decided_by else "",
            c.reason[:60],
        )
        for c in found
    ]
    header = ("ID", "AGE", "STATUS", "NAMESPACE", "OBJECTS", "ASKED", "DECIDED", "REASON")
    return table(header, rows) if rows else t("None found.")


TOOLS = [undo, changes]
