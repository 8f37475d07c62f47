"""Prometheus metrics. No label holds a name that users choose."""

from prometheus_client import Counter, Gauge, Histogram

from agent.changes.model import UNDER_WAY, Change
from agent.llm.models import Usage

_turns = Counter("kubehand_turns", "Messages handled.", ["platform", "result"])
_seconds = Histogram(
    "kubehand_turn_seconds", "Time to answer.", buckets=(0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120)
)
_calls = Counter("kubehand_model_calls", "Model calls that were answered.")
_tokens = Counter("kubehand_model_tokens", "Model tokens.", ["direction"])
_cost = Counter("kubehand_model_cost", "Money spent on the model, at the configured prices.")
_changes = Counter("kubehand_changes", "Changes that have ended.", ["status"])
_corrections = Counter("kubehand_change_corrections", "Verdicts that the follow-up replaced.", ["status"])
_waiting = Gauge("kubehand_inbox_events", "Messages and clicks not yet dealt with, on all replicas together.")
_oldest = Gauge("kubehand_inbox_oldest_seconds", "The age of the oldest of them.")


def count_turn(platform: str, result: str, seconds: float, usage: Usage, cost: float) -> None:
    _turns.labels(platform, result).inc()
    _seconds.observe(seconds)
    _calls.inc(usage.model_calls)
    _tokens.labels("input").inc(usage.input_tokens)
    _tokens.labels("output").inc(usage.output_tokens)
    _cost.inc(cost)


def count_change_transition(change: Change) -> None:
    if change.corrected_from:
        _corrections.labels(change.status).inc()
    elif change.status not in UNDER_WAY:
        _changes.labels(change.status).inc()


def note_backlog(events: int, oldest_seconds: float) -> None:
    _waiting.set(events)
    _oldest.set(oldest_seconds)
