"""The verdict of a change compares the state after the write with the state before it."""

import asyncio
import json
import signal
import sys
import time

import pytest
from prometheus_client import REGISTRY

from agent.changes.config import ChangeSettings
from bot.handlers.terminal.session import Session
from tests.support.bot import ROOT
from tests.support.changes import (
    IDLE_SCRIPT,
    MISSING_IMAGE,
    build_autoscaler,
    build_command,
    build_config_map,
    build_service,
    build_workload,
    wait_for_ready_pods,
)
from tests.support.model import call
from tests.support.team import change_id
from tests.support.waiting import eventually

CRASH_SCRIPT = (
    '[ -n "$CRASH_AFTER" ] || sleep 9999; sleep $CRASH_AFTER; echo "fatal: cache is corrupt"; exit 1'
)
ERROR_LINE = "ERROR cannot load the price list"


def get_counter(name, status):
    return REGISTRY.get_sample_value(f"kubehand_{name}_total", {"status": status}) or 0


def test_the_default_periods_are_thirty_seconds_and_ten_minutes():
    assert (ChangeSettings().settle_seconds, ChangeSettings().follow_up_seconds) == (30, 600)


@pytest.mark.e2e
async def test_a_crash_in_the_stable_period_is_unhealthy_and_undo_is_offered_before_that(team):
    await team.kube.deploy("checkout", script=CRASH_SCRIPT)
    team.bot.settings["changes"]["settleSeconds"] = 10
    await team.start()
    card = await team.proposes("set env checkout CRASH_AFTER=6")

    assert (await team.approves(card, "Ready, still checking")).buttons == ["Undo"]

    assert "cache is corrupt" in (await team.becomes(card, "Applied, but unhealthy")).text


@pytest.mark.journey
async def test_a_crash_after_the_verdict_corrects_it_across_a_restart_and_mentions_both_people(team):
    await team.kube.deploy("checkout", script=CRASH_SCRIPT)
    team.bot.settings["changes"]["followUpSeconds"] = 600
    await team.start()
    healthy_count, correction_count = (
        get_counter("changes", "healthy"),
        get_counter("change_corrections", "unhealthy"),
    )
    card = await team.proposes("set env checkout CRASH_AFTER=3")
    await team.approves(card)

    await team.bot.stop()
    await team.start()

    corrected = await team.becomes(card, "Applied, but unhealthy", "corrected", "cache is corrupt")
    reply = await team.sees(card.thread, change_id(card), "is unhealthy", skip=[corrected])
    assert set(reply.pinged) == {team.chat.asker, team.chat.approver}
    assert get_counter("changes", "healthy") == healthy_count + 1
    assert get_counter("change_corrections", "unhealthy") == correction_count + 1


@pytest.mark.journey
async def test_the_follow_up_does_not_blame_a_change_for_a_later_one(driver):
    kube, script = driver.kube, f'[ "$MODE" = broken ] && exit 1; {IDLE_SCRIPT}'
    await kube.apply(build_config_map("orders", MODE="safe"))
    await asyncio.gather(
        kube.deploy("checkout"),
        kube.deploy("orders", script=script, envFrom=[{"configMapRef": {"name": "orders"}}]),
    )
    driver.bot.settings["changes"]["followUpSeconds"] = 600
    await driver.bot.start()
    changes = await asyncio.gather(
        *(
            driver.assert_verdict("healthy", driver.build_container_patch(name, image="lab.test/app:1.1"))
            for name in ("checkout", "orders")
        )
    )

    await kube.patch(
        "deployment", "checkout", driver.build_container_patch("checkout", image=MISSING_IMAGE).patch
    )
    await kube.patch("configmap", "orders", {"data": {"MODE": "broken"}})
    for pod in await kube.list("pods", {"app": "orders"}):
        await kube.api.text("DELETE", await kube.path("pod", pod["metadata"]["name"]), gracePeriodSeconds="0")

    for change in changes:
        assert change.follow_up_until
        ended = await driver.wait_for_change(change, lambda current: not current.follow_up_until)
        assert (ended.status, ended.corrected_from) == ("healthy", None)


