"""The card of an incident, drawn from its record. It holds no running clock, so it changes only with the news."""

import time
from collections.abc import Collection
from datetime import UTC, datetime

from agent.artifacts import Fix
from agent.cluster.objects import duration
from agent.i18n import t
from bot.cards.report import background_blocks, cause_blocks, fix_buttons, fixes_of
from bot.operator.model import ALERT, Alert, Incident, Problem
from bot.replies import Block, Button, Card, Code, Facts, Links, Mention, Text

ACKNOWLEDGE, MUTE, UNMUTE, LIST = "acknowledge", "mute", "unmute", "list-problems"
_MOST_LINES = 10
_MOST_ALERTS = 3
_LINE_CHARACTERS = 150


def incident_card(incident: Incident, cluster: str, may_ping: Collection[str], mute_seconds: float) -> Card:
    """An owner who is not in `may_ping` is shown as text."""
    problems = _in_order(incident)
    footer = Text(text=_footer(incident), style="note")
    if not problems:
        return Card(title=t("No longer watched"), tone="muted", blocks=[footer])
    lead, several = problems[0], len(problems) > 1 or incident.is_digest
    facts = Facts(items=[(t("Cluster"), cluster), *_facts(incident, may_ping)])
    if not incident.is_open:
        blocks = [*_lines(problems)] if several else [Text(text=t("Was: {cause}", cause=_why(lead)))]
        return Card(
            title=f"{_outcome(incident)}: {_subject(incident)}",
            tone="good" if any(problem.ending == "recovered" for problem in problems) else "muted",
            blocks=[*blocks, facts, footer],
            buttons=_list_button(incident),
        )
    if incident.is_digest:
        why = Text(text=t("Too much is failing for a card each, so the rest is listed here."), style="strong")
        blocks, fixes = [why, *_lines(problems), facts], _diagnose_fixes(incident.unresolved)
    else:
        blocks = [*_cause(lead), *(_lines(problems) if several else []), facts, *_background(lead)]
        fixes = fixes_of(lead.report)[:2] if lead.report else []
    heading = t("Incident") if any(problem.failing for problem in problems) else t("Alert")
    muted = incident.attention.muted_until > time.time()
    buttons = fix_buttons(fixes)
    if buttons and not incident.is_digest:
        buttons[0].style = "primary"
    return Card(
        title=f"{t('Digest') if incident.is_digest else heading}: {_subject(incident)}",
        tone="muted" if muted else "bad",
        blocks=[*blocks, footer],
        buttons=[*buttons, *_list_button(incident), *_attention_buttons(incident, muted, mute_seconds)],
        ping=[Mention(id=lead.owner)] if lead.owner in may_ping else [],
    )


def news_card(incident: Incident, *, after_mute: bool = False) -> Card:
    """The reply that says that an incident is over, back, or still there."""
    if after_mute:
        return Card.saying(t("The mute has run out, and this is still not resolved."))
    if incident.is_open:
        return Card.saying(t("It is back: {cause}", cause=_why(_in_order(incident)[0])))
    return Card.saying(f"{_outcome(incident)}: {_subject(incident)}")


def listing_card(incident: Incident) -> Card:
    text = "\n".join(map(problem_line, _in_order(incident)))
    return Card(blocks=[Code(text=text.replace("`", ""), filename=f"incident-{incident.id}.txt")])


def problem_line(problem: Problem) -> str:
    where = f" ({problem.subject.namespace})" if problem.subject.namespace else ""
    endings = {"recovered": t("recovered"), "deleted": t("deleted"), "unwatched": t("no longer watched")}
    return f"`{_name(problem)}`{where}: {endings[problem.ending] if problem.ending else _why(problem)}"


def _in_order(incident: Incident) -> list[Problem]:
    """Those that are still wrong first, and of those the one that the others depend on."""

    def rank(problem: Problem) -> tuple[object, ...]:
        at_fault = problem.cause == " ".join(problem.subject)
        return bool(problem.ending), not at_fault, problem.subject

    return sorted(incident.problems.values(), key=rank)


def _name(problem: Problem) -> str:
    return problem.subject.name if problem.subject.kind == ALERT else problem.subject.target


def _why(problem: Problem) -> str:
    if problem.report and problem.report.findings:
        return problem.report.findings[0].cause
    return next((alert.summary or alert.name for alert in problem.alerts), "")


