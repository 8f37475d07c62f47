"""Ingresses with a wrong backend or class."""

import asyncio
from collections.abc import Iterator

from agent.cluster.objects import Object, dig, label_of, name_of
from agent.diagnosis import fixes
from agent.diagnosis.case import Case, event_lines
from agent.diagnosis.concern import Effect
from agent.diagnosis.inquiry import Inquiry, namespace_of
from agent.diagnosis.labels import listed, nearest
from agent.diagnosis.verdict import Fault, Rank, Verdict
from agent.i18n import t

INGRESSES = "ingresses.networking.k8s.io"
_MOST_BACKENDS = 5


def _backends(ingress: Object) -> Iterator[tuple[str, str, Object]]:
    """Each route as people write it, the JSON pointer to its Service, and that reference."""
    if service := dig(ingress, "spec", "defaultBackend", "service"):
        yield "*", "/spec/defaultBackend/service", service
    for i, rule in enumerate(dig(ingress, "spec", "rules", default=[])):
        for j, path in enumerate(dig(rule, "http", "paths", default=[])):
            if service := dig(path, "backend", "service"):
                route = f"{rule.get('host', '*')}{path.get('path', '')} ({path.get('pathType')})"
                yield route, f"/spec/rules/{i}/http/paths/{j}/backend/service", service


async def examine_ingress(inquiry: Inquiry, ingress: Object, depth: int) -> Verdict:
    namespace = namespace_of(ingress)
    services, others, warnings, unserved = await asyncio.gather(
        inquiry.list("services", namespace),
        inquiry.list(INGRESSES, namespace),
        inquiry.warnings(ingress),
        _class(inquiry, ingress),
    )
    inquiry.blind |= services is None
    routes = {route: reference["name"] for route, _, reference in _backends(ingress)}
    verdict = Verdict(
        listed((f"{route} → {name}" for route, name in routes.items()), 4), notes=event_lines(warnings)
    )
    verdict.faults = wrong_backends(ingress, services) if services is not None else []
    used = [service for service in services or [] if name_of(service) in routes.values()][:_MOST_BACKENDS]
    verdict.add(*await asyncio.gather(*(inquiry.examine(service, depth + 1) for service in used)), unserved)
    return verdict.add(_pitfalls(inquiry, ingress, others or []))


def _pitfalls(inquiry: Inquiry, ingress: Object, others: list[Object]) -> Verdict:
    verdict, label, weigh = Verdict(), label_of(ingress), inquiry.concern.weigh
    routes = {route: reference["name"] for route, _, reference in _backends(ingress)}
    for other in others:
        same_class = dig(other, "spec", "ingressClassName") == dig(ingress, "spec", "ingressClassName")
        for route, _, reference in (
            _backends(other) if same_class and name_of(other) != name_of(ingress) else ()
        ):
            if route != "*" and routes.get(route, reference["name"]) != reference["name"]:
                cause = t(
                    "Ingress `{name}` claims the same route, {route}, for Service `{service}`.",
                    name=name_of(other),
                    route=route,
                    service=reference["name"],
                )
                verdict.add(weigh(Effect.FAILURE, Fault("route-conflict", label, cause)))
    hosts = {rule.get("host") for rule in dig(ingress, "spec", "rules", default=[])}
    for entry in dig(ingress, "spec", "tls", default=[]):
        cause = t(
            "TLS for {hosts} uses Secret `{name}`, which kubehand cannot check. The rules serve: {served}",
            hosts=listed(entry.get("hosts", [])),
            name=entry.get("secretName", "-"),
            served=listed(filter(None, hosts)),
        )
        advice = t(
            "If that Secret is missing from this namespace, or the hosts differ, the controller serves its "
            "default certificate."
        )
        verdict.add(weigh(Effect.TLS, Fault("ingress-tls", label, cause, [], advice)))
    for route in [route for route in routes if route.endswith("(Exact)")][:1]:
        if inquiry.concern.reports(Effect.UNREACHABLE):
            cause = t("{route} matches that one path, and none below it.", route=route)
            fault = Fault("path-exact", label, cause, [], t("Use pathType: Prefix."))
            verdict.add(weigh(Effect.UNREACHABLE, fault))
    return verdict


