"""Scores and times plain requests on a real model whose prompt cache is warm.

    tests/lab/with-cluster .venv/bin/python -P benchmarks/plain_requests.py CASES > result.json

It runs the trials of `kubehand eval --parallel 1`, with two differences. Every case gets the same namespace
name, so the system prompt does not change, as in a real channel. And three requests from the tuning set
go first, unscored, so the server has read that prompt. A request's time runs from the message to the
reply or card.

The model comes from the usual settings and variables. To measure another release, run this file with that
release's interpreter.
"""

import asyncio
import json
import os
import statistics
import sys
from contextlib import redirect_stdout
from pathlib import Path
from unittest.mock import patch

from bot.cli.running import terminal_settings
from bot.evaluation import staging, trial
from bot.evaluation.case import load

TUNING = Path(__file__).parents[1] / "bot/evaluation/cases/requests/tuning"
WARM_UP_NAMES = ("tuning-01-scale-statefulset", "tuning-11-crash-log-line", "tuning-15-healthy")


async def run_case(stage, trials, case):
    turn_seconds = []
    run_turn = trial._Trial._turn

    async def run_timed_turn(self, event):
        changes = await run_turn(self, event)
        turn_seconds.append(self._score.seconds)
        return changes

    with patch.object(trial._Trial, "_turn", run_timed_turn):
        async with stage.staged(case) as namespace:
            score = await trials.run(case, namespace)
    await stage.kubectl(namespace, "delete", "pods", "--all", "--force")
    await stage.kubectl(namespace, "delete", "namespace", namespace, "--ignore-not-found")
    print(f"{case.name}: {score.result}, {turn_seconds[0]:.1f} s", file=sys.stderr)
    return {
        "case": case.name,
        "result": score.result,
        "seconds": turn_seconds[0],
        "is_question": not case.expect,
        **{key: getattr(score, key) for key in ("changes", "tools", "answer", "faults", "hazards")},
        **vars(score.usage),
    }


async def main():
    settings = terminal_settings()
    os.environ.setdefault("FASTEMBED_CACHE_PATH", str(settings.home / "models"))
    kubeconfig = Path(os.environ["KUBEHAND_TEST_KUBECONFIG"])
    warm_up_cases = load([TUNING / f"{name}.yaml" for name in WARM_UP_NAMES], {})
    cases = load([Path(argument) for argument in sys.argv[1:]], {})
    with redirect_stdout(sys.stderr), patch.object(staging, "secrets", token_hex=lambda _: "shop"):
        async with staging.open_stage(kubeconfig) as stage:
            trials = trial.Trials(settings, kubeconfig, None)
            rows = [await run_case(stage, trials, case) for case in [*warm_up_cases, *cases]]
    rows = rows[len(warm_up_cases) :]
    summary = {
        "completed": sum(row["result"] == "completed" for row in rows),
        "questions_with_a_card": sum(row["is_question"] and bool(row["changes"]) for row in rows),
        "median_seconds": statistics.median(row["seconds"] for row in rows),
    }
    print(json.dumps(summary | {"cases": rows}, ensure_ascii=False, indent=2))


if __name__ == "__main__":
    asyncio.run(main())
