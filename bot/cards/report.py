"""A diagnosis: the cause first, and short enough for a phone."""

from collections.abc import Iterable

from agent.artifacts import Fix, Report
from agent.i18n import t
from bot.replies import Block, Button, Card, Code, Links, Text

_MAX_FINDINGS = 4
_MAX_BUTTONS = 4


def report_card(report: Report) -> Card:
    where = " · ".join(filter(None, (report.target, report.namespace)))
    blocks = [*cause_blocks(report), Text(text=report.summary, style="note" if report.findings else "strong")]
    return Card(
        title=where,
        tone="good" if report.healthy else "bad" if report.findings else "waiting",
        blocks=[*blocks, *background_blocks(report)],
        buttons=fix_buttons(fixes_of(report)),
    )


def cause_blocks(report: Report, limit: int = _MAX_FINDINGS) -> list[Block]:
    blocks: list[Block] = []
    for number, finding in enumerate(report.findings[:limit]):
        blocks.append(Text(text=finding.cause, style="normal" if number else "strong"))
        if finding.evidence:
            blocks.append(Code(text="\n".join(finding.evidence), filename="evidence.txt"))
        if finding.advice and (not number or finding.fix):
            blocks.append(Text(text=t("Fix: {advice}", advice=finding.advice)))
    if (more := len(report.findings) - limit) > 0:
        blocks.append(Text(text=t("And {count} more.", count=more), style="note"))
    return blocks


def background_blocks(report: Report) -> list[Block]:
    """What changed, what is known from before, and what could not be seen."""
    blocks: list[Block] = []
    if report.changed:
        blocks.append(Text(text="\n".join([t("What changed:"), *(f"• {line}" for line in report.changed)])))
    if report.recalled:
        blocks.append(Text(text=report.recalled))
    blocks += [Text(text=note, style="note") for note in report.notes]
    if report.unseen:
        blocks.append(Text(text=t("Could not see: {what}", what="; ".join(report.unseen)), style="warning"))
    if report.runbook:
        blocks.append(Links(items=[report.runbook]))
    return blocks


def fixes_of(report: Report) -> list[Fix]:
    return [finding.fix for finding in report.findings if finding.fix]


def fix_buttons(fixes: Iterable[Fix]) -> list[Button]:
    distinct = {fix.command: fix for fix in fixes}.values()
    return [Button(label=fix.label, action="run", value=fix.command) for fix in distinct][:_MAX_BUTTONS]
