"""What the chart renders, and what it refuses to."""

import base64
import json
import re
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from agent.changes.config import ChangeSettings
from bot.serving import DRAIN_SECONDS
from bot.settings import Config, load_settings
from tests.deploy.helm import CHART, EVERYTHING, MCP, ROOT, SLACK_VALUES, Failed, render, run
from tests.deploy.schema import values_schema

EXAMPLES = sorted((ROOT / "deploy").glob("values-*.yaml"))
RULE = {"channels": ["C1"], "namespaces": ["shop"]}
EVERYWHERE = {"access": [RULE | {"namespaces": ["*"], "approvers": ["U1"]}], "rbac": {"clusterWide": True}}


def one(objects, kind):
    (found,) = (item for item in objects if item["kind"] == kind)
    return found


def pod(objects):
    return one(objects, "Deployment")["spec"]["template"]


def variables(container):
    return {
        entry["name"]: entry.get("value") or entry["valueFrom"]["secretKeyRef"] for entry in container["env"]
    }


def grants(objects):
    """(namespace, resource, verb) for all that is granted. The namespace is None for the whole cluster."""
    return {
        (role["metadata"].get("namespace"), f"{resource}.{rule['apiGroups'][0]}".rstrip("."), verb)
        for role in objects
        for rule in role.get("rules", [])
        for resource in rule["resources"]
        for verb in rule["verbs"]
    }


@pytest.fixture(scope="module")
def default():
    return render()


@pytest.fixture(scope="module")
def everything():
    return render(**EVERYTHING)


@pytest.fixture
def loaded(tmp_path, monkeypatch):
    def load(objects):
        (tmp_path / "settings.yaml").write_text(one(objects, "ConfigMap")["data"]["settings.yaml"])
        monkeypatch.setenv("KUBEHAND_CONFIG", str(tmp_path / "settings.yaml"))
        return load_settings().config

    return load


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_each_example_gives_settings_that_the_bot_loads(example, loaded):
    assert loaded(render(example)).access[0].namespaces == ("shop",)


def test_settings_pass_through_and_mounted_runbooks_become_sources(everything, loaded):
    config = loaded(everything)

    assert config.knowledge.max_characters == 30_000_000 and config.incidents.grace_seconds == 0
    assert config.mcp[0].token_env == "WIKI_TOKEN" and config.impersonation.users["U1"].user == "ana"
    sources = [(str(source.path), source.channels) for source in config.knowledge.sources]
    assert sources == [("/docs", ()), ("/runbooks/shop", ("C1",)), ("/git/current/ops", ())]
    mounts = {mount["mountPath"] for mount in pod(everything)["spec"]["containers"][0]["volumeMounts"]}
    assert {"/runbooks/shop", "/git"} <= mounts


def test_the_charts_defaults_are_the_bots(default, loaded):
    assert loaded(default).changes == ChangeSettings()
    assert loaded(default).model_copy(update={"access": ()}) == Config()
    given = yaml.safe_load(one(default, "ConfigMap")["data"]["settings.yaml"])
    assert Config.model_json_schema()["properties"].keys() - given.keys() == {"context"}


def test_the_schema_is_current():
    assert json.loads((CHART / "values.schema.json").read_text()) == json.loads(values_schema()), (
        "make schema"
    )


def test_every_object_is_one_that_the_bot_refuses_to_change(everything):
    for item in [*everything, pod(everything)]:
        assert item["metadata"]["labels"]["app.kubernetes.io/part-of"] == "kubehand", item


def test_tokens_are_in_the_secret_and_nowhere_else(everything):
    assert "planted" not in json.dumps(everything)
    assert base64.b64decode(one(everything, "Secret")["data"]["SLACK_BOT_TOKEN"]) == b"xoxb-planted"
    env = variables(pod(everything)["spec"]["containers"][0])
    assert env["WIKI_TOKEN"] == {"name": "kubehand-env", "key": "WIKI_TOKEN"}
    assert env["OPENAI_API_KEY"] == {"name": "openai", "key": "key"}
    for name in ("CI_TOKEN", "WIKI_KEY", "KUBEHAND_ALERTMANAGER_TOKEN"):
        assert env[name] == {"name": "kubehand-tokens", "key": name}