def _subject(incident: Incident) -> str:
    problems, lead = incident.problems, _in_order(incident)[0]
    if incident.is_digest and incident.is_open:
        return t("{open} of {count} still failing", open=len(incident.unresolved), count=len(problems))
    if len(problems) == 1:
        return _name(lead)
    if lead.cause.startswith("node/") and not incident.is_digest:
        return t("{count} workloads on {node}", count=len(problems), node=lead.cause)
    return t("{name} and {count} more", name=_name(lead), count=len(problems) - 1)


def _outcome(incident: Incident) -> str:
    endings = {problem.ending for problem in incident.problems.values()}
    lasted = duration(incident.ended_at - incident.since)
    if "recovered" in endings:
        return t("Resolved after {duration}", duration=lasted)
    return t("Deleted after {duration}", duration=lasted) if "deleted" in endings else t("No longer watched")


def _cause(problem: Problem) -> list[Block]:
    report = problem.report
    blocks = cause_blocks(report, limit=2) if report else []
    for alert in problem.alerts[:_MOST_ALERTS]:
        blocks += _alert(alert, leading=not blocks)
    if (more := len(problem.alerts) - _MOST_ALERTS) > 0:
        blocks.append(Text(text=t("And {count} more alerts.", count=more), style="note"))
    return [*blocks, Text(text=report.summary, style="note")] if report else blocks


def _alert(alert: Alert, *, leading: bool) -> list[Block]:
    name = f"`{alert.name}` ({alert.severity})" if alert.severity else f"`{alert.name}`"
    said = f"{t('Alert {name} is firing.', name=name)} {alert.summary}".strip()
    labels = [Text(text=alert.labels, style="note")] if alert.labels else []
    return [Text(text=said, style="strong" if leading else "normal"), *labels]


def _background(problem: Problem) -> list[Block]:
    blocks = background_blocks(problem.report) if problem.report else []
    return [*blocks, Links(items=[problem.runbook])] if problem.runbook else blocks


def _lines(problems: list[Problem]) -> list[Block]:
    lines = [
        line if len(line) <= _LINE_CHARACTERS else f"{line[: _LINE_CHARACTERS - 1]}…"
        for line in map(problem_line, problems[:_MOST_LINES])
    ]
    # A cut may fall inside a pair of backticks.
    blocks: list[Block] = [Text(text="\n".join(f"• {line}{'`' * (line.count('`') % 2)}" for line in lines))]
    if (more := len(problems) - _MOST_LINES) > 0:
        blocks.append(Text(text=t("And {count} more.", count=more), style="note"))
    return blocks


def _facts(incident: Incident, may_ping: Collection[str]) -> list[tuple[str, str | Mention]]:
    attention, owner = incident.attention, _in_order(incident)[0].owner
    namespaces = sorted({subject.namespace for subject in incident.problems} - {""})
    facts: list[tuple[str, str | Mention]] = []
    if namespaces:
        facts.append((t("Namespace"), ", ".join(namespaces[:5]) + ", …" * (len(namespaces) > 5)))
    facts.append((t("Since"), _clock(incident.since)))
    if owner and not incident.is_digest:
        facts.append((t("Owner"), Mention(id=owner) if owner in may_ping else owner))
    if attention.acknowledged_by:
        facts.append((t("Acknowledged by"), Mention(id=attention.acknowledged_by)))
    if attention.muted_until > time.time():
        label = t("Muted until {time} by", time=_clock(attention.muted_until))
        facts.append((label, Mention(id=attention.muted_by)))
    return facts


def _footer(incident: Incident) -> str:
    parts = [t("Incident {id}", id=incident.id)]
    if incident.reopenings:
        parts.append(t("reopened ×{count}", count=incident.reopenings))
    if incident.is_open:
        parts.append(t("nothing is changed without approval"))
    return " · ".join(parts)


def _clock(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M} UTC"


def _diagnose_fixes(problems: list[Problem]) -> list[Fix]:
    subjects = sorted(problem.subject for problem in problems if problem.report)[:2]
    return [
        Fix(label=t("Diagnose {name}", name=s.name[:50]), command=f"diagnose {s.target} -n {s.namespace}")
        for s in subjects
    ]


def _list_button(incident: Incident) -> list[Button]:
    cut = len(incident.problems) > _MOST_LINES
    return [Button(label=t("List all"), action=LIST, value=incident.id)] if cut else []


def _attention_buttons(incident: Incident, muted: bool, mute_seconds: float) -> list[Button]:
    actions = {} if incident.attention.acknowledged_by else {ACKNOWLEDGE: t("Acknowledge")}
    if muted:
        actions[UNMUTE] = t("Unmute")
    else:
        actions[MUTE] = t("Mute for {duration}", duration=duration(mute_seconds))
    return [Button(label=label, action=action, value=incident.id) for action, label in actions.items()]
