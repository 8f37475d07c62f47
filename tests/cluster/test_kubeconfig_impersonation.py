"""A kubeconfig's `as` on a real API server: the bot has that user's rights, and cannot leave them."""

import pytest
import yaml

from agent.cluster.connection import ApiError, connect
from agent.cluster.scope import Identity
from tests.cluster.kubeconfigs import run_kubectl, write_file

SELF_REVIEWS = "/apis/authentication.k8s.io/v1/selfsubjectreviews"


@pytest.fixture
def reduced_kubeconfig(kubeconfig, tmp_path):
    """The administrator's credential, acting as a user who has no role."""
    config = yaml.safe_load(kubeconfig.read_text())
    for entry in (*config["users"], *config["clusters"]):
        fields = entry.get("user") or entry["cluster"]
        for key in {"certificate-authority", "client-certificate", "client-key"} & fields.keys():
            fields[key] = str(kubeconfig.parent / fields[key])
    extra = {"example.test/reason": ["on call"]}
    for entry in config["users"]:
        entry["user"] |= {"as": "ana", "as-uid": "42", "as-groups": ["dev", "qa"], "as-user-extra": extra}
    return write_file(tmp_path / "config", config)


async def test_the_server_sees_the_user_that_it_sees_from_kubectl(reduced_kubeconfig, namespace, tmp_path):
    expected = await run_kubectl(
        reduced_kubeconfig, f"--cache-dir={tmp_path}", "auth", "whoami", "-o", "json"
    )
    async with connect(reduced_kubeconfig) as connection:
        review, _ = await connection.send("POST", SELF_REVIEWS, body={})
        assert review["status"] == expected["status"]
        assert review["status"]["userInfo"]["username"] == "ana"
        with pytest.raises(ApiError, match='"ana" cannot list'):
            await connection.read(f"/api/v1/namespaces/{namespace}/pods")


async def test_the_bots_own_impersonation_cannot_replace_as(reduced_kubeconfig):
    async with connect(reduced_kubeconfig) as connection:
        with pytest.raises(ApiError, match=r"`as: ana`.*impersonation.enabled"):
            await connection.send(
                "POST", SELF_REVIEWS, body={}, identity=Identity(user="lead", groups=("ops",))
            )
