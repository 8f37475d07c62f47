"""The model is scripted, so these test the graph and its guards, not the quality of the writing."""

import re

import pytest

from agent.errors import UserError
from agent.tools.knowledge import postmortem, translate
from tests.knowledge.turns import prompt_of, turn_for

SOUND, FAULTY = '{"faults": []}', '{"faults": ["The time is wrong."]}'
THREAD = ["03:00 U1: why is payments down?", "03:01 kubehand: It lacks a variable."]
LEDGER = ["03:02 approved by U2: roll back payments"]


def shout(request):
    """A translator into capitals, and a critic who is content."""
    if "<task>" in prompt_of(request):
        return SOUND
    return re.search(r"(?s)<source>\n(.*)\n</source>", prompt_of(request))[1].upper()


@pytest.mark.parametrize(
    ("replies", "kept"),
    [
        (["one", SOUND], "one"),
        (["```markdown\none\n```", "Fine by me."], "one"),
        (["one", FAULTY, "two", SOUND], "two"),
        (["one", FAULTY, "two", FAULTY, "three"], "three"),
        (["one", 500], "one"),
        (["one", FAULTY, 500], "one"),
    ],
)
async def test_a_postmortem_is_improved_until_it_is_sound_or_twice(opened, model, models, replies, kept):
    model.script(*replies)
    _, file = (await postmortem.run(turn_for(await opened(), models, thread=THREAD, ledger=LEDGER))).artifacts
    assert file.name.endswith(".md")
    assert file.content.decode() == f"{kept}\n\n## Record of changes\n\n- {LEDGER[0]}\n"
    assert len(model.requests) == len(replies)
    assert all(line in prompt_of(model.requests[0]) for line in THREAD + LEDGER)


async def test_with_the_model_down_a_postmortem_is_the_timeline(opened, model, models):
    model.script(500)
    answer, file = (
        await postmortem.run(turn_for(await opened(), models, thread=THREAD, ledger=LEDGER))
    ).artifacts
    assert "No model" in answer.text
    assert all(line in file.content.decode() for line in THREAD + LEDGER)
    with pytest.raises(UserError, match="nothing to write up"):
        await postmortem.run(turn_for(await opened(), models))


async def test_a_long_thread_keeps_its_start_and_its_end(opened, model, models):
    thread = [f"line-{n}. " + "word " * 100 for n in range(1000)]
    await postmortem.run(turn_for(await opened(), models, thread=thread))
    sent = prompt_of(model.requests[0])
    assert all(part in sent for part in ("line-0.", "line-999.", "left out"))
    assert len(sent) < 80_000


async def test_translation_leaves_code_and_identifiers_alone(opened, model, models):
    model.otherwise = shout
    kept = [
        "`kubectl get pods`",
        "max_conn",
        "CrashLoopBackOff",
        "web-7d9f",
        "--dry-run",
        "/etc/hosts",
        "512Mi",
    ]
    kept += ["values.yaml", "https://a.example/b?c=d", "@team-money", "⟦1⟧"]
    code = "\n\n```sh\necho hello\n```\n\n1. step\n   ```\n   ls -l\n\n   pwd\n   ```"
    text = "see " + " and ".join(kept) + "." + code
    result = await translate.run(turn_for(await opened(), models), text)
    assert result.text == "SEE " + " AND ".join(kept) + "." + code.replace("step", "STEP")
    assert "Write in Simplified Chinese" in model.requests[0]["messages"][0]["content"]


async def test_a_piece_that_loses_its_code_is_left_as_it_was(opened, model, models):
    model.otherwise = "运行它。"
    (answer,) = (await translate.run(turn_for(await opened(), models), "Run `make`.")).artifacts
    assert answer.text == "Run `make`."
    assert "untranslated" in answer.note
    assert len(model.requests) == 3


async def test_a_long_runbook_is_translated_in_pieces_into_a_file(opened, docs, write, model, models):
    model.otherwise = shout
    text = "# Failover\n\n" + "\n\n".join(f"Step {n}: " + "go on " * 80 + "now." for n in range(30))
    write("db-failover.md", text)
    _, file = (
        await translate.run(turn_for(await opened(sources=[docs]), models), "db-failover", "zh")
    ).artifacts
    assert (file.name, file.content.decode()) == ("db-failover.translated.md", text.upper() + "\n")
    assert len(model.requests) > 8


async def test_with_no_text_the_last_answer_is_translated(opened, model, models):
    model.otherwise = shout
    turn = turn_for(
        await opened(), models, thread=[*THREAD, "03:05 kubehand: 这个 pod 挂了", "03:06 U1: kubehand: hi"]
    )
    assert (await translate.run(turn, "")).text == "这个 POD 挂了"
    assert "Write in English" in model.requests[0]["messages"][0]["content"]
    with pytest.raises(UserError, match="up to"):
        await translate.run(turn, "word " * 10_000)
    with pytest.raises(UserError, match="needs a model"):
        await translate.run(turn_for(turn.knowledge), "hello")