def test_the_sidecar_gets_the_proxy_and_the_ca_but_no_token(everything):
    spec = pod(everything)["spec"]
    _, sidecar = spec["containers"]

    for container in spec["containers"]:
        env = variables(container)
        assert env["HTTPS_PROXY"] == "http://proxy.test:3128" and env["NO_PROXY"].endswith(",models.test")
        assert env["SSL_CERT_FILE"] == "/etc/trust/bundle.pem"
    assert spec["automountServiceAccountToken"] is False and "envFrom" not in sidecar
    assert {mount["name"] for mount in sidecar["volumeMounts"]} == {"git", "git-tmp", "trust"}


def test_one_replica_keeps_its_volume_to_itself_and_never_blocks_a_drain(default):
    assert one(default, "Deployment")["spec"]["strategy"] == {"type": "Recreate"}
    assert (
        one(default, "PersistentVolumeClaim")["metadata"]["annotations"]["helm.sh/resource-policy"] == "keep"
    )
    assert one(default, "PodDisruptionBudget")["spec"]["maxUnavailable"] == 1
    assert pod(default)["spec"]["terminationGracePeriodSeconds"] > 2 * DRAIN_SECONDS
    assert pod(default)["spec"]["enableServiceLinks"] is False


def test_replicas_on_postgresql_cannot_start_without_the_url_and_the_key():
    objects = render(replicas=3, postgresql={"enabled": True})

    env = variables(pod(objects)["spec"]["containers"][0])
    for name in ("KUBEHAND_DATABASE_URL", "KUBEHAND_ENCRYPTION_KEY"):
        assert env[name] == {"name": "kubehand-tokens", "key": name}
    assert one(objects, "Deployment")["spec"]["strategy"]["rollingUpdate"]["maxUnavailable"] == 0
    assert "PersistentVolumeClaim" not in {item["kind"] for item in objects}


def test_the_pod_is_replaced_when_settings_or_tokens_change_and_only_then(default, everything):
    assert render(**EVERYTHING) == everything
    rotated = EVERYTHING | {"secrets": EVERYTHING["secrets"] | {"WIKI_TOKEN": "new"}}
    assert pod(render(**rotated)) != pod(everything)
    assert pod(render(clusterName="eu")) != pod(default)


def test_only_those_who_are_named_may_connect(default, everything):
    def peers(objects):
        return one(objects, "NetworkPolicy")["spec"]["ingress"][0]["from"]

    (tester,) = peers(default)
    assert tester["podSelector"]["matchLabels"].items() <= one(default, "Pod")["metadata"]["labels"].items()
    namespaces = [peer["namespaceSelector"]["matchLabels"] for peer in peers(everything)[1:3]]
    assert namespaces == [{"kubernetes.io/metadata.name": name} for name in ("alerts", "monitoring")]
    assert peers(everything)[3] == {"podSelector": {}}
    assert one(everything, "NetworkPolicy")["spec"]["policyTypes"] == ["Ingress", "Egress"]


def test_only_a_rule_with_approvers_gets_to_write_and_never_in_a_system_namespace():
    writing = {"channels": "C2", "namespaces": ["search", "kube-system"], "approvers": "U1"}
    granted = grants(render(access=[RULE | {"namespaces": "shop"}, writing], rbac={"extraRead": ["*.x.io"]}))

    assert {namespace for namespace, _, _ in granted} == {"shop", "search", "kube-system"}
    assert ("shop", "*.x.io", "list") in granted
    changes = ChangeSettings()
    assert {grant for grant in granted if grant[2] not in ("get", "list", "watch")} == {
        *(("search", kind, verb) for kind in changes.writable for verb in ("create", "patch", "delete")),
        *(("search", kind, "delete") for kind in changes.deletable if kind != "pods"),
        ("search", "pods/eviction", "create"),
        ("search", "events", "create"),
    }


def test_system_namespaces_and_the_bots_own_are_protected_whatever_the_list_holds():
    objects = render(**EVERYWHERE, changes={"protectedNamespaces": ["vault"]})

    expression = one(objects, "ValidatingAdmissionPolicy")["spec"]["validations"][-1]["expression"]
    protected = re.search(r'!request.namespace.matches\("(.*)"\)', expression)[1]
    names = ["kube-system", "openshift-dns", "bots", "vault", "shop"]
    assert [name for name in names if re.match(protected, name)] == names[:-1]


def test_without_the_admission_policy_only_deletable_kinds_can_be_deleted():
    granted = grants(render(access=[RULE | {"approvers": ["U1"]}], admissionPolicy={"enabled": False}))

    assert {kind for _, kind, verb in granted if verb == "delete"} == {"jobs.batch"}


