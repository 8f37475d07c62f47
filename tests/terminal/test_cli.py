"""The `kubehand` command, run as people run it."""

import json

import pytest

from tests.support.bot import Bot
from tests.support.model import call


@pytest.fixture
def bot(kubeconfig, tmp_path):
    return Bot(tmp_path, kubeconfig)


async def test_piped_chat_proposes_revises_approves_and_undoes(bot, kube):
    await kube.deploy("checkout")
    lines = [
        "approve",
        "scale checkout 4",
        "revise scale checkout 2",
        "approve",
        "undo",
        "reject",
        "\x1b[2Jwhat?",
    ]

    code, output, errors = await bot.cli("chat", "-n", kube.namespace, stdin="\r\n".join(lines))

    assert (code, errors) == (0, "") and "\x1b" not in output
    marks = [
        "No change is waiting",
        "+   replicas: 4",
        "+   replicas: 2",
        "Applied and healthy",
        "Undo change",
        "Rejected",
    ]
    assert [output.index(mark) for mark in marks] == sorted(output.index(mark) for mark in marks)
    assert (await kube.get("deployment", "checkout"))["spec"]["replicas"] == 2


async def test_ask_proposes_and_another_process_approves(bot, kube, model):
    await kube.deploy("checkout")
    bot.env |= model.env
    model.script(call("patch_deployment", name="checkout", image="1.1", reason="Release"))

    code, output, _ = await bot.cli("ask", "move checkout to 1.1", "-n", kube.namespace, "--json")

    answer = json.loads(output)
    (change,) = answer["changes"]
    assert (code, change["status"], answer["usage"]["model_calls"]) == (0, "proposed", 1)
    assert answer["usage"]["input_tokens"] > 0 and "lab.test/app:1.1" in answer["text"]
    code, output, _ = await bot.cli("changes", "approve", change["id"])
    assert code == 0 and "Applied and healthy" in output
    code, _, errors = await bot.cli("changes", "approve", change["id"])
    assert (
        code == 1 and errors == f"kubehand: Change {change['id']} is already healthy, so nothing was done.\n"
    )
    (listed,) = json.loads((await bot.cli("changes", "list", "--json"))[1])
    assert (listed["id"], listed["status"]) == (change["id"], "healthy") and "sealed" not in listed


async def test_doctor_names_missing_rights_and_a_model_that_calls_no_tools(bot, kube, model):
    reads = {"apiGroups": ["", "apps", "batch"], "resources": ["*"], "verbs": ["get", "list"]}
    bot.env |= model.env | {"KUBECONFIG": str(await kube.kubeconfig_for([reads]))}
    bot.settings["access"] = [{"channels": ["C1"], "namespaces": [kube.namespace], "approvers": ["U1"]}]

    code, output, _ = await bot.cli("doctor")

    assert code == 1
    assert "cannot patch deployments.apps" in output and "list pods" not in output
    assert "constrained output" in output


async def test_a_wrong_setting_is_one_line(bot):
    bot.settings["acess"] = []
    code, _, errors = await bot.cli("serve")
    assert (
        code == 1
        and errors.endswith("acess: unknown key. Did you mean access?\n")
        and errors.count("\n") == 1
    )
