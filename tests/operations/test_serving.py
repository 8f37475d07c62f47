"""The process as its operator sees it: probes, metrics, logs, traces, connections and a clean end."""

import asyncio
import json
import signal
from urllib.parse import urlsplit

import aiohttp
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.support.langsmith import LangSmithServer
from tests.support.model import call
from tests.support.postgres import environment_for
from tests.support.team import change_id
from tests.support.waiting import eventually

PLANTED = {
    "in the environment": "fake-pw-Vx41nGe8sKa2",
    "in a log": "fake-tok-7Hq2LmX9pTb4",
    "in a message": "fake-msg-Qm62cYd1uRf7",
    "in the model's answer": "fake-out-Bn95tEw3hLc6",
    "the model's key": "k3Jd83kWq0Zr5vPlain",
    "the encryption key": "e8Lw02nVx7Tq4cPlain",
}
# Python reports each connection and look-up to this hook. None that leaves the machine is let through.
WATCH_THE_NETWORK = """
import asyncio, os, sys
import uvloop

# uvloop connects in C, where no hook sees it.
uvloop.new_event_loop = asyncio.SelectorEventLoop

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host, port = arguments[1][:2]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host, port = (*arguments, 0)[:2]
    else:
        return
    with open(os.environ["CONTACTED"], "a") as contacted:
        print(f"{host}:{port}", file=contacted)
    if f"{host}:{port}" not in os.environ["EXPECTED"].split():
        raise OSError("unexpected address")

sys.addaudithook(watch)
"""


async def get(bot, path):
    async with aiohttp.request("GET", bot.url + path) as response:
        return response.status, await response.text()


async def metrics(bot):
    families = text_string_to_metric_families((await get(bot, "/metrics"))[1])
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


async def test_readiness_follows_the_chat_connection_and_the_database(team, postgres, postgres_url):
    team.bot.env |= environment_for(postgres_url)
    await team.start()

    async def probe_says(status, **parts):
        async def agrees():
            code, body = await get(team.bot, "/readyz")
            assert (code, json.loads(body)) == (status, parts)
            return True

        await eventually(agrees)
        assert (await get(team.bot, "/healthz"))[0] == 200

    await postgres.stop()
    try:
        await probe_says(503, database=False, slack=True)
    finally:
        await postgres.start()
    await probe_says(200, database=True, slack=True)
    await team.asks("calc 6 * 7", "42")

    team.chat.inject(errors=1, only=["apps.connections.open"])
    await team.chat.drop_sockets()
    await probe_says(503, database=True, slack=False)


async def test_metrics_count_turns_tokens_changes_and_the_backlog(team):
    await team.kube.deploy("checkout", replicas=0, wait=False)
    await team.start(with_model=True)
    before, released = await metrics(team.bot), asyncio.Event()

    async def slowly(_):
        await released.wait()
        return "At last."

    async def backlog_is_one():
        return (await metrics(team.bot))["kubehand_inbox_events",] == 1

    team.model.script(slowly)
    sent = await team.chat.say("hello there")
    await eventually(backlog_is_one)
    released.set()
    await team.sees(sent.thread, "At last.")
    await team.asks("status", "no access", channel=team.chat.other_channel)
    await team.chat.click(await team.proposes("scale checkout 1"), "Reject")
    expected = {
        ("kubehand_turns_total", "slack", "answered"): 2,
        ("kubehand_turns_total", "slack", "denied"): 1,
        ("kubehand_turn_seconds_count",): 3,
        ("kubehand_model_calls_total",): 1,
        ("kubehand_model_tokens_total", "output"): 20,
        ("kubehand_changes_total", "rejected"): 1,
    }

    async def counted():
        now = await metrics(team.bot)
        assert {key: now.get(key, 0) - before.get(key, 0) for key in expected} == expected
        return True

    await eventually(counted)


