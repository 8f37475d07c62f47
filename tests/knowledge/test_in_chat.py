"""Knowledge as people meet it: through the whole bot, in a chat."""

import json

import pytest

from bot.conversation import Watcher
from bot.handlers.terminal.session import Session
from tests.knowledge.turns import RUNBOOKS
from tests.support.bot import Bot
from tests.support.model import call
from tests.support.waiting import eventually

SHOP = {"sources": [str(RUNBOOKS)], "embedder": {"provider": "none"}}


@pytest.fixture
def team(team):
    team.bot.settings["knowledge"] = dict(SHOP)
    return team


def another_channel(team):
    team.rule["channels"].append(channel := team.chat.add_channel())
    return channel


async def test_an_answer_comes_with_its_link_and_stays_in_its_channel(team, write):
    elsewhere = another_channel(team)
    page = write("vault.md", "# Vault\n\nUnsealing the vault takes three key holders.")
    source = {"path": str(page.parent), "url": "https://wiki.example.com", "channels": [team.chat.channel]}
    team.bot.settings["knowledge"]["sources"] = [source]
    team.model.script(
        call("search_knowledge", question="how is the vault unsealed?"),
        json.dumps({"relevant": [1]}),
        "It takes three key holders [1].",
        json.dumps({"grounded": True, "answers": True}),
    )
    await team.start(with_model=True)

    answer = await team.asks("how is the vault unsealed?", "It takes three key holders [1].")

    assert "https://wiki.example.com/vault.md" in json.dumps(answer.raw)
    await team.asks("docs How is the vault unsealed", "It takes three key holders [1].")
    assert len(team.model.requests) == 4
    await team.asks("docs how is the vault unsealed?", "no answer", channel=elsewhere)
    assert "key holders" not in json.dumps(team.model.requests[4:])


async def test_a_draft_is_never_streamed_and_every_call_is_counted(kubeconfig, model, tmp_path):
    model.script(
        call("search_knowledge", question="who owns payments?"),
        json.dumps({"relevant": [1]}),
        "Nine wizards do [1].",
        json.dumps({"grounded": False, "answers": True}),
        "Ask `team-money` [1].",
        json.dumps({"grounded": True, "answers": True}),
        "请找 ⟦1⟧。⟦2⟧",
        json.dumps({"faults": []}),
    )
    bot, drafts = Bot(tmp_path, kubeconfig, env=model.env, settings={"knowledge": SHOP}), []
    try:
        session = Session(await bot.open(), "default")
        answer, _ = await session.ask(session.message("who owns payments?"), Watcher(draft=drafts.append))
        translation, _ = await session.ask(session.message("translate"), Watcher(draft=drafts.append))
    finally:
        await bot.stop()

    assert answer.cards[0].plain().startswith("Ask `team-money` [1].")
    assert translation.cards[0].plain() == "请找 `team-money`。services.md"
    assert (answer.usage.model_calls, translation.usage.model_calls) == (6, 2)
    assert not any(drafts)


async def test_with_no_model_only_passages_to_the_point_are_quoted(team, tavily):
    team.bot.env |= {"TAVILY_API_KEY": tavily.services["tavily_api_key"], "TAVILY_API_URL": tavily.url}
    await team.kube.deploy("payments")
    await team.start()

    for question in ("who owns payments?", "谁负责 payments？"):
        answer = await team.asks(question, "team-money", "Shop services")
        assert "crash loop" not in answer.text
    await team.asks("what do we do before a sale?", "Scale checkout to 6")
    for question in ("is payments ok?", "write me a poem about pods"):
        answer = await team.asks(question, "No model is configured")
        assert "healthy" in answer.text
        assert "[1]" not in answer.text
    assert tavily.requests == []


async def test_an_incident_is_linked_to_its_runbook_written_up_and_recalled(team, write):
    elsewhere = another_channel(team)
    page = write("stopped.md", "# Scaled to zero\n\nSomeone forgot to scale it back.")
    team.bot.settings["knowledge"]["sources"] = [str(RUNBOOKS), str(page)]
    await team.kube.deploy("checkout", replicas=0, wait=False)
    await team.start()
    report = await team.asks("diagnose checkout", "stopped.md")
    assert "happened before" not in report.text
    await team.approves(await team.proposes("scale checkout 1", thread=report.thread))

    await team.asks("复盘", "postmortem-", thread=report.thread)
    (written,) = [one.file.decode() for one in team.chat.shown(report.thread) if one.file]
    for fact in ("diagnose checkout", "scaled to zero", f"approved by slack:{team.chat.approver}", "healthy"):
        assert fact in written

    await team.kube.patch("deployment", "checkout", {"spec": {"replicas": 0}})
    await team.asks("diagnose checkout", "This happened before", "scale checkout 1")
    unaware = await team.asks("diagnose checkout", "stopped.md", channel=elsewhere)
    assert "happened before" not in unaware.text
    await team.asks("memories", "Nothing is remembered", channel=elsewhere)


async def test_what_the_deny_list_matches_reaches_no_embedder_and_no_web_search(
    team, write, endpoint, tavily
):
    page = write("refunds.md", "# Refunds for BigCustomer\n\nRefunds of ACCT-123456 go through finance.")
    team.bot.settings["knowledge"] = {"sources": [str(page)], "embedder": endpoint.model("64")}
    team.bot.settings["model"] = {"denyPatterns": [r"ACCT-\d+", "BigCustomer", team.kube.namespace]}
    team.bot.env |= {"TAVILY_API_KEY": tavily.services["tavily_api_key"], "TAVILY_API_URL": tavily.url}
    team.model.script(call("search_web", question="who is ACCT-777777?"))
    await team.start(with_model=True)

    await team.asks("docs: refunds of ACCT-123456", "ACCT-123456 go through finance")
    await team.asks("look it up online", "on the web")

    await eventually(lambda: len(endpoint.texts) == 2)
    assert sorted(endpoint.texts) == [
        "Refunds for [REDACTED]\nRefunds of [REDACTED] go through finance.",
        "refunds of [REDACTED]",
    ]
    assert [body["query"] for _, body in tavily.requests] == ["who is [REDACTED]?"]
    assert team.kube.namespace not in json.dumps(team.model.requests)
