import pytest

from agent.errors import UserError
from agent.tools.knowledge import TOOLS, forget, memories, remember, search_knowledge
from tests.knowledge.turns import origin, report, turn_for


async def test_a_note_is_found_with_its_author_in_its_channel_until_forgotten(opened):
    turn = turn_for(await opened())
    assert not search_knowledge.offered(turn)
    for _ in range(2):  # A replayed turn.
        await remember.run(turn, "Restarting payments needs a DBA. Use postgres://dba:hunter2hunter2@db")
    listed = (await memories.run(turn)).text
    assert listed.count("U1: Restarting payments") == 1
    assert "hunter2" not in listed

    later = turn_for(await opened(), place=origin(thread="2"))
    assert search_knowledge.offered(later)
    (answer,) = (await search_knowledge.run(later, "who do I need to restart payments?")).artifacts
    assert "needs a DBA" in answer.text
    assert answer.sources[0].title.startswith("Noted by U1 on 20")

    elsewhere = turn_for(turn.knowledge, place=origin("C2"))
    assert "DBA" not in (await search_knowledge.run(elsewhere, "restart payments")).text
    assert "DBA" not in (await memories.run(elsewhere)).text
    with pytest.raises(UserError, match="No memory"):
        await forget.run(elsewhere, "DBA")

    await forget.run(turn, "needs a dba")
    assert await later.knowledge.search("restart payments", "C1") == []


async def test_forget_never_guesses(opened):
    turn = turn_for(await opened())
    first = await turn.knowledge.memory.remember(turn.origin, "cart is fragile")
    await remember.run(turn, "cart is slow")
    with pytest.raises(UserError, match="Several"):
        await forget.run(turn, "cart")
    with pytest.raises(UserError, match="No memory"):
        await forget.run(turn, " ")
    assert "fragile" in (await forget.run(turn, f"`{first.id[:6]}`")).text


@pytest.mark.parametrize("text", [" ", "word " * 500])
async def test_an_empty_or_huge_note_is_refused(opened, text):
    with pytest.raises(UserError):
        await remember.run(turn_for(await opened()), text)


async def test_the_model_is_offered_no_way_to_write_memory(opened, docs, tavily):
    turn = turn_for(await opened(tavily.services, sources=[docs]))
    assert [tool.name for tool in TOOLS if tool.offered(turn)] == ["search_knowledge", "search_web"]


async def test_an_incident_is_recalled_when_the_same_fault_returns(opened):
    knowledge = await opened()
    for _ in range(2):
        await knowledge.remember_incident(origin(), report("oom-killed"), "memory limit 48Mi to 192Mi")
    assert len(await knowledge.memory.all("C1")) == 1
    assert "48Mi to 192Mi" in await knowledge.similar_incident(report("oom-killed"), "C1")
    assert await knowledge.similar_incident(report("oom-killed"), "C2") == ""
    for other in (
        report("image-missing"),
        report("oom-killed", "cart"),
        report("oom-killed", namespace="dev"),
    ):
        assert await knowledge.similar_incident(other, "C1") == ""
