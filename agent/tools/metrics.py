"""Prometheus: figures for the model, and charts for the thread with the bot's own changes marked."""

from collections.abc import Callable

from agent.artifacts import Attachment, Listing
from agent.changes.model import Change, Step
from agent.cluster.objects import duration, label_of, name_of
from agent.errors import UserError
from agent.i18n import t
from agent.metrics.chart import MAX_LINES, MAX_MARKS, Chart, Mark, Panel
from agent.metrics.series import Period, Series, figures, left_out, names, plain
from agent.metrics.workload import panels_of
from agent.tables import table
from agent.tools.base import Result, command_only, tool
from agent.tools.change_history import visible_to
from agent.tools.locating import locate
from agent.tools.observe import seconds_in
from agent.turn import Turn

_MOST_ROWS = 20
_USUAL_SECONDS = 3600


@tool
async def query_metrics(turn: Turn, promql: str, since: str = "") -> Result:
    "Query Prometheus for the values now. With since (e.g. 1h): over that period, and the user gets a chart."
    assert turn.prometheus
    seconds = seconds_in(since)
    period = Period.last(seconds) if seconds else None
    found = await turn.prometheus.query(promql, turn.cluster.scope, period)
    if not found:
        only = "" if turn.cluster.scope.everything else " Only series labelled with your namespaces are read."
        return Result(f"No series match.{only}")
    if period is None:
        if any(len(series.points) > 1 for series in found):
            raise UserError(
                "That selects raw samples. Wrap it in a function, or drop the range and give since."
            )
        shared, own = names(found)
        rows = [(name, plain(series.points[0][1])) for name, series in zip(own, found, strict=True)]
        values = table(("SERIES", "VALUE"), rows[:_MOST_ROWS])
        return Result(_lines(shared and f"All have: {shared}", values, left_out(_MOST_ROWS, len(found))))

    found.sort(key=lambda series: series.peak, reverse=True)
    shared, own = names(found)
    ranked = list(zip(own, found, strict=True))
    namespaces = {series.labels.get(turn.prometheus.settings.namespace_label) for series in found}
    marks = await _marks(turn, period, lambda step: None in namespaces or step.namespace in namespaces)
    lines: dict[str, Series] = {}
    for name, series in ranked[:MAX_LINES]:  # Masking or cutting can leave two with one name.
        lines[f"{name} #{len(lines) + 1}" if name in lines else name] = series
    if list(lines) == ["{}"]:
        lines = {"result": found[0]}
    title = f"Highest {MAX_LINES} of {len(found)} series" if len(found) > MAX_LINES else ""
    text = _lines(
        shared and f"All have: {shared}",
        figures(ranked[:_MOST_ROWS], period),
        left_out(_MOST_ROWS, len(found)),
        _listed(marks, period),
        "The user sees the chart.",
    )
    return Result(text, [await _attached("metrics", Chart(promql, period, [Panel(title, lines)], marks))])


@command_only
async def metrics(turn: Turn, name: str, namespace: str = "", since: str = "") -> Result:
    assert turn.prometheus
    period = Period.last(seconds_in(since) or _USUAL_SECONDS)
    workload = await locate(turn, name, namespace)
    label, namespace = label_of(workload), workload["metadata"].get("namespace", "")
    cpu, memory, restarts = panels = await panels_of(turn.prometheus, turn.cluster, workload, period)
    where = {"name": label, "namespace": namespace, "period": duration(period.seconds)}
    if not any(panel.lines for panel in panels):
        raise UserError(
            t(
                "Prometheus has nothing on `{name}` in {namespace} for the last {period}. "
                "`kubehand doctor` checks what it scrapes.",
                **where,
            )
        )

    def now(panel: Panel, found: dict[str, Series], container: str) -> str:
        at, value = found[container].points[-1] if container in found else (0, 0)
        return panel.format(value) if at >= period.end - period.step else "-"

    def peak(panel: Panel, container: str) -> str:
        return panel.format(panel.lines[container].peak) if container in panel.lines else "-"

    rows = [
        (
            container,
            f"{now(cpu, cpu.lines, container)}/{peak(cpu, container)}",
            f"{now(memory, memory.lines, container)}/{peak(memory, container)}",
            now(memory, memory.limits, container),
            peak(restarts, container),
        )
        for container in sorted({container for panel in panels for container in panel.lines})
    ]
    marks = await _marks(turn, period, lambda step: (step.namespace, step.target) == (namespace, label))
    listing = Listing(
        title=t("`{name}` in {namespace}, last {period}", **where),
        text=table(("CONTAINER", "CPU", "MEMORY", "LIMIT", "RESTARTS"), rows),
        note=t("CPU and memory are now/peak, for the highest pod. Restarts are those in this period."),
    )
    picture = await _attached(name_of(workload), Chart(f"{label} in {namespace}", period, panels, marks))
    return Result(
        _lines(listing.title, listing.text, listing.note, _listed(marks, period)), [listing, picture]
    )


async def _marks(turn: Turn, period: Period, concerns: Callable[[Step], bool]) -> list[Mark]:
    """The newest changes that were applied in the period and that the caller may see, oldest first."""

    def applied_at(change: Change) -> float:
        return change.applied_at or change.decided_at

    def wanted(change: Change) -> bool:
        touched = any(step.written and step.namespace and concerns(step) for step in change.steps)
        return touched and period.start <= applied_at(change) <= period.end and visible_to(turn, change)

    # The ledger is searched by the time of the proposal, which comes before that of the write.
    found = await turn.changes.list_recent(wanted, MAX_MARKS, since=period.start - 7 * 86400)
    return [Mark(applied_at(c), f"{c.targets}: {c.reason} ({c.id})") for c in sorted(found, key=applied_at)]


def _listed(marks: list[Mark], period: Period) -> str:
    return _lines(*(f"Changed at {period.clock(mark.at)} UTC: {mark.text}" for mark in marks))


def _lines(*parts: str) -> str:
    return "\n".join(filter(None, parts))


async def _attached(name: str, chart: Chart) -> Attachment:
    return Attachment(name=f"{name}.png", content=await chart.png(), media_type="image/png")


TOOLS = [query_metrics, metrics]
