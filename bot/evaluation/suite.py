"""Runs cases side by side on the one cluster that it is given."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path

import structlog

from agent.errors import UserError
from agent.i18n import t
from agent.redaction import redact
from bot.evaluation.case import Case
from bot.evaluation.scores import Results, Score
from bot.evaluation.staging import open_stage
from bot.evaluation.trial import Trials
from bot.settings import Settings

log = structlog.get_logger()


async def run_cases(
    settings: Settings,
    cases: Sequence[Case],
    kubeconfig: Path,
    context: str | None = None,
    *,
    parallel: int = 4,
    progress: Callable[[str], None] = lambda _: None,
) -> Results:
    """A case that cannot be run says why, and does not stop the others."""
    room = asyncio.Semaphore(parallel)

    async def run(case: Case) -> Score:
        try:
            async with room, stage.staged(case) as namespace:
                score = await trials.run(case, namespace)
        except UserError as error:
            score = Score(case.name, case.family, error=redact(str(error)))
        except Exception as error:
            log.exception("case failed", case=case.name)
            cause = t(
                "It met a fault in kubehand, {name}. The details are in its log.", name=type(error).__name__
            )
            score = Score(case.name, case.family, error=cause)
        progress(f"{case.name}: {score.result}")
        return score

    async with open_stage(kubeconfig, context) as stage, asyncio.TaskGroup() as tasks:
        cluster = stage.cluster.connection.name
        trials = Trials(settings, kubeconfig, cluster)  # By name, for the file's current context may change.
        progress(t("Staging cases on the cluster {cluster}: {count}", count=len(cases), cluster=cluster))
        running = [tasks.create_task(run(case)) for case in cases]
    priced = bool(settings.model.input_price or settings.model.output_price)
    return Results(
        settings.model.name, cluster, priced, [task.result() for task in running], stage.left_behind
    )
