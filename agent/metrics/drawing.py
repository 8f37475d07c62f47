"""Draws a chart for a phone: narrow, with large type, and panels one above the other.

A chart's own words are English, because the bundled font has no Chinese. The text beside it is translated.
"""

import gc
import math
import re
import textwrap
from datetime import UTC, datetime
from io import BytesIO
from typing import Any

import matplotlib
from matplotlib import dates, font_manager, ticker
from matplotlib.figure import Figure

from agent.metrics.chart import MAX_LINES, Chart, Panel
from agent.metrics.series import Period, Series
from agent.redaction import redact

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
_INK, _FAINT = "#222222", "#666666"
_WIDTH, _LEFT, _RIGHT = 5.4, 0.8, 0.25
_ROW = 0.23
_COLUMNS = 50
_DAY = 86400
_GLYPHS = font_manager.get_font(font_manager.findfont("DejaVu Sans")).get_charmap()
_STYLE: dict[Any, Any] = {
    "font.family": "DejaVu Sans",
    "font.size": 11,
    "text.parse_math": False,
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#AAAAAA",
    "xtick.color": _FAINT,
    "ytick.color": _FAINT,
}


def draw(chart: Chart) -> bytes:
    with matplotlib.rc_context(_STYLE):
        picture = _picture(chart)
    gc.collect()  # A figure is a web of cycles that holds megabytes of pixels.
    return picture


class _Page:
    """Lays things out from the top down, in inches. The height is known only at the end."""

    def __init__(self) -> None:
        self.figure = Figure()
        self._used = 0.12
        self._texts: list[tuple[Any, float, float]] = []
        self._axes: list[tuple[Any, float, float]] = []

    def write(self, text: str, *, key: str = "", colour: str = _INK, rows: int = 1, **style: Any) -> None:
        """With a `key`, the text is an entry of a legend, and the key has the colour."""
        if key:
            self._put(key, 0.2, color=colour, weight="bold")
        columns = _COLUMNS - 5 if style.get("weight") else _COLUMNS
        for line in _wrapped(text, columns, rows):
            self._put(line, 0.45 if key else 0.2, color=_INK if key else colour, **style)
            self._used += _ROW

    def skip(self, inches: float) -> None:
        self._used += inches

    def axes(self, height: float) -> Any:
        axes = self.figure.add_axes((0, 0, 1, 1))
        self._axes.append((axes, self._used + height, height))
        self._used += height + 0.33
        return axes

    def png(self) -> bytes:
        total = self._used + 0.1
        self.figure.set_size_inches(_WIDTH, total)
        for text, left, top in self._texts:
            text.set_position((left / _WIDTH, 1 - top / total))
        for axes, bottom, height in self._axes:
            axes.set_position(
                (_LEFT / _WIDTH, 1 - bottom / total, 1 - (_LEFT + _RIGHT) / _WIDTH, height / total)
            )
        picture = BytesIO()
        self.figure.savefig(picture, format="png", dpi=150, facecolor="white")
        return picture.getvalue()

    def _put(self, text: str, left: float, **style: Any) -> None:
        self._texts.append((self.figure.text(0, 0, text, **style), left, self._used + 0.17))


def _picture(chart: Chart) -> bytes:
    page, period = _Page(), chart.period
    page.write(chart.title, rows=3, weight="bold")
    start, end = (datetime.fromtimestamp(at, UTC) for at in (period.start, period.end))
    page.write(
        f"{start:%Y-%m-%d %H:%M} to {end:{'%H:%M' if end.date() == start.date() else '%m-%d %H:%M'}} UTC",
        colour=_FAINT,
    )
    names = list(dict.fromkeys(name for panel in chart.panels for name in panel.lines))[:MAX_LINES]
    colours = dict(zip(names, _COLOURS, strict=False))
    for panel in chart.panels:
        page.skip(0.08)
        if panel.title:
            page.write(panel.title, weight="bold")
        page.skip(0.24 if chart.marks and panel is chart.panels[0] else 0.06)
        axes = page.axes(2.6 if len(chart.panels) == 1 else 0.85 if panel.style == "count" else 1.45)
        _plot(axes, panel, period, colours)
        _mark(axes, chart, numbered=panel is chart.panels[0])
    for name, colour in colours.items():
        page.write(name, key="■", colour=colour, rows=2)
    for number, mark in enumerate(chart.marks, 1):
        page.write(f"{period.clock(mark.at)} {mark.text}", key=str(number), rows=2)
    return page.png()


