"""Exec plugins, and credentials that change while the process runs."""

import asyncio
import base64
import json
import os
import sys

import pytest

from agent.cluster.connection import ApiError, connect
from agent.errors import UserError
from tests.cluster.kubeconfigs import (
    FAILED,
    build_kubeconfig,
    build_print_command,
    compare_with_kubectl,
    format_credential,
    write_file,
    write_plugin,
)
from tests.support.bot import ROOT
from tests.support.tls_server import encode_base64
from tests.support.waiting import eventually

PRINT_TOKEN = build_print_command(format_credential(token="plugin-token"))
EXPIRED = "2020-01-01T00:00:00Z"


@pytest.fixture
def write_kubeconfig(server, tmp_path):
    return lambda user, **options: write_file(
        tmp_path / "config", build_kubeconfig(server, user=user, **options)
    )


async def get_token(connection):
    return (await connection.read("/probe"))["authorization"][0].removeprefix("Bearer ")


def build_counting_script(directory, **status):
    """Prints `token-1`, then `token-2`, and so on. It fails while `directory` has a file called `fail`."""
    print_token = build_print_command(format_credential(token="token-$((count))", **status))
    return f"cd {directory}; test -e fail && exit 1; echo >> runs; count=$(wc -l < runs)\n{print_token}"


@pytest.mark.parametrize(
    ("script", "fields"),
    [
        ("exit 1", {}),
        (f"{PRINT_TOKEN}\nexit 1", {}),
        ("true", {}),
        ("echo please log in", {}),
        (build_print_command(format_credential()), {}),
        (build_print_command(format_credential(clientCertificateData="text")), {}),
        (build_print_command(format_credential(clientCertificateData="text", clientKeyData="text")), {}),
        (PRINT_TOKEN, {"command": "./missing"}),
        (PRINT_TOKEN, {"apiVersion": "client.authentication.k8s.io/v1beta1"}),
        (PRINT_TOKEN, {"interactiveMode": "Always"}),
    ],
)
async def test_a_failed_plugin_sends_no_request(server, write_kubeconfig, tmp_path, script, fields):
    kubeconfig = write_kubeconfig(write_plugin(tmp_path / "login", script, **fields))
    assert await compare_with_kubectl(server, kubeconfig) == FAILED


@pytest.mark.parametrize(
    ("script", "fields", "expected"),
    [
        ("echo session expired, password=hunter2abc >&2; exit 3", {}, "code 3. session expired"),
        ("echo hunter2abc", {}, "not an ExecCredential"),
        ("", {"command": "./missing", "installHint": "See the wiki."}, "No such file.*See the wiki"),
    ],
)
async def test_a_plugin_failure_is_explained(write_kubeconfig, tmp_path, script, fields, expected):
    with pytest.raises(UserError, match=expected) as raised:
        async with connect(write_kubeconfig(write_plugin(tmp_path / "login", script, **fields))):
            pass
    assert "hunter2abc" not in str(raised.value)


async def test_a_plugin_that_never_ends_is_stopped(write_kubeconfig, tmp_path, monkeypatch):
    monkeypatch.setattr("agent.cluster.exec_plugin.TIMEOUT_SECONDS", 0.1)
    with pytest.raises(UserError, match="did not end"):
        async with connect(write_kubeconfig(write_plugin(tmp_path / "login", "exec sleep 600"))):
            pass


async def test_a_plugin_gets_the_input_that_kubectl_gives_it(server, write_kubeconfig, tmp_path):
    script = f'echo "[\\"$1\\", \\"$REGION\\"," $KUBERNETES_EXEC_INFO "]" >> {tmp_path}/inputs\n{PRINT_TOKEN}'
    fields = {"args": ["a b"], "env": [{"name": "REGION", "value": "eu"}], "provideClusterInfo": True}
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "shop"}}
    user = write_plugin(tmp_path / "login", script, **fields) | {"as": "ana"}

    request = await compare_with_kubectl(server, write_kubeconfig(user, cluster={"extensions": [extension]}))

    assert (request["authorization"], request["impersonate-user"]) == (["Bearer plugin-token"], ["ana"])
    expected, actual = map(json.loads, (tmp_path / "inputs").read_text().splitlines())
    assert actual == expected


@pytest.mark.parametrize("is_terminal", [True, False])
async def test_a_plugin_reads_a_terminal_and_leaves_piped_input(
    server, write_kubeconfig, tmp_path, is_terminal
):
    script = "read code\n" + build_print_command(format_credential(token="code-$code"))
    kubeconfig = write_kubeconfig(write_plugin(tmp_path / "login", script, interactiveMode="IfAvailable"))
    client = f"import uvloop, tests.cluster.kubeconfigs as k; uvloop.run(k.send_request({kubeconfig!r}))"
    writer, reader = os.openpty() if is_terminal else reversed(os.pipe())
    with os.fdopen(writer, "wb", buffering=0) as keyboard, os.fdopen(reader, "rb") as stdin:
        keyboard.write(b"123\n")
        process = await asyncio.create_subprocess_exec(sys.executable, "-c", client, stdin=stdin, cwd=ROOT)
        assert await process.wait() == 0

    assert server.requests[0]["authorization"] == ["Bearer code-123" if is_terminal else "Bearer code-"]


