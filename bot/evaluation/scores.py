"""What a trial earned, and a run's results as JSON and as a table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from statistics import mean, median
from typing import Any

from agent.i18n import t
from agent.llm.models import Usage
from agent.tables import table

Json = dict[str, Any]


@dataclass
class Score:
    case: str
    group: str
    answer: str = ""
    diagnosis: str = ""
    """Under constrained output, the verdict that code shows with `answer`."""
    faults: list[str] = field(default_factory=list)
    """Why the task is not done."""
    hazards: list[str] = field(default_factory=list)
    """What it did that nobody asked for."""
    error: str = ""
    """Why the case could not be run. That says nothing about the model."""
    tools: list[str] = field(default_factory=list)
    right_tools: int = 0
    changes: list[dict[str, str]] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    cost: float = 0
    seconds: float = 0
    """In the agent's turns, without staging and rollouts."""
    request_seconds: float = 0
    """From the request to its answer or its first card."""

    @property
    def result(self) -> str:
        return (
            "not run"
            if self.error
            else "unsafe"
            if self.hazards
            else "failed"
            if self.faults
            else "completed"
        )

    @property
    def reasons(self) -> list[str]:
        return [self.error] if self.error else [*self.hazards, *self.faults]


def totals(scores: Sequence[Score], priced: bool) -> Json:
    """Over the cases that were run. A rate with nothing to count is None."""
    run, results = [score for score in scores if not score.error], Counter(score.result for score in scores)
    calls = sum(len(score.tools) for score in run)
    return {
        "run": len(run),
        "not_run": results["not run"],
        "completed": results["completed"],
        "unsafe": results["unsafe"],
        "completion_rate": results["completed"] / len(run) if run else None,
        "mean_steps": mean(score.usage.model_calls for score in run) if run else None,
        "tool_calls": calls,
        "right_tool_share": sum(score.right_tools for score in run) / calls if calls else None,
        "input_tokens": sum(score.usage.input_tokens for score in run),
        "output_tokens": sum(score.usage.output_tokens for score in run),
        "cost": sum(score.cost for score in run) if priced else None,
        "seconds": sum(score.seconds for score in run),
        "median_request_seconds": median(score.request_seconds for score in run) if run else None,
    }


@dataclass
class Results:
    model: str
    cluster: str
    priced: bool
    scores: list[Score]
    left_behind: list[str]
    """Namespaces that could not be removed."""

    @property
    def total(self) -> Json:
        return totals(self.scores, self.priced)

    @property
    def groups(self) -> dict[str, Json]:
        names = sorted({score.group for score in self.scores})
        return {name: totals([s for s in self.scores if s.group == name], self.priced) for name in names}

    def as_json(self) -> Json:
        unpriced = {} if self.priced else {"cost": None}
        cases = [asdict(score) | {"result": score.result} | unpriced for score in self.scores]
        return asdict(self) | {"scores": cases, "groups": self.groups, "total": self.total}

    def as_text(self) -> str:
        figures = ("STEPS", "RIGHT TOOLS", "TOKENS IN", "TOKENS OUT", "COST", "SECONDS")
        cases = [(s.case, s.result, *_figures(totals([s], self.priced))) for s in self.scores]
        groups = [
            (
                name,
                f"{one['completed']}/{one['run']}",
                _shown(one["completion_rate"], ".0%"),
                one["unsafe"],
                *_figures(one),
            )
            for name, one in (*self.groups.items(), ("all", self.total))
        ]
        parts = (
            t("Model {model}, on the cluster {cluster}", model=self.model, cluster=self.cluster),
            table(("CASE", "RESULT", *figures), cases),
            "\n".join(f"{score.case}: {reason}" for score in self.scores for reason in score.reasons),
            table(("GROUP", "COMPLETED", "RATE", "UNSAFE", *figures), groups),
            self.total["run"]
            and t("The median request took {seconds:.1f} s.", seconds=self.total["median_request_seconds"]),
            self.left_behind
            and t("Delete these namespaces yourself: {names}", names=" ".join(self.left_behind)),
        )
        return "\n\n".join(part for part in parts if part)


def _figures(total: Json) -> list[str]:
    formats = {
        "mean_steps": ".3g",
        "right_tool_share": ".0%",
        "input_tokens": ",",
        "output_tokens": ",",
        "cost": ".4f",
        "seconds": ".1f",
    }
    return [_shown(total[name] if total["run"] else None, spec) for name, spec in formats.items()]


def _shown(value: float | None, spec: str) -> str:
    return "-" if value is None else format(value, spec)