def _plot(axes: Any, panel: Panel, period: Period, colours: dict[str, str]) -> None:
    counts = panel.style == "count"
    for name, colour in colours.items():
        if line := panel.lines.get(name):
            times, values = _with_gaps(line, period)
            style = "steps-post" if counts else "default"
            axes.plot(
                times,
                values,
                color=colour,
                linewidth=1.8,
                drawstyle=style,
                marker="o",
                markersize=3.5,
                markevery=_isolated(values),
                clip_on=False,
            )
        if limit := panel.limits.get(name):
            axes.plot(
                *_with_gaps(limit, period),
                color=colour,
                linewidth=1.3,
                linestyle="--",
                drawstyle="steps-post",
            )
    axes.set_xlim(period.start / _DAY, period.end / _DAY)
    axes.xaxis.set_major_locator(dates.AutoDateLocator(UTC, minticks=3, maxticks=6))  # type: ignore[no-untyped-call]
    layout = "%H:%M:%S" if period.seconds < 300 else "%H:%M" if period.seconds < 3 * _DAY else "%m-%d"
    axes.xaxis.set_major_formatter(dates.DateFormatter(layout, UTC))  # type: ignore[no-untyped-call]
    if not axes.lines:
        axes.set_yticks([])
        axes.text(0.5, 0.5, "no data", transform=axes.transAxes, ha="center", va="center", color=_FAINT)
        return
    low, high = (bound if math.isfinite(bound) else 0 for bound in axes.dataLim.intervaly)
    axes.set_ylim(min(0, low * 1.1), max(high * 1.1, 1.1 if counts else 0) or (0 if low < 0 else 1))
    axes.yaxis.set_major_locator(ticker.MaxNLocator(3 if counts else 4, integer=counts, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(lambda value, _: panel.format(value))
    axes.grid(axis="y", color="#E6E6E6")


def _mark(axes: Any, chart: Chart, *, numbered: bool) -> None:
    """Changes that are too close for a number each share one label."""
    groups: list[tuple[float, list[int]]] = []
    for number, mark in enumerate(chart.marks, 1):
        axes.axvline(mark.at / _DAY, color=_INK, linewidth=1.1, linestyle=":", clip_on=False)
        if not groups or mark.at - groups[-1][0] > chart.period.seconds / 12:
            groups.append((mark.at, []))
        groups[-1][1].append(number)
    for at, numbers in groups if numbered else []:
        label = f"{numbers[0]}–{numbers[-1]}" if len(numbers) > 1 else str(numbers[0])
        axes.text(at / _DAY, 1.03, label, transform=axes.get_xaxis_transform(), ha="center", weight="bold")


def _with_gaps(series: Series, period: Period) -> tuple[list[float], list[float]]:
    """In Matplotlib's days, with a NaN wherever samples are missing, so that no line bridges an outage."""
    times, values = [], []
    previous = series.points[0][0]
    for at, value in series.points:
        if at - previous > 1.5 * period.step:
            times.append(at / _DAY)
            values.append(math.nan)
        times.append(at / _DAY)
        values.append(value if math.isfinite(value) else math.nan)
        previous = at
    return times, values


def _isolated(values: list[float]) -> list[bool]:
    """A value between two gaps makes no line, and needs a dot."""
    gaps = [True, *map(math.isnan, values), True]
    return [gaps[index] and gaps[index + 2] for index in range(len(values))]


def _wrapped(text: str, columns: int, rows: int) -> list[str]:
    words = " ".join(redact(text).split())
    drawable = "".join(c if c.isprintable() and ord(c) in _GLYPHS else "…" for c in words)
    lines = textwrap.wrap(re.sub("…+", "…", drawable), columns, break_on_hyphens=False)
    if len(lines) > rows:
        lines[rows - 1 :] = [f"{' '.join(lines[rows - 1 :])[: columns - 1]}…"]
    return lines
