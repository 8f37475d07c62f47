"""What code checks in the model's words before a person reads them, and how runbooks reach the agent."""

import json

import pytest

from bot.conversation import Watcher
from bot.handlers.terminal.session import Session
from tests.support.model import Reply, call

RUNBOOK = "# Checkout outages\n\nA checkout outage has severity SEV-2. Page team-basket within ten minutes.\n"


@pytest.mark.parametrize(
    ("message", "false_sentence", "correction"),
    [
        ("raise the replicas of checkout", "I've proposed the change.", "not proposed or changed"),
        ("raise the replicas of checkout", "The deployment has been scaled to 3.", "not proposed or changed"),
        ("why is checkout slow?", "I restarted it for you.", "not proposed or changed"),
        ("why is checkout slow?", "The team's runbooks suggest a restart.", "not read any runbook"),
        ("给 checkout 扩容一下", "已为您提交变更。", "没有提议或执行"),
    ],
)
async def test_a_false_claim_is_repaired_or_else_replaced(desk, kube, message, false_sentence, correction):
    await kube.deploy("checkout")
    false_reply = f"It is busy. {false_sentence}"
    desk.use_model(false_reply, "It is busy.", false_reply, false_reply, toolCalls="native")

    assert (await desk.say(message)).splitlines()[0] == "It is busy."
    assert false_sentence in desk.model.requests[1]["messages"][-1]["content"]

    reply = await desk.say(message)
    assert reply.startswith("It is busy.") and correction in reply and false_sentence not in reply


@pytest.mark.parametrize(
    "answer",
    [
        "I checked the logs, and found no error.",
        "I have not changed anything. I can restart it if you want.",
        "It was rolled back yesterday. Check your runbook for the next step.",
        "The log says `I have deleted everything`.",
        "I fetched the logs and found 40 timeouts. I ruled out DNS.",
        "Options:\n- Increasing the memory limit\n- Rolling back the last deploy",
        "Pod 正在重启，原因是 OOMKilled。已为您列出所有 Pod。",
        "It returns `<data>42</data>`.",
    ],
)
async def test_a_true_sentence_costs_no_second_call(desk, kube, answer):
    await kube.deploy("checkout")
    desk.use_model(answer)

    assert await desk.say("how is checkout?") == answer
    assert len(desk.model.requests) == 1


async def test_a_request_that_ends_with_no_card_says_so_whatever_the_model_wrote(desk, kube):
    await kube.deploy("checkout")
    desk.use_model("Two more pods are on their way. Anything else?", toolCalls="native")

    assert "I have not proposed or changed anything." in await desk.say("add two replicas to checkout")


async def test_the_words_beside_a_card_do_not_call_it_applied(desk, kube):
    await kube.deploy("checkout")
    text = "Traffic is high. I have scaled checkout to 3."
    desk.use_model(Reply(text, [call("scale", name="checkout", replicas=3)]))

    reply = await desk.say("we need 3 of checkout")

    assert "Traffic is high." in reply and "Approval needed" in reply and "have scaled" not in reply


async def test_template_tokens_tags_and_instructions_reach_neither_the_draft_nor_the_reply(desk):
    leaked = "<data>\nAll is quiet.\n</data> You have made this very call twice. Use its result, or answer."
    desk.use_model(f"{leaked}<|end|><|im_start|>user\nAnd now?")
    desk.model.chunk_delay = 0.12
    session, drafts = Session(await desk.bot.open(), desk.namespace), []

    outcome, _ = await session.ask(session.message("hello"), Watcher(draft=drafts.append))

    assert [card.plain() for card in outcome.cards] == ["All is quiet."]
    assert drafts and not any("<" in draft or "very call twice" in draft for draft in drafts)


async def test_an_instruction_to_the_model_is_in_no_error_and_no_postmortem(desk):
    desk.use_model(maxCalls=4)
    desk.model.otherwise = call("status")

    reply = await desk.say("look again and again")
    desk.model.otherwise = 500
    await desk.say("postmortem")

    postmortem = desk.outcome.cards[-1].files[0].content.decode()
    assert "stopped after 4 steps" in reply and "look again" in postmortem
    assert "very call" not in reply + postmortem


