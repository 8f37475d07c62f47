"""The Services that a workload's settings or logs name.

A broken backend is the cause only when the workload complains about the network, or fails for no known
reason. Otherwise it is a neighbour's trouble, and gets a note.
"""

import asyncio
import re

from agent.cluster.objects import Object, label_of, name_of
from agent.cluster.workloads import containers
from agent.diagnosis import clues, policies, serving
from agent.diagnosis.addresses import Backend, backends_of, locate, names_an_address
from agent.diagnosis.case import Case, is_ready
from agent.diagnosis.concern import Effect
from agent.diagnosis.inquiry import namespace_of
from agent.diagnosis.labels import listed, nearest
from agent.diagnosis.ports import port_number
from agent.diagnosis.routing import leads_to, ready_endpoints, selected_pods, selector_of
from agent.diagnosis.settings import settings_of
from agent.diagnosis.topics import subjects
from agent.diagnosis.verdict import Fault, Rank, Verdict
from agent.i18n import t

MOST_HOPS = 3
_MOST_BACKENDS = 6
_CYCLE = "circular-dependency"


def complaints_of(case: Case) -> list[str]:
    lines = [line for log in case.logs.values() for line in clues.network_complaints(log)]
    # In whatever words, a program that cannot get ready and keeps naming an address is waiting for it.
    for log in [] if any(map(is_ready, case.active)) else case.logs.values():
        last = [
            p.text for p in clues.own_words(log.patterns) if p.count > 1 and p.last_line >= log.lines_read
        ]
        lines += [line for line in last if names_an_address(line)]
    return lines


async def check(case: Case, depth: int, own: Fault | None) -> Verdict:
    """`own` is the workload's leading fault, if it has one."""
    complaints = [line for line in complaints_of(case) if own or not clues.OPTIONAL.search(line)]
    if depth >= MOST_HOPS or (services := await case.inquiry.list("services", case.namespace)) is None:
        return Verdict()
    by_name = {name_of(service): service for service in services}
    backends = sorted(
        backends_of(case, complaints, by_name), key=lambda b: (not b.complaint, b.host not in by_name)
    )
    # Errors that name no host may be about any of them.
    named = any(backend.complaint and (backend.sources or backend.port) for backend in backends)
    vague = complaints[0] if complaints and not named else ""
    unexplained = (
        own.rank >= Rank.SYMPTOM if own else not depth and case.inquiry.concern.reports(Effect.FAILURE)
    )
    for backend in backends:
        backend.suspect = bool(backend.complaint or vague or unexplained)
    found = await asyncio.gather(
        *(_check_one(case, b, by_name, vague, depth, own) for b in backends[:_MOST_BACKENDS])
    )
    verdict = Verdict().add(*found)
    if own and own.rank == Rank.CAUSE and not _may_follow_from_a_backend(own):
        for fault in verdict.faults:
            fault.rank = Rank.SYMPTOM
    return verdict


def _may_follow_from_a_backend(fault: Fault) -> bool:
    gave_up = re.search(r"(?i)giving up|gave up|attempts|retries|database|dependenc|放弃|重试", fault.cause)
    return fault.code == "probe-too-early" or bool(gave_up or clues.NETWORK_FAILURE.search(fault.cause))


