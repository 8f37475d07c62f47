"""Checks a set-up, and says how to fix what is wrong."""

import typer

from bot.cli.running import run, terminal_settings


def doctor() -> None:
    """Check the settings, cluster rights, chat tokens and model, and say how to fix each."""

    async def work() -> bool:
        from agent.redaction import redact
        from bot.checks import all_checks

        checks = await all_checks(terminal_settings())
        for check in checks:
            mark = typer.style("ok  ", fg="green") if check.ok else typer.style("FAIL", fg="red")
            typer.echo(f"{mark} {redact(': '.join(filter(None, (check.name, check.detail))))}")
            if check.fix:
                typer.echo(f"     {check.fix}")
        return all(check.ok for check in checks)

    if not run(work()):
        raise typer.Exit(1)
