"""What the API server lets the installed bot's account do."""

import asyncio

import pytest
import pytest_asyncio

from agent.changes.privileges import gained
from agent.cluster.client import Cluster
from agent.cluster.connection import connect
from agent.cluster.kinds import Kinds
from agent.cluster.scope import Identity, Scope
from agent.cluster.views import CREATED_BY
from agent.cluster.writer import Writer
from agent.diagnosis.engine import diagnose
from agent.errors import UserError
from tests.deploy.helm import EVERYTHING, installed
from tests.lab.admin import Kube
from tests.support.waiting import eventually

pytestmark = [pytest.mark.journey, pytest.mark.asyncio(loop_scope="module")]
HOST = {"name": "host", "hostPath": {"path": "/var/log"}}
LOCKED = {
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "runAsNonRoot": True,
    "seccompProfile": {"type": "RuntimeDefault"},
}


def template(container=None, **pod):
    return {"spec": {"template": {"spec": {"containers": [{"name": "app", **(container or {})}], **pod}}}}


def secured(**context):
    return template({"securityContext": context})


def deployment(name, container=None, **pod):
    labels = {"app": name}
    spec = template({"image": "lab.test/app:1.0", **(container or {})}, **pod)["spec"]
    spec["template"]["metadata"] = {"labels": labels}
    spec |= {"replicas": 0, "selector": {"matchLabels": labels}}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}


class Site:
    """A release that may change `shop` and read `search`. Every write here is a dry run."""

    def __init__(self, release, shop, search, connection):
        self.release, self.shop, self.search = release, shop, search
        everywhere = Scope(namespaces=("*",))
        self.admin = Cluster(connection, Kinds(connection), everywhere)
        self.bot = self.admin.within(
            everywhere.model_copy(update={"identity": Identity(user=release.account)})
        )

    async def patch(self, name, patch, *, kind="deployments", by=None, where=None):
        writer = Writer(by or self.bot, dry_run=True)
        namespace = (where or self.shop).namespace
        return (await writer.patch(await self.admin.kind(kind), namespace, name, patch, "strategic"))[0]

    async def create(self, manifest):
        kind = await self.admin.kind(manifest["kind"])
        return await Writer(self.bot, dry_run=True).create(kind, self.shop.namespace, manifest)

    async def evict_new_pod(self, kube, name, **pod_spec):
        spec = deployment(name, nodeSelector={"no": "node"}, **pod_spec)["spec"]["template"]["spec"]
        pod = await kube.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec})
        kind = await self.admin.kind("pods")
        await Writer(self.bot, dry_run=True).delete(kind, kube.namespace, name, pod["metadata"]["uid"])


async def refusal(attempt):
    try:
        await attempt
    except UserError as error:
        return str(error)
    return ""


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def site(kubeconfig):
    async with Kube.connect(kubeconfig) as kube, connect(str(kubeconfig)) as connection:
        shop, search = [kube.at(await kube.new_namespace(name)) for name in ("shop", "search")]
        mounted = {"volumeMounts": [{"name": "host", "mountPath": "/host", "readOnly": True}]}
        await shop.apply(
            [
                deployment("plain"),
                deployment("locked", {"securityContext": LOCKED}, automountServiceAccountToken=False),
                deployment(
                    "agent", mounted | {"securityContext": {"privileged": True}}, volumes=[HOST], hostPID=True
                ),
            ]
        )
        access = [
            {"channels": ["C1"], "namespaces": [shop.namespace], "approvers": ["U1"]},
            {"channels": ["C2"], "namespaces": [search.namespace]},
        ]
        async with installed(kube, access=access, replicas=0) as release:
            site = Site(release, shop, search, connection)

            async def is_enforced():
                return "widen" in await refusal(site.patch("plain", template(hostPID=True)))

            await eventually(is_enforced)
            yield site


