"""Which change `undo` means, what the undo of a creation does, and where no undo is offered."""

import pytest

from bot.cards.change import change_card
from bot.handlers.terminal.session import Session
from tests.agent.changes import apply_command, build_pod_patch, format_patch, script_creations
from tests.support.changes import build_config_map
from tests.support.model import call

CLAIM = {
    "apiVersion": "v1",
    "kind": "PersistentVolumeClaim",
    "metadata": {"name": "data"},
    "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
}


async def test_undo_in_a_thread_deletes_what_that_thread_created(desk, kube):
    await kube.deploy("checkout", replicas=0, wait=False)
    script_creations(desk, build_config_map("extra"))
    await apply_command(desk, "create an empty ConfigMap called extra")
    own_session, desk.session = desk.session, Session(desk.bot.app, kube.namespace)
    await apply_command(desk, "set env checkout MODE=fast")
    desk.session = own_session

    undo = await apply_command(desk, "undo")

    assert [(step.action, step.target) for step in undo.steps] == [("delete", "configmap/extra")]
    assert await kube.get("configmap", "extra") is None
    assert "no edit that can be undone" in await desk.say("undo")


async def test_undo_of_a_creation_spares_a_colleagues_object_of_the_same_name(desk, kube):
    script_creations(desk, build_config_map("extra"))
    await apply_command(desk, "create an empty ConfigMap called extra")
    await kube.delete("configmap", "extra")
    await kube.apply(build_config_map("extra", owner="colleague"))

    assert "was recreated since" in await desk.say("undo")
    assert desk.changes == []


async def test_the_creation_of_a_claim_has_no_undo(desk):
    desk.bot.settings["changes"]["writable"] = ["persistentvolumeclaims"]
    script_creations(desk, CLAIM)

    change = await apply_command(desk, "create a 1Gi claim called data")

    assert not change.undoable and "cannot be undone" in change.steps[0].warnings[-1]


async def test_a_creation_has_no_undo_if_the_account_may_not_delete(desk, kube):
    rule = {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "list", "create"]}
    desk.bot.env["KUBECONFIG"] = str(await kube.kubeconfig_for([rule]))
    script_creations(desk, build_config_map("extra"))

    assert "may not delete a ConfigMap" in await desk.say("create an empty ConfigMap called extra")


@pytest.mark.parametrize(
    ("target", "patch", "obstacle"),
    [
        ("configmap/flags", {"immutable": True}, "immutable"),
        ("deployment/agent", build_pod_patch(hostPID=False), "privilege"),
    ],
)
async def test_an_edit_whose_undo_would_be_refused_says_so_and_offers_none(
    desk, kube, target, patch, obstacle
):
    await kube.apply(build_config_map("flags", mode="fast"))
    await kube.deploy("agent", replicas=0, wait=False)
    await kube.patch("deployment", "agent", build_pod_patch(hostPID=True))

    change = await apply_command(desk, format_patch(target, patch))

    assert obstacle in change.steps[0].warnings[-1]
    assert "Undo" not in [button.label for button in change_card(change).buttons]


async def test_a_plain_message_never_becomes_the_reason(desk, kube):
    await kube.deploy("checkout", replicas=0, wait=False)
    desk.use_model(call("set_env", name="checkout", key="MODE", value="fast"))

    change = await apply_command(desk, "keep this quiet, Acme is leaving us: switch MODE of checkout to fast")

    assert change.reason == "set env checkout MODE fast"
    annotations = (await kube.get("deployment", "checkout"))["metadata"]["annotations"]
    assert "Acme" not in str(annotations) + str(await kube.list("events")) + await desk.say("changes")
