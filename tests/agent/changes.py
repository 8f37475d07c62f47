"""Steps that the tests of planning and applying share. Each takes the `desk` fixture."""

import json
import shlex

from tests.support.model import call
from tests.support.waiting import eventually


def format_patch(target, patch, patch_type="strategic"):
    return f"patch {target} --type {patch_type} -p {shlex.quote(json.dumps(patch))}"


def build_pod_patch(**pod_spec):
    return {"spec": {"template": {"spec": pod_spec}}}


def build_stateful_set(name, replicas, *, container=None, **spec):
    labels = {"app": name}
    container = {"name": "app", "image": "lab.test/app:1.0"} | (container or {})
    pod_spec = {"terminationGracePeriodSeconds": 1, "containers": [container]}
    template = {"metadata": {"labels": labels}, "spec": pod_spec}
    spec |= {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": name}, "spec": spec}


def build_autoscaler(kind, name, min_replicas, max_replicas):
    target = {"apiVersion": "apps/v1", "kind": kind, "name": name}
    return {
        "apiVersion": "autoscaling/v2",
        "kind": "HorizontalPodAutoscaler",
        "metadata": {"name": name},
        "spec": {"scaleTargetRef": target, "minReplicas": min_replicas, "maxReplicas": max_replicas},
    }


async def get_warnings(desk, command):
    """Propose `command`, and return the warnings on its card as one text."""
    reply = await desk.say(command)
    assert desk.changes, reply
    return "\n".join(desk.changes[0].steps[0].warnings)


def script_creations(desk, *manifests):
    """Make the model answer each request by creating the next of `manifests`. Call it before `desk.say`."""
    edits = [
        {"action": "create", "kind": m["kind"], "name": m["metadata"]["name"], "body": m} for m in manifests
    ]
    desk.use_model(*(call("change_objects", edits=[edit]) for edit in edits))


async def approve_change(desk):
    """Approve the last proposal, and return it once it is written or abandoned. Its rollout may be unfinished."""
    app, change_id = desk.bot.app, desk.changes[0].id
    await app.decisions.approve(desk.session.origin, change_id)

    async def get_finished_change():
        await app.changes.reconcile()
        change = await app.changes.get(change_id)
        return change.status != "approved" and change

    return await eventually(get_finished_change)


async def apply_command(desk, command):
    reply = await desk.say(command)
    assert desk.changes, reply
    change = await approve_change(desk)
    assert all(step.written for step in change.steps), change.detail
    return change