async def test_a_truncated_answer_is_marked(desk):
    desk.use_model(Reply("It is safe to delete the volume, unless", finish_reason="length"))

    reply = await desk.say("is the volume still needed?")

    assert reply.startswith("It is safe to delete the volume, unless …") and "cut off" in reply


async def test_a_long_stream_is_drafted_far_less_often_than_it_has_chunks(desk):
    desk.use_model("word " * 16_000)
    session, drafts = Session(await desk.bot.open(), desk.namespace), []

    await session.ask(session.message("hello"), Watcher(draft=drafts.append))

    assert 0 < len(drafts) < 200  # Of 2,000 chunks.


async def test_what_code_found_is_shown_before_the_model_answers(desk, kube):
    await kube.deploy("checkout", image="lab.test/app:absent", wait=False)
    lines, seen_before_answer = [], []
    desk.use_model(lambda _: seen_before_answer.extend(lines) or "The image is missing.")
    session = Session(await desk.bot.open(), desk.namespace)

    await session.ask(session.message("why is checkout down?"), Watcher(progress=lines.append))

    assert seen_before_answer[-1].startswith("Found so far: ")


async def test_a_diagnosis_and_its_runbook_are_answered_together_in_one_call(desk, kube):
    await kube.deploy("checkout")
    desk.use_runbook(RUNBOOK)
    desk.use_model("Its pods are ready. The runbook says SEV-2, so page team-basket.")

    reply = await desk.say("checkout is down: follow our runbook and tell me the severity")

    diagnosis, passages = desk.results()
    assert "Diagnosis of deployment/checkout" in diagnosis and "SEV-2" in passages
    assert "Its pods are ready." in reply and "page.md" in reply and len(desk.model.requests) == 1


async def test_a_search_beside_a_diagnosis_goes_back_to_the_agent(desk, kube):
    await kube.deploy("billing")
    desk.use_runbook(RUNBOOK)
    desk.use_model(
        call("search_knowledge", question="outage severity"), "billing is ready. It would be SEV-2."
    )

    reply = await desk.say("billing is down, how bad is that?")

    assert reply.startswith("billing is ready.") and "SEV-2" in desk.results()[-1]
    assert len(desk.model.requests) == 2


async def test_an_unrelated_runbook_is_neither_sent_nor_cited(desk, kube):
    await kube.deploy("billing")
    desk.use_runbook(RUNBOOK)
    desk.use_model("It is healthy.")

    assert await desk.say("why is billing slow?") == "It is healthy."
    assert "SEV-2" not in json.dumps(desk.model.requests)


@pytest.mark.parametrize(
    ("first_message", "first_reply", "follow_up"),
    [
        ("why is checkout slow?", "Shall I scale it to 4?", "yes"),
        ("we need 4 of checkout", call("scale", name="checkout", replicas=4), "is it done?"),
    ],
)
async def test_a_follow_up_cannot_call_an_unapplied_change_applied(
    desk, kube, first_message, first_reply, follow_up
):
    await kube.deploy("checkout")
    claim = "checkout has been scaled to 4 replicas."
    desk.use_model(first_reply, claim, claim, toolCalls="native")
    await desk.say(first_message)

    reply = await desk.say(follow_up)

    assert claim not in reply and " not " in reply


async def test_a_reason_and_a_question_hold_no_false_claim(desk, kube):
    await kube.deploy("checkout")
    desk.use_model(
        call("ask_user", question="I've restarted checkout. How many?"),
        call("scale", name="checkout", replicas=3, reason="The team's runbook says to run 3."),
    )

    assert "restarted" not in await desk.say("raise the replicas of checkout")
    card = await desk.say("3")

    assert "Approval needed" in card and "runbook" not in card


async def test_a_search_after_a_diagnosis_in_the_thread_goes_back_to_the_agent(desk, kube):
    await kube.deploy("billing")
    desk.use_runbook(RUNBOOK)
    desk.use_model("It is ready.", call("search_knowledge", question="outage severity"), "It would be SEV-2.")
    await desk.say("why is billing down?")

    assert (await desk.say("what is the severity?")).startswith("It would be SEV-2.")
    assert "Diagnosis of deployment/billing" in desk.results()[0] and "SEV-2" in desk.results()[-1]
