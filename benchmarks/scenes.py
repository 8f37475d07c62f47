"""What the bots are asked about, and the scripted model that both of them talk to.

The script has one rule for both: it answers as soon as a tool result shows the fault, and until then
takes the next step that a competent person would. So the number of calls is earned by what the tools
show. It is a best case for each bot, and says nothing about a real model's answers.
"""

import asyncio
import re
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from bot.evaluation.case import load
from bot.evaluation.staging import open_stage
from tests.evaluation.models import self_rag
from tests.lab.admin import Kube
from tests.support.model import call

INCIDENTS = Path(__file__).parents[1] / "tests" / "incidents"
# For each incident, what must be seen before its cause can be told.
TELLTALES = {
    "01": "connection string is empty",
    "02": "ImagePull|1.11.* not found",
    "03": "OOMKilled",
    "04": "8081.*refused",
    "18": "is above the maximum of 64",
    "19": "NumberFormatException",
}
SOLVED, STUCK = "That is the cause.", "I cannot tell."
ANSWER = f"**The last rollout broke it.** {'The evidence is in the pod and its log. ' * 8}{SOLVED}"
HEALTHY, NEW_IMAGE = "webshop", "lab.test/app:1.1"
CHANGE = f"please move {HEALTHY} to {NEW_IMAGE}"
RUNBOOK_QUESTION = "which team owns payments and who is its backup"
RUNBOOK_ANSWER = "team-money owns it"
CROWD = 100


@dataclass(frozen=True)
class Scene:
    label: str
    namespace: str
    name: str
    question: str
    telltale: str


@asynccontextmanager
async def staged(kubeconfig, numbers, crowded=()):
    """A scene for each incident, then one for each of `crowded` among 400 other objects.

    The first also has a healthy Deployment to change.
    """
    async with open_stage(kubeconfig) as stage, Kube.connect(kubeconfig) as admin, AsyncExitStack() as stack:

        async def set_up(number, crowd):
            (case,) = load(list(INCIDENTS.glob(f"{number}-*.yaml")))
            namespace = await stack.enter_async_context(stage.staged(case))
            if crowd:
                await _fill(admin.at(namespace))
            label = case.name[3:].replace("-", " ") + (f" among {4 * CROWD} objects" if crowd else "")
            return Scene(label, namespace, case.target.partition("/")[2], case.question, TELLTALES[number])

        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(set_up(number, False)) for number in numbers]
            tasks += [group.create_task(set_up(number, True)) for number in crowded]
        scenes = [task.result() for task in tasks]
        await admin.at(scenes[0].namespace).deploy(HEALTHY)
        yield scenes


async def _fill(kube):
    """Deployments with no pods, and their ReplicaSets, Services and ConfigMaps."""
    for number in range(CROWD):
        name = f"tenant-{number}"
        head = {"apiVersion": "v1", "metadata": {"name": name}}
        service = {"clusterIP": "None", "selector": {"app": name}, "ports": [{"port": 80}]}
        await kube.deploy(name, replicas=0, wait=False)
        await kube.apply([head | {"kind": "Service", "spec": service}, head | {"kind": "ConfigMap"}])


def script(scenes):
    """The model's reply to any request. Both bots say in their request which namespace is meant."""

    def reply(request):
        messages = request["messages"]
        if "tools" not in request:
            is_a_grade = messages[0]["content"].endswith("yes or no.")
            return "yes" if is_a_grade else self_rag(request, f"{RUNBOOK_ANSWER} [1].")
        asked = next(message["content"] for message in messages if message["role"] == "user")
        if RUNBOOK_QUESTION in asked:
            return call("search_knowledge", question=asked)
        scene = next(one for one in scenes if one.namespace in messages[0]["content"] + asked)
        seen = "\n".join(message["content"] for message in messages if message["role"] == "tool")
        if CHANGE in asked:
            container = {"name": HEALTHY, "image": NEW_IMAGE}
            patch = {"spec": {"template": {"spec": {"containers": [container]}}}}
            return call("patch_deployment", name=HEALTHY, namespace=scene.namespace, patch=patch)
        if re.search(scene.telltale, seen):
            return ANSWER
        is_textbook = any(tool["function"]["name"] == "list_pods" for tool in request["tools"])
        steps = _textbook_steps(scene, seen) if is_textbook else _kubehand_steps(scene)
        taken = sum(message["role"] == "assistant" for message in messages)
        return steps[taken] if taken < len(steps) else f"{STUCK} {scene.telltale} is not in: {seen[:2000]}"

    return reply


def _kubehand_steps(scene):
    return [call(tool, name=scene.name) for tool in ("diagnose", "logs", "events")]


def _textbook_steps(scene, seen):
    where = {"namespace": scene.namespace}
    overview = [
        call("get_deployment", name=scene.name, **where),
        call("list_pods", label_selector=f"app={scene.name}", **where),
    ]
    pod = re.search(rf"name: ({scene.name}-\w+-\w+)", seen)
    if not pod:
        return [overview]
    return [overview, [call("get_logs", pod=pod[1], **where), call("list_events", name=pod[1], **where)]]