async def in_front_of(case: Case, own: list[Object]) -> Verdict:
    """Faults of the Ingresses that lead, or were meant to lead, to a workload's Services."""
    verdict, names = Verdict(), [name_of(service) for service in own]
    if not own:
        return verdict
    services = await case.inquiry.list("services", case.namespace) or []
    existing = set(map(name_of, services))
    ingresses = await case.inquiry.list(INGRESSES, case.namespace) or []
    for ingress in ingresses:
        wanted = {reference["name"] for _, _, reference in _backends(ingress)}
        lost = wanted - existing
        meant = wanted.intersection(names) | {
            n for n in lost if nearest(n, names) or name_of(ingress) in names
        }
        if meant:
            verdict.faults += wrong_backends(ingress, services, meant)
            verdict.add(await _class(case.inquiry, ingress), _pitfalls(case.inquiry, ingress, ingresses))
    return verdict


def wrong_backends(ingress: Object, services: list[Object], only: set[str] | None = None) -> list[Fault]:
    by_name, label = {name_of(service): service for service in services}, label_of(ingress)
    faults = []
    for route, pointer, reference in _backends(ingress):
        name, port = reference["name"], next(iter(reference.get("port", {}).values()), None)
        # An ALB action is named like a Service and is none.
        if (only and name not in only) or port == "use-annotation":
            continue
        if name not in by_name:
            cause = t(
                "Ingress `{ingress}` sends {route} to Service `{name}`, which does not exist.",
                ingress=name_of(ingress),
                route=route,
                name=name,
            )
            fault = Fault(
                "ingress-backend-missing",
                label,
                cause,
                [t("The namespace's Services are: {names}", names=listed(by_name))],
                t("Correct the backend."),
            )
            field, right = "name", nearest(name, by_name)
            value: object = right
        else:
            offered = by_name[name]["spec"].get("ports", [])
            if not offered or any(port in (entry["port"], entry.get("name")) for entry in offered):
                continue
            ports = listed(f"{entry.get('name', '')}:{entry['port']}".lstrip(":") for entry in offered)
            cause = t(
                "Ingress `{ingress}` sends {route} to port {port} of Service `{name}`, which only has: "
                "{ports}",
                ingress=name_of(ingress),
                route=route,
                port=port,
                name=name,
                ports=ports,
            )
            fault = Fault("ingress-backend-port", label, cause, [], t("Correct the backend."))
            field, right = "port", str(offered[0]["port"]) * (len(offered) == 1)
            value = {"number": offered[0]["port"]}
        if right:
            steps = [
                {"op": "test", "path": f"{pointer}/name", "value": name},
                {"op": "replace", "path": f"{pointer}/{field}", "value": value},
            ]
            fault.fix = fixes.patch(
                t("Set {field} to {value}", field=f"backend {field}", value=right), ingress, steps
            )
        faults.append(fault)
    return faults


async def _class(inquiry: Inquiry, ingress: Object) -> Verdict:
    """An address proves that some controller serves it, whatever its class."""
    if (
        dig(ingress, "status", "loadBalancer", "ingress")
        or (classes := await inquiry.list("ingressclasses")) is None
    ):
        return Verdict()
    name, known = name_of(ingress), [name_of(entry) for entry in classes]
    wanted = dig(ingress, "spec", "ingressClassName") or dig(
        ingress, "metadata", "annotations", "kubernetes.io/ingress.class"
    )
    if wanted in known or not (wanted or known):
        return Verdict(
            notes=[
                t(
                    "Ingress `{name}` has no address: no ingress controller has taken it up "
                    "(ingressClassName: {wanted}).",
                    name=name,
                    wanted=wanted or "-",
                )
            ]
        )
    if wanted:
        cause = t(
            "Ingress `{name}` names IngressClass `{wanted}`, which does not exist, so no controller serves "
            "it.",
            name=name,
            wanted=wanted,
        )
    else:
        cause = t("Ingress `{name}` has no ingressClassName, and no controller has taken it up.", name=name)
    right = known[0] if len(known) == 1 else nearest(wanted or "", known)
    fix = fixes.set_field(ingress, "ingressClassName", right) if right else None
    evidence = [t("The cluster's ingress classes are: {names}", names=listed(known))]
    return Verdict(
        faults=[
            Fault(
                "ingress-class",
                label_of(ingress),
                cause,
                evidence,
                t("Use a class that a controller serves."),
                fix,
                Rank.SYMPTOM,
            )
        ]
    )
