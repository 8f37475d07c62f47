"""kubehand selects the server and the user that the real kubectl selects from the same files."""

import json

import pytest

from agent.cluster.connection import connect
from agent.errors import UserError
from tests.cluster.kubeconfigs import (
    FAILED,
    build_kubeconfig,
    build_print_command,
    compare_with_kubectl,
    format_credential,
    send_request,
    write_file,
    write_plugin,
)
from tests.support.tls_server import CertificateAuthority, TlsServer, encode_base64


@pytest.fixture
async def other_server(server, tmp_path):
    async with TlsServer(tmp_path, CertificateAuthority()) as other_server:
        yield other_server


@pytest.fixture
def files(server, other_server, tmp_path, monkeypatch):
    """Kubeconfigs in the working directory. Only `staging` names `server`."""
    monkeypatch.chdir(tmp_path)
    prod = build_kubeconfig(other_server, "prod")
    contents = {
        "staging": build_kubeconfig(server),
        "prod": prod,
        "same-names": build_kubeconfig(other_server, user={"token": "other-token", "as": "other"}),
        "no-current": prod | {"current-context": ""},
        "selects-staging": {"current-context": "staging"},
        "empty": "",
        "comment": "# nothing yet\n",
        "nulls": {"clusters": None, "users": None, "contexts": None, "preferences": {}},
        "faulty-user": {"users": [{"name": "unused", "user": {"client-key": "missing", "as-groups": ["a"]}}]},
        "json": json.dumps(build_kubeconfig(server), indent="\t"),
        "malformed": "clusters: [",
        "duplicate": {"users": prod["users"] * 2},
    }
    for name, content in contents.items():
        write_file(tmp_path / name, content)


@pytest.mark.parametrize(
    "kubeconfig",
    [
        "staging:prod",
        "staging:same-names",
        "staging:prod:staging",
        "no-current:staging",
        "selects-staging:prod:staging",
        "empty:staging",
        "staging:empty:comment:nulls",
        "missing:staging",
        ":staging::",
        "~/prod:staging",
        "faulty-user:staging",
        "json:prod",
    ],
)
async def test_the_first_file_that_sets_a_value_wins(server, files, kubeconfig):
    request = await compare_with_kubectl(server, kubeconfig)
    assert request == {"url": f"{server.url}/probe", "authorization": ["Bearer staging-token"]}


async def test_the_context_setting_overrides_the_current_context(server, files):
    request = await compare_with_kubectl(server, "prod:staging", "staging")
    assert request["authorization"] == ["Bearer staging-token"]
    assert await compare_with_kubectl(server, "staging:prod", "missing") == FAILED


@pytest.mark.parametrize(
    "kubeconfig",
    ["malformed:staging", "staging:malformed", "staging:duplicate", ".:staging", "prod/config:staging"],
)
async def test_a_file_that_cannot_be_read_is_not_skipped(server, files, kubeconfig):
    assert await compare_with_kubectl(server, kubeconfig) == FAILED


async def test_the_name_and_the_namespace_come_from_the_first_file(server, tmp_path):
    first, second = build_kubeconfig(server), build_kubeconfig(server, "prod")
    first["contexts"][0]["context"]["namespace"] = "shop"
    kubeconfig = f"{write_file(tmp_path / 'first', first)}:{write_file(tmp_path / 'second', second)}"
    async with connect(kubeconfig) as connection:
        assert (connection.name, connection.default_namespace) == ("staging", "shop")


@pytest.mark.parametrize("credential", ["token-file", "certificate", "plugin"])
async def test_a_relative_path_starts_at_the_file_that_holds_it(server, tmp_path, monkeypatch, credential):
    certificate, key = server.authority.issue_key_pair("ana")
    for name, content in {"ana.crt": certificate, "ana.key": key, "token": "file-token\n"}.items():
        write_file(tmp_path / "users" / name, content)
    write_file(tmp_path / "ca.crt", server.authority.pem)
    script = build_print_command(format_credential(token="plugin-token"))
    user = {
        "token-file": {"tokenFile": "token"},
        "certificate": {"client-certificate": "ana.crt", "client-key": "./ana.key"},
        "plugin": write_plugin(tmp_path / "users/login", script, command="./login"),
    }[credential]
    cluster = {"certificate-authority": "../ca.crt", "certificate-authority-data": None}
    config = build_kubeconfig(server, user=user, cluster=cluster)
    write_file(tmp_path / "users/config", {"users": config.pop("users")})
    write_file(tmp_path / "clusters/config", config)
    monkeypatch.chdir(tmp_path)

    assert await compare_with_kubectl(server, "clusters/config:users/config") != FAILED


@pytest.mark.parametrize(
    "user",
    [
        {"token": "t", "as": "ana"},
        {"token": "t", "as": "ana", "as-groups": ["dev", "运维"], "as-uid": "42"},
        {"token": "t", "as": "ana", "as-user-extra": {"example.test/scopes": ["a", "b"], "100%": ["c"]}},
        {"token": "t", "as": "", "as-groups": None, "as-user-extra": None},
        {"username": "ana", "password": "pass:word"},
        {"token": "inline-token", "tokenFile": "token"},
        {"token": "inline-token", "tokenFile": "missing"},
    ],
    ids=str,
)
async def test_the_user_is_sent_as_kubectl_sends_it(server, tmp_path, user):
    write_file(tmp_path / "token", "file-token")
    kubeconfig = write_file(tmp_path / "config", build_kubeconfig(server, user=user))
    assert await compare_with_kubectl(server, kubeconfig) != FAILED


