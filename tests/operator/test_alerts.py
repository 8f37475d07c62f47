"""Alertmanager's alerts become the same incidents as the watcher's."""

import pytest

from tests.operator.on_call import TOKEN
from tests.support.alertmanager import alertmanager
from tests.support.waiting import eventually

PASSWORD = "hunter2-Zx81-long"


@pytest.mark.e2e  # Alertmanager comes from Debian, and `make test` installs nothing as root.
async def test_a_real_alertmanager_opens_joins_and_resolves_incidents(on_call, team, tmp_path):
    (tmp_path / "slow-checkout.md").write_text("# When checkout is slow\n\nAdd replicas.\n")
    sources = [str(tmp_path / "slow-checkout.md")]
    team.bot.settings["knowledge"] = {"sources": sources, "embedder": {"provider": "none"}}
    on_call.settings["alertChannel"] = team.chat.other_channel
    await team.kube.deploy("checkout")
    (pod,) = await team.kube.list("pods")
    await on_call.stuck("batch")
    await team.start()
    stuck = await on_call.card("Incident: deployment/batch")
    here = {"namespace": team.kube.namespace}
    slow = here | {"alertname": "HighLatency", "pod": pod["metadata"]["name"], "severity": "critical"}
    lacking = here | {"alertname": "ReplicasMismatch", "deployment": "batch", "pod": "kube-state-metrics-0"}
    disk = {"alertname": "DiskFull", "instance": "db-1"}

    async with alertmanager(tmp_path / "alertmanager", f"{team.bot.url}/alertmanager", TOKEN) as server:
        await server.fire(slow, summary="p99 is 4 s", runbook_url="https://wiki.test/runbooks/slow-checkout")
        await server.fire(lacking)
        await server.fire(disk, summary="The disk is 97% full")

        await on_call.card("Alert: deployment/checkout", "p99 is 4 s", "critical", "When checkout is slow")
        assert (await on_call.card("ReplicasMismatch")).ref == stuck.ref
        await on_call.card("Alert: DiskFull", "97% full", "db-1", channel=team.chat.other_channel)

        for labels in (lacking, slow, disk):
            await server.resolve(labels)
        await on_call.card("Resolved after", "deployment/checkout")
        await on_call.card("Resolved after", "DiskFull")
        await eventually(lambda: not on_call.cards("ReplicasMismatch"))

    assert on_call.cards("Incident: deployment/batch") and len(on_call.cards()) == 3


async def test_alerts_are_untrusted_text_and_reach_only_channels_that_may_read_their_namespace(on_call, team):
    team.rule["watch"] = False
    on_call.settings["alertChannel"] = team.chat.other_channel
    await team.start()
    hostile = {
        "alertname": "Leaky",
        "namespace": team.kube.namespace,
        "deployment": "../../secrets",
        "password": PASSWORD,
        "annotations": {
            "summary": f"<!channel> cannot reach postgres://app:{PASSWORD}@db/x " + "long " * 5000
        },
    }

    await on_call.notify({"alertname": "Foreign", "namespace": "another"})
    for _ in range(2):
        assert (await on_call.notify(hostile))[0] == 200

    card = await on_call.card("Alert: Leaky", "cannot reach", channel=team.chat.channel)
    assert card.pinged == [] and PASSWORD not in card.text and len(card.text) < 1500
    assert PASSWORD.encode() not in team.bot.stored()
    assert on_call.cards() == [card]


async def test_the_webhook_refuses_strangers_and_bad_bodies_and_says_why(on_call, team):
    on_call.settings["alertChannel"] = team.chat.channel
    await team.start()

    assert (await on_call.notify({"alertname": "Forged"}, token="wrong"))[0] == 401
    assert (await on_call.notify(body=b" " * (2 << 20)))[0] == 413
    status, why = await on_call.notify(
        body=b'{"status": "firing", "groupKey": "g", "alerts": [{"status": "firing"}]}'
    )
    assert status == 400 and "alerts.0.labels" in why
    assert (await on_call.notify(body=b"\xff not JSON"))[0] == 400

    await on_call.notify({"alertname": "Genuine"})
    assert [await on_call.card("Genuine")] == on_call.cards()


async def test_one_group_shares_a_card_and_an_alert_that_is_never_heard_of_again_expires(on_call, team):
    on_call.settings["alertExpirySeconds"] = 2
    await team.start()

    alert = {"alertname": "ErrorBudget", "namespace": team.kube.namespace}
    await on_call.notify(alert | {"deployment": "cart"}, alert | {"deployment": "search"})

    await on_call.card("Resolved after", "deployment/cart", "deployment/search")
    assert len(on_call.cards()) == 1
