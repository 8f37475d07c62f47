"""What was acknowledged is handled: once, in order, and by a survivor if need be."""

import asyncio
from contextlib import AsyncExitStack

import pytest
import sqlalchemy as sa

from agent.storage.database import open_database
from bot.inbox import MAX_CRASHES, WAITING, Inbox, inbox
from tests.operations.samples import a_message
from tests.support.waiting import eventually


class Worker:
    def __init__(self, database, handled=None):
        self.inbox = Inbox(database, self.handle)
        self.started, self.handled = [], [] if handled is None else handled
        self.may_finish = asyncio.Event()
        self.may_finish.set()

    async def handle(self, event, _received_at, given_up):
        self.started.append(event.id)
        await self.may_finish.wait()
        self.handled.append(f"gave up on {event.id}" if given_up else event.id)


@pytest.fixture
async def worker():
    async with AsyncExitStack() as stack:

        def make(*arguments, stuck=False):
            made = Worker(*arguments)
            if stuck:
                made.may_finish.clear()
            stack.push_async_callback(made.inbox.close, 0)
            return made

        yield make


async def emptied(database, *workers):
    async def nothing_waits():
        for one in workers:
            await one.inbox.sweep()
        return not await database.first(sa.select(1).where(WAITING))

    await eventually(nothing_waits)


async def test_a_thread_keeps_its_order_and_does_not_hold_up_another(database, worker):
    one = worker(database, stuck=True)
    await one.inbox.put(a_message("a1"))
    await eventually(lambda: one.started)

    waits = [
        await one.inbox.put(a_message(id, thread)) for id, thread in [("a2", "1"), ("a3", "1"), ("b", "2")]
    ]

    assert waits == [True, True, False]
    await eventually(lambda: one.started == ["a1", "b"])
    one.may_finish.set()
    await emptied(database)
    assert [id for id in one.handled if id != "b"] == ["a1", "a2", "a3"]


async def test_a_redelivery_vanishes_and_a_handled_event_keeps_no_text(database, worker):
    one = worker(database)
    await asyncio.gather(*(one.inbox.put(a_message("a")) for _ in range(5)))
    await emptied(database, one)

    await one.inbox.put(a_message("a"))

    await emptied(database, one)
    assert one.handled == ["a"]
    assert await database.rows(sa.select(inbox.c.event)) == [(None,)]


async def test_replicas_that_share_a_thread_handle_each_message_once_in_order(tmp_path, postgres_url, worker):
    async with open_database(tmp_path, postgres_url) as ours, open_database(tmp_path, postgres_url) as theirs:
        handled, ids = [], [str(number) for number in range(40)]
        both = [worker(ours, handled), worker(theirs, handled)]
        for id in ids:
            await asyncio.gather(*(one.inbox.put(a_message(id)) for one in both))

        await emptied(ours, *both)

        assert handled == ids


async def test_closing_finishes_the_running_event_and_leaves_the_rest(database, worker):
    leaving = worker(database, stuck=True)
    for id in ("a", "b"):
        await leaving.inbox.put(a_message(id))
    await eventually(lambda: leaving.started)
    asyncio.get_running_loop().call_later(0.05, leaving.may_finish.set)

    await leaving.inbox.close(60)

    successor = worker(database)
    await emptied(database, successor)
    assert (leaving.handled, successor.handled) == (["a"], ["b"])


async def test_an_event_that_is_cut_short_again_and_again_is_given_up(database, worker):
    for _ in range(MAX_CRASHES):
        doomed = worker(database, stuck=True)
        await doomed.inbox.put(a_message("poison"))
        await eventually(lambda started=doomed.started: started)
        await doomed.inbox.close(0)

    survivor = worker(database)
    await survivor.inbox.put(a_message("next"))

    await emptied(database, survivor)
    assert survivor.handled == ["gave up on poison", "next"]
