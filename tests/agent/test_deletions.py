"""Edits that delete other objects as a side effect."""

import pytest

from tests.agent.changes import (
    apply_command,
    approve_change,
    build_autoscaler,
    build_stateful_set,
    format_patch,
    get_warnings,
    script_creations,
)
from tests.support.waiting import eventually

CLAIM_SPEC = {
    "accessModes": ["ReadWriteOnce"],
    "storageClassName": "",
    "resources": {"requests": {"storage": "1Mi"}},
}
CONTAINER = {"name": "app", "image": "lab.test/app:1.0"}
JOB_SPEC = {"template": {"spec": {"restartPolicy": "Never", "containers": [CONTAINER]}}}


def build_object(api_version, kind, name, **spec):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec}


def build_database(name, replicas, **policy):
    return build_stateful_set(
        name,
        replicas,
        podManagementPolicy="Parallel",
        persistentVolumeClaimRetentionPolicy=policy,
        volumeClaimTemplates=[{"metadata": {"name": "data"}, "spec": CLAIM_SPEC}],
    )


async def create_claim(kube, name):
    await kube.apply(build_object("v1", "PersistentVolumeClaim", name, **CLAIM_SPEC))


async def create_database(kube, name, replicas, **policy):
    await kube.apply(build_database(name, replicas, **policy))
    await eventually(lambda: kube.get("pod", f"{name}-{replicas - 1}"))
    for ordinal in range(replicas):
        assert await eventually(lambda ordinal=ordinal: kube.get("pvc", f"data-{name}-{ordinal}"))


async def list_claim_names(kube):
    return {claim["metadata"]["name"] for claim in await kube.list("pvc")}


def format_policy_patch(name, **policy):
    return format_patch(f"statefulset/{name}", {"spec": {"persistentVolumeClaimRetentionPolicy": policy}})


def allow_deleting(desk, *resources):
    desk.bot.settings["changes"]["deletable"] = resources


async def test_an_edit_that_deletes_claims_is_refused_and_names_exactly_those_claims(desk, kube):
    allow_deleting(desk, "statefulsets.apps")
    await create_database(kube, "db", 3, whenScaled="Delete", whenDeleted="Delete")
    await create_database(kube, "db-2", 2)
    await create_claim(kube, "data-db-7")
    claim_names = await list_claim_names(kube)

    for command, expected in {
        "scale db 1": {"data-db-1", "data-db-2"},
        format_patch("statefulset/db", {"spec": {"ordinals": {"start": 1}}}): {"data-db-0"},
        "delete statefulset/db": {"data-db-0", "data-db-1", "data-db-2", "data-db-7"},
        format_policy_patch("db-2", whenScaled="Delete"): {"data-db-2-0", "data-db-2-1"},
        format_policy_patch("db-2", whenDeleted="Delete"): {"data-db-2-0", "data-db-2-1"},
    }.items():
        reply = await desk.say(command)
        assert not desk.changes and "`persistentvolumeclaims` is not in the setting" in reply, command
        assert {name for name in claim_names if f"`{name}`" in reply} == expected, command

    retain_and_scale = {"replicas": 1, "persistentVolumeClaimRetentionPolicy": {"whenScaled": "Retain"}}
    for command in (
        "scale db 4",
        "restart db",
        "scale db-2 0",
        "delete statefulset/db-2",
        format_patch("statefulset/db", {"spec": retain_and_scale}),
    ):
        assert "data-db" not in await get_warnings(desk, command), command


async def test_an_allowed_scale_down_deletes_the_claims_that_its_card_names(desk, kube):
    allow_deleting(desk, "persistentvolumeclaims")
    await create_database(kube, "db", 3, whenScaled="Delete")

    assert "deletes the volume claims `data-db-1`, `data-db-2` and" in await get_warnings(desk, "scale db 1")
    await approve_change(desk)

    async def has_only_the_first_claim():
        return await list_claim_names(kube) == {"data-db-0"}

    assert await eventually(has_only_the_first_claim)


async def test_undo_of_a_scale_up_is_refused_when_it_would_delete_the_new_claim(desk, kube):
    await create_database(kube, "db", 1, whenScaled="Delete")
    change = await apply_command(desk, "scale db 2")

    assert "going back would delete volume claims" in change.steps[0].warnings[-1]
    assert "no edit that can be undone" in await desk.say("undo") and not desk.changes


@pytest.mark.parametrize("deletable", [(), ("persistentvolumeclaims",)])
async def test_a_retention_policy_set_while_the_card_waits_makes_it_stale(desk, kube, deletable):
    allow_deleting(desk, *deletable)
    await create_database(kube, "db", 2)
    await get_warnings(desk, "scale db 1")
    await kube.patch(
        "statefulset", "db", {"spec": {"persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete"}}}
    )

    change = await approve_change(desk)

    assert change.status == "stale" and "`data-db-1`" in change.detail
    assert ("offers it again" in change.detail) == bool(deletable)
    assert (await kube.get("statefulset", "db"))["spec"]["replicas"] == 2


