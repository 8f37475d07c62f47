"""Warnings about exposure, priority, the root user, partitions, autoscalers and in-place resizes."""

import pytest

from tests.agent.changes import (
    build_autoscaler,
    build_pod_patch,
    build_stateful_set,
    format_patch,
    get_warnings,
    script_creations,
)
from tests.support.waiting import eventually

INTERNAL_ANNOTATIONS = {
    "service.beta.kubernetes.io/azure-load-balancer-internal": "true",
    "service.beta.kubernetes.io/aws-load-balancer-scheme": "internal",
    "networking.gke.io/load-balancer-type": "Internal",
    "service.beta.kubernetes.io/alibaba-cloud-loadbalancer-address-type": "intranet",
    "service.kubernetes.io/qcloud-loadbalancer-internal-subnetid": "subnet-1",
}
ALLOWLIST = "nginx.ingress.kubernetes.io/whitelist-source-range"
AUTH_URL = "nginx.ingress.kubernetes.io/auth-url"


def build_annotation_patch(key, value):
    return {"metadata": {"annotations": {key: value}}}


def build_rule(host, service="checkout"):
    backend = {"service": {"name": service, "port": {"number": 80}}}
    return {"host": host, "http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}}


def build_ingress(name, annotations=None, **spec):
    metadata = {"name": name} | ({"annotations": annotations} if annotations else {})
    return {"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "metadata": metadata, "spec": spec}


async def assert_warnings(desk, target, cases):
    """Each case is a patch and the text that its card must have, or None if it must have no warning."""
    for patch, expected in cases:
        warnings = await get_warnings(desk, format_patch(target, patch))
        assert expected in warnings if expected else warnings == "", (patch, warnings)


async def test_a_load_balancer_that_admits_more_clients(desk, kube):
    spec = {
        "type": "LoadBalancer",
        "ports": [{"name": "http", "port": 80}],
        "loadBalancerSourceRanges": ["10.0.0.0/16"],
    }
    metadata = {"name": "edge", "annotations": INTERNAL_ANNOTATIONS}
    await kube.apply({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec})
    azure_key, aws_key, *_, subnet_key = INTERNAL_ANNOTATIONS

    await assert_warnings(
        desk,
        "service/edge",
        [
            *((build_annotation_patch(key, None), "stop being internal") for key in INTERNAL_ANNOTATIONS),
            (build_annotation_patch(azure_key, "false"), "stop being internal"),
            (build_annotation_patch(aws_key, "internet-facing"), "stop being internal"),
            (build_annotation_patch(subnet_key, "subnet-2"), None),
            (build_annotation_patch("visibility", "public"), None),
            ({"spec": {"loadBalancerSourceRanges": None}}, "more source addresses"),
            ({"spec": {"loadBalancerSourceRanges": ["10.0.0.0/8"]}}, "more source addresses"),
            ({"spec": {"loadBalancerSourceRanges": ["10.0.1.0/24"]}}, None),
            ({"spec": {"ports": [{"name": "admin", "port": 9000}]}}, "exposes `9000/TCP`"),
            ({"spec": {"selector": {"app": "db"}}}, "new selector"),
        ],
    )


async def test_an_ingress_that_is_new_or_admits_more_clients(desk, kube):
    rules = [build_rule("shop.test"), build_rule("old.test")]
    annotations = {ALLOWLIST: "10.0.0.0/16, 10.1.0.0/16", AUTH_URL: "http://auth.test"}
    await kube.apply(build_ingress("shop", annotations, rules=rules, tls=[{"hosts": ["shop.test"]}]))
    script_creations(desk, build_ingress("admin", rules=[build_rule("admin.test")]))

    assert "exposes `admin.test/ -> checkout:80`" in await get_warnings(
        desk, "create an ingress admin for admin.test"
    )
    await assert_warnings(
        desk,
        "ingress/shop",
        [
            (
                {"spec": {"rules": [*rules, build_rule("db.test", "db")]}},
                "exposes `db.test/ -> db:80` outside",
            ),
            ({"spec": {"rules": rules[:1]}}, None),
            ({"spec": {"ingressClassName": "edge"}}, "ingress class changes"),
            ({"spec": {"tls": None}}, "`shop.test` loses its TLS"),
            (build_annotation_patch(ALLOWLIST, "0.0.0.0/0"), "more source addresses"),
            (build_annotation_patch(ALLOWLIST, "10.1.0.0/16"), None),
            (build_annotation_patch(AUTH_URL, None), "no longer be authenticated"),
        ],
    )


async def test_a_system_priority_class_and_an_image_that_may_run_as_root(desk, kube):
    await kube.deploy("checkout", replicas=0, wait=False)
    sidecar = {"name": "proxy", "image": "lab.test/proxy:1.0"}

    await assert_warnings(
        desk,
        "deployment/checkout",
        [
            (build_pod_patch(priorityClassName="system-node-critical"), "is a system priority class"),
            (build_pod_patch(priorityClassName="batch"), None),
            (build_pod_patch(containers=[sidecar]), "`proxy` runs as root if its image does"),
            (build_pod_patch(containers=[sidecar | {"name": "checkout"}]), "`checkout` runs as root if"),
            (build_pod_patch(containers=[{"name": "checkout", "image": "lab.test/app:1.1"}]), None),
        ],
    )
    non_root = build_pod_patch(containers=[sidecar], securityContext={"runAsNonRoot": True})
    assert "root" not in await get_warnings(desk, format_patch("deployment/checkout", non_root))


async def test_a_partition_that_keeps_pods_on_the_old_template(desk, kube):
    await kube.apply(build_stateful_set("ledger", 3, updateStrategy={"rollingUpdate": {"partition": 2}}))

    assert "`partition: 2` keeps 2 of 3 pods" in await get_warnings(desk, "set image ledger 1.1")
    assert "partition" not in await get_warnings(desk, "scale ledger 4")


async def test_an_autoscaler_does_not_override_zero_replicas(desk, kube):
    await kube.deploy("search", wait=False)
    await kube.apply(build_autoscaler("Deployment", "search", 1, 3))

    warnings = await get_warnings(desk, "scale search 0")

    assert "stays down" in warnings and "override" not in warnings


@pytest.mark.e2e
async def test_replacing_a_pod_that_was_resized_in_place(desk, kube):
    limit_range = {
        "limits": [{"type": "Container", "default": {"cpu": "100m"}, "defaultRequest": {"cpu": "1m"}}]
    }
    await kube.apply(
        {"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "defaults"}, "spec": limit_range}
    )
    resources = {"requests": {"memory": "16Mi"}, "limits": {"memory": "32Mi"}}
    await kube.apply(build_stateful_set("reports", 1, container={"resources": resources}))

    async def is_ready():
        return (await kube.get("statefulset", "reports"))["status"].get("readyReplicas")

    await eventually(is_ready)
    assert "resized" not in await get_warnings(desk, "restart reports")

    resize = {"spec": {"containers": [{"name": "app", "resources": {"limits": {"memory": "96Mi"}}}]}}
    await kube.patch("pod", "reports-0", resize, subresource="resize")

    for command in ("restart reports", "delete pod/reports-0"):
        warnings = await get_warnings(desk, command)
        assert (
            warnings.count("resized") == 1
            and "`limits.memory: 96Mi`" in warnings
            and "get `32Mi`" in warnings
        )
    for command in ("set resources reports --limits memory=96Mi", "scale reports 2"):
        assert "resized" not in await get_warnings(desk, command)
