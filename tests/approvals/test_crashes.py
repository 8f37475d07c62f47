"""Approval holds across `kill -9` and lost answers. A relay counts the writes that reach the cluster."""

import asyncio

import pytest

from tests.support.model import HANG
from tests.support.relay import Relay
from tests.support.waiting import eventually


@pytest.fixture
async def relay(team, kubeconfig, tmp_path):
    await team.kube.deploy("checkout")
    async with Relay(kubeconfig, tmp_path) as relay:
        team.bot.env["KUBECONFIG"] = str(relay.kubeconfig)
        yield relay
        await team.bot.stop()


async def test_kill_while_waiting_and_between_the_write_and_its_record(team, relay):
    team.model.script(HANG, "Back again.")
    await team.start(with_model=True, own_process=True)
    card = await team.proposes("restart checkout")
    question = await team.chat.say("are you there?")
    placeholder = await team.sees(question.thread, "Working on it")
    await eventually(lambda: team.model.requests)

    await team.bot.kill()
    await team.start(own_process=True)

    assert (await team.sees(question.thread, "Back again.")).ref == placeholder.ref
    assert relay.writes == []
    relay.after_write = team.bot.kill
    await team.chat.click(card, "Approve")
    await team.bot.process.wait()
    await team.start()

    await team.becomes(card, "Applied and healthy")
    assert len(relay.writes) == 1


async def test_a_write_whose_answer_is_lost_is_not_sent_again(team, relay):
    await team.start()
    card = await team.proposes("restart checkout")
    relay.after_write = lambda: asyncio.sleep(0)

    await team.approves(card)

    assert len(relay.writes) == 1


async def test_a_write_that_a_colleague_reverts_before_it_is_recorded_is_not_made_again(team, relay):
    await team.start()
    card = await team.proposes("scale checkout 2")
    relay.after_write = lambda: team.kube.patch("deployment", "checkout", {"spec": {"replicas": 1}})

    await team.approves(card, "Applied")

    assert len(relay.writes) == 1
    assert await team.replicas() == 1
