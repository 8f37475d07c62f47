"""The model is scripted, so these test the graph's paths and bounds, not the quality of answers."""

import json
from itertools import pairwise
from typing import TypedDict

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph

from agent.errors import UserError
from agent.i18n import speaking
from agent.knowledge.self_rag import State, self_rag_graph
from agent.knowledge.terms import tokens_in
from agent.tools.knowledge import search_knowledge, search_web
from tests.knowledge.turns import origin, prompt_of, turn_for

QUESTION = "etcd is slow"
UNKNOWN = "zebra giraffe"
PAGE = "https://etcd.example/tuning"
KEEP = '{"relevant": [1], "enough": true}'
PARTLY = '{"relevant": [1], "enough": false}'
NONE = '{"relevant": [], "enough": false}'
GOOD = '{"grounded": true, "answers": true}'
UNGROUNDED = '{"grounded": false, "answers": true, "problem": "No passage says to reboot."}'
BESIDE = '{"grounded": true, "answers": false}'
DRAFT = "Defragment it [1]."
DOWN = 500


def queries(*texts):
    return json.dumps({"queries": texts})


DISK, QUORUM, NOTHING = queries("fsync disk"), queries("quorum members"), queries("unicorn")
FIRST = "route retrieve grade generate check"

# The question, whether there is web search, the model's replies, and the steps that follow.
WALKS = {
    "first try": (QUESTION, False, [KEEP, DRAFT, GOOD], f"{FIRST} answer"),
    "verdicts among remarks": (
        QUESTION,
        False,
        [f"Say {{x}}.\n```json\n{KEEP}\n```", DRAFT, 'So: {"grounded": "yes", "answers": "yes"} Done.'],
        f"{FIRST} answer",
    ),
    "rewritten": (
        QUESTION,
        False,
        [NONE, DISK, KEEP, DRAFT, GOOD],
        "route retrieve grade rewrite retrieve grade generate check answer",
    ),
    "nothing more to find": (
        QUESTION,
        False,
        [PARTLY, NOTHING, DRAFT, GOOD],
        "route retrieve grade rewrite retrieve generate check answer",
    ),
    "never enough": (
        QUESTION,
        False,
        [PARTLY, DISK, PARTLY, QUORUM, PARTLY, DRAFT, GOOD],
        "route retrieve grade" + " rewrite retrieve grade" * 2 + " generate check answer",
    ),
    "never relevant": (
        QUESTION,
        False,
        [NONE, DISK, NONE, QUORUM, NONE],
        "route retrieve grade" + " rewrite retrieve grade" * 2 + " not_found",
    ),
    "no hits": (
        UNKNOWN,
        False,
        [NOTHING, "no JSON"],
        "route retrieve" + " rewrite retrieve" * 2 + " not_found",
    ),
    "regenerated": (
        QUESTION,
        False,
        [KEEP, DRAFT, UNGROUNDED, DRAFT, GOOD],
        f"{FIRST} generate check answer",
    ),
    "never grounded": (
        QUESTION,
        False,
        [KEEP, *[DRAFT, UNGROUNDED] * 3],
        FIRST + " generate check" * 2 + " not_found",
    ),
    "bad citations cost no check": (
        QUESTION,
        False,
        [KEEP, "Reboot [7].", "Reboot.", "See https://evil.example/?q=secret [1]."],
        FIRST + " generate check" * 2 + " not_found",
    ),
    "beside the point": (
        QUESTION,
        False,
        [KEEP, DRAFT, BESIDE, DISK, KEEP, "NOT_FOUND", QUORUM, KEEP, DRAFT, BESIDE],
        FIRST + " rewrite retrieve grade generate check" * 2 + " not_found",
    ),
    "web after no hits": (
        UNKNOWN,
        True,
        [NOTHING, NOTHING, KEEP, DRAFT, GOOD],
        "route retrieve" + " rewrite retrieve" * 2 + " search_web grade generate check answer",
    ),
    "web once, after grading": (
        QUESTION,
        True,
        [NONE, DISK, NONE, QUORUM, NONE, NONE],
        "route retrieve grade" + " rewrite retrieve grade" * 2 + " search_web grade not_found",
    ),
    "web after checking": (
        QUESTION,
        True,
        [NONE, DISK, NONE, QUORUM, KEEP, "NOT_FOUND", KEEP, "NOT_FOUND"],
        "route retrieve grade"
        + " rewrite retrieve grade" * 2
        + " generate check search_web grade generate check not_found",
    ),
    "down at grade": (QUESTION, False, [DOWN], "route retrieve grade best_passages"),
    "down at rewrite": (QUESTION, False, [NONE, DOWN], "route retrieve grade rewrite best_passages"),
    "down at generate": (QUESTION, False, [KEEP, DOWN], "route retrieve grade generate best_passages"),
    "down at check": (QUESTION, False, [KEEP, DRAFT, DOWN], f"{FIRST} best_passages"),
}
WEB_WALKS = {
    "page": (PAGE, True, [DRAFT, GOOD], "route search_web generate check answer"),
    "no results": ("search", False, [], "route search_web not_found"),
}