async def test_logs_and_traces_tell_the_story_without_its_secrets_and_sigterm_lets_it_end(team):
    """One test, because a process of its own is slow to start."""
    script = f'echo "Authorization: Bearer {PLANTED["in a log"]}"; echo "trying $DB_PASSWORD"; sleep 9999'
    await team.kube.deploy("checkout", env={"DB_PASSWORD": PLANTED["in the environment"]}, script=script)
    answer = "I see password=" + PLANTED["in the model's answer"] + " there."
    team.model.script([call("get_deployment", name="checkout"), call("logs", name="checkout")], answer)
    released = asyncio.Event()

    async def slowly(_):
        await released.wait()
        return "Finished after all."

    async with LangSmithServer() as langsmith:
        team.bot.env |= team.model.env | langsmith.env | {"KUBEHAND_LOG_LEVEL": "debug"}
        team.bot.settings["model"] = {"denyPatterns": [r"ACCT-\d+"]}
        team.bot.env["OPENAI_API_KEY"] = PLANTED["the model's key"]
        team.bot.env["KUBEHAND_ENCRYPTION_KEY"] = PLANTED["the encryption key"]
        await team.start(own_process=True)
        reply = await team.asks(f"does checkout use token={PLANTED['in a message']} ?", "I see", "there.")
        await team.chat.click(await team.sees(reply.thread, button="👎"), "👎")
        await team.sees(reply.thread, "Thanks for the feedback")
        card = await team.proposes("set env checkout CUSTOMER=ACCT-123456", thread=reply.thread)
        await team.approves(card)
        team.model.script(slowly)
        running = await team.asks("take your time", "Working on it")

        team.bot.process.send_signal(signal.SIGTERM)
        await eventually(lambda: not team.chat.sockets)
        released.set()

        assert await team.bot.process.wait() == 0
    assert (await team.sees(running.thread, "Finished after all.", timeout=0)).ref == running.ref

    thread, log = f"slack:{team.chat.channel}:{reply.thread}", team.bot.log.read_text()
    lines = [json.loads(line) for line in log.splitlines()]
    turn = next(line for line in lines if line["event"] == "turn")
    assert turn["thread"] == thread and reply.thread in turn["turn"]
    proposed = next(line for line in lines if line["event"] == "change proposed")
    assert (proposed["thread"], proposed["change"]) == (thread, change_id(card))
    assert [line for line in lines if line["level"] == "error"] == []

    (feedback,) = langsmith.feedback
    root = langsmith.runs[feedback["run_id"]]
    assert (feedback["key"], feedback["score"], root["name"]) == ("thumbs", 0, "agent")
    assert feedback["session_id"] == langsmith.project_id
    assert {"model", "tools", "get_deployment", "logs"} <= {run["name"] for run in langsmith.trace(root)}
    assert {run["extra"]["metadata"]["thread_id"] for run in langsmith.trace(root)} == {thread}
    assert root["extra"]["metadata"]["turn"] == turn["turn"]
    assert {"plan", "approval", "apply", "verify"} <= {run["name"] for run in langsmith.runs.values()}
    assert "Finished after all." in langsmith.received and "trying " in langsmith.received
    assert "CUSTOMER" in langsmith.received and "ACCT-123456" not in langsmith.received

    for where, secret in (PLANTED | {"Slack's token": team.chat.env["SLACK_BOT_TOKEN"]}).items():
        assert secret not in langsmith.received and secret not in log, where


async def test_with_nothing_configured_it_contacts_only_the_cluster_and_the_chat(team, kubeconfig, tmp_path):
    script = '[ -n "$DB_HOST" ] || { echo "fatal: DB_HOST is empty"; exit 1; }; sleep 9999'
    await team.kube.deploy("checkout", script=script, wait=False)
    servers = [
        team.chat.url,
        *(c["cluster"]["server"] for c in yaml.safe_load(kubeconfig.read_text())["clusters"]),
    ]
    expected = {urlsplit(url).netloc for url in servers}
    (tmp_path / "sitecustomize.py").write_text(WATCH_THE_NETWORK)
    del team.bot.settings["knowledge"]
    team.bot.env |= {
        "PYTHONPATH": str(tmp_path),
        "CONTACTED": str(tmp_path / "contacted"),
        "EXPECTED": " ".join(expected),
    }
    await team.start(own_process=True)

    async def has_crashed():
        return "fatal" in (await team.asks("diagnose checkout", "checkout")).text

    await eventually(has_crashed)
    await team.approves(await team.proposes("set env checkout DB_HOST=db"))
    await team.asks("what is a good readiness probe?", "No model")
    thread = (await team.chat.say("docs checkout crashes")).thread
    await eventually(lambda: [m for m in team.chat.shown(thread) if "Working on it" not in m.text])

    assert await team.bot.stop() == 0
    assert set((tmp_path / "contacted").read_text().split()) == expected
