import pytest

from bot.handlers.feishu.config import FeishuSettings
from bot.handlers.feishu.platform import Feishu
from tests.support.chat_handler import Inbox, running, settings_for
from tests.support.feishu import FeishuServer


@pytest.fixture
async def server(request):
    async with FeishuServer(webhook=getattr(request, "param", None) == "http") as server:
        yield server
    assert server.refused == []


@pytest.fixture
def inbox():
    return Inbox()


@pytest.fixture
async def feishu(server, inbox):
    async with running(Feishu(settings_for(server, FeishuSettings)), server, inbox) as feishu:
        yield feishu
