"""Checks a Service by the pods that it selects, and an Ingress by its Services and its address."""

from dataclasses import replace

from agent.changes.verification.check import Check, CheckContext, Observation
from agent.changes.verification.evidence import inspect_workload
from agent.changes.verification.relations import find_workloads, has_ready_pods, list_selected_pods
from agent.changes.verification.workloads import ROUTING_CODES, RolloutMonitor
from agent.cluster.objects import Object, dig, name_of
from agent.cluster.workloads import containers
from agent.diagnosis.case import controller_of, is_ready
from agent.diagnosis.labels import listed
from agent.diagnosis.ports import listening, port_number, probed_ports
from agent.diagnosis.routing import selector_of
from agent.diagnosis.serving import recent_logs
from agent.i18n import t

_INGRESS_CODES = frozenset({"ingress-backend-missing", "ingress-backend-port", "ingress-class"})
# The Service's other fields restrict or redirect traffic in ways that the API server does not show.
_VERIFIABLE_SERVICE_FIELDS = frozenset({"selector", "ports", "type", "clusterIP", "clusterIPs"})


class ServiceCheck(Check):
    attributable_codes = (
        ROUTING_CODES
        | {"selector-mismatch", "service-no-selector", "endpoint-port-name", "external-name"}
        | {"ingress-backend-port"}
    )
    affects_pods = False

    def __init__(self, context: CheckContext) -> None:
        super().__init__(context)
        self._rollout = RolloutMonitor(context)
        self._open_ports: dict[tuple[str, str], set[int | None]] = {}

    async def observe_object(self, live: Object) -> Observation:
        context = self._context
        if not selector_of(live):
            reason = t("It selects no pods, and kubehand cannot check the addresses behind it.")
            return Observation("ready", unverified_reason=reason, needs_stable_period=False, is_final=True)
        pods = await list_selected_pods(context.cluster, live)
        workloads = await find_workloads(context.cluster, live)
        ready_pods = [pod for pod in pods if is_ready(pod)]
        has_timed_out = context.timer.has_lasted(
            "endpoints", not ready_pods, context.settings.settle_seconds / 2
        )
        if not ready_pods:
            return await self._observe_without_endpoints(live, workloads, has_timed_out)
        owners = set(map(controller_of, ready_pods))
        workloads = [each for each in workloads if (each["kind"], name_of(each)) in owners]
        return Observation(
            "ready",
            t("The Service selects {count} ready pod(s).", count=len(ready_pods)),
            await self._get_unverified_reason(live, ready_pods, workloads),
            workloads=tuple(workloads),
        )

    async def _observe_without_endpoints(
        self, service: Object, workloads: list[Object], has_timed_out: bool
    ) -> Observation:
        context, detail = self._context, t("Service `{name}` has no ready endpoints.", name=name_of(service))
        if name_of(service) in context.baseline.ready_service_names:
            return Observation("failed" if has_timed_out else "progressing", detail)
        backends = await self._rollout.observe_workloads(workloads)
        if backends.state != "ready" and context.has_changed("spec", "selector"):
            return replace(backends, detail=f"{detail} {backends.detail}")
        return Observation("ready", unverified_reason=detail)

    async def _get_unverified_reason(
        self, service: Object, pods: list[Object], workloads: list[Object]
    ) -> str:
        context, spec = self._context, service["spec"]
        if spec.get("type") == "LoadBalancer" and not dig(service, "status", "loadBalancer", "ingress"):
            return t("The load balancer has no address yet.")
        old_spec, new_spec = dig(context.before, "spec", default={}), context.planned_object["spec"]
        if removed_ports := _get_port_keys(old_spec) - _get_port_keys(new_spec):
            return t(
                "Port {ports} is no longer served, and kubehand cannot check its clients.",
                ports=listed(sorted(removed_ports)),
            )
        if old_spec.get("type") in ("LoadBalancer", "NodePort") and spec.get("type") == "ClusterIP":
            return t("It is no longer reachable from outside, and kubehand cannot check its clients.")
        if old_spec and not context.has_changed("spec", "type"):
            fields = [key for key in old_spec | new_spec if context.has_changed("spec", key)]
            fields = [key for key in fields if key not in _VERIFIABLE_SERVICE_FIELDS]
            if spec.get("type") == "LoadBalancer" and context.has_changed("metadata", "annotations"):
                fields.append("annotations")
            if fields:
                return _describe_untested_fields(fields)
        old_ports = [] if context.has_changed("spec", "selector") else old_spec.get("ports", [])
        old_targets = [port.get("targetPort") for port in old_ports]
        targets = [
            p.get("targetPort") for p in spec.get("ports", []) if p.get("targetPort") not in old_targets
        ]
        for pod in {controller_of(pod): pod for pod in pods}.values() if targets else ():
            open_ports = await self._find_open_ports(pod, workloads)
            for target in targets:
                if port_number(target, containers(pod["spec"])) not in open_ports:
                    return t(
                        "Nothing shows that pod `{pod}` listens on port {port}.",
                        pod=name_of(pod),
                        port=target,
                    )
        return ""

    async def _find_open_ports(self, pod: Object, workloads: list[Object]) -> set[int | None]:
        """Return the ports that a probe, the log, the settings or else `containerPort` name."""
        if (owner := controller_of(pod)) not in self._open_ports:
            workload = next((each for each in workloads if (each["kind"], name_of(each)) == owner), pod)
            members = containers(pod["spec"])
            async with inspect_workload(self._context.cluster, workload) as case:
                ports = listening(case, members, await recent_logs(case))
            candidates = {*ports.known, *ports.declared} - ports.loopback.keys()
            # A program need not announce each of several ports that it declares.
            is_multi_port = len(ports.declared) > 1 and bool(ports.known.keys() & ports.declared.keys())
            likely_ports = {port for port in candidates if is_multi_port or not ports.instead_of(port)}
            self._open_ports[owner] = (probed_ports(members) | likely_ports) - {None}
        return self._open_ports[owner]