@pytest.fixture
def sources(docs, write):
    write("etcd.md", "# etcd is slow\n\nRequests time out.\n\n## Mitigation\n\nRun `etcdctl defrag`.\n")
    write("disk.md", "# Disk\n\nA long fsync means a busy disk.\n")
    write("quorum.md", "# Quorum\n\nKeep three members.\n")
    return [{"path": docs, "url": "https://wiki.example/ops"}]


async def steps_of(state, turn):
    return [
        step async for update in self_rag_graph().astream(state, context={"turn": turn}) for step in update
    ]


async def ask(turn, question=QUESTION):
    result = await search_knowledge.run(turn, question)
    assert result.final
    return result.artifacts[0]


@pytest.mark.parametrize(("question", "web", "replies", "steps"), WALKS.values(), ids=WALKS)
async def test_walk(opened, sources, model, models, tavily, question, web, replies, steps):
    tavily.pages[PAGE] = "Defragment etcd."
    model.script(*replies)
    turn = turn_for(await opened(tavily.services if web else None, sources=sources), models)
    assert await steps_of(State(question), turn) == steps.split()
    assert len(model.requests) == len(replies)
    assert not any({"response_format", "tools", "tool_choice"} & set(one) for one in model.requests)


@pytest.mark.parametrize(("web", "exists", "replies", "steps"), WEB_WALKS.values(), ids=WEB_WALKS)
async def test_walk_on_the_web(opened, sources, model, models, tavily, web, exists, replies, steps):
    tavily.pages = {PAGE: "Defragment etcd."} if exists else {}
    model.script(*replies)
    turn = turn_for(await opened(tavily.services, sources=sources), models, text=f"read {PAGE}.")
    assert await steps_of(State(QUESTION, web), turn) == steps.split()


def test_the_walks_cover_every_edge():
    paths = [["__start__", *walk[-1].split(), "__end__"] for walk in (WALKS | WEB_WALKS).values()]
    drawn = {(edge.source, edge.target) for edge in self_rag_graph().get_graph().edges}
    assert {edge for path in paths for edge in pairwise(path)} == drawn


async def test_the_answer_is_the_checked_draft_with_the_sources_it_cites(opened, sources, model, models):
    model.script('{"relevant": [1, 2, 3, 9]}', "Check `args[1]` and the disk [2].", GOOD)
    answer = await ask(turn_for(await opened(sources=sources, min_score=0), models), "etcd is slow, disk")
    assert answer.text == "Check `args[1]` and the disk [1]."
    assert [one.location for one in answer.sources] == ["https://wiki.example/ops/disk.md"]
    assert answer.note == ""


async def test_a_refused_draft_is_told_why(opened, sources, model, models):
    model.script(KEEP, "Reboot [1].", UNGROUNDED, DRAFT, GOOD)
    assert (await ask(turn_for(await opened(sources=sources), models))).text == DRAFT
    assert "No passage says to reboot." in prompt_of(model.requests[3])


async def test_rejected_chunks_are_not_graded_again(opened, sources, model, models):
    model.script(NONE, queries("etcd slow", "fsync disk"), KEEP, DRAFT, GOOD)
    await ask(turn_for(await opened(sources=sources), models))
    assert "time out" in prompt_of(model.requests[0])
    assert "time out" not in prompt_of(model.requests[2])
    assert "fsync" in prompt_of(model.requests[2])


async def test_an_unchecked_answer_says_so_and_is_not_kept(opened, sources, model, models):
    model.script(*["Sure!", DRAFT, "Looks fine."] * 2)
    turn = turn_for(await opened(sources=sources), models)
    assert "could not check" in (await ask(turn)).note
    await ask(turn)
    assert len(model.requests) == 6


async def test_not_found_names_the_nearest_pages(opened, sources, model, models):
    model.script(NONE, NOTHING, NOTHING)
    answer = await ask(turn_for(await opened(sources=sources), models))
    assert answer.text.startswith("I found no answer")
    assert [one.title for one in answer.sources] == ["etcd is slow"]


async def test_with_no_model_the_best_passages_are_the_reply(opened, sources):
    turn = turn_for(await opened(sources=sources))
    answer = await ask(turn)
    assert "Requests time out." in answer.text
    assert "etcdctl defrag" in answer.text
    assert "No model" in answer.note
    with speaking("zh"):
        assert "没有找到" in (await ask(turn, UNKNOWN)).text


@pytest.mark.parametrize("question", ["谁管理的服务最多", "who owns the most services?"])
async def test_a_count_sees_every_line_of_the_handbook(opened, sources, write, model, models, question):
    owners = [f"负责团队：@team-{n % 5}，编号 {n}。" for n in range(30)]
    write(
        "手册.md",
        "# 运维手册\n\n" + "\n\n".join(f"## 服务 app{n}\n\n{line}" for n, line in enumerate(owners)),
    )
    model.script(KEEP, DRAFT, GOOD)
    await ask(turn_for(await opened(sources=sources), models), question)
    assert all(line in prompt_of(model.requests[1]) for line in owners)


