from datetime import UTC, datetime

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from agent.cluster.client import Cluster
from agent.cluster.connection import connect
from agent.cluster.events import count_of, last_seen
from agent.cluster.kinds import Kinds
from agent.cluster.logs.reader import read_log
from agent.cluster.objects import name_of
from agent.cluster.scope import Scope
from agent.errors import UserError
from agent.i18n import speaking
from agent.origin import Origin
from agent.redaction import MASK
from agent.tools.observe import events, logs, top
from agent.turn import Turn
from tests.redaction.test_text import SECRET
from tests.support.waiting import eventually

NOISE = "; ".join(f"echo INFO served order {n}" for n in range(40))


def turn_on(cluster):
    origin = Origin(platform="test", channel="c", user="u")
    return Turn("1", origin, "", cluster, None, None, namespace=cluster.scope.namespaces[0])


@pytest.fixture
def turn(cluster):
    return turn_on(cluster)


async def written(kube, app, last_line, pods=1):
    async def check():
        names = [name_of(pod) for pod in await kube.list("pods", {"app": app})]
        return len(names) == pods and all([last_line in await kube.logs(name) for name in names]) and names

    return await eventually(check)


@pytest.mark.journey
async def test_the_logs_of_a_workload(kube, cluster, turn):
    await kube.apply(
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "env"}, "data": {"API_TOKEN": SECRET}}
    )
    script = f"{NOISE}; echo ERROR refused $API_TOKEN; echo done; sleep 3600"
    await kube.deploy("cart", replicas=2, script=script, envFrom=[{"configMapRef": {"name": "env"}}])
    pod, _ = await written(kube, "cart", "done", pods=2)

    result = await logs.run(turn, "cart", since="1h30m")
    listing, file = result.artifacts
    assert listing.text == f"80× INFO served order 0\n2× ERROR refused {MASK}\n2× done"
    assert "Pods read: 2 of 2" in listing.note and "Lines read: 84" in listing.note
    assert file.content.count(b"INFO served order 39\n") == 2
    assert SECRET not in repr(result)

    (listing,) = (await logs.run(turn, f"pod/{pod}", grep="error", context=1)).artifacts
    assert listing.text == f"40- INFO served order 39\n41: ERROR refused {MASK}\n42- done"
    assert "Matching: 0." in (await logs.run(turn, "cart", grep=SECRET[:6])).text
    assert "previous terminated container" in (await logs.run(turn, pod, previous=True)).text
    with speaking("zh"):
        assert "已读取 84 行" in (await logs.run(turn, "cart")).text
    with pytest.raises(UserError, match="There are: cart"):
        await logs.run(turn, "cart", container="proxy")

    stopped = await read_log(cluster, kube.namespace, pod, "cart", most_bytes=100)
    assert (stopped.complete, stopped.tail[-1]) == (False, "done")
    assert "stopped early" in stopped.render(500)


@pytest.mark.journey
async def test_a_crashing_pod_comes_first_and_its_events_are_found(kube, turn):
    await kube.deploy("cart-db", script="sleep 3600", wait=False)
    await kube.deploy("cart", script="echo fine; sleep 3600")
    crash = {"name": "cart", "command": ["sh", "-c", "echo /data: permission denied; exit 1"]}
    probe = {"readinessProbe": {"tcpSocket": {"port": 9}}}
    await kube.patch("Deployment", "cart", {"spec": {"template": {"spec": {"containers": [crash | probe]}}}})

    async def both_are_shown():
        text = (await logs.run(turn, "deploy/cart")).artifacts[0].text
        assert text == "/data: permission denied\nfine"
        return "BackOff" in (await events.run(turn, "cart")).text

    await eventually(both_are_shown)
    shown = (await events.run(turn, "cart")).text
    assert "deployment/cart " in shown and "replicaset/cart-" in shown
    assert "cart-db" not in shown
    assert "pod/cart-db-" in (await events.run(turn, "cart-db")).text


async def test_what_cannot_be_shown_is_explained(kube, cluster, turn):
    assert "No events" in (await events.run(turn)).text
    await kube.deploy("idle", replicas=0, wait=False)
    with pytest.raises(UserError, match="has no pods"):
        await logs.run(turn, "idle")
    with pytest.raises(UserError, match="not a length of time"):
        await logs.run(turn, "idle", since="10 parsecs")
    with pytest.raises(UserError, match="has no metrics"):
        await top.run(turn, "idle")
    for observe in (logs, events, top):
        with pytest.raises(UserError, match="not open"):
            await observe.run(turn, "idle", "kube-system")
    assert "not found" in (await read_log(cluster, kube.namespace, "gone", "app")).unavailable


