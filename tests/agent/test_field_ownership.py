"""After a change, the real `helm` and `kubectl apply --server-side` still work with no flag."""

import asyncio
import json

import pytest

from agent.diagnosis.case import last_write
from tests.agent.changes import apply_command, build_pod_patch, format_patch
from tests.deploy.helm import run
from tests.support.relay import Relay
from tests.support.waiting import eventually

FROM_FIELD = {"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}


def build_manifests(*, tag="1.0", replicas=1, env=(), data=None):
    labels = {"app": "checkout"}
    container = {
        "name": "checkout",
        "image": f"lab.test/app:{tag}",
        "env": [FROM_FIELD, *({"name": name, "value": value} for name, value in dict(env).items())],
        "ports": [{"name": "http", "containerPort": 8080}],
    }
    spec = {
        "replicas": replicas,
        "selector": {"matchLabels": labels},
        "strategy": {"type": "Recreate"},
        "template": {"metadata": {"labels": labels}, "spec": {"containers": [container]}},
    }
    config_map = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "flags"}}
    return [
        {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "checkout"}, "spec": spec},
        config_map | ({"data": data} if data else {}),
    ]


@pytest.fixture(params=["helm", "kubectl"])
def deploy(request, namespace, tmp_path):
    """An async function that deploys `build_manifests(**values)`, and raises if the tool fails."""
    templates = tmp_path / "chart" / "templates"
    templates.mkdir(parents=True)
    (templates.parent / "Chart.yaml").write_text("{apiVersion: v2, name: shop, version: 1.0.0}")
    arguments = {
        "helm": ["upgrade", "--install", "shop", templates.parent],
        "kubectl": ["apply", "--server-side", "-f", templates],
    }[request.param]

    async def deploy_manifests(**values):
        for index, manifest in enumerate(build_manifests(**values)):
            (templates / f"{index}.yaml").write_text(json.dumps(manifest, indent=1))
        await asyncio.to_thread(run, request.param, "-n", namespace, *arguments)

    return deploy_manifests


async def get_state(kube):
    spec = (await kube.get("deployment", "checkout"))["spec"]
    (container,) = spec["template"]["spec"]["containers"]
    env = {variable["name"]: variable.get("value") for variable in container["env"]}
    return container["image"].rpartition(":")[2], spec["replicas"], env


async def test_the_next_deployment_works_after_a_change_an_undo_and_a_rollback(desk, kube, deploy):
    await deploy()
    await apply_command(desk, "set image checkout 1.1")
    await apply_command(desk, "scale checkout 2")
    await deploy(tag="2.0")
    assert await get_state(kube) == ("2.0", 1, {"NODE": None})

    await apply_command(desk, "set image checkout 1.1")
    await apply_command(desk, "undo")
    await deploy(tag="1.0")
    assert await get_state(kube) == ("1.0", 1, {"NODE": None})

    await kube.rolled_out("checkout")
    await apply_command(desk, "rollback checkout")
    await deploy(tag="3.0")
    assert await get_state(kube) == ("3.0", 1, {"NODE": None})


async def test_an_edited_field_is_removed_with_the_manifest_and_an_added_field_stays(desk, kube, deploy):
    await deploy(env={"EDITED": "a", "RESTORED": "a"})
    await apply_command(desk, "set env checkout EDITED=b ADDED=b ADOPTED=b")
    await apply_command(desk, "set env checkout RESTORED-")
    await apply_command(desk, "undo")

    await deploy(env={"ADOPTED": "c"})

    assert await get_state(kube) == ("1.0", 1, {"NODE": None, "ADDED": "b", "ADOPTED": "c"})


async def test_a_field_that_replaced_one_of_the_manifest_is_replaced_again(desk, kube, deploy):
    await deploy()
    expected = (await kube.get("deployment", "checkout"))["spec"]
    container = {
        "name": "checkout",
        "env": [{"name": "NODE", "value": "a", "valueFrom": None}],
        "ports": [{"$patch": "replace"}, {"name": "http", "containerPort": 9090}],
    }
    await apply_command(desk, format_patch("deployment/checkout", build_pod_patch(containers=[container])))
    strategy = {"spec": {"strategy": {"type": "RollingUpdate"}}}
    await apply_command(desk, format_patch("deployment/checkout", strategy))

    await deploy()

    assert (await kube.get("deployment", "checkout"))["spec"] == expected


async def test_a_config_map_edit_is_still_attributed_to_the_bot(desk, kube, deploy):
    await deploy(data={"mode": "a"})
    created_at = (await kube.get("configmap", "flags"))["metadata"]["creationTimestamp"]
    await asyncio.sleep(1)  # `managedFields` has a resolution of one second.
    await apply_command(desk, format_patch("configmap/flags", {"data": {"mode": "b"}}))

    write = last_write(await kube.get("configmap", "flags"), "data")
    assert write["manager"] == "kubehand" and write["time"] > created_at
    await deploy()
    await deploy(data={"mode": "c"})
    assert (await kube.get("configmap", "flags"))["data"] == {"mode": "c"}


async def test_fields_are_released_when_the_response_to_the_write_is_lost(
    desk, kube, kubeconfig, tmp_path, deploy
):
    await deploy()
    async with Relay(kubeconfig, tmp_path) as relay:
        desk.bot.env["KUBECONFIG"] = str(relay.kubeconfig)
        relay.after_write = lambda: asyncio.sleep(0)
        await apply_command(desk, "set image checkout 1.1")
        await desk.bot.stop()

    assert len(relay.writes) == len(relay.ownership_patches) == 1
    await deploy(tag="2.0")
    assert await get_state(kube) == ("2.0", 1, {"NODE": None})


async def test_a_refused_release_is_a_warning_on_an_applied_change(desk, kube):
    await kube.deploy("checkout", replicas=0, wait=False)
    name = kube.namespace
    metadata = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": name}}
    rule = {
        "apiGroups": ["apps"],
        "apiVersions": ["*"],
        "operations": ["UPDATE"],
        "resources": ["deployments"],
    }
    policy = {
        "matchConstraints": {
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}},
            "resourceRules": [rule],
        },
        "validations": [{"expression": "object.spec != oldObject.spec", "message": "spec is unchanged"}],
    }
    binding = {"policyName": name, "validationActions": ["Deny"]}
    await kube.apply(metadata | {"kind": "ValidatingAdmissionPolicy", "spec": policy})
    await kube.apply(metadata | {"kind": "ValidatingAdmissionPolicyBinding", "spec": binding})

    async def is_enforced():
        label_patch = {"metadata": {"labels": {"a": "b"}}}
        return "spec is unchanged" in await desk.say(format_patch("deployment/checkout", label_patch))

    try:
        await eventually(is_enforced)
        change = await apply_command(desk, "set image checkout 1.1")
    finally:
        await kube.delete("ValidatingAdmissionPolicyBinding", name)
        await kube.delete("ValidatingAdmissionPolicy", name)

    assert "--force-conflicts" in change.steps[0].warnings[-1]


async def test_a_scale_to_zero_is_not_attributed_to_the_applier(desk, kube):
    await kube.deploy("checkout")
    await asyncio.sleep(1)  # `managedFields` has a resolution of one second.
    await apply_command(desk, "scale checkout 0")

    async def get_diagnosis():
        reply = await desk.say("diagnose checkout")
        return "scaled to zero" in reply and reply

    assert "last written by kubectl" not in await eventually(get_diagnosis)