async def test_a_follow_up_whose_period_passed_while_no_server_ran_ends_with_no_correction(driver):
    await driver.kube.deploy("checkout")
    driver.bot.settings["changes"]["followUpSeconds"] = 0.01
    await driver.bot.open()
    change = await driver.assert_verdict(
        "healthy", driver.build_patch("deployment", "checkout", {"spec": {"replicas": 2}})
    )
    await driver.bot.stop()

    await driver.bot.start()

    ended = await driver.wait_for_change(change, lambda current: not current.follow_up_until)
    assert change.follow_up_until and ended.status == "healthy"
    assert await driver.bot.app.changes.ledger.list_follow_ups() == []


@pytest.mark.e2e
async def test_one_exit_is_healthy_and_is_mentioned(driver):
    workload = build_workload("Deployment", "checkout")
    pod_spec = workload["spec"]["template"]["spec"]
    pod_spec["volumes"] = [{"name": "state", "emptyDir": {}}]
    pod_spec["containers"][0]["volumeMounts"] = [{"name": "state", "mountPath": "/state"}]
    await driver.kube.apply(workload)
    await driver.kube.rolled_out("checkout")
    driver.bot.settings["changes"]["settleSeconds"] = 5
    await driver.bot.start()
    script = f"[ -f /state/started ] || {{ touch /state/started; sleep 1; exit 1; }}; {IDLE_SCRIPT}"

    edit = driver.build_container_patch("checkout", command=build_command(script))

    await driver.assert_verdict("healthy", edit, containing="restarted 1 time(s) (Error, exit code 1)")


@pytest.mark.journey
async def test_errors_that_continue_after_a_restart_are_reported_with_their_line(team):
    await team.kube.deploy("checkout", script=f'while true; do echo "{ERROR_LINE}"; sleep 0.2; done')
    await team.start()

    done = await team.approves(await team.proposes("restart checkout"), "Applied, and the errors continue")

    assert ERROR_LINE in done.text
    assert (await team.bot.app.changes.get(change_id(done))).status == "unhealthy"


@pytest.mark.journey
async def test_an_undo_that_ends_an_outage_is_healthy_and_lists_the_broken_autoscaler(team):
    resources = {"requests": {"memory": "4Mi"}}  # The HPA needs a CPU request.
    await team.kube.deploy("checkout", script="httpd -f -p 8080", resources=resources)
    await team.kube.apply([build_autoscaler("checkout"), build_service("checkout")])
    await team.start()
    card = await team.proposes("""kubectl patch svc checkout -p '{"spec": {"selector": {"app": "none"}}}'""")
    await team.chat.click(await team.approves(card, "Applied, but unhealthy"), "Undo")

    done = await team.approves(await team.sees(card.thread, "Undo change", button="Approve"))

    assert "Already there before the change: HPA checkout cannot scale" in done.text


@pytest.mark.journey
async def test_a_change_with_no_evidence_is_not_verified(driver):
    kube = driver.kube
    strategy = {"rollingUpdate": {"partition": 1}}
    await kube.apply(
        [
            build_config_map("orders", MODE="safe"),
            build_workload("StatefulSet", "db", replicas=2, updateStrategy=strategy),
        ]
    )
    await asyncio.gather(
        kube.deploy("checkout"),
        kube.deploy("orders", envFrom=[{"configMapRef": {"name": "orders"}}]),
        wait_for_ready_pods(kube, "db", 2),
    )
    await kube.patch("deployment", "checkout", {"spec": {"paused": True}})
    await driver.bot.start()
    cases = {
        "paused": driver.build_container_patch("checkout", image=MISSING_IMAGE),
        "partition 1": driver.build_container_patch("db", "statefulset", image="lab.test/app:1.1"),
        "No restart was seen for deployment/orders": driver.build_patch(
            "cm", "orders", {"data": {"MODE": "fast"}}
        ),
        "The HPA": driver.build_creation(build_autoscaler("orders")),
    }

    await asyncio.gather(
        *(driver.assert_verdict("unverified", edit, containing=text) for text, edit in cases.items())
    )


async def test_not_verified_reaches_the_card_the_model_and_the_metrics(team):
    await team.kube.deploy("checkout", replicas=0, wait=False)
    where = {"name": "checkout", "namespace": team.kube.namespace}
    team.model.script(call("patch_deployment", **where, image="1.1", reason="Release"), "Noted.")
    await team.start(with_model=True)
    unverified_count = get_counter("changes", "unverified")

    done = await team.approves(await team.proposes("move checkout to 1.1"), "Applied, but not verified")

    await team.sees(done.thread, "Noted.")
    notice = team.model.requests[-1]["messages"][-1]["content"]
    assert "is applied but not verified" in notice and "It has no pods" in notice and "healthy" not in notice
    assert "It has no pods" in done.text and done.buttons == ["Undo"]
    assert get_counter("changes", "unverified") == unverified_count + 1


