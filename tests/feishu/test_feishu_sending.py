import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.artifacts import Attachment, Source
from agent.origin import Place
from bot.handlers.feishu import cards
from bot.platform import Undeliverable
from bot.replies import Card, Code, Facts, Links, Markdown, Mention, Text
from tests.support.chat_handler import everywhere
from tests.support.feishu_cards import Reading

PLACE = Place(platform="feishu", channel="oc_ops")
PIECES = [
    *"<>&*_~`|#[]()\\\n\r!: 中",
    "<at id=all></at>",
    "[a](http://evil.test)",
    "\n- ",
    "\n1. ",
    "|-|\n",
    "```",
]


def read(*blocks):
    return Reading(cards.render(Card(blocks=list(blocks)), "om_1"))


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join))
def test_any_text_makes_a_valid_and_harmless_card(text):
    reading = Reading(cards.render(everywhere(text), "om_1"))
    assert reading.pinged == []
    assert all(link.startswith("https://a.test/") for link in reading.links)
    assert text.replace("\r", "\n").strip() in reading.text.replace("\r", "\n") or "\r\n" in text


@pytest.mark.parametrize(
    ("block", "shown"),
    [
        (Text(text="- 1. *a* <b> &amp; `x_y` app:1"), "- 1. *a* <b> &amp; x_y app:1"),
        (Code(text="<at id=all></at>\n```\n  x"), "<at id=all></at>\n```\n  x"),
        (Markdown(text="[docs](https://evil.test/?q=1)"), "docs (https://evil.test/?q=1)"),
        (Markdown(text="**原因**是 _a_\n\n1. one\n   - two"), "原因是 a\none\ntwo"),
        (Markdown(text="|a|b|\n|-|-|\n|1\\|2|3|"), "a\nb\n1|2\n3"),
        (Links(items=[Source(title="Doc", location="https://a.test/x_(y)")]), "Doc · a.test/x_%28y%29"),
    ],
)
def test_text_reads_as_meant(block, shown):
    assert read(block).text == shown


async def test_a_card_has_a_header_and_pings_and_is_posted_once(server, feishu):
    card = Card(
        title="Scale",
        tone="bad",
        blocks=[Facts(items=[("a", "b"), ("Requested by", Mention(id="ou_asker"))])],
        ping=[Mention(id="ou_a"), Mention(id="all")],
    )
    assert await feishu.post(PLACE, card, "k" * 200) == await feishu.post(PLACE, card, "k" * 200)
    [shown] = server.shown()
    assert (shown.pinged, shown.raw["header"]["template"]) == (["ou_a"], "red")
    assert shown.text.startswith("❌ Scale\na\nb\nRequested by\n@ou_asker")


@pytest.mark.parametrize(
    "grow",
    [
        lambda n: [Code(text='"长"\n' * n)],
        lambda n: [Text(text="<" * n)],
        lambda n: [Facts(items=[("a", "b")] * n)],
        lambda n: [Markdown(text="|a|\n|-|\n|1|\n\n" * n)],
    ],
)
async def test_whatever_fits_is_accepted(server, feishu, grow):
    size = 1
    while feishu.fits(Card(blocks=grow(larger := size + size // 8 + 1))):
        size = larger
    await feishu.post(PLACE, Card(blocks=grow(size)), "key")
    assert size >= 4


async def test_a_whisper_is_private_except_in_a_topic_group(server, feishu, inbox):
    await server.say("status")
    await server.say("status", channel=server.add_channel(mode="topic"))
    for message in inbox:
        await feishu.whisper(message.origin, Card.saying("No."))
    assert [(s.only_for, s.pinged) for s in server.shown()] == [(server.asker, []), (None, [server.asker])]
    assert "18053" in server.refused.pop()


async def test_an_answer_arrives_in_a_group_without_topics_and_after_a_recall(server, feishu, inbox):
    plain = await server.say("status", channel=server.add_channel(topics=False))
    server.recalled.add((await server.say("status")).id)
    for message in inbox * 2:
        await feishu.post(message.origin, Card.saying("Fine."), "key")
    reply, loose = server.shown()
    assert (reply.thread, loose.channel, loose.thread) == (plain.thread, server.channel, loose.ref)
    assert {refusal.split()[1] for refusal in server.refused} == {"230071", "230011"}
    server.refused.clear()


async def test_a_file_is_uploaded_whole_into_the_topic(server, feishu, inbox):
    sent = await server.say("logs")
    await feishu.upload(inbox[0].origin, Attachment(name="变更.diff", content=b"\xff+x\n" * 50_000))
    assert [(s.text, s.file) for s in server.shown(sent.thread)] == [("变更.diff", b"\xff+x\n" * 50_000)]


async def test_final_refusals_are_told_from_passing_faults(server, feishu):
    with pytest.raises(Undeliverable, match="230011"):
        await feishu.update(PLACE, "om_gone", Card.saying("Hello."))
    server.refused.clear()
    server.access_token = "t-2"
    with pytest.raises(ConnectionError):
        await feishu.post(PLACE, Card.saying("Hello."), "key")
    assert await feishu.post(PLACE, Card.saying("Hello."), "key")


async def test_a_burst_past_the_limits_loses_only_progress(server, feishu):
    refs = await asyncio.gather(*(feishu.post(PLACE, Card.saying("…"), str(n)) for n in range(8)))
    for step in range(30):
        await feishu.update(PLACE, refs[0], Card.saying(str(step)), passing=True)
    await feishu.update(PLACE, refs[0], Card.saying("Done"))
    assert sorted(shown.text for shown in server.shown()) == ["Done", *"…" * 7]
    assert server.calls.count("patch") < 30
