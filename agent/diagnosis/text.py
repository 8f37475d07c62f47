"""A report as the model reads it."""

from agent.artifacts import Report
from agent.diagnosis.context import get_log_digests

_MOST_CHARS = 9000
_BRIEF_LINE_CHARACTERS = 160
_MAX_FACTS_CHARACTERS = 3500


def report_brief(report: Report, facts: str = "", *, with_logs: bool = False) -> str:
    """The verdict, its main evidence and `facts`, for a model that reads slowly."""
    lines = [report.summary]
    for index, finding in enumerate(report.findings[:2]):
        lines.append(f"{'Also' if index else 'Cause'}: {finding.cause}")
        lines += (line[:_BRIEF_LINE_CHARACTERS] for line in finding.evidence[: 0 if index else 2])
        if facts and finding.advice and not index:
            lines.append(f"Advice: {finding.advice}")
    if not report.findings and with_logs:
        lines += [
            *(note[:_BRIEF_LINE_CHARACTERS] for note in report.notes[:3]),
            *get_log_digests(report.context),
        ]
    lines += (f"Could not be read: {entry}" for entry in report.unseen[:2])
    return "\n".join(filter(None, [*lines, facts]))


def report_text(report: Report, facts: str = "") -> str:
    where = f" in namespace {report.namespace}" if report.namespace else ""
    lines = [f"Diagnosis of {report.target}{where}. {report.summary}"]
    for index, finding in enumerate(report.findings):
        lines.append(f"{'Also' if index else 'Cause'} [{finding.code}, {finding.subject}]: {finding.cause}")
        lines += [f"- {line}" for line in finding.evidence]
        if finding.advice:
            lines.append(f"Advice: {finding.advice}")
        if finding.fix:
            lines.append(f"Fix offered as a button: {finding.fix.command}")
    sections = {
        "Could not be read": report.unseen,
        "What changed": report.changed,
        "Notes": report.notes,
        "A similar incident": [report.recalled] if report.recalled else [],
        "Runbook": [f"{report.runbook.title} ({report.runbook.location})"] if report.runbook else [],
    }
    for title, entries in sections.items():
        if entries:
            lines += [f"{title}:", *(f"- {entry}" for entry in entries)]
    if facts:
        lines += ["Facts:", facts[:_MAX_FACTS_CHARACTERS]]
    if report.context:
        lines += ["Further evidence:", report.context]
    text = "\n".join(lines)
    return text if len(text) <= _MOST_CHARS else f"{text[: _MOST_CHARS - 1]}…"
