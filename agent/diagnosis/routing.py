"""Services, and the pods that they select or were meant to."""

import asyncio
from dataclasses import replace

from agent.cluster.objects import Object, dig, label_of, name_of
from agent.cluster.workloads import ROLLING_KINDS, containers
from agent.diagnosis import clues, fixes, target_ports
from agent.diagnosis.case import Case, age_of, controller_of, event_lines, is_active, is_ready
from agent.diagnosis.concern import Concern, Effect
from agent.diagnosis.inquiry import Inquiry, namespace_of
from agent.diagnosis.labels import carries, labels_of, listed, nearest, pairs
from agent.diagnosis.ports import port_list, port_number, probed_ports
from agent.diagnosis.verdict import Fault, Rank, Verdict
from agent.i18n import t

_MOST_OWNERS = 3
_OWNER_KINDS = (*ROLLING_KINDS, "ReplicaSet", "ReplicationController", "Job")


def selector_of(service: Object) -> dict[str, str]:
    return (
        {} if service["spec"].get("type") == "ExternalName" else dict(service["spec"].get("selector") or {})
    )


def leads_to(service: Object, case: Case) -> bool:
    """Whether the Service selects this workload's pods."""
    selector = selector_of(service)
    return bool(selector) and namespace_of(service) == case.namespace and carries(case.pod_labels, selector)


async def selected_pods(inquiry: Inquiry, service: Object) -> list[Object] | None:
    query = ",".join(f"{key}={value}" for key, value in selector_of(service).items())
    pods = await inquiry.list("pods", namespace_of(service), labels=query)
    return None if pods is None else [pod for pod in pods if is_active(pod)]


async def _slices(inquiry: Inquiry, service: Object) -> list[Object] | None:
    query = f"kubernetes.io/service-name={name_of(service)}"
    return await inquiry.list("endpointslices", namespace_of(service), labels=query)


async def ready_endpoints(inquiry: Inquiry, service: Object) -> int | None:
    slices = await _slices(inquiry, service)
    return None if slices is None else sum(map(ready_in, slices))


def ready_in(endpoint_slice: Object) -> int:
    return sum(dig(e, "conditions", "ready") is not False for e in endpoint_slice.get("endpoints") or [])


async def owner_of(inquiry: Inquiry, pod: Object) -> Object:
    """The workload behind a pod, or the pod where there is none that these rules know."""
    kind, name = controller_of(pod)
    return (kind in _OWNER_KINDS and await inquiry.find(kind, name, namespace_of(pod))) or pod


async def examine_service(inquiry: Inquiry, service: Object, depth: int) -> Verdict:
    spec, label = service["spec"], label_of(service)
    if spec.get("type") == "ExternalName":
        return await _alias(inquiry, service, depth)
    if not selector_of(service):
        return await _by_hand(inquiry, service)
    if (pods := await selected_pods(inquiry, service)) is None:
        inquiry.blind = True
        return Verdict(t("its pods could not be read"))
    verdict = Verdict(
        t("{ready} of {wanted} pods are ready", ready=sum(map(is_ready, pods)), wanted=len(pods))
        + f" ({_port_map(service)})"
    )
    by_owner = {controller_of(pod): pod for pod in sorted(pods, key=is_ready)}
    owners = await asyncio.gather(*(owner_of(inquiry, pod) for pod in list(by_owner.values())[:_MOST_OWNERS]))
    if not pods:
        owners, verdict.faults = await _without_pods(inquiry, service)
    elif len(by_owner) > 1 and {kind for kind, _ in by_owner} != {"Pod"}:
        verdict.add(_mixed(inquiry.concern, service, list(by_owner.values())))
    verdict.add(*await asyncio.gather(*(inquiry.examine(owner, depth) for owner in owners)))
    # What is wrong with the owner's other Services is not this one's fault.
    verdict.faults = [
        f
        for f in verdict.faults
        if f.subject == label or not f.subject.startswith("service/") or f.rank == Rank.UPSTREAM
    ]
    if pods and not any(map(is_ready, pods)) and verdict.failures:
        cause = t("Service `{name}` has no ready endpoints.", name=name_of(service))
        verdict.faults.append(Fault("no-endpoints", label, cause, rank=Rank.ASIDE))
    return verdict.add(await exposure(inquiry, service)) if not depth else verdict


