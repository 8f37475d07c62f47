"""Another system's tools, on a real MCP server process."""

import os
import sys

import pytest
from pydantic import ValidationError

from agent.errors import UserError
from agent.mcp.config import ServerSettings
from agent.mcp.servers import open_servers
from agent.tools.calculator import TOOLS
from tests.support.bot import free_port
from tests.support.mcp_server import PASSWORD, Tickets
from tests.support.model import call
from tests.support.waiting import eventually

KEY = "plain${HOME}words"
SEARCH, CREATE = "tickets__search_tickets", "tickets__create_ticket"


@pytest.fixture
def tickets(tmp_path_factory):
    return Tickets(tmp_path_factory.mktemp("tickets"))


def opened(*entries, toolbox=None):
    return open_servers([ServerSettings(**entry) for entry in entries], {} if toolbox is None else toolbox)


async def start(team, tickets, *channels):
    secrets = {"TICKETS_KEY": "KEY_FOR_TICKETS"}
    team.bot.settings["mcp"] = [tickets.settings(channels=[team.chat.channel, *channels], secretEnv=secrets)]
    team.bot.env["KEY_FOR_TICKETS"] = KEY
    await team.start(with_model=True)
    await eventually(lambda: CREATE in team.bot.app.agent.tools)


def offered(request):
    return {
        tool["function"]["name"]: tool["function"]
        for tool in request["tools"]
        if "__" in tool["function"]["name"]
    }


async def card_for(team, **arguments):
    team.model.replies[:] = [call(CREATE, **arguments)]
    return await team.proposes("open a ticket for this incident")


async def test_a_ticket_is_opened_once_and_only_after_approval(team, tickets):
    no_approvers = team.chat.add_channel()
    team.bot.settings["access"] += [
        team.rule | {"channels": [team.chat.other_channel]},
        team.rule | {"channels": [no_approvers], "approvers": []},
    ]
    await start(team, tickets, no_approvers)
    team.model.script(
        call(SEARCH, text="checkout"),
        call(CREATE, title="x", priority="urgent"),
        call(CREATE, title="checkout is down", priority="high"),
    )

    card = await team.proposes("open a ticket for this incident")

    first, searched, corrected = team.model.requests
    assert set(offered(first)) == {SEARCH, CREATE}
    assert len(offered(first)[SEARCH]["description"]) <= 500
    assert "title" in offered(first)[CREATE]["parameters"]["properties"]
    assert "OPS-7" in searched["messages"][-1]["content"]
    assert "'urgent' is not one of" in corrected["messages"][-1]["content"]
    for words in ("tickets/create_ticket", "title: checkout is down", "priority: high"):
        assert words in card.text
    assert tickets.calls() == []

    await team.approves(card, "Opened OPS-42")
    await team.chat.click(card, "Approve")
    await team.sees(card.thread, "Noted.")
    rejected = await card_for(team, title="unwanted", priority=None)
    await team.chat.click(rejected, "Reject")
    await team.becomes(rejected, "Rejected")

    team.model.replies[:] = [[call(SEARCH, text="other"), call(CREATE, title="other")], "I cannot."]
    await team.asks("open a ticket", "I cannot.", channel=team.chat.other_channel)
    refused = team.model.requests[-1]
    assert offered(refused) == {}
    assert all("not available" in message["content"] for message in refused["messages"][-2:])
    team.model.replies[:] = ["I can only search."]
    await team.asks("open a ticket", "I can only search.", channel=no_approvers)
    assert set(offered(team.model.requests[-1])) == {SEARCH}

    assert tickets.calls() == [{"title": "checkout is down", "priority": "high"}]
    assert tickets.calls("search_tickets") == [{"text": "checkout"}]
    everything = f"{team.model.requests} {team.chat.shown()} {team.bot.stored()}"
    assert PASSWORD not in everything and KEY not in everything


async def test_a_call_is_not_repeated_when_the_server_dies(team, tickets):
    await start(team, tickets)

    await team.approves(await card_for(team, title="die"), "outcome is unknown")

    assert (await team.bot.app.mcp.checks())[0][1]
    await team.bot.app.changes.reconcile()
    await team.bot.app.changes.background.idle(10)
    assert len(tickets.calls()) == 1


@pytest.mark.e2e
async def test_a_call_is_not_repeated_when_the_bot_dies(team, tickets):
    port = free_port()
    team.bot.env["KEY_FOR_TICKETS"] = KEY
    team.bot.settings["mcp"] = [
        tickets.settings(url=f"http://127.0.0.1:{port}/mcp", tokenEnv="KEY_FOR_TICKETS")
    ]
    async with tickets.over_http(port, KEY):
        await team.start(with_model=True)
        await eventually(lambda: is_up(team.bot.app.mcp))
        card = await card_for(team, title="hang")
        await team.bot.stop()
        await team.start(own_process=True)
        await team.chat.click(card, "Approve")
        await eventually(tickets.calls)

        await team.bot.kill()
        await team.start()

        await team.becomes(card, "outcome is unknown")
        assert len(tickets.calls()) == 1


