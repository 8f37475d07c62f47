"""A value survives Feishu's markup, from the event to the parsed command."""

import json

from agent.commands.grammar import parse
from tests.support.feishu import BOT

MENTIONS = [{"key": key, "id": {"open_id": BOT}, "name": "kubehand"} for key in ("@_user_1", "@_user_2")]
URL, ENCODED_URL = "https://a.test/大促", "https://a.test/%E5%A4%A7%E4%BF%83"


async def test_a_value_in_a_text_message(server, feishu, inbox):
    for delivered, expected in {
        "A=欢迎“双11”大促": "欢迎“双11”大促",
        "A=[db.test](http://db.test):5432": "db.test:5432",
        f"A=[{URL}]({ENCODED_URL})": URL,
        "'A=[https://a.test/x_(y)](https://a.test/x_(y))'": "https://a.test/x_(y)",
        "'A=see [docs](https://a.test)'": "see [docs](https://a.test)",
        "A=“ask @_user_2 first”": "ask @kubehand first",
        "A=1 @_user_2": "1",
    }.items():
        content = json.dumps({"text": f"@_user_1 set env checkout {delivered}"})
        await server.say("", content=content, mentions=MENTIONS)
        assert parse(inbox[-1].text).arguments["env"] == {"A": expected}


async def test_a_value_in_a_rich_text_message(server, feishu, inbox):
    rows = [
        [
            {"tag": "at", "user_id": "@_user_1"},
            {"tag": "text", "text": " set env checkout", "style": ["bold"]},
        ],
        [{"tag": "text", "text": "A="}, {"tag": "a", "text": URL, "href": ENCODED_URL}],
        [{"tag": "code_block", "language": "SHELL", "text": "'B=echo `hostname` up'\n"}],
    ]
    await server.say("", message_type="post", content=json.dumps({"content": rows}), mentions=MENTIONS)
    assert parse(inbox[0].text).arguments["env"] == {"A": URL, "B": "echo `hostname` up"}
