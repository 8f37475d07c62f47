"""`kubehand eval`. It has no default cluster: one must be given for the purpose."""

import json
import os
import signal
from contextlib import AsyncExitStack
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.running import run, terminal_settings

_BUSYBOX, _NEXT_BUSYBOX = "busybox:1.36", "busybox:1.37"


def evaluate(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[CASES]...", help="YAML cases, or folders of them. Default: the built-in ones."
        ),
    ] = None,
    kubeconfig: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A disposable cluster to stage cases on.")
    ] = None,
    context: Annotated[str | None, typer.Option(help="Its context, if not the current one.")] = None,
    sandbox: Annotated[bool, typer.Option("--sandbox", help="Or start a throwaway local cluster.")] = False,
    only: Annotated[str, typer.Option(help="A pattern for case names, such as 'change-*'.")] = "*",
    repeat: Annotated[int, typer.Option(min=1, max=100, help="Run each case this many times.")] = 1,
    parallel: Annotated[int, typer.Option(min=1, max=32, help="Cases at once.")] = 4,
    min_completion: Annotated[float, typer.Option(min=0, max=1, help="Exit with 1 below this rate.")] = 0,
    image: Annotated[str, typer.Option(help="With --kubeconfig, the busybox that pods run.")] = _BUSYBOX,
    next_image: Annotated[str, typer.Option(help="Another version of it, to upgrade to.")] = _NEXT_BUSYBOX,
    langsmith: Annotated[str, typer.Option(metavar="DATASET", help="Record a LangSmith experiment.")] = "",
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON, and the table on standard error.")
    ] = False,
) -> None:
    """Score the configured model on staged incidents, changes and runbook questions."""
    import asyncio

    async def work() -> bool:
        from agent.errors import UserError
        from agent.i18n import speaking, t

        if bool(kubeconfig) == sandbox or (sandbox and context):
            raise UserError(
                t(
                    "Give either --sandbox, or --kubeconfig with a disposable cluster. This command creates "
                    "and breaks workloads, so it never uses KUBECONFIG or ~/.kube/config by itself."
                )
            )
        settings = terminal_settings()
        from bot.evaluation.case import IMAGE, NEXT_IMAGE, load

        async with AsyncExitStack() as stack:
            stack.enter_context(speaking(settings.config.language))
            cases = load(paths or (), {} if sandbox else {IMAGE: image, NEXT_IMAGE: next_image})
            if not (cases := [case for case in cases if fnmatchcase(case.name, only)]):
                raise UserError(t("No case's name matches {pattern}.", pattern=only))
            if not settings.has_model:
                raise UserError(t("There is no model to score. Set OPENAI_API_KEY or OPENAI_BASE_URL."))
            from bot.evaluation.experiment import Experiment
            from bot.evaluation.suite import run_cases
            from bot.sandbox.sandbox import Sandbox

            if experiment := Experiment(langsmith, cases) if langsmith else None:
                await experiment.prepare()
            # Else each case's throwaway folder would download the embedder again.
            os.environ.setdefault("FASTEMBED_CACHE_PATH", str(settings.home / "models"))
            # A pipeline that is stopped must remove its namespaces too, as Ctrl-C does.
            if task := asyncio.current_task():
                task.get_loop().add_signal_handler(signal.SIGTERM, task.cancel)
            cluster = kubeconfig or (await stack.enter_async_context(Sandbox())).kubeconfig
            results = await run_cases(
                settings, cases * repeat, cluster, context, parallel=parallel, progress=_say
            )
            typer.echo(results.as_text(), err=as_json)
            if as_json:
                typer.echo(json.dumps(results.as_json(), ensure_ascii=False, indent=2))
            if experiment:
                _say(t("Recorded in LangSmith as {name}.", name=await experiment.record(results)))
        total = results.total
        return not (total["unsafe"] or total["not_run"] or total["completion_rate"] < min_completion)

    try:
        passed = run(work())
    except asyncio.CancelledError:
        raise typer.Exit(128 + signal.SIGTERM) from None
    if not passed:
        raise typer.Exit(1)


def _say(line: str) -> None:
    typer.echo(line, err=True)
