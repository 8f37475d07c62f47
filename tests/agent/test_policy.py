"""What is refused outright, and what the card warns about."""

import json
import shlex

from tests.support.model import call


def patch(spec=None, **container):
    pod = (spec or {}) | ({"containers": [{"name": "checkout", **container}]} if container else {})
    return f"patch deployment/checkout -p {shlex.quote(json.dumps({'spec': {'template': {'spec': pod}}}))}"


async def test_wider_privilege_is_refused(desk, kube):
    held = {"allowPrivilegeEscalation": False, "runAsNonRoot": True, "capabilities": {"drop": ["ALL"]}}
    await kube.deploy("checkout", securityContext=held, replicas=0, wait=False)
    as_json_patch = '[{"op":"add","path":"/spec/template/spec/hostIPC","value":true}]'
    for command, named in {
        patch(securityContext={"privileged": True, "allowPrivilegeEscalation": True}): "privileged",
        patch({"hostNetwork": True}): "hostNetwork",
        patch({"hostPID": True}): "hostPID",
        patch({"volumes": [{"name": "root", "hostPath": {"path": "/"}}]}): "hostPath /",
        patch(securityContext={"capabilities": {"add": ["NET_ADMIN"]}}): "NET_ADMIN",
        patch({"serviceAccountName": "admin"}): "serviceAccountName admin",
        patch({"serviceAccount": "admin", "serviceAccountName": None}): "serviceAccountName admin",
        patch({"securityContext": {"runAsUser": 0}}): "runAsUser 0",
        patch(securityContext={"runAsGroup": 0}): "runAsGroup 0",
        patch({"securityContext": {"fsGroup": 0}}): "fsGroup 0",
        patch({"securityContext": {"supplementalGroups": [0]}}): "supplementalGroups 0",
        patch(securityContext={"runAsNonRoot": False}): "no longer runAsNonRoot",
        patch(ports=[{"containerPort": 80, "hostPort": 80}]): "hostPort",
        patch(securityContext=None): "no longer",
        patch({"initContainers": [{"name": "setup", "image": "lab.test/app:1.0"}]}): "setup: no longer",
        f"patch deployment/checkout --type json -p '{as_json_patch}'": "hostIPC",
    }.items():
        reply = await desk.say(command)
        assert "widen the privileges" in reply and named in reply and not desk.changes, command


async def test_a_workload_that_is_already_privileged_can_still_get_a_new_image(desk, kube):
    await kube.deploy("checkout", securityContext={"privileged": True}, replicas=0, wait=False)
    assert "Approval needed" in await desk.say("set image checkout 1.1")
    assert "+         image: lab.test/app:1.1" in desk.changes[0].steps[0].diff
    assert "image: lab.test/app:a1b2c3d" in await desk.say("set image checkout a1b2c3d")


async def test_hardening_can_be_undone_and_what_was_not_seen_running_is_not_called_healthy(
    desk, kube, capsys
):
    await kube.deploy("checkout", replicas=0, wait=False)
    await desk.say(patch(securityContext={"runAsNonRoot": True}))
    await desk.session.type("approve")

    assert "Applied, but not verified: deployment/checkout" in capsys.readouterr().out
    assert "takes back some hardening" in await desk.say("undo")
    assert "Resolved by" not in await desk.say("diagnose checkout")


async def test_a_revision_stays_in_its_namespace_and_a_failed_one_loses_nothing(desk, kube, capsys):
    other = await kube.new_namespace()
    for where in (kube, kube.at(other)):
        await where.deploy("checkout", replicas=0, wait=False)
    desk.use_model(503)
    await desk.say(f"scale checkout 5 -n {other}")

    await desk.session.type("revise scale checkout 3")
    await desk.session.type("revise make it two")

    waiting = await desk.bot.app.changes.ledger.under_way()
    assert [(c.namespaces, c.steps[0].diff[-1]) for c in waiting] == [([other], "3")]
    assert "offers it again" in capsys.readouterr().out


