"""List, decide and export changes."""

import sys
import uuid
from enum import StrEnum
from typing import Annotated

import typer

from bot.cli.running import finish_interrupted_changes, open_bot, run

app = typer.Typer(help=__doc__, no_args_is_help=True, rich_markup_mode=None)
ChangeId = Annotated[str, typer.Argument(metavar="ID")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
_PREFIX = "kubehand changes "
_EXIT_CODES = {"healthy": 0, "unverified": 3}


class Format(StrEnum):
    jsonl = "jsonl"
    csv = "csv"


@app.command("list")
def list_changes(
    namespace: Annotated[str, typer.Option("--namespace", "-n")] = "", limit: int = 30, as_json: Json = False
) -> None:
    """The newest changes."""

    async def work() -> None:
        async with open_bot(model=False) as bot:
            from agent.tools.change_history import changes_table
            from bot.audit import public_json

            await bot.changes.expire_old()
            found = await bot.changes.list_recent(lambda change: namespace in ("", *change.namespaces), limit)
            found = await finish_interrupted_changes(bot, found)
            print(f"[{','.join(map(public_json, found))}]" if as_json else changes_table(found))

    run(work())


@app.command()
def show(change_id: ChangeId, as_json: Json = False) -> None:
    """One change, with its diff."""

    async def work() -> None:
        async with open_bot(model=False) as bot:
            from bot.audit import public_json
            from bot.cards.change import change_card
            from bot.handlers.terminal.screen import Screen

            await bot.changes.expire_old()
            (change,) = await finish_interrupted_changes(bot, [await bot.changes.get(change_id)])
            if as_json:
                print(public_json(change))
            else:
                Screen().show(change_card(change), _PREFIX)

    run(work())


@app.command()
def approve(change_id: ChangeId) -> None:
    """Approve a change and follow it. Exits with 0 if it is healthy, 3 if it is not verified, and else 1."""
    raise typer.Exit(_EXIT_CODES.get(run(_decide(True, change_id)), 1))


@app.command()
def reject(change_id: ChangeId) -> None:
    """Reject a change."""
    run(_decide(False, change_id))


async def _decide(approving: bool, change_id: str) -> str:
    async with open_bot(model=False) as bot:
        from bot.handlers.terminal.session import Session

        return (await Session(bot, hint_prefix=_PREFIX).decide(approving, change_id)).status


@app.command()
def undo(change_id: ChangeId) -> None:
    """Propose undoing a change. The undo needs approval like any other."""

    async def work() -> None:
        async with open_bot(model=False) as bot:
            from bot.cards.change import change_card
            from bot.handlers.terminal.session import Session

            session = Session(bot, hint_prefix=_PREFIX)
            session.show(change_card(await bot.decisions.undo(session.origin, change_id, uuid.uuid4().hex)))

    run(work())


@app.command()
def export(form: Annotated[Format, typer.Option("--format")] = Format.jsonl) -> None:
    """Print the audit trail: every move of every change, oldest first."""

    async def work() -> None:
        from bot.audit import write_trail
        from bot.cli.running import terminal_settings
        from bot.stores import open_stores

        async with open_stores(terminal_settings()) as (database, _):
            await write_trail(database, sys.stdout, as_csv=form is Format.csv)

    run(work())
