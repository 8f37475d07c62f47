"""An entry that could match nothing stops the start, with its key and its text."""

import pytest

from agent.errors import UserError
from bot.settings import load_settings

RULE = "access: [{namespaces: [shop], %s}]"
MCP = "mcp: [{name: wiki, %s}]"
MCP_SERVER = MCP % "url: 'http://127.0.0.1', %s"
# For each key: the settings around the list's content, and a valid entry.
LISTS = {
    "changes.protectedNamespaces": ("changes: {protectedNamespaces: [%s]}", "kube-system"),
    "changes.writable": ("changes: {writable: [%s]}", "deployments.apps"),
    "changes.deletable": ("changes: {deletable: [%s]}", "pods"),
    "access[0].namespaces": ("access: [{channels: [C1], namespaces: [%s]}]", "shop"),
    "access[0].channels": (RULE % "channels: [%s]", "C1"),
    "access[0].users": (RULE % "users: [%s]", "U1"),
    "access[0].approvers": (RULE % "approvers: [%s]", "ou_1"),
    "access[0].guests": (RULE % "channels: [C1], guests: [%s]", "U1"),
    "access[0].sharedChannels": (RULE % "channels: [C1], sharedChannels: [%s]", "C1"),
    "impersonation.users.U1.groups": ("impersonation: {users: {U1: {user: ana, groups: [%s]}}}", "dev"),
    "knowledge.sources[0].channels": ("knowledge: {sources: [{path: docs, channels: [%s]}]}", "C1"),
    "mcp[0].channels": (MCP_SERVER % "tools: [search], channels: [%s]", "terminal"),
    "mcp[0].tools": (MCP_SERVER % "channels: [C1], tools: [%s]", "search"),
    "mcp[0].readOnly": (MCP_SERVER % "channels: [C1], tools: [search], readOnly: [%s]", "search"),
}


@pytest.fixture
def load_config(tmp_path, monkeypatch):
    def load_config(content):
        (tmp_path / "settings.yaml").write_text(content)
        monkeypatch.setenv("KUBEHAND_CONFIG", str(tmp_path / "settings.yaml"))
        return load_settings().config

    return load_config


def assert_refused(load_config, content, *expected_parts):
    with pytest.raises(UserError) as raised:
        load_config(content)
    message = str(raised.value)
    assert all(part in message for part in expected_parts) and "\n" not in message, message


@pytest.mark.parametrize("key", LISTS)
def test_mistyped_punctuation_is_refused_in_every_list(load_config, key):
    template, name = LISTS[key]
    load_config(template % name)
    for form in ("{0}，{0}", "{0}、{0}", "{0}；{0}", "“{0}”", "‘{0}’", "「{0}」", "{0}\u200b", ""):
        entry = form.format(name)
        assert_refused(load_config, template % f'{name}, "{entry}"', f"{key}[1]", repr(entry))


@pytest.mark.parametrize(
    ("key", "entry"),
    [
        *(
            ("changes.protectedNamespaces", entry)
            for entry in ("kube-system shop", "a,b", "Shop", "shop.", "-shop", "team-[", "kube-.*", "a" * 64)
        ),
        *(("changes.writable", entry) for entry in ("Deployment", "deployments", "apps/v1", "*", "svc")),
        ("access[0].namespaces", "team-"),
        ("knowledge.sources[0].channels", "#ops"),
        ("knowledge.sources[0].channels", "*"),
        ("mcp[0].channels", "C1 C2"),
        ("mcp[0].tools", "search, fetch"),
    ],
)
def test_an_entry_of_the_wrong_form_is_refused(load_config, key, entry):
    assert_refused(load_config, LISTS[key][0] % f'"{entry}"', f"{key}[0]", entry)


@pytest.mark.parametrize(
    ("content", "key", "entry"),
    [
        (
            "changes: {protectedNamespaces: [kube-system，shop]}",
            "protectedNamespaces[0]",
            "kube-system，shop",
        ),
        ("changes: {protectedNamespaces: [“shop”]}", "protectedNamespaces[0]", "“shop”"),
        ("changes: {protectedNamespaces: [shop, 2024]}", "protectedNamespaces[1]", "2024"),
        (RULE % "users: [token: ci]", "access[0].users[0]", "ci"),
        ("impersonation: {users: {“U1”: {user: ana}}}", "impersonation.users", "“U1”"),
        ("impersonation: {users: {U1: {user: “ana”}}}", "impersonation.users.U1.user", "“ana”"),
        ("incidents: {alertChannel: 运维}", "incidents.alertChannel", "运维"),
        ("model: {headers: {“X-Team”: a}}", "model.headers", "“X-Team”"),
        (MCP % "command: [wiki], tools: [a], channels: [C1], env: {A，B: c}", "mcp[0].env", "A，B"),
    ],
)
def test_the_error_names_the_key_and_the_entry(load_config, content, key, entry):
    assert_refused(load_config, content, key, entry)


@pytest.mark.parametrize(
    ("key", "entries"),
    [
        ("changes.protectedNamespaces", ["*", "*-prod", "team-?", "env-[0-9]", "[!d]*", "2024", "a" * 63]),
        ("changes.writable", ["persistentvolumeclaims", "rollouts.argoproj.io", "s3buckets.s3.example-1.io"]),
        ("access[0].namespaces", ["*", "team-*-prod", "a"]),
        ("access[0].users", ["token:ci.deploy-1", "S0GROUP", "ou_7d8a", "*"]),
        ("impersonation.users.U1.groups", ["CN=Ops,OU=Groups", "Domain Admins", "oidc:运维", "O’Neil's"]),
        ("knowledge.sources[0].channels", ["oc_1a", "token:ci", "terminal"]),
        ("mcp[0].channels", ["*", "token:ci"]),
        ("mcp[0].tools", ["issues/list", "wiki.search", "Get Page", "查询"]),
    ],
)
def test_unusual_valid_entries_load_unchanged(load_config, key, entries):
    config = load_config(LISTS[key][0] % ", ".join(f'"{entry}"' for entry in entries))
    assert repr(tuple(entries)) in repr(config)
