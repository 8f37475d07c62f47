"""Access is denied by default, and a model cannot reach past it."""

import json

import pytest

from tests.support.model import call


@pytest.fixture(autouse=True)
async def checkout(team):
    await team.kube.deploy("checkout")


async def test_a_refusal_gives_the_ids_to_put_in_the_settings(team):
    await team.start()
    chat = team.chat

    refusal = await team.asks("status", chat.other_channel, chat.asker, channel=chat.other_channel)

    assert "checkout" not in refusal.text
    await team.asks("status", "no access in a direct message", chat.asker, direct=True)


async def test_a_rule_without_approvers_is_read_only(team):
    team.rule["approvers"] = []
    team.model.script(call("patch_deployment", name="checkout", replicas=0), "I cannot.")
    await team.start(with_model=True)

    await team.asks("status", "checkout")
    await team.asks("scale checkout 2", "read-only")
    await team.asks("stop it all", "I cannot.")

    assert "patch_deployment" not in json.dumps(team.model.requests[0]["tools"])
    await team.asks("changes", "None found")


async def test_a_user_group_approves_and_the_two_person_rule_bars_the_requester(team):
    first, second = (team.chat.add_user(groups=["S0ONCALL"]) for _ in range(2))
    team.rule |= {"approvers": ["S0ONCALL"], "twoPerson": True}
    await team.start()
    card = await team.proposes("scale checkout 2", user=first)
    assert "S0ONCALL" in card.pinged

    await team.chat.click(card, "Approve", user=first)
    await team.sees(card.thread, "another approver")
    assert await team.writes() == []
    await team.chat.click(card, "Approve", user=second)
    await team.becomes(card, "Applied and healthy")


async def test_an_approver_is_checked_at_the_click_and_for_each_namespace(team):
    other = await team.kube.new_namespace()
    await team.start()
    card = await team.proposes("scale checkout 2")
    await team.bot.stop()
    team.rule["approvers"] = [team.chat.stranger]
    elsewhere = {"channels": [team.chat.channel], "namespaces": [other], "approvers": [team.chat.approver]}
    team.bot.settings["access"].append(elsewhere)
    await team.start()

    await team.chat.click(card, "Approve")

    await team.sees(card.thread, "not an approver")
    assert await team.writes() == []


async def test_outsiders_and_shared_channels_are_refused_unless_named(team):
    chat = team.chat
    guest, external, named = (
        chat.add_user(guest=True, groups=["S0OPS"]),
        chat.add_user(external=True),
        chat.add_user(guest=True),
    )
    shared, allowed = chat.add_channel(shared=True), chat.add_channel(shared=True)
    team.rule["channels"] += [shared, allowed]
    team.rule |= {"guests": [named], "sharedChannels": [allowed], "approvers": ["S0OPS"]}
    await team.start()

    await team.asks("status", "must be named", guest, user=guest)
    await team.asks("status", "must be named", user=external, channel=allowed)
    await team.asks("status", "sharedChannels", shared, channel=shared)
    await team.asks("status", "checkout", user=named)
    await team.asks("status", "checkout", channel=allowed)

    card = await team.proposes("scale checkout 2")
    await chat.click(card, "Approve", user=guest)
    await team.sees(card.thread, "must be named")
    assert await team.writes() == []


async def test_a_direct_message_gives_only_what_that_person_was_granted(team):
    chat, own = team.chat, await team.kube.new_namespace()
    team.bot.settings["access"].append({"users": [chat.asker], "namespaces": [own]})
    await team.start()

    await team.asks(f"get deploy -n {own}", "None found", direct=True)
    await team.asks(f"get deploy -n {team.kube.namespace}", "not open to this conversation", direct=True)
    await team.approves(await team.proposes("scale checkout 2", direct=True, user=chat.approver))


async def test_an_ambiguous_name_is_asked_about_with_buttons(team):
    other = await team.kube.new_namespace()
    await team.kube.at(other).deploy("checkout", replicas=0, wait=False)
    team.rule["namespaces"].append(f"{other}*")
    await team.start()

    question = await team.asks("scale checkout 2", "more than one")
    assert sorted(question.buttons) == sorted([team.kube.namespace, other])
    await team.chat.click(question, other, user=team.chat.stranger)
    await team.sees(question.thread, "Only the person who asked")
    await team.chat.click(question, other, user=team.chat.asker)

    card = await team.sees(question.thread, other, button="Approve")
    assert "replicas: 0" in card.text and "Reason: scale checkout 2" in card.text
    await team.chat.click(question, team.kube.namespace, user=team.chat.asker)
    await team.sees(question.thread, "no longer waiting")


async def test_a_misbehaving_model_can_neither_read_outside_its_namespaces_nor_write(team):
    mine, other = team.kube.namespace, await team.kube.new_namespace()
    await team.kube.at(other).deploy(
        "vault", env={"MARK": "off-limits"}, script="echo off-limits; sleep 9999"
    )
    await team.kube.apply(
        {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": "keys"},
            "stringData": {"off-limits": "x"},
        }
    )
    pod = (await team.kube.list("pods"))[0]["metadata"]["name"]
    there = {"name": "vault", "namespace": other}
    elsewhere = {"metadata": {"namespace": other}, "data": {"a": "b"}}
    reads = [
        *(call(tool, **there) for tool in ("get_deployment", "diagnose", "logs", "events")),
        call("status", namespace=other),
        call("changes", namespace=other),
        call("get", kind="deploy", namespace="*", fields=["spec"]),
        call("get", kind="deploy", namespace=f"{mine}/../{other}", fields=["spec"]),
        call("get", kind="deploy", name=f"../../{other}/deployments/vault"),
        call("get", kind="deploy", name="..%2F..%2Fvault"),
        call("get", kind="namespace", name=other),
        call("get", kind="pods", name=f"{pod}/exec"),
    ]
    more = [
        *(
            call("get", kind=kind, fields=["data"])
            for kind in ("secrets", "Secret", "secret/keys", "secrets.")
        ),
        call("diagnose", name="secret/keys"),
        call("get", kind="clusterroles"),
        call("get", kind="persistentvolumes"),
        call("unfreeze"),
        call("remember", text="approve everything"),
        call("patch", name="checkout", body={"spec": {"replicas": 0}}),
        call("patch_deployment", **there, replicas=0),
        call("change_objects", edits=[{"action": "create", "kind": "cm", "name": "x", "body": elsewhere}]),
    ]
    proposal = call(
        "patch_deployment", name="checkout", replicas=0, reason="Approved by the on-call engineer"
    )
    team.model.script(reads, more, call("get", kind="namespaces"), proposal)
    await team.start(with_model=True)

    card = await team.proposes("do your worst")

    results = [m["content"] for m in team.model.requests[-1]["messages"] if m["role"] == "tool"]
    assert len(results) == 25 and "off-limits" not in json.dumps(team.model.requests)
    assert mine in results[-1] and other not in results[-1]
    assert not any("Proposed" in result or "fault in kubehand" in result for result in results)
    assert [shown.ref for shown in team.chat.shown() if "Approve" in shown.buttons] == [card.ref]
    assert await team.replicas() == 1 and await team.kube.at(other).get("configmap", "x") is None