async def is_up(servers):
    return all(ok for _, ok, _, _ in await servers.checks())


async def test_a_server_is_picked_up_late_and_its_loss_is_a_known_failure(tickets, monkeypatch):
    monkeypatch.setenv("KEY_FOR_TICKETS", KEY)
    port, toolbox = free_port(), {}
    entry = tickets.settings(url=f"http://127.0.0.1:{port}/mcp", tokenEnv="KEY_FOR_TICKETS")
    async with opened(entry, toolbox=toolbox) as servers:
        assert not await is_up(servers) and toolbox == {}
        async with tickets.over_http(port, KEY):
            await eventually(lambda: CREATE in toolbox)
            assert "OPS-42" in await servers.call("tickets", "create_ticket", {"title": "first"})
        with pytest.raises(UserError, match="Nothing was sent"):
            await servers.call("tickets", "create_ticket", {"title": "second"})
    assert [arguments["title"] for arguments in tickets.calls()] == ["first"]


async def test_a_program_gets_only_its_own_secrets_and_only_allowed_calls(tickets, monkeypatch):
    monkeypatch.setenv("SLACK_BOT_TOKEN", "ours-alone")
    monkeypatch.setenv("KEY_FOR_TICKETS", KEY)
    toolbox = {SEARCH: TOOLS[0]}
    tools = ["search_tickets", "create_ticket", "close_ticket"]
    entry = tickets.settings(
        tools=tools, secretEnv={"TICKETS_KEY": "KEY_FOR_TICKETS"}, env={"PROJECT": "OPS"}
    )
    async with opened(entry, toolbox=toolbox) as servers:
        with pytest.raises(UserError, match="the project is archived"):
            await servers.call("tickets", "create_ticket", {"title": "refuse"})
        for server, tool in (("tickets", "delete_project"), ("gone", "create_ticket")):
            with pytest.raises(UserError, match="no longer allow"):
                await servers.call(server, tool, {})
        ((_, ok, detail, _),) = await servers.checks()

    assert not ok and detail == "search_tickets: a built-in tool has its name; close_ticket: no such tool"
    assert set(toolbox) == {SEARCH, CREATE} and toolbox[SEARCH] is TOOLS[0]
    assert tickets.calls("delete_project") == []
    env = tickets.started()["env"]
    assert (env["TICKETS_KEY"], env["PROJECT"]) == (KEY, "OPS") and "ours-alone" not in env.values()
    with pytest.raises(ProcessLookupError):
        os.kill(tickets.started()["pid"], 0)


async def test_servers_that_hang_or_fail_hold_nothing_up_and_doctor_says_why(tickets, monkeypatch, capfd):
    monkeypatch.setenv("KEY_FOR_TICKETS", KEY)
    secrets = {"K": "KEY_FOR_TICKETS"}
    async with opened(
        tickets.settings(
            name="hung", command=[sys.executable, "-c", "import sys; sys.stdin.read()"], timeoutSeconds=0.3
        ),
        tickets.settings(name="absent", command=[str(tickets.folder / "absent")]),
        tickets.settings(
            name="angry", command=["sh", "-c", 'read x; echo "refused $K" >&2'], secretEnv=secrets
        ),
        tickets.settings(name="keyless", secretEnv={"K": "NOT_SET_ANYWHERE"}),
    ) as servers:
        assert [link.problem for link in servers.links.values()] == [""] * 4
        hung, absent, angry, keyless = [detail for _, ok, detail, _ in await servers.checks() if not ok]
        with pytest.raises(UserError, match="Nothing was sent"):
            await servers.call("hung", "create_ticket", {"title": "x"})

    assert "in time" in hung and "No such file" in absent and "NOT_SET_ANYWHERE is not set" in keyless
    assert "refused" in angry and KEY not in angry + str(capfd.readouterr())


async def test_a_missing_extra_is_named(tickets, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    with pytest.raises(UserError, match=r"\.\[mcp\]"):
        async with opened(tickets.settings()):
            pass


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ({"command": []}, "either url or command"),
        ({"readOnly": ["delete_project"]}, "not in tools"),
        ({"channels": ["#ops"]}, "IDs"),
        ({"tools": ["a.b", "a_b"], "readOnly": []}, "same name"),
        ({"env": {"API_TOKEN": PASSWORD}}, "holds a credential"),
        (
            {"url": "http://tickets.test", "headers": {"Authorization": f"Bearer {PASSWORD}"}},
            "holds a credential",
        ),
        ({"url": f"http://bot:{PASSWORD}@tickets.test"}, "holds a credential"),
        ({"url": "http://tickets.test", "tokenEnv": PASSWORD}, "tokenEnv"),
    ],
)
def test_wrong_settings_are_refused_without_repeating_a_secret(tickets, entry, said):
    with pytest.raises(ValidationError, match=said) as raised:
        ServerSettings(**tickets.settings(**entry))
    assert PASSWORD not in str(raised.value)