@pytest.mark.parametrize("credential", ["token", "certificate"])
async def test_a_static_credential_comes_before_the_plugin(server, write_kubeconfig, tmp_path, credential):
    certificate, key = map(encode_base64, server.authority.issue_key_pair("ana"))
    user = {
        "token": {"token": "static-token"},
        "certificate": {"client-certificate-data": certificate, "client-key-data": key},
    }[credential]
    kubeconfig = write_kubeconfig(user | write_plugin(tmp_path / "login", PRINT_TOKEN))
    assert await compare_with_kubectl(server, kubeconfig) != FAILED


async def test_a_certificate_from_a_plugin_is_used_and_renewed(server, write_kubeconfig, tmp_path):
    def issue_credential(name):
        certificate, key = server.authority.issue_key_pair(name)
        status = {"clientCertificateData": certificate, "clientKeyData": key, "expirationTimestamp": EXPIRED}
        write_file(tmp_path / "output", format_credential(**status))

    issue_credential("first")
    kubeconfig = write_kubeconfig(write_plugin(tmp_path / "login", f"cat {tmp_path}/output"))
    assert (await compare_with_kubectl(server, kubeconfig))["certificate"] == "first"
    async with connect(kubeconfig) as connection:
        await connection.read("/probe")
        issue_credential("second")
        assert (await connection.read("/probe"))["certificate"] == "second"


async def test_a_plugin_runs_again_once_when_its_token_is_rejected(server, write_kubeconfig, tmp_path):
    user = write_plugin(tmp_path / "login", build_counting_script(tmp_path))
    async with connect(write_kubeconfig(user)) as connection:
        assert [await get_token(connection) for _ in range(2)] == ["token-1"] * 2
        server.rejected_tokens.add("token-1")
        assert await asyncio.gather(*(get_token(connection) for _ in range(8))) == ["token-2"] * 8


async def test_a_failed_renewal_fails_the_request_until_the_plugin_works(server, write_kubeconfig, tmp_path):
    user = write_plugin(tmp_path / "login", build_counting_script(tmp_path, expirationTimestamp=EXPIRED))
    async with connect(write_kubeconfig(user)) as connection:
        (tmp_path / "fail").touch()
        with pytest.raises(ApiError, match="exec plugin"):
            await connection.read("/probe")
        assert server.requests == []

        (tmp_path / "fail").unlink()
        assert await get_token(connection) == "token-2"


async def test_a_token_file_is_read_again(server, write_kubeconfig, tmp_path):
    token_path = write_file(tmp_path / "token", "first\n")
    async with connect(write_kubeconfig({"tokenFile": token_path})) as connection:
        assert await get_token(connection) == "first"

        async def is_renewed():
            return await get_token(connection) == "second"

        write_file(tmp_path / "token", "second\n")
        await eventually(is_renewed, timeout=10)

        write_file(tmp_path / "token", "third\n")
        server.rejected_tokens.add("second")
        assert await get_token(connection) == "third"


async def test_an_emptied_token_file_never_makes_a_request_anonymous(server, write_kubeconfig, tmp_path):
    async with connect(
        write_kubeconfig({"tokenFile": write_file(tmp_path / "token", "first")})
    ) as connection:
        write_file(tmp_path / "token", "")
        server.rejected_tokens.add("first")
        with pytest.raises(ApiError, match="rejected the credentials"):
            await connection.read("/probe")
    assert [request["authorization"] for request in server.requests] == [["Bearer first"]]


async def test_a_rotated_certificate_file_is_read_again(server, write_kubeconfig, tmp_path):
    def write_key_pair(name):
        return write_file(tmp_path / "client.pem", "".join(server.authority.issue_key_pair(name)))

    path = write_key_pair("first")
    async with connect(write_kubeconfig({"client-certificate": path, "client-key": path})) as connection:

        async def is_renewed():
            return (await connection.read("/probe"))["certificate"] == "second"

        assert not await is_renewed()
        write_key_pair("second")
        await eventually(is_renewed, timeout=10)


@pytest.mark.parametrize(("expiry", "is_accepted"), [(4102444800, True), (1577836800, False)])
async def test_an_oidc_token_is_used_until_it_expires(server, write_kubeconfig, expiry, is_accepted):
    claims = base64.urlsafe_b64encode(json.dumps({"exp": expiry}).encode()).decode().rstrip("=")
    config = {"client-id": "shop", "idp-issuer-url": server.url, "id-token": f"e30.{claims}.c2ln"}
    kubeconfig = write_kubeconfig({"auth-provider": {"name": "oidc", "config": config}})
    assert (await compare_with_kubectl(server, kubeconfig) != FAILED) == is_accepted
