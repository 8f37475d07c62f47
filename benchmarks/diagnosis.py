"""How long a diagnosis takes, and `status` over many pods beside kubectl.

Runs against the cluster named by KUBEHAND_TEST_KUBECONFIG, which needs real pods:
`python -m benchmarks.diagnosis [PODS]`. The many pods name a scheduler that does not exist, so they
cost the node nothing.
"""

import asyncio
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from agent.cluster.client import Cluster
from agent.cluster.connection import connect
from agent.cluster.kinds import Kinds
from agent.cluster.scope import Scope
from agent.diagnosis.engine import diagnose
from agent.diagnosis.status import survey
from tests.incidents.staging import load, stage
from tests.lab.admin import Kube
from tests.support.programs import program

RUNS = 7
# A crash after a rollout, a Service, a dependency and a healthy workload. Then the 50,000-line log.
USUAL = ("01", "13", "21", "24")
NOISY = "18"


async def timed(action) -> tuple[float, float]:
    """Median milliseconds of wall time and of this process's CPU, after one run to warm up."""
    await action()
    runs = []
    for _ in range(RUNS):
        wall, cpu = time.perf_counter(), time.process_time()
        await action()
        runs.append((time.perf_counter() - wall, time.process_time() - cpu))
    wall, cpu = (1000 * statistics.median(column) for column in zip(*runs, strict=True))
    return wall, cpu


async def diagnoses(kubeconfig: Path, cluster: Cluster) -> list[tuple[str, float, str]]:
    incidents = [incident for number in (*USUAL, NOISY) for incident in load(f"{number}-*.yaml")]

    async def ask(incident):
        scoped = cluster.within(Scope(namespaces=(incident.namespace,)))
        report = await diagnose(scoped, await scoped.get(*incident.target.split("/"), incident.namespace))
        assert report.healthy == incident.healthy and not report.unseen, report

    async with stage(kubeconfig, program("kubectl")) as staging:
        await asyncio.gather(*map(staging.settle, incidents))
        *usual, noisy = [await timed(lambda incident=incident: ask(incident)) for incident in incidents]
    return [
        ("diagnosis, slowest of four incidents", max(wall for wall, _ in usual), "ms"),
        ("diagnosis, most CPU of four incidents", max(cpu for _, cpu in usual), "ms"),
        ("diagnosis with a 50,000-line log", noisy[0], "ms"),
    ]


async def status(kubeconfig: Path, cluster: Cluster, pods: int) -> list[tuple[str, float, str]]:
    async with Kube.connect(kubeconfig) as admin:
        kube = admin.at(await admin.new_namespace("bench"))
        spec = {"schedulerName": "nobody", "containers": [{"name": "app", "image": "lab.test/app:1.0"}]}
        pod = {"apiVersion": "v1", "kind": "Pod", "spec": spec}
        lanes = [
            [pod | {"metadata": {"name": f"idle-{n}"}} for n in range(lane, pods, 8)] for lane in range(8)
        ]
        await asyncio.gather(*map(kube.apply, lanes))
        command = [
            program("kubectl"),
            "--kubeconfig",
            kubeconfig,
            "-n",
            kube.namespace,
            "get",
            "pods",
            "-ojson",
        ]
        scoped = cluster.within(Scope(namespaces=(kube.namespace,)))

        async def ours():
            assert not (await survey(scoped)).unseen

        async def theirs():
            subprocess.run(command, stdout=subprocess.DEVNULL, check=True)

        own, kubectl = (await timed(ours))[0], (await timed(theirs))[0]
    return [
        (f"status over {pods:,} pods", own, "ms"),
        (f"kubectl get pods -o json over {pods:,} pods", kubectl, "ms"),
        ("status as a share of kubectl's time", 100 * own / kubectl, "%"),
    ]


async def measure(pods: int = 5000) -> list[tuple[str, float, str]]:
    kubeconfig = Path(os.environ["KUBEHAND_TEST_KUBECONFIG"])
    async with connect(str(kubeconfig)) as connection:
        cluster = Cluster(connection, Kinds(connection), Scope(namespaces=()))
        return [*await diagnoses(kubeconfig, cluster), *await status(kubeconfig, cluster, pods)]


if __name__ == "__main__":
    for name, value, unit in asyncio.run(measure(*map(int, sys.argv[1:2]))):
        print(f"{name}: {value:.1f} {unit}")
