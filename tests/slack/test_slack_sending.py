import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.artifacts import Attachment, Source
from agent.origin import Origin, Place
from bot.handlers.slack import blocks
from bot.platform import Undeliverable
from bot.replies import Button, Card, Code, Facts, Links, Markdown, Mention, Text
from tests.support.chat_handler import everywhere
from tests.support.slack_blocks import Reading
from tests.support.waiting import eventually

PLACE = Place(platform="slack", channel="C0OPS", thread="1.1")
HOSTILE = (
    "<!channel> @here <@U0BOSS> <https://evil.test/a|safe> evil.test/b ![x](https://evil.test/c) ``` *b*"
)


def elements(markdown):
    return blocks.render(Card(blocks=[Markdown(text=markdown)]))["blocks"][0]["elements"]


async def test_no_text_pings_or_unfurls_when_posted_or_edited(server, slack):
    ref = await slack.post(PLACE, everywhere(HOSTILE), "key")
    await slack.update(PLACE, ref, everywhere(HOSTILE))
    await slack.update(
        PLACE, ref, Card(blocks=[Links(items=[Source(title="Doc", location="https://a.test/x")])])
    )
    [shown] = server.shown("1.1")
    assert (shown.pinged, server.unfurled) == ([], [])
    assert shown.text == "Doc · a.test/x"


PIECES = [
    *"<>&*_~`|#[]()\n:@ é",
    "<!here>",
    "<@U1>",
    "@here",
    "http://a.test",
    "b.test",
    "\n- ",
    "\n0. ",
    "|-|\n",
    "```",
]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_text_makes_valid_and_harmless_blocks(text):
    message = blocks.render(everywhere(text))
    reading = Reading(message["blocks"], message["text"])
    assert (reading.pinged, reading.unfurled) == ([], [])
    assert text in reading.text


async def test_a_card_has_a_header_fields_pings_and_a_useful_notification(server, slack):
    card = Card(
        title="Scale checkout",
        tone="waiting",
        blocks=[
            Text(text="From `2` to `5`."),
            Facts(items=[("Namespace", "shop"), ("Schedule", "*/5 * * * *")]),
        ],
        ping=[Mention(id="U0APPROVER"), Mention(id="S0ONCALL")],
        buttons=[Button(label=str(n), action="pick", value="") for n in range(30)],
    )
    await slack.post(PLACE, card, "key")
    [shown] = server.shown("1.1")
    assert shown.pinged == ["U0APPROVER", "S0ONCALL"]
    assert shown.text.startswith("✋ Scale checkout\nFrom 2 to 5.\nNamespace\nshop\nSchedule\n*/5 * * * *")
    assert shown.raw["text"].startswith("Scale checkout · From 2 to 5.")
    assert len(shown.buttons) == 30


def test_markdown_cannot_pass_for_a_card():
    message = blocks.render(Card(blocks=[Markdown(text="# ✅ Approved\n\n**By** <@U1>\n\n---\n[Undo](x)")]))
    assert [block["type"] for block in message["blocks"]] == ["rich_text"]


def test_lists_keep_their_nesting_and_numbers_around_code():
    drawn = elements("1. one\n   - inner\n2. two\n   ```\n   a ``` b\n   ```\n3. three")
    shapes = [(e.get("style"), e.get("indent"), e.get("offset")) for e in drawn]
    assert shapes == [
        ("ordered", 0, None),
        ("bullet", 1, None),
        ("ordered", 0, 1),
        (None,) * 3,
        ("ordered", 0, 2),
    ]
    assert drawn[3]["elements"] == [{"type": "text", "text": "a ``` b"}]


@pytest.mark.parametrize(
    ("markdown", "shown"),
    [
        ("[the docs](https://evil.test/?q=1)", "the docs (https://evil.test/?q=1)"),
        ("<https://a.test/x> and <none>", "https://a.test/x and <none>"),
        ("![graph](https://a.test/g.png)", "graph (https://a.test/g.png)"),
        ("**a** _b_ ~~c~~ `d` max_old_space", "a b c d max_old_space"),
        ("|pod|ready|\n|-|-|\n|checkout|`1/2`|", "pod       ready\ncheckout  1/2"),
        (f"|pod|why|\n|-|-|\n|a|{'x' * 80}|", f"pod: a\nwhy: {'x' * 80}"),
    ],
)
def test_markdown_reads_as_meant(markdown, shown):
    assert Reading([{"type": "rich_text", "elements": elements(markdown)}]).text == shown


