import pytest

from bot.handlers.slack.config import SlackSettings
from bot.handlers.slack.platform import Slack
from tests.support.chat_handler import Inbox, running, settings_for
from tests.support.slack import SlackServer


@pytest.fixture
async def server(request):
    async with SlackServer(webhook=getattr(request, "param", None) == "http") as server:
        yield server
    assert server.refused == []


@pytest.fixture
def inbox():
    return Inbox()


@pytest.fixture
async def slack(server, inbox):
    async with running(Slack(settings_for(server, SlackSettings)), server, inbox) as slack:
        yield slack
