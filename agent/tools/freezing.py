"""The `freeze` and `unfreeze` commands."""

from collections.abc import Sequence

from agent.artifacts import Answer
from agent.changes.model import MAX_REASON
from agent.cluster.scope import Scope
from agent.errors import UserError
from agent.i18n import t
from agent.tools.base import Result, command_only
from agent.tools.changing import request_for
from agent.turn import Turn


@command_only
async def freeze(turn: Turn, reason: str = "", namespace: str = "") -> Result:
    scope = _narrowed(turn, request_for(turn).scope, namespace)
    await turn.changes.freezes.set(scope, turn.origin.actor, reason[:MAX_REASON])
    text = t(
        "Changes in {namespaces} are frozen until an approver says `unfreeze`.",
        namespaces=_listed(scope.namespaces),
    )
    return Result(text, [Answer(text=text)])


@command_only
async def unfreeze(turn: Turn, namespace: str = "") -> Result:
    if turn.approves_in is None:
        raise UserError(t("Only an approver can lift a freeze."))
    if not (lifted := await turn.changes.freezes.lift(_narrowed(turn, turn.approves_in, namespace))):
        raise UserError(t("No freeze lies wholly within these namespaces, so none was lifted."))
    text = t("Changes in {namespaces} are allowed again.", namespaces=_listed(lifted))
    return Result(text, [Answer(text=text)])


def _narrowed(turn: Turn, scope: Scope, namespace: str) -> Scope:
    if not (namespace := namespace or turn.selected_namespace):
        return scope
    turn.cluster.within(scope).require(namespace)
    return Scope(namespaces=(namespace,))


def _listed(names: Sequence[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


TOOLS = [freeze, unfreeze]
