"""`delete pod` is an eviction, so a PodDisruptionBudget applies."""

import pytest

from tests.agent.changes import apply_command, approve_change, get_warnings
from tests.support.waiting import eventually


@pytest.fixture
async def pod_name(kube):
    await kube.deploy("checkout", replicas=2)
    return (await kube.list("pods"))[0]["metadata"]["name"]


async def create_budget(kube, name, min_available):
    spec = {"minAvailable": min_available, "selector": {"matchLabels": {"app": "checkout"}}}
    await kube.apply(
        {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": name}, "spec": spec}
    )

    async def is_observed():
        return (await kube.get("pdb", name))["status"]["currentHealthy"] == 2

    await eventually(is_observed)


async def is_running(kube, pod_name):
    pod = await kube.get("pod", pod_name)
    return pod is not None and "deletionTimestamp" not in pod["metadata"]


async def test_a_pod_that_its_budget_needs_is_refused_at_once(desk, kube, pod_name):
    await create_budget(kube, "quorum", 2)

    reply = await desk.say(f"delete pod/{pod_name}")

    assert "PodDisruptionBudget `quorum` needs 2 healthy pods and has 2" in reply and not desk.changes


async def test_a_pod_with_two_budgets_is_refused_and_both_are_named(desk, kube, pod_name):
    for name in ("first", "second"):
        await create_budget(kube, name, 1)

    reply = await desk.say(f"delete pod/{pod_name}")

    assert "`first`" in reply and "`second`" in reply and not desk.changes


async def test_a_budget_created_while_the_card_waits_stops_the_eviction(desk, kube, pod_name):
    await get_warnings(desk, f"delete pod/{pod_name}")
    await create_budget(kube, "quorum", 2)

    change = await approve_change(desk)

    assert change.status == "stale" and "`quorum`" in change.detail
    assert await is_running(kube, pod_name)


async def test_a_pod_within_its_budget_is_evicted_without_the_delete_permission(desk, kube, pod_name):
    await create_budget(kube, "quorum", 1)
    rules = [
        {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]},
        {"apiGroups": [""], "resources": ["pods/eviction"], "verbs": ["create"]},
    ]
    desk.bot.env["KUBECONFIG"] = str(await kube.kubeconfig_for(rules))

    await apply_command(desk, f"delete pod/{pod_name}")

    assert not await is_running(kube, pod_name)


async def test_doctor_reports_the_missing_eviction_permission(desk, kube):
    rule = {"apiGroups": [""], "resources": ["pods"], "verbs": ["get", "list", "delete"]}
    desk.bot.env["KUBECONFIG"] = str(await kube.kubeconfig_for([rule]))

    exit_code, output, _ = await desk.bot.cli("doctor")

    assert exit_code == 1 and "create pods/eviction" in output
