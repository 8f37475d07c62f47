"""What holds for every report: it is masked, bounded, and honest about what it could not see."""

from contextlib import asynccontextmanager

from agent.cluster.client import Cluster
from agent.cluster.connection import connect
from agent.cluster.kinds import Kinds
from agent.cluster.scope import Scope
from agent.diagnosis.engine import diagnose
from agent.diagnosis.status import Entry, Level, Survey, survey, survey_text
from agent.diagnosis.text import report_text
from agent.i18n import speaking
from tests.diagnosis.scenes import diagnosed, job, report_on, service, shell, template, thing, workload
from tests.support.waiting import eventually

WEB = "deployment/web"


@asynccontextmanager
async def allowed(kube, *resources):
    rules = [{"apiGroups": ["*"], "resources": list(resources), "verbs": ["get", "list"]}]
    async with connect(str(await kube.kubeconfig_for(rules))) as connection:
        yield Cluster(connection, Kinds(connection), Scope(namespaces=(kube.namespace,)))


async def test_health_is_not_claimed_for_pods_that_cannot_be_seen(kube):
    await kube.apply(workload())
    await kube.rolled_out("web")
    async with allowed(kube, "deployments") as limited:
        report = await report_on(limited, WEB)
        overview = await survey(limited)
    assert not report.healthy and "healthy" not in report.summary
    assert [finding.code for finding in report.findings] == ["unseen"]
    assert "pods: forbidden" in report.unseen and "pods: forbidden" in overview.unseen
    assert [entry.target for entry in overview.healthy] == [WEB]


async def test_a_crash_is_still_reported_when_its_log_is_forbidden(kube, cluster):
    await kube.apply(job(spec={"backoffLimit": 0}, command=shell("echo FATAL no licence; exit 3")))
    await diagnosed(cluster, "job/web", "crash", "no licence")
    async with allowed(kube, "jobs", "pods") as limited:
        report = await report_on(limited, "job/web")
    assert "code 3" in report.findings[0].cause and "could not be read" in report.findings[0].cause
    assert any("log" in line for line in report.unseen) and "events: forbidden" in report.unseen


async def test_a_backend_outside_the_callers_scope_is_not_read(kube, cluster):
    other = kube.at(await kube.new_namespace())
    await other.apply([workload("vault", spec={"replicas": 0}), service("vault")])
    url = f"http://vault.{other.namespace}.svc"
    await kube.apply(workload(command=shell(f"echo ERROR {url} connection refused; sleep 9999")))
    both = cluster.within(Scope(namespaces=(kube.namespace, other.namespace)))
    await diagnosed(both, WEB, "scaled-to-zero")
    report = await report_on(cluster, WEB)
    assert "scaled to zero" not in report.model_dump_json()
    assert any("not open to this conversation" in line for line in report.unseen)


async def test_credentials_from_any_revision_are_masked_everywhere(kube, cluster):
    old, new = "fake-old-Zk83hQw1", "fake-new-Lp27vXc9"
    await kube.apply(workload(env=[{"name": "DB_PASSWORD", "value": old}]))
    await kube.rolled_out("web")
    script = f"echo FATAL neither {old} nor $DB_PASSWORD was accepted; exit 1"
    await kube.apply(workload(env=[{"name": "DB_PASSWORD", "value": new}], command=shell(script)))
    await diagnosed(cluster, WEB, "crash", "was accepted", "DB_PASSWORD")
    report = await report_on(cluster, WEB, ledger=[f"Ann replaced {old}"])
    assert report.changed[0].startswith("Ann replaced")
    assert old not in report.model_dump_json() and new not in report.model_dump_json()


async def test_a_huge_workload_gives_a_short_report(kube, cluster):
    env = [{"name": f"SETTING_{number}", "value": "word " * 200} for number in range(100)]
    await kube.apply(workload(env=env, command=shell("echo FATAL SETTING_7 is $SETTING_7; exit 1")))
    report = await diagnosed(cluster, WEB, "crash", "SETTING_7")
    assert len(report.context) <= 2500 and len(report_text(report)) < 5000


async def test_a_custom_resource_is_judged_by_its_conditions(cluster, namespace):
    def certificate(status):
        conditions = [{"type": "Ready", "status": status, "message": "issuer acme is unknown"}]
        metadata = {"name": "site", "namespace": namespace}
        return {
            "apiVersion": "example.com/v1",
            "kind": "Certificate",
            "metadata": metadata,
            "status": {"conditions": conditions},
        }

    assert (await diagnose(cluster, certificate("True"))).healthy
    with speaking("zh"):
        cause = (await diagnose(cluster, certificate("False"))).findings[0].cause
    assert "issuer acme is unknown" in cause and "报告" in cause


async def test_status_ranks_what_is_broken(kube, cluster):
    await kube.apply(
        [
            workload("fine"),
            service("fine"),
            workload("idle", spec={"replicas": 0}),
            workload("down", image="lab.test/app:9.9"),
            service("down"),
            service("orphan"),
            job("import", spec={"backoffLimit": 0}, command=shell("exit 1")),
            job("seed", command=shell("exit 0")),
            thing("Pod", "debug", **template(image="lab.test/app:9.9")["spec"]),
        ]
    )

    async def check():
        found = await survey(cluster)
        broken = {entry.target: entry.reason for entry in found.broken}
        assert list(broken) == ["deployment/down", "job/import", "pod/debug", "service/orphan"]
        assert "ImagePull" in broken["deployment/down"] and "BackoffLimitExceeded" in broken["job/import"]
        assert [entry.target for entry in found.healthy] == ["deployment/fine"]
        assert [entry.reason for entry in found.quiet] == ["scaled to zero"]
        return found

    found = await eventually(check)
    assert found.unseen == [] and "4 broken, 1 healthy" in survey_text(found)


def test_status_stays_short_with_a_thousand_workloads():
    def entries(level):
        return [Entry("shop", f"deployment/app-{n}", level, "0/1", "CrashLoopBackOff") for n in range(500)]

    text = survey_text(Survey(broken=entries(Level.DOWN), healthy=entries(Level.HEALTHY)))
    assert len(text) < 2500 and "500 broken" in text and "475 more" in text
