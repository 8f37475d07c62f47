"""With impersonation on, the API server's own RBAC decides what each person may do."""

import json

import pytest

from agent.errors import UserError
from bot.settings import load_settings
from tests.support.waiting import eventually

READ = {"apiGroups": ["apps"], "resources": ["*"], "verbs": ["get", "list"]}
READ_PODS = {"apiGroups": [""], "resources": ["pods", "events"], "verbs": ["get", "list"]}
WRITE = {"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["get", "patch"]}


async def allow(kube, group, *rules):
    rbac = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": group}}
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": group}
    binding = {"kind": "RoleBinding", "subjects": [{"kind": "Group", "name": group}], "roleRef": role}
    await kube.apply([rbac | {"kind": "Role", "rules": rules}, rbac | binding])
    action = {"namespace": kube.namespace, "group": "apps", "resource": "deployments", "verb": "get"}
    review = {"spec": {"groups": [group], "resourceAttributes": action}}

    async def in_force():
        answer = await kube.api.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)
        return answer["status"]["allowed"]

    await eventually(in_force)


@pytest.fixture
async def team(team):
    """The bot's own account may do anything, so each refusal is the person's."""
    await team.kube.deploy("checkout", replicas=0, wait=False)
    await allow(team.kube, "readers", READ, READ_PODS)
    await allow(team.kube, "writers", WRITE)
    team.rule["approvers"] += ["U0JUNIOR", "U0UNMAPPED"]
    people = {
        team.chat.asker: {"user": "asker@example.com", "groups": ["readers"]},
        team.chat.approver: {"user": "approver@example.com", "groups": ["readers", "writers"]},
        "U0JUNIOR": {"user": "junior@example.com", "groups": ["readers"]},
    }
    team.bot.settings["impersonation"] = {"enabled": True, "users": people}
    return team


async def test_it_reads_as_the_asker_and_refuses_an_unmapped_person(team):
    await team.start()

    await team.asks("get deployments", "checkout")
    await team.asks("get configmaps", "asker@example.com", "cannot list")
    await team.asks("get deployments", "no Kubernetes identity", user=team.chat.stranger)


async def test_it_writes_as_the_approver(team):
    await team.start()
    card = await team.proposes("set env checkout MODE=fast")

    await team.chat.click(card, "Approve", user="U0UNMAPPED")
    await team.sees(card.thread, "no Kubernetes identity")
    await team.chat.click(card, "Approve", user="U0JUNIOR")
    await team.becomes(card, "Failed", "junior@example.com", "cannot patch")
    assert "env" not in await team.container()

    await team.approves(await team.proposes("set env checkout MODE=fast"), "Applied")
    assert (await team.container())["env"] == [{"name": "MODE", "value": "fast"}]


@pytest.mark.parametrize(
    "account",
    [
        {"user": "system:admin"},
        {"user": " System:serviceaccount:kube-system:default"},
        {"user": "someone", "groups": ["staff", "system:masters"]},
    ],
)
def test_nobody_can_be_mapped_to_a_system_identity(account, tmp_path, monkeypatch):
    (tmp_path / "settings.yaml").write_text(json.dumps({"impersonation": {"users": {"U1": account}}}))
    monkeypatch.setenv("KUBEHAND_CONFIG", str(tmp_path / "settings.yaml"))

    with pytest.raises(UserError, match="system: identity"):
        load_settings()
