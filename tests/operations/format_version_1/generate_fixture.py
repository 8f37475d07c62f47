"""Write this directory's fixture with release 351db1f. See README.md for the command.

The imports of `tests.support` resolve to that release's checkout, so this file does not follow later renames.
"""

import asyncio
import json
import os
import sqlite3
import tarfile
import tempfile
from contextlib import chdir, closing
from dataclasses import asdict
from pathlib import Path

from tests.lab.admin import Kube
from tests.support.model import ModelServer, call
from tests.support.slack import SlackServer
from tests.support.team import change_id, team_on
from tests.support.waiting import eventually

OUTPUT_DIRECTORY = Path(__file__).resolve().parent
NAMESPACE = "format-version-1"
CENTURY_DAYS = 36500
SETTINGS = {
    "clusterName": "staging",
    "access": [{"channels": ["C0OPS"], "namespaces": [NAMESPACE, "billing"], "approvers": ["U0APPROVER"]}],
    "changes": {"settleSeconds": 0.5, "expireSeconds": CENTURY_DAYS * 86400},
    "retention": {"conversationDays": CENTURY_DAYS},
    "knowledge": {"embedder": {"provider": "none"}},
}
RUNBOOK = "# Draining the order queue\n\nWhen the order queue backs up, run `orderctl drain --batch 250`.\n"


async def start_bot(team, protocol):
    team.bot.settings = SETTINGS | {"model": {"toolCalls": protocol}}
    await team.start(with_model=True)


async def stop_bot(team):
    async def is_idle():
        return not await team.bot.app.changes.ledger.needing_work()

    await eventually(is_idle)
    await team.bot.app.delivery.inbox.close(10)
    await team.bot.stop()


async def write_model_thread(team, protocol):
    def build_call(tool, **arguments):
        if protocol == "native":
            return call(tool, **arguments)
        return f"<tool_call>{json.dumps({'name': tool, 'arguments': arguments})}</tool_call>"

    team.model.script(
        build_call("get_deployment", name="checkout", namespace=NAMESPACE),
        f"First {protocol} answer.",
        build_call("calculate", expression="12 * 750Mi"),
        f"Second {protocol} answer.",
    )
    thread = (await team.asks(f"first {protocol} question", f"First {protocol} answer.")).thread
    await team.asks(f"second {protocol} question", f"Second {protocol} answer.", thread=thread)
    return thread


async def write_state(team):
    """Return the manifest: the IDs and messages that the chat platform would still have."""
    await team.kube.deploy("checkout", env={"DB_PASSWORD": "fixture-password-1", "MODE": "slow"})
    await start_bot(team, "text")
    threads = {"text": await write_model_thread(team, "text")}
    await stop_bot(team)

    await start_bot(team, "native")
    threads["native"] = await write_model_thread(team, "native")
    team.model.script(call("ask_user", question="Which service?", options=["cart", "search"]))
    question = await team.asks("it is slow", "Which service?")
    healthy_card = await team.approves(await team.proposes(f"set env checkout MODE=fast -n {NAMESPACE}"))
    # A creation holds no UID, so it can be approved on any cluster.
    body = {"apiVersion": "v1", "kind": "ConfigMap", "data": {"banner": "双11"}}
    item = {"action": "create", "kind": "ConfigMap", "name": "flags", "namespace": NAMESPACE, "body": body}
    team.model.script(call("change_objects", edits=[item], reason="Add the banner"))
    waiting_card = await team.proposes("add a config map with the banner")
    await team.asks("freeze quarter close -n billing", "frozen")
    await ingest_runbook(team.bot)
    assert await team.bot.cli("state", "backup", OUTPUT_DIRECTORY / "backup.tar.gz") == (0, "", "")
    await stop_bot(team)
    return {
        "settings": SETTINGS,
        "threads": threads,
        "changes": {"healthy": change_id(healthy_card), "waiting": change_id(waiting_card)},
        "messages": {"question": asdict(question), "waiting": asdict(waiting_card)},
    }


async def ingest_runbook(bot):
    (bot.folder / "runbooks").mkdir()
    (bot.folder / "runbooks/order-queue.md").write_text(RUNBOOK)
    with chdir(bot.folder):  # The absolute path is stored, and this one is the same on every machine.
        assert (await bot.app.knowledge.ingest(["/proc/self/cwd/runbooks"])).added == 1


def archive_state(home):
    with tarfile.open(OUTPUT_DIRECTORY / "state.tar.xz", "w:xz") as archive:
        for name in ("kubehand.db", "checkpoints.db"):
            with closing(sqlite3.connect(home / name)) as database:
                database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            archive.add(home / name, name)
        archive.add(home / "key", "key")


async def generate_fixture(directory):
    kubeconfig = Path(os.environ["KUBEHAND_TEST_KUBECONFIG"])
    async with (
        Kube.connect(kubeconfig) as admin,
        ModelServer() as model,
        SlackServer(enforce_rates=False) as slack,
        team_on(slack, admin.at(NAMESPACE), kubeconfig, model, directory) as team,
    ):
        await admin.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}})
        try:
            manifest = await write_state(team)
        finally:
            await admin.delete("Namespace", NAMESPACE)
    archive_state(team.bot.home)
    (OUTPUT_DIRECTORY / "manifest.json").write_text(json.dumps(manifest, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        asyncio.run(generate_fixture(Path(temporary_directory)))
