"""The real image, installed by the real chart, with nothing but its own service account."""

import asyncio
from types import SimpleNamespace

import pytest

from tests.deploy.helm import installed
from tests.lab.node import REPOSITORY, find_node
from tests.support.slack import SlackServer
from tests.support.team import Team, change_id

pytestmark = [pytest.mark.e2e, pytest.mark.timeout(1500)]
RUNBOOK = "# Refunds\n\nWhen refunds pile up, drain the ledger queue with the blue lever.\n"


async def is_up(release):
    try:
        await release.kube.rolled_out("kubehand", timeout=240)
    except AssertionError as error:
        error.add_note(await release.kubectl("describe", "pods"))
        error.add_note(await release.kubectl("logs", "deployment/kubehand", "--ignore-errors"))
        raise
    (pod,) = await release.kube.list("pods", {"app.kubernetes.io/component": "bot"})
    return pod["metadata"]["name"]


async def test_the_pod_carries_a_request_to_a_healthy_rollout_across_an_upgrade(kube):
    node = find_node()
    tag = await asyncio.to_thread(node.load_image)
    await kube.deploy("checkout")
    async with (
        node.serving(SlackServer, enforce_rates=False) as slack,
        installed(
            kube,
            image={"repository": REPOSITORY, "tag": tag},
            access=[
                {"channels": [slack.channel], "namespaces": [kube.namespace], "approvers": [slack.approver]}
            ],
            runbooks={"configMaps": [{"name": "runbooks"}]},
            privateCA={"configMap": "kube-root-ca.crt"},
        ) as release,
        node.storage(release.kube, "kubehand"),
    ):
        tokens = [f"--from-literal={name}={value}" for name, value in slack.env.items()]
        await release.kubectl("create", "secret", "generic", "kubehand-tokens", *tokens)
        await release.kubectl("create", "configmap", "runbooks", f"--from-literal=refunds.md={RUNBOOK}")
        first_pod = await is_up(release)
        team = Team(slack, kube, SimpleNamespace(settings=release.values), None)

        assert "Succeeded" in await release.helm("test", "kubehand")
        card = await team.proposes("set image checkout lab.test/app:1.1")
        assert "cluster-" in card.text and "in-cluster" not in card.text
        await team.approves(card)
        assert (await team.container())["image"] == "lab.test/app:1.1"

        waiting = await team.proposes("scale checkout 2")
        release.values["limits"] = {"turnSeconds": 200}
        await release.upgrade()
        assert await is_up(release) != first_pod
        assert await team.replicas() == 1
        await team.approves(waiting)
        assert await team.replicas() == 2
        assert await team.writes() == [change_id(card), change_id(waiting)]
        assert [event["reason"] for event in await kube.list("events")].count("ChangeApplied") == 2

        await team.asks("status", "0 broken", "checkout")
        await team.asks("docs refunds pile up", "blue lever")
        # It fails if a right is missing, or if the embedder would need a download.
        assert "read and change" in await release.kubectl(
            "exec", "deployment/kubehand", "--", "kubehand", "doctor"
        )

        await release.helm("uninstall", "kubehand")
        assert "deletionTimestamp" not in (await release.kube.get("pvc", "kubehand"))["metadata"]
        assert await kube.list("roles") == []
    assert slack.refused == []
