"""Memory and storage of one serving process over many turns, with pruning on.

Weeks are pressed into minutes by counting age in turns. The bot drops superseded checkpoints on its
own schedule. After each round this process also prunes, as a second replica would, with everything
before the previous round counted as old. One thread stays in use from the first turn to the last.
"""

import argparse
import asyncio
import os
import re
import tempfile
import time
from contextlib import AsyncExitStack
from pathlib import Path
from statistics import mean

import sqlalchemy as sa

from agent.llm.budget import turns as usage
from bot.inbox import WAITING, inbox
from bot.retention import prune
from bot.sandbox.sandbox import Sandbox
from bot.settings import Retention
from bot.telemetry.logs import configure_logging
from tests.lab.admin import Kube
from tests.support.model import ModelServer, call
from tests.support.postgres import Postgres, environment_for
from tests.support.slack import SlackServer
from tests.support.team import team_on
from tests.support.waiting import eventually

ROUNDS = 20
SCRIPT = ("how is checkout?", "calc 12 * 750Mi", "look at the deployment", "get pods", "thank you")
ANSWER = "The rollout is complete and every replica is ready. " * 8


def as_model(request):
    asked_to_look = request["messages"][-1]["content"] == SCRIPT[2]
    return call("get_deployment", name="checkout") if asked_to_look else ANSWER


async def one_round(team, turns, lasting):
    async def converse(thread):
        for text in SCRIPT:
            thread = (await team.chat.say(text, thread=thread)).thread

    async def all_answered():
        return not await team.bot.app.database.first(sa.select(1).where(WAITING))

    threads = [lasting] + [None] * (turns // len(SCRIPT) - 1)
    for first in range(0, len(threads), 5):
        await asyncio.gather(*map(converse, threads[first : first + 5]))
        await eventually(all_answered, 300)
    team.model.requests.clear()


async def forget_before(app, moment):
    await app.database.execute(inbox.update().where(inbox.c.received_at < moment).values(received_at=0))
    await app.database.execute(usage.update().where(usage.c.at < moment).values(at=0))
    retention = Retention(conversation_days=(time.time() - moment) / 86400)
    app.settings.config = app.settings.config.model_copy(update={"retention": retention})

    async def done():  # The bot may be pruning, and then this does nothing.
        await prune(app)
        return not await app.database.first(sa.select(1).where(inbox.c.received_at == 0))

    await eventually(done)


async def stored_bytes(bot):
    if not bot.app.database.is_postgres:
        return sum(path.stat().st_size for path in bot.home.glob("*.db*"))

    def vacuumed_size():  # Autovacuum does the same, on a clock that cannot be hurried.
        with bot.app.database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql("VACUUM")
            return connection.scalar(sa.text("SELECT pg_database_size(current_database())"))

    return await asyncio.to_thread(vacuumed_size)


def resident_bytes(process):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) * 1024


async def measure(turns=10_000, postgres=False) -> list[tuple[str, float, str]]:
    """On the cluster in KUBEHAND_TEST_KUBECONFIG, or else on a sandbox."""
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        url = stack.enter_context(Postgres()).new_database() if postgres else ""
        kubeconfig = os.environ.get("KUBEHAND_TEST_KUBECONFIG") or (await enter(Sandbox())).kubeconfig
        admin = await enter(Kube.connect(kubeconfig))
        kube = admin.at(await admin.new_namespace("soak"))
        await kube.deploy("checkout")
        slack, model = await enter(SlackServer(enforce_rates=False)), await enter(ModelServer())
        model.otherwise = as_model
        team = await enter(team_on(slack, kube, kubeconfig, model, folder))
        team.bot.env |= environment_for(url)
        team.bot.settings |= {"limits": {"messagesPerMinute": 100_000}, "retention": {"pruneSeconds": 1}}
        await team.start(with_model=True, own_process=True)
        app, lasting = await team.bot.open(), (await team.asks("help", "status")).thread
        memory, storage, starts = [], [], [time.time()]
        for _ in range(ROUNDS):
            starts.append(time.time())
            await one_round(team, turns // ROUNDS, lasting)
            await forget_before(app, starts[-2])
            memory.append(resident_bytes(team.bot.process) / 2**20)
            storage.append(await stored_bytes(team.bot) / 2**20)
        answered = team.bot.log.read_text().count('"result":"answered"') - 1
    quarter = ROUNDS // 4
    return [("Turns answered", answered, "")] + [
        (f"{name}, mean of turns {part * turns // 4:,} to {(part + 1) * turns // 4:,}", value, "MiB")
        for name, series in (("Memory", memory), ("Storage", storage))
        for part in range(4)
        for value in [mean(series[part * quarter : (part + 1) * quarter])]
    ]


if __name__ == "__main__":
    configure_logging("warning")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=10_000)
    parser.add_argument("--postgres", action="store_true")
    for name, value, unit in asyncio.run(measure(**vars(parser.parse_args()))):
        print(f"{name}: {value:.5g} {unit}")
