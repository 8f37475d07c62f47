"""Settings as people really save them, and as they get them wrong."""

import pytest

from agent.errors import UserError
from bot.settings import load_settings

CLEAN = "clusterName: 生产\naccess:\n  - channels: [C1]\n    namespaces: [shop]\n    twoPerson: true\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    def load(content):
        (tmp_path / "设置.YAML").write_bytes(content.encode() if isinstance(content, str) else content)
        monkeypatch.setenv("KUBEHAND_CONFIG", str(tmp_path / "设置.YAML"))
        return load_settings().config

    return load


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f"---\n# mine\n{CLEAN}\n\nmodel:\n",
        CLEAN.replace("[C1]", "C1").replace("[shop]", '[" shop "]'),
        CLEAN + "    approvers:\n",
    ],
)
def test_the_same_settings_saved_another_way(load, saved):
    assert load(saved) == load(CLEAN)


@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        (
            CLEAN.replace("twoPerson", "twoperson"),
            "access[0].twoperson: unknown key. Did you mean twoPerson?",
        ),
        (CLEAN.replace("true", "maybe"), "access[0].twoPerson"),
        (CLEAN.replace("[C1]", "['#ops']"), "#ops is a name"),
        (CLEAN.replace("[C1]", "[C1，C2]"), "C1，C2"),
        (CLEAN.replace("[shop]", "[“shop”]"), "“shop”"),
        (CLEAN.replace("[shop]", "shop, cart"), "shop, cart"),
        (CLEAN.replace("    namespaces: [shop]\n", ""), "access[0].namespaces: Field required"),
        (CLEAN + "access: []\n", "line 6: access is given twice"),
        (CLEAN.replace("    two", "\ttwo"), "line 5"),
        (CLEAN.encode("gbk"), "UTF-8"),
        ("impersonation: {users: {U1: {user: ana, groups: ['system:masters']}}}", "system:"),
        ("budget: {dailyCost: 5}", "needs model.inputPrice"),
        ("model: {denyPatterns: ['(']}", "model.denyPatterns[0]"),
    ],
)
def test_a_mistake_is_named_in_one_line(load, wrong, named):
    with pytest.raises(UserError) as raised:
        load(wrong)
    assert named in str(raised.value) and "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("name", "value", "named"),
    [
        ("KUBEHAND_MODLE", "x", "Did you mean KUBEHAND_MODEL?"),
        ("KUBEHAND_PORT", "eighty", "KUBEHAND_PORT"),
        ("KUBEHAND_CONFIG", "nowhere.yaml", "Cannot read KUBEHAND_CONFIG"),
        ("KUBEHAND_DATABASE_URL", "mysql://db", "postgresql://"),
        ("KUBEHAND_DATABASE_URL", "", "postgresql://"),
    ],
)
def test_a_wrong_variable_is_named(monkeypatch, name, value, named):
    monkeypatch.setenv(name, value)
    with pytest.raises(UserError) as raised:
        load_settings()
    assert named in str(raised.value)
