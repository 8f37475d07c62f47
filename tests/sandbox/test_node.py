"""The simulated node. These are journeys, so `make e2e` holds a real kubelet to the same expectations."""

import asyncio
import re
from functools import partial

import pytest

from bot.sandbox.api import ApiError
from bot.sandbox.shop import MISSING_IMAGE, break_a_workload, open_shop
from tests.support.programs import program
from tests.support.waiting import eventually

pytestmark = pytest.mark.journey


async def pod_with(kube, app, reason, statuses="containerStatuses"):
    """Wait for a pod whose container waits, or has ended, for this reason. Returns its name and details."""

    async def check():
        for pod in await kube.list("Pod", f"app={app}"):
            for status in pod["status"].get(statuses, []):
                for state in [*status["state"].values(), *status["lastState"].values()]:
                    if state.get("reason") == reason:
                        return pod["metadata"]["name"], state
        return None

    return await eventually(check)


async def event(kube, reason, pattern):
    async def check():
        messages = [event["message"] for event in await kube.list("Event") if event["reason"] == reason]
        assert any(re.fullmatch(pattern, message) for message in messages), messages
        return True

    await eventually(check)


def job(name, pod):
    template = {"metadata": {"labels": {"app": name}}, "spec": {"restartPolicy": "Never", **pod}}
    spec = {"backoffLimit": 0, "template": template}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec}


def running(script, name="main"):
    return [{"name": name, "image": "lab.test/app:1.0", "command": ["sh", "-c", script]}]


async def job_ends(kube, name, outcome):
    async def check():
        conditions = (await kube.get("Job", name))["status"].get("conditions", [])
        return outcome in [condition["type"] for condition in conditions]

    await eventually(check)


@pytest.fixture
async def shop(kube):
    """The shop, in a namespace that it has to create itself."""
    shop = kube.at(f"{kube.namespace}-shop")
    await open_shop(shop, shop.namespace)
    yield shop
    await kube.delete("Namespace", shop.namespace)


async def test_every_node_keeps_a_lease(kube):
    nodes = await kube.list("Node")
    assert nodes
    for node in nodes:
        await eventually(partial(kube.at("kube-node-lease").get, "Lease", node["metadata"]["name"]))


async def test_the_shop_is_broken_in_the_ways_that_it_claims(shop):
    ready = {one["metadata"]["name"]: one["status"].get("readyReplicas") for one in await shop.list("deploy")}
    assert ready == {"checkout": 2, "catalog": 2, "search": 1, "payments": None, "recommender": None}

    pod, ending = await pod_with(shop, "payments", "Error")
    assert ending["exitCode"] == 2

    async def last_run_says_why():
        # A real kubelet may already have removed the previous run.
        return "connection string is empty" in await shop.logs(pod, previous=True)

    await eventually(last_run_says_why)
    await event(shop, "BackOff", rf"Back-off restarting failed container payments in pod {pod}_.*")
    assert (await pod_with(shop, "recommender", "OOMKilled"))[1]["exitCode"] == 137
    assert "subsets" not in await shop.get("Endpoints", "search")

    await break_a_workload(shop, shop.namespace)
    pod, waiting = await pod_with(shop, "catalog", "ImagePullBackOff")
    failure = (
        f'rpc error: code = NotFound desc = failed to pull and unpack image "{MISSING_IMAGE}": '
        f'failed to resolve reference "{MISSING_IMAGE}": {MISSING_IMAGE}: not found'
    )
    assert waiting["message"] == f'Back-off pulling image "{MISSING_IMAGE}": ErrImagePull: {failure}'
    await event(shop, "Failed", f'Failed to pull image "{MISSING_IMAGE}": {failure}')
    with pytest.raises(ApiError, match="is waiting to start"):
        await shop.logs(pod)


async def test_missing_inputs_hold_a_pod_until_they_exist(kube):
    reference = {"configMapKeyRef": {"name": "settings", "key": "mode"}}
    settings = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}}
    await kube.apply(settings)
    await kube.deploy("web", env=[{"name": "MODE", "valueFrom": reference}], wait=False)
    await kube.deploy("typo", command=["/app/server"], wait=False)
    volumes = [{"name": "tls", "secret": {"secretName": "absent"}}]
    mounting = [running("true")[0] | {"volumeMounts": [{"name": "tls", "mountPath": "/tls"}]}]
    await kube.apply(job("mount", {"containers": mounting, "volumes": volumes}))

    _, waiting = await pod_with(kube, "web", "CreateContainerConfigError")
    assert waiting["message"] == f"couldn't find key mode in ConfigMap {kube.namespace}/settings"
    await event(kube, "FailedMount", 'MountVolume.SetUp failed for volume "tls" : secret "absent" not found')
    _, ending = await pod_with(kube, "typo", "StartError")
    assert (ending["exitCode"], ending["startedAt"]) == (128, "1970-01-01T00:00:00Z")
    assert 'exec: "/app/server": stat /app/server: no such file or directory' in ending["message"]

    await kube.apply(settings | {"data": {"mode": "live"}})
    await kube.rolled_out("web")


async def test_probes_are_compared_with_the_port_that_listens(kube):
    script = "echo ok > /tmp/healthz; exec httpd -f -p 8080 -h /tmp"
    probe = {"httpGet": {"path": "/healthz", "port": 9090}, "periodSeconds": 1, "failureThreshold": 1}
    await kube.deploy("unready", script=script, readinessProbe=probe, wait=False)
    await kube.deploy("killed", script=script, livenessProbe=probe, wait=False)

    await event(kube, "Unhealthy", r'Readiness probe failed: Get "http://.*:9090/healthz": .* refused')
    assert "readyReplicas" not in (await kube.get("Deployment", "unready"))["status"]
    await event(kube, "Killing", "Container killed failed liveness probe, will be restarted")
    assert (await pod_with(kube, "killed", "Error"))[1]["exitCode"] == 137


async def test_jobs_end_and_kubectl_reads_their_logs(kube, kubeconfig):
    script = """N=two; echo one; if [ "$N" = two ]; then echo "$N" '$N' ${UNSET:-three}; else echo no; fi"""
    await kube.apply(job("good", {"initContainers": running("true", "setup"), "containers": running(script)}))
    await kube.apply(job("bad", {"initContainers": running("exit 3", "setup"), "containers": running(":")}))
    await job_ends(kube, "good", "Complete")
    await job_ends(kube, "bad", "Failed")
    assert (await pod_with(kube, "bad", "Error", "initContainerStatuses"))[1]["exitCode"] == 3

    options = ["--kubeconfig", kubeconfig, "-n", kube.namespace, "--tail=1", "--timestamps", "--since=1h"]
    kubectl = await asyncio.create_subprocess_exec(
        program("kubectl"), "logs", "job/good", *options, stdout=asyncio.subprocess.PIPE
    )
    output, _ = await kubectl.communicate()
    assert re.fullmatch(r"\d{4}-\S+\.\d{9}Z two \$N three\n", output.decode())


@pytest.mark.disruptive
async def test_pods_outlast_a_restart_of_the_api_server(kube, restart_api_server):
    await kube.deploy("web")
    [before] = await kube.list("Pod")
    await restart_api_server()
    await kube.patch("Deployment", "web", {"spec": {"replicas": 2}})
    await kube.rolled_out("web")
    assert (await kube.get("Pod", before["metadata"]["name"]))["status"] == before["status"]
