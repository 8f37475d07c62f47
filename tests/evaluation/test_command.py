"""`kubehand eval`, as a person or a pipeline runs it."""

import asyncio
import json
import sys

import pytest
from typer.testing import CliRunner

from bot.cli.main import app
from bot.evaluation.case import BUILT_IN, IMAGE, NEXT_IMAGE, load
from tests.evaluation.datasets import langsmith_datasets
from tests.evaluation.models import RIGHT, Play, namespace_of, playing
from tests.support.bot import ROOT
from tests.support.model import HANG
from tests.support.waiting import eventually


@pytest.mark.parametrize("arguments", [[], ["--context", "lab"], ["--sandbox", "--kubeconfig", __file__]])
def test_it_refuses_without_one_cluster_given_for_the_purpose(bot, arguments):
    result = CliRunner().invoke(app, ["eval", *arguments], env=bot.environment())

    assert result.exit_code == 1
    assert "never uses KUBECONFIG" in result.stderr


def test_an_unset_variable_is_not_a_kubeconfig(bot):
    result = CliRunner().invoke(app, ["eval", "--kubeconfig", ""], env=bot.environment())

    assert result.exit_code == 2


async def test_it_reports_as_a_table_as_json_and_to_langsmith(bot, model, kubeconfig):
    plays = RIGHT | {"runbook-count": Play("It owns five.", needs="team-journeys")}
    model.otherwise = playing(plays, load())
    paths = [BUILT_IN / f"{name}.yaml" for name in ("runbook-count", "runbook-has-no-answer")]
    options = ["--kubeconfig", kubeconfig, "--json", "--langsmith", "cases", "--min-completion", "0.6"]

    async with langsmith_datasets() as (env, stored):
        bot.env |= env | {"QDRANT_URL": f"{env['LANGSMITH_ENDPOINT']}/qdrant"}
        code, output, errors = await bot.cli("eval", *paths, *options)

    assert code == 1 and output, errors
    results = json.loads(output)
    assert [score["result"] for score in results["scores"]] == ["failed", "completed"]
    assert results["groups"]["runbook"]["completion_rate"] == 0.5
    assert ["all", "1/2", "50%", "0"] in [line.split()[:4] for line in errors.splitlines()]
    assert "runbook-count: The answer says “owns five”." in errors
    assert [path.name for path in bot.home.iterdir()] == ["kubehand.log"]

    assert set(stored) == {"datasets", "examples", "sessions", "runs", "feedback"}
    ((dataset,), (experiment,)) = stored["datasets"], stored["sessions"]
    assert experiment["reference_dataset_id"] == dataset["id"] and experiment["name"] in errors
    cases = {example["id"]: example["inputs"]["case"] for example in stored["examples"]}
    runs = {run["id"]: cases[run["reference_example_id"]] for run in stored["runs"]}
    completed = {runs[one["run_id"]]: one["score"] for one in stored["feedback"] if one["key"] == "completed"}
    assert completed == {"runbook-count": 0, "runbook-has-no-answer": 1}


@pytest.mark.e2e
async def test_a_run_that_is_stopped_removes_its_namespace(bot, model, kubeconfig, kube):
    model.otherwise = HANG
    command = [sys.executable, "-m", "bot", "eval", "--kubeconfig", kubeconfig, "--only", "change-configmap"]
    bot.process = await asyncio.create_subprocess_exec(*command, env=bot.environment(), cwd=ROOT)
    try:
        (request,) = await eventually(lambda: model.requests, timeout=120)
    finally:
        code = await bot.stop()

    assert code == 143
    left = await kube.get("namespace", namespace_of(request))
    assert left is None or left["status"]["phase"] == "Terminating"


@pytest.mark.e2e
@pytest.mark.timeout(1200)
async def test_a_right_model_completes_every_scripted_case(bot, model, kubeconfig):
    model.otherwise = playing(RIGHT, load())
    images = ["--image", IMAGE, "--next-image", NEXT_IMAGE]

    code, output, errors = await bot.cli(
        "eval", BUILT_IN, "--kubeconfig", kubeconfig, *images, "--min-completion", "1"
    )

    assert code == 0, output + errors
    assert f"{len(RIGHT)}/{len(RIGHT)}" in output
