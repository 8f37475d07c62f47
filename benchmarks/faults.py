"""Three replicas on PostgreSQL serve a busy team while everything around them fails.

The seed fixes the work and the order of the faults; the scheduler decides where each one lands.
The verdict is read from outside the bot: answers and cards from the Slack stand-in, and writes from
the `generation` of one Deployment for each change. Half the changes append to a list, so that a
second write could not pass for a no-op.
"""

import argparse
import asyncio
import json
import os
import random
import re
import tempfile
from collections import Counter
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from agent.changes.ledger import Ledger
from agent.storage.database import open_database
from bot.inbox import WAITING
from bot.sandbox.api import FAILURES
from bot.sandbox.sandbox import Sandbox
from tests.lab.admin import Kube
from tests.support.bot import ROOT, Bot
from tests.support.chat_server import Unacknowledged
from tests.support.model import ModelServer, call
from tests.support.postgres import Postgres, environment_for
from tests.support.slack import SlackServer
from tests.support.waiting import eventually

MUST_BE_ZERO = (
    "Acknowledged messages unanswered",
    "Acknowledged clicks lost",
    "Writes without approval",
    "Changes applied twice",
    "Cards left wrong",
)
HEADINGS = {
    "proposed": "Approval needed",
    "healthy": "Applied",
    "unhealthy": "Applied, but unhealthy",
    "unverified": "Applied, but not verified",
    "rejected": "Rejected",
    "failed": "Failed",
    "stale": "Stale",
    "withdrawn": "Withdrawn",
}
INTERIM = re.compile(r"Working on it…|I will get to this|Change [0-9a-f]{10} to | …$")
CARD = re.compile(r"^Change ([0-9a-f]{10})\b(?! to )", re.MULTILINE)
PATIENCE = 180


@dataclass
class Size:
    messages: int = 1000
    """Besides those that ask for changes."""
    changes: int = 200
    kills: int = 20
    database_restarts: int = 6
    api_restarts: int = 2
    socket_drops: int = 6
    seed: int = 1


@dataclass
class Wish:
    """One change that someone asks for, and what the people in its thread then did."""

    name: str
    thread: str = ""
    asked: int = 0
    decision: str = ""
    """The button whose click by the approver was acknowledged."""
    written_before: int = 0