def _get_port_keys(spec: Object) -> set[str]:
    return {f"{port['port']}/{port.get('protocol', 'TCP')}" for port in spec.get("ports", [])}


def _describe_untested_fields(fields: list[str]) -> str:
    return t("kubehand sends no traffic, so it cannot check the effect of: {fields}.", fields=listed(fields))


class IngressCheck(Check):
    attributable_codes = ROUTING_CODES | _INGRESS_CODES
    affects_pods = False

    async def observe_object(self, live: Object) -> Observation:
        context, reason = self._context, ""
        old_routes, routes = _get_routes(context.before), _get_routes(live)
        new_names = {name for route, name in routes.items() if old_routes.get(route) != name}
        unready_names = []
        for name in sorted(set(routes.values())):
            service = await context.cluster.find("services", name, context.namespace)
            if not service or not selector_of(service):
                reason = t("kubehand cannot check the backend `{name}`.", name=name)
            elif not await has_ready_pods(context.cluster, service):
                unready_names.append(name)
                reason = t("Service `{name}` has no ready endpoints.", name=name)
        broken_names = sorted(new_names.intersection(unready_names))
        has_timed_out = context.timer.has_lasted(
            "backends", bool(broken_names), context.settings.settle_seconds
        )
        if broken_names:
            detail = t("Service `{name}` has no ready endpoints.", name=broken_names[0])
            return Observation("failed" if has_timed_out else "progressing", detail)
        if not dig(live, "status", "loadBalancer", "ingress"):
            reason = t("No ingress controller has given it an address.")
        paths = (("metadata", "annotations"), ("spec", "tls"), ("spec", "ingressClassName"))
        # A new Ingress got its address under its class. The address of an old one may be stale.
        fields = [path[-1] for path in paths[: 3 if context.before else 2] if context.has_changed(*path)]
        if removed_routes := old_routes.keys() - routes.keys():
            fields += sorted(removed_routes)
        reason = reason or (_describe_untested_fields(fields) if fields else "")
        detail = "" if reason else t("It has an address, and each backend has ready pods.")
        return Observation("ready", detail, reason)


def _get_routes(ingress: Object | None) -> dict[str, str]:
    """Map each `host/path` to the name of its backend."""
    backends = {"*": dig(ingress, "spec", "defaultBackend")}
    for rule in dig(ingress, "spec", "rules", default=[]):
        for path in dig(rule, "http", "paths", default=[]):
            backends[f"{rule.get('host', '*')}{path.get('path', '')}"] = path["backend"]
    return {
        route: dig(backend, "service", "name") or dig(backend, "resource", "name")
        for route, backend in backends.items()
        if backend
    }
