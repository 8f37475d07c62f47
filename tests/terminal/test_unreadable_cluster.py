"""What could not be read is never reported as empty or healthy, and the command exits with 1."""

import json

import pytest
import yaml

from agent.cluster.client import Cluster
from agent.cluster.connection import ApiError, connect
from agent.cluster.kinds import Kinds
from agent.cluster.scope import Scope
from agent.diagnosis.status import survey, survey_text
from agent.errors import UserError
from tests.support.bot import Bot
from tests.support.model import call


@pytest.fixture
async def bad_token_bot(kube, tmp_path):
    config = yaml.safe_load((await kube.kubeconfig_for([])).read_text())
    config["users"][0]["user"]["token"] = "revoked"
    (tmp_path / "config").write_text(yaml.safe_dump(config))
    return Bot(tmp_path, tmp_path / "config")


async def create_kubeconfig(kube, *resources):
    rule = {"apiGroups": ["*"], "resources": list(resources), "verbs": ["get", "list"]}
    return await kube.kubeconfig_for([rule] if resources else [])


async def read_status(kubeconfig, *namespaces):
    async with connect(str(kubeconfig)) as connection:
        return survey_text(await survey(Cluster(connection, Kinds(connection), Scope(namespaces=namespaces))))


def assert_no_health_claim(output):
    assert "healthy" not in output.lower() and "0 broken" not in output, output


@pytest.mark.parametrize(
    "arguments",
    [("status",), ("status", "--json"), ("is anything wrong?", "--json"), ("get pods", "--json")],
    ids=" ".join,
)
async def test_a_bad_token_is_an_error(bad_token_bot, arguments):
    code, output, _ = await bad_token_bot.cli("ask", *arguments)
    assert_no_health_claim(output)
    assert code == 1 and "rejected the credentials" in output


async def test_a_models_answer_does_not_hide_a_bad_token_from_a_script(bad_token_bot, model):
    bad_token_bot.env |= model.env
    model.script(call("status"), "I could not read the cluster.")

    code, _, _ = await bad_token_bot.cli("ask", "is anything wrong?")

    assert code == 1 and "rejected the credentials" in json.dumps(model.requests[-1]["messages"])


async def test_status_is_an_error_if_no_list_is_readable(kube):
    with pytest.raises(ApiError, match="forbidden"):
        await read_status(await create_kubeconfig(kube), kube.namespace)


async def test_status_exits_with_0_only_if_every_list_is_readable(kube, kubeconfig, tmp_path):
    await kube.deploy("checkout")
    arguments = ("ask", "status", "-n", kube.namespace)
    code, output, _ = await Bot(tmp_path, kubeconfig).cli(*arguments)
    assert code == 0 and "0 broken, 1 healthy" in output

    code, output, _ = await Bot(tmp_path, await create_kubeconfig(kube, "deployments")).cli(*arguments)
    assert_no_health_claim(output)
    assert code == 1 and "Incomplete" in output and "deployment/checkout" in output


async def test_a_namespaced_role_gets_a_complete_status_that_names_the_unread_nodes(kube, tmp_path):
    bot = Bot(tmp_path, await create_kubeconfig(kube, "*"))

    code, output, _ = await bot.cli("ask", "status", "-n", kube.namespace)

    assert code == 0 and "0 broken" in output and "nodes: forbidden" in output


async def test_an_incomplete_status_still_shows_the_faults_that_it_read(kube):
    spec = {"selector": {"app": "missing"}, "ports": [{"port": 80}]}
    await kube.apply({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "cart"}, "spec": spec})

    text = await read_status(await create_kubeconfig(kube, "*"), kube.namespace, "team-*")

    assert_no_health_claim(text)
    assert "at least 1 broken" in text and "service/cart" in text and "namespaces: forbidden" in text


async def test_a_missing_namespace_is_not_an_empty_one(cluster):
    assert survey_text(await survey(cluster, cluster.scope.namespaces[0])) == "0 broken, 0 healthy."
    with pytest.raises(UserError, match="no namespace `misspelt`"):
        await survey(cluster.within(Scope(namespaces=("*",))), "misspelt")


@pytest.mark.parametrize(
    ("resources", "arguments", "expected"),
    [
        (["deployments"], ["diagnose", "checkout"], "Too little could be read"),
        (["deployments", "replicasets", "pods"], ["ask", "logs checkout"], "forbidden"),
        (["deployments", "pods", "events"], ["ask", "events checkout"], "forbidden"),
        (["statefulsets"], ["ask", "history checkout"], "could not be read: deployments.apps"),
    ],
)
async def test_other_commands_report_what_is_forbidden(kube, tmp_path, resources, arguments, expected):
    await kube.deploy("checkout")
    code, output, _ = await Bot(tmp_path, await create_kubeconfig(kube, *resources)).cli(*arguments)
    assert code == 1 and expected in " ".join(output.split()), output
