"""Queries against a real Prometheus: they keep their meaning, their namespaces and their bounds."""

import asyncio

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as LoopbackServer

from agent.cluster.scope import Scope
from agent.errors import UserError
from agent.metrics.config import PrometheusSettings
from agent.metrics.prometheus import open_prometheus
from agent.metrics.series import Period
from tests.support.bot import free_port
from tests.support.prometheus import Past, prometheus_with

NAMESPACES = ["team-a", "team-b", "team", "teams", "my-team-a", "vault", "t-1"]
TEAMS = Scope(namespaces=("team-*",))
EVERYTHING = Scope(namespaces=("*",))
AWKWARD = 'a"b\\c} or {\n中'


@pytest.fixture(scope="module")
def urls(tmp_path_factory):
    """One Prometheus with everybody's series, and one with only those of `team-*`."""
    whole, theirs = Past(), Past()
    theirs.now = whole.now
    for number, namespace in enumerate(NAMESPACES, 1):
        for past in (whole, theirs) if TEAMS.allows(namespace) else (whole,):
            past.add("jobs", 10**number, namespace=namespace, cluster="eu", note=AWKWARD)
            past.add("hits_total", lambda ago, n=number: (70 - ago) * 60 * n, namespace=namespace, pod="web")
    whole.add("jobs", 0.5, node="worker")
    whole.add(
        "leaky", 1, namespace="vault", url="https://admin:Zx81-correct-horse@db/x", password="Qw77-staple"
    )
    for number in range(501):
        whole.add("wide", 1, start=1, end=-1, namespace="vault", number=str(number))
    with (
        prometheus_with(whole, tmp_path_factory.mktemp("whole")) as first,
        prometheus_with(theirs, tmp_path_factory.mktemp("theirs")) as second,
    ):
        yield first, second, whole.now


async def ask(url, query, scope=TEAMS, period=None, token="", **settings):
    async with open_prometheus(PrometheusSettings(url=url, **settings), token) as prometheus:
        return await prometheus.query(query, scope, period)


QUERIES = r"""
jobs
{__name__=~"j.+"}
count({__name__=~".+"})
jobs{namespace=~".*"}
jobs{namespace=~"team-a|vault"}
jobs{namespace!="team-a"}
jobs{namespace!~"team.*"}
jobs{node="worker"}
jobs # {namespace="team-a"}
jobs{note="a\"b\\c} or {\n中"}
jobs{note=~'a"b\\\\c[^x]*'}
jobs{note!=`x"} or jobs{a="`}
jobs{note="\x61\u0022b\\c} or {\n中"}
sum(jobs) / scalar(sum(jobs offset 10m))
sum without (note) (jobs)
sum by () (jobs)
topk(scalar(count(jobs)) - 1, jobs)
quantile(0.5, jobs)
count_values("value", jobs)
absent(jobs{node="worker"})
absent_over_time(leaky[5m])
label_replace(jobs, "namespace", "team-$1", "namespace", "(.*)")
rate(hits_total[5m] offset 1m30s)
max_over_time(sum(rate(hits_total[2m]))[20m:1m] offset 5m)
count_over_time(jobs[10m:])
count_over_time(jobs[60s500ms])
hits_total @ end() - hits_total @ start()
jobs * on (namespace) group_left (pod) hits_total
hits_total / ignoring (pod, cluster, note) group_right () jobs
hits_total * ignoring () group_left () hits_total
jobs > bool 50
jobs unless on () leaky
jobs and jobs or leaky
-jobs ^ 2 - (1 - -2) % 5 * 1e-7
vector(2 ^ -1 ^ 2 + -2 ^ 2 + (-2) ^ 2 - -3 ^ 2 * 2)
clamp(jobs, -Inf, +Inf) atan2 0x10
jobs * NaN
""".strip().splitlines()


@pytest.mark.parametrize("query", QUERIES)
async def test_a_query_gives_what_it_would_if_no_other_series_existed(urls, query):
    whole, theirs, now = urls
    period = Period(now - 600, now, 300)
    form = {"query": query, "start": period.start, "end": period.end, "step": period.step}
    async with aiohttp.request("POST", f"{theirs}/api/v1/query_range", data=form) as response:
        expected = (await response.json())["data"]["result"]

    found = await ask(whole, query, period=period)

    assert [(one.labels, [repr(value) for _, value in one.points]) for one in found] == [
        (one["metric"], [repr(float(value)) for _, value in one["values"]]) for one in expected
    ]


@pytest.mark.parametrize(
    "patterns",
    [
        "team",
        "team-*",
        "team?",
        "*-a",
        "t*-[!a]",
        "team-[a-b] vault",
        "**",
        "team.a",
        "t-[0-9]",
        "team|vault",
        "[",
        "",
    ],
)
async def test_patterns_mean_what_they_mean_for_the_cluster(urls, patterns):
    scope = Scope(namespaces=tuple(patterns.split()))

    found = await ask(urls[0], "jobs", scope)

    assert {one.labels.get("namespace") for one in found} == set(filter(scope.allows, NAMESPACES))


