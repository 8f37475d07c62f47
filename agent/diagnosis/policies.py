"""NetworkPolicies, judged by their text: whether the network plugin enforces them cannot be seen."""

from dataclasses import dataclass

from agent.cluster.objects import Object, label_of, name_of, selector_text
from agent.cluster.workloads import containers
from agent.diagnosis.case import Case
from agent.diagnosis.inquiry import Inquiry
from agent.diagnosis.labels import labels_of, listed, pairs, selects
from agent.diagnosis.ports import port_number
from agent.diagnosis.verdict import Fault, Rank, Verdict
from agent.i18n import t

POLICIES = "networkpolicies.networking.k8s.io"
_PEERS = {"ingress": "from", "egress": "to"}


@dataclass(frozen=True)
class End:
    """One end of a connection."""

    label: str
    namespace: str
    labels: dict[str, str]


async def isolating(inquiry: Inquiry, end: End, direction: str) -> list[Object]:
    return [
        policy
        for policy in await inquiry.list(POLICIES, end.namespace) or []
        if direction.capitalize() in policy["spec"].get("policyTypes", [])
        and selects(policy["spec"].get("podSelector", {}), end.labels)
    ]


def _rules(policies: list[Object], direction: str, port: int | None, members: list[Object]) -> list[Object]:
    """The rules that cover this port. A port that cannot be resolved gets the benefit of the doubt."""

    def covers(entry: Object) -> bool:
        first = port_number(entry.get("port"), members)
        return first is None or port is None or first <= port <= entry.get("endPort", first)

    rules = [rule for policy in policies for rule in policy["spec"].get(direction, [])]
    return [rule for rule in rules if not rule.get("ports") or any(map(covers, rule["ports"]))]


def _describe(policies: list[Object], direction: str) -> list[str]:
    lines = []
    for policy in policies:
        allowed = []
        for rule in policy["spec"].get(direction, []):
            peers = [
                " ".join(
                    f"{key} {value.get('cidr') or selector_text(value) or '*'}" for key, value in peer.items()
                )
                for peer in rule.get(_PEERS[direction], [])
            ]
            ports = [
                f"{entry.get('port', '*')}/{entry.get('protocol', 'TCP')}" for entry in rule.get("ports", [])
            ]
            allowed.append(f"{_PEERS[direction]} {listed(peers or '*')}, ports {listed(ports or '*')}")
        lines.append(
            t(
                "NetworkPolicy `{name}` allows {direction}: {rules}",
                name=name_of(policy),
                direction=direction,
                rules="; ".join(allowed) or t("nothing (deny all)"),
            )
        )
    return lines[:3]


def _fault(policies: list[Object], direction: str, cause: str) -> Fault:
    advice = t("Add a rule that allows this traffic.")
    return Fault("network-policy", label_of(policies[0]), cause, _describe(policies, direction), advice)


async def check(case: Case, served: list[int], failing: bool) -> Verdict:
    """`served` are the ports that Services send traffic to. `failing`: the log shows network errors."""
    end, verdict = End(case.label, case.namespace, case.pod_labels), Verdict()
    if inbound := await isolating(case.inquiry, end, "ingress"):
        closed = [port for port in served if not await _anyone_may_call(case, inbound, port)]
        if served and closed == served:
            cause = t(
                "NetworkPolicy {names} blocks incoming traffic to {name} on port {port}.",
                names=listed(map(name_of, inbound)),
                name=case.label,
                port=listed(closed),
            )
            verdict.faults.append(_fault(inbound, "ingress", cause))
        else:
            verdict.notes += _describe(inbound, "ingress")
    if outbound := await isolating(case.inquiry, end, "egress"):
        if failing and not _allows_dns(outbound, case.namespace):
            cause = t(
                "NetworkPolicy {names} blocks egress from {name}, even to DNS (port 53), so no name "
                "resolves.",
                names=listed(map(name_of, outbound)),
                name=case.label,
            )
            verdict.faults.append(_fault(outbound, "egress", cause))
            verdict.faults[-1].rank = Rank.UPSTREAM
        else:
            verdict.notes += _describe(outbound, "egress")
    return verdict


def _allows_dns(policies: list[Object], namespace: str) -> bool:
    """A peer with only a podSelector lies in the policy's own namespace, and the cluster's DNS does not."""
    peers = [peer for rule in _rules(policies, "egress", 53, []) for peer in rule.get("to") or [{}]]
    return any(peer.keys() != {"podSelector"} or namespace == "kube-system" for peer in peers)


async def _anyone_may_call(case: Case, policies: list[Object], port: int) -> bool:
    for rule in _rules(policies, "ingress", port, containers(case.spec)):
        peers = rule.get("from") or [{}]
        if any(peer.keys() != {"podSelector"} for peer in peers):
            return True
        pods, complete = await case.inquiry.sample("pods", case.namespace)
        if not complete or any(
            selects(peer["podSelector"], labels_of(pod)) for peer in peers for pod in pods
        ):
            return True
    return False


async def between(
    inquiry: Inquiry, client: End, server: End, port: int | None, members: list[Object]
) -> list[Fault]:
    faults = []
    for direction, own, other in (("egress", client, server), ("ingress", server, client)):
        if not (policies := await isolating(inquiry, own, direction)):
            continue
        peers = [
            peer
            for rule in _rules(policies, direction, port, members)
            for peer in rule.get(_PEERS[direction]) or [{}]
        ]
        if not any([await _admits(inquiry, peer, own, other) for peer in peers]):
            cause = t(
                "NetworkPolicy {names} blocks {direction} traffic from {client} ({labels}) to {server} on "
                "port {port}.",
                names=listed(map(name_of, policies)),
                direction=direction,
                client=client.label,
                labels=pairs(client.labels),
                server=server.label,
                port=port or "*",
            )
            faults.append(_fault(policies, direction, cause))
    return faults


async def _admits(inquiry: Inquiry, peer: Object, own: End, other: End) -> bool:
    if not peer or "ipBlock" in peer:
        return True
    if not selects(peer.get("podSelector", {}), other.labels):
        return False
    if "namespaceSelector" not in peer:
        return own.namespace == other.namespace
    namespace = await inquiry.find("namespaces", other.namespace)
    return not namespace or selects(peer["namespaceSelector"], labels_of(namespace))
