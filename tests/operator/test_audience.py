"""A card shows a channel only what its rules let it read, whatever an annotation says."""

from bot.operator import watcher
from bot.operator.checks import operator_checks

SECRET = "ghp_" + "a1B2c3D4e5" * 4


async def test_annotations_mute_route_and_name_an_owner_but_never_widen_access(on_call, team):
    chat, namespace = team.chat, team.kube.namespace
    elsewhere = chat.add_channel()
    team.bot.settings["access"] += [
        {"channels": [chat.other_channel], "namespaces": [namespace], "language": "zh"},
        {"channels": [elsewhere], "namespaces": ["another"]},
    ]
    await team.kube.patch(
        "namespace", namespace, {"metadata": {"annotations": {"kubehand.io/owner": chat.approver}}}
    )
    await team.start()

    await on_call.stuck("quiet", mute="true")
    await on_call.stuck("routed", channel=chat.other_channel)
    await on_call.stuck(
        "greedy", channel=elsewhere, owner=f"<!channel> {SECRET}", runbook="https://wiki.test/greedy"
    )
    await on_call.stuck("nosy", owner=chat.stranger)

    routed = await on_call.card("故障: deployment/routed", channel=chat.other_channel)
    assert routed.pinged == [] and "确认" in routed.buttons
    greedy = await on_call.card("deployment/greedy", "wiki.test/greedy", channel=chat.channel)
    assert greedy.pinged == [] and SECRET not in greedy.text
    assert (await on_call.card("deployment/nosy", chat.stranger)).pinged == []
    assert (await on_call.caught_up()).pinged == [chat.approver]
    assert len(on_call.cards()) == 4 and not on_call.cards("quiet")
    assert SECRET.encode() not in team.bot.stored()

    for name in ("quiet", "routed"):
        await team.kube.delete("deployment", name)
    await on_call.card("已删除", "deployment/routed", channel=chat.other_channel)
    assert len(on_call.cards()) == 4


async def test_a_dependency_is_followed_only_where_the_channel_may_look(on_call, team):
    chat, backend = team.chat, team.kube.at(await team.kube.new_namespace())
    both = [team.kube.namespace, backend.namespace]
    team.bot.settings["access"].append({"channels": [chat.other_channel], "namespaces": both, "watch": True})
    await on_call.stuck("ledger", kube=backend, pod={"nodeSelector": {"vault": "hidden-rack"}})
    await backend.apply(_service("ledger"))
    await _crashes_without(team.kube, f"ledger.{backend.namespace}.svc")

    await team.start()

    await on_call.card("deployment/web", "hidden-rack", channel=chat.other_channel)
    await on_call.card("deployment/web", channel=chat.channel)
    assert [card.text for card in on_call.cards(channel=chat.channel) if "hidden-rack" in card.text] == []


async def test_a_backend_and_the_workloads_that_need_it_share_a_card(on_call, team):
    await on_call.stuck("ledger")
    await team.kube.apply(_service("ledger"))
    await _crashes_without(team.kube, "ledger")

    await team.start()

    await on_call.card("Incident: deployment/ledger and 1 more", "deployment/web")
    assert len(on_call.cards()) == 1


async def test_a_channel_shared_with_outsiders_gets_no_card_unless_its_rule_allows_it(on_call, team):
    shared, allowed = team.chat.add_channel(shared=True), team.chat.add_channel(shared=True)
    rule = {"namespaces": [team.kube.namespace], "watch": True}
    team.bot.settings["access"][:0] = [
        rule | {"channels": [shared]},
        rule | {"channels": [allowed], "sharedChannels": [allowed]},
    ]
    await team.start()

    await on_call.stuck("batch")

    await on_call.card("deployment/batch", channel=allowed)
    await on_call.caught_up()
    assert on_call.cards(channel=shared) == []


async def test_a_pattern_watches_the_namespaces_that_match_and_no_others(on_call, team):
    prefix = f"{team.kube.namespace}-team"
    team.rule["namespaces"] = [f"{prefix}-*"]
    await team.start()

    await on_call.stuck("outside")
    await on_call.stuck("inside", kube=team.kube.at(await team.kube.new_namespace(prefix)))

    assert [await on_call.card("deployment/inside")] == on_call.cards()


async def test_a_role_in_one_namespace_is_enough_and_doctor_names_what_it_lacks(on_call, team):
    reading = {"apiGroups": ["", "apps"], "resources": ["*"], "verbs": ["get", "list", "watch"]}
    team.bot.env["KUBECONFIG"] = str(await team.kube.kubeconfig_for([reading]))
    await team.start()

    await on_call.stuck("batch")

    await on_call.card("Incident: deployment/batch")
    failed = [check.detail for check in await operator_checks(team.bot.app) if not check.ok]
    assert "watch jobs.batch" in failed[0] and "pods" not in failed[0]


async def test_an_incident_ends_as_unwatched_when_the_bot_loses_its_role(on_call, team, monkeypatch):
    monkeypatch.setattr(watcher, "_REFUSED_PAUSE", 0.1)
    on_call.settings["resyncSeconds"] = 1
    reading = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}
    kubeconfig = await team.kube.kubeconfig_for([reading])
    team.bot.env["KUBECONFIG"] = str(kubeconfig)
    await on_call.stuck("batch")
    await team.start()
    card = await on_call.card("Incident: deployment/batch")

    await team.kube.delete("rolebinding", kubeconfig.name)

    assert (await on_call.card("No longer watched: deployment/batch")).ref == card.ref


async def test_a_card_loses_its_content_when_the_channel_loses_its_namespace(on_call, team):
    await team.start()
    await on_call.stuck("batch")
    card = await on_call.card("deployment/batch")
    await team.bot.stop()

    team.rule["namespaces"] = ["another"]
    await team.start()

    assert "batch" not in (await on_call.card("No longer watched")).text
    await team.chat.click(card, "Acknowledge")
    await team.sees(card.thread, "not open to you")


def _service(name):
    spec = {"selector": {"app": name}, "ports": [{"port": 5432}]}
    return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec}


async def _crashes_without(kube, host):
    script = f'echo "fatal: dial tcp {host}:5432: connect: connection refused"; exit 1'
    await kube.deploy("web", env={"DATABASE": f"{host}:5432"}, script=script, wait=False)
