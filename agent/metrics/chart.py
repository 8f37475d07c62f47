"""What a chart shows. `drawing` turns it into a picture, and is imported only then."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Literal

from agent.metrics.series import Format, Period, Series, short

MAX_LINES = 6
MAX_MARKS = 8
# Matplotlib is not safe to use from two threads at once.
_PAINTER = ThreadPoolExecutor(1, "charts")


@dataclass(frozen=True)
class Panel:
    title: str
    lines: dict[str, Series]
    limits: dict[str, Series] = field(default_factory=dict)
    """Drawn dashed, in the colour of the line of the same name."""
    format: Format = short
    style: Literal["level", "count"] = "level"


@dataclass(frozen=True)
class Mark:
    """A change that the bot applied."""

    at: float
    text: str


@dataclass(frozen=True)
class Chart:
    title: str
    period: Period
    panels: list[Panel]
    marks: list[Mark]

    async def png(self) -> bytes:
        def paint() -> bytes:
            from agent.metrics.drawing import draw

            return draw(self)

        return await asyncio.get_running_loop().run_in_executor(_PAINTER, paint)
