"""What people do with the bot. No test here knows which platform it runs on."""

import pytest

from tests.support.model import call
from tests.support.team import change_id
from tests.support.waiting import eventually

pytestmark = pytest.mark.journey


@pytest.fixture
async def shop(team):
    """A running bot, and a Deployment whose one replica may still be starting."""
    await team.kube.deploy("checkout", wait=False)
    team.bot.settings["changes"]["settleSeconds"] = 0
    await team.start()
    return team


async def test_a_question_is_answered_by_the_model_and_the_thread_remembers_it(team):
    await team.kube.deploy("checkout", replicas=0)
    team.model.script(
        call("get_deployment", name="checkout", namespace=team.kube.namespace),
        "It is scaled to **zero**.",
        "Scale it up first.",
    )
    await team.start(with_model=True)

    answer = await team.asks("how many copies of the till are there?", "It is scaled to", "zero")
    await team.asks("what should I do?", "Scale it up first.", thread=answer.thread)

    assert "lab.test/app:1.0" in team.model.requests[1]["messages"][-1]["content"]
    assert "copies of the till" in str(team.model.requests[-1]["messages"])


async def test_a_diagnosis_needs_no_model_and_its_fix_is_a_change_to_approve(team):
    await team.kube.deploy("checkout")
    broken = {"name": "checkout", "image": "lab.test/app:9.9"}
    await team.kube.patch(
        "deployment", "checkout", {"spec": {"template": {"spec": {"containers": [broken]}}}}
    )
    await team.start()

    async def cannot_pull():
        return "ImagePull" in str(await team.kube.list("pods"))

    await eventually(cannot_pull)
    report = await team.asks("why is checkout broken?", "lab.test/app:9.9")
    await team.chat.click(report, report.buttons[0])

    card = await team.sees(report.thread, button="Approve")
    assert "lab.test/app:1.0" in card.text
    assert await team.writes() == []


async def test_an_approved_change_is_applied_once_and_can_be_undone(shop):
    card = await shop.proposes("scale checkout 0")
    assert card.buttons == ["Approve", "Reject", "Revise"]
    changed = [line.split() for line in card.text.splitlines() if line[:1] in ("+", "-")]
    assert changed == [["-", "replicas:", "1"], ["+", "replicas:", "0"]]
    assert await shop.replicas() == 1

    done = await shop.approves(card, "Applied:")
    await shop.chat.click(card, "Approve")

    await shop.sees(card.thread, "is already healthy")
    assert done.ref == card.ref and done.buttons == ["Undo"] and shop.chat.approver in done.text
    assert (await shop.replicas(), await shop.writes()) == (0, [change_id(card)])

    await shop.chat.click(done, "Undo")
    undo = await shop.sees(card.thread, "Undo change", button="Approve")
    assert await shop.replicas() == 0
    await shop.approves(undo)
    assert await shop.replicas() == 1


async def test_a_rejected_change_cannot_be_approved_later(shop):
    card = await shop.proposes("scale checkout 0")

    await shop.chat.click(card, "Reject")
    rejected = await shop.becomes(card, "Rejected")
    await shop.chat.click(card, "Approve")

    await shop.sees(card.thread, "is already rejected")
    assert rejected.buttons == []
    assert (await shop.replicas(), await shop.writes()) == (1, [])


async def test_a_revised_change_is_withdrawn_for_a_new_one(shop):
    card = await shop.proposes("scale checkout 5")

    await shop.chat.click(card, "Revise", text="scale checkout 0")

    assert (await shop.becomes(card, "Withdrawn")).buttons == []
    revised = await shop.sees(card.thread, button="Approve", skip=[card])
    await shop.approves(revised, "Applied:")
    assert (await shop.replicas(), await shop.writes()) == (0, [change_id(revised)])


async def test_a_change_whose_object_has_moved_is_stale_and_offered_again(shop):
    card = await shop.proposes("scale checkout 0")
    await shop.kube.patch("deployment", "checkout", {"spec": {"replicas": 2}})

    await shop.approves(card, "Stale, not applied")

    fresh = await shop.sees(card.thread, button="Approve", skip=[card])
    assert "replicas: 2" in fresh.text
    assert (await shop.replicas(), await shop.writes()) == (2, [])


async def test_a_strangers_click_decides_nothing_and_only_they_are_told(shop):
    card = await shop.proposes("scale checkout 0")

    for label in ("Approve", "Reject"):
        before = shop.chat.shown()
        await shop.chat.click(card, label, user=shop.chat.stranger)
        refusal = await shop.sees(None, "not an approver", skip=before)
        assert refusal.only_for == shop.chat.stranger

    assert (await shop.bot.app.changes.get(change_id(card))).status == "proposed"
    assert await shop.writes() == []


async def test_a_redelivered_message_proposes_nothing_more(shop):
    sent = await shop.chat.say("restart checkout")
    card = await shop.sees(sent.thread, button="Approve")
    await shop.asks("calc 6 * 7", "42", thread=sent.thread)

    await shop.chat.redeliver(sent)

    # Turns in a thread keep their order, so by this answer the repeat has been dealt with.
    await shop.asks("calc 111 * 9", "999", thread=sent.thread)
    assert [s.ref for s in shop.chat.shown() if "Approve" in s.buttons] == [card.ref]
    changes = await shop.bot.app.changes.ledger.recent(lambda _: True, 10)
    assert [(change.id, change.status) for change in changes] == [(change_id(card), "proposed")]


async def test_a_card_outlives_a_restart(shop):
    card = await shop.proposes("scale checkout 0")

    await shop.bot.stop()
    await shop.start()

    assert (await shop.approves(card, "Applied:")).ref == card.ref
    assert (await shop.replicas(), await shop.writes()) == (0, [change_id(card)])


async def test_a_runbook_answers_with_its_source(team, tmp_path):
    (folder := tmp_path / "runbooks").mkdir()
    (folder / "certificates.md").write_text("# Certificates\n\nTo renew a certificate, page the edge team.\n")
    (folder / "backups.md").write_text("# Backups\n\nSnapshots are taken each night.\n")
    source = {"path": str(folder), "url": "https://wiki.test/ops"}
    team.bot.settings["knowledge"] = {"sources": [source], "embedder": {"provider": "none"}}
    await team.start()

    answer = await team.asks("how do I renew a certificate?", "page the edge team")

    assert "wiki.test/ops/certificates.md" in answer.text and "Snapshots" not in answer.text


async def test_an_ambiguous_name_is_a_question_with_choices(team):
    other = team.kube.at(await team.kube.new_namespace())
    for kube in (team.kube, other):
        await kube.deploy("checkout", replicas=0, wait=False)
    team.rule["namespaces"].append(other.namespace)
    await team.start()

    question = await team.asks("scale checkout 1", "more than one")
    assert question.buttons == sorted([team.kube.namespace, other.namespace])
    await team.chat.click(question, other.namespace, user=team.chat.asker)

    card = await team.sees(question.thread, button="Approve")
    assert other.namespace in card.text and team.kube.namespace not in card.text


async def test_a_chinese_channel_takes_chinese_commands_and_answers_in_chinese(team):
    await team.kube.deploy("checkout", wait=False)
    team.rule["language"] = "zh"
    team.bot.settings["changes"]["settleSeconds"] = 0
    await team.start()

    sent = await team.chat.say("把 checkout 缩容到 ０。")
    card = await team.sees(sent.thread, button="批准")
    await team.chat.click(card, "批准")

    done = await team.sees(sent.thread, button="撤销")
    assert await team.replicas() == 0 and "Approved by" not in done.text
    await team.asks("help", "命名空间")
