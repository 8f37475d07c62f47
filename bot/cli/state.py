"""Back up and restore the SQLite state folder."""

import asyncio
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from agent.errors import UserError
from bot.cli.running import run, terminal_settings

app = typer.Typer(help=__doc__, no_args_is_help=True, rich_markup_mode=None)
Archive = Annotated[Path, typer.Argument(metavar="FILE", help="A .tar.gz file, or - for a pipe.")]


@app.command()
def backup(file: Archive) -> None:
    """Write the databases and the encryption key to FILE. The bot may be running."""

    def work(home: Path) -> None:
        from agent.storage.backups import back_up

        if str(file) == "-":
            return back_up(home, sys.stdout.buffer)
        # Only its owner can read a temporary file, and a failure leaves the previous backup whole.
        with tempfile.TemporaryDirectory(dir=file.parent) as folder:
            with tempfile.NamedTemporaryFile(dir=folder, delete=False) as draft:
                back_up(home, draft)
            Path(draft.name).replace(file)
        return None

    run(_in_state_folder(work, file))


@app.command()
def restore(
    file: Archive,
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite the state that is there.")] = False,
) -> None:
    """Put a backup into the state folder. The bot must be stopped."""

    def work(home: Path) -> None:
        from agent.storage import backups

        with sys.stdin.buffer if str(file) == "-" else file.open("rb") as source:
            backups.restore(home, source, replace=replace)

    run(_in_state_folder(work, file))


async def _in_state_folder(work: Callable[[Path], None], file: Path) -> None:
    from agent.i18n import t

    settings = terminal_settings()
    if settings.env.kubehand_database_url:
        raise UserError(
            t("The state is in PostgreSQL. Use pg_dump and pg_restore, and keep KUBEHAND_ENCRYPTION_KEY.")
        )
    try:
        await asyncio.to_thread(work, settings.home)
    except OSError as error:
        raise UserError(f"{file}: {error.strerror}.") from error