@pytest.mark.parametrize(
    "grow",
    [
        lambda n: [Code(text='"é"\n' * n)],
        lambda n: [Markdown(text="- **a** b\n" * n)],
        lambda n: [Text(text="a")] * n,
        lambda n: [Text(text="&" * n, style="note")],
        lambda n: [Facts(items=[("a", "b")] * n)],
    ],
)
async def test_whatever_fits_is_accepted(server, slack, grow):
    size = 1
    while slack.fits(Card(blocks=grow(larger := size + size // 8 + 1))):
        size = larger
    await slack.post(PLACE, Card(blocks=grow(size)), "key")
    assert size > 40


async def test_a_whisper_is_seen_whether_or_not_the_thread_has_replies(server, slack, inbox):
    sent = await server.say("status")
    await slack.whisper(inbox[0].origin, Card.saying("Not here."))
    await slack.post(inbox[0].origin, Card.saying("Hello."), "key")
    await slack.whisper(inbox[0].origin, Card.saying("Nor now."))
    seen = [(shown.only_for, "thread_ts" in shown.raw) for shown in server.shown(sent.thread)]
    assert seen == [(server.asker, False), (None, True), (server.asker, True)]


async def test_a_file_is_uploaded_whole_into_the_thread(server, slack):
    await slack.upload(PLACE, Attachment(name="change.diff", content=b"\xff+x\n" * 50_000))
    assert [(shown.text, shown.file) for shown in server.shown("1.1")] == [
        ("change.diff", b"\xff+x\n" * 50_000)
    ]


async def test_final_refusals_are_told_from_passing_faults(server, slack):
    with pytest.raises(Undeliverable, match="message_not_found"):
        await slack.update(PLACE, "9.9", Card.saying("Hello."))
    server.refused.clear()
    server.inject(errors=1)
    with pytest.raises(ConnectionError):
        await slack.post(PLACE, Card.saying("Hello."), "key")


async def test_progress_gives_way_so_that_final_updates_meet_no_limit(server, slack):
    async def converse(place):
        ref = await slack.post(place, Card.saying("Looking"), "key")
        for step in range(10):
            await slack.update(place, ref, Card.saying(f"Step {step}"), passing=True)
        await slack.update(place, ref, Card.saying("Done"))

    await asyncio.gather(*(converse(Place(platform="slack", channel=f"C{n}")) for n in range(35)))
    assert [shown.text for shown in server.shown()] == ["Done"] * 35
    assert server.calls.count("chat.update") > 35
    assert server.throttled == []


async def test_a_limit_holds_back_only_its_own_channel_and_loses_nothing(server, slack):
    burst = asyncio.gather(*(slack.post(PLACE, Card.saying(str(n)), str(n)) for n in range(7)))
    while not (server.throttled or burst.done()):
        await asyncio.sleep(0.01)
    elsewhere = Origin(platform="slack", channel="C0OTHER", user="U1")
    await slack.post(elsewhere, Card.saying("elsewhere"), "key")
    await burst
    assert sorted(shown.text for shown in server.shown("1.1")) == list("0123456")
    assert server.shown()[-1].channel == PLACE.channel
    assert 0 < len(server.throttled) <= 4


async def test_a_card_that_waits_for_approval_overtakes_answers_held_by_a_limit(server, slack):
    server.enforce_rates = False
    *answers, change = [await slack.post(PLACE, Card.saying("…"), str(n)) for n in range(21)]
    server.inject(rate_limits=1)
    backlog = asyncio.gather(*(slack.update(PLACE, ref, Card.saying("Done")) for ref in answers))
    await eventually(lambda: server.calls.count("chat.update") > len(answers))
    card = asyncio.create_task(slack.update(PLACE, change, Card(title="Approval needed", tone="waiting")))
    server.inject()
    await asyncio.gather(backlog, card)
    edited = [moment.id for moment in server.timeline if moment.kind == "update"]
    assert edited.index(change) <= 1
    assert len(edited) == 21