@pytest.mark.parametrize(
    "user",
    [
        {"token": "t", "as-groups": ["dev"]},
        {"token": "t", "as-uid": "42"},
        {"token": "t", "as-user-extra": {"scope": ["a"]}},
        {"token": "t", "username": "ana", "password": "p"},
        {"token": "two\nlines"},
        {"tokenFile": "missing"},
        {"tokenFile": "empty"},
        {"client-certificate": "missing", "client-key": "missing"},
        {"client-certificate-data": encode_base64("text")},
        {"client-certificate-data": encode_base64("text"), "client-key-data": encode_base64("text")},
        {"auth-provider": {"name": "unknown"}},
    ],
    ids=str,
)
async def test_a_faulty_user_sends_no_request(server, tmp_path, user):
    write_file(tmp_path / "empty", "\n")
    kubeconfig = write_file(tmp_path / "config", build_kubeconfig(server, user=user))
    assert await compare_with_kubectl(server, kubeconfig) == FAILED


async def test_an_undefined_user_is_not_anonymous(server, tmp_path):
    kubeconfig = write_file(tmp_path / "config", build_kubeconfig(server) | {"users": []})
    assert await compare_with_kubectl(server, kubeconfig) == FAILED


async def test_plain_http_carries_the_impersonation_and_no_credential(server, tmp_path):
    async with TlsServer(tmp_path, server.authority, uses_tls=False) as plain_server:
        config = build_kubeconfig(plain_server, user={"token": "t", "as": "ana"})
        request = await compare_with_kubectl(plain_server, write_file(tmp_path / "config", config))
    assert request == {"url": f"{plain_server.url}/probe", "impersonate-user": ["ana"]}


async def test_the_path_of_the_server_is_kept(server, tmp_path):
    config = build_kubeconfig(server, cluster={"server": f"{server.url}/clusters/c-1/"})
    request = await send_request(write_file(tmp_path / "config", config))
    assert request["url"] == f"{server.url}/clusters/c-1/probe"


@pytest.mark.parametrize(
    ("case", "is_accepted"),
    [
        ("its own CA", True),
        ("a bundle", True),
        ("another name of the server", True),
        ("no verification", True),
        ("another CA", False),
        ("the system's CAs", False),
        ("a wrong name", False),
        ("an expired certificate", False),
        ("a CA and no verification", False),
    ],
)
async def test_a_ca_without_key_identifiers_is_verified_as_by_kubectl(server, tmp_path, case, is_accepted):
    authority, other_pem = CertificateAuthority(is_strict=False), server.authority.pem
    cluster = {
        "a bundle": {
            "certificate-authority-data": encode_base64(CertificateAuthority("next").pem + authority.pem)
        },
        "another name of the server": {"tls-server-name": "api.test"},
        "no verification": {"certificate-authority-data": None, "insecure-skip-tls-verify": True},
        "another CA": {"certificate-authority-data": encode_base64(other_pem)},
        "the system's CAs": {"certificate-authority-data": None},
        "a wrong name": {"tls-server-name": "other.test"},
        "a CA and no verification": {"insecure-skip-tls-verify": True},
    }.get(case)
    valid_days = -1 if case == "an expired certificate" else 1
    async with TlsServer(tmp_path, authority, valid_days=valid_days) as old_server:
        kubeconfig = write_file(tmp_path / "config", build_kubeconfig(old_server, cluster=cluster))
        assert (await compare_with_kubectl(old_server, kubeconfig) != FAILED) == is_accepted


@pytest.fixture
def service_account(other_server, tmp_path, monkeypatch):
    """A pod's environment, whose API server is `other_server`."""
    write_file(tmp_path / "account/token", "pod-token")
    write_file(tmp_path / "account/ca.crt", other_server.authority.pem)
    monkeypatch.setattr("agent.cluster.kubeconfig.SERVICE_ACCOUNT_DIRECTORY", tmp_path / "account")
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", other_server.url.rpartition(":")[2])


async def test_in_a_pod_the_default_file_comes_before_the_service_account(
    server, other_server, service_account, tmp_path
):
    expected = {"url": f"{other_server.url}/probe", "authorization": ["Bearer pod-token"]}
    assert await send_request(None) == expected

    write_file(tmp_path / ".kube/config", build_kubeconfig(server))
    assert (await compare_with_kubectl(server, None))["authorization"] == ["Bearer staging-token"]


async def test_a_missing_file_or_context_never_selects_the_service_account(service_account, tmp_path):
    assert await send_request(str(tmp_path / "missing")) == FAILED
    assert await send_request(write_file(tmp_path / "empty", "")) == FAILED
    assert await send_request(None, "staging") == FAILED


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("users:\n- name: a\n  user: {token: 'hunter2\n", "line 4: invalid YAML"),
        ("users: {token: hunter2}", "users: Input should be"),
        ("current-context: prod", "no context `prod`"),
        ("", "no `current-context`"),
    ],
)
async def test_an_error_names_its_cause_and_quotes_no_credential(tmp_path, content, expected):
    with pytest.raises(UserError, match=expected) as raised:
        async with connect(write_file(tmp_path / "config", content)):
            pass
    assert "hunter2" not in str(raised.value) and "\n" not in str(raised.value)
