"""Several platforms in one process."""

from contextlib import AsyncExitStack

import pytest

from tests.support.bot import Bot
from tests.support.feishu import FeishuServer
from tests.support.slack import SlackServer
from tests.support.team import Team, change_id, team_on
from tests.support.waiting import eventually

pytestmark = pytest.mark.journey


@pytest.fixture
async def both(kube, kubeconfig, model, tmp_path):
    """A team on Slack and one on Feishu, who share a bot and one rule."""
    async with AsyncExitStack() as stack:
        chats = [await stack.enter_async_context(server()) for server in (SlackServer, FeishuServer)]
        rule = {"channels": [chat.channel for chat in chats], "namespaces": [kube.namespace]}
        rule["approvers"] = [chat.approver for chat in chats]
        bot = Bot(tmp_path, kubeconfig, env=chats[0].env | chats[1].env, settings={"access": [rule]})
        stack.push_async_callback(bot.stop)
        await kube.deploy("checkout", wait=False)
        await bot.start()
        yield [Team(chat, kube, bot, model) for chat in chats]
    assert [chat.refused for chat in chats] == [[], []]


async def test_an_identity_on_one_platform_is_nobody_on_the_other(both):
    cards = []
    for here, there in (both, reversed(both)):
        card = await here.proposes("scale checkout 0")
        assert here.chat.approver in card.pinged and there.chat.approver not in card.text + str(card.pinged)

        await here.chat.click(card, "Approve", user=there.chat.approver)
        await here.sees(None, "not an approver")
        await here.asks("status", "no access", channel=there.chat.channel)
        await here.asks("status", "no access", user=there.chat.approver, direct=True)
        cards.append(card)

    slack, feishu = both
    assert await slack.writes() == []
    await feishu.approves(cards[1], "Applied:")
    assert await feishu.writes() == [change_id(cards[1])]
    assert not any(change_id(cards[1]) in shown.text for shown in slack.chat.shown())


@pytest.mark.parametrize("server", [SlackServer, FeishuServer])
async def test_a_process_imports_only_its_own_sdk_and_ends_cleanly(server, kube, kubeconfig, model, tmp_path):
    async with server() as chat, team_on(chat, kube, kubeconfig, model, tmp_path) as team:
        team.bot.env["PYTHONPROFILEIMPORTTIME"] = "1"
        await team.start(own_process=True)
        await team.asks("calc 6 * 7", "42")

        assert await team.bot.stop() == 0
        await eventually(lambda: not chat.sockets)

    lines = team.bot.log.read_text().splitlines()
    imported = {
        line.rpartition("|")[2].strip().partition(".")[0] for line in lines if line.startswith("import time:")
    }
    assert imported & {"slack_sdk", "lark_oapi"} == {"slack_sdk" if server is SlackServer else "lark_oapi"}
    logged = [line for line in lines if not line.startswith("import time:")]
    assert [line for line in logged if '"level":"info"' not in line] == []
    assert any("draining" in line for line in logged)
