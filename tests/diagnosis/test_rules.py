"""Faults that need no real kubelet. The others are in tests/incidents."""

import asyncio
from datetime import datetime, timedelta

import pytest

from agent.cluster.scope import Scope
from tests.diagnosis.scenes import (
    apply_patch,
    cron_job,
    diagnosed,
    ingress,
    job,
    report_on,
    service,
    shell,
    template,
    thing,
    workload,
)
from tests.support.waiting import eventually

WEB = "deployment/web"
OWN = {"matchLabels": {"app": "web"}}
APART = {
    "requiredDuringSchedulingIgnoredDuringExecution": [
        {"labelSelector": OWN, "topologyKey": "kubernetes.io/hostname"}
    ]
}
SPREAD = {"maxSkew": 1, "topologyKey": "rack", "whenUnsatisfiable": "DoNotSchedule", "labelSelector": OWN}
DATA = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "web-data"}}]}
SETTINGS = {
    "apiVersion": "v1",
    "kind": "ConfigMap",
    "metadata": {"name": "settings"},
    "data": {"log-level": "1"},
}
LEVEL = [{"name": "LEVEL", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": "log_level"}}}]


def claim(name, **spec):
    size = {"requests": {"storage": "1Gi"}}
    return thing("PersistentVolumeClaim", name, accessModes=["ReadWriteOnce"], resources=size, **spec)


def autoscaler(target):
    reference = {"apiVersion": "apps/v1", "kind": "Deployment", "name": target}
    return thing("HorizontalPodAutoscaler", scaleTargetRef=reference, maxReplicas=3)


def policy(**spec):
    return thing("NetworkPolicy", "fence", podSelector=OWN, **spec)


def calling(url, complaint):
    script = f"echo '{complaint}'; sleep 9999"
    return workload("front", command=shell(script), env=[{"name": "API_URL", "value": url}])


# Each is: the target, the leading finding's code (None for healthy), words in the report, the manifests.
SCENES = {
    "scheduling": [
        (
            WEB,
            "scheduling-gated",
            ["example.com/quota"],
            [workload(pod={"schedulingGates": [{"name": "example.com/quota"}]})],
        ),
        (WEB, "no-scheduler", ["volcano"], [workload(pod={"schedulerName": "volcano"})]),
        (
            WEB,
            "insufficient-resources",
            ["example.com/gpu", "no node offers"],
            [workload(resources={"limits": {"example.com/gpu": 1}})],
        ),
        (
            WEB,
            "pod-affinity",
            ["anti-affinity", "app=web"],
            [workload(spec={"replicas": 2}, pod={"affinity": {"podAntiAffinity": APART}})],
        ),
        (WEB, "topology-spread", ["rack"], [workload(pod={"topologySpreadConstraints": [SPREAD]})]),
        (
            "daemonset/web",
            "node-selector",
            ["role=edge", "no node"],
            [workload(kind="DaemonSet", pod={"nodeSelector": {"role": "edge"}})],
        ),
    ],
    "storage and admission": [
        (WEB, "claim-missing", ["web-data", "web-date"], [claim("web-date"), workload(pod=DATA)]),
        (
            WEB,
            "storage-class-missing",
            ["gold"],
            [claim("web-data", storageClassName="gold"), workload(pod=DATA)],
        ),
        (WEB, "service-account-missing", ["runner"], [workload(pod={"serviceAccountName": "runner"})]),
        (
            "statefulset/web",
            "class-missing",
            ["urgent"],
            [workload(kind="StatefulSet", pod={"priorityClassName": "urgent"})],
        ),
        (
            "job/web",
            "service-account-missing",
            ["runner"],
            [thing("Job", template=template(pod={"restartPolicy": "Never", "serviceAccountName": "runner"}))],
        ),
    ],
    "nothing fails and nothing runs": [
        (WEB, "scaled-to-zero", ["scale deployment/web 1 -n"], [workload(spec={"replicas": 0})]),
        ("service/web", "scaled-to-zero", [], [workload(spec={"replicas": 0}), service()]),
        ("job/web", "suspended", [], [job(spec={"suspend": True})]),
        ("cronjob/web", "suspended", [], [cron_job("* * * * *", suspend=True)]),
        ("cronjob/web", "schedule-impossible", ["0 0 30 2 *"], [cron_job("0 0 30 2 *")]),
        ("cronjob/web", None, ["next due"], [cron_job("0 3 29 2 *", timeZone="Asia/Shanghai")]),
        (WEB, "hpa-needs-requests", ["requests.cpu"], [workload(), autoscaler("web")]),
        ("hpa/web", "hpa-target-missing", ["wbe"], [autoscaler("wbe")]),
        (
            "pdb/web",
            "budget-blocks-eviction",
            ["minAvailable=1"],
            [workload(), thing("PodDisruptionBudget", selector=OWN, minAvailable=1)],
        ),
        (
            WEB,
            None,
            ["node drains"],
            [workload(), thing("PodDisruptionBudget", selector=OWN, minAvailable=1)],
        ),
    ],
    "routing": [
        (WEB, "network-policy", ["fence", "deny all"], [workload(), service(), policy()]),
        (
            "service/web",
            "network-policy",
            ["80/TCP", "8080"],
            [workload(), service(), policy(ingress=[{"ports": [{"port": 80}]}])],
        ),
        (WEB, None, ["8080/TCP"], [workload(), service(), policy(ingress=[{"ports": [{"port": 8080}]}])]),
        ("ingress/web", "ingress-backend-missing", ["webb"], [workload(), service(), ingress("webb")]),
        (
            "ingress/web",
            "ingress-class",
            ["ngnix"],
            [workload(), service(), ingress(ingressClassName="ngnix")],
        ),
        ("service/web", "service-no-selector", [], [thing("Service", ports=[{"port": 80}])]),
        ("service/web", None, ["1 of 1"], [workload(), service(target="http")]),
    ],
    "logs of a ready pod": [
        (
            "deployment/front",
            "failing-while-ready",
            ["API_URL=ftp://files"],
            [calling("ftp://files", "FATAL worker stopped: API_URL must be http")],
        ),
        (
            "deployment/front",
            None,
            ["bad cursor"],
            [calling("http://web", "ERROR request 7 rejected: bad cursor")],
        ),
        (
            "deployment/front",
            None,
            ["otel"],
            [calling("http://otel:4317", "ERROR lookup otel: no such host")],
        ),
    ],
    "dependencies": [
        (
            "deployment/front",
            "scaled-to-zero",
            ["depends on service/web"],
            [
                workload(spec={"replicas": 0}),
                service(),
                calling("http://web", "ERROR upstream connect error"),
            ],
        ),
        (
            "deployment/front",
            None,
            ["scaled to zero"],
            [workload(spec={"replicas": 0}), service(), calling("http://web", "INFO all good")],
        ),
        (
            "deployment/front",
            None,
            [],
            [calling("https://api.example.com", "ERROR api.example.com:443 timed out")],
        ),
        (
            "deployment/front",
            "network-policy",
            ["app=admin", "app=front"],
            [
                workload(),
                service(),
                policy(ingress=[{"from": [{"podSelector": {"matchLabels": {"app": "admin"}}}]}]),
                calling("http://web", "ERROR GET http://web timed out"),
            ],
        ),
    ],
}
REPAIRS = [
    (WEB, "configmap-key-missing", [SETTINGS, workload(env=LEVEL)]),
    (WEB, "paused", [workload(spec={"paused": True})]),
    (WEB, "selector-mismatch", [workload(), service(selector={"name": "web"})]),
    ("service/web", "target-port", [workload(), service(target="https")]),
    ("service/web", "target-port", [workload(), service(target=3000)]),
    ("ingress/web", "ingress-backend-port", [workload(), service(), ingress(port=8080)]),
]


async def apart(kube, cluster, manifests):
    """Stage manifests in a namespace of their own, so that scenes can wait side by side."""
    there = kube.at(await kube.new_namespace())
    await there.apply(manifests)
    return there, cluster.within(Scope(namespaces=(there.namespace,)))


@pytest.mark.parametrize("family", SCENES)
async def test_the_report_leads_with_the_cause(kube, cluster, family):
    async def play(target, code, words, manifests):
        _, scoped = await apart(kube, cluster, manifests)
        await diagnosed(scoped, target, code, *words)

    await asyncio.gather(*(play(*scene) for scene in SCENES[family]))


async def test_an_offered_patch_repairs_the_fault(kube, cluster):
    async def play(target, code, manifests):
        there, scoped = await apart(kube, cluster, manifests)
        report = await diagnosed(scoped, target, code)
        await apply_patch(there, report.findings[0].fix)
        await diagnosed(scoped, target, None)

    await asyncio.gather(*(play(*repair) for repair in REPAIRS))


async def test_a_failed_rollout_says_what_changed_and_offers_the_way_back(kube, cluster, namespace):
    await kube.apply(workload())
    await kube.rolled_out("web")
    await kube.apply(workload(image="lab.test/app:9.9"))
    report = await diagnosed(cluster, WEB, "image-missing", "lab.test/app:1.0 to lab.test/app:9.9")
    assert report.findings[0].fix.command == f"rollback deployment/web -n {namespace}"


async def test_a_cpu_request_without_its_unit_is_corrected(kube, cluster, namespace):
    await kube.apply(workload(resources={"requests": {"cpu": "900"}}))
    report = await diagnosed(cluster, WEB, "insufficient-resources", "900")
    expected = f"set resources deployment/web -c app --requests=cpu=900m -n {namespace}"
    assert report.findings[0].fix.command == expected


async def test_a_partition_holds_an_update_back(kube, cluster):
    held = {"updateStrategy": {"rollingUpdate": {"partition": 1}}}
    await kube.apply(workload(kind="StatefulSet", spec=held))
    await diagnosed(cluster, "statefulset/web", None)
    await kube.apply(workload(kind="StatefulSet", spec=held, image="lab.test/app:1.1"))
    await diagnosed(cluster, "statefulset/web", "update-partitioned", "app:1.1")


async def test_a_finalizer_is_named(kube, cluster):
    await kube.apply(SETTINGS | {"metadata": {"name": "settings", "finalizers": ["example.com/backup"]}})
    await kube.delete("ConfigMap", "settings")
    try:
        await diagnosed(cluster, "configmap/settings", "stuck-terminating", "example.com/backup")
    finally:
        await kube.patch("ConfigMap", "settings", [{"op": "remove", "path": "/metadata/finalizers"}])


async def test_a_normal_start_and_rollout_raise_no_alarm(kube, cluster):
    probe = {"tcpSocket": {"port": 8080}, "periodSeconds": 1}
    slow = {"command": shell("sleep 1; exec httpd -f -p 8080 -h /tmp"), "readinessProbe": probe}
    reports = []

    async def finished():
        reports.append(await report_on(cluster, WEB))
        return " is healthy" in reports[-1].summary

    for image in ("lab.test/app:1.0", "lab.test/app:1.1"):
        await kube.apply([service(), workload(image=image, **slow)])
        await eventually(finished)
    assert [report.findings for report in reports if not report.healthy] == []
    assert any("in progress" in report.summary for report in reports)


async def test_a_back_off_that_the_status_does_not_show_yet_is_a_crash(kube, cluster):
    await kube.apply(workload())
    await diagnosed(cluster, WEB, None)
    (pod,) = await cluster.list("pods", kube.namespace)
    about = {key: pod["metadata"][key] for key in ("name", "namespace", "uid")}
    event = {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": "back-off"},
        "involvedObject": about | {"kind": "Pod", "fieldPath": "spec.containers{app}"},
        "type": "Warning",
        "reason": "BackOff",
        "message": "Back-off restarting failed container app",
    }
    started = datetime.fromisoformat(pod["status"]["containerStatuses"][0]["state"]["running"]["startedAt"])
    for seconds, code, words in ((-5, None, "no longer apply"), (5, "crash", "keeps exiting")):
        await kube.apply(event | {"lastTimestamp": f"{started + timedelta(seconds=seconds):%FT%TZ}"})
        await diagnosed(cluster, WEB, code, words)


async def test_a_pod_that_waits_for_an_autoscaled_node_is_no_fault_yet(kube, cluster):
    await kube.apply(workload(resources={"requests": {"cpu": "900"}}))
    await diagnosed(cluster, WEB, "insufficient-resources")
    (pod,) = await cluster.list("pods", kube.namespace)
    about = {key: pod["metadata"][key] for key in ("name", "namespace", "uid")} | {"kind": "Pod"}
    event = {"apiVersion": "v1", "kind": "Event", "metadata": {"name": "scale-up"}, "involvedObject": about}
    await kube.apply(event | {"type": "Normal", "reason": "TriggeredScaleUp"})
    report = await report_on(cluster, WEB)
    assert report.healthy and "in progress" in report.summary
