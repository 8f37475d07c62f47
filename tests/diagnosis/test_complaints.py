"""Workloads that are ready, judged by their logs and by what the person reports."""

import pytest

from agent.diagnosis.text import report_text
from tests.diagnosis.scenes import diagnosed, job, report_on, service, shell, thing, workload
from tests.support.waiting import eventually

WEB = "deployment/web"
WORK = "INFO GET /cart 200"
OWN = {"matchLabels": {"app": "web"}}


def logging(*lines, name="web", **shape):
    script = "; ".join(f"echo '{line}'" for line in lines)
    return workload(name, command=shell(f"{script}; sleep 9999"), **shape)


async def asked(cluster, question, code, *words, target=WEB):
    return await diagnosed(cluster, target, code, *words, question=question)


async def test_an_error_that_goes_on_is_a_fault_with_the_setting_that_bears_on_it(kube, cluster):
    env = [{"name": "UPSTREAM_TIMEOUT", "value": "50ms"}, {"name": "THEME", "value": "dark"}]
    await kube.apply(logging(*[WORK, "ERROR POST /pay 504 deadline exceeded"] * 4, env=env))
    report = await diagnosed(cluster, WEB, "failing-while-ready", "deadline exceeded")
    assert report.findings[0].evidence[0] == "UPSTREAM_TIMEOUT=50ms"


@pytest.mark.parametrize(
    "lines",
    [
        [WORK, "ERROR GET /admin 404 not found"] * 4,
        [WORK, "ERROR write failed: broken pipe"] * 4,
        [WORK, "ERROR otlp exporter: connection refused"] * 4,
        ["ERROR dial tcp: connection refused"] * 4 + ["INFO connected to db"],
        ["ERROR POST /pay 503"] * 3 + [WORK] * 6,
        ["ERROR db: connection refused, retrying"] * 3 + ["INFO Started Application in 9.1 seconds"],
        ["ERROR order 17 rejected: coupon has expired"] * 3,
        [*[WORK] * 30, "ERROR POST /pay 503"] * 2,
    ],
    ids=["caller", "hung-up", "optional", "recovered", "over", "started", "business", "rare"],
)
async def test_alarming_lines_are_only_a_note(kube, cluster, lines):
    await kube.apply(logging(*lines))
    await diagnosed(cluster, WEB, None, "though it logged")


async def test_a_count_after_completed_is_no_status(kube, cluster):
    await kube.apply(logging(*["Completed 512 items"] * 4))
    await kube.apply(logging(*["Completed 500 Internal Server Error in 3ms"] * 4, name="rails"))
    await diagnosed(cluster, "deployment/rails", "failing-while-ready")
    await asked(cluster, "nothing gets sent", None, "log: Completed 512 items")


async def test_a_warning_leads_only_for_someone_who_reports_a_failure(kube, cluster):
    await kube.apply(logging(*[WORK, "WARN mail queue paused by operator"] * 4))
    await asked(cluster, "customers get no mail", "failing-while-ready", "queue paused")
    await asked(cluster, "用户收不到邮件", "failing-while-ready", "queue paused")
    for question in ("", "web has warnings, do I need to act?", "is web down?", "scale web to 3"):
        await asked(cluster, question, None)


@pytest.mark.parametrize(
    ("question", "code", "things"),
    [
        (
            "the drain of its node never ends",
            "budget-blocks-eviction",
            [workload(), thing("PodDisruptionBudget", selector=OWN, minAvailable=1)],
        ),
        (
            "web drops requests on every deploy",
            "rollout-gap",
            [workload(spec={"strategy": {"type": "Recreate"}})],
        ),
        ("web is slow", "cpu-throttled", [workload(resources={"limits": {"cpu": "100m"}})]),
        ("I pushed a new build and it still runs the old code", "image-cached", [workload()]),
        ("only one pod gets traffic", "session-affinity", [workload(), service(sessionAffinity="ClientIP")]),
        (
            "uploads disappear",
            "data-not-persistent",
            [
                workload(
                    pod={"volumes": [{"name": "files", "emptyDir": {}}]},
                    volumeMounts=[{"name": "files", "mountPath": "/files"}],
                )
            ],
        ),
    ],
)
async def test_a_harmless_setting_leads_when_its_effect_is_reported(kube, cluster, question, code, things):
    await kube.apply(things)
    await kube.rolled_out("web")
    await asked(cluster, question, code)
    await asked(cluster, f"{question}, what should I do?", code)
    for request in (
        "how is web doing",
        "please restart web, with no downtime",
        "set web's timeout to 30s",
        "看下 web，不急",
    ):
        await asked(cluster, request, None)


async def test_a_job_that_exits_with_zero_after_an_error(kube, cluster):
    await kube.apply(job(command=shell("echo 'ERROR dump: access denied'; echo uploaded 0 bytes")))
    await asked(cluster, "the backup is empty", "failing-while-ready", "access denied", target="job/web")
    await diagnosed(cluster, "job/web", None, "access denied")


async def test_with_nothing_confirmed_the_evidence_is_there_and_masked(kube, cluster):
    secrets = ["tk-93hf82kd0a7", "orchard", "marmalade", "swordfish", "AclPw123x", "HookPw7"]
    values = {"MODE": "dry-run", "API_TOKEN": "tk-93hf82kd0a7", "ADMIN_PASS": "an orchard"}
    config = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "files"}}
    idle = workload(
        command=shell("echo INFO idle; sleep 9999; mysql -pmarmalade --user bob:swordfish"),
        env=[{"name": name, "value": value} for name, value in values.items()],
        lifecycle={"preStop": {"exec": {"command": ["notify", "app", "HookPw7"]}}},
        pod={"volumes": [{"name": "files", "configMap": {"name": "files"}}]},
        volumeMounts=[{"name": "files", "mountPath": "/files"}],
    )
    await kube.apply([config | {"data": {"users.acl": "user app on >AclPw123x"}}, idle])
    report = await asked(cluster, "nothing gets sent", None, "MODE=dry-run", "INFO idle", "preStop")
    assert [secret for secret in secrets if secret in report.model_dump_json()] == []
    assert "dry-run" not in " ".join((await report_on(cluster, WEB)).notes)


async def test_a_refusal_names_the_binding_that_was_meant(kube, cluster):
    refusal = (
        f'ERROR pods is forbidden: User "system:serviceaccount:{kube.namespace}:default" cannot list '
        f'resource "pods" in API group "" in the namespace "{kube.namespace}"'
    )
    rbac = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": "reader"}}
    rules = [{"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]}]
    binding = {
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "reader"},
        "subjects": [{"kind": "ServiceAccount", "name": "scanner"}],
    }
    await kube.apply(
        [
            logging(refusal, refusal),
            rbac | {"kind": "Role", "rules": rules},
            rbac | {"kind": "RoleBinding"} | binding,
        ]
    )
    await diagnosed(cluster, WEB, "api-forbidden", f"`reader` names {kube.namespace}/scanner")


async def test_a_report_of_many_long_lines_fits_a_phone(kube, cluster):
    lines = [f"ERROR {word} 503 " + f"{word} unavailable " * 20 for word in ("cart", "tax", "stock", "mail")]
    env = [{"name": f"{word.upper()}_URL", "value": word * 60} for word in ("cart", "tax", "stock", "mail")]
    await kube.apply(logging(*lines * 3, env=env))

    async def check():
        report = await report_on(cluster, WEB)
        assert report.findings
        return report_text(report.model_copy(update={"context": ""}))

    assert len(await eventually(check)) < 2000
