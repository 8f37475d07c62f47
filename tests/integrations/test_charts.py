"""Charts in the thread, from a real Prometheus."""

import asyncio
import math
import os
import sys
from io import BytesIO

import pytest
from PIL import Image

from agent.metrics.chart import Chart, Mark, Panel
from agent.metrics.config import PrometheusSettings
from agent.metrics.prometheus import open_prometheus
from agent.metrics.series import Period, Series
from agent.metrics.workload import panels_of
from tests.support.bot import ROOT
from tests.support.model import call
from tests.support.prometheus import Past, prometheus_with
from tests.support.team import change_id
from tests.support.waiting import eventually

PERIOD = Period(1_800_000_000, 1_800_003_600, 60)


def chart(name="web", values=(1, 2, 3), marks=()):
    series = Series({}, [(PERIOD.start + 60 * index, value) for index, value in enumerate(values)])
    return Chart(name, PERIOD, [Panel("", {name: series})], list(marks))


async def picture_in(team, thread):
    (upload,) = await eventually(lambda: [shown for shown in team.chat.shown(thread) if shown.file])
    return Image.open(BytesIO(upload.file))


async def test_metrics_draws_a_workloads_own_pods_and_the_model_gets_figures(team, tmp_path):
    here, elsewhere = team.kube.namespace, await team.kube.new_namespace()
    await team.kube.deploy("checkout", replicas=0, wait=False)
    await team.kube.at(elsewhere).deploy("billing", replicas=0, wait=False)
    (replica_set,) = await eventually(lambda: team.kube.list("replicasets"))
    prefix = replica_set["metadata"]["name"]
    past = Past()
    # Of its five restarts, three came before the last hour.
    old = {"cores": 0.1, "mebibytes": 200, "limit": 256, "restarts": lambda ago: 3 if ago > 40 else 5}
    past.container(here, f"{prefix}-bbbbb", "app", **old, end=20)
    past.container(here, f"{prefix}-ccccc", "app", cores=0.25, mebibytes=100, limit=256, restarts=1, start=20)
    other = {"cores": 7, "mebibytes": 900, "limit": 1000, "restarts": lambda ago: 100 - int(ago)}
    past.container(here, "checkout-db-ddddd", "app", **other)
    past.container(elsewhere, f"{prefix}-fffff", "app", **other | {"mebibytes": 777})
    team.bot.settings["access"].append(
        team.rule | {"channels": [team.chat.other_channel], "namespaces": [elsewhere]}
    )

    with prometheus_with(past, tmp_path) as url:
        team.bot.settings["prometheus"] = {"url": url}
        await team.start(with_model=True)
        reply = await team.asks("metrics checkout", "RESTARTS")

        assert ["app", "250m/250m", "100Mi/200Mi", "256Mi", "3"] in map(
            str.split, reply.text.replace("`", "").splitlines()
        )
        assert (await picture_in(team, reply.thread)).format == "PNG"
        assert team.model.requests == []
        assert all(ok for _, ok, _, _ in await team.bot.app.prometheus.checks())

        ours = await team.approves(await team.proposes("set env checkout MODE=slow"), "Applied")
        theirs = await team.proposes("set env billing MODE=fast", channel=team.chat.other_channel)
        await team.approves(theirs, "Applied")
        waiting = await team.proposes("scale checkout 3")
        query = 'sum by (pod) (container_memory_working_set_bytes{container="app"}) / 2^20'
        team.model.script(
            [call("query_metrics", promql=query, since="1h"), call("query_metrics", promql=query)], "Steady."
        )
        reply = await team.asks("how has memory been?", "Steady.")

    over_time, now = (message["content"] for message in team.model.requests[-1]["messages"][-2:])
    assert "pod=checkout-db-ddddd" in over_time and "fffff" not in over_time + now
    assert [f"pod={prefix}-ccccc", "100"] in map(str.split, now.splitlines())
    assert change_id(ours) in over_time
    assert change_id(theirs) not in over_time and change_id(waiting) not in over_time
    assert (await picture_in(team, reply.thread)).width <= 900


async def test_each_kind_of_workload_finds_its_pods_and_no_others(kube, cluster, tmp_path):
    long = await kube.deploy("web-" + "x" * 50, wait=False)
    (pod,) = await eventually(lambda: kube.list("pods"))
    pods = {"Deployment": pod["metadata"]["name"], "StatefulSet": "web-0", "DaemonSet": "web-db-x2x4z"}
    pods |= {"Job": "web-job-3-x2x4z", "CronJob": "web-29000000-x2x4z", "Pod": "web.0"}
    names = {"DaemonSet": "web-db", "Job": "web-job", "Pod": "web.0"}
    past = Past()
    for kind, name in pods.items():
        past.container(kube.namespace, name, kind, cores=1, mebibytes=1, limit=2, start=2)

    with prometheus_with(past, tmp_path) as url:
        async with open_prometheus(PrometheusSettings(url=url), "") as prometheus:
            for kind in pods:
                metadata = {"name": names.get(kind, "web"), "namespace": kube.namespace, "uid": kind}
                workload = {"kind": kind, "metadata": metadata, "spec": {"completionMode": "Indexed"}}
                workload = long if kind == "Deployment" else workload
                panels = await panels_of(prometheus, cluster, workload, Period.last(600))
                assert [list(panel.lines) for panel in panels] == [[kind]] * 3


async def test_a_change_is_drawn_where_it_happened():
    early, late = [await chart(marks=[Mark(PERIOD.start + at, "")]).png() for at in (600, 630)]
    assert early != late


async def test_a_credential_leaves_no_trace_in_the_pixels():
    first, second = [await chart(f"password={secret}").png() for secret in ("Zx81-horse", "Qw77-staple")]
    assert first == second


@pytest.mark.filterwarnings("error")
async def test_any_label_and_any_value_can_be_drawn():
    awkward = chart("_$\\frac{$ 中文\x00\u202e" + "x" * 500, values=(math.nan, math.inf, -5, math.nan))
    for drawn in (awkward, chart(values=(math.nan,))):
        assert Image.open(BytesIO(await drawn.png())).height < 1000


async def test_drawing_is_imported_late_and_needs_no_home_folder(tmp_path):
    script = (
        "import asyncio, sys, agent.tools.metrics\n"
        "from agent.metrics.chart import Chart, Period\n"
        "assert 'matplotlib' not in sys.modules\n"
        "print(asyncio.run(Chart('x', Period.last(60), [], []).png())[1:4].decode())"
    )
    env = {"HOME": os.devnull, "TMPDIR": str(tmp_path)}
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-c", script, env=env, cwd=ROOT, stdout=asyncio.subprocess.PIPE
    )
    assert (await process.communicate())[0] == b"PNG\n"
