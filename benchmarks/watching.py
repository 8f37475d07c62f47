"""What watching costs a serving process, and what a flood of failures does to a question.

Runs against the cluster named by KUBEHAND_TEST_KUBECONFIG, on Linux: `python -m benchmarks.watching
[PODS] [WORKLOADS]`. The pods name a scheduler that does not exist, so they cost the node nothing. That is
also the operator's worst case: it keeps nothing of a ready pod, and times each of these as a suspect.
"""

import asyncio
import os
import statistics
import sys
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path

from tests.lab.admin import Kube
from tests.operator.on_call import OnCall
from tests.support.slack import SlackServer
from tests.support.team import team_on
from tests.support.waiting import eventually

IDLE_SECONDS = 30
QUESTIONS = 25
UNSCHEDULED = {"schedulerName": "nobody"}


@asynccontextmanager
async def new_team(kube: Kube, kubeconfig: Path):
    with tempfile.TemporaryDirectory(prefix="kubehand-bench-") as folder:
        async with SlackServer() as slack, team_on(slack, kube, kubeconfig, None, folder) as team:
            yield team


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


async def at_rest(kube: Kube, kubeconfig: Path, *, watching: bool) -> tuple[float, float]:
    """The peak memory in MB, and the idle CPU in per cent of a core."""
    async with new_team(kube, kubeconfig) as team:
        team.rule["watch"] = watching
        team.bot.settings["incidents"] = {"graceSeconds": 3600}
        await team.start(own_process=True)
        pid = team.bot.process.pid

        async def has_settled():
            before = cpu_seconds(pid)
            await asyncio.sleep(3)
            return cpu_seconds(pid) - before < 0.2

        await eventually(has_settled, timeout=300)
        before = cpu_seconds(pid)
        await asyncio.sleep(IDLE_SECONDS)
        return peak_megabytes(pid), 100 * (cpu_seconds(pid) - before) / IDLE_SECONDS


async def watching(admin: Kube, kubeconfig: Path, pods: int) -> list[tuple[str, float, str]]:
    kube = admin.at(await admin.new_namespace("bench"))
    spec = UNSCHEDULED | {"containers": [{"name": "app", "image": "lab.test/app:1.0"}]}
    pod = {"apiVersion": "v1", "kind": "Pod", "spec": spec}
    lanes = [[pod | {"metadata": {"name": f"idle-{n}"}} for n in range(lane, pods, 8)] for lane in range(8)]
    await asyncio.gather(*map(kube.apply, lanes))
    plain_memory, plain_cpu = await at_rest(kube, kubeconfig, watching=False)
    memory, cpu = await at_rest(kube, kubeconfig, watching=True)
    return [
        (f"watching {pods:,} pods, added peak memory", memory - plain_memory, "MB"),
        (f"watching {pods:,} pods, added idle CPU", cpu - plain_cpu, "% of a core"),
        (f"watching {pods:,} pods, idle CPU of the whole process", cpu, "% of a core"),
    ]


async def answer_milliseconds(team, going_on=lambda: True) -> float:
    """The median, from the message to its answer. Each has its own channel, and so its own rate limit."""
    times = []
    while len(times) < QUESTIONS and going_on():
        sent = await team.chat.say("diagnose deployment/app-0", channel=team.chat.add_channel())
        await team.sees(sent.thread, "schedulerName")
        moments = [moment.at for moment in team.chat.timeline if moment.thread == sent.thread]
        times.append(1000 * (moments[-1] - moments[0]))
        await asyncio.sleep(0.3)
    return statistics.median(times)


async def flood(admin: Kube, kubeconfig: Path, workloads: int) -> list[tuple[str, float, str]]:
    kube = admin.at(await admin.new_namespace("bench"))
    async with new_team(kube, kubeconfig) as team:
        on_call = OnCall(team)
        team.rule["channels"].append("*")
        on_call.settings["graceSeconds"] = 30
        for number in range(workloads):
            await on_call.stuck(f"app-{number}", pod=UNSCHEDULED)

        async def all_have_pods():
            return len(await kube.list("pods")) == workloads

        await eventually(all_have_pods, timeout=300)
        await team.start(own_process=True)
        calm = await answer_milliseconds(team)
        await on_call.card("Incident:")
        began, whole = time.monotonic(), f"{workloads - 5} of {workloads - 5} still failing"
        busy = await answer_milliseconds(team, lambda: not on_call.cards(whole))
        await on_call.card(whole, timeout=600)
        seconds = time.monotonic() - began
        after = await answer_milliseconds(team)
        messages = sum(shown.channel == team.chat.channel for shown in team.chat.shown())
        return [
            (f"{workloads} failures, messages posted", messages, "messages"),
            (f"{workloads} failures, until the digest has them all", seconds, "s"),
            ("a diagnosis asked for before the flood", calm, "ms"),
            ("a diagnosis asked for during the flood", busy, "ms"),
            ("a diagnosis asked for after the flood", after, "ms"),
        ]


async def measure(pods: int = 5000, workloads: int = 200) -> list[tuple[str, float, str]]:
    kubeconfig = Path(os.environ["KUBEHAND_TEST_KUBECONFIG"])
    async with Kube.connect(kubeconfig) as admin:
        results = await flood(admin, kubeconfig, workloads) if workloads else []
        return results + (await watching(admin, kubeconfig, pods) if pods else [])


if __name__ == "__main__":
    for name, value, unit in asyncio.run(measure(*map(int, sys.argv[1:3]))):
        print(f"{name}: {value:.1f} {unit}")
