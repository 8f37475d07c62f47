"""Pods with no node. The scheduler counts its objections; these rules name the setting behind each."""

import re
from collections.abc import Iterator
from decimal import Decimal

from agent.cluster.objects import Object, condition, dig, name_of, selector_text
from agent.cluster.quantities import quantity
from agent.cluster.workloads import containers
from agent.diagnosis import fixes, storage
from agent.diagnosis.case import Case, age_of, container_title, is_active
from agent.diagnosis.labels import labels_of, listed, pairs, selects
from agent.diagnosis.memory import limit_range_defaults
from agent.diagnosis.verdict import Fault, Rank
from agent.i18n import t

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_NODE_START_SECONDS = 600
_HELD_BY_A_POD = ("pod-affinity", "host-port-taken", "insufficient-resources", "volume-placement")


async def check(case: Case, pod: Object) -> list[Fault]:
    spec, scheduled = pod["spec"], condition(pod, "PodScheduled")
    if gates := [gate["name"] for gate in spec.get("schedulingGates", [])]:
        cause = t(
            "The pod is held back by scheduling gate {gates}, so the scheduler ignores it.",
            gates=listed(gates),
        )
        return [
            Fault(
                "scheduling-gated",
                case.label,
                cause,
                [],
                t("Check the controller that should lift the gate, or remove schedulingGates."),
            )
        ]
    if not (
        said := scheduled.get("message", "")
        .partition(" preemption:")[0]
        .replace(" no new claims to deallocate,", "")
    ):
        scheduler = spec.get("schedulerName", "default-scheduler")
        cause = t("No scheduler has looked at the pod. Its schedulerName is `{name}`.", name=scheduler)
        patience = 60 if scheduler == "default-scheduler" else 2
        rank = Rank.CAUSE if age_of(pod) >= patience else Rank.PENDING
        return [
            Fault(
                "no-scheduler",
                case.label,
                cause,
                [],
                t("Check that this scheduler is running, or remove schedulerName."),
                rank=rank,
            )
        ]
    if re.search("(?i)persistentvolume|persistent volume|volume node affinity", said) and (
        faults := await storage.claims_of(case, pod)
    ):
        faults[0].evidence.append(said)
        return faults
    nodes, _ = await case.inquiry.sample("nodes")
    ties = await storage.node_ties(case, pod) if "node affinity" in said and "olume" in said else []
    faults = list(_objections(case, pod, said, nodes, ties)) or [
        Fault(
            "unschedulable",
            case.label,
            t("No node can take the pod: {message}", message=said),
            rank=Rank.SYMPTOM,
        )
    ]
    faults[0].evidence.append(said)
    faults[0].evidence[:0] = await _in_the_way(case, pod, faults[0].code)
    _blame_old_pods(case, pod, faults[0])
    node_coming = age_of(pod) < _NODE_START_SECONDS and any(
        event.get("reason") in ("TriggeredScaleUp", "Nominated") for event in await case.inquiry.events(pod)
    )
    if node_coming or (pod["status"].get("nominatedNodeName") and age_of(pod) < 120):
        for fault in faults:
            fault.rank = Rank.PENDING
    return faults


async def _in_the_way(case: Case, pod: Object, code: str) -> list[str]:
    """The pods of this namespace that hold what this one needs."""

    def holds(other: Object) -> set[object]:
        if code == "host-port-taken":
            return {p.get("hostPort") for c in containers(other["spec"]) for p in c.get("ports", [])} - {None}
        return set(storage.claim_names(other))

    if code not in ("host-port-taken", "volume-placement", "pod-affinity"):
        return []
    pods, _ = await case.inquiry.sample("pods", case.namespace)
    placed = [other for other in pods if is_active(other) and other["spec"].get("nodeName")]
    if code == "pod-affinity":
        labelled = dict.fromkeys(pairs(labels_of(other)) for other in placed)
        return [t("The running pods are labelled: {labels}", labels="; ".join(labelled))] * (
            0 < len(labelled) < 6
        )
    holders = [name_of(other) for other in placed if holds(other) & holds(pod)]
    return [t("It is held by pod {names}.", names=listed(holders, 3))] * bool(holders)