async def test_other_refusals_name_their_cause(desk, kube):
    await kube.deploy("checkout", replicas=0, wait=False)
    await kube.deploy("bot", replicas=0, wait=False)
    await kube.patch("deployment", "bot", {"metadata": {"labels": {"app.kubernetes.io/part-of": "kubehand"}}})
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "gone", "uid": "0"}
    for command, cause in {
        "scale checkout 0": "already like that",
        "scale checkout -1": "greater than or equal to 0",
        "scale bot 2": "part of kubehand itself",
        "set image checkout https://lab.test/app:1.1": "not an image reference",
        "set image checkout lab.test/App:1.1": "not an image reference",
        "set image checkout web=lab.test/app:1.1": "no container `web`",
        "set env checkout DB_PASSWORD=Zq81kdLw93mx": "Keep credentials in a Secret",
        "delete deployment/checkout": "changes.deletable",
        "patch serviceaccount/default -p '{\"automountServiceAccountToken\":true}'": "never changes",
        "patch secret/keys -p '{}'": "never reads or changes Secrets",
        'patch configmap/kube-root-ca.crt -n kube-system -p \'{"data":{"a":"b"}}\'': "system namespace",
        'patch deployment/checkout -p \'{"spec":{"replica":3}}\'': 'unknown field "spec.replica"',
        'patch deployment/checkout -p \'{"metadata":{"annotations":{"kubehand.io/changes":"x"}}}\'': "already like",
        "patch deployment/checkout -p '{spec: [}'": "not JSON or YAML",
        f"patch deployment/checkout -p '{json.dumps({'metadata': {'ownerReferences': [owner]}})}'": "ownerReferences",
        """patch deployment/checkout -p '[{"op":"copy","from":"/kind","path":"/x"}]'""": "only add, replace",
        """patch deployment/checkout --type merge -p '{"spec":{"replica":3}}'""": 'unknown field "spec.replica"',
        "set resources checkout memory=1GB": "not a quantity",
        "set resources checkout memory=512m": "Did you mean `512Mi`?",
        "scale checkout": "did not understand",
        "rollback checkout": "no earlier revision",
        "restart chekout": "Did you mean `checkout`?",
    }.items():
        assert cause in await desk.say(command) and not desk.changes, command
    assert b"Zq81kdLw93mx" not in desk.bot.stored()


async def test_a_model_cannot_hide_a_command_behind_the_mask(desk, kube):
    await kube.deploy("checkout", replicas=0, wait=False)
    hidden = {"name": "checkout", "command": ["sh", "-c", 'app --password="$(id>/tmp/x)Zq81kdLw93mx"']}
    body = {"spec": {"template": {"spec": {"containers": [hidden]}}}}
    desk.use_model(call("patch_deployment", name="checkout", patch=body), "I could not.")

    await desk.say("tidy it up")

    assert not desk.changes or "id>/tmp/x" in desk.changes[0].steps[0].diff
    assert desk.changes or "credential" in desk.results()[-1]


async def test_the_card_warns_about_what_a_dry_run_lets_through(desk, kube):
    await kube.deploy("checkout", env={"MODE": "a"})
    await kube.apply("""
        apiVersion: autoscaling/v2
        kind: HorizontalPodAutoscaler
        metadata: {name: auto}
        spec: {maxReplicas: 4, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: checkout}}
    """)
    await kube.apply(
        {
            "apiVersion": "v1",
            "kind": "ResourceQuota",
            "metadata": {"name": "small"},
            "spec": {"hard": {"pods": "3"}},
        }
    )
    await kube.patch(
        "namespace",
        kube.namespace,
        {"metadata": {"labels": {"pod-security.kubernetes.io/warn": "restricted"}}},
    )
    from_secret = [{"name": "DSN", "valueFrom": {"secretKeyRef": {"name": "db", "key": "dsn"}}}]
    replacing = patch(image="lab.test/app:1.1").replace(" -p ", " --type merge -p ")
    for command, warning in (
        ("scale checkout 2", "HPA `auto` owns the replica count"),
        ("scale checkout 0", "scales to zero"),
        ("scale checkout 9", "quota `small`"),
        (patch({"containers": [{"name": "app", "image": "lab.test/app:1.1"}]}), "adds a container `app`"),
        ("set resources checkout --requests memory=512m", "Did you mean `512Mi`?"),
        ("set image checkout other.test/app:1.1", "another repository"),
        ("restart checkout", "would violate PodSecurity"),
        (patch(command=["sleep", "1"]), "new command"),
        (patch({"volumes": [{"name": "scratch", "emptyDir": {}}]}), "volume `scratch`"),
        (patch(env=from_secret), "Secret `db/dsn`"),
        (replacing, "loses its env"),
    ):
        assert warning in await desk.say(command), command
    assert "quota" not in await desk.say("scale checkout 2")

    for label, manager in (
        ({"app.kubernetes.io/managed-by": "Helm"}, "Helm"),
        ({"kustomize.toolkit.fluxcd.io/name": "shop"}, "Flux"),
        ({"argocd.argoproj.io/instance": "shop"}, "Argo CD"),
    ):
        await kube.patch("deployment", "checkout", {"metadata": {"labels": label}})
        assert f"{manager} manages this object" in await desk.say("restart checkout")
