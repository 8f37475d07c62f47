"""The main job: ask in Slack, see the diff, approve with a button, watch it roll out."""

import pytest

from tests.support.model import call
from tests.support.team import change_id
from tests.support.waiting import eventually

pytestmark = pytest.mark.journey


async def test_a_request_in_plain_words_becomes_a_healthy_rollout(team):
    await team.kube.deploy("checkout", replicas=2)
    where = {"name": "checkout", "namespace": team.kube.namespace}
    patch = {
        "spec": {"template": {"spec": {"containers": [{"name": "checkout", "image": "lab.test/app:1.1"}]}}}
    }
    team.model.script(
        call("get_deployment", **where),
        call("patch_deployment", **where, patch=patch, reason="Release 1.1"),
        "checkout now runs 1.1.",
    )
    team.bot.settings["clusterName"] = "staging-eu"
    await team.start(with_model=True)

    card = await team.proposes("move checkout to 1.1")

    assert card.buttons == ["Approve", "Reject", "Revise"]
    assert team.chat.approver in card.pinged
    for fact in ("staging-eu", team.kube.namespace, team.chat.asker, "Release 1.1"):
        assert fact in card.text
    changed = [line.split() for line in card.text.splitlines() if line[:1] in ("+", "-")]
    assert changed == [["-", "image:", "lab.test/app:1.0"], ["+", "image:", "lab.test/app:1.1"]]
    assert "REVISION" in team.model.requests[1]["messages"][-1]["content"]
    assert (await team.container())["image"] == "lab.test/app:1.0"

    done = await team.approves(card)

    assert done.ref == card.ref and done.buttons == ["Undo"]
    assert "Approved by" in done.text and team.chat.approver in done.text
    assert (await team.container())["image"] == "lab.test/app:1.1"
    assert await team.writes() == [change_id(card)]
    annotations = (await team.kube.get("deployment", "checkout"))["metadata"]["annotations"]
    assert "Release 1.1" in annotations["kubernetes.io/change-cause"]
    events = [event for event in await team.kube.list("events") if event["reason"] == "ChangeApplied"]
    assert len(events) == 1 and team.chat.approver in events[0]["message"]
    await team.sees(card.thread, "checkout now runs 1.1.")
    assert "is healthy" in team.model.requests[-1]["messages"][-1]["content"]


async def test_a_missing_image_is_named_as_the_cause_and_undone_by_the_button(team):
    await team.kube.deploy("checkout")
    await team.start()
    card = await team.proposes("set image checkout lab.test/app:9.9")

    failed = await team.approves(card, "Applied, but unhealthy")

    assert "lab.test/app:9.9" in failed.text.split("Cluster")[0]
    await team.chat.click(failed, "Undo")
    await team.approves(await team.sees(card.thread, "Undo change", button="Approve"))
    assert (await team.container())["image"] == "lab.test/app:1.0"


async def test_a_crash_after_the_rollout_is_reported_with_its_log(team):
    script = '[ -n "$DB_HOST" ] || { echo "fatal: DB_HOST is empty"; exit 1; }; sleep 9999'
    await team.kube.deploy("checkout", env={"DB_HOST": "db"}, script=script)
    team.bot.settings["changes"]["settleSeconds"] = 3
    await team.start()

    failed = await team.approves(await team.proposes("set env checkout DB_HOST-"), "Applied, but unhealthy")

    assert "DB_HOST is empty" in failed.text


async def test_a_deleted_pod_is_replaced(team):
    await team.kube.deploy("checkout")
    (pod,) = await team.kube.list("pods")
    await team.start()

    card = await team.proposes(f"kubectl delete pod {pod['metadata']['name']}")
    assert "cannot be undone" in card.text
    assert "deletionTimestamp" not in (await team.kube.get("pod", pod["metadata"]["name"]))["metadata"]
    done = await team.approves(card, "Applied")

    async def gone():
        return await team.kube.get("pod", pod["metadata"]["name"]) is None

    await eventually(gone)
    assert done.buttons == []