async def _by_hand(inquiry: Inquiry, service: Object) -> Verdict:
    """A Service without a selector has the endpoints that somebody wrote for it."""
    if (slices := await _slices(inquiry, service)) is None:
        inquiry.blind = True
        return Verdict(t("{count} ready endpoint(s)", count=0))
    label, name, count = label_of(service), name_of(service), sum(map(ready_in, slices))
    offered = [port for one in slices for port in one.get("ports") or []]
    addresses = [a for one in slices for e in one.get("endpoints") or [] for a in e["addresses"]]
    ports = listed(f"{port.get('name', '')}:{port.get('port')}".lstrip(":") for port in offered)
    verdict = Verdict(t("{count} ready endpoint(s)", count=count))
    verdict.state += f" ({listed(addresses, 3)}; {ports})" * bool(count)
    wanted = [port.get("name", "") for port in service["spec"].get("ports", [])]
    if not count:
        cause = t("Service `{name}` has no selector and no endpoints, so it leads nowhere.", name=name)
        verdict.faults.append(
            Fault("service-no-selector", label, cause, [], t("Add a selector, or an EndpointSlice."))
        )
    elif lost := [port for port in wanted if port not in [entry.get("name", "") for entry in offered]]:
        cause = t(
            "Service `{name}` names its port `{port}`, but its endpoints have only: {ports}",
            name=name,
            port=lost[0],
            ports=ports,
        )
        verdict.faults.append(
            Fault("endpoint-port-name", label, cause, [], t("Give both ports the same name."))
        )
    return verdict


async def _alias(inquiry: Inquiry, service: Object, depth: int) -> Verdict:
    host = service["spec"]["externalName"]
    verdict = Verdict(t("an ExternalName alias for {host}", host=host))
    name, _, rest = host.partition(".")
    namespace, _, domain = rest.partition(".")
    real = await inquiry.find("services", name, namespace) if domain.split(".")[0] == "svc" else None
    if real == {}:
        cause = t(
            "Service `{name}` is an ExternalName for `{host}`, which does not exist.",
            name=name_of(service),
            host=host,
        )
        verdict.faults.append(
            Fault("external-name", label_of(service), cause, [], t("Correct externalName."))
        )
    elif real:
        verdict.add(await inquiry.examine(real, depth + 1))
    return verdict


async def exposure(inquiry: Inquiry, service: Object) -> Verdict:
    spec, verdict = service["spec"], Verdict()
    if spec.get("type") == "LoadBalancer" and not dig(service, "status", "loadBalancer", "ingress"):
        events = await inquiry.events(service)
        at_work = age_of(service) < 180 and any(e.get("reason") == "EnsuringLoadBalancer" for e in events)
        cause = t("The LoadBalancer's external IP is pending: no load balancer controller has provided one.")
        advice = t("Check the cloud's controller or MetalLB, or use a NodePort or an Ingress.")
        verdict.faults.append(
            Fault(
                "load-balancer-pending",
                label_of(service),
                cause,
                event_lines(events),
                advice,
                rank=Rank.PENDING if at_work else Rank.ASIDE,
            )
        )

    def weigh(effects: Effect, code: str, cause: str) -> None:
        verdict.add(inquiry.concern.weigh(effects, Fault(code, label_of(service), cause)))

    for key in ("externalTrafficPolicy", "internalTrafficPolicy"):
        if spec.get(key) == "Local":
            cause = t("{field} is Local, so only nodes that run one of the pods answer.", field=key)
            weigh(Effect.UNREACHABLE | Effect.SOMETIMES, "traffic-local", cause)
    if spec.get("clusterIP") == "None" and any(
        p["port"] != p.get("targetPort") for p in spec.get("ports", [])
    ):
        cause = t(
            "The Service is headless (clusterIP: None), so ports are not mapped: callers must use the "
            "targetPort."
        )
        weigh(Effect.UNREACHABLE, "headless-port", f"{cause} ({_port_map(service)})")
    if spec.get("sessionAffinity") == "ClientIP":
        cause = t("sessionAffinity is ClientIP, so each caller always reaches the same pod.")
        weigh(Effect.UNEVEN, "session-affinity", cause)
    if spec.get("publishNotReadyAddresses") and spec.get("clusterIP") != "None":
        cause = t("publishNotReadyAddresses is true, so pods get traffic even when they are not ready.")
        weigh(Effect.FAILURE, "unready-get-traffic", cause)
    return verdict


