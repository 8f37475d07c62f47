"""Many failures make few messages."""

import asyncio
import time
from dataclasses import replace

import pytest

from tests.incidents.staging import load, stage
from tests.support.programs import program


async def test_problems_past_the_cap_share_a_digest_that_lists_them_all(on_call, team):
    on_call.settings["maxCards"] = 2
    names = [f"app-{number:02}" for number in range(13)]
    for name in names:
        await on_call.stuck(name)
    await team.start()

    digest = await on_call.card("Digest: 11 of 11 still failing")

    await team.chat.click(digest, "List all")
    listing = await team.sees(digest.thread, "deployment/app-", skip=[digest])
    everything = "\n".join(shown.text for shown in [*on_call.cards("Incident:"), listing])
    assert len(on_call.cards()) == 3 and all(name in everything for name in names)


async def test_workloads_on_a_dead_node_share_a_card(on_call, team):
    node = f"dead-{team.kube.namespace}"
    await team.kube.apply(
        {"apiVersion": "v1", "kind": "Node", "metadata": {"name": node}, "spec": {"unschedulable": True}}
    )
    try:
        for name in ("cart", "search", "mail"):
            await on_call.stuck(name, pod={"nodeName": node, "tolerations": [{"operator": "Exists"}]})
        await team.start()

        await on_call.card(f"3 workloads on node/{node}", "NotReady", "cart", "search", "mail")
        assert len(on_call.cards()) == 1
    finally:
        await team.kube.delete("node", node)


@pytest.mark.e2e
@pytest.mark.timeout(600)
async def test_200_failures_make_at_most_ten_messages_and_none_is_dropped(on_call, team):
    on_call.settings["graceSeconds"] = 3
    for number in range(200):
        await on_call.stuck(f"app-{number}", pod={"schedulerName": "nobody"})
    await team.start()
    await on_call.card("Digest")

    await team.asks("status", "broken")
    assert len(await on_call.problems()) < 200, "the question waited for the flood"

    await on_call.card("Digest: 195 of 195 still failing", timeout=300)
    assert len({problem.subject for problem in await on_call.problems()}) == 200
    assert len(on_call.cards()) == 6 and len(team.chat.shown()) <= 10


@pytest.mark.e2e
@pytest.mark.timeout(900)
async def test_the_healthy_cases_open_nothing(on_call, team, kubeconfig):
    # In namespaces of its own, because the diagnosis test stages the same cases.
    healthy = [replace(i, namespace=f"{team.kube.namespace}-{i.namespace}") for i in load() if i.healthy]
    team.rule["namespaces"] += [incident.namespace for incident in healthy]
    del team.bot.settings["incidents"]  # Their troubles pass within the usual grace period.
    await team.start()

    async with stage(kubeconfig, program("kubectl")) as staging:
        await asyncio.gather(*map(staging.settle, healthy))
        started = time.monotonic()
        await on_call.stuck("marker")
        marker = await on_call.card("deployment/marker", timeout=180)

    assert healthy and on_call.cards() == [marker] and time.monotonic() - started >= 60
