"""What a turn may cost, and what it may send to the model."""

import json

import sqlalchemy as sa

from agent.llm.budget import turns
from tests.support.model import call


async def test_usage_adds_up_and_a_spent_budget_leaves_commands_working_until_tomorrow(team, database_env):
    team.bot.env |= database_env
    # The stand-in counts 20 output tokens for each call, which makes a call cost 0.02.
    team.bot.settings |= {"model": {"inputPrice": 1e-6, "outputPrice": 1000}, "budget": {"dailyCost": 0.05}}
    team.model.script(call("calculate", expression="1+1"), "Two.")
    await team.start(with_model=True)
    thread = (await team.asks("one and one?", "Two.")).thread
    await team.asks("hello there", "Noted.", user=team.chat.stranger)

    await team.asks("one more?", "budget is spent")

    assert len(team.model.requests) == 3
    await team.asks("calc 6 * 7", "42")
    report = await team.asks("usage", "everyone, today", thread=thread)
    rows = {
        " ".join(row[:-4]): (row[-4], *row[-2:])
        for row in map(str.split, report.text.splitlines())
        if row[4:]
    }
    assert rows["this thread"] == rows["you, today"] == rows["your last question"] == ("2", "40", "0.0400")
    assert rows["everyone, today"] == ("3", "60", "0.0600")
    await team.bot.app.database.execute(sa.update(turns).values(at=turns.c.at - 86400))
    await team.asks("and today?", "Noted.")


async def test_a_token_budget_outlives_a_restart(team):
    team.bot.settings["budget"] = {"dailyTokens": 10}
    await team.start(with_model=True)
    await team.asks("hello there", "Noted.")
    await team.bot.stop()
    await team.start()

    await team.asks("hello again", "budget is spent")


async def test_too_many_or_too_long_messages_are_refused_before_the_model_and_the_store(team):
    team.bot.settings["limits"] = {"messagesPerMinute": 2, "messageCharacters": 200}
    await team.start(with_model=True)

    await team.asks("overlong " * 30, "The limit is 200 characters")
    for text in ("x" * 200, "second message"):
        await team.asks(text, "Noted.")
    await team.asks("third message", "more than 2 messages in a minute")
    await team.asks("a colleague's message", "Noted.", user=team.chat.stranger)

    assert len(team.model.requests) == 3
    assert b"overlong" not in team.bot.stored()


async def test_what_the_deny_list_matches_never_reaches_the_model(team):
    await team.kube.deploy("checkout", replicas=0, wait=False, env={"CUSTOMER": "ACCT-123456"})
    team.bot.settings["model"] = {"denyPatterns": [r"ACCT-\d+"]}
    team.model.script(call("get_deployment", name="checkout"), "Looked.")
    await team.start(with_model=True)

    refused = await team.asks("who is ACCT-777777?", "may not be sent to the model")
    assert team.model.requests == []
    await team.asks("please show its settings", "Looked.", thread=refused.thread)

    sent = json.dumps(team.model.requests)
    assert "CUSTOMER" in sent and "who is" in sent and "ACCT-" not in sent
