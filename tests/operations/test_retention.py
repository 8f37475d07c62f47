"""Pruning takes what is old or superseded, and nothing that is still needed."""

import asyncio
import json
import time

import pytest
import sqlalchemy as sa

from agent.changes.ledger import changes, moves
from agent.llm.budget import turns
from bot.inbox import WAITING, inbox
from bot.outbox import posts
from bot.retention import DUPLICATES_SECONDS, USAGE_SECONDS, prune
from tests.support.team import change_id
from tests.support.waiting import eventually

AT_ONCE = 1e-9


@pytest.fixture
def team(team, database_env):
    team.bot.env |= database_env
    return team


async def checkpoints(app):
    """The thread of each one."""
    return [saved.config["configurable"]["thread_id"] async for saved in app.checkpointer.alist(None)]


async def count(app, table):
    return (await app.database.first(sa.select(sa.func.count()).select_from(table)))[0]


async def pruned(app):
    async def at_rest():
        return not (
            await app.database.first(sa.select(1).where(WAITING)) or await app.changes.ledger.needing_work()
        )

    await eventually(at_rest)
    await app.changes.background.idle()
    await prune(app)


async def test_a_live_thread_keeps_one_checkpoint_its_memory_and_its_waiting_question(team):
    other = await team.kube.new_namespace()
    team.rule["namespaces"].append(other)
    for kube in (team.kube, team.kube.at(other)):
        await kube.deploy("checkout", replicas=0, wait=False)
    await team.start(with_model=True)
    app, released = team.bot.app, asyncio.Event()
    thread = (await team.asks("the word is tangerine", "Noted.")).thread
    await team.asks("calc 6 * 7", "42", thread=thread)
    question = await team.asks("scale checkout 2", "Which do you mean", thread=thread)
    assert len(await checkpoints(app)) > 1

    await pruned(app)

    assert len(await checkpoints(app)) == 1
    choice = next(label for label in question.buttons if other in label)
    await team.chat.click(question, choice, user=team.chat.asker)
    await team.sees(thread, other, button="Approve")

    async def slowly(_):
        await released.wait()
        return "Still here."

    team.model.script(slowly)
    await team.chat.say("what was the word?", thread=thread)
    await eventually(lambda: len(team.model.requests) == 2)
    await prune(app)
    released.set()
    await team.sees(thread, "Still here.")
    await pruned(app)
    await team.asks("and now?", "Noted.", thread=thread)
    history = json.dumps(team.model.requests[-1]["messages"])
    assert "tangerine" in history and "Still here." in history


async def test_a_quiet_thread_goes_but_the_ledger_and_a_waiting_card_stay(team):
    await team.kube.deploy("checkout", replicas=0, wait=False)
    team.bot.settings["retention"] = {"conversationDays": AT_ONCE}
    await team.start(with_model=True)
    app = team.bot.app
    sent = await team.chat.say("the word is tangerine")
    await team.sees(sent.thread, "Noted.")
    card = await team.proposes("set env checkout MODE=fast")

    await pruned(app)

    assert not any(sent.thread in thread for thread in await checkpoints(app))
    assert f"change:{change_id(card)}" in await checkpoints(app)
    await team.chat.redeliver(sent)
    await team.approves(card, "Applied")
    assert len(team.chat.shown(sent.thread)) == 1

    async def all_gone():
        await pruned(app)
        return await checkpoints(app) == [] and await count(app, posts) == 0

    await eventually(all_gone)
    assert (await count(app, inbox), await count(app, turns)) == (3, 1)
    long_ago = time.time() - max(DUPLICATES_SECONDS, USAGE_SECONDS)
    await app.database.execute(inbox.update().values(received_at=long_ago))
    await app.database.execute(turns.update().values(at=long_ago))
    await prune(app)
    assert [await count(app, table) for table in (inbox, turns, changes, moves)] == [0, 0, 1, 4]


async def test_a_running_turn_keeps_its_thread_and_its_placeholder(team):
    team.bot.settings["retention"] = {"conversationDays": AT_ONCE}
    await team.start(with_model=True)
    app, released = team.bot.app, asyncio.Event()

    async def slowly(_):
        await released.wait()
        return "At last."

    team.model.script("First.", slowly)
    thread = (await team.asks("hello there", "First.")).thread
    placeholder = await team.asks("take your time", "Working on it", thread=thread)

    await prune(app)

    assert await checkpoints(app)
    released.set()
    assert (await team.sees(thread, "At last.")).ref == placeholder.ref


async def test_one_replica_prunes_at_a_time_and_gets_through_any_backlog(team):
    app = await team.bot.open()
    old = [{"key": str(number), "refs": {}, "at": 0} for number in range(1200)]
    await app.database.run(lambda connection: connection.execute(posts.insert(), old))

    async with app.database.locks.hold("prune"):
        await prune(app)
    assert await count(app, posts) == len(old)

    await prune(app)
    assert await count(app, posts) == 0
