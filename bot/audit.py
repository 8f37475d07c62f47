"""The ledger for people and programs outside the bot."""

import csv
import json
from datetime import UTC, datetime
from typing import Any, TextIO

import sqlalchemy as sa

from agent.changes.ledger import changes, moves
from agent.changes.model import Change
from agent.storage.database import Database

COLUMNS = (
    "time",
    "change",
    "status",
    "actor",
    "detail",
    "cluster",
    "namespaces",
    "objects",
    "requester",
    "diff",
)
_BATCH = 500


def public_json(change: Change) -> str:
    return change.model_dump_json(exclude={"sealed", "version", "baselines"})


async def write_trail(database: Database, out: TextIO, *, as_csv: bool) -> None:
    spreadsheet = csv.writer(out)
    if as_csv:
        spreadsheet.writerow(COLUMNS)
    query = (
        sa.select(moves, changes.c.record)
        .join(changes, changes.c.id == moves.c.change_id)
        .order_by(moves.c.id)
    )
    last = 0
    while rows := await database.rows(query.where(moves.c.id > last).limit(_BATCH)):
        last = rows[-1].id
        for entry in map(_entry, rows):
            if as_csv:
                spreadsheet.writerow(map(_as_text, entry))
            else:
                print(json.dumps(dict(zip(COLUMNS, entry, strict=True)), ensure_ascii=False), file=out)


def _entry(row: sa.Row[Any]) -> tuple[str, ...]:
    change = Change.model_validate_json(row.record)
    diff = (
        "\n".join(f"# {step.target}\n{step.diff}" for step in change.steps)
        if row.status == "proposed"
        else ""
    )
    time = datetime.fromtimestamp(row.at, UTC).isoformat(timespec="milliseconds")
    where = (change.cluster, ",".join(change.namespaces), change.targets)
    return (time, change.id, row.status, row.actor, row.detail, *where, change.origin.actor, diff)


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
