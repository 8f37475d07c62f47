"""kubehand and the textbook bot, each in a process of its own, and the stand-ins that they talk to.

The stand-ins run in the benchmark's process, so a bot's CPU and memory are its own alone.
"""

import asyncio
import os
import re
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
import psutil

from benchmarks.scenes import SOLVED, STUCK, script
from tests.support.bot import ROOT, Bot
from tests.support.model import ModelServer
from tests.support.slack import SlackServer
from tests.support.waiting import eventually

RUNBOOKS = ROOT / "bot" / "sandbox" / "runbooks"
PATIENCE_SECONDS = 120
_DEVELOPERS_OWN = re.compile(r"(OPENAI|SLACK|FEISHU|TAVILY|LANGSMITH|LANGCHAIN|QDRANT|KUBEHAND)_(?!TEST_)")


def lab():
    """The kubeconfig of the cluster to use."""
    if not (named := os.environ.get("KUBEHAND_TEST_KUBECONFIG")):
        raise SystemExit("This needs real pods: use `make bench`, or set KUBEHAND_TEST_KUBECONFIG.")
    return Path(named).absolute()


async def seconds(work):
    started = time.perf_counter()
    await work
    return time.perf_counter() - started


def print_rows(measuring):
    for name, value, unit in asyncio.run(measuring):
        print(f"{name}: {value:,.2f} {unit}")


class Apart(Bot):
    """A bot whose environment has none of the developer's own keys."""

    def environment(self):
        inherited = super().environment().items()
        return {name: value for name, value in inherited if not _DEVELOPERS_OWN.match(name)} | self.env

    def cpu_seconds(self):
        return sum(psutil.Process(self.process.pid).cpu_times()[:4])

    def peak_mebibytes(self):
        return (
            int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[1]) / 1024
        )


class Textbook(Apart):
    async def spawn(self):
        command = [sys.executable, "-m", "benchmarks.textbook", str(self.port), RUNBOOKS]
        self.process = await asyncio.create_subprocess_exec(*command, env=self.environment(), cwd=ROOT)
        await eventually(self.ready)
        return self

    async def post(self, path, text):
        async with aiohttp.request("POST", self.url + path, data=text, raise_for_status=True) as response:
            return await response.text()

    async def solve(self, scene):
        answer = await self.post("/ask", f"{scene.question} (in namespace {scene.namespace})")
        assert SOLVED in answer, f"{scene.label}: {answer}"


class Attentive:
    """Makes a chat stand-in wake its reader at once, where a test would poll."""

    def __init__(self):
        super().__init__(enforce_rates=False)
        self.channels = {}
        """By namespace."""
        self._news = defaultdict(asyncio.Event)

    def _show(self, kind, shown):
        super()._show(kind, shown)
        self._news.pop(shown.thread, asyncio.Event()).set()

    def rules(self, scenes):
        self.channels = {scene.namespace: self.add_channel() for scene in scenes}
        return [
            {"channels": [channel], "namespaces": [namespace], "approvers": [self.approver]}
            for namespace, channel in self.channels.items()
        ]

    async def sees(self, thread, words):
        """The finished message that has these words. A draft ends in an ellipsis."""
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                while True:
                    for shown in self.shown(thread):
                        assert STUCK not in shown.text, shown.text
                        if words in shown.text and not shown.text.endswith(" …"):
                            return shown
                    await self._news[thread].wait()
        except TimeoutError:
            raise AssertionError(f"no {words!r} in {[shown.text for shown in self.shown(thread)]}") from None

    async def ask(self, scene, text, words):
        return await self.sees((await self.say(text, channel=self.channels[scene.namespace])).thread, words)

    async def solve(self, scene):
        await self.ask(scene, scene.question, SOLVED)


class Slack(Attentive, SlackServer):
    pass


@asynccontextmanager
async def scripted_model(scenes):
    async with ModelServer() as model:
        model.otherwise = script(scenes)
        yield model
    assert not model.refused, model.refused


@asynccontextmanager
async def _with_a_folder(kind, **options):
    with tempfile.TemporaryDirectory(prefix="kubehand-bench-") as folder:
        bot = kind(folder, lab(), **options)
        try:
            yield bot
        finally:
            await bot.stop()


def textbook(model):
    """Not started yet."""
    return _with_a_folder(Textbook, env=model.env)


def kubehand(model, scenes, *chats, embedder="none"):
    """Not started yet. It has the demo's runbooks, and a channel for each scene on each chat platform."""
    cache = os.environ.get("FASTEMBED_CACHE_PATH") or str(Path(tempfile.gettempdir()) / "fastembed_cache")
    env = model.env | {"FASTEMBED_CACHE_PATH": cache}
    settings = {
        "access": [rule for chat in chats for rule in chat.rules(scenes)],
        "changes": {},
        "limits": {"messagesPerMinute": 100_000},  # One person asks everything.
        "knowledge": {"sources": [str(RUNBOOKS)], "embedder": {"provider": embedder}},
    }
    for chat in chats:
        env |= chat.env
        settings |= chat.settings
    return _with_a_folder(Apart, env=env, settings=settings)
