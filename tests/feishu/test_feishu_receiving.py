import asyncio
import json

import aiohttp
import pytest
import structlog

from agent.origin import Origin, Place
from bot.handlers.feishu.config import FeishuSettings
from bot.handlers.feishu.platform import Feishu
from bot.replies import Button, Card
from tests.support.chat_handler import Inbox, running, settings_for
from tests.support.chat_server import Unacknowledged
from tests.support.feishu import BOT, TOKEN, sealed
from tests.support.waiting import eventually

both_ways = pytest.mark.parametrize("server", ["socket", "http"], indirect=True)
CARD = Card(
    title="Scale checkout",
    buttons=[
        Button(label="Yes", action="yes", value="c1"),
        Button(label="Edit", action="edit", value="c1", asks="How?"),
    ],
)


async def card_for(server, feishu, inbox, **where):
    sent = await server.say("scale checkout 5", **where)
    await feishu.post(inbox.pop().origin, CARD, sent.id)
    return server.shown(sent.thread)[-1]


@both_ways
async def test_a_mention_starts_a_topic_and_a_reply_continues_it(server, feishu, inbox):
    typed = "重启 checkout <b> &amp; https://a.test/x?y=1 " + "长" * 3000
    first = await server.say(typed)
    await server.say("and now?", thread=first.thread)
    origin = Origin(platform="feishu", channel=server.channel, thread=first.id, user=server.asker)
    assert [(message.origin, message.text) for message in inbox] == [(origin, typed), (origin, "and now?")]


async def test_a_direct_chat_is_one_conversation_for_messages_and_clicks(server, feishu, inbox):
    await server.click(await card_for(server, feishu, inbox, direct=True), "Yes", user=server.asker)
    await server.say("status", direct=True)
    await server.say("and now?", direct=True)
    [origin] = {event.origin for event in inbox}
    assert origin.direct
    assert not origin.shared


async def test_rich_text_and_files_are_read(server, feishu, inbox):
    mentions = [
        {"key": "@_user_1", "id": {"open_id": BOT}, "name": "kubehand"},
        {"key": "@_user_10", "id": {"open_id": "ou_ada"}, "name": "Ada"},
    ]
    rows = [
        [
            {"tag": "at", "user_id": "@_user_1"},
            {"tag": "text", "text": " ask "},
            {"tag": "at", "user_id": "@_user_10"},
        ],
        [
            {"tag": "a", "text": "registry.example.com/x:1", "href": "http://registry.example.com/x:1"},
            {"tag": "img", "image_key": "k"},
        ],
        [{"tag": "code_block", "text": "a: 1"}],
    ]
    await server.say(
        "", message_type="post", content=json.dumps({"title": "", "content": rows}), mentions=mentions
    )
    await server.say("", direct=True, message_type="image", content='{"image_key": "k"}')
    assert [(m.text, m.has_files) for m in inbox] == [
        ("ask @Ada\nregistry.example.com/x:1\na: 1", True),
        ("", True),
    ]


@both_ways
async def test_what_is_not_for_the_bot_is_acknowledged_and_dropped(server, feishu, inbox):
    await server.say("", content='{"text": "@_all status"}', mentions=[])
    await server.say(
        "status", mentions=[{"key": "@_user_1", "id": {"open_id": "ou_ada"}, "name": "kubehand"}]
    )
    await server.say("status", sender_type="app")
    await server.emit("im.message.message_read_v1", {})
    assert inbox == []


@both_ways
async def test_an_event_that_was_not_stored_is_not_acknowledged(server, feishu, inbox):
    card = await card_for(server, feishu, inbox)
    inbox.failures = 2
    with pytest.raises(Unacknowledged):
        await server.click(card, "Yes")
    await server.redeliver(sent := await server.say("status"))
    assert (inbox.failures, {message.id for message in inbox}) == (0, {sent.id})


@both_ways
async def test_clicks_carry_their_topic_value_and_text(server, feishu, inbox):
    card = await card_for(server, feishu, inbox)
    await server.click(card, "Yes")
    await server.click(card, "Edit", text="改成 3")
    assert [(c.action, c.value, c.text) for c in inbox] == [("yes", "c1", ""), ("edit", "c1", "改成 3")]
    assert inbox[0].id != inbox[1].id
    assert inbox[1].origin == Origin(
        platform="feishu", channel=card.channel, thread=card.thread, user=server.approver
    )


@both_ways
async def test_an_update_lands_after_the_response_to_the_click(server):
    updates = []

    async def receive(click):
        updates.append(asyncio.create_task(feishu.update(click.origin, card.ref, Card.saying("Approved"))))
        await asyncio.sleep(0.2)

    async with running(Feishu(settings_for(server, FeishuSettings)), server, receive) as feishu:
        await feishu.post(Place(platform="feishu", channel=server.channel), CARD, "key")
        [card] = server.shown()
        await server.click(card, "Yes")
        await updates[0]
    assert server.shown(card.ref)[0].text == "Approved"