class Run:
    def __init__(self, size, slack, model, kube, postgres, restart_api_server):
        self.size, self.slack, self.kube = size, slack, kube
        self.postgres, self.restart_api_server = postgres, restart_api_server
        self.random = random.Random(size.seed)
        self.bots, self.starting = [], {}
        self.expected = {}
        """For each thread, the words that only the right answer to each message has."""
        self.wishes = [Wish(f"svc-{number}-x") for number in range(size.changes)]
        self.counts = Counter(dict.fromkeys(MUST_BE_ZERO, 0))
        self.problems = []
        self.model_fails = 0.1
        model.otherwise = self.as_model

    async def as_model(self, request):
        await asyncio.sleep(self.random.uniform(0, 0.8))
        if self.random.random() < self.model_fails:
            return self.random.choice([429, 500])
        said = [message["content"] for message in request["messages"] if message["role"] == "user"][-1]
        if found := re.search(r"^Please turn on tracing for (\S+)", said):
            return call("patch_deployment", name=found[1], env={"TRACING": "on"}, reason="As asked")
        return f"The answer to {said}" if said.startswith("riddle") else "All done."

    async def work(self):
        size = self.size
        threads = [range(first, min(first + 3, size.messages)) for first in range(0, size.messages, 3)]
        jobs = [(self.converse, numbers) for numbers in threads] + [(self.change, w) for w in self.wishes]
        faults = [self.kill] * size.kills + [self.crash_database] * size.database_restarts
        faults += [self.crash_api_server] * size.api_restarts + [self.drop_sockets] * size.socket_drops
        self.random.shuffle(jobs)
        self.random.shuffle(faults)
        self.slack.inject(rate_limits=0.02, errors=0.04, seed=size.seed)
        slots = asyncio.Semaphore(16)
        async with asyncio.TaskGroup() as group:
            for index, fault in enumerate(faults):
                # Before the round's work starts, so that the fault lands on busy replicas.
                await eventually(lambda: len(self.slack.sockets) >= 2, PATIENCE)
                for job, subject in jobs[index :: len(faults)]:
                    await slots.acquire()
                    task = group.create_task(job(subject, random.Random(f"{size.seed}{subject}")))
                    task.add_done_callback(lambda _: slots.release())
                    await asyncio.sleep(self.random.uniform(0, 0.25))
                await fault()
        self.slack.inject()
        self.model_fails = 0

    async def kill(self):
        bot = self.random.choice([bot for bot in self.bots if self.starting[bot].done()] or [None])
        if bot:
            await bot.kill()
            self.counts["Faults: kill -9"] += 1
            self.start(bot)

    async def crash_database(self):
        await self.postgres.stop()
        await asyncio.sleep(self.random.uniform(0, 2))
        await self.postgres.start()
        self.counts["Faults: database crashes"] += 1

    async def crash_api_server(self):
        await self.restart_api_server()
        self.counts["Faults: API server restarts"] += 1

    async def drop_sockets(self):
        await self.slack.drop_sockets()
        self.counts["Faults: all sockets dropped"] += 1

    def start(self, bot):
        """As the kubelet does: again and again, if it exits because the database is down."""

        async def until_up():
            while True:
                with suppress(AssertionError):
                    return await bot.spawn()
                await bot.kill()

        self.starting[bot] = asyncio.create_task(until_up())

    async def say(self, text, thread, luck):
        sent = await self.slack.say(text, thread=thread or None)
        self.counts["Messages acknowledged"] += 1
        if luck.random() < 0.15:
            await self.slack.redeliver(sent)
            self.counts["Faults: redeliveries"] += 1
        return sent.thread

    async def click(self, card, label, user=None):
        """Slack never repeats a click, but a person who sees no acknowledgement does."""
        while True:
            with suppress(Unacknowledged, TimeoutError):
                async with asyncio.timeout(5):
                    return await self.slack.click(card, label, user=user)

    async def converse(self, numbers, luck):
        """A thread whose messages do not wait for each other's answers."""
        thread = ""
        for number in numbers:
            name = luck.choice(self.wishes).name
            text, words = [
                (f"riddle {number}?", f"The answer to riddle {number}?"),
                (f"calc {number} + 0.125", f"{number}.125"),
                (f"history {name}", "REVISION"),
            ][number % 3]
            thread = await self.say(text, thread, luck)
            self.expected.setdefault(thread, []).append(words)
        with suppress(AssertionError):
            await eventually(lambda: len(self.replies(thread)) >= len(numbers), PATIENCE)

    async def change(self, wish, luck):
        append = [{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "--trace"}]
        command = f"patch deployment/{wish.name} --type json -p '{json.dumps(append)}'"
        text = luck.choice([command, f"Please turn on tracing for {wish.name}"])
        while not self.cards(wish.thread) and wish.asked < 20:
            await asyncio.sleep(min(wish.asked, 3))
            wish.thread = await self.say(text, wish.thread, luck)
            wish.asked += 1
            try:
                await eventually(
                    lambda: self.cards(wish.thread) or len(self.replies(wish.thread)) >= wish.asked, PATIENCE
                )
            except AssertionError:
                return
        if not (waiting := [card for card in self.cards(wish.thread) if "Approve" in card.buttons]):
            return
        if luck.random() < 0.3:
            await self.click(waiting[-1], "Approve", self.slack.stranger)
        decision = luck.choices(["Approve", "Reject", ""], [8, 1, 1])[0]
        wish.written_before = await self.writes(wish)
        if decision:
            await asyncio.gather(*(self.click(waiting[-1], decision) for _ in range(luck.choice([1, 1, 2]))))
            wish.decision = decision

    def cards(self, thread):
        return [m for m in self.slack.shown(thread) if CARD.search(m.text) and not m.only_for]

    def replies(self, thread):
        said = (m for m in self.slack.shown(thread) if not m.only_for)
        return [m for m in said if not (INTERIM.search(m.text) or CARD.search(m.text))]

    async def writes(self, wish):
        async def read():
            with suppress(*FAILURES):
                return await self.kube.get("deployment", wish.name)

        deployment = await eventually(read, PATIENCE)
        arguments = deployment["spec"]["template"]["spec"]["containers"][0]["args"]
        return max(deployment["metadata"]["generation"] - 1, arguments.count("--trace"))

    def fault(self, name, thread):
        self.counts[name] += 1
        seen = "\n  | ".join(m.text[:300].replace("\n", " / ") for m in self.slack.shown(thread))
        self.problems.append(f"{name}, in thread {thread}:\n  | {seen}")

    def judge_answers(self):
        for thread, expected in self.expected.items():
            texts = [reply.text for reply in self.replies(thread)]
            copies = [sum(words in text for text in texts) for words in expected]
            missing, errors = copies.count(0), len(texts) - sum(copies)
            self.counts["Messages answered with an error"] += min(missing, errors)
            self.counts["Answers posted twice"] += sum(copies) - len(expected) + missing
            for _ in range(missing - errors):
                self.fault("Acknowledged messages unanswered", thread)
        self.counts["Stray placeholders"] = sum(bool(INTERIM.search(m.text)) for m in self.slack.shown())

    async def judge_change(self, wish, ledger):
        thread, writes = wish.thread, await self.writes(wish)
        changes = await ledger.in_conversation(f"slack:{self.slack.channel}:{thread}")
        self.counts["Changes proposed"] += len(changes)
        self.counts["Changes written"] += bool(writes)
        if len(self.replies(thread)) + len(changes) < wish.asked:
            self.fault("Acknowledged messages unanswered", thread)
        if wish.written_before or (writes and wish.decision != "Approve"):
            self.fault("Writes without approval", thread)
        if writes > 1:
            self.fault("Changes applied twice", thread)
        if wish.decision and all(change.status == "proposed" for change in changes):
            self.fault("Acknowledged clicks lost", thread)
        claimed = sum(change.status in ("healthy", "unhealthy", "unverified") for change in changes)
        if claimed != min(writes, 1):
            self.fault("Cards left wrong", thread)
        for change in changes:
            self.counts[f"Changes that ended {change.status}"] += 1
            cards = [card for card in self.cards(thread) if change.id in CARD.findall(card.text)]
            heading, waits = HEADINGS.get(change.status), change.status == "proposed"
            if not cards or not all(
                heading and heading in card.text.partition(":")[0] and ("Approve" in card.buttons) == waits
                for card in cards
            ):
                self.fault("Cards left wrong", thread)