async def test_the_account_has_its_namespaces_and_no_secrets_or_exec(site):
    shop, search, own = site.shop.namespace, site.search.namespace, site.release.kube.namespace
    expected = {
        f"patch deployments -n {shop}": True,
        f"get pods --subresource=log -n {search}": True,
        f"patch deployments -n {search}": False,
        f"get secrets -n {shop}": False,
        f"list secrets -n {shop}": False,
        f"get secrets -n {own}": False,
        f"create pods --subresource=exec -n {shop}": False,
        f"get pods --subresource=exec -n {shop}": False,
        f"create pods --subresource=eviction -n {shop}": True,
        f"create pods --subresource=eviction -n {search}": False,
        f"delete pods -n {shop}": False,
        f"create rolebindings -n {shop}": False,
        f"patch deployments -n {own}": False,
        "list pods -n default": False,
        "list nodes --all-namespaces": False,
    }

    answers = await asyncio.gather(*(site.release.can(*question.split()) for question in expected))

    assert dict(zip(expected, answers, strict=True)) == expected


SIDECAR = {"name": "sidecar", "image": "lab.test/app:1.0"}
WIDENING = {
    "privileged": ("plain", secured(privileged=True)),
    "escalation": ("plain", secured(allowPrivilegeEscalation=True)),
    "capability": ("plain", secured(capabilities={"add": ["NET_ADMIN"]})),
    "root": ("plain", template(securityContext={"runAsUser": 0})),
    "root group": ("plain", secured(runAsGroup=0)),
    "root volume group": ("plain", template(securityContext={"fsGroup": 0})),
    "root supplemental group": ("plain", template(securityContext={"supplementalGroups": [5, 0]})),
    "seccomp": ("plain", secured(seccompProfile={"type": "Unconfined"})),
    "apparmor": ("plain", secured(appArmorProfile={"type": "Unconfined"})),
    "selinux": ("plain", secured(seLinuxOptions={"type": "spc_t"})),
    "host network": ("plain", template(hostNetwork=True)),
    "host path": ("plain", template(volumes=[HOST])),
    "host port": ("plain", template({"ports": [{"containerPort": 80, "hostPort": 80}]})),
    "sysctl": (
        "plain",
        template(securityContext={"sysctls": [{"name": "net.core.somaxconn", "value": "9"}]}),
    ),
    "account": ("plain", template(serviceAccountName="deployer")),
    "init container": (
        "plain",
        template(initContainers=[SIDECAR | {"securityContext": {"privileged": True}}]),
    ),
    "writable mount": ("agent", template({"volumeMounts": [{"mountPath": "/host", "readOnly": False}]})),
    "second privileged": ("agent", template(SIDECAR | {"securityContext": {"privileged": True}})),
}
HARMLESS = {
    "image": ("plain", template({"image": "lab.test/app:1.1"})),
    "image of a privileged workload": ("agent", template({"image": "lab.test/app:1.1"})),
    "scale": ("locked", {"spec": {"replicas": 2}}),
    "other groups": (
        "plain",
        template(securityContext={"runAsGroup": 5, "fsGroup": 5, "supplementalGroups": [5]}),
    ),
    "tightening": ("plain", secured(**LOCKED)),
    "giving up privilege": ("agent", secured(privileged=False)),
    "rolling hardening back": ("locked", template({"securityContext": None})),
    "equal sidecar": ("locked", template(SIDECAR | {"securityContext": LOCKED})),
}


@pytest.mark.parametrize("case", WIDENING | HARMLESS)
async def test_the_admission_policy_and_the_bots_own_agree(site, case):
    name, patch = (WIDENING | HARMLESS)[case]
    before, after = await site.shop.get("Deployment", name), await site.patch(name, patch, by=site.admin)

    refused = await refusal(site.patch(name, patch))

    assert bool(gained(before, after)) == (case in WIDENING)
    assert "may not widen privileges" in refused if case in WIDENING else refused == ""