async def test_outsiders_and_shared_chats_are_reported_for_clicks_too(server, feishu, inbox):
    card = await card_for(server, feishu, inbox)
    server.add_channel(server.channel, shared=True)
    await server.click(card, "Yes")
    await server.click(card, "Yes", user=server.add_user(external=True))
    await server.say("status", user=server.add_user(external=True))
    assert [(e.origin.shared, e.origin.external) for e in inbox] == [
        (True, False),
        (True, True),
        (True, True),
    ]
    people = [await feishu.person(event.origin) for event in inbox]
    assert [person.outsider for person in people] == [False, True, True]


async def test_a_chat_that_cannot_be_looked_up_counts_as_shared(server, feishu, inbox):
    await feishu.post(Place(platform="feishu", channel=server.channel), CARD, "key")
    server.inject(errors=1, only=["chat"])
    await server.click(server.shown()[0], "Yes")
    assert inbox[0].origin.shared


async def test_what_was_last_heard_of_a_chat_stands_for_a_click(server, feishu, inbox):
    card = await card_for(server, feishu, inbox)
    server.inject(errors=1)
    await server.click(card, "Yes")
    assert not inbox[0].origin.shared
    assert not (await feishu.person(inbox[0].origin)).outsider
    assert await feishu.is_shared(server.channel)  # The bot does not speak first on old news.


async def test_a_click_without_an_organisation_is_an_outsiders_only_in_an_external_chat(
    server, feishu, inbox
):
    card = await card_for(server, feishu, inbox)
    server.omitted = {"tenant_key", "external"}
    await server.click(card, "Yes")
    server.omitted = {"tenant_key"}
    server.add_channel(server.channel, shared=True)
    await server.click(card, "Yes")
    assert [(click.origin.shared, click.origin.external) for click in inbox] == [(False, False), (True, True)]


async def test_rich_text_wrapped_in_its_language_is_read(server, feishu, inbox):
    post = {"zh_cn": {"title": "", "content": [[{"tag": "text", "text": "status"}]]}}
    await server.say("", direct=True, message_type="post", content=json.dumps(post))
    assert inbox[0].text == "status"


async def test_user_groups(server, feishu):
    member = server.add_user(groups=["g1234"])
    assert not any([await feishu.in_group(member, other) for other in (member, "oc_ops", "S0ONCALL")])
    assert "groups" not in server.calls
    assert await feishu.in_group(member, "g1234")
    assert not await feishu.in_group(server.stranger, "g1234")


async def test_it_reconnects_without_logging_the_url_and_stops_cleanly(server):
    before = asyncio.all_tasks()
    with structlog.testing.capture_logs() as logs:
        async with running(Feishu(settings_for(server, FeishuSettings)), server, inbox := Inbox()) as feishu:
            server.inject(errors=1, only=["socket"])
            await server.drop_sockets()
            await eventually(lambda: "Handshake" in str(logs))
            assert not await feishu.connected()
            server.inject()
            await server.say("status")
    assert len(inbox) == 1
    assert "secret-ticket" not in str(logs)
    await eventually(lambda: not server.sockets)
    assert not [task for task in asyncio.all_tasks() - before if "Connection" in repr(task)]


@pytest.mark.parametrize("server", ["http"], indirect=True)
async def test_forged_replayed_and_stale_requests_are_refused(server, feishu, inbox):
    await server.say("status")
    event = server.envelope("im.message.receive_v1", server._events[inbox.pop().id])
    body, headers = sealed(event)
    refused = [
        (body, {}),
        (sealed(event)[0], headers),
        sealed(event, key="wrong"),
        sealed(event, age=600),
        sealed(event | {"header": event["header"] | {"token": "wrong"}}),
        sealed([]),
        (json.dumps(event), headers),
        (b"\xff", headers),
    ]
    async with aiohttp.ClientSession() as http:

        async def post(body, headers):
            return await http.post(server.events_url, data=body, headers=headers)

        assert [(await post(*request)).status for request in refused] == [401] * len(refused)
        assert inbox == []
        assert [(await post(body, headers)).status for _ in range(2)] == [200, 401]
        challenge, _ = sealed({"type": "url_verification", "challenge": "echo", "token": TOKEN})
        assert await (await post(challenge, {})).json() == {"challenge": "echo"}
    assert len(inbox) == 1


async def test_it_can_be_asked_whether_a_channel_is_shared(server, feishu):
    assert await feishu.is_shared(server.add_channel(shared=True))
    assert not await feishu.is_shared(server.channel)
