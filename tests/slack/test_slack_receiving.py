import asyncio
import json

import aiohttp
import pytest

from agent.errors import UserError
from agent.origin import Origin, Place
from bot.handlers.slack import directory, threads
from bot.handlers.slack.config import SlackSettings
from bot.handlers.slack.platform import Slack
from bot.handlers.slack.text import as_typed
from bot.replies import Button, Card
from tests.support.chat_handler import Inbox, running, settings_for
from tests.support.chat_server import Unacknowledged
from tests.support.slack import signed
from tests.support.waiting import eventually

both_ways = pytest.mark.parametrize("server", ["socket", "http"], indirect=True)
VALUE = '{"change": "a|b"}\n' + "é" * 1400
CARD = Card(
    title="Scale checkout",
    buttons=[
        Button(label="Approve", action="approve", value=VALUE),
        Button(label="Revise", action="revise", value=VALUE, asks="What should change? A|B"),
    ],
)


async def card_in(server, slack, channel):
    await slack.post(Place(platform="slack", channel=channel, thread="1.1"), CARD, "key")
    return server.shown("1.1")[-1]


@both_ways
async def test_a_mention_starts_a_thread_and_a_reply_continues_it(server, slack, inbox):
    first = await server.say("status")
    await server.say("and now?", thread=first.thread, files=[{"id": "F1"}])
    origin = Origin(platform="slack", channel=server.channel, thread=first.id, user=server.asker)
    assert [(m.origin, m.text, m.has_files) for m in inbox] == [
        (origin, "status", False),
        (origin, "and now?", True),
    ]
    assert inbox[0].id != inbox[1].id


async def test_text_arrives_as_it_was_typed(server, slack, inbox):
    typed = [
        "set image checkout registry.example.com/shop/checkout:1.1",
        "set env api URL=https://db.test/a?b=1&c=2",
        "a < b && c > d, &lt;tag&gt; and &amp;amp;",
        "<!channel> <http://a|b>",
        "两行\n  indented",
    ]
    for text in typed:
        await server.say(text)
    assert [message.text for message in inbox] == typed


@pytest.mark.parametrize(
    ("delivered", "typed"),
    [
        ("<@UB|kubehand>: help", "help"),
        ("hey <@UB> ask <@U2> in <#C1|ops>, <!here>", "hey ask @U2 in #ops, @here"),
        ("<mailto:a@b.test|a@b.test> <tel:5551234567|5551234567>", "a@b.test 5551234567"),
        ("see <https://wiki.test/x|the runbook>", "see the runbook (https://wiki.test/x)"),
        ("<https://wiki.test/a/long/path|https://wiki.test/a/…>", "https://wiki.test/a/long/path"),
    ],
)
def test_other_markup_is_undone(delivered, typed):
    assert as_typed(delivered, "UB") == typed


@both_ways
async def test_an_event_that_was_not_stored_is_not_acknowledged(server, slack, inbox):
    server.retry_after, inbox.failures = 0.3, 1
    sent = await server.say("status")
    await server.redeliver(sent)
    assert inbox.failures == 0
    assert len(inbox) >= 2
    assert len({message.id for message in inbox}) == 1


@both_ways
async def test_edits_bots_and_unknown_events_are_acknowledged_and_dropped(server, slack, inbox):
    for direct in (False, True):
        await server.edit(await server.say("status", direct=direct), "scale checkout 0")
        await server.say("status", direct=direct, bot_id="B0OTHER")
    await server.emit({"type": "reaction_added", "user": server.asker})
    await server.emit({"type": "message", "channel_type": "channel", "user": "U1", "text": "hi", "ts": "1.1"})
    assert [(m.text, m.origin.direct) for m in inbox] == [("status", False), ("status", True)]


async def test_the_assistant_pane_gets_prompts_and_a_status_that_the_reply_clears(
    server, slack, inbox, monkeypatch
):
    monkeypatch.setattr(threads, "_STATUS_SECONDS", 600)
    await server.emit(
        {"type": "assistant_thread_started", "assistant_thread": {"channel_id": "D1", "thread_ts": "1.1"}}
    )
    assert "help" in [prompt["message"] for prompt in server.prompts["1.1"]]
    await server.say("why?", direct=True, thread="1.1")
    await eventually(lambda: server.statuses == {"1.1": "processing"})
    await slack.post(inbox[0].origin, Card.saying("Because."), "key")
    await eventually(lambda: server.statuses == {"1.1": "active"})


async def test_the_status_ends_even_if_another_replica_answers(server, slack, monkeypatch):
    monkeypatch.setattr(threads, "_STATUS_SECONDS", 0.01)
    sent = await server.say("why?", direct=True)
    await eventually(lambda: server.statuses == {sent.thread: "active"})


@both_ways
async def test_clicks_carry_their_value_and_a_modal_adds_the_text(server, slack, inbox):
    card = await card_in(server, slack, server.channel)
    await server.click(card, "Approve")
    await server.click(card, "Approve")
    await server.click(card, "Revise")  # The modal is closed unanswered.
    await server.click(card, "Revise", text="use <3> & no more")
    assert [(c.action, c.text) for c in inbox] == [
        ("approve", ""),
        ("approve", ""),
        ("revise", "use <3> & no more"),
    ]
    assert len({click.id for click in inbox}) == 3
    origin = Origin(platform="slack", channel=server.channel, thread="1.1", user=server.approver)
    assert {(click.origin, click.value) for click in inbox} == {(origin, VALUE)}


