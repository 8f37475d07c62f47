"""Tokens and money by turn, person and day (UTC), and the daily budget."""

import time
from dataclasses import asdict
from typing import TYPE_CHECKING

import sqlalchemy as sa
from pydantic import Field

from agent.config import Section
from agent.llm.config import ModelSettings
from agent.origin import Origin
from agent.storage.database import Database, metadata
from agent.tables import table

if TYPE_CHECKING:
    from agent.llm.models import Usage

turns = sa.Table(
    "turns",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("conversation", sa.String, nullable=False, index=True),
    sa.Column("actor", sa.String, nullable=False),
    sa.Column("at", sa.Float, nullable=False, index=True),
    sa.Column("model_calls", sa.Integer, nullable=False),
    sa.Column("input_tokens", sa.Integer, nullable=False),
    sa.Column("output_tokens", sa.Integer, nullable=False),
    sa.Column("cost", sa.Float, nullable=False),
)
_DAY = 86400
_TOTALS = [
    sa.func.coalesce(sa.func.sum(turns.c[name]), 0).label(name)
    for name in ("model_calls", "input_tokens", "output_tokens", "cost")
]


class Budget(Section):
    daily_tokens: int = Field(0, ge=0)
    """Model calls stop for the day (UTC) at this many tokens. 0 is no limit."""
    daily_cost: float = Field(0, ge=0)
    """The same in money, at `model.inputPrice` and `model.outputPrice`."""


class Spending:
    def __init__(self, database: Database, prices: ModelSettings, budget: Budget) -> None:
        self._database = database
        self._prices = prices
        self._budget = budget

    def cost(self, usage: Usage) -> float:
        prices = self._prices
        return (usage.input_tokens * prices.input_price + usage.output_tokens * prices.output_price) / 1e6

    async def record(self, turn_id: str, origin: Origin, usage: Usage) -> None:
        counts = asdict(usage) | {"cost": self.cost(usage)}
        row = counts | {
            "id": turn_id,
            "conversation": origin.conversation,
            "actor": origin.actor,
            "at": time.time(),
        }
        added = {name: turns.c[name] + count for name, count in counts.items()}
        insert = self._database.insert(turns).values(row)
        await self._database.execute(insert.on_conflict_do_update(index_elements=["id"], set_=added))

    async def exhausted(self) -> bool:
        tokens, cost = self._budget.daily_tokens, self._budget.daily_cost
        if not (tokens or cost):
            return False
        (today,) = await self._database.rows(sa.select(*_TOTALS).where(turns.c.at >= _midnight()))
        return bool(0 < tokens <= today.input_tokens + today.output_tokens or 0 < cost <= today.cost)

    async def report(self, origin: Origin) -> str:
        mine, today = turns.c.actor == origin.actor, turns.c.at >= _midnight()
        last = sa.select(turns.c.id).where(mine, turns.c.model_calls > 0).order_by(turns.c.at.desc()).limit(1)
        periods = {
            "your last question": turns.c.id == last.correlate(None).scalar_subquery(),
            "this thread": turns.c.conversation == origin.conversation,
            "you, today": mine & today,
            "everyone, today": today,
            "everyone, 7 days": turns.c.at >= _midnight() - 6 * _DAY,
        }
        rows = []
        for label, where in periods.items():
            (total,) = await self._database.rows(sa.select(*_TOTALS).where(where))
            rows.append((label, *tuple(total)[:-1], f"{total.cost:.4f}" if total.cost else "-"))
        return table(("", "CALLS", "TOKENS IN", "TOKENS OUT", "COST"), rows)


def _midnight() -> float:
    return time.time() // _DAY * _DAY
