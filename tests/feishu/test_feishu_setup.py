import subprocess
import sys

import pytest

from agent.errors import UserError
from bot.handlers.feishu.config import FeishuSettings
from bot.handlers.feishu.platform import Feishu
from tests.support.chat_handler import running, settings_for

APP = {"app_id": "cli_1", "app_secret": "secret"}


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"app_id": "cli_1"}, "FEISHU_APP_SECRET"),
        ({**APP, "mode": "webhook"}, "FEISHU_ENCRYPT_KEY"),
        ({**APP, "mode": "polling"}, "FEISHU_MODE"),
        ({**APP, "domain": "http://feishu.test"}, "FEISHU_DOMAIN"),
    ],
)
def test_a_wrong_set_up_names_what_is_wrong(given, named):
    with pytest.raises(UserError, match=named):
        FeishuSettings(**given)


def test_lark_has_its_own_domain():
    assert FeishuSettings(**APP, domain="Lark").url == "https://open.larksuite.com"


def test_the_sdk_is_not_imported_until_it_is_used():
    script = "import sys, bot.handlers.feishu.platform; sys.exit('lark_oapi' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


async def test_a_missing_sdk_names_the_extra(server, inbox, monkeypatch):
    monkeypatch.setitem(sys.modules, "lark_oapi", None)
    with pytest.raises(UserError, match=r"\.\[feishu\]"):
        async with running(Feishu(settings_for(server, FeishuSettings)), server, inbox):
            pass


async def test_a_wrong_secret_stops_the_start_and_is_named(server, inbox):
    with pytest.raises(UserError, match=r"10014.*FEISHU_APP_SECRET"):
        async with running(Feishu(settings_for(server, FeishuSettings, app_secret="wrong")), server, inbox):
            pass
    server.refused.clear()


async def test_doctor_names_a_missing_permission(server, feishu):
    assert [check.ok for check in await feishu.checks()] == [True] * 3
    server.scopes.remove("im:resource")
    [failed] = [check for check in await feishu.checks() if not check.ok]
    assert "im:resource" in failed.detail


async def test_doctor_accepts_a_wider_permission(server, feishu):
    server.scopes ^= {"im:chat:read", "im:chat:readonly", "im:message:update", "im:message"}
    assert [check.ok for check in await feishu.checks()] == [True] * 3
