"""`kubehand kb`: add, list, remove and search documents. It needs no cluster, and works beside `serve`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent.errors import UserError
from agent.i18n import t
from bot.cli.running import open_library, run

if TYPE_CHECKING:
    from agent.knowledge.documents import Hit

app = typer.Typer(help="Manage the runbooks that the bot answers from.", no_args_is_help=True)
_JSON_FILES = 10
_Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@app.command()
def ingest(
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Files or folders. Default: the sources in the settings.")
    ] = None,
    url: Annotated[str | None, typer.Option(help="Where people read the folder, for links.")] = None,
    channel: Annotated[
        list[str] | None,
        typer.Option(help="A channel that may see it, by ID. Repeatable; 'all' for any."),
    ] = None,
) -> None:
    """Read new and changed documents, and drop deleted ones."""

    async def work() -> None:
        from rich.console import Console
        from rich.progress import Progress

        if url and not url.startswith(("http://", "https://")):
            raise UserError(t("--url must start with http:// or https://."))
        console = Console(stderr=True)
        async with open_library() as knowledge:
            if not paths and not knowledge.settings.sources:
                raise UserError(t("Name a file or folder, or set knowledge.sources."))
            with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
                task = bar.add_task(t("Reading"), total=None)
                result = await knowledge.ingest(
                    paths or (),
                    url=url,
                    channels=[] if channel == ["all"] else channel or None,
                    progress=lambda step, done, total: bar.update(
                        task, description=step, completed=done, total=total
                    ),
                )
        for path, why in result.skipped.items():
            typer.echo(t("Skipped {path}: {why}", path=typer.format_filename(path), why=why), err=True)
        if result.note:
            typer.echo(result.note, err=True)
        if not (result.added or result.updated or result.unchanged or result.removed):
            raise UserError(t("No document was read."))
        typer.echo(
            t(
                "{added} added, {updated} updated, {unchanged} unchanged, {removed} removed, "
                "{skipped} skipped.",
                added=result.added,
                updated=result.updated,
                unchanged=result.unchanged,
                removed=result.removed,
                skipped=len(result.skipped),
            )
        )

    run(work())


@app.command("list")
def list_documents(as_json: _Json = False) -> None:
    """List the documents."""

    async def work() -> None:
        from agent.tables import table

        async with open_library() as knowledge:
            documents = sorted(await knowledge.documents(), key=lambda one: one.path)
        if as_json:
            fields = [
                {
                    "source": d.name,
                    "path": d.path,
                    "title": d.title,
                    "chunks": len(d.chunks),
                    "channels": d.folder.channels,
                }
                for d in documents
            ]
            typer.echo(json.dumps(fields))
        elif documents:
            rows = [(d.name, len(d.chunks), ",".join(d.folder.channels) or "all", d.title) for d in documents]
            typer.echo(table(("SOURCE", "CHUNKS", "CHANNELS", "TITLE"), rows))
        else:
            typer.echo(t("There are no documents. `kubehand kb ingest PATH` adds some."))

    run(work())


@app.command()
def remove(
    paths: Annotated[list[str], typer.Argument(help="Files or folders, or names from `kb list`.")],
) -> None:
    """Remove documents from the knowledge base. The files stay."""

    async def work() -> None:
        async with open_library() as knowledge:
            for path in paths:
                typer.echo(t("{path}: {count} removed.", path=path, count=len(await knowledge.remove(path))))

    run(work())


@app.command()
def search(
    question: Annotated[
        list[str], typer.Argument(help="A question, or - to read one from each line of input.")
    ],
    limit: Annotated[int | None, typer.Option(min=1, help="How many results.")] = None,
    channel: Annotated[str | None, typer.Option(help="Search as this channel would.")] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="A line for each question, with the ten best files.")
    ] = False,
) -> None:
    """Show the best passages. No model is called."""

    async def work() -> None:
        lines = (
            (line.decode("utf-8-sig", "replace") for line in sys.stdin.buffer) if question == ["-"] else None
        )
        note = ""
        async with open_library() as knowledge:
            for asked in lines or [" ".join(question)]:
                if as_json:
                    hits = await knowledge.search(
                        asked, channel, limit or _JSON_FILES, per_page=1, min_score=0
                    )
                    found = [{"source": hit.source, "score": hit.score} for hit in hits]
                    typer.echo(json.dumps({"hits": found}))
                else:
                    hits = await knowledge.search(asked, channel, limit)
                    typer.echo("\n".join(map(_describe, hits)) or t("Nothing matches."))
                if hits.note and hits.note != note:
                    typer.echo(note := hits.note, err=True)

    run(work())


def _describe(hit: Hit) -> str:
    lines = [line[:160] for line in hit.text.splitlines() if line.strip()][:6]
    return "\n      ".join([f"{hit.score:.2f}  {hit.heading}  ({hit.link})", *lines]) + "\n"
