"""Nodes that are down, under pressure or cordoned."""

from agent.cluster.objects import Object, condition, dig, label_of, name_of
from agent.diagnosis.case import condition_line, event_lines
from agent.diagnosis.inquiry import Inquiry
from agent.diagnosis.labels import listed
from agent.diagnosis.scheduling import taint_text
from agent.diagnosis.verdict import Fault, Rank, Verdict
from agent.i18n import t

_BAD_WHEN_TRUE = ("Pressure", "Unavailable", "Problem", "Deadlock", "Readonly", "Frequent", "Unhealthy")


def node_faults(node: Object) -> list[Fault]:
    name, label, ready = name_of(node), label_of(node), condition(node, "Ready")
    faults = []
    if ready.get("status") != "True":
        cause = t("Node `{name}` is NotReady, so its pods are not running properly.", name=name)
        advice = t("Check the machine, its kubelet and its network.")
        faults.append(
            Fault(
                "node-not-ready",
                label,
                cause,
                [condition_line(ready)] if ready else [],
                advice,
                rank=Rank.UPSTREAM,
                node=name,
            )
        )
    for entry in dig(node, "status", "conditions", default=[]):
        if entry["status"] == "True" and any(word in entry["type"] for word in _BAD_WHEN_TRUE):
            cause = t("Node `{name}` reports {condition}.", name=name, condition=entry["type"])
            faults.append(
                Fault("node-pressure", label, cause, [condition_line(entry)], rank=Rank.SYMPTOM, node=name)
            )
    return faults


async def host_faults(inquiry: Inquiry, pod: Object) -> list[Fault]:
    name = pod["spec"]["nodeName"]
    if (node := await inquiry.find("nodes", name)) == {}:
        cause = t("The pod is assigned (nodeName) to node `{name}`, which does not exist.", name=name)
        return [
            Fault(
                "node-missing", label_of(pod), cause, [], t("Remove or correct nodeName."), rank=Rank.UPSTREAM
            )
        ]
    return node_faults(node) if node else []


async def examine_node(inquiry: Inquiry, node: Object, depth: int) -> Verdict:
    room = dig(node, "status", "allocatable", default={})
    state = t(
        "kubelet {version}, {cpu} CPU, {memory} of memory",
        version=dig(node, "status", "nodeInfo", "kubeletVersion"),
        cpu=room.get("cpu"),
        memory=room.get("memory"),
    )
    verdict = Verdict(state, node_faults(node), event_lines(await inquiry.warnings(node)))
    if node["spec"].get("unschedulable"):
        cause = t("Node `{name}` is cordoned (unschedulable), so it takes no new pods.", name=name_of(node))
        advice = t("Uncordon a node once its maintenance is over.")
        verdict.faults.append(
            Fault("node-cordoned", label_of(node), cause, [], advice, rank=Rank.ASIDE, node=name_of(node))
        )
    if taints := node["spec"].get("taints"):
        verdict.notes.append(f"taints: {listed(map(taint_text, taints))}")
    return verdict
