"""Tools that say what is wrong."""

from agent.artifacts import Fix, Listing
from agent.cluster.objects import Object
from agent.diagnosis.status import survey, survey_text
from agent.diagnosis.text import report_brief, report_text
from agent.diagnosis_in_context import diagnose_in_context
from agent.i18n import t
from agent.tools.base import Result, tool
from agent.tools.locating import locate
from agent.turn import Turn


async def examine(turn: Turn, target: Object) -> Result:
    report = await diagnose_in_context(
        turn.cluster, turn.changes, turn.knowledge, turn.origin.channel, target, turn.text
    )
    return Result(
        report_text(report),
        [report],
        brief=report_brief(report, with_logs=True),
        is_incomplete=any(finding.code == "unseen" for finding in report.findings),
    )


@tool
async def diagnose(turn: Turn, name: str, namespace: str = "") -> Result:
    "Find why an object is unhealthy: causes, log evidence, what changed. name may be kind/name."
    return await examine(turn, await locate(turn, name, namespace))


@tool
async def status(turn: Turn, namespace: str = "") -> Result:
    "What is broken, worst first, and what is healthy."
    namespace = "" if namespace == "*" else namespace or turn.namespace
    found = await survey(turn.cluster, namespace)
    text = survey_text(found)
    fixes = [
        Fix(
            label=t("Diagnose {name}", name=p.target.partition("/")[2]),
            command=f"diagnose {p.target} -n {p.namespace}",
        )
        for p in found.broken[:4]
    ]
    listing = Listing(title=" · ".join(filter(None, (t("Status"), namespace))), text=text, fixes=fixes)
    return Result(text, [listing], is_incomplete=not found.is_complete)


TOOLS = [diagnose, status]
