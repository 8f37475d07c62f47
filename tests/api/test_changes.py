"""Seeing and deciding changes with a token, and proposing them into a chat channel."""

import asyncio
import os
import re

import pytest

from bot.handlers.http.jobs import api_requests
from tests.support.bot import ROOT
from tests.support.http import secret_of
from tests.support.relay import Relay
from tests.support.slack import SlackServer
from tests.support.team import Team, change_id


@pytest.fixture
async def people(team):
    """People on Slack, in a channel whose rule names the tokens too."""
    async with SlackServer(enforce_rates=False) as slack:
        team.bot.env |= slack.env
        team.rule["channels"] = [slack.channel]
        team.rule["approvers"] = [slack.approver]
        yield Team(slack, team.kube, team.bot, team.model)
        await team.bot.stop()
    assert slack.refused == []


async def test_a_token_sees_and_decides_only_within_its_namespaces(team, api):
    other = team.kube.at(await team.kube.new_namespace())
    await other.deploy("ledger", replicas=0, wait=False)
    team.bot.settings["access"].append({"approvers": [api.outsider], "namespaces": [other.namespace]})
    await team.start()
    ours, theirs = (
        await api.propose("scale checkout 1"),
        await api.propose("scale ledger 1", user=api.outsider),
    )

    for user, own, foreign in ((api.approver, ours, theirs), (api.outsider, theirs, ours)):
        assert (await api.get("changes", user=user)).json()["changes"] == [own]
        hidden = await api.get(f"changes/{foreign['id']}", user=user)
        absent = await api.get("changes/0123456789", user=user)
        assert hidden.status_code == 404 and hidden.text.replace(foreign["id"], "0123456789") == absent.text
        for action in ("approve", "reject", "undo"):
            assert (await api.post(f"changes/{foreign['id']}/{action}", user=user)).status_code == 404
    assert "sealed" not in ours and ours["requested_by"] == "http:token:asker"


async def test_the_list_is_filtered_and_paged(team, api):
    await team.start()
    ids = [(await api.propose(f"scale checkout {count}"))["id"] for count in (1, 2, 3)]
    rejected = (await api.post(f"changes/{ids[1]}/reject", reason="Not today")).json()

    async def listed(**filters):
        return [change["id"] for change in (await api.get("changes", **filters)).json()["changes"]]

    assert (rejected["status"], rejected["detail"], rejected["finished"]) == ("rejected", "Not today", True)
    assert await listed(limit=2) == [ids[2], ids[1]]
    assert await listed(before=ids[1]) == [ids[0]]
    assert await listed(status="proposed", namespace=team.kube.namespace) == [ids[2], ids[0]]
    assert await listed(namespace="default") == []


@pytest.mark.parametrize(("action", "opposite"), [("approve", "reject"), ("reject", "approve")])
async def test_a_decision_whose_response_was_lost_is_not_a_conflict_on_retry(team, api, action, opposite):
    await team.start()
    path = f"changes/{(await api.propose('set env checkout MODE=fast'))['id']}"

    async def status_of(action, key):
        return (await api.post(f"{path}/{action}", user=api.approver, key=key)).status_code

    assert await status_of(action, "a") == 200
    await team.bot.app.database.execute(api_requests.update().values(status=None, body=None))
    assert await status_of(action, "a") == 200
    assert [await status_of(action, "b"), await status_of(opposite, "c")] == [409, 409]


async def test_only_a_granted_token_approves_and_never_its_own_change_under_two_person(team, api):
    team.rule["twoPerson"] = True
    await team.start()
    asked = await api.propose("set env checkout MODE=fast")
    own = await api.propose("scale checkout 1", user=api.approver)

    assert (await api.post(f"changes/{asked['id']}/approve")).status_code == 403
    assert (await api.post(f"changes/{own['id']}/approve", user=api.approver)).status_code == 403
    assert (await api.get(f"changes/{asked['id']}", wait=0.3)).json()["finished"] is False
    waiting = asyncio.create_task(api.outcome(asked))
    approved, repeated, again = [
        await api.post(f"changes/{asked['id']}/approve", user=api.approver, key=key)
        for key in ("a", "a", "b")
    ]

    assert (approved.status_code, again.status_code) == (200, 409) and repeated.text == approved.text
    assert ((await waiting)["status"], (await waiting)["decided_by"]) == ("unverified", "http:token:approver")
    assert await team.writes() == [asked["id"]]


async def test_a_card_goes_only_to_a_channel_whose_rule_names_the_token(team, api, people):
    slack = people.chat
    team.rule["channels"].append("oc_on_feishu")
    team.bot.settings["access"] += [
        {
            "channels": [slack.other_channel],
            "namespaces": [team.kube.namespace],
            "approvers": [slack.approver],
        },
        {
            "channels": ["*"],
            "users": [api.outsider],
            "namespaces": [team.kube.namespace],
            "approvers": [slack.approver],
        },
    ]
    await people.start()

    unnamed = await api.query("scale checkout 1", channel=slack.other_channel)
    anywhere = await api.query("scale checkout 1", channel="C0ANYWHERE", user=api.outsider)
    off = await api.query("scale checkout 1", channel="oc_on_feishu")

    assert (unnamed.status_code, anywhere.status_code, off.status_code) == (403, 403, 422)
    assert slack.shown() == [] and (await api.get("changes")).json()["changes"] == []


