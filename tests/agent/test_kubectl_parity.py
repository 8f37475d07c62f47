"""Generated commands give the same object through kubehand as through the real kubectl."""

import asyncio
import json
import random
import shlex

import pytest

from agent.cluster.differences import differences
from agent.cluster.documents import parse_document
from agent.cluster.views import to_yaml, without_bookkeeping
from tests.support.programs import program
from tests.support.waiting import eventually

SEED = 20270107
TEXTS = [
    *(
        "fast",
        "",
        "two words",
        "a=b=c",
        "-x",
        "eu-",
        "true",
        "007",
        "1e3",
        "12e345",
        "$(REGION)/x",
        " padded ",
    ),
    *("echo `hostname` up", "欢迎“双11”大促", "“quoted”", "it's", "it’s", '{"a": [1, "b"]}', r"C:\temp\d+"),
    *(
        "one\ntwo \\\nthree",
        "a\tb",
        "😀",
        "１２３，！",
        "a\u200bb\xa0c",
        "[a.test](http://a.test)",
        "—dash.",
        "*",
    ),
]
YAML_STRINGS = [
    "2027-03-01T10:00:00Z",
    "2027-03-01",
    "2027-03-01 10:00:00",
    "1:30",
    "12e345",
    "=",
    "1.2.3",
    "_1",
]
YAML_INTEGERS = ["7", "017", "0o17", "0x1F", "1_0", "1e2", "+5", "09", "0b11", "12.0"]
IMAGES = [
    "busybox",
    "nginx:1.27",
    "lab.test/app:2.0",
    "lab.test:5000/a/b",
    f"lab.test/app@sha256:{'ab' * 32}",
]
VARIABLES = ["MODE", "REGION", "POD", "LAST", "NEW", "OTHER", "a.b-c"]
CONTAINERS = {
    "deployment/single": ["app"],
    "deployment/multiple": ["migrate", "mesh", "app", "metrics"],
    "statefulset/database": ["app", "metrics"],
    "daemonset/agent": ["migrate", "app"],
    "cronjob/nightly": ["app"],
}
ROLLING_TARGETS = list(CONTAINERS)[:4]