def _port_map(service: Object) -> str:
    return listed(f"{port['port']}→{port.get('targetPort')}" for port in service["spec"].get("ports", []))


def _mixed(concern: Concern, service: Object, pods: list[Object]) -> Verdict:
    """Several workloads behind one Service are a canary, unless one of them does not serve the port."""
    names = ["/".join(controller_of(pod)).lower() for pod in pods]
    targets = [port.get("targetPort") for port in service["spec"].get("ports", [])]

    def serves(pod: Object) -> bool:
        members = containers(pod["spec"])
        declared = {port["containerPort"] for c in members for port in c.get("ports", [])} | probed_ports(
            members
        )
        return any(port_number(target, members) in declared - {None} for target in targets)

    evidence = [f"{name}: {pairs(labels_of(pod))}" for name, pod in zip(names, pods, strict=True)]
    cause = t(
        "The selector {selector} of Service `{name}` matches the pods of several workloads: {names}.",
        selector=pairs(selector_of(service)),
        name=name_of(service),
        names=listed(names),
    )
    advice = t("Add a label to the selector that only the right pods have.")
    strays = [name for name, pod in zip(names, pods, strict=True) if not serves(pod)]
    if not strays or len(strays) == len(pods) or all(isinstance(target, str) for target in targets):
        fault = Fault("selector-too-wide", label_of(service), cause, evidence[:4], advice)
        return concern.weigh(Effect.SOMETIMES | Effect.STALE, fault)
    cause += " " + t("{names} does not serve its port, so some requests fail.", names=listed(strays))
    return Verdict(
        faults=[
            Fault(
                "selector-too-wide",
                label_of(service),
                cause,
                evidence[:4],
                advice,
                rank=Rank.UPSTREAM,
            )
        ]
    )


async def _without_pods(inquiry: Inquiry, service: Object) -> tuple[list[Object], list[Fault]]:
    """Either the right workload has no pods, or the selector is wrong."""
    namespace, selector = namespace_of(service), selector_of(service)
    lists = await asyncio.gather(
        *(inquiry.list(kind, namespace) for kind in ("deployments", "statefulsets", "daemonsets"))
    )
    candidates = [(w, labels_of(w["spec"]["template"])) for found in lists for w in found or []]
    if meant := [workload for workload, labels in candidates if carries(labels, selector)]:
        # As in a blue/green switch to the side that is off.
        siblings = [
            (w, labels) for w, labels in candidates if w not in meant and selector.items() & labels.items()
        ]
        return meant[:_MOST_OWNERS], [
            replace(_mismatch(service, *pair), rank=Rank.PAST) for pair in siblings[:1]
        ]
    pods, _ = await inquiry.sample("pods", namespace)
    candidates += [(pod, labels_of(pod)) for pod in pods if controller_of(pod)[0] == "Pod" and is_active(pod)]
    best = max(candidates, key=lambda pair: _likeness(service, *pair), default=None)
    if best and (_likeness(service, *best) or len(candidates) == 1):
        return [], [_mismatch(service, *best)]
    cause = t(
        "The selector {selector} of Service `{name}` matches no pod, so it has no endpoints.",
        selector=pairs(selector),
        name=name_of(service),
    )
    evidence = [f"{label_of(workload)}: {pairs(labels)}" for workload, labels in candidates[:3]]
    return [], [
        Fault(
            "selector-mismatch",
            label_of(service),
            cause,
            evidence,
            t("Deploy the workload in this namespace, or correct the selector."),
        )
    ]