async def test_events_are_counted_and_redacted(kube, turn):
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    for pod in ("web-abc-1", "web-abc-2"):
        about = {"kind": "Pod", "name": pod, "namespace": kube.namespace}
        event = {"apiVersion": "v1", "kind": "Event", "metadata": {"name": pod}, "involvedObject": about}
        said = {"type": "Warning", "reason": "Unhealthy", "message": f"GET /?token={SECRET} failed"}
        await kube.apply(event | said | {"count": 3, "lastTimestamp": now})
    _, row = (await events.run(turn)).artifacts[0].text.split("\n")
    assert row.split()[4:] == ["+1", "6", "GET", f"/?token={MASK}", "failed"]


def test_a_scheduler_event_has_a_time_and_a_count():
    event = {"lastTimestamp": None, "eventTime": "2027-01-02T10:00:00.123456Z"}
    assert (last_seen(event), count_of(event)) == ("2027-01-02T10:00:00Z", 1)
    event["series"] = {"count": 4, "lastObservedTime": "2027-01-02T10:05:00.000001Z"}
    assert (last_seen(event), count_of(event)) == ("2027-01-02T10:05:00Z", 4)


@pytest.fixture
async def stand_in(tmp_path):
    """An API server with what the test clusters lack: metrics, and a kubelet that has lost a log."""

    def discovery(group, version, kind):
        pods = {"resource": "pods", "scope": "Namespaced", "responseKind": {"kind": kind}}
        return {
            "items": [{"metadata": {"name": group}, "versions": [{"version": version, "resources": [pods]}]}]
        }

    def pod(name, resources):
        return {"metadata": {"name": name}, "spec": {"containers": [{"name": "app", "resources": resources}]}}

    def sample(name, cpu, memory):
        return {
            "metadata": {"name": name},
            "containers": [{"name": "app", "usage": {"cpu": cpu, "memory": memory}}],
        }

    bounded = {"requests": {"cpu": "100m", "memory": "64Mi"}, "limits": {"memory": "128Mi"}}
    answers = {
        "/api": discovery("", "v1", "Pod"),
        "/apis": discovery("metrics.k8s.io", "v1beta1", "PodMetrics"),
        "/api/v1/namespaces/shop/pods": {"items": [pod("free", {}), pod("tight", bounded), pod("new", {})]},
        "/apis/metrics.k8s.io/v1beta1/namespaces/shop/pods": {
            "items": [sample("free", "2", "1Gi"), sample("tight", "50000000n", "122880Ki")]
        },
    }

    async def answer(request):
        if request.path.endswith("/log"):
            return web.Response(text="unable to retrieve container logs for containerd://0a1b")
        return web.json_response(answers[request.path])

    app = web.Application()
    app.router.add_get("/{path:.*}", answer)
    async with TestServer(app, host="127.0.0.1") as server:
        (tmp_path / "config").write_text(
            f"{{current-context: c, clusters: [{{name: c, cluster: {{server: '{server.make_url('')}'}}}}],"
            " users: [{name: u, user: {}}], contexts: [{name: c, context: {cluster: c, user: u}}]}"
        )
        async with connect(str(tmp_path / "config")) as connection:
            yield Cluster(connection, Kinds(connection), Scope(namespaces=("shop",)))


async def test_top_puts_the_nearest_to_its_limit_first(stand_in):
    _, *rows = (await top.run(turn_on(stand_in))).artifacts[0].text.split("\n")
    assert [" ".join(row.split()) for row in rows] == [
        "tight 50m 100m (50%) - 120Mi 64Mi (188%) 128Mi (94%)",
        "free 2000m - - 1024Mi - -",
    ]


async def test_the_kubelets_excuse_is_not_taken_for_a_log(stand_in):
    digest = await read_log(stand_in, "shop", "tight", "app", previous=True)
    assert digest.unavailable.startswith("unable to retrieve")
    assert (digest.lines_read, digest.problems) == (0, [])


@pytest.mark.e2e
async def test_one_fatal_line_among_50000(kube, turn):
    lines = 'if (i == 31207) print "FATAL journal stopped"; else print "INFO replayed entry seq=" i'
    await kube.deploy(
        "ledger", script=f"awk 'BEGIN {{ for (i = 1; i <= 50000; i++) {{ {lines} }} }}'; sleep 3600"
    )
    await written(kube, "ledger", "seq=50000")
    listing = (await logs.run(turn, "ledger")).artifacts[0]
    assert listing.text.startswith("49,999× INFO replayed entry seq=1\nFATAL journal stopped\n")
    assert "Lines read: 50,000" in listing.note