def build_workload(target):
    kind, name = target.split("/")
    env = [
        {"name": "MODE", "value": "safe"},
        {"name": "REGION", "value": "eu"},
        {"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
        {"name": "MODE", "value": "slow"},
        {"name": "LAST", "value": "$(REGION)"},
    ]
    fields = {
        "app": {"env": env, "resources": {"limits": {"memory": "1Gi"}, "requests": {"cpu": "1m"}}},
        "mesh": {"restartPolicy": "Always", "env": env[1:2]},
        "metrics": {"env": env[:3]},
    }
    # No scheduler or node matches, so no pod runs.
    pod = {"nodeSelector": {"unmatched": "true"}, "schedulerName": "none"}
    for container in CONTAINERS[target]:
        key = "initContainers" if container in ("migrate", "mesh") else "containers"
        pod.setdefault(key, []).append(
            {"name": container, "image": "lab.test/app:1.0"} | fields.get(container, {})
        )
    labels = {"app": name}
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    if kind == "cronjob":
        job = {"template": {"spec": pod | {"restartPolicy": "Never"}}}
        spec = {"schedule": "0 0 * * *", "suspend": True, "jobTemplate": {"spec": job}}
    kinds = {"statefulset": "StatefulSet", "daemonset": "DaemonSet", "cronjob": "CronJob"}
    return {
        "apiVersion": "batch/v1" if kind == "cronjob" else "apps/v1",
        "kind": kinds.get(kind, "Deployment"),
        "metadata": {"name": name},
        "spec": spec,
    }


class CommandGenerator:
    """Each `generate_*` method returns kubectl's arguments for one command."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def choose_subset(self, options):
        return self.random.sample(options, self.random.randint(1, min(3, len(options))))

    def format_flag(self, name, value):
        return self.random.choice([[f"{name}={value}"], [name, str(value)]])

    def format_target(self, target):
        kind, name = target.split("/")
        group = {"cronjob": "batch", "configmap": ""}.get(kind, "apps")
        kind = self.random.choice(
            [kind, f"{kind}s", *([f"{kind}.{group}", f"{kind}s.v1.{group}"] if group else [])]
        )
        return self.random.choice([[f"{kind}/{name}"], [kind, name]])

    def choose_containers(self, target):
        """A `-c` flag, which may be absent, and whether it includes the container `app`."""
        pattern = self.random.choice([None, "*", "ap*", *CONTAINERS[target]])
        return self.format_flag("-c", pattern) if pattern else [], pattern in (None, "*", "ap*", "app")

    def generate_set_image(self):
        target = self.random.choice(list(CONTAINERS))
        names = ["*"] if self.random.random() < 0.3 else self.choose_subset(CONTAINERS[target])
        pairs = [f"{name}={self.random.choice(IMAGES)}" for name in names]
        return ["set", "image", *self.format_target(target), *pairs]

    def generate_set_env(self):
        target = self.random.choice(list(CONTAINERS))
        flag, includes_app = self.choose_containers(target)
        edits = [
            f"{name}-"
            if includes_app and name in VARIABLES[:4] and self.random.random() < 0.3
            else f"{name}={self.random.choice(TEXTS)}"
            for name in self.choose_subset(VARIABLES)
        ]
        return ["set", "env", *self.format_target(target), *edits, *flag]

    def generate_set_resources(self):
        target = self.random.choice(list(CONTAINERS))
        amounts = {
            "--limits": {
                "cpu": ["2", "1.5", "1500m", "1e1"],
                "memory": ["2Gi", "1.5Gi", "3e9", "8589934592"],
            },
            "--requests": {"cpu": ["0.1", ".25", "50m"], "memory": ["64Mi", "100M", "1e6"]},
        }
        arguments = ["set", "resources", *self.format_target(target), *self.choose_containers(target)[0]]
        for flag in self.choose_subset(list(amounts)):
            names = self.choose_subset(["cpu", "memory"])
            pairs = [f"{name}={self.random.choice(amounts[flag][name])}" for name in names]
            arguments += self.format_flag(flag, ",".join(pairs))
        return arguments

    def generate_patch(self):
        text, scalar = self.random.choice(TEXTS), self.random.choice(YAML_STRINGS)
        container = {"name": "app", "image": "lab.test/app:3", "args": [text]}
        pod_patch = {"spec": {"template": {"spec": {"containers": [container]}}}}
        workload = self.random.choice(ROLLING_TARGETS)
        target, patch_type, body = self.random.choice(
            [
                ("configmap/settings", "strategic", {"data": {"new": text, "old": None}}),
                ("configmap/settings", "merge", {"metadata": {"annotations": {"note": text}}}),
                ("configmap/settings", "json", [{"op": "replace", "path": "/data/old", "value": text}]),
                ("configmap/settings", "strategic", f"data: {{new: {scalar} }}"),
                ("configmap/settings", "json", f"- op: add\n  path: /data/new\n  value: {scalar}"),
                (workload, "merge", f"spec: {{minReadySeconds: {self.random.choice(YAML_INTEGERS)}}}"),
                (workload, self.random.choice(["strategic", "merge"]), pod_patch),
            ]
        )
        if not isinstance(body, str):
            # kubectl reads a list as YAML, which has no surrogate pairs.
            escapes = isinstance(body, dict) and self.random.random() < 0.5
            body = json.dumps(body, ensure_ascii=escapes, indent=self.random.choice([None, 2, "\t"]))
        flags = [
            *self.format_flag("--type", patch_type),
            *self.format_flag(self.random.choice(["-p", "--patch"]), body),
        ]
        return ["patch", *self.format_target(target), *flags]

    def generate_scale(self, target):
        return [
            "scale",
            *self.format_target(target),
            *self.format_flag("--replicas", self.random.randrange(4)),
        ]

    def generate_rollout(self, target):
        verbs = ["restart", "undo", "undo", *(["pause", "resume"] if target.startswith("deployment") else [])]
        verb = self.random.choice(verbs)
        has_revision = verb == "undo" and self.random.random() < 0.5
        flag = self.format_flag("--to-revision", self.random.randrange(4)) if has_revision else []
        return ["rollout", verb, *self.format_target(target), *flag]


@pytest.fixture
def run_kubectl(kubeconfig, namespace, tmp_path):
    """An async function that returns kubectl's JSON output, or None if it fails."""
    prefix = [
        program("kubectl"),
        f"--kubeconfig={kubeconfig}",
        f"--cache-dir={tmp_path}/cache",
        "-n",
        namespace,
    ]

    async def run(*arguments, stdin=None):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
        process = await asyncio.create_subprocess_exec(*prefix, *arguments, **pipes)
        output, _ = await process.communicate(json.dumps(stdin).encode())
        if process.returncode:
            return None
        return json.loads(output) if output.startswith(b"{") else {}

    return run


@pytest.fixture
async def objects(run_kubectl):
    config_map = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "settings"},
        "data": {"old": "x"},
    }
    items = [*map(build_workload, CONTAINERS), config_map]
    assert (
        await run_kubectl("create", "-f-", stdin={"apiVersion": "v1", "kind": "List", "items": items}) == {}
    )


