"""Warns when a change to a Service or an Ingress lets more clients reach it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import ip_network

from agent.cluster.objects import Object, dig
from agent.i18n import t

_EXTERNAL_SERVICE_TYPES = ("NodePort", "LoadBalancer")
# Each cloud has its own annotation. It says so in the key (`azure-load-balancer-internal: "true"`) or in the
# value (`load-balancer-type: Internal`).
_LOAD_BALANCER_KEY = re.compile(r"load-?balancer|lb\b|ingress|kubernetes\.io/")
_INTERNAL_KEY = re.compile(r"\b(?:internal|intranet)\b")
_INTERNAL_VALUES = ("internal", "intranet", "private", "inner")
_PUBLIC_VALUES = ("internet-facing", "internet", "public")
_SOURCE_RANGE_KEY = re.compile(
    r"(?:white|allow)-?list|load-balancer-source-ranges|inbound-cidrs|allowed-ip-ranges"
)
_AUTHENTICATION_KEY = re.compile(r"/auth-(?:url|type|secret|tls-secret)$")
_INGRESS_CLASS_ANNOTATION = "kubernetes.io/ingress.class"


def describe_exposure(before: Object, after: Object) -> Iterator[str]:
    """`before` is empty for a creation."""
    if after["kind"] == "Ingress":
        yield from _describe_ingress(before, after)
    elif after["kind"] == "Service" and dig(after, "spec", "type") in _EXTERNAL_SERVICE_TYPES:
        yield from _describe_service(before, after)
    else:
        return
    if before:
        yield from _describe_lost_restrictions(before, after)


def _describe_service(before: Object, after: Object) -> Iterator[str]:
    service_type = after["spec"]["type"]
    if service_type != dig(before, "spec", "type"):
        yield t("A {type} Service can be reached from outside the cluster.", type=service_type)
        return
    if ports := _get_ports(after) - _get_ports(before):
        yield t("This exposes {endpoints} outside the cluster.", endpoints=_format_endpoints(ports))
    if dig(after, "spec", "selector") not in (None, dig(before, "spec", "selector")):
        yield t("The pods that the new selector matches can be reached from outside the cluster.")


def _describe_ingress(before: Object, after: Object) -> Iterator[str]:
    if routes := _get_routes(after) - _get_routes(before):
        yield t("This exposes {endpoints} outside the cluster.", endpoints=_format_endpoints(routes))
    if before and _get_ingress_class(before) != _get_ingress_class(after):
        yield t("The ingress class changes, so the Ingress may be reachable from another network.")
    served_hosts = {rule.get("host", "*") for rule in dig(after, "spec", "rules", default=[])}
    for host in sorted((_get_tls_hosts(before) - _get_tls_hosts(after)) & served_hosts):
        yield t("`{host}` loses its TLS configuration.", host=host)


def _describe_lost_restrictions(before: Object, after: Object) -> Iterator[str]:
    old, new = (dig(obj, "metadata", "annotations", default={}) for obj in (before, after))
    for key in old | new:
        old_value, new_value = old.get(key, "").lower(), new.get(key, "").lower()
        if old_value == new_value:
            continue
        is_public = new_value in _PUBLIC_VALUES or (
            _is_internal(key, old_value) and not _is_internal(key, new_value)
        )
        if is_public and _LOAD_BALANCER_KEY.search(key):
            yield t(
                "With this edit of `{field}`, the load balancer may stop being internal and get a public address.",
                field=key,
            )
        elif _SOURCE_RANGE_KEY.search(key) and _is_widened(old_value.split(","), new_value.split(",")):
            yield t("`{field}` now admits more source addresses.", field=key)
        elif _AUTHENTICATION_KEY.search(key) and new_value in ("", "none"):
            yield t("Without `{field}`, requests may no longer be authenticated.", field=key)
    if _is_widened(*(dig(obj, "spec", "loadBalancerSourceRanges", default=[]) for obj in (before, after))):
        yield t("`{field}` now admits more source addresses.", field="loadBalancerSourceRanges")


def _is_internal(key: str, value: str) -> bool:
    return value in _INTERNAL_VALUES or (bool(_INTERNAL_KEY.search(key)) and value not in ("", "false"))


def _is_widened(old_ranges: list[str], new_ranges: list[str]) -> bool:
    """Whether `new_ranges` admits an address that `old_ranges` does not. No range admits every address."""
    old, new = ({cidr.strip() for cidr in ranges} - {""} for ranges in (old_ranges, new_ranges))
    return bool(old) and not (new and all(any(_is_subnet(cidr, outer) for outer in old) for cidr in new))


def _is_subnet(cidr: str, outer_cidr: str) -> bool:
    with suppress(ValueError):
        inner, outer = ip_network(cidr, strict=False), ip_network(outer_cidr, strict=False)
        return inner.network_address in outer and inner.broadcast_address in outer
    return cidr == outer_cidr


def _get_ports(service: Object) -> set[str]:
    return {f"{port['port']}/{port['protocol']}" for port in dig(service, "spec", "ports", default=[])}


def _get_routes(ingress: Object) -> set[str]:
    """Each route as `HOST/PATH -> BACKEND:PORT`."""
    backends = [
        (rule.get("host", "*") + path.get("path", ""), path["backend"])
        for rule in dig(ingress, "spec", "rules", default=[])
        for path in dig(rule, "http", "paths", default=[])
    ]
    if default_backend := dig(ingress, "spec", "defaultBackend"):
        backends.append(("*", default_backend))
    return {f"{address} -> {_format_backend(backend)}" for address, backend in backends}


def _format_backend(backend: Object) -> str:
    if service := backend.get("service"):
        return f"{service['name']}:{dig(service, 'port', 'number') or dig(service, 'port', 'name')}"
    return str(dig(backend, "resource", "name"))


def _get_ingress_class(ingress: Object) -> tuple[str | None, str | None]:
    return dig(ingress, "spec", "ingressClassName"), dig(
        ingress, "metadata", "annotations", _INGRESS_CLASS_ANNOTATION
    )


def _get_tls_hosts(ingress: Object) -> set[str]:
    return {host for entry in dig(ingress, "spec", "tls", default=[]) for host in entry.get("hosts", [])}


def _format_endpoints(endpoints: set[str]) -> str:
    return ", ".join(f"`{endpoint}`" for endpoint in sorted(endpoints))