@pytest.mark.journey
async def test_a_failed_write_gets_a_reply_that_mentions_both_people(team):
    await team.kube.deploy("checkout", replicas=0, wait=False)
    rules = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "patch"]}]
    team.bot.env["KUBECONFIG"] = str(await team.kube.kubeconfig_for(rules))
    await team.start()
    card = await team.proposes("scale checkout 1")
    (binding,) = await team.kube.list("rolebindings")
    await team.kube.delete("rolebinding", binding["metadata"]["name"])
    await eventually(lambda: is_forbidden(team.bot.app.cluster, team.kube.namespace))

    await team.approves(card, "Failed")

    reply = await team.sees(card.thread, change_id(card), "failed", skip=[card])
    assert set(reply.pinged) == {team.chat.asker, team.chat.approver}


async def is_forbidden(cluster, namespace):
    return not await cluster.can("patch", "deployments.apps", namespace)


@pytest.mark.journey
async def test_the_next_command_finishes_an_interrupted_verification(driver):
    bot, kube = driver.bot, driver.kube
    await kube.deploy("checkout")
    bot.settings["changes"]["settleSeconds"] = 600
    await bot.open()
    change = await driver.approve_edits(driver.build_container_patch("checkout", image="lab.test/app:1.1"))
    await driver.wait_for_change(change, lambda current: current.status == "applied")
    await bot.stop()
    bot.settings["changes"]["settleSeconds"] = 0.25
    session = Session(await bot.open(), kube.namespace)

    outcome, _ = await session.ask(session.message("changes"))

    assert "healthy" in outcome.cards[0].plain().split()


@pytest.mark.e2e
async def test_approve_exits_with_3_when_not_verified_and_show_finishes_it_after_an_interrupt(driver):
    bot, kube = driver.bot, driver.kube
    await asyncio.gather(kube.deploy("checkout"), kube.deploy("idle", replicas=0))

    async def propose_change(text):
        return json.loads((await bot.cli("ask", text, "-n", kube.namespace, "--json"))[1])["changes"][0]["id"]

    exit_code, output, _ = await bot.cli("changes", "approve", await propose_change("restart idle"))
    assert exit_code == 3 and "Applied, but not verified" in output

    bot.settings["changes"]["settleSeconds"] = 600
    arguments = ("-u", "-m", "bot", "changes", "approve", await propose_change("restart checkout"))
    process = await asyncio.create_subprocess_exec(
        sys.executable, *arguments, env=bot.environment(), cwd=ROOT, stdout=asyncio.subprocess.PIPE
    )
    await process.stdout.readuntil(b"Ready, still checking")
    process.send_signal(signal.SIGINT)
    await process.communicate()
    bot.settings["changes"]["settleSeconds"] = 0.5

    assert "Applied and healthy" in (await bot.cli("changes", "show", arguments[-1]))[1]


@pytest.mark.journey
async def test_a_step_of_the_wall_clock_does_not_affect_the_verdict(driver, monkeypatch):
    probe = {"exec": {"command": ["true"]}, "initialDelaySeconds": 2, "periodSeconds": 1}
    await driver.kube.deploy("checkout")
    await driver.bot.start()
    change = await driver.approve_edits(driver.build_container_patch("checkout", readinessProbe=probe))
    await driver.wait_for_change(change, lambda current: current.status == "applied")

    read_clock = time.time
    monkeypatch.setattr(time, "time", lambda: read_clock() + 900)

    ended = await driver.wait_for_change(change, lambda current: current.status != "applied")
    assert ended.status == "healthy", ended.summary()


async def test_a_change_whose_pods_cannot_be_read_is_not_verified(driver):
    await driver.kube.deploy("checkout", wait=False)
    rules = [{"apiGroups": ["apps"], "resources": ["*"], "verbs": ["get", "list", "patch"]}]
    driver.bot.env["KUBECONFIG"] = str(await driver.kube.kubeconfig_for(rules))
    await driver.bot.start()

    edit = driver.build_container_patch("checkout", image="lab.test/app:1.1")

    await driver.assert_verdict("unverified", edit, containing="forbidden")