def normalize_object(obj):
    """`obj` without its status, its bookkeeping and the time of a restart."""
    if not obj:
        return None
    obj = without_bookkeeping({key: value for key, value in obj.items() if key != "status"})
    obj["metadata"].pop("creationTimestamp", None)
    annotations = obj.get("spec", {}).get("template", {}).get("metadata", {}).get("annotations", {})
    annotations |= dict.fromkeys(annotations.keys() & {"kubectl.kubernetes.io/restartedAt"}, "time")
    return obj


async def plan_command(desk, arguments):
    """kubehand's reply, and the object that approving it would write, if any."""
    desk.session = None
    reply = await desk.say(shlex.join(["kubectl", *arguments]))
    planned = desk.bot.app.changes.unseal(desk.changes[0])[0].after if desk.changes else None
    return reply, normalize_object(planned)


@pytest.mark.parametrize(
    ("verb", "command_count"), [("set_image", 35), ("set_env", 70), ("set_resources", 30), ("patch", 70)]
)
async def test_a_command_plans_the_object_of_a_server_dry_run(
    desk, objects, run_kubectl, verb, command_count
):
    generate = getattr(CommandGenerator(SEED), f"generate_{verb}")
    mismatches = []
    for _ in range(command_count):
        arguments = generate()
        (reply, planned), expected = await asyncio.gather(
            plan_command(desk, arguments), run_kubectl(*arguments, "--dry-run=server", "-o=json")
        )
        assert expected and planned, (arguments, reply)
        if unequal := differences(normalize_object(expected), planned):
            mismatches.append(f"{shlex.join(arguments)}: {unequal}")
    assert not mismatches, "\n".join(mismatches)


async def test_scale_and_rollout_plan_the_object_that_kubectl_writes(desk, kube, objects, run_kubectl):
    """kubectl runs without `--dry-run`, which these commands either lack or answer with the unchanged object."""

    async def get_observed_object(target):
        obj = await kube.get(*target.split("/"))
        assert obj["status"].get("observedGeneration") == obj["metadata"]["generation"]
        return obj

    generator, changed_count = CommandGenerator(SEED), 0
    for target in ROLLING_TARGETS:
        await eventually(lambda target=target: get_observed_object(target))
        await run_kubectl("set", "image", target, "app=lab.test/app:1.1")
    for index in range(45):
        is_scale = index % 3 == 0
        target = generator.random.choice(ROLLING_TARGETS[:3] if is_scale else ROLLING_TARGETS)
        arguments = generator.generate_scale(target) if is_scale else generator.generate_rollout(target)
        before = await eventually(lambda target=target: get_observed_object(target))
        reply, planned = await plan_command(desk, arguments)
        await run_kubectl(*arguments)
        after = await kube.get(*target.split("/"))
        is_changed = after["spec"] != before["spec"]
        changed_count += is_changed
        # kubectl's timestamp has no fraction, so a second restart within one second changes nothing.
        if is_changed or "restart" not in arguments or before["spec"].get("paused"):
            assert planned == (normalize_object(after) if is_changed else None), (arguments, reply)
    assert changed_count >= 20


async def test_yaml_is_read_and_printed_in_the_dialect_of_kubectl(run_kubectl):
    keywords = ["y", "N", "yes", "On", "off", "TRUE", "tRUE", "<<"]
    scalars = [
        *YAML_STRINGS,
        *YAML_INTEGERS,
        *keywords,
        ".5",
        "1.",
        "1.10",
        "-1E-3",
        "1e",
        "0x",
        "1__0",
        "0X1f",
    ]
    base = {"apiVersion": "example.test/v1", "kind": "Example", "metadata": {"name": "a"}}

    async def parse_with_kubectl(text):
        result = await run_kubectl(
            "patch", "--local", "-f-", "--type=merge", "-o=json", "-p", text, stdin=base
        )
        return {"data": result["data"]}

    unquoted = "data:\n" + "".join(f"- {scalar}\n" for scalar in scalars)
    assert json.dumps(parse_document(unquoted)) == json.dumps(await parse_with_kubectl(unquoted))
    strings = {
        "data": {text: text for text in [*scalars, *TEXTS, "~", "null", ".inf", ".NaN"] if text != "<<"}
    }
    assert await parse_with_kubectl(to_yaml(strings)) == parse_document(to_yaml(strings)) == strings