def _likeness(service: Object, workload: Object, labels: dict[str, str]) -> int:
    selector = selector_of(service)
    close = sum(
        bool(value in labels.values() or nearest(value, labels.values())) for value in selector.values()
    )
    return 3 * (name_of(service) == name_of(workload)) + len(selector.items() & labels.items()) + close


def _mismatch(service: Object, workload: Object, labels: dict[str, str]) -> Fault:
    selector = selector_of(service)
    cause = t(
        "The selector {selector} of Service `{name}` matches no pod, so it has no endpoints.",
        selector=pairs(selector),
        name=name_of(service),
    )
    cause += " " + t(
        "The pods of {name} are labelled {labels}.", name=label_of(workload), labels=pairs(labels)
    )
    right = {key: labels[key] for key in selector if key in labels}
    if len(right) < len(selector):
        right = dig(workload, "spec", "selector", "matchLabels") or labels
    body = {"spec": {"selector": dict.fromkeys(selector) | right}}
    fix = fixes.patch(t("Select {labels}", labels=pairs(right)), service, body) if right else None
    return Fault(
        "selector-mismatch", label_of(service), cause, [], t("Make the selector match the pods' labels."), fix
    )


async def services_of(case: Case) -> tuple[list[Object], Verdict]:
    """The Services in front of a workload, and what is wrong with them or with those meant for it."""
    inquiry, verdict, labels = case.inquiry, Verdict(), case.pod_labels
    if (services := await inquiry.list("services", case.namespace)) is None:
        return [], verdict
    own = [s for s in services if leads_to(s, case)]
    name = name_of(case.workload)
    for service in services:
        related = name_of(service) == name or (
            not own and (name_of(service).startswith(f"{name}-") or name in selector_of(service).values())
        )
        if (
            service not in own
            and related
            and selector_of(service)
            and await selected_pods(inquiry, service) == []
        ):
            verdict.faults.append(_mismatch(service, case.workload, labels))
    for service in own:
        verdict.faults += target_ports.check(case, service)
        strays = {
            controller_of(p): p
            for p in case.strangers
            if is_active(p) and carries(labels_of(p), selector_of(service))
        }
        if strays and case.active:
            verdict.add(_mixed(inquiry.concern, service, [case.active[0], *strays.values()]))
    if not own and not verdict.faults and case.revisions and port_list(containers(case.spec)):
        verdict.notes.append(t("No Service selects the pods of {name}.", name=case.label))
    headless = case.workload["spec"].get("serviceName")
    governing = next((s for s in services if name_of(s) == headless), None)
    if headless and dig(governing, "spec", "clusterIP") != "None":
        verdict.add(_nameless_pods(case, headless, services))
    return own, verdict


def _nameless_pods(case: Case, wanted: str, services: list[Object]) -> Verdict:
    """Many StatefulSets never use their pods' names, so this is a fault only if the log misses them."""
    cause = t(
        "serviceName is `{name}`, but no headless Service has that name, so the pods have no DNS "
        "names of their own.",
        name=wanted,
    )
    complaints = [line for log in case.logs.values() for line in clues.missing_peers(log)]
    if not complaints or len(case.active) < 2:
        return Verdict(notes=[cause])
    evidence = clues.quoted(complaints[:1])
    evidence += [f"{label_of(s)}: clusterIP: None" for s in services if s["spec"].get("clusterIP") == "None"]
    advice = t("Create a headless Service of that name that selects these pods.")
    return Verdict(faults=[Fault("peer-names", case.label, cause, evidence[:3], advice)])
