"""What was approved is what is applied."""

import json

import pytest

from tests.support.model import call
from tests.support.waiting import eventually


def container(**fields):
    return {"spec": {"template": {"spec": {"containers": [{"name": "checkout", **fields}]}}}}


@pytest.mark.journey
async def test_a_colleagues_edit_of_the_same_field_makes_it_stale_and_a_fresh_card_is_offered(team):
    await team.kube.deploy("checkout")
    await team.start()
    card = await team.proposes("set image checkout lab.test/app:1.1")
    await team.kube.patch("deployment", "checkout", container(image="lab.test/app:2.0"))

    stale = await team.approves(card, "Stale")

    assert stale.buttons == [] and await team.writes() == []
    assert (await team.container())["image"] == "lab.test/app:2.0"
    await team.approves(await team.sees(card.thread, "lab.test/app:2.0", button="Approve"))
    assert (await team.container())["image"] == "lab.test/app:1.1"


async def test_a_recreated_object_makes_it_stale(team):
    await team.kube.deploy("checkout")
    await team.start()
    card = await team.proposes("scale checkout 2")
    await team.kube.delete("deployment", "checkout")
    await team.kube.deploy("checkout", wait=False)

    assert "created again" in (await team.approves(card, "Stale")).text
    assert await team.replicas() == 1


@pytest.mark.journey
async def test_pod_churn_and_unrelated_edits_do_not_and_are_kept(team):
    await team.kube.deploy("checkout", env={"MODE": "a"})
    await team.start()
    card = await team.proposes("set env checkout LEVEL=debug")
    await team.kube.delete("pod", (await team.kube.list("pods"))[0]["metadata"]["name"])
    colleague = container(image="lab.test/app:1.1", env=[{"name": "OTHER", "value": "x"}])
    await team.kube.patch("deployment", "checkout", colleague | {"metadata": {"annotations": {"note": "hi"}}})

    await team.approves(card)

    now = await team.container()
    assert now["image"] == "lab.test/app:1.1"
    assert {variable["name"] for variable in now["env"]} == {"MODE", "LEVEL", "OTHER"}


async def test_an_edit_hidden_by_the_mask_still_makes_it_stale_and_undo_restores_it_unseen(team):
    first, second = "first-Zq81kdLw93mx", "second-Hv27pqRt55nc"
    await team.kube.deploy("checkout", env={"DB_PASSWORD": first})
    await team.start()
    card = await team.proposes("set env checkout DB_PASSWORD-")
    await team.kube.patch("deployment", "checkout", container(env=[{"name": "DB_PASSWORD", "value": second}]))
    await team.approves(card, "Stale")

    done = await team.approves(await team.sees(card.thread, button="Approve", skip=[card]))
    assert "env" not in await team.container()
    await team.chat.click(done, "Undo")
    await team.approves(await team.sees(card.thread, "Undo change", button="Approve"))

    assert (await team.container())["env"] == [{"name": "DB_PASSWORD", "value": second}]
    everything = team.bot.stored() + json.dumps([shown.raw for shown in team.chat.shown()]).encode()
    assert first.encode() not in everything and second.encode() not in everything


async def test_undo_restores_only_its_own_fields_and_says_when_they_moved(team):
    await team.kube.deploy("checkout")
    await team.start()
    done = await team.approves(await team.proposes("set image checkout lab.test/app:1.1"))
    await team.kube.patch(
        "deployment", "checkout", container(image="lab.test/app:2.0", env=[{"name": "A", "value": "1"}])
    )

    undo = await team.proposes("undo", thread=done.thread)
    assert "was edited after that change" in undo.text
    await team.approves(undo)

    now = await team.container()
    assert (now["image"], now["env"]) == ("lab.test/app:1.0", [{"name": "A", "value": "1"}])


async def test_a_plan_has_one_approval_a_result_for_each_and_is_not_begun_if_any_part_is_stale(team):
    await team.kube.deploy("checkout")
    service = {"spec": {"type": "NodePort", "selector": {"app": "checkout"}, "ports": [{"port": 80}]}}
    job = {"spec": {"template": {"spec": {"restartPolicy": "Never", "containers": [
        {"name": "seed", "image": "lab.test/app:1.0", "command": ["sh", "-c", "echo seeded"]}]}}}}  # fmt: skip
    edits = [
        {"action": "create", "kind": "configmap", "name": "flags", "body": {"data": {"beta": "on"}}},
        {"action": "create", "kind": "service", "name": "checkout", "body": service},
        {"action": "create", "kind": "job", "name": "seed", "body": job},
        {"action": "patch", "kind": "deployment", "name": "checkout", "body": {"spec": {"replicas": 2}}},
    ]
    team.model.script(call("change_objects", edits=edits, reason="Open the beta"))
    await team.start(with_model=True)
    card = await team.proposes("open the beta")
    await team.kube.patch("deployment", "checkout", {"spec": {"replicas": 3}})

    await team.approves(card, "Stale")
    assert await team.kube.get("configmap", "flags") is None

    done = await team.approves(await team.sees(card.thread, button="Approve", skip=[card]), "Applied")
    for outcome in ("configmap/flags: not verified", "job/seed: done", "deployment/checkout: done"):
        assert outcome in done.text.replace("`", "")
    assert (await team.kube.get("configmap", "flags"))["data"] == {"beta": "on"}
    assert (await team.kube.get("service", "checkout"))["spec"]["ports"][0]["nodePort"]
    assert await team.replicas() == 2


async def test_rollback_returns_the_whole_template_and_a_scale_relabels_no_revision(team):
    await team.kube.deploy("checkout")
    await team.kube.patch(
        "deployment", "checkout", container(image="lab.test/app:1.1", env=[{"name": "A", "value": "1"}])
    )
    await team.kube.rolled_out("checkout")
    await team.start()

    await team.approves(await team.proposes("kubectl rollout undo deploy/checkout"))
    await team.approves(await team.proposes("scale checkout 2"))

    now = await team.container()
    assert now["image"] == "lab.test/app:1.0" and "env" not in now
    history = await team.asks("history checkout", "REVISION")
    assert "rollout undo" in history.text and "scale" not in history.text


async def test_a_diff_too_large_for_a_card_is_attached_whole(team):
    await team.kube.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "routes"}})
    lines = [f"route /page/{number} -> backend-{number}" for number in range(1500)]
    edit = {
        "action": "patch",
        "kind": "cm",
        "name": "routes",
        "body": {"data": {"routes.conf": "\n".join(lines)}},
    }
    team.model.script(call("change_objects", edits=[edit]))
    await team.start(with_model=True)

    card = await team.proposes("add the routes")

    (attached,) = await eventually(lambda: [shown for shown in team.chat.shown(card.thread) if shown.file])
    assert attached.text in card.text
    assert all(f"+     {line}\n" in attached.file.decode() + "\n" for line in lines)
