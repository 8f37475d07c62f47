"""How an answer arrives in a chat."""

import asyncio

from tests.support.model import HANG
from tests.support.waiting import eventually


async def test_a_sign_of_life_grows_into_the_streamed_answer(team):
    go_on = asyncio.Event()

    async def slowly(_):
        await go_on.wait()
        return "First words. " + "More words. " * 40 + "The end."

    team.model.script(slowly)
    team.model.chunk_delay = 0.4
    await team.start(with_model=True)

    placeholder = await team.asks("tell me a story", "Working on it")
    await team.asks("help", "after the previous message", thread=placeholder.thread)
    go_on.set()

    assert "The end." not in (await team.sees(placeholder.thread, "First words.")).text
    assert (await team.sees(placeholder.thread, "The end.")).ref == placeholder.ref
    await team.sees(placeholder.thread, "Commands need no model")
    assert len(team.chat.shown(placeholder.thread)) == 2


async def test_a_hung_model_gives_way_to_a_command_and_the_thread_keeps_its_order(team):
    await team.kube.deploy("checkout", replicas=0, wait=False)
    team.bot.settings["model"] = {"timeoutSeconds": 3600, "giveWaySeconds": 2}
    team.model.script(HANG)
    await team.start(with_model=True)
    question = await team.asks("what happened here?", "Working on it")
    await eventually(lambda: team.model.requests)

    await team.proposes("scale checkout 1", thread=question.thread)

    assert (await team.sees(question.thread, "a command was waiting", timeout=0)).ref == question.ref
    await team.asks("and now?", "Noted.", thread=question.thread)
    said = [message["content"] for message in team.model.requests[1]["messages"] if message["role"] == "user"]
    assert [text.partition("\n(sent ")[0] for text in said] == [
        "what happened here?",
        "scale checkout 1",
        "and now?",
    ]


async def test_a_slow_model_gives_way_to_no_question_no_small_command_and_no_outsider(team):
    all_said = asyncio.Event()

    async def slowly(_):
        await all_said.wait()
        await asyncio.sleep(1.5)  # Time enough to give way, were it going to.
        return "Worth the wait."

    team.bot.settings["model"] = {"giveWaySeconds": 0.1}
    team.model.script(slowly)
    await team.start(with_model=True)
    question = await team.chat.say("what happened here?")

    await team.chat.say("status", thread=question.thread, user=team.chat.add_user(guest=True))
    for text in ("help", "and why?"):
        await team.chat.say(text, thread=question.thread)
    all_said.set()

    await team.sees(question.thread, "Worth the wait.")
    await team.sees(question.thread, "Noted.")


async def test_a_model_that_is_writing_does_not_give_way(team):
    team.bot.settings["model"] = {"giveWaySeconds": 3}
    team.model.script("First words. " + "More words. " * 100 + "The end.")
    team.model.chunk_delay = 0.2
    await team.start(with_model=True)
    draft = await team.asks("tell me a story", "First words.")

    await team.asks("status", "0 broken", thread=draft.thread)

    await team.sees(draft.thread, "The end.", timeout=0)


async def test_a_long_answer_is_split_whole_and_pings_nobody(team):
    paragraphs = [
        f"Paragraph {number} <!channel> <@{team.chat.approver}> " + "text " * 60 for number in range(80)
    ]
    team.model.script("\n\n".join(paragraphs))
    await team.start(with_model=True)

    last = await team.asks("explain everything", "Paragraph 79 ")

    pages = await eventually(lambda: team.chat.shown(last.thread))
    assert len(pages) > 1 and not any(page.pinged for page in pages)
    assert all(sum(f"Paragraph {number} " in page.text for page in pages) == 1 for number in range(80))


async def test_an_answer_survives_slack_errors_and_a_deleted_placeholder(team):
    go_on = asyncio.Event()

    async def later(_):
        await go_on.wait()
        return "Here it is."

    team.model.script(later)
    await team.start(with_model=True)
    placeholder = await team.asks("hello", "Working on it")
    team.chat.delete(placeholder)
    team.chat.inject(errors=0.5, seed=1)
    go_on.set()

    await team.sees(placeholder.thread, "Here it is.")
    team.chat.refused.clear()
