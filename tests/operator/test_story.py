"""Someone breaks a workload with kubectl, and the cause and the fix are waiting in the channel."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.operator.on_call import GOOD, MISSING
from tests.support.waiting import eventually


@pytest.mark.journey
async def test_a_bad_rollout_opens_one_card_whose_button_fixes_it(on_call, team, tmp_path):
    (tmp_path / "pull.md").write_text("# ImagePullBackOff\n\nCheck that the tag was pushed.\n")
    team.bot.settings["knowledge"] = {
        "sources": [str(tmp_path / "pull.md")],
        "embedder": {"provider": "none"},
    }
    team.model.script("The tag was never pushed.")
    await team.kube.deploy("checkout")
    await team.start(with_model=True)

    await on_call.set_image("checkout", MISSING)

    card = await on_call.card("Incident: deployment/checkout", MISSING, "What changed", "ImagePullBackOff")
    assert card.buttons[1:] == ["Acknowledge", "Mute for 60m"]
    assert team.model.requests == []
    assert (await team.container())["image"] == MISSING

    config = {"configurable": {"thread_id": f"slack:{card.channel}:{card.thread}"}}

    async def the_agent_knows():
        return (await team.bot.app.agent.graph.aget_state(config)).values

    await eventually(the_agent_knows)
    await team.asks("why?", "never pushed", thread=card.thread)
    briefed = str(team.model.requests[0]["messages"])
    assert "deployment/checkout" in briefed and MISSING in briefed and team.kube.namespace in briefed

    await team.chat.click(card, card.buttons[0])
    await team.approves(await team.sees(card.thread, button="Approve"))

    resolved = await on_call.card("Resolved after", MISSING)
    assert (await team.container())["image"] == GOOD
    assert resolved.ref == card.ref and resolved.buttons == []
    await team.sees(card.thread, "Resolved after", skip=[card])
    assert len(on_call.cards()) == 1


async def test_a_slow_rollout_with_nothing_wrong_posts_nothing(on_call, team):
    await team.kube.deploy("slow")
    await team.start()

    await team.kube.patch("deployment", "slow", {"spec": {"minReadySeconds": 100}})
    await on_call.set_image("slow", "lab.test/app:1.1")

    assert [await on_call.caught_up()] == on_call.cards()


async def test_no_incident_opens_while_a_change_is_still_reporting(on_call, team):
    await on_call.stuck("batch")
    await on_call.scale("batch", 0)
    await team.start()
    change = await team.proposes("scale batch 1")

    await team.chat.click(change, "Approve")

    await team.becomes(change, "Rolling out", "disk")
    assert await on_call.caught_up() and on_call.cards("Incident: deployment/batch") == []


async def test_the_fix_button_goes_as_soon_as_someone_has_fixed_it(on_call, team):
    on_call.settings["recoverySeconds"] = 600
    await team.kube.deploy("checkout")
    await on_call.set_image("checkout", MISSING)
    await team.start()
    assert (await on_call.card("Incident: deployment/checkout")).buttons[0].startswith("Roll back")

    await on_call.set_image("checkout", GOOD)

    await eventually(lambda: on_call.cards("Incident:", MISSING)[0].buttons[0] == "Acknowledge")


async def test_flapping_reopens_the_same_thread(on_call, team):
    await team.start()
    await on_call.stuck("batch")
    card = await on_call.card("Incident: deployment/batch", "disk")

    await on_call.scale("batch", 0)
    await team.sees(card.thread, "Resolved after", skip=[card])
    await on_call.scale("batch", 1)

    await team.sees(card.thread, "It is back")
    assert (await on_call.card("Incident: deployment/batch", "reopened ×1")).ref == card.ref
    await team.kube.delete("deployment", "batch")
    assert [(await on_call.card("Deleted after")).ref] == [one.ref for one in on_call.cards()] == [card.ref]


async def test_nothing_opens_before_the_grace_period_ends(on_call, team):
    on_call.settings["graceSeconds"] = 2
    await team.start()
    broken_at = time.monotonic()
    await on_call.stuck("batch")

    await on_call.card("deployment/batch")

    assert team.chat.timeline[0].at - broken_at >= 2


async def test_acknowledge_shows_on_the_card_and_a_mute_ends_with_a_reminder(on_call, team):
    on_call.settings["muteSeconds"] = 1
    await team.start()
    await on_call.stuck("batch")
    card = await on_call.card("deployment/batch")

    await team.chat.click(card, "Acknowledge", user=team.chat.add_user(guest=True))
    await team.sees(card.thread, "Guests and other organisations' users must be named")
    await team.chat.click(card, "Acknowledge", user=team.chat.asker)
    acknowledged = await on_call.card("Acknowledged by", team.chat.asker)
    assert "Acknowledge" not in acknowledged.buttons
    await team.chat.click(acknowledged, "Mute for 1s")

    await team.sees(card.thread, "The mute has run out")
    assert "Mute for 1s" in on_call.cards()[0].buttons


async def test_a_muted_incident_comes_and_goes_without_a_message(on_call, team):
    on_call.settings["reopenSeconds"] = 0
    await team.start()
    await on_call.stuck("batch")
    await team.chat.click(await on_call.card("deployment/batch"), "Mute for 60m")
    await on_call.card("Muted until")

    await on_call.scale("batch", 0)
    await on_call.card("Resolved after")
    await on_call.scale("batch", 1)

    assert "Unmute" in (await on_call.card("reopened ×1")).buttons
    assert len(team.chat.shown()) == 1


async def test_every_kind_of_workload_opens_an_incident_and_ends_it(on_call, team):
    on_call.settings["maxCards"] = 10
    failing = {"name": "work", "image": GOOD, "command": ["sh", "-c", "echo 'fatal: no such table'; exit 1"]}
    pod = {"terminationGracePeriodSeconds": 0, "containers": [{"name": "work", "image": MISSING}]}
    job = {"backoffLimit": 0, "template": {"spec": {"restartPolicy": "Never", "containers": [failing]}}}
    # A successful run is not kept, so only the CronJob itself can tell of it.
    cron = {"schedule": "0 0 29 2 *", "successfulJobsHistoryLimit": 0, "jobTemplate": {"spec": job}}

    def manifest(version, kind, name, spec, **metadata):
        return {"apiVersion": version, "kind": kind, "metadata": {"name": name} | metadata, "spec": spec}

    def running(kind, name):
        labels = {"app": name}
        template = {"metadata": {"labels": labels}, "spec": pod}
        return manifest("apps/v1", kind, name, {"selector": {"matchLabels": labels}, "template": template})

    await team.kube.apply(
        [
            running("StatefulSet", "db"),
            running("DaemonSet", "agent"),
            manifest("batch/v1", "Job", "migrate", job),
            manifest("batch/v1", "CronJob", "report", cron),
            manifest("batch/v1", "CronJob", "tidied", cron),
            manifest("v1", "Pod", "lone", pod),
        ]
    )
    uid = (await team.kube.get("cronjob", "report"))["metadata"]["uid"]
    owner = {"apiVersion": "batch/v1", "kind": "CronJob", "name": "report", "uid": uid, "controller": True}
    await team.kube.apply(manifest("batch/v1", "Job", "report-1", job, ownerReferences=[owner]))
    ran = {"status": {"lastScheduleTime": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"}}
    await team.kube.patch("cronjob", "tidied", ran, subresource="status")
    await team.start()

    for name in ("statefulset/db", "daemonset/agent", "pod/lone"):
        await on_call.card(f"Incident: {name}", MISSING)
    for name in ("job/migrate", "cronjob/report"):
        await on_call.card(f"Incident: {name}", "no such table")

    await on_call.card("Incident: cronjob/tidied", "its Job is gone")

    later = f"{datetime.now(UTC) + timedelta(seconds=1):%Y-%m-%dT%H:%M:%SZ}"
    await team.kube.patch(
        "cronjob", "report", {"status": {"lastSuccessfulTime": later}}, subresource="status"
    )
    await team.kube.patch("statefulset", "db", {"spec": {"replicas": 0}})
    await team.kube.patch("cronjob", "tidied", {"spec": {"suspend": True}})
    await team.kube.delete("daemonset", "agent")
    await team.kube.delete("pod", "lone")

    for name in ("cronjob/report", "cronjob/tidied", "statefulset/db"):
        await on_call.card("Resolved after", name)
    for name in ("daemonset/agent", "pod/lone"):
        await on_call.card("Deleted after", name)
    assert len(on_call.cards()) == 6 and on_call.cards("Incident: job/migrate")