def _blame_old_pods(case: Case, pod: Object, fault: Fault) -> None:
    """A rolling update that may remove no pod first waits for ever for a place that an old pod holds."""
    allowed = str(dig(case.workload, "spec", "strategy", "rollingUpdate", "maxUnavailable", default=1))
    replicas = case.workload["spec"].get("replicas", 1)
    removable = int(allowed[:-1]) * replicas // 100 if allowed.endswith("%") else int(allowed)
    placed = [old for old in case.active if not case.is_current(old) and old["spec"].get("nodeName")]
    if removable or fault.code not in _HELD_BY_A_POD or not case.is_current(pod):
        return
    if not any(_needs(old["spec"]) == _needs(pod["spec"]) for old in placed):
        return
    said = t(
        "The rollout is deadlocked: the new pod needs the place of an old pod, and maxUnavailable ({value}) "
        "lets no old pod stop first.",
        value=allowed,
    )
    fault.cause = f"{said} {fault.cause}"
    fault.advice = t("Set maxUnavailable to 1, which runs one pod fewer during a rollout, or add a node.")
    label = t("Set {field} to {value}", field="maxUnavailable", value=1)
    fault.fix = fixes.patch(
        label, case.workload, {"spec": {"strategy": {"rollingUpdate": {"maxUnavailable": 1}}}}
    )


def _needs(spec: Object) -> list[object]:
    members = [(dig(c, "resources", "requests"), c.get("ports")) for c in containers(spec)]
    claims = [dig(volume, "persistentVolumeClaim", "claimName") for volume in spec.get("volumes", [])]
    return [spec.get("affinity"), spec.get("nodeSelector"), members, claims]


def _objections(case: Case, pod: Object, said: str, nodes: list[Object], ties: list[str]) -> Iterator[Fault]:
    """In reverse order of the scheduler's filters: the nodes that came furthest show what is missing."""
    spec, label = pod["spec"], case.label
    if re.search("anti-affinity|pod affinity", said):
        kind = "podAntiAffinity" if "anti-affinity" in said else "podAffinity"
        terms = [
            f"{selector_text(term.get('labelSelector') or {})} ({term['topologyKey']})"
            for term in dig(spec, "affinity", kind, _REQUIRED, default=[])
        ]
        if kind == "podAffinity":
            cause = t(
                "The pod's required podAffinity needs a node that runs a pod matching {terms}, and there "
                "is none.",
                terms=listed(terms),
            )
        else:
            cause = t(
                "A required pod anti-affinity rule keeps the pod off every node that is left: {terms}.",
                terms=listed(terms),
            )
        yield Fault(
            "pod-affinity", label, cause, [], t("Make the rule preferred, add nodes, or run fewer replicas.")
        )
    if "topology spread" in said:
        rules = [
            pairs({k: v for k, v in rule.items() if isinstance(v, str | int)})
            for rule in spec.get("topologySpreadConstraints", [])
            if rule["whenUnsatisfiable"] == "DoNotSchedule"
        ]
        cause = t("No node satisfies the pod's topologySpreadConstraints: {rules}", rules=listed(rules))
        yield Fault(
            "topology-spread",
            label,
            cause,
            [],
            t("Label the nodes with the topologyKey, or use whenUnsatisfiable: ScheduleAnyway."),
        )
    if re.search("(?i)volume", said):
        claims = [dig(v, "persistentVolumeClaim", "claimName") for v in spec.get("volumes", [])]
        cause = t(
            "No node can use the pod's volumes ({claims}): they are tied to another node, zone or pod.",
            claims=listed(filter(None, claims)),
        )
        if "ReadWriteOncePod" in said:
            cause = t(
                "Claim {claims} is ReadWriteOncePod, so only one pod may use it, and another does.",
                claims=listed(filter(None, claims)),
            )
        yield Fault("volume-placement", label, cause, ties)
    for resource in dict.fromkeys(re.findall(r"Insufficient ([\w./-]*\w)", said)):
        yield _too_large(case, pod, resource, nodes)
    if "Too many pods" in said:
        yield Fault(
            "nodes-full", label, t("The nodes already run as many pods as they may."), [], t("Add nodes.")
        )
    if "free ports" in said:
        taken = [
            port["hostPort"] for c in containers(spec) for port in c.get("ports", []) if port.get("hostPort")
        ]
        cause = t("hostPort {ports} is already in use on every suitable node.", ports=listed(taken))
        yield Fault(
            "host-port-taken",
            label,
            cause,
            [],
            t("Use a Service instead of hostPort, or run one pod on each node."),
        )
    if "node affinity/selector" in said:
        yield unmatched(case, spec, nodes)
    if "taint" in said:
        yield tainted(case, spec, nodes)
    cordoned = [name_of(node) for node in nodes if node["spec"].get("unschedulable")]
    if "were unschedulable" in said and (cordoned or not nodes):
        yield Fault(
            "nodes-cordoned",
            label,
            t("These nodes are cordoned: {nodes}", nodes=listed(cordoned)),
            [],
            t("Uncordon a node once its maintenance is over."),
        )