async def test_series_of_no_namespace_need_the_whole_cluster(urls):
    (found,) = await ask(urls[0], 'jobs{node="worker"}', EVERYTHING)
    assert found.points[0][1] == 0.5


async def test_the_settings_choose_the_cluster_and_the_label(urls):
    assert len(await ask(urls[0], "jobs", labels={"cluster": "eu"})) == 2
    assert await ask(urls[0], 'jobs{cluster="eu"}', EVERYTHING, labels={"cluster": "us"}) == []
    assert await ask(urls[0], "jobs", namespace_label="tenant") == []


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ('jobs{namespace="vault"}', "may not read metrics of `vault`"),
        ('jobs{a="1" or b="2"}', "cannot be used"),
        ("info(jobs)", "`info` cannot be used"),
        ("jobs + fill(0) jobs", "`fill` cannot be used"),
        ("jobs @ 1600000000", "cannot be used"),
        ("jobs offset -1h", "cannot be used"),
        ("sum(jobs", "not valid PromQL"),
        ("", "not valid PromQL"),
        ("rate(jobs[32d])", "at most 31 days"),
        ("rate(jobs[16d] offset 16d)", "at most 31 days"),
        ("max_over_time(rate(jobs[11d])[11d:1h] offset 11d)", "at most 31 days"),
        ("max_over_time(vector(1)[1y:1d])", "at most 31 days"),
        ("max_over_time(jobs[1d:1s])", "too many points"),
        ("max_over_time(max_over_time(jobs[1m:1s])[20d:1h])", "too many points"),
        ("x" * 2001, "at most 2000 characters"),
        ("(" * 999 + "x" + ")" * 999, "50 levels"),
        ("-" * 1999 + "x", "50 levels"),
        ("+".join("x" * 31), "30 selectors"),
        ("label_join(" * 6 + "x" + ',"a","","a","a")' * 6, "repeat a label"),
        ("label_replace(" * 4 + "x" + ',"a",("$1$1$1"),"a","(.*)")' * 4, "repeat a label"),
    ],
    ids=lambda text: text[:30],
)
async def test_a_query_past_a_limit_is_refused_before_it_is_sent(query, said):
    with pytest.raises(UserError, match=said):
        await ask(f"http://127.0.0.1:{free_port()}", query)


async def test_the_period_counts_towards_the_reach_and_has_few_points(urls):
    with pytest.raises(UserError, match="at most 31 days"):
        await ask(urls[0], "rate(jobs[2d])", period=Period.last(30 * 86400))
    (found,) = await ask(urls[0], "vector(1)", period=Period.last(30 * 86400))
    assert len(found.points) == 241


async def test_too_many_series_are_refused(urls):
    with pytest.raises(UserError, match="over 500 series"):
        await ask(urls[0], "wide", EVERYTHING)


async def test_labels_are_redacted(urls):
    found = await ask(urls[0], "leaky", EVERYTHING)
    assert "@db/x" in str(found) and "Zx81" not in str(found) and "Qw77" not in str(found)


async def test_an_error_of_prometheus_is_passed_on(urls):
    with pytest.raises(UserError, match=r"refused the query.*many-to-many"):
        await ask(urls[0], "jobs + on () jobs")


@pytest.mark.parametrize(
    ("fault", "said"), [("endless", "4 MB"), ("slow", "did not answer within"), ("login", "HTTP 302")]
)
async def test_a_server_that_misbehaves_gives_a_clear_error(fault, said):
    seen = []

    async def answer(request):
        seen.append((request.headers["Authorization"], request.headers["X-Scope-OrgID"]))
        if fault == "login":
            raise web.HTTPFound("/api/v1/query")
        response = web.StreamResponse()
        await response.prepare(request)
        while True:
            await response.write(b" " * (1 if fault == "slow" else 500_000))
            await asyncio.sleep(0.01)

    app = web.Application()
    app.router.add_route("*", "/api/v1/query", answer)
    async with LoopbackServer(app) as server:
        with pytest.raises(UserError, match=said):
            seconds = 1 if fault == "slow" else 30
            await ask(str(server.make_url("/")), "up", token="key", tenant="eu", timeout_seconds=seconds)
    assert seen == [("Bearer key", "eu")]


async def test_doctor_names_what_is_missing(urls):
    async with open_prometheus(PrometheusSettings(url=urls[0]), "") as prometheus:
        reached, cadvisor, state = await prometheus.checks()
    assert reached[1] and not cadvisor[1] and "kube-state-metrics" in state[3]
    async with open_prometheus(PrometheusSettings(url=f"http://127.0.0.1:{free_port()}"), "") as prometheus:
        ((_, ok, detail, _),) = await prometheus.checks()
    assert not ok and "Cannot reach" in detail
