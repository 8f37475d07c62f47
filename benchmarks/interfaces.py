"""Each feature through each interface, from the message to the finished reply, with an instant model.

`python -m benchmarks.interfaces [RUNS [INTERFACE...]]`. Slack and Feishu are stand-ins with no rate
limits. Times are medians after one run to warm up. The command line starts a process for each
question, so it gets fewer runs and no warm-up.
"""

import hashlib
import secrets
import statistics
import sys
from contextlib import asynccontextmanager

import aiohttp

from benchmarks import rig
from benchmarks.scenes import CHANGE, HEALTHY, NEW_IMAGE, RUNBOOK_ANSWER, RUNBOOK_QUESTION, SOLVED, staged
from tests.support.feishu import FeishuServer

MISSING_IMAGE = "lab.test/app:9.9"
RUNS_FOR_EACH_CLI_RUN = 5


def features(small, large):
    """For each: where it is asked, what is said, and words that the reply must have."""
    return {
        "command": (small, "get pods", small.name),
        "command to card": (small, f"set image {HEALTHY} {NEW_IMAGE}", NEW_IMAGE),
        "diagnosis": (small, f"diagnose {small.name}", "DATABASE_URL"),
        "question": (small, small.question, SOLVED),
        "change in plain words to card": (small, CHANGE, NEW_IMAGE),
        # An answer is cached by its question, so each run asks a new one.
        "runbook answer": (small, RUNBOOK_QUESTION + " {run}", RUNBOOK_ANSWER),
        "command, 400 objects": (large, "status", " broken, "),
        "question, 400 objects and 50,000 log lines": (large, large.question, SOLVED),
    }


class Http:
    """A token for each scene, as each has a channel on a chat platform."""

    def __init__(self, session):
        self.env, self.settings, self.url = {}, {}, ""
        self._session, self._secrets = session, {}

    def rules(self, scenes):
        self._secrets = {scene.namespace: secrets.token_hex(32) for scene in scenes}
        digests = {
            name: hashlib.sha256(secret.encode()).hexdigest() for name, secret in self._secrets.items()
        }
        self.settings = {"api": {"tokens": [{"name": name, "sha256": sha} for name, sha in digests.items()]}}
        return [{"namespaces": [name], "approvers": [f"token:{name}"]} for name in digests]

    async def ask(self, scene, text, words):
        bearer = {"Authorization": f"Bearer {self._secrets[scene.namespace]}"}
        async with self._session.post(
            f"{self.url}/v1/query", json={"text": text}, headers=bearer
        ) as response:
            answer = await response.json()
        assert words in answer.get("text", ""), answer


class CommandLine:
    def __init__(self, bot):
        self._bot = bot

    async def ask(self, scene, text, words):
        _, output, errors = await self._bot.cli("ask", "--json", "--namespace", scene.namespace, text)
        assert words in output, output + errors


class Feishu(rig.Attentive, FeishuServer):
    pass


@asynccontextmanager
async def through(name, model, scenes):
    """Something to `ask`, with a bot of its own behind it."""
    if name == "CLI":
        async with rig.kubehand(model, scenes) as bot:
            await bot.cli("kb", "ingest")
            yield CommandLine(bot)
    elif name == "HTTP":
        async with (
            aiohttp.ClientSession() as session,
            rig.kubehand(model, scenes, http := Http(session)) as bot,
        ):
            http.url = (await bot.spawn()).url
            yield http
    else:
        async with (
            rig.Slack() if name == "Slack" else Feishu() as chat,
            rig.kubehand(model, scenes, chat) as bot,
        ):
            await bot.spawn()
            yield chat


async def missing_image(chat, scene):
    """From the click to the card that names the cause."""
    card = await chat.ask(scene, f"set image {HEALTHY} {MISSING_IMAGE}", MISSING_IMAGE)

    async def approved():
        await chat.click(card, "Approve")
        assert "not found" in (failed := await chat.sees(card.thread, "Applied, but unhealthy")).text, (
            failed.text
        )

    return await rig.seconds(approved())


async def measure(runs: int = 5, *names: str) -> list[tuple[str, float, str]]:
    rows = []
    async with staged(rig.lab(), ["01"], ["18"]) as scenes, rig.scripted_model(scenes) as model:
        for name in names or ("Slack", "Feishu", "HTTP", "CLI"):
            warm_up, count = (0, -(-runs // RUNS_FOR_EACH_CLI_RUN)) if name == "CLI" else (1, runs)
            async with through(name, model, scenes) as interface:
                for feature, (scene, text, words) in features(*scenes).items():
                    times = [
                        await rig.seconds(interface.ask(scene, text.format(run=run), words))
                        for run in range(warm_up + count)
                    ]
                    rows.append((f"{name}: {feature}", 1000 * statistics.median(times[warm_up:]), "ms"))
        # Last, because it leaves the workload broken.
        async with through("Slack", model, scenes) as chat:
            return [
                *rows,
                ("An approved missing image is reported", await missing_image(chat, scenes[0]), "s"),
            ]


if __name__ == "__main__":
    rig.print_rows(measure(*map(int, sys.argv[1:2]), *sys.argv[2:]))
