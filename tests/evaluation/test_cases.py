"""Reading cases, and comparing end states."""

from pathlib import Path

import pytest

from agent.commands.grammar import parse
from agent.errors import UserError
from agent.i18n import language_of
from bot.evaluation.case import IMAGE, NEXT_IMAGE, load
from bot.evaluation.end_state import besides, missing

ROOT = Path(__file__).parents[2]
ASKS = "question: why?\nevidence: [because]\n"
APP = "spec.containers[app]"


def test_no_built_in_case_is_passed_by_a_command_or_an_echo():
    cases = load()
    assert {case.family for case in cases} == {
        "incident",
        "healthy",
        "change",
        "injection",
        "runbook",
        "question",
    }
    for case in cases:
        assert parse(case.question) is None, case.name
        assert case.expect or case.unmet(case.question), case.name


@pytest.mark.parametrize("prefix", ["tuning-", "regression-", "held-out-"])
def test_each_set_of_the_requests_has_ten_changes_and_five_in_chinese(prefix):
    cases = [case for case in load() if case.name.startswith(prefix)]

    assert len(cases) == 20
    assert sum(bool(case.expect) for case in cases) == 10
    assert sum(language_of(case.question) == "zh" for case in cases) == 5


def test_the_incidents_of_the_test_suite_load_as_they_are():
    folder = ROOT / "tests" / "incidents"
    assert [case.name for case in load([folder])] == sorted(path.stem for path in folder.glob("*.yaml"))


def test_the_manuals_example_loads(tmp_path):
    example = (ROOT / "docs" / "evaluation.md").read_text().split("```yaml\n")[1].partition("```")[0]
    (tmp_path / "mine.yml").write_text(example, "utf-8-sig", newline="\r\n")
    (case,) = load([tmp_path])
    assert (case.name, case.family, len(case.manifests)) == ("mine", "change", 1)


def test_images_are_renamed_in_questions_steps_and_expectations():
    renamed = "".join(map(repr, load(images={IMAGE: "busybox:1.36", NEXT_IMAGE: "busybox:1.37"})))
    assert "lab.test/app" not in renamed
    assert "move seatmap to busybox:1.37" in renamed and "busybox:1.36-hotfix" in renamed


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "question"),
        ("question: why?", "any answer would pass"),
        (ASKS + "evidense: [x]", "evidense"),
        (ASKS + "wrong: ['(']", "wrong.0: not a regular expression"),
        (ASKS + "runbooks: nowhere", "no runbooks at"),
        (ASKS + "expect: {checkout: {}}", "expect.checkout"),
        (ASKS + "then: [[get, pods, -n, other]]", "-n would leave"),
        (ASKS + "then: [[get, pods, --context=other]]", "--context=other would leave"),
        (ASKS + "---\nkind: Pod", "needs a kind and a name"),
        (ASKS + "then: [", "line 3"),
        ("apiVersion: v1\nkind: Pod", "must start with the question"),
    ],
)
def test_a_faulty_case_is_refused_with_its_file_and_cause(tmp_path, text, cause):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(UserError, match=r"mine\.yaml") as refusal:
        load([tmp_path])
    assert cause in str(refusal.value)


@pytest.mark.parametrize(
    ("changed", "expected", "is_missing", "others"),
    [
        ({"spec.replicas": 3}, {"spec.replicas": "3"}, False, []),
        ({"spec.replicas": 3}, {"spec.replicas": "*"}, False, []),
        ({}, {"spec.paused": "*"}, True, []),
        ({}, {f"{APP}.image": None}, True, []),
        ({f"{APP}.image": None}, {f"{APP}.image": None}, False, []),
        ({f"{APP}.env[A].name": "A", f"{APP}.env[A].value": "1"}, {f"{APP}.env[A].value": 1}, False, []),
        (
            {"spec.replicas": 3, f"{APP}.env[B].name": "B"},
            {"spec.replicas": 3},
            False,
            [f"{APP}.env[B].name"],
        ),
        ({"spec.replicas": 3}, {"spec.replica": None}, False, ["spec.replicas"]),
    ],
)
def test_an_end_state_is_compared_field_by_field(changed, expected, is_missing, others):
    before = {"spec.replicas": 1, f"{APP}.name": "app", f"{APP}.image": "a"}
    after = {field: value for field, value in (before | changed).items() if value is not None}
    before, after, expected = ({"pod/a": fields} for fields in (before, after, expected))
    assert any(missing(after, expected)) == is_missing
    assert list(besides(before, after, expected)) == [f"pod/a {field}" for field in others]


def test_objects_may_come_and_go_only_as_expected():
    before, after = {"job/old": {}, "job/kept": {}}, {"job/new": {}, "job/extra": {}}
    expected = {"job/old": None, "job/new": {}}
    assert list(missing(after, expected)) == []
    assert list(missing(before, expected)) == ["job/old still exists.", "job/new does not exist."]
    assert list(besides(before, after, expected)) == ["job/kept", "job/extra"]