def unmatched(case: Case, spec: Object, nodes: list[Object]) -> Fault:
    terms = dig(spec, "affinity", "nodeAffinity", _REQUIRED, "nodeSelectorTerms", default=[])
    rules = [
        rule for term in terms for rule in term.get("matchExpressions", []) + term.get("matchFields", [])
    ]
    wanted = [f"nodeSelector {pairs(selector)}"] if (selector := spec.get("nodeSelector", {})) else []
    wanted += [
        f"nodeAffinity {rule['key']} {rule['operator']} {','.join(rule.get('values', []))}" for rule in rules
    ]
    evidence = []
    for key in dict.fromkeys([*selector, *(rule["key"] for rule in rules)]) if nodes else ():
        if values := sorted({labels_of(node)[key] for node in nodes if key in labels_of(node)}):
            evidence.append(t("The nodes have {key}: {values}", key=key, values=listed(values)))
        else:
            evidence.append(t("No node has the label {key}.", key=key))
    cause = t("No available node matches the pod's {rules}.", rules=listed(wanted))
    return Fault(
        "node-selector", case.label, cause, evidence[:3], t("Correct the rule, or label a suitable node.")
    )


def tainted(case: Case, spec: Object, nodes: list[Object]) -> Fault:
    def tolerated(taint: Object) -> bool:
        return any(
            given.get("key", taint["key"]) == taint["key"]
            and given.get("effect", taint["effect"]) == taint["effect"]
            and (given.get("operator") == "Exists" or given.get("value") == taint.get("value"))
            for given in spec.get("tolerations", [])
        )

    found = [taint for node in nodes for taint in node["spec"].get("taints", []) if not tolerated(taint)]
    cause = t(
        "The pod has no toleration for these node taints: {taints}",
        taints=listed(dict.fromkeys(map(taint_text, found))),
    )
    return Fault("taint", case.label, cause, [], t("Add a toleration, or provide nodes without the taint."))


def taint_text(taint: Object) -> str:
    return f"{taint['key']}={taint.get('value', '')}".rstrip("=") + f":{taint['effect']}"


async def no_node_wanted(case: Case) -> Fault:
    """A DaemonSet that matches no node has no pods, and so no events."""
    nodes, _ = await case.inquiry.sample("nodes")
    spec = case.spec
    matching = [node for node in nodes if selects({"matchLabels": spec.get("nodeSelector")}, labels_of(node))]
    by_taint = matching and not dig(spec, "affinity", "nodeAffinity", _REQUIRED)
    fault = tainted(case, spec, matching) if by_taint else unmatched(case, spec, nodes)
    fault.cause = f"{t('The DaemonSet runs on no node.')} {fault.cause}"
    return fault


def _too_large(case: Case, pod: Object, resource: str, nodes: list[Object]) -> Fault:
    asks = {
        c["name"]: amount
        for c in containers(pod["spec"])
        if (amount := dig(c, "resources", "requests", resource))
    }
    name = max(asks, key=lambda name: quantity(asks[name]), default="")
    asked = " + ".join(asks.values())
    sizes = [dig(node, "status", "allocatable", resource, default="0") for node in nodes]
    largest = max(sizes, key=quantity, default="")
    fault = Fault(
        "insufficient-resources",
        case.label,
        "",
        [f"{c}: requests.{resource}={amount}" for c, amount in asks.items()],
    )
    fault.evidence += limit_range_defaults(pod)
    if largest and not quantity(largest):
        fault.cause = t(
            "The pod requests {amount} of {resource}, which no node offers.", amount=asked, resource=resource
        )
        fault.advice = t("Add such a node or its device plugin, or drop the request.")
    elif largest and name and quantity(asks[name]) > quantity(largest):
        fault.cause = t(
            "The pod requests {amount} of {resource}, more than the largest node has ({largest}).",
            amount=asks[name],
            resource=resource,
            largest=_readable(largest),
        )
        if len(asks) > 1:
            init = any(c["name"] == name for c in pod["spec"].get("initContainers", []))
            fault.cause = f"{container_title(name, init=init)}: {fault.cause}"
        fault.advice = t("Lower the request, and check its unit.")
        # A CPU request without its `m` is the classic slip.
        if resource == "cpu" and asks[name].isdigit() and 50 <= int(asks[name]) <= quantity(largest) * 1000:
            fault.fix = fixes.set_resource(case, name, "requests", "cpu", f"{asks[name]}m")
    else:
        fault.cause = t(
            "No node has enough unreserved {resource} left for the pod's request of {amount}.",
            amount=asked,
            resource=resource,
        )
        fault.advice = t("Lower the request, free up room, or add nodes.")
    return fault


def _readable(amount: str) -> str:
    gibibytes = quantity(amount) / Decimal(1 << 30)
    return f"{gibibytes:.1f}Gi" if gibibytes >= 1 else amount