async def test_autoscalers_creations_and_owners_name_the_claims_that_they_can_delete(desk, kube):
    allow_deleting(desk, "persistentvolumeclaims", "jobs.batch")
    await create_database(kube, "db", 3, whenScaled="Delete")
    await kube.apply(build_autoscaler("StatefulSet", "db", 3, 5))
    job = await kube.apply(build_object("batch/v1", "Job", "import", suspend=True, **JOB_SPEC))
    await create_claim(kube, "data-new-0")
    await create_claim(kube, "scratch")
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": "import", "uid": job["metadata"]["uid"]}
    await kube.patch("pvc", "scratch", {"metadata": {"ownerReferences": [owner]}})
    script_creations(desk, build_database("new", 1, whenDeleted="Delete"))

    assert "can delete the volume claims `data-new-0` and" in await get_warnings(
        desk, "create the statefulset new"
    )
    assert "deletes the volume claims `scratch` and" in await get_warnings(desk, "delete job/import")
    assert await get_warnings(desk, format_patch("hpa/db", {"spec": {"maxReplicas": 9}})) == ""
    warnings = await get_warnings(
        desk, format_patch("hpa/db", {"spec": {"minReplicas": 1, "maxReplicas": 2}})
    )
    assert "This deletes the volume claims `data-db-2` and" in warnings
    assert "can delete the volume claims `data-db-1` and" in warnings


async def test_a_scale_down_is_refused_when_the_claims_cannot_be_listed(desk, kube):
    allow_deleting(desk, "persistentvolumeclaims")
    await create_database(kube, "db", 2, whenScaled="Delete")
    rule = {"apiGroups": ["apps"], "resources": ["*"], "verbs": ["get", "list", "patch"]}
    desk.bot.env["KUBECONFIG"] = str(await kube.kubeconfig_for([rule]))

    assert (
        "persistentvolumeclaims is forbidden" in await desk.say("scale statefulset/db 1") and not desk.changes
    )


@pytest.fixture
async def batch_objects(kube):
    sleeper = {"restartPolicy": "Never", "containers": [CONTAINER | {"command": ["sh", "-c", "sleep 3600"]}]}
    sleeper["volumes"] = [{"name": "cache", "emptyDir": {}}]
    await kube.apply(build_object("batch/v1", "Job", "import", template={"spec": sleeper}))
    await kube.apply(
        build_object("batch/v1", "CronJob", "report", schedule="@yearly", jobTemplate={"spec": JOB_SPEC})
    )

    async def is_job_active():
        return (await kube.get("job", "import"))["status"].get("active")

    await eventually(is_job_active)


JOB_DELETIONS = [
    ("job/import", {"ttlSecondsAfterFinished": 0}, "deletes the Job and its logs"),
    ("cronjob/report", {"failedJobsHistoryLimit": 0}, "deletes the older finished Jobs"),
    ("cronjob/report", {"concurrencyPolicy": "Replace"}, "deletes a running Job"),
]


async def test_the_card_says_what_else_is_deleted(desk, kube, batch_objects):
    await kube.deploy("checkout", replicas=0, wait=False)
    await kube.apply(build_object("v1", "Service", "edge", type="LoadBalancer", ports=[{"port": 80}]))
    (pod,) = await kube.list("pods")

    for target, spec, expected in (
        *JOB_DELETIONS,
        ("job/import", {"suspend": True}, "deletes running pods"),
        ("job/import", {"parallelism": 0}, "deletes running pods"),
        ("job/import", {"activeDeadlineSeconds": 5}, "running pods are deleted 5 s after"),
        ("deployment/checkout", {"revisionHistoryLimit": 1}, "all but the last 1 old revisions"),
        ("service/edge", {"type": "ClusterIP"}, "deletes the load balancer"),
    ):
        assert expected in await get_warnings(desk, format_patch(target, {"spec": spec})), spec
    assert "pods and their logs" in await get_warnings(desk, "delete job/import")
    assert "volume `cache`" in await get_warnings(desk, f"delete pod/{pod['metadata']['name']}")
    for target, spec in (
        ("cronjob/report", {"failedJobsHistoryLimit": 9}),
        ("job/import", {"parallelism": 2}),
    ):
        assert await get_warnings(desk, format_patch(target, {"spec": spec})) == ""


async def test_an_edit_that_deletes_jobs_needs_them_to_be_deletable(desk, batch_objects):
    allow_deleting(desk, "pods")
    for target, spec, expected in JOB_DELETIONS:
        reply = await desk.say(format_patch(target, {"spec": spec}))
        assert expected in reply and "`jobs.batch` is not in the setting" in reply and not desk.changes