async def test_a_pipelines_revision_and_undo_go_to_the_same_channel(api, people):
    await people.start()
    first = await api.propose("set env checkout MODE=fast", channel=people.chat.channel)

    revised = await api.post(f"changes/{first['id']}/revise", text="set env checkout MODE=safe")
    card = await people.sees(None, "safe", button="Approve")
    assert revised.json()["changes"][0]["id"] == change_id(card)
    assert (await api.outcome(first))["status"] == "withdrawn"
    assert (await api.post(f"changes/{change_id(card)}/undo")).status_code == 409
    await people.approves(card, "Applied, but not verified")
    undo = (await api.post(f"changes/{change_id(card)}/undo")).json()

    assert (undo["undoes"], undo["channel"]) == (change_id(card), people.chat.channel)
    await people.sees(None, undo["id"], "Undo change", button="Approve")


async def test_a_long_poll_ends_when_the_bot_stops(team, api):
    await team.start()
    change = await api.propose("scale checkout 1")
    waiting = asyncio.create_task(api.outcome(change))
    await api.get(f"changes/{change['id']}", wait=0.5)
    assert not waiting.done()

    await team.bot.stop()

    assert (await waiting)["finished"] is False


@pytest.mark.e2e  # It needs curl and jq, which `make test` does not assume.
@pytest.mark.parametrize(("label", "code", "tag"), [("Approve", 0, "1.1"), ("Reject", 1, "1.0")])
async def test_the_pipeline_in_the_docs_waits_for_a_person(team, api, people, label, code, tag):
    (script,) = re.findall(r"```bash\n(#!.*?)```", (ROOT / "docs/api.md").read_text(), re.DOTALL)
    await team.kube.patch("deployment", "checkout", {"spec": {"replicas": 1}})
    await people.start()
    variables = {
        "PATH": os.environ["PATH"],
        "KUBEHAND_URL": api.url,
        "CI_API_TOKEN": secret_of(api.asker),
        "CHANNEL": people.chat.channel,
        "NAMESPACE": team.kube.namespace,
        "IMAGE": "lab.test/app:1.1",
        "RUN_ID": "17",
    }
    pipeline = await asyncio.create_subprocess_exec("bash", "-c", script, env=variables)
    try:
        card = await people.sees(None, "token:asker", "lab.test/app:1.1", button="Approve")
        assert card.pinged == [people.chat.approver] and pipeline.returncode is None

        await people.chat.click(card, label)

        assert await pipeline.wait() == code
    finally:
        if pipeline.returncode is None:
            pipeline.kill()
    assert (await team.container())["image"] == f"lab.test/app:{tag}"


async def test_an_undo_has_the_same_reason_by_command_and_by_request(team, api):
    await team.start()
    applied = await api.propose("set env checkout MODE=fast")
    await api.post(f"changes/{applied['id']}/approve", user=api.approver)
    await api.outcome(applied)

    undos = [(await api.post(f"changes/{applied['id']}/undo")).json(), await api.propose("undo")]

    assert {undo["reason"] for undo in undos} == {f"Undo change {applied['id']}: set env checkout MODE=fast"}


async def test_a_cluster_outage_is_a_503_and_a_retry_with_the_same_key_works(team, api, kubeconfig, tmp_path):
    async with Relay(kubeconfig, tmp_path) as relay:
        team.bot.env["KUBECONFIG"] = str(relay.kubeconfig)
        await team.start()
        applied = await api.propose("set env checkout MODE=fast")
        await api.post(f"changes/{applied['id']}/approve", user=api.approver)
        await api.outcome(applied)

        async def requests():
            return [
                await api.query("scale checkout 1", key="scale"),
                await api.post(f"changes/{applied['id']}/undo", key="undo"),
            ]

        relay.down = True
        for response in [*await requests(), *await requests(), await api.query("status")]:
            assert response.status_code == 503 and "did not answer" in response.json()["detail"]
        api.refused.clear()
        relay.down = False

        scaled, undone = await requests()
        assert (scaled.json()["changes"][0]["status"], undone.json()["status"]) == ("proposed", "proposed")
        await team.bot.stop()


async def test_a_change_that_is_not_verified_is_finished_but_not_healthy(team, api):
    await team.kube.deploy("idle", replicas=0, wait=False)
    await team.start()
    change = await api.propose("set image idle lab.test/app:9.9")

    await api.post(f"changes/{change['id']}/approve", user=api.approver)

    outcome = await api.outcome(change)
    assert (outcome["status"], outcome["finished"]) == ("unverified", True)
    assert outcome["detail"] == "deployment/idle: It has no pods, so nothing runs with the change."
