"""A value survives Slack's markup, from the event to the parsed command."""

import pytest

from agent.commands.grammar import parse
from tests.support.slack import BOT


def build_blocks(*emoji):
    elements = [{"type": "emoji", **element} for element in emoji]
    return [{"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": elements}]}]


GRINNING = {"name": "grinning", "unicode": "1f600"}
CASES = [
    ("'A=echo `hostname` &amp;&amp; date &gt; /tmp/up'", [], "echo `hostname` && date > /tmp/up"),
    ("A=“<http://db.test|db.test>, <https://b.test/?x=1&amp;y=2>”", [], "db.test, https://b.test/?x=1&y=2"),
    ("A=<http://localhost|localhost>", [], "localhost"),
    ("A=欢迎“双11”:grinning:", [GRINNING], "欢迎“双11”😀"),
    ("A=:+1::skin-tone-4:", [{"name": "+1", "unicode": "1f44d-1f3fd", "skin_tone": 4}], "👍🏽"),
    ("A=app:lock:1", [{"name": "lock", "unicode": "1f512"}], "app:lock:1"),
    ("A=:custom:", [{"name": "custom"}], ":custom:"),
    ("A=:grinning:", [], ":grinning:"),
    (f"'A=ask <@{BOT}|kubehand> first'", [], "ask @kubehand first"),
    (f"A=1 <@{BOT}>", [], "1"),
]


@pytest.mark.parametrize("template", ["set env checkout {}", "```set env checkout {}```"])
async def test_a_value_is_parsed_as_it_was_typed(server, slack, inbox, template):
    for index, (delivered, emoji, expected) in enumerate(CASES):
        event = {"type": "app_mention", "user": server.asker, "channel": server.channel, "ts": f"1.{index}"}
        await server.emit(
            event | {"text": f"<@{BOT}> {template.format(delivered)}", "blocks": build_blocks(*emoji)}
        )
        assert parse(inbox[-1].text).arguments["env"] == {"A": expected}
