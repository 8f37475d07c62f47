"""State that release 351db1f stored opens whole. format_version_1/README.md says how it was written."""

import csv
import io
import json
import tarfile
from pathlib import Path

import pytest

from agent.errors import UserError
from tests.support.chat import Shown
from tests.support.waiting import eventually

FIXTURE_DIRECTORY = Path(__file__).parent / "format_version_1"
MANIFEST = json.loads((FIXTURE_DIRECTORY / "manifest.json").read_text())
NAMESPACE = "format-version-1"
HEALTHY_ID, WAITING_ID = MANIFEST["changes"]["healthy"], MANIFEST["changes"]["waiting"]
QUESTION, WAITING_CARD = (Shown(**MANIFEST["messages"][name]) for name in ("question", "waiting"))


@pytest.fixture
def team(team):
    """With the stored settings, and the messages that Slack would still show. The state directory is empty."""
    team.bot.settings = dict(MANIFEST["settings"])
    for message in (QUESTION, WAITING_CARD):
        team.chat._show("post", message)
    return team


@pytest.fixture
def upgraded_team(team):
    with tarfile.open(FIXTURE_DIRECTORY / "state.tar.xz") as archive:
        archive.extractall(team.bot.home, filter="data")
    return team


@pytest.fixture
async def stored_namespace(kube):
    """The namespace of the stored changes. Its name is fixed, so only one test may use this fixture."""

    async def is_deleted():
        return not await kube.get("Namespace", NAMESPACE)

    await eventually(is_deleted)
    await kube.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}})
    yield kube.at(NAMESPACE)
    await kube.delete("Namespace", NAMESPACE)


def get_last_prompt(team):
    return json.dumps(team.model.requests[-1]["messages"])


async def assert_thread_continues(team, stored_protocol):
    team.model.script("Third answer.")
    await team.asks("third question", "Third answer.", thread=MANIFEST["threads"][stored_protocol])
    prompt = get_last_prompt(team)
    for expected in (
        f"first {stored_protocol} question",
        "get_deployment",
        "lab.test/app:1.0",
        f"First {stored_protocol} answer.",
        f"second {stored_protocol} question",
        "calculate",
        "12 * 750Mi = ",
        f"Second {stored_protocol} answer.",
        "third question",
    ):
        assert expected in prompt
        prompt = prompt.partition(expected)[2]


async def assert_changes_are_whole(app):
    changes = await app.changes.ledger.recent(bool, 10)
    assert [(change.id, change.status) for change in changes] == [
        (WAITING_ID, "proposed"),
        (HEALTHY_ID, "healthy"),
    ]
    waiting, healthy = changes
    assert (healthy.origin.actor, healthy.decided_by.actor) == ("slack:U0ASKER", "slack:U0APPROVER")
    assert healthy.undoable
    (edit,) = app.changes.unseal(healthy)
    for deployment, mode in ((edit.before, "slow"), (edit.after, "fast")):
        assert deployment["spec"]["template"]["spec"]["containers"][0]["env"] == [
            {"name": "DB_PASSWORD", "value": "fixture-password-1"},
            {"name": "MODE", "value": mode},
        ]
    (creation,) = app.changes.unseal(waiting)
    assert (creation.before, creation.after["data"]) == (None, {"banner": "双11"})


async def assert_freeze_holds(app):
    with pytest.raises(UserError, match=r"frozen by slack:U0ASKER.*quarter close"):
        await app.changes.freezes.check(["billing"])
    await app.changes.freezes.check([NAMESPACE])


async def assert_runbook_is_found(app):
    (hit,) = await app.knowledge.search("order queue backs up", "C0OPS")
    assert (hit.source, hit.title) == ("order-queue.md", "Draining the order queue")
    assert "orderctl drain --batch 250" in hit.text


@pytest.mark.parametrize("protocol", ["native", "text"])
async def test_each_thread_continues_with_its_whole_history(upgraded_team, protocol):
    upgraded_team.bot.settings["model"] = {"toolCalls": protocol}
    await upgraded_team.start(with_model=True)

    for stored_protocol in ("native", "text"):
        await assert_thread_continues(upgraded_team, stored_protocol)


@pytest.mark.parametrize("answer_method", ["click", "message"])
async def test_the_paused_question_takes_its_answer(upgraded_team, answer_method):
    team = upgraded_team
    await team.start(with_model=True)
    team.model.script("Looking at the cart.")

    if answer_method == "click":
        await team.chat.click(QUESTION, "cart", user=team.chat.asker)
    else:
        await team.chat.say("cart", thread=QUESTION.thread)

    await team.sees(QUESTION.thread, "Looking at the cart.")
    assert "it is slow" in get_last_prompt(team)
    assert "The user answered: cart" in get_last_prompt(team)


async def test_the_changes_the_freeze_and_the_runbook_load(upgraded_team):
    app = await upgraded_team.bot.open()

    await assert_changes_are_whole(app)
    await assert_freeze_holds(app)
    await assert_runbook_is_found(app)


async def test_the_command_line_lists_and_exports_the_changes(upgraded_team):
    code, listing, errors = await upgraded_team.bot.cli("changes", "list", "--json")
    assert (code, errors) == (0, "")
    assert [change["id"] for change in json.loads(listing)] == [WAITING_ID, HEALTHY_ID]

    code, trail, errors = await upgraded_team.bot.cli("changes", "export", "--format", "csv")
    assert (code, errors) == (0, "")
    assert [(row["change"], row["status"]) for row in csv.DictReader(io.StringIO(trail))] == [
        *((HEALTHY_ID, status) for status in ("proposed", "approved", "applied", "healthy")),
        (WAITING_ID, "proposed"),
    ]


async def test_the_waiting_change_is_approved_on_its_old_card(upgraded_team, stored_namespace):
    await upgraded_team.start()

    await upgraded_team.approves(WAITING_CARD, "Applied")

    assert (await stored_namespace.get("ConfigMap", "flags"))["data"] == {"banner": "双11"}


async def test_the_backup_is_restored(team):
    assert await team.bot.cli("state", "restore", FIXTURE_DIRECTORY / "backup.tar.gz") == (0, "", "")
    await team.start(with_model=True)

    await assert_changes_are_whole(team.bot.app)
    await assert_freeze_holds(team.bot.app)
    await assert_runbook_is_found(team.bot.app)
    await assert_thread_continues(team, "native")
