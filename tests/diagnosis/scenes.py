"""Small manifests, and a way to wait for a diagnosis of them."""

import shlex

import orjson

from agent.diagnosis.engine import diagnose
from agent.diagnosis.text import report_text
from agent.redaction import MASK
from tests.support.waiting import eventually

VERSIONS = {
    "Deployment": "apps/v1",
    "StatefulSet": "apps/v1",
    "DaemonSet": "apps/v1",
    "Job": "batch/v1",
    "CronJob": "batch/v1",
    "Ingress": "networking.k8s.io/v1",
    "NetworkPolicy": "networking.k8s.io/v1",
    "HorizontalPodAutoscaler": "autoscaling/v2",
    "PodDisruptionBudget": "policy/v1",
}
PORTS = [{"name": "http", "containerPort": 8080}]


def thing(kind, name="web", **spec):
    return {"apiVersion": VERSIONS.get(kind, "v1"), "kind": kind, "metadata": {"name": name}, "spec": spec}


def template(name="web", pod=None, **container):
    app = {"name": "app", "image": "lab.test/app:1.0", "ports": PORTS} | container
    spec = {"terminationGracePeriodSeconds": 1, "containers": [app]} | (pod or {})
    return {"metadata": {"labels": {"app": name}}, "spec": spec}


def workload(name="web", kind="Deployment", spec=None, pod=None, **container):
    selector = {"matchLabels": {"app": name}}
    return thing(kind, name, selector=selector, template=template(name, pod, **container), **(spec or {}))


def job(name="web", spec=None, **container):
    return thing(
        "Job", name, template=template(name, {"restartPolicy": "Never"}, **container), **(spec or {})
    )


def cron_job(schedule, **spec):
    return thing("CronJob", schedule=schedule, jobTemplate={"spec": job()["spec"]}, **spec)


def service(name="web", target=8080, selector=None, **spec):
    ports = [{"port": 80, "targetPort": target}]
    return thing("Service", name, selector=selector or {"app": name}, ports=ports, **spec)


def ingress(backend="web", port=80, **spec):
    return thing("Ingress", defaultBackend={"service": {"name": backend, "port": {"number": port}}}, **spec)


def shell(script):
    return ["sh", "-c", script]


async def report_on(cluster, target, **options):
    return await diagnose(cluster, await cluster.get(*target.split("/"), cluster.scope.named[0]), **options)


async def diagnosed(cluster, target, code, *words, **options):
    """Wait until the report leads with this fault (None: calls it healthy) and shows these words."""

    async def check():
        report = await report_on(cluster, target, **options)
        shown = report_text(report.model_copy(update={"context": ""}))
        assert [finding.code for finding in report.findings[:1]] == ([code] if code else []), shown
        assert report.healthy == (code is None) == (" is healthy" in report.summary), shown
        assert all(word in shown for word in words), shown
        assert report.unseen == []
        return report

    return await eventually(check)


async def apply_patch(kube, fix):
    """Do what a `patch` button proposes."""
    verb, target, *options = shlex.split(fix.command)
    assert (verb, options[-2:]) == ("patch", ["-n", kube.namespace])
    assert MASK not in fix.command and len(fix.command) < 1400
    body = orjson.loads(options[options.index("-p") + 1])
    assert isinstance(body, list) == ("--type=json" in options)
    await kube.patch(*target.split("/"), body)
