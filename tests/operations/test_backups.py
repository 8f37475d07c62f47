"""Backups that can be restored, and the audit trail as a file."""

import asyncio
import csv
import io
import json
import shutil
import subprocess

import pytest

from agent.changes.ledger import Ledger
from agent.errors import UserError
from agent.storage.backups import back_up, restore
from agent.storage.database import open_database
from bot.audit import write_trail
from tests.operations.samples import a_change
from tests.support.bot import Bot
from tests.support.postgres import environment_for
from tests.support.programs import program
from tests.support.waiting import eventually


async def a_days_work(team):
    await team.kube.deploy("checkout", replicas=0, wait=False)
    await team.start(with_model=True)
    thread = (await team.asks("the word is tangerine", "Noted.")).thread
    card = await team.proposes("set env checkout MODE=fast", thread=thread)

    async def recorded():
        return not await team.bot.app.changes.ledger.needing_work()

    await eventually(recorded)
    return card


async def goes_on(team, card):
    """The card needs the ledger, its post and the key. The question needs the checkpoint."""
    await team.start()
    await team.approves(card, "Applied")
    assert (await team.container())["env"] == [{"name": "MODE", "value": "fast"}]
    await team.asks("what was the word?", "Noted.", thread=card.thread)
    assert "tangerine" in json.dumps(team.model.requests[-1])


async def test_sqlite_is_backed_up_while_serving_and_restored_onto_an_empty_volume(team, tmp_path):
    card, archive = await a_days_work(team), tmp_path / "backup.tar.gz"
    assert await team.bot.cli("state", "backup", archive) == (0, "", "")
    assert archive.stat().st_mode & 0o077 == 0
    await team.bot.stop()
    shutil.rmtree(team.bot.home)

    assert await team.bot.cli("state", "restore", archive) == (0, "", "")

    await goes_on(team, card)


async def test_postgres_is_dumped_while_serving_and_restored_into_a_new_database(team, postgres, tmp_path):
    old, new, dump = postgres.new_database(), postgres.new_database(), tmp_path / "kubehand.dump"
    team.bot.env |= environment_for(old)
    card = await a_days_work(team)
    for name, *arguments in (
        ("pg_dump", "--format=custom", f"--file={dump}", old),
        ("pg_restore", "--no-owner", "--single-transaction", f"--dbname={new}", dump),
    ):
        await asyncio.to_thread(subprocess.run, [program(name), *arguments], check=True)
    await team.bot.stop()
    shutil.rmtree(team.bot.home)

    team.bot.env |= environment_for(new)

    await goes_on(team, card)


async def test_a_restore_that_could_lose_data_is_refused(tmp_path):
    archive = io.BytesIO()
    async with open_database(tmp_path) as database:
        await Ledger(database).add(a_change("before"))
        back_up(tmp_path, archive)
        await Ledger(database).add(a_change("after"))
        whole = archive.getvalue()
        for content, replace, cause in [
            (whole, False, "--replace"),
            (whole, True, "Stop it first"),
            (whole[:-6], True, "not a whole"),
            (whole[:200], True, "not a whole"),
            (b"notes", True, "not a whole"),
            (b"", True, "not a whole"),
        ]:
            with pytest.raises(UserError, match=cause):
                restore(tmp_path, io.BytesIO(content), replace=replace)
        assert await Ledger(database).get("after")

    (tmp_path / "kubehand.db").write_bytes(b"damaged" * 1000)
    restore(tmp_path, io.BytesIO(whole), replace=True)

    async with open_database(tmp_path) as database:
        assert [change.id for change in await Ledger(database).recent(bool, 9)] == ["before"]


async def test_the_trail_has_every_move_in_order_and_no_formula(database):
    ledger, reason = Ledger(database), '=HYPERLINK("x"), 扩容\nsecond line'
    await ledger.add(a_change("c1", reason=reason))
    await ledger.move("c1", ["proposed"], "approved", "slack:U2")
    for number in range(510):
        await ledger.move("c1", ["approved", "applied"], ("applied", "approved")[number % 2])
    lines, sheet = io.StringIO(), io.StringIO(newline="")

    await write_trail(database, lines, as_csv=False)
    await write_trail(database, sheet, as_csv=True)

    entries = [json.loads(line) for line in lines.getvalue().splitlines()]
    rows = list(csv.DictReader(io.StringIO(sheet.getvalue(), newline="")))
    assert len(entries) == len(rows) == 512
    assert [(entry["status"], entry["actor"]) for entry in entries[:2]] == [
        ("proposed", "slack:U1"),
        ("approved", "slack:U2"),
    ]
    assert entries[0]["detail"] == reason and "+a: 2" in entries[0]["diff"]
    assert rows[0] == entries[0] | {"detail": f"'{reason}"}
    assert "sealed-bytes" not in lines.getvalue()


async def test_the_export_command_needs_no_cluster(tmp_path):
    bot = Bot(tmp_path, tmp_path / "no-kubeconfig")
    async with open_database(bot.home) as database:
        await Ledger(database).add(a_change("c1"))

    code, output, errors = await bot.cli("changes", "export", "--format", "csv")

    (row,) = csv.DictReader(io.StringIO(output))
    assert (code, errors, row["change"], row["objects"]) == (0, "", "c1", "deployment/checkout")
