"""A cluster's identity is the same for every process that reaches it, whatever its rights."""

import pytest
from aiohttp import web

from agent.cluster.connection import ApiError, connect
from agent.cluster.identity import ClusterUid, get_cluster_uid
from tests.cluster.kubeconfigs import build_kubeconfig, write_file
from tests.support.relay import Relay
from tests.support.tls_server import CertificateAuthority, TlsServer, encode_base64


class ForbiddingServer(TlsServer):
    async def _describe_request(self, request):
        return web.json_response({"message": "forbidden"}, status=403)


async def read_cluster_uid(kubeconfig):
    async with connect(str(kubeconfig)) as connection:
        return await get_cluster_uid(connection)


async def test_accounts_with_different_rights_agree(kube, kubeconfig):
    admin_uid = await read_cluster_uid(kubeconfig)
    limited_uid = await read_cluster_uid(await kube.kubeconfig_for([]))

    assert admin_uid.namespace_uid == (await kube.get("Namespace", "kube-system"))["metadata"]["uid"]
    assert limited_uid.namespace_uid == ""
    stored_uid = ClusterUid.model_validate_json(admin_uid.model_dump_json())
    assert stored_uid.is_same_cluster(limited_uid) and limited_uid.is_same_cluster(stored_uid)


async def test_another_route_to_the_cluster_agrees_and_an_outage_is_an_error(kubeconfig, tmp_path):
    async with Relay(kubeconfig, tmp_path) as relay:
        assert (await read_cluster_uid(relay.kubeconfig)).is_same_cluster(await read_cluster_uid(kubeconfig))
        relay.down = True
        with pytest.raises(ApiError):
            await read_cluster_uid(relay.kubeconfig)


async def test_a_rejected_credential_is_an_error(server, tmp_path):
    server.rejected_tokens.add("staging-token")
    with pytest.raises(ApiError, match="rejected"):
        await read_cluster_uid(write_file(tmp_path / "config", build_kubeconfig(server)))


async def test_without_the_uid_the_ca_and_the_address_decide(tmp_path):
    async def read_with(name="staging", **cluster):
        config = build_kubeconfig(server, name, cluster=cluster)
        return await read_cluster_uid(write_file(tmp_path / "config", config))

    async with ForbiddingServer(tmp_path, CertificateAuthority()) as server:
        original = await read_with()
        bundle = (CertificateAuthority().pem + server.authority.pem).replace("\n", "\r\n")
        rotating = await read_with(**{"certificate-authority-data": encode_base64(bundle)})
        assert original.is_same_cluster(rotating)
        assert original.is_same_cluster(await read_with("renamed", server=f"{server.url}/"))
        assert not original.is_same_cluster(await read_with(server=f"{server.url}/clusters/other"))


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        pytest.param(("u1", "a", "s1"), ("u2", "a", "s1"), False, id="created again with the same CA"),
        pytest.param(("u1", "a", "s1"), ("u1", "b", "s2"), True, id="new CA and address"),
        pytest.param(("u1", "a", "s1"), ("", "b", "s1"), False, id="another CA at the same address"),
        pytest.param(("u1", "a", "s1"), ("", "a", ""), True, id="a laptop and a pod"),
        pytest.param(("", "a", ""), ("", "b", ""), False, id="pods of two clusters"),
        pytest.param(("", "", "s1"), ("", "", "s1"), True, id="one address with a public CA"),
        pytest.param(("", "", "s1"), ("", "a", ""), False, id="no field in common"),
        pytest.param(("", "", ""), ("", "", ""), False, id="empty values"),
    ],
)
def test_the_best_common_field_decides(first, second, expected):
    first, second = (
        ClusterUid(namespace_uid=uid, ca_fingerprints=tuple(ca_names), server_fingerprint=server)
        for uid, ca_names, server in (first, second)
    )
    assert first.is_same_cluster(second) == second.is_same_cluster(first) == expected