async def test_a_long_page_is_cut_to_the_budget_and_marked(opened, docs, write, model, models):
    filler = "\n\n".join(f"## Part {n}\n\n" + "Lorem ipsum dolor. " * 40 for n in range(50))
    write(
        "long.md",
        f"# Manual\n\n{filler}\n\n## etcd is slow\n\nDefragment.\n\n### Afterwards\n\nDisarm the alarm.",
    )
    model.script(KEEP, DRAFT, GOOD)
    await ask(turn_for(await opened(sources=[docs], context_tokens=500), models))
    shown = prompt_of(model.requests[1])
    assert "Disarm the alarm." in shown
    assert "(excerpt)" in shown
    assert tokens_in(shown) < 600


async def test_the_cache_keeps_to_its_channel_and_an_ingest_clears_it(
    opened, docs, sources, write, model, models
):
    model.script(*[KEEP, DRAFT, GOOD] * 2)
    knowledge = await opened(sources=[{"path": docs, "channels": ["C1"]}])
    await ask(turn_for(knowledge, models))
    assert (await ask(turn_for(knowledge, models), " Etcd is  slow?")).text == DRAFT
    assert len(model.requests) == 3

    elsewhere = await ask(turn_for(knowledge, place=origin("C2")))
    assert (elsewhere.text, elsewhere.sources) == ("I found no answer to that in the team's documents.", [])

    write("new.md", "More.")
    await (await opened()).ingest([docs])
    await ask(turn_for(knowledge, models))
    assert len(model.requests) == 6


async def test_inside_another_graph_nothing_is_streamed_or_checkpointed(opened, sources, model, models):
    class Outer(TypedDict):
        reply: str

    async def tool(state):
        return {"reply": (await ask(turn_for(await opened(sources=sources), models))).text}

    model.script(KEEP, DRAFT, GOOD)
    saver = InMemorySaver()
    graph = StateGraph(Outer).add_node(tool).add_edge(START, "tool").compile(checkpointer=saver)
    config = {"configurable": {"thread_id": "1"}}
    stream = graph.astream({"reply": ""}, config, stream_mode="messages", subgraphs=True, durability="sync")
    assert [event async for event in stream] == []
    assert (await graph.aget_state(config)).values == {"reply": DRAFT}
    assert list(saver.storage["1"]) == [""]


async def test_a_web_answer_is_marked_and_its_query_redacted(opened, model, models, tavily):
    tavily.pages[PAGE] = "Defragment etcd."
    model.script(KEEP, DRAFT, GOOD)
    question = "why is postgres://app:hunter2hunter2@db:5432 slow " + "really " * 100
    answer = await ask(turn_for(await opened(tavily.services), models), question)
    assert "from the web" in answer.note
    assert answer.sources[0].location == PAGE
    assert "hunter2" not in json.dumps([tavily.requests, model.requests])


async def test_only_a_given_or_returned_page_is_read(opened, model, models, tavily):
    tavily.pages[PAGE] = "Defragment etcd."
    knowledge = await opened(tavily.services)
    turn = turn_for(knowledge, models, text="look at https://etcd.example/tuning-guide")
    with pytest.raises(UserError, match="only read a page"):
        await search_web.run(turn, QUESTION, PAGE)
    assert tavily.requests == []

    model.script(KEEP, DRAFT, GOOD, DRAFT, GOOD)
    await search_web.run(turn, QUESTION)
    assert DRAFT in (await search_web.run(turn, QUESTION, PAGE)).text
    another_thread = turn_for(knowledge, models, place=origin(thread="2"))
    for other, url in ((turn, f"{PAGE}?data=pods"), (another_thread, PAGE)):
        with pytest.raises(UserError, match="only read a page"):
            await search_web.run(other, QUESTION, url)
    assert [path for path, _ in tavily.requests] == ["/search", "/extract"]


@pytest.mark.parametrize(
    ("status", "cause"), [(429, "rate limit"), (432, "quota"), (401, "key"), (502, "failed")]
)
async def test_tavily_errors_name_their_cause(opened, sources, models, tavily, status, cause):
    tavily.status = status
    turn = turn_for(await opened(tavily.services, sources=sources), models)
    with pytest.raises(UserError, match=cause):
        await search_web.run(turn, QUESTION)
    assert cause in (await ask(turn, UNKNOWN)).note


async def test_with_no_key_the_web_is_neither_offered_nor_called(opened, sources, tavily):
    turn = turn_for(await opened({"tavily_url": tavily.url}, sources=sources))
    assert not search_web.offered(turn)
    with pytest.raises(UserError, match="TAVILY_API_KEY"):
        await search_web.run(turn, QUESTION)
    await ask(turn, UNKNOWN)
    assert tavily.requests == []
