"""Whatever restarts, an incident is neither missed nor repeated."""

import asyncio
import time

import pytest

from agent.cluster.client import Cluster
from agent.cluster.connection import ApiError
from bot.operator.store import Store
from bot.platform import Undeliverable
from tests.support.bot import Bot
from tests.support.waiting import eventually


@pytest.mark.e2e
async def test_another_replica_takes_over_from_one_that_is_killed(on_call, team, kubeconfig, tmp_path):
    await on_call.stuck("lasting")
    await on_call.stuck("passing")
    await team.start(own_process=True)
    lasting = await on_call.card("deployment/lasting")
    passing = await on_call.card("deployment/passing")
    shared = {
        key: value for key, value in team.bot.env.items() if key not in ("KUBEHAND_PORT", "KUBEHAND_CONFIG")
    }
    standby = await Bot(tmp_path / "standby", kubeconfig, env=shared, settings=team.bot.settings).start()
    try:
        await on_call.notify({"alertname": "Slow", "namespace": team.kube.namespace}, bot=standby)
        alert = await on_call.card("Alert: Slow")

        async def all_are_on_record():
            return [one.thread for one in await Store(standby.app.database).current(0)].count("") == 0

        await eventually(all_are_on_record)
        await team.bot.kill()
        await on_call.scale("passing", 0)
        await on_call.stuck("fresh")

        fresh = await on_call.card("Incident: deployment/fresh")
        assert (await on_call.card("Resolved after")).ref == passing.ref
        await team.chat.click(lasting, "Acknowledge")
        await on_call.card("Incident: deployment/lasting", "Acknowledged by")
        assert {card.ref for card in on_call.cards()} == {lasting.ref, passing.ref, alert.ref, fresh.ref}
        assert on_call.cards("Alert: Slow")
    finally:
        await standby.stop()


async def test_a_restart_and_a_resync_post_nothing_and_old_incidents_are_pruned(on_call, team):
    on_call.settings["resyncSeconds"] = 1
    await on_call.stuck("lasting")
    await on_call.stuck("passing")
    await team.start()
    await on_call.card("deployment/lasting")
    passing = await on_call.card("deployment/passing")
    await on_call.scale("passing", 0)
    await team.sees(passing.thread, "Resolved after", skip=[passing])
    await team.bot.stop()
    before = len(team.chat.shown())

    await team.start()
    await on_call.caught_up()

    assert len(team.chat.shown()) == before + 1
    await Store(team.bot.app.database).prune(time.time(), 0)
    assert sorted(problem.subject.name[:6] for problem in await on_call.problems()) == ["lastin", "marker"]


async def test_what_happened_before_a_410_is_found_by_listing_again(on_call, team, monkeypatch):
    real_watch, connected, statuses = Cluster.watch, asyncio.Event(), []

    async def watch_that_falls_behind(cluster, kind, namespace, since, **options):
        if not connected.is_set():
            await connected.wait()
            since = "1"
        try:
            async for event in real_watch(cluster, kind, namespace, since, **options):
                yield event
        except ApiError as error:
            statuses.append((kind, error.status))
            raise

    monkeypatch.setattr(Cluster, "watch", watch_that_falls_behind)
    await on_call.stuck("lasting")
    await on_call.stuck("passing")
    await team.start()
    await asyncio.gather(on_call.card("deployment/lasting"), on_call.card("deployment/passing"))
    await team.kube.delete("deployment", "passing")
    await on_call.stuck("fresh")

    connected.set()

    await on_call.card("Incident: deployment/fresh")
    await on_call.card("Deleted after", "deployment/passing")
    assert ("deployments.apps", 410) in statuses
    assert len(on_call.cards()) == 3 and on_call.cards("Incident: deployment/lasting")


async def test_a_card_that_was_refused_is_posted_later_and_begins_without_buttons(on_call, team, monkeypatch):
    await team.start()
    slack, tried = team.bot.app.platforms["slack"], []
    real_post = slack.post

    async def refusing_at_first(place, card, key):
        tried.append(card)
        if len(tried) <= 2:  # The card, and the word that it was refused.
            raise Undeliverable("not_in_channel")
        return await real_post(place, card, key)

    monkeypatch.setattr(slack, "post", refusing_at_first)
    await on_call.stuck("batch")

    assert [await on_call.card("deployment/batch")] == on_call.cards()
    assert [card.buttons for card in tried] == [[], [], []]


async def test_a_card_is_posted_once_the_chat_platform_is_back(on_call, team):
    await team.start()
    team.chat.inject(errors=1.0, only=["chat.postMessage"])
    await on_call.stuck("batch")
    await eventually(lambda: "chat.postMessage" in team.chat.calls)

    team.chat.inject()

    assert [await on_call.card("deployment/batch")] == on_call.cards()


@pytest.mark.disruptive
@pytest.mark.journey
async def test_a_restart_of_the_api_server_neither_misses_nor_repeats(on_call, team, restart_api_server):
    await on_call.stuck("lasting")
    await on_call.stuck("passing")
    await team.start()
    lasting, _ = await asyncio.gather(on_call.card("deployment/lasting"), on_call.card("deployment/passing"))

    await restart_api_server()
    await on_call.stuck("fresh")
    await team.kube.delete("deployment", "passing")

    await on_call.card("Incident: deployment/fresh", timeout=120)
    await on_call.card("Deleted after", "deployment/passing", timeout=120)
    assert len(on_call.cards()) == 3
    assert [shown.ref for shown in team.chat.shown(lasting.thread)] == [lasting.ref]
    assert on_call.cards("Incident: deployment/lasting")


async def test_on_postgresql_a_restart_of_the_database_repeats_nothing(on_call, team, postgres, postgres_url):
    team.bot.env |= {"KUBEHAND_DATABASE_URL": postgres_url, "KUBEHAND_ENCRYPTION_KEY": "k" * 64}
    alert = {"alertname": "Slow", "namespace": team.kube.namespace}
    await team.start()
    await on_call.notify(alert)
    await team.chat.click(await on_call.card("Alert: Slow"), "Acknowledge")
    await on_call.card("Acknowledged by")

    await postgres.restart()
    await on_call.notify(alert, status="resolved")

    assert [await on_call.card("Resolved after", "Acknowledged by")] == on_call.cards()
