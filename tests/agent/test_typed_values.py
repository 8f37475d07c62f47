"""What a command says is what reaches the cluster, and what it shows is what the cluster holds."""

import re

import pytest

from agent.cluster.objects import dig
from tests.support.model import call
from tests.support.waiting import eventually


async def approve_command(desk, text):
    assert "Approval needed" in await desk.say(text)
    await desk.session.type("approve")


async def get_pod_spec(kube, name):
    return (await kube.get("deployment", name))["spec"]["template"]["spec"]


async def create_config_map(kube, name, **data):
    await kube.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data})


async def wait_for_log(kube, name, text):
    async def has_text():
        pods = await kube.list("pods", {"app": name})
        return pods and text in await kube.logs(pods[0]["metadata"]["name"])

    await eventually(has_text)


async def test_set_env_replaces_every_entry_of_a_name(desk, kube):
    await kube.deploy("pricing", replicas=0, wait=False)
    env = [
        {"name": "MODE", "value": "safe"},
        {"name": "REGION", "value": "eu"},
        {"name": "MODE", "value": "slow"},
    ]
    await kube.patch(
        "deployment", "pricing", [{"op": "add", "path": "/spec/template/spec/containers/0/env", "value": env}]
    )

    await approve_command(desk, "set env pricing 'CMD=echo `hostname` up' MSG=欢迎“双11”大促 MODE=fast")

    written = (await get_pod_spec(kube, "pricing"))["containers"][0]["env"]
    assert [(variable["name"], variable["value"]) for variable in written] == [
        ("MODE", "fast"),
        ("REGION", "eu"),
        ("CMD", "echo `hostname` up"),
        ("MSG", "欢迎“双11”大促"),
    ]


async def test_a_star_includes_init_containers(desk, kube):
    await kube.deploy("orders", replicas=0, wait=False)
    init = {"initContainers": [{"name": "migrate", "image": "lab.test/app:1.0"}]}
    await kube.patch("deployment", "orders", {"spec": {"template": {"spec": init}}})
    assert "cannot be combined" in await desk.say("set image orders *=a:1 migrate=b:1")

    await approve_command(desk, "kubectl set image deploy/orders *=lab.test/app:2.0")

    spec = await get_pod_spec(kube, "orders")
    assert [spec[key][0]["image"] for key in ("initContainers", "containers")] == ["lab.test/app:2.0"] * 2
    # Without `kubectl` or `-c`, only the main container changes.
    assert "migrate" not in await desk.say("set env orders A=1")


async def test_a_bare_word_is_an_image_in_a_pair_and_a_version_is_always_a_tag(desk, kube):
    await kube.deploy("tools", replicas=0, wait=False)
    for argument, image in {
        "tools=busybox": "busybox",
        "tools=k6": "k6",
        "tools=v2": "lab.test/app:v2",
        "tools=:canary": "lab.test/app:canary",
        "1.1": "lab.test/app:1.1",
        "canary": "lab.test/app:canary",
    }.items():
        assert re.search(rf"(?m)^\+\s+image: {image}$", await desk.say(f"set image tools {argument}")), (
            argument
        )


@pytest.mark.parametrize("tag", ["1.1", "v2"])
async def test_a_tag_from_the_model_remains_a_tag(desk, kube, tag):
    await kube.deploy("tools", replicas=0, wait=False)
    desk.use_model(call("set_image", name="tools", image=tag, container="tools"))
    assert f"image: lab.test/app:{tag}" in await desk.say(f"please update tools to {tag}")


async def test_the_text_of_a_patch_reaches_the_object(desk, kube):
    await create_config_map(kube, "sale", until="never")
    await approve_command(desk, "patch cm/sale -p 'data: {until: 2027-03-01T10:00:00Z}'")
    assert dig(await kube.get("cm", "sale"), "data", "until") == "2027-03-01T10:00:00Z"

    operations = '[\n\t{"op": "add", "path": "/data/icon", "value": "\\ud83d\\ude00"}\n]'
    await approve_command(desk, f"patch cm/sale --type json -p '{operations}'")
    assert dig(await kube.get("cm", "sale"), "data", "icon") == "😀"

    for body in ('{"data": {"a": "\\ud83d"}}', "data: !!set {a}", "data: " + "[" * 200 + "]" * 200):
        assert "Bad arguments" in await desk.say(f"patch cm/sale -p '{body}'")


