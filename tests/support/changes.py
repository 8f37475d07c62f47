"""Applies edits through the bot's own change service, and builds the manifests that verdict tests need."""

import uuid

from agent.changes.model import UNDER_WAY, Create, Delete, Patch, Request
from agent.cluster.scope import Scope
from bot.handlers.terminal.session import local_origin
from tests.support.waiting import eventually

MISSING_IMAGE = "lab.test/app:9.9"
IDLE_SCRIPT = "sleep 9999"


class ChangeDriver:
    """Proposes and approves as the terminal's user, in the namespace of `kube`."""

    def __init__(self, bot, kube):
        self.bot, self.kube = bot, kube

    def build_patch(self, kind, name, patch):
        return Patch(kind=kind, name=name, namespace=self.kube.namespace, patch=patch)

    def build_container_patch(self, name, kind="deployment", **fields):
        template = {"spec": {"containers": [{"name": name, **fields}]}}
        return self.build_patch(kind, name, {"spec": {"template": template}})

    def build_creation(self, manifest):
        name = manifest["metadata"]["name"]
        return Create(kind=manifest["kind"], name=name, namespace=self.kube.namespace, manifest=manifest)

    def build_deletion(self, kind, name):
        return Delete(kind=kind, name=name, namespace=self.kube.namespace)

    async def approve_edits(self, *edits):
        origin, changes = local_origin(), self.bot.app.changes
        request = Request(
            origin=origin, place=origin, scope=Scope(namespaces=(self.kube.namespace,)), reason="Test"
        )
        return await changes.approve(await changes.propose(uuid.uuid4().hex, request, list(edits)), origin)

    async def wait_for_change(self, change, predicate, timeout=150):
        async def get_matching_change():
            current = await self.bot.app.changes.get(change.id)
            assert predicate(current), current.summary()
            return current

        return await eventually(get_matching_change, timeout)

    async def assert_verdict(self, expected_status, *edits, containing=""):
        """Apply `edits` as one change, and return it once it has the verdict `expected_status`."""
        change = await self.approve_edits(*edits)
        change = await self.wait_for_change(change, lambda current: current.status not in UNDER_WAY)
        assert change.status == expected_status and containing in change.summary(), change.summary()
        return change


def build_command(script):
    return ["sh", "-c", script]


def build_pod_template(name, script=IDLE_SCRIPT, **spec_fields):
    container = {"name": name, "image": "lab.test/app:1.0", "command": build_command(script)}
    spec = {"terminationGracePeriodSeconds": 1, "containers": [container], **spec_fields}
    return {"metadata": {"labels": {"app": name}}, "spec": spec}


def build_manifest(api_version, kind, name, **spec):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec}


def build_workload(kind, name, script=IDLE_SCRIPT, **spec):
    selector, template = {"matchLabels": {"app": name}}, build_pod_template(name, script)
    return build_manifest("apps/v1", kind, name, selector=selector, template=template, **spec)


def build_service(name, target_port=8080):
    ports = [{"port": 80, "targetPort": target_port}]
    return build_manifest("v1", "Service", name, selector={"app": name}, ports=ports)


def build_autoscaler(name, target_name=None, **spec):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": target_name or name}
    return build_manifest(
        "autoscaling/v2", "HorizontalPodAutoscaler", name, scaleTargetRef=target, maxReplicas=3, **spec
    )


def build_config_map(name, **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


async def wait_for_ready_pods(kube, name, count=1):
    """Return the pods labelled `app=name`, once `count` of them are ready."""

    async def list_ready_pods():
        pods = await kube.list("pods", {"app": name})
        ready = [pod for pod in pods if any(s["ready"] for s in pod["status"].get("containerStatuses", []))]
        assert len(ready) == count, [pod["status"] for pod in pods]
        return ready

    return await eventually(list_ready_pods, 90)


async def wait_for_pod_status(kube, name, text):
    async def has_status():
        return text in str([pod["status"] for pod in await kube.list("pods", {"app": name})])

    await eventually(has_status, 90)
