"""Series as people and the model read them: a period, short names and a few figures."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from agent.i18n import t
from agent.tables import table

MAX_POINTS = 240
_SHORTEST_STEP = 15
_LONGEST_NAME = 200

Format = Callable[[float], str]


@dataclass(frozen=True)
class Period:
    start: int
    end: int
    step: int

    @classmethod
    def last(cls, seconds: int) -> Period:
        """It is a whole number of steps, so that its last point is the present."""
        step = max(_SHORTEST_STEP, math.ceil(seconds / MAX_POINTS))
        end = math.ceil(time.time())
        return cls(end - step * max(1, seconds // step), end, step)

    @property
    def seconds(self) -> int:
        return self.end - self.start

    def clock(self, at: float) -> str:
        return datetime.fromtimestamp(at, UTC).strftime("%m-%d %H:%M" if self.seconds > 86400 else "%H:%M")


@dataclass(frozen=True)
class Series:
    labels: dict[str, str]
    """Redacted."""
    points: list[tuple[float, float]]
    """Time and value, oldest first. Never empty."""

    @property
    def finite(self) -> list[tuple[float, float]]:
        return [point for point in self.points if math.isfinite(point[1])]

    @property
    def peak(self) -> float:
        return max((value for _, value in self.finite), default=-math.inf)


def names(found: Sequence[Series]) -> tuple[str, list[str]]:
    """The labels that all share, and for each series those that tell it from the others."""
    shared = set.intersection(*(set(series.labels.items()) for series in found)) if len(found) > 1 else set()
    own = [_written(set(series.labels.items()) - shared) or "{}" for series in found]
    return _written(shared), own


def _written(labels: set[tuple[str, str]]) -> str:
    pairs = (value if name == "__name__" else f"{name}={value}" for name, value in sorted(labels))
    return " ".join(" ".join(pairs).split())[:_LONGEST_NAME]


def figures(rows: Sequence[tuple[str, Series]], period: Period) -> str:
    def row(name: str, series: Series) -> list[str]:
        points = series.finite or series.points
        values = [value for _, value in points]
        peak_at, peak = max(points, key=lambda point: point[1])
        ended_at, last = series.points[-1]
        ended = f" ({period.clock(ended_at)})" if ended_at < period.end - period.step else ""
        mean = sum(values) / len(values)
        usual = map(plain, (values[0], min(values), mean))
        return [name, *usual, f"{plain(peak)} ({period.clock(peak_at)})", plain(last) + ended]

    return table(("SERIES", "FIRST", "MIN", "MEAN", "MAX (UTC)", "LAST"), [row(*each) for each in rows])


def left_out(shown: int, total: int) -> str:
    return t("Showing {shown} of {total} series.", shown=shown, total=total) if total > shown else ""


def plain(value: float) -> str:
    """Whole numbers in full, since they may be counts or timestamps."""
    return f"{value:.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def short(value: float) -> str:
    for prefix, size in (("T", 1e12), ("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if abs(value) >= size:
            return f"{value / size:.4g}{prefix}"
    return f"{value:.4g}"


def cores(value: float) -> str:
    return f"{value:.3g}" if value >= 0.9995 or not value else f"{value * 1000:.3g}m"


def mebibytes(value: float) -> str:
    return f"{value / 1024:.3g}Gi" if value >= 1024 else f"{value:.{4 if value >= 999 else 3}g}Mi"
