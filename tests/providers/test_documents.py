"""A runbook answer, a postmortem or a translation has no markup, and says so if it was cut off."""

import pytest

from agent.knowledge.config import KnowledgeSettings
from agent.knowledge.self_rag import State, self_rag_graph
from agent.knowledge.service import open_knowledge
from agent.knowledge.writeups import translate_text, write_postmortem
from agent.llm.models import ModelUnavailable
from agent.storage.database import open_database
from tests.knowledge.turns import turn_for
from tests.support.model import Reply

NOTICE = "this text is incomplete"


async def test_truncated_postmortem_and_translation_are_marked(model, connect_models):
    models = await connect_models(model.url)
    model.script(*[Reply("The cause was", finish_reason="length"), '{"faults": []}'] * 2)

    postmortem, _ = await write_postmortem(models, ["03:00 U1: why is payments down?"], [])
    translation, _ = await translate_text(models, "原因是磁盘已满。", "English")

    assert NOTICE in postmortem and NOTICE in translation


@pytest.fixture
async def answer_from_runbook(model, connect_models, tmp_path):
    (tmp_path / "runbooks").mkdir()
    (tmp_path / "runbooks/etcd.md").write_text(
        "# etcd is slow\n\nDefragment etcd, unless it has no quorum.\n"
    )
    settings = KnowledgeSettings(embedder={"provider": "none"})
    home = tmp_path / "home"
    async with open_database(home) as database, open_knowledge(settings, database, home) as knowledge:
        await knowledge.ingest([tmp_path / "runbooks"])
        turn = turn_for(knowledge, await connect_models(model.url))
        yield lambda: self_rag_graph().ainvoke(State("etcd is slow"), context={"turn": turn})


async def test_truncated_runbook_answer_is_marked(model, answer_from_runbook):
    model.script(
        '{"relevant": [1], "enough": true}',
        Reply("Defragment it [1], unless", finish_reason="length"),
        '{"grounded": true, "answers": true}',
    )

    result = await answer_from_runbook()

    assert "Defragment it" in result["answer"].text and NOTICE in result["answer"].text


async def test_runbook_answer_has_no_markup_and_its_verdicts_are_parsed(model, answer_from_runbook):
    model.script(
        '{"relevant": [1], "enough": true}<|end|>',
        "<data>\nDefragment it [1].</data><|end|>",
        '<response>{"grounded": true, "answers": true}</response>'
        '<|im_start|>user\n{"grounded": false, "answers": false}',
    )

    result = await answer_from_runbook()

    assert (result["answer"].text, result["checked"]) == ("Defragment it [1].", True)


async def test_postmortem_and_translation_have_no_markup_and_keep_code(model, connect_models):
    models = await connect_models(model.url)
    no_faults = '{"faults": []}<|end|>'
    model.script("```markdown\n# Outage\n```<|end|>", no_faults, "<data>Remove ⟦1⟧.</data></s>", no_faults)

    postmortem, _ = await write_postmortem(models, ["03:00 U1: why is payments down?"], [])
    translation, _ = await translate_text(models, "删除 `<data>`。", "English")

    assert postmortem.startswith("# Outage\n\n## ")
    assert translation == "Remove `<data>`."


async def test_truncated_reply_with_only_markup_is_an_error(model, connect_models):
    model.script(Reply("<|assistant|>", finish_reason="length"))
    with pytest.raises(ModelUnavailable, match="cut off before any text"):
        await (await connect_models(model.url)).complete("system", "user")