@pytest.mark.parametrize("server", ["http"], indirect=True)
async def test_a_click_that_was_not_stored_is_not_acknowledged(server, slack, inbox):
    inbox.failures = 1
    with pytest.raises(Unacknowledged):
        await server.click(await card_in(server, slack, server.channel), "Approve")


async def test_a_channel_shared_since_the_question_is_shared_for_the_click(server, slack, inbox):
    await server.say("status")
    card = await card_in(server, slack, server.channel)
    server.add_channel(server.channel, shared=True)
    await server.click(card, "Approve")
    await server.click(card, "Revise", text="no", user=server.add_user(external=True))
    await server.say("status", user=server.add_user(external=True))
    seen = [(event.origin.shared, event.origin.external) for event in inbox]
    assert seen == [(False, False), (True, False), (True, True), (True, True)]


async def test_a_channel_that_cannot_be_looked_up_counts_as_shared(server, slack, inbox):
    card = await card_in(server, slack, server.channel)
    server.inject(errors=1, only=["conversations.info"])
    await server.click(card, "Approve")
    assert inbox[0].origin.shared


async def test_what_an_event_said_of_a_channel_stands_when_it_cannot_be_looked_up(server, slack, inbox):
    server.scopes.remove("channels:read")
    for channel in (server.channel, server.add_channel(shared=True)):
        await server.say("status", channel=channel)
        await server.click(await card_in(server, slack, channel), "Approve")
    assert [event.origin.shared for event in inbox] == [False, False, True, True]
    assert await slack.is_shared(server.channel)  # The bot does not speak first on old news.
    server.refused.clear()


async def test_a_bare_profile_makes_an_outsider_only_in_a_shared_channel(server, slack, inbox):
    server.omitted = {"team_id", "is_restricted", "profile"}
    await server.say("status")
    await server.say("status", channel=server.add_channel(shared=True))
    assert [(await slack.person(message.origin)).outsider for message in inbox] == [False, True]


async def test_a_missing_scope_for_people_is_named(server, slack, inbox):
    server.scopes.remove("users:read")
    await server.say("status")
    with pytest.raises(UserError, match=r"missing_scope.*users:read"):
        await slack.person(inbox[0].origin)
    server.refused.clear()


async def test_guests_and_other_organisations_are_outsiders(server):
    server.enterprise = "E0HOME"
    users = {
        server.add_user(name="Ada"): False,
        server.add_user(external=True, enterprise_user={"enterprise_id": "E0HOME"}): False,
        server.add_user(external=True, enterprise_user={"enterprise_id": "E0OTHER"}): True,
        server.add_user(external=True): True,
        server.add_user(guest=True): True,
    }
    async with running(Slack(settings_for(server, SlackSettings)), server, inbox := Inbox()) as slack:
        for user in users:
            await server.say("status", user=user)
        people = [await slack.person(message.origin) for message in inbox]
        assert [person.outsider for person in people] == list(users.values())
        assert people[0].name == "Ada"
        assert not inbox[1].origin.external
        server.inject(errors=1)
        with pytest.raises(ConnectionError):
            await slack.person(inbox[0].origin.model_copy(update={"user": "U0NEW"}))


async def test_a_removed_group_member_soon_loses_the_right(server, inbox, monkeypatch):
    monkeypatch.setattr(directory, "FRESH_SECONDS", 0.2)
    member = server.add_user(groups=["S0ONCALL"])
    async with running(Slack(settings_for(server, SlackSettings)), server, inbox) as slack:
        assert not await slack.in_group(member, member)
        assert "usergroups.users.list" not in server.calls
        assert await slack.in_group(member, "S0ONCALL")
        assert not await slack.in_group(server.stranger, "S0ONCALL")
        server.groups["S0ONCALL"].clear()

        async def removed():
            return not await slack.in_group(member, "S0ONCALL")

        await eventually(removed)


async def test_replicas_share_the_events_and_come_back_after_a_cut(server, slack, inbox):
    async with running(Slack(settings_for(server, SlackSettings)), server, other := Inbox()):
        await server.connected(bots=2)
        await asyncio.gather(*(server.say("status") for _ in range(20)))
        assert inbox and other
    await server.drop_sockets()
    await server.say("after the cut")
    assert inbox[-1].text == "after the cut"


@pytest.mark.parametrize("server", ["http"], indirect=True)
async def test_only_fresh_signed_requests_are_served(server, slack, inbox):
    body = json.dumps({"type": "url_verification", "challenge": "echo"})
    garbled = signed(body) | {"X-Slack-Request-Timestamp": "soon"}
    async with aiohttp.ClientSession() as http:
        for headers in ({}, signed(body, secret="wrong"), signed(body, age=600), signed(body + " "), garbled):
            assert (await http.post(server.events_url, data=body, headers=headers)).status == 401
        assert (await http.post(server.events_url, data=b"\xff", headers=signed(body))).status == 401
        answer = await http.post(server.events_url, data=body, headers=signed(body))
        assert await answer.json() == {"challenge": "echo"}


async def test_it_can_be_asked_whether_a_channel_is_shared(server, slack):
    assert await slack.is_shared(server.add_channel(shared=True))
    assert not await slack.is_shared(server.channel)