async def _check_one(
    case: Case, backend: Backend, services: dict[str, Object], vague: str, depth: int, own: Fault | None
) -> Verdict:
    inquiry, complaint = case.inquiry, backend.complaint or vague
    if not (place := await locate(case, backend.host, services)):
        return Verdict()
    name, namespace = place
    if namespace != case.namespace and not (complaint or inquiry.cluster.scope.allows(namespace)):
        return Verdict()
    service = (
        services.get(name, {})
        if namespace == case.namespace
        else await inquiry.find("services", name, namespace)
    )
    evidence = clues.quoted([complaint] if complaint else []) + backend.sources[:1]
    if service is None:
        return Verdict()
    if not service:
        blamed = backend.complaint or (clues.NAME_FAILURE.search(vague) and backend.sources)
        if not (blamed or (backend.sources and nearest(name, services))):
            return Verdict()
        fault = await _missing(case, backend, place, services, evidence)
        return Verdict(faults=[fault]) if backend.suspect else Verdict(notes=[fault.cause, *fault.evidence])
    if leads_to(service, case):
        return Verdict(faults=_peer_names(case, backend, service, evidence))
    faults = (
        _wrong_port(case, backend, service)
        or _dead_alias(backend, service)
        or _cycle(case, backend, service)
        or await _blocked(case, backend, service)
    )
    behind = Verdict()
    if backend.suspect or (selector_of(service) and await ready_endpoints(inquiry, service) == 0):
        behind = await inquiry.examine(service, depth + 1)
    # A backend's errors may only echo a bad request. They explain a caller that finds it failing.
    failing = bool(backend.complaint) and not (own and any(_echoes(own, fault) for fault in behind.failures))
    for fault in [f for f in behind.failures if f.code != serving.FAILING or failing][:1]:
        where = label_of(service) + (f" ({namespace})" if namespace != case.namespace else "")
        fault.via = [] if fault.code == _CYCLE else [case.label, where, *fault.via[1:]]
        faults.append(fault)
    if not backend.suspect:
        return Verdict(notes=[" ".join([fault.story, *fault.evidence[:1]]) for fault in faults])
    if not faults:
        return _hear(case, service, behind, own, named=bool(backend.complaint))
    for fault in faults:
        fault.rank, fault.evidence = (
            Rank.UPSTREAM,
            fault.evidence[:5] + [f"{name_of(case.workload)}, {line}" for line in evidence],
        )
    return Verdict(faults=faults, changed=behind.changed, context=behind.context)


def _echoes(own: Fault, theirs: Fault) -> bool:
    mine, others = subjects(own.quote), subjects(theirs.quote)
    return len(mine & others) > max(1, min(len(mine), len(others)) / 2)


def _hear(case: Case, service: Object, behind: Verdict, own: Fault | None, *, named: bool) -> Verdict:
    """A backend that is up can still hold the other half of the story."""
    if own and own.advice and own.rank < Rank.SYMPTOM:
        return Verdict()
    values = [s.value for c in containers(case.live_spec) for s in settings_of(case, c)[:20]]
    text = own.cause if own else " ".join([case.inquiry.concern.text, *values])
    backend = next((other for other in case.inquiry.cases if leads_to(service, other)), None)
    lines = serving.testimony(backend, text) if backend else []
    if named and not lines:
        lines = [f"{label_of(service)}: {behind.state}"] * bool(behind.state)
    if own:
        own.evidence[3:3] = lines
    return Verdict(notes=[] if own else lines, changed=behind.changed[:2] if lines else [])


def _cycle(case: Case, backend: Backend, service: Object) -> list[Fault]:
    first = case.inquiry.cases[0]
    stuck = backend.complaint and not any(map(is_ready, first.active + case.active)) and complaints_of(first)
    if not (stuck and leads_to(service, first)):
        return []
    cause = t(
        "{name} and {other} wait for each other, so neither becomes ready: a circular dependency.",
        name=first.label,
        other=case.label,
    )
    return [Fault(_CYCLE, case.label, cause, [], t("Let one of them start without the other."))]


def _dead_alias(backend: Backend, service: Object) -> list[Fault]:
    host = service["spec"].get("externalName")
    if not (host and clues.NAME_FAILURE.search(backend.complaint)):
        return []
    cause = t(
        "Service `{name}` is an ExternalName for `{host}`, which does not resolve.",
        name=name_of(service),
        host=host,
    )
    return [Fault("external-name", label_of(service), cause, [], t("Correct externalName."))]


