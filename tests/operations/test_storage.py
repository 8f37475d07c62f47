"""The schema, the locks and the tables, on SQLite and on PostgreSQL."""

import asyncio
import importlib
import sys
import time
from contextlib import asynccontextmanager

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from agent.background import every
from agent.changes.ledger import Ledger
from agent.errors import UserError
from agent.knowledge.config import KnowledgeSettings
from agent.knowledge.service import open_knowledge
from agent.knowledge.store import Store
from agent.storage.checkpoints import open_checkpointer
from agent.storage.database import metadata, open_database
from tests.operations.samples import a_change
from tests.support.bot import ROOT
from tests.support.waiting import eventually

REPLICA = """
import asyncio, pathlib, sys
from agent.storage.database import open_database

async def main(home, url, lock):
    print("imported", flush=True)
    sys.stdin.readline()
    async with open_database(pathlib.Path(home), url) as database, database.locks.hold(lock):
        print("holding", flush=True)
        sys.stdin.readline()

asyncio.run(main(*sys.argv[1:]))
"""


@asynccontextmanager
async def replicas(home, url, *locks):
    """Processes that open the database at the same moment, and each hold a lock."""
    pipes = dict.fromkeys(("stdin", "stdout"), asyncio.subprocess.PIPE)
    started = [
        await asyncio.create_subprocess_exec(
            sys.executable, "-c", REPLICA, home, url, lock, cwd=ROOT, **pipes
        )
        for lock in locks
    ]
    try:
        for line in (b"imported\n", b"holding\n"):
            assert [await process.stdout.readline() for process in started] == [line] * len(locks)
            for process in started if line == b"imported\n" else ():
                process.stdin.write(b"go\n")
        yield started
    finally:
        for process in started:
            await process.communicate(b"")


async def is_free(database, name):
    async with database.locks.attempt(name) as taken:
        return taken


async def test_replicas_migrate_together_and_a_killed_one_gives_up_its_lock(tmp_path, database_url):
    async with (
        replicas(tmp_path, database_url, "first", "second") as (first, _),
        open_database(tmp_path, database_url) as database,
    ):
        assert len(await database.rows(sa.text("SELECT * FROM document_generation"))) == 1
        assert [await is_free(database, name) for name in ("first", "second", "third")] == [
            False,
            False,
            True,
        ]

        first.kill()

        await eventually(lambda: is_free(database, "first"))
        assert not await is_free(database, "second")


async def test_replicas_set_up_the_checkpointer_together(tmp_path, postgres_url):
    async def start():
        async with open_database(tmp_path, postgres_url) as database, open_checkpointer(database, tmp_path):
            return await database.rows(sa.text("SELECT count(*) FROM checkpoints"))

    assert await asyncio.gather(start(), start(), start()) == [[(0,)]] * 3


async def test_the_migrations_build_exactly_the_declared_tables(database):
    for path in (*ROOT.glob("agent/**/*.py"), *ROOT.glob("bot/**/*.py")):
        if "sa.Table(" in path.read_text():
            importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))

    assert await database.run(lambda c: compare_metadata(MigrationContext.configure(c), metadata)) == []


async def test_a_database_from_a_newer_version_is_refused(database, tmp_path, database_url):
    await database.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))

    with pytest.raises(UserError, match="newer kubehand"):
        async with open_database(tmp_path / "home", database_url):
            pass


async def test_a_wrong_url_is_named_without_its_password(tmp_path, postgres):
    for address, cause in [(f"{postgres.port}/absent", "does not exist"), ("port/x", "malformed")]:
        with pytest.raises(UserError, match=cause) as refusal:
            async with open_database(tmp_path, f"postgresql://kubehand:hunter2@127.0.0.1:{address}"):
                pass
        assert "hunter2" not in str(refusal.value)


async def test_a_lock_excludes_other_tasks_and_is_released_by_a_cancellation(database):
    holding = asyncio.Event()

    async def hold():
        async with database.locks.hold("lane"):
            holding.set()
            await asyncio.Event().wait()

    holder = asyncio.create_task(hold())
    await holding.wait()
    assert not await is_free(database, "lane")
    holder.cancel()
    await asyncio.wait([holder])
    assert await is_free(database, "lane")


async def test_a_database_restart_stops_the_holder_and_frees_its_lock(tmp_path, postgres, postgres_url):
    async with open_database(tmp_path, postgres_url) as ours, open_database(tmp_path, postgres_url) as theirs:

        async def hold():
            async with ours.locks.hold("lane"):
                await every(0.05, ours.locks.check)

        async def held():
            return not await is_free(theirs, "lane")

        holder = asyncio.create_task(hold())
        await eventually(held)

        await postgres.restart()

        await eventually(holder.cancelled)
        assert await is_free(theirs, "lane")
        await eventually(lambda: is_free(ours, "lane"))


async def test_of_many_decisions_at_once_exactly_one_moves_the_change(database):
    ledger = Ledger(database)
    await asyncio.gather(*(ledger.add(a_change("c1")) for _ in range(3)))

    tries = [ledger.move("c1", ["proposed"], ("approved", "rejected")[n % 2], f"U{n}") for n in range(20)]
    (winner,) = filter(None, await asyncio.gather(*tries))

    assert await ledger.get("c1") == winner
    assert [move.status for move in await ledger.moves_of(["c1"])] == ["proposed", winner.status]


async def test_concurrent_updates_of_a_change_lose_none(database):
    ledger = Ledger(database)
    await ledger.add(a_change("c1"))

    await asyncio.gather(*(ledger.move("c1", ["proposed"], "proposed", detail=str(n)) for n in range(20)))

    assert (await ledger.get("c1")).version == 21


async def test_a_change_needs_work_until_its_last_version_is_shown(database):
    ledger, waiting, overdue = Ledger(database), a_change("c1"), a_change("c2", expires_at=time.time() - 1)
    for change in (waiting, overdue):
        await ledger.add(change)
        await ledger.mark_shown(change)
    assert await ledger.needing_work() == [overdue]

    expired = await ledger.move("c2", ["proposed"], "expired")
    await ledger.mark_shown(overdue)
    assert await ledger.needing_work() == [expired]
    await ledger.mark_shown(expired)
    assert await ledger.needing_work() == []


async def test_documents_and_their_vectors_are_stored_replaced_and_removed(database, tmp_path):
    page = tmp_path / "docs/etcd.md"
    page.parent.mkdir()
    settings = KnowledgeSettings(sources=[page.parent], embedder={"provider": "none"}, sync_seconds=0.05)
    store = Store(database)

    async def stored(word):
        return [one for one in (await store.documents()).values() if word in one.model_dump_json()]

    page.write_text("# etcd 变慢\n\nDefragment each member in turn.\n")
    async with open_knowledge(settings, database, tmp_path) as knowledge:
        syncing = asyncio.create_task(knowledge.keep_in_sync())
        (document,) = await eventually(lambda: stored("Defragment"))
        digest = next(iter(document.digests))
        await store.put_vectors("e", [(document.id, digest, b"\0\xff")] * 2)
        assert await store.vectors("e", await store.embedded("e")) == {digest: b"\0\xff"}

        page.write_text("# etcd 变慢\n\nMove it to a faster disk.\n")
        await eventually(lambda: stored("faster disk"))
        assert await store.embedded("e") == {}
        syncing.cancel()
        await asyncio.wait([syncing])
    await store.delete([document.id])
    assert await store.documents() == {}
