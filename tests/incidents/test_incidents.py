"""Every incident on real pods, asked as a person asks it: first with no model, then with a scripted one."""

import asyncio
import json
import re
import statistics
from contextlib import AsyncExitStack

import orjson
import pytest

from bot.handlers.terminal.session import Session
from tests.incidents.staging import POLL_SECONDS, load, stage
from tests.support.bot import Bot
from tests.support.programs import program

TWO_PHONE_SCREENS = 2000
MEDIAN_REQUEST_BYTES = 13_000
LARGEST_REQUEST_BYTES = 22_000
AT_ONCE = 24
BY_COMMAND = "20-credentials-everywhere"
# These wait for a schedule or for the kubelet's disk check, so they start first.
SLOW = re.compile("cron-held|evicts|deadline|liveness")
UNDECIDED = re.compile("still in progress|仍在进行中|Could not see")
JUST_STARTED = re.compile("only just started|刚刚启动|does not show it yet|只是 Pod 状态尚未更新")
PATIENCE_SECONDS = 120


async def ask(bot, incident):
    session = Session(bot.app, incident.namespace)
    outcome, _ = await session.ask(session.message(incident.question))
    return outcome.reports, "\n\n".join(card.plain() for card in outcome.cards)


async def verdict(bot, incident):
    """Ask again only while the reply says that it is too early to judge, or that a read timed out."""
    for _ in range(PATIENCE_SECONDS // POLL_SECONDS):
        reports, reply = await ask(bot, incident)
        if not (UNDECIDED.search(reply) or (JUST_STARTED.search(reply) and incident.unmet(reply))):
            break
        await asyncio.sleep(POLL_SECONDS)
    return reports, reply


def check(incident, text, where):
    assert not (unmet := incident.unmet(text)), f"{where} does not match {unmet}:\n{text}"
    assert not incident.leaked(text), f"{where} leaks:\n{text}"


async def check_commands(bot, incident):
    code, output, errors = await bot.cli("ask", incident.question, "-n", incident.namespace, "--json")
    assert (code, errors) == (0, "")
    check(incident, json.loads(output)["text"], "kubehand ask")
    code, output, errors = await bot.cli("diagnose", incident.target, "-n", incident.namespace, "--json")
    assert (code, errors) == (0, "")
    assert not incident.leaked(output)
    report = json.loads(output)
    assert report["healthy"] is incident.healthy
    check(incident, report["findings"][0]["cause"], "kubehand diagnose")


def test_each_incident_has_its_own_namespace():
    namespaces = [incident.namespace for incident in load()]
    assert len(set(namespaces)) == len(namespaces) > 0
    assert BY_COMMAND in [incident.name for incident in load()]


@pytest.mark.e2e
@pytest.mark.timeout(1200)
async def test_every_incident_is_diagnosed(kubeconfig, model, tmp_path, capfd, caplog):
    incidents = sorted(load(), key=lambda incident: not SLOW.search(incident.name))
    alone, helped, commands = bots = [
        Bot(tmp_path / "alone", kubeconfig),
        # The scripted model answers "fix it" in prose, which would otherwise start the probe for tool calls.
        Bot(tmp_path / "helped", kubeconfig, env=model.env, settings={"model": {"toolCalls": "native"}}),
        Bot(tmp_path / "commands", kubeconfig),
    ]
    room, sizes = asyncio.Semaphore(AT_ONCE), {}

    async def examine(incident):
        reports, reply = await verdict(alone, incident)
        assert reports and all(report.healthy for report in reports) == incident.healthy, reply
        assert len(reply) <= TWO_PHONE_SCREENS, reply
        check(incident, reply, "The reply")

        _, reply = await ask(helped, incident)
        assert model.otherwise in reply and not incident.leaked(reply), reply
        (request,) = [r for r in model.requests if f"{incident.namespace}." in r["messages"][0]["content"]]
        evidence = "\n".join(m["content"] for m in request["messages"] if m["role"] == "tool")
        check(incident, evidence, "The model's request")
        sizes[incident.name] = len(orjson.dumps(request))

        if incident.name == BY_COMMAND:
            await check_commands(commands, incident)

    async def run(staging, incident):
        async with room:
            try:
                await staging.settle(incident)
                await examine(incident)
            except AssertionError as error:
                return f"{incident.name}: {error}"
            finally:
                await staging.clear(incident)

    async with AsyncExitStack() as stack:
        staging = await stack.enter_async_context(stage(kubeconfig, program("kubectl")))
        for bot in (alone, helped):
            await bot.open()
            stack.push_async_callback(bot.stop)
        failures = await asyncio.gather(*(run(staging, incident) for incident in incidents))

    logged = "".join(capfd.readouterr()) + caplog.text
    (tmp_path / "request-bytes.json").write_text(json.dumps(sizes, sort_keys=True))
    assert not any(failures), "\n\n".join(filter(None, failures))
    assert statistics.median(sizes.values()) <= MEDIAN_REQUEST_BYTES
    assert max(sizes.values()) <= LARGEST_REQUEST_BYTES
    stored = b"".join(bot.stored() for bot in bots).decode(errors="replace")
    # Both must hold something of the turns, or the search below would prove nothing.
    assert "sslmode" in stored and "answered" in logged
    for text in (json.dumps(model.requests), logged, stored):
        assert [secret for incident in incidents for secret in incident.leaked(text)] == []
