"""How soon the program answers `--help` and is ready to serve, and its memory with and without the embedder.

`python -m benchmarks.startup [RUNS]`. Times are medians, after one start that fills the caches.
Memory is the peak, after a runbook answer and 20 diagnoses at once.
"""

import asyncio
import itertools
import statistics
import sys
import time
from pathlib import Path

from benchmarks import rig
from benchmarks.scenes import RUNBOOK_ANSWER, RUNBOOK_QUESTION, staged
from tests.support.waiting import eventually

AT_ONCE = 20


async def starts(name, bot, solve, runs):
    samples = []
    for _ in range(runs + 1):
        started, spawning = time.perf_counter(), asyncio.create_task(bot.spawn())
        while not (spawning.done() or await bot.ready()):  # `spawn` itself looks only four times a second.
            await asyncio.sleep(0.02)
        ready = time.perf_counter() - started
        await solve()
        samples.append((ready, time.perf_counter() - started, bot.cpu_seconds()))
        await spawning
        await bot.stop()
    ready, answered, cpu = map(statistics.median, zip(*samples[1:], strict=True))
    return [
        (f"Start to ready: {name}", ready, "s"),
        (f"Start to first answer: {name}", answered, "s"),
        (f"Start to first answer, CPU: {name}", cpu, "s"),
    ]


async def memory(model, scene, embedder):
    async with rig.Slack() as chat, rig.kubehand(model, [scene], chat, embedder=embedder) as bot:
        await bot.spawn()
        numbers = itertools.count()

        async def searched_as_configured():
            shown = await chat.ask(scene, f"{RUNBOOK_QUESTION} {next(numbers)}", RUNBOOK_ANSWER)
            assert "Only keywords" not in shown.text, shown.text
            return embedder == "none" or "onnxruntime" in Path(f"/proc/{bot.process.pid}/maps").read_text()

        await eventually(searched_as_configured, rig.PATIENCE_SECONDS)
        await asyncio.gather(*(chat.solve(scene) for _ in range(AT_ONCE)))
        return bot.peak_mebibytes()


async def measure(runs: int = 3) -> list[tuple[str, float, str]]:
    async with staged(rig.lab(), ["04"]) as (scene,), rig.scripted_model([scene]) as model:
        async with rig.Slack() as chat, rig.kubehand(model, [scene], chat) as bot:
            assert "Usage" in (await bot.cli("--help"))[1]
            helps = [await rig.seconds(bot.cli("--help")) for _ in range(3 * runs)]
            rows = [("kubehand --help", statistics.median(helps), "s")]
            rows += await starts("kubehand", bot, lambda: chat.solve(scene), runs)
        async with rig.textbook(model) as other:
            rows += await starts("textbook", other, lambda: other.solve(scene), runs)
        return [
            *rows,
            ("Memory while serving", await memory(model, scene, "none"), "MiB"),
            ("Memory while serving, with the embedder", await memory(model, scene, "fastembed"), "MiB"),
        ]


if __name__ == "__main__":
    rig.print_rows(measure(*map(int, sys.argv[1:])))