def test_a_pattern_that_only_reads_does_not_make_writes_cluster_wide():
    access = [RULE | {"approvers": ["U1"]}, RULE | {"namespaces": ["*"]}]
    granted = grants(render(access=access, rbac={"clusterWide": True}))

    assert {verb for namespace, _, verb in granted if namespace is None} == {"get", "list", "watch"}
    assert {(None, "pods", "list"), (None, "namespaces", "list"), ("shop", "services", "patch")} <= granted


def test_only_mapped_names_can_be_impersonated(everything):
    def names(objects):
        return {rule["resources"][0]: rule["resourceNames"] for rule in one(objects, "ClusterRole")["rules"]}

    assert names(everything) == {"users": ["ana"], "groups": ["sre"]}
    assert names(render(impersonation={"enabled": True, "users": {"U1": {"user": "ana"}}})) == {
        "users": ["ana"]
    }


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ({"replicas": 2}, "cannot share SQLite"),
        ({"persistence": {"enabled": False}}, "every restart loses the audit trail"),
        ({"existingSecret": ""}, "has no tokens"),
        ({"secrets": {"KUBEHAND_DATABASE_URL": "postgresql://db"}}, "set postgresql.enabled=true"),
        (
            {
                "existingSecret": "",
                "postgresql": {"enabled": True},
                "secrets": {"KUBEHAND_DATABASE_URL": "x"},
            },
            "needs KUBEHAND_ENCRYPTION_KEY",
        ),
        ({"env": {"KUBEHAND_HOME": "/tmp"}}, "set by the chart"),
        ({"env": {"SLACK_BOT_TOKEN": "xoxb-1"}}, "is a credential"),
        ({"mcp": [MCP | {"headers": {"Authorization": "Bearer 1"}}]}, "is a credential"),
        ({"api": {"tokens": [{"name": "ci", "secretEnv": "the-secret-itself"}]}}, "name of a variable"),
        ({"proxy": {"url": "http://ana:pw@proxy.test"}}, "holds a password"),
        ({"access": [RULE | {"namespaces": ["team-*"]}]}, "rbac.clusterWide=true"),
        ({"access": [RULE | {"approver": ["U1"]}]}, "'approver' not allowed"),
        (
            {"runbooks": {"git": {"repo": "https://abc123@git.test/x.git", "image": "git-sync:v4"}}},
            "holds a password",
        ),
        ({"access": [RULE | {"namespaces": ["bots"], "approvers": ["U1"]}]}, "the bot's own namespace"),
        (EVERYWHERE | {"admissionPolicy": {"enabled": False}}, "needs admissionPolicy.enabled"),
        ({"replicaCount": 1}, "'replicaCount' not allowed"),
        ({"serviceAccount": {"name": "default"}}, "would get the bot's rights"),
        *(
            ({"rbac": {"extraRead": [kind]}}, "cannot be granted")
            for kind in ("secrets", "*", "*.*", "pods/exec")
        ),
        ({"changes": {"writable": ["secrets."]}}, "cannot be granted"),
        ({"changes": {"deletable": ["roles.rbac.authorization.k8s.io"]}}, "never changes"),
        (
            {
                "impersonation": {
                    "enabled": True,
                    "users": {"U1": {"user": "a", "groups": ["system:masters"]}},
                }
            },
            "system: identity",
        ),
    ],
)
def test_unsafe_values_are_refused_with_the_reason(values, reason):
    with pytest.raises(Failed, match=re.escape(reason)):
        render(**values)


def test_the_chart_and_the_workflows_pass_their_linters():
    assert "0 chart(s) failed" in run("helm", "lint", "--strict", CHART, "-f", SLACK_VALUES)
    assert run("actionlint", *sorted((ROOT / ".github/workflows").iterdir())) == ""


def test_the_chart_and_the_pins_match_the_package():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    pins = [Requirement(line) for line in (ROOT / "constraints.txt").read_text().splitlines()]
    wanted = [
        *project["dependencies"],
        *(r for extra in project["optional-dependencies"].values() for r in extra),
    ]

    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == project["version"]
    assert all(str(pin.specifier).startswith("==") for pin in pins)
    unpinned = {canonicalize_name(Requirement(line).name) for line in wanted} - {pin.name for pin in pins}
    assert unpinned == {"kubehand"}, "make pins"
