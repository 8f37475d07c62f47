"""Commands about the bot itself."""

from agent.artifacts import Answer
from agent.errors import UserError
from agent.i18n import current_language, t
from agent.prompts import prompt
from agent.tools.base import Result, command_only
from agent.turn import Turn


@command_only
async def help(turn: Turn) -> Result:
    namespaces = ", ".join(f"`{name}`" for name in turn.cluster.scope.namespaces)
    note = t("Namespaces here: {namespaces}.", namespaces=namespaces)
    if not turn.may_propose:
        note += " " + t("This conversation is read-only.")
    return Result(
        "(The list of commands was shown.)", [Answer(text=prompt(f"help.{current_language()}"), note=note)]
    )


@command_only
async def usage(turn: Turn) -> Result:
    assert turn.spending is not None
    return Result.listing(t("Model usage"), await turn.spending.report(turn.origin))


@command_only
async def other_cluster(turn: Turn, context: str) -> Result:
    raise UserError(
        t(
            "I work on the cluster `{name}` only. If you mean that one, leave out `--context`.",
            name=turn.changes.identity.name,
        )
    )


TOOLS = [help, usage, other_cluster]
