"""No write without approval, and exactly one with it."""

import asyncio

import pytest
from langgraph.types import Command

from agent.changes.graph import Context
from tests.support.model import HANG
from tests.support.team import change_id
from tests.support.waiting import eventually


@pytest.fixture
async def checkout(team):
    await team.kube.deploy("checkout")
    return team


async def generation(team):
    """The API server's own count of writes, which owes nothing to the bot's stamp."""
    return (await team.kube.get("deployment", "checkout"))["metadata"]["generation"]


async def test_a_strangers_click_writes_nothing_and_leaves_the_card_open(checkout):
    team = checkout
    await team.start()
    card = await team.proposes("scale checkout 2")

    for user in (team.chat.stranger, team.chat.asker):
        await team.chat.click(card, "Approve", user=user)
        assert (await team.sees(card.thread, "not an approver", user)).only_for == user
    await team.chat.click(card, "Reject", user=team.chat.stranger)
    assert await generation(team) == 1

    await team.approves(card)
    assert await generation(team) == 2


async def test_double_and_simultaneous_clicks_write_once(checkout):
    team = checkout
    team.rule["approvers"].append(team.chat.stranger)
    await team.start()
    card = await team.proposes("restart checkout")

    users = [team.chat.approver, team.chat.stranger] * 3
    await asyncio.gather(*(team.chat.click(card, "Approve", user=user) for user in users))

    await team.becomes(card, "Applied and healthy")
    await eventually(lambda: sum("already" in m.text for m in team.chat.shown(card.thread)) == 5)
    assert await generation(team) == 2
    assert await team.writes() == [change_id(card)]


async def test_approve_and_reject_at_once_have_one_winner(checkout):
    team = checkout
    await team.start()
    card = await team.proposes("scale checkout 2")
    decisions, origin = team.bot.app.decisions, (await team.bot.app.changes.get(change_id(card))).origin
    approver = origin.model_copy(update={"user": team.chat.approver})

    racing = [decide(approver, change_id(card)) for decide in (decisions.reject, decisions.approve) * 4]
    (won,) = [
        r for r in await asyncio.gather(*racing, return_exceptions=True) if not isinstance(r, Exception)
    ]

    await team.becomes(card, "Rejected" if won.status == "rejected" else "Applied and healthy")
    assert await team.replicas() == (1 if won.status == "rejected" else 2)


async def test_a_redelivered_or_edited_message_proposes_once(checkout):
    team = checkout
    await team.start()
    sent = await team.chat.say("restart checkout")
    await team.chat.redeliver(sent)
    card = await team.sees(sent.thread, button="Approve")
    await team.approves(card)

    await team.chat.redeliver(sent)
    await team.chat.edit(sent, "scale checkout 0")

    listed = await team.asks("changes", "REASON", thread=sent.thread)
    assert listed.text.count("deployment/checkout") == 1
    assert await generation(team) == 2


async def test_a_click_after_expiry_writes_nothing(checkout):
    team = checkout
    team.bot.settings["changes"]["expireSeconds"] = 3
    await team.start()
    card = await team.proposes("scale checkout 2")
    assert (await team.becomes(card, "Expired")).buttons == []

    await team.chat.click(card, "Approve")

    await team.sees(card.thread, "already expired")
    assert await generation(team) == 1


@pytest.mark.parametrize("how", ["revised", "asked again"])
async def test_a_click_on_a_replaced_card_writes_nothing(checkout, how):
    team = checkout
    await team.start()
    old = await team.proposes("scale checkout 4")
    if how == "revised":
        await team.chat.click(old, "Revise", text="scale checkout 2")
    else:
        await team.chat.say("scale checkout 2", thread=old.thread)
    new = await team.sees(old.thread, "replicas: 2", button="Approve")
    await team.becomes(old, "Withdrawn")

    await team.chat.click(old, "Approve")
    await team.sees(old.thread, "already withdrawn")
    assert await generation(team) == 1

    await team.approves(new)
    assert await team.replicas() == 2


async def test_resuming_the_graph_approves_nothing(checkout):
    team = checkout
    await team.start()
    card = await team.proposes("scale checkout 2")
    changes = team.bot.app.changes
    config = {"configurable": {"thread_id": f"change:{change_id(card)}"}}
    assert (await changes.graph.aget_state(config)).interrupts

    result = await changes.graph.ainvoke(Command(resume="approved"), config, context=Context(changes))

    assert result["__interrupt__"]
    assert await generation(team) == 1


async def test_questions_go_on_while_a_card_waits_and_a_hung_model_holds_up_no_approval(checkout):
    team = checkout
    team.model.script("It has one replica.", HANG)
    await team.start(with_model=True)
    card = await team.proposes("scale checkout 2")

    await team.asks("how many replicas has it now?", "It has one replica.", thread=card.thread)
    await team.asks("approve", "Use the buttons", thread=card.thread, user=team.chat.approver)
    await team.chat.say("and is that enough?", thread=card.thread)
    await eventually(lambda: len(team.model.requests) == 2)
    assert await generation(team) == 1

    await team.approves(card)
    assert await generation(team) == 2


async def test_a_freeze_stops_new_and_waiting_changes_until_an_approver_lifts_it(checkout):
    team = checkout
    await team.start()
    card = await team.proposes("scale checkout 2")
    await team.asks("freeze: sale day", "are frozen")

    await team.asks("restart checkout", "frozen by", "sale day")
    await team.chat.click(card, "Approve")
    await team.sees(card.thread, "frozen by")
    await team.asks("unfreeze", "Only an approver")
    assert await generation(team) == 1

    await team.asks("unfreeze", "allowed again", user=team.chat.approver)
    await team.approves(card)
