import socket

import pytest

from agent.errors import UserError
from bot.handlers.slack.checks import SCOPES
from bot.handlers.slack.config import SlackSettings
from bot.handlers.slack.platform import Slack
from tests.support.chat_handler import running, settings_for
from tests.support.slack import MANIFEST


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"bot_token": "xoxb-1"}, "SLACK_APP_TOKEN"),
        ({"app_token": "xapp-1"}, "SLACK_BOT_TOKEN"),
        ({"bot_token": "xapp-1", "app_token": "xoxb-1"}, "must be the xoxb- token"),
        ({"api_url": "slack.test"}, "SLACK_API_URL"),
    ],
)
def test_a_half_given_set_up_names_what_is_wrong(given, named):
    with pytest.raises(UserError, match=named):
        SlackSettings(**given)


def test_the_manifest_asks_for_what_doctor_checks_and_the_optional_pane():
    assert set(MANIFEST["oauth_config"]["scopes"]["bot"]) == {*SCOPES, "assistant:write"}


async def test_doctor_names_a_missing_scope(server, slack):
    assert [check.ok for check in await slack.checks()] == [True] * 3
    server.scopes.remove("users:read")
    [failed] = [check for check in await slack.checks() if not check.ok]
    assert "users:read" in failed.detail
    assert "reinstall" in failed.fix


@pytest.mark.parametrize("token", ["bot_token", "app_token"])
async def test_a_wrong_token_stops_the_start_and_is_named(server, inbox, token):
    slack = Slack(settings_for(server, SlackSettings, **{token: "wrong"}))
    assert f"SLACK_{token.upper()}" in (await slack.checks())[-1].fix
    with pytest.raises(UserError, match=f"invalid_auth.*SLACK_{token.upper()}"):
        async with running(slack, server, inbox):
            pass
    server.refused.clear()


async def test_no_proxy_is_obeyed(server, inbox, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        async with running(Slack(settings_for(server, SlackSettings)), server, inbox):
            await server.say("status")
    assert len(inbox) == 1