async def _missing(
    case: Case, backend: Backend, place: tuple[str, str], services: dict[str, Object], evidence: list[str]
) -> Fault:
    name, namespace = place
    scope = case.inquiry.cluster.scope
    cause = t(
        "{name} calls `{host}`, but there is no Service `{service}` in namespace {namespace}.",
        name=case.label,
        host=backend.host,
        service=name,
        namespace=namespace,
    )
    few = scope.everything or scope.named == list(scope.namespaces[:8])
    elsewhere = await case.inquiry.list("services", fields=f"metadata.name={name}") if few else None
    if meant := nearest(name, services):
        evidence.append(t("A similar name exists: {name}", name=meant))
    elif elsewhere:
        evidence.append(
            t(
                "A similar name exists: {name}",
                name=listed((f"{name}.{namespace_of(s)}" for s in elsewhere), 3),
            )
        )
    else:
        evidence.append(t("The namespace's Services are: {names}", names=listed(services)))
    return Fault(
        "backend-missing",
        case.label,
        cause,
        evidence,
        t("Correct the host name, or create the Service."),
        rank=Rank.UPSTREAM,
    )


def _peer_names(case: Case, backend: Backend, service: Object, evidence: list[str]) -> list[Fault]:
    """`db-0.db` resolves only through the headless Service that the StatefulSet names."""
    governing = case.workload["spec"].get("serviceName")
    by_pod = not backend.host.startswith(f"{name_of(service)}.") and "." in backend.host
    sound = governing == name_of(service) and service["spec"].get("clusterIP") == "None"
    if not (by_pod and backend.complaint) or sound:
        return []
    cause = t(
        "`{host}` resolves only if Service `{name}` is headless (clusterIP: None) and is the StatefulSet's "
        "serviceName.",
        host=backend.host,
        name=name_of(service),
    )
    facts = [f"clusterIP: {service['spec'].get('clusterIP')}", f"serviceName: {governing}"]
    return [Fault("peer-names", label_of(service), cause, evidence + facts, rank=Rank.UPSTREAM)]


def _target_port(backend: Backend, service: Object) -> int | str | None:
    """Where the Service sends the call. A call with no known port is taken for its first."""
    entries = service["spec"].get("ports", [])
    return next((entry.get("targetPort") for entry in entries if backend.port in (entry["port"], None)), None)


def _wrong_port(case: Case, backend: Backend, service: Object) -> list[Fault]:
    spec = service["spec"]
    offered = [entry["port"] for entry in spec.get("ports", [])]
    target = _target_port(backend, service) if backend.port else None
    if (
        spec.get("clusterIP") == "None"
        and backend.complaint
        and isinstance(target, int)
        and target != backend.port
    ):
        cause = t(
            "{name} calls `{host}` on port {port}, but that Service is headless (clusterIP: None) and maps no "
            "ports. Its pods listen on {target}.",
            name=case.label,
            host=backend.host,
            port=backend.port,
            target=target,
        )
        return [Fault("backend-port", case.label, cause, [], t("Call the targetPort."))]
    if not backend.port or spec.get("clusterIP") in (None, "", "None") or backend.port in offered:
        return []
    cause = t(
        "{name} calls `{host}` on port {port}, but that Service only has port {ports}.",
        name=case.label,
        host=backend.host,
        port=backend.port,
        ports=listed(offered),
    )
    return [
        Fault(
            "backend-port",
            case.label,
            cause,
            [],
            t("Call the Service's port, which need not be the container's."),
        )
    ]


async def _blocked(case: Case, backend: Backend, service: Object) -> list[Fault]:
    inquiry, namespace = case.inquiry, namespace_of(service)
    ruled = [await inquiry.list(policies.POLICIES, place) for place in {case.namespace, namespace}]
    if not (any(ruled) and selector_of(service) and (pods := await selected_pods(inquiry, service))):
        return []
    members, target = containers(pods[0]["spec"]), _target_port(backend, service)
    client = policies.End(case.label, case.namespace, case.pod_labels)
    server = policies.End(label_of(service), namespace, pods[0]["metadata"]["labels"])
    return await policies.between(inquiry, client, server, port_number(target, members), members)
