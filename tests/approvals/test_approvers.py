"""Approvals that the team must hear of, that need a second person, or that came too late."""

import time

import pytest

from bot.inbox import inbox
from bot.platform import Click
from tests.agent.changes import build_pod_patch, format_patch
from tests.support.team import change_id
from tests.support.waiting import eventually

SECRET_PATCH = build_pod_patch(
    containers=[{"name": "checkout", "envFrom": [{"secretRef": {"name": "bank"}}]}]
)


@pytest.fixture(autouse=True)
async def checkout(team):
    await team.kube.deploy("checkout", replicas=0, wait=False)


async def test_a_change_approved_in_a_direct_message_is_announced_in_the_rules_channel(team):
    chat = team.chat
    unrelated_rule = {
        "channels": [chat.other_channel],
        "namespaces": ["billing"],
        "approvers": [chat.approver],
    }
    team.bot.settings["access"].append(unrelated_rule)
    await team.start()

    def list_messages(channel):
        return [shown for shown in chat.shown() if shown.channel == channel]

    card = await team.proposes("scale checkout 1", direct=True, user=chat.approver)
    assert list_messages(chat.channel) == []
    await team.approves(card)

    await eventually(
        lambda: any("Applied and healthy" in shown.text for shown in list_messages(chat.channel))
    )
    (announcement,) = list_messages(chat.channel)
    for expected in ("direct message", chat.approver, "replicas: 1", change_id(card)):
        assert expected in announcement.text
    assert announcement.buttons == list_messages(chat.other_channel) == []


async def test_a_new_secret_needs_an_approver_other_than_the_requester(team):
    chat, colleague = team.chat, team.chat.add_user()
    team.rule["approvers"].append(colleague)
    await team.start()
    card = await team.proposes(format_patch("checkout", SECRET_PATCH), user=chat.approver)
    assert card.pinged == [colleague]

    await chat.click(card, "Approve", user=chat.approver)
    await team.sees(card.thread, "other than the requester")
    assert await team.writes() == []
    await chat.click(card, "Approve", user=colleague)
    await team.becomes(card, "Applied")

    await team.approves(await team.proposes("set env checkout MODE=fast", user=chat.approver), "Applied")


async def test_a_click_that_was_stored_for_over_ten_minutes_writes_nothing(team):
    await team.start()
    card = await team.proposes("scale checkout 1")
    app = team.bot.app
    origin = (await app.changes.get(change_id(card))).origin.model_copy(update={"user": team.chat.approver})
    click = Click(id="late", origin=origin, action="approve", value=change_id(card))
    row = {"id": "late", "lane": "late", "event": click.model_dump_json(), "attempts": 0, "done": False}

    await app.database.execute(inbox.insert().values(row | {"received_at": time.time() - 700}))
    await app.delivery.inbox.sweep()

    await team.becomes(card, "within ten minutes")
    assert await team.writes() == []