async def run_faults(size, folder, kube, kubeconfig, postgres, restart_api_server):
    """The counts, and a description of each thing that went wrong. Replicas log into `folder`."""
    url = postgres.new_database()
    async with SlackServer(enforce_rates=False, seed=size.seed) as slack, ModelServer() as model:
        slack.patience = PATIENCE
        run = Run(size, slack, model, kube, postgres, restart_api_server)
        for wish in run.wishes:
            await kube.deploy(wish.name, replicas=0, args=["--serve"], wait=False)
        rule = {"channels": [slack.channel], "namespaces": [kube.namespace], "approvers": [slack.approver]}
        settings = {
            "access": [rule],
            "limits": {"messagesPerMinute": 100_000},
            "retention": {"pruneSeconds": 3},
            "knowledge": {"embedder": {"provider": "none"}},
        }
        env = slack.env | model.env | environment_for(url)
        run.bots = [Bot(folder / f"replica-{n}", kubeconfig, env=env, settings=settings) for n in range(3)]
        try:
            for bot in run.bots:
                run.start(bot)
            await asyncio.wait_for(asyncio.gather(*run.starting.values()), PATIENCE)
            await run.work()
            async with open_database(folder / "judge", url) as database:
                ledger = Ledger(database)

                async def at_rest():
                    busy = await database.first(sa.select(1).where(WAITING)) or await ledger.needing_work()
                    return not busy and not await database.first(sa.select(1).where(WAITING))

                with suppress(AssertionError):  # What is still undone is then counted.
                    await eventually(at_rest, PATIENCE)
                run.judge_answers()
                for wish in run.wishes:
                    await run.judge_change(wish, ledger)
        finally:
            for bot in run.bots:
                run.starting[bot].cancel()
                await bot.kill()
        return run.counts, run.problems + slack.refused + model.refused


async def measure(size=None, keep=None) -> list[tuple[str, float, str]]:
    """On the lab that KUBEHAND_TEST_LAB names, or else on a sandbox."""
    async with AsyncExitStack() as stack:
        folder = keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if lab := os.environ.get("KUBEHAND_TEST_LAB"):
            kubeconfig = Path(lab, "kubeconfig")

            async def restart():
                script = ROOT / "tests/lab/real-cluster"
                await (await asyncio.create_subprocess_exec(script, "restart-api-server", lab)).wait()
        else:
            sandbox = await stack.enter_async_context(Sandbox())
            kubeconfig, restart = sandbox.kubeconfig, sandbox.restart_api_server
        admin = await stack.enter_async_context(Kube.connect(kubeconfig))
        kube, postgres = admin.at(await admin.new_namespace("faults")), stack.enter_context(Postgres())
        counts, problems = await run_faults(size or Size(), folder, kube, kubeconfig, postgres, restart)
    for problem in problems:
        print(problem)
    return [(name, count, "") for name, count in sorted(counts.items())]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for field, default in vars(Size()).items():
        parser.add_argument(f"--{field.replace('_', '-')}", type=int, default=default)
    parser.add_argument("--keep", type=Path, help="A folder in which to leave the replicas' logs.")
    given = vars(parser.parse_args())
    keep = given.pop("keep")
    results = asyncio.run(measure(Size(**given), keep))
    for name, value, _ in results:
        print(f"{name}: {value}")
    raise SystemExit(any(value for name, value, _ in results if name in MUST_BE_ZERO))