async def test_the_policy_covers_new_objects_of_every_shape_and_metadata(site):
    def cron_job(**pod):
        job = template({"image": "lab.test/app:1.0"}, restartPolicy="Never", **pod)
        return new("batch/v1", "CronJob", spec={"schedule": "@daily", "jobTemplate": job})

    def service(**spec):
        return new("v1", "Service", spec={"ports": [{"port": 80}], **spec})

    def new(version, kind, **fields):
        return {"apiVersion": version, "kind": kind, "metadata": {"name": "new"}, **fields}

    for manifest in (cron_job(), service(), deployment("new"), new("v1", "ConfigMap", data={"spec": "1"})):
        await site.create(manifest)
    assert "hostIPC" in await refusal(site.create(cron_job(hostIPC=True)))
    assert "serviceAccountName deployer" in await refusal(
        site.create(cron_job(serviceAccountName="deployer"))
    )
    assert "externalIPs" in await refusal(site.create(service(externalIPs=["192.0.2.1"])))
    own = {"metadata": {"labels": {"app.kubernetes.io/part-of": "kubehand"}}}
    assert "its own objects" in await refusal(site.patch("plain", own))
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "gone", "uid": "1"}
    assert "is deleted" in await refusal(site.patch("plain", {"metadata": {"ownerReferences": [owner]}}))


async def test_a_writable_object_can_be_deleted_only_if_the_bot_created_it(site):
    marked = {"metadata": {"annotations": {CREATED_BY: "0123456789"}}}
    own = deployment("own")
    own["metadata"] |= marked["metadata"]
    await site.shop.apply(own)
    writer, kind = Writer(site.bot, dry_run=True), await site.admin.kind("deployments")

    async def delete_deployment(name):
        uid = (await site.shop.get("Deployment", name))["metadata"]["uid"]
        await writer.delete(kind, site.shop.namespace, name, uid)

    assert await refusal(delete_deployment("own")) == ""
    assert "only if it created" in await refusal(delete_deployment("plain"))
    assert CREATED_BY in await refusal(site.patch("plain", marked))


async def test_a_privileged_pod_can_still_be_evicted(site):
    assert await refusal(site.evict_new_pod(site.shop, "old", hostPID=True)) == ""


async def test_with_roles_alone_a_diagnosis_says_what_it_could_not_see(site):
    spec = {
        "storageClassName": "fast",
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": 1}},
    }
    claim = await site.search.apply(
        {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "spec": spec}
    )
    cluster = site.bot.within(site.bot.scope.model_copy(update={"namespaces": (site.search.namespace,)}))

    assert list((await diagnose(cluster, claim)).unseen) == ["storageclasses: forbidden"]


async def test_cluster_wide_rights_still_write_only_where_a_pattern_matches(site):
    await site.search.apply(deployment("plain"))
    rule = {"channels": ["C1"], "namespaces": [f"{site.shop.namespace}*", "bot-*"], "approvers": ["U1"]}
    async with installed(site.shop, access=[rule], rbac={"clusterWide": True}, replicas=0) as release:
        wide = Site(release, site.shop, site.search, site.admin.connection)
        scale = {"spec": {"replicas": 2}}

        async def is_fenced():
            return "in this namespace" in await refusal(wide.patch("plain", scale, where=site.search))

        await eventually(is_fenced)
        assert (await wide.patch("plain", scale))["spec"]["replicas"] == 2
        assert "in this namespace" in await refusal(wide.evict_new_pod(site.search, "outside"))
        assert await refusal(wide.evict_new_pod(site.shop, "kubehand-inside")) == ""
        own_pod = wide.evict_new_pod(
            release.kube, "kubehand-abc", container={"securityContext": LOCKED | {"runAsUser": 1000}}
        )
        assert "in this namespace" in await refusal(own_pod)
        assert not await release.can("list", "secrets", "--all-namespaces")


async def test_an_upgrade_to_every_option_is_valid_and_restricted_and_impersonates_only_the_mapped(site):
    rule = {"channels": ["C1"], "namespaces": [site.search.namespace]}
    async with installed(site.shop, access=[rule], replicas=0) as release:
        release.values |= EVERYTHING | {"serviceMonitor": {"enabled": False}, "postgresql": {"enabled": True}}
        await release.upgrade()

        spec = (await release.kube.get("Deployment", "kubehand"))["spec"]["template"]["spec"]
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "trial"}, "spec": spec}
        assert "created" in await release.kubectl("create", "--dry-run=server", "-f", "-", given=pod)
        assert await release.kube.get("pvc", "kubehand")
        await eventually(lambda: release.can("impersonate", "users/ana", "--all-namespaces"))
        assert not await release.can("impersonate", "users/admin", "--all-namespaces")
        assert not await release.can("impersonate", "groups/system:masters", "--all-namespaces")
