"""A diagnosis, with what the ledger and the team's documents add to it."""

from agent.artifacts import Report
from agent.changes.service import Changes
from agent.cluster.client import Cluster
from agent.cluster.objects import Object
from agent.diagnosis.engine import diagnose
from agent.knowledge.service import Knowledge


async def diagnose_in_context(
    cluster: Cluster, changes: Changes, knowledge: Knowledge, channel: str, target: Object, question: str = ""
) -> Report:
    report = await diagnose(cluster, target, ledger=await changes.about(target), question=question)
    if report.findings:
        report.runbook = await knowledge.runbook_for(report, channel)
        report.recalled = await knowledge.similar_incident(report, channel)
    return report