async def test_a_string_that_would_read_as_another_type_is_quoted(desk, kube):
    await create_config_map(kube, "build", rate="1e3", confirm="y", mode="0o17", word="plain")
    lines = (await desk.say("get cm build")).replace("  ", "").splitlines()
    assert {"rate: '1e3'", "confirm: 'y'", "mode: '0o17'", "word: plain"} <= set(lines)


async def test_a_kind_may_name_its_version(desk, kube):
    await kube.deploy("mailer", replicas=0, wait=False)
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "mailer"}
    spec = {"maxReplicas": 2, "scaleTargetRef": target, "targetCPUUtilizationPercentage": 50}
    await kube.apply(
        {
            "apiVersion": "autoscaling/v1",
            "kind": "HorizontalPodAutoscaler",
            "metadata": {"name": "auto"},
            "spec": spec,
        }
    )
    for command, expected in {
        "kubectl get deployments.v1.apps": "mailer",
        "get configmaps.v1.": "kube-root-ca.crt",
        "get hpa.v1.autoscaling auto": "targetCPUUtilizationPercentage: 50",
        "get hpa auto": "averageUtilization: 50",
        "get deployments.v9.apps": "no kind",
        "get secrets.v1.": "never reads or changes Secrets",
        "patch hpa.v1.autoscaling/auto -p 'spec: {maxReplicas: 3}'": "patched as `autoscaling/v2`",
    }.items():
        assert expected in await desk.say(command), command


async def test_a_paused_deployment_is_not_restarted_or_rolled_back(desk, kube):
    await kube.deploy("mailer", replicas=0, wait=False)
    await kube.patch("deployment", "mailer", {"spec": {"paused": True}})
    for command in ("restart mailer", "rollback mailer"):
        assert "rollout resume deployment/mailer" in await desk.say(command) and not desk.changes


@pytest.mark.journey
async def test_a_switch_set_to_false_is_off(desk, kube):
    await kube.deploy("clock", script="echo tick one; sleep 3600")
    await wait_for_log(kube, "clock", "tick one")
    assert "tick one" in await desk.say("kubectl logs deploy/clock --previous=false")


@pytest.mark.e2e
async def test_the_end_of_a_progress_bar_line_is_diagnosed_and_searched(desk, kube):
    script = (
        r"printf '\033[38:5:196mINFO\033[0m loading\n'; i=0; while [ $i -lt 900 ]; do "
        r"printf '\r%d/900 [#########       ] 12.5it/s eta 00:12' $i; i=$((i+1)); done; "
        'echo "FATAL shard $((3+4)) has a bad checksum"; exit 1'
    )
    await kube.deploy("loader", script=script, wait=False)

    async def is_diagnosed():
        assert "shard 7 has a bad checksum" in await desk.say("diagnose loader")
        assert "shard 7" in await desk.say("logs loader --grep checksum")
        return await desk.say("logs loader --grep loading")

    assert "1: INFO loading" in await eventually(is_diagnosed)


async def test_a_runbook_table_is_quoted_with_its_columns_and_lines(desk):
    desk.use_runbook("# Unrelated\n")
    (desk.bot.folder / "runbooks" / "mailer.html").write_text(
        "<h1>Drain the mailer queue</h1><table><tr><th>Team</th><th>Step</th><th>Command</th></tr>"
        '<tr><td rowspan="2">Mail</td><td>Announce</td><td>none</td></tr><tr><td>Drain</td>'
        "<td><pre>kubectl scale deploy/mailer --replicas=0\nkubectl get pods</pre></td></tr></table>"
    )
    reply = await desk.say("docs drain the mailer queue")
    assert "| Mail | Drain | `kubectl scale deploy/mailer --replicas=0 ⏎ kubectl get pods` |" in reply
