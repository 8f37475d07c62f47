"""The moment between a message's post and the record of its ID."""

import asyncio

import pytest

from bot.app import chat_platforms
from bot.outbox import Outbox
from bot.replies import Button, Card
from bot.settings import load_settings
from tests.operations.samples import an_origin
from tests.support.slack import SlackServer

PLACE = an_origin()


@pytest.fixture
async def slack():
    async with SlackServer(enforce_rates=False) as server:
        yield server


@pytest.fixture
async def platform(slack, monkeypatch):
    for name, value in slack.env.items():
        monkeypatch.setenv(name, value)
    platform = chat_platforms(load_settings())["slack"]
    yield platform
    await platform.close()


@pytest.fixture
def outbox(database, platform):
    """Gives the outbox of one more replica."""
    return lambda: Outbox(database, {"slack": platform})


def after_the_next_post(platform, happening):
    async def post(*arguments):
        del platform.post
        ref = await platform.post(*arguments)
        await happening()
        return ref

    platform.post = post


def seen(slack):
    return [(shown.text, shown.buttons) for shown in slack.shown()]


def waiting_card():
    return Card.saying("Approval needed").model_copy(
        update={"buttons": [Button(label="Approve", action="approve", value="c1")]}
    )


async def test_a_post_is_recorded_although_its_task_is_cancelled(slack, platform, outbox):
    async def cancelled():
        showing.cancel()
        await asyncio.sleep(0.01)

    after_the_next_post(platform, cancelled)
    showing = asyncio.create_task(outbox().show("key", PLACE, Card.saying("Working")))
    await asyncio.wait([showing])

    await outbox().show("key", PLACE, Card.saying("Answer"))

    assert showing.cancelled() and seen(slack) == [("Answer", [])]


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
async def test_a_post_is_recorded_although_the_database_restarts(slack, platform, outbox, postgres):
    back = []

    async def outage():
        await postgres.stop()
        back.append(asyncio.create_task(postgres.start()))

    after_the_next_post(platform, outage)
    await outbox().show("key", PLACE, Card.saying("Working"))
    await back[0]

    await outbox().show("key", PLACE, Card.saying("Answer"))

    assert seen(slack) == [("Answer", [])]


async def test_a_message_that_was_never_recorded_gets_no_buttons(slack, platform, outbox):
    after_the_next_post(platform, lambda: outbox().show("key", PLACE, waiting_card(), opening="Coming"))
    with pytest.raises(Exception, match="another replica"):
        await outbox().show("key", PLACE, waiting_card(), opening="Coming")
    assert seen(slack) == [("Coming", []), ("Approval needed", ["Approve"])]

    await outbox().show("key", PLACE, Card.saying("Applied"), opening="Coming")

    assert seen(slack) == [("Coming", []), ("Applied", [])]
