"""Numbers and quantities that are out of range never leave the process.

No test here may use a cluster: a quantity with a long exponent would occupy its API server until a restart.
"""

import json
import shlex

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from agent.changes.model import Create, Patch
from agent.cluster.bounds import check_bounds
from agent.errors import UserError
from agent.tools.changing import propose
from bot.handlers.terminal.session import Session
from tests.support.bot import Bot
from tests.support.http import Portal
from tests.support.model import call

HUGE = "1e999999999"
CONTAINER = "/spec/template/spec/containers/0"


def build_container_patch(**fields):
    return {"spec": {"template": {"spec": {"containers": [{"name": "app", **fields}]}}}}


def build_limit_patch(value, resource="cpu"):
    return build_container_patch(resources={"limits": {resource: value}})


class RecordingServer:
    """Stands in for the API server: it records each request and rejects it."""

    def __init__(self):
        self.paths = []

    async def reject_request(self, request):
        self.paths.append(request.path)
        return web.Response(status=403, text="rejected by the recording server")


@pytest.fixture
async def recorder():
    recorder, application = RecordingServer(), web.Application()
    application.router.add_route("*", "/{path:.*}", recorder.reject_request)
    async with TestServer(application) as server:
        recorder.url = str(server.make_url(""))
        yield recorder


@pytest.fixture
async def bot(recorder, tmp_path):
    config = {
        "current-context": "test",
        "clusters": [{"name": "test", "cluster": {"server": recorder.url}}],
        "users": [{"name": "test", "user": {"token": "unused"}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
    }
    (tmp_path / "kubeconfig").write_text(json.dumps(config))
    bot = Bot(tmp_path, tmp_path / "kubeconfig")
    yield bot
    await bot.stop()


async def send_message(app, text):
    session = Session(app, "shop")
    outcome, _ = await session.ask(session.message(text))
    return "\n".join(card.plain() for card in outcome.cards)


async def test_a_command_is_rejected_before_any_request(bot, recorder):
    app = await bot.open()
    recorder.paths.clear()
    operations = [{"op": "add", "path": f"{CONTAINER}/resources/limits/cpu", "value": HUGE}]
    for command in (
        "scale checkout 99999999999999999999999",
        "kubectl scale deploy/checkout --replicas=4294967297",
        f"set resources checkout --limits cpu={HUGE}",
        "set resources checkout --requests memory=1e-999999999",
        "patch deploy/checkout -p 'spec: {replicas: 1e30}'",
        f"patch deploy/checkout -p 'spec: {{overhead: {{cpu: {HUGE}}}}}'",
        *(
            f"""patch deploy/checkout -p '{{"limits": {{"cpu": {n}}}}}'"""
            for n in (HUGE, "1e-999999999", "NaN")
        ),
        f"patch deploy/checkout --type merge -p {shlex.quote(json.dumps(build_limit_patch(HUGE)))}",
        f"patch deploy/checkout --type json -p {shlex.quote(json.dumps(operations))}",
    ):
        assert "out of range" in await send_message(app, command), command
        assert recorder.paths == [], command
    assert "rejected by the recording server" in await send_message(app, "scale checkout 3")


async def test_a_tool_call_by_the_model_is_rejected(bot, model):
    claim = {"spec": {"resources": {"requests": {"storage": HUGE}}}}
    bot.env |= model.env
    app = await bot.open()
    for tool_call in (
        call("scale", name="checkout", replicas=10**23),
        call("set_resources", name="checkout", resource="cpu_limit", value=HUGE),
        call("patch_deployment", name="checkout", patch=build_limit_patch(HUGE)),
        call("patch_deployment", name="checkout", patch=json.dumps(build_limit_patch(HUGE))),
        *(
            call("change_objects", edits=[{"action": action, "kind": "pvc", "name": "data", "body": claim}])
            for action in ("create", "patch")
        ),
    ):
        model.script(tool_call, "That is too much.")
        await send_message(app, "please give checkout much more of everything")
        # The server rejects every read, so this result shows that the tool made none.
        assert "out of range" in model.requests[-1]["messages"][-1]["content"], tool_call


async def test_the_http_api_rejects_it(bot):
    async with Portal() as portal:
        rule = {"users": [portal.asker], "namespaces": ["shop"], "approvers": [portal.approver]}
        bot.env |= portal.env
        bot.settings |= portal.settings | {"access": [rule]}
        await bot.start()
        portal.url = bot.url
        assert "out of range" in (await portal.query(f"set resources checkout cpu={HUGE}")).text


@pytest.mark.parametrize(("edit_type", "field"), [(Patch, "patch"), (Create, "manifest")])
async def test_an_edit_from_any_other_tool_is_rejected(edit_type, field):
    edit = edit_type(kind="deploy", name="checkout", namespace="shop", **{field: build_limit_patch(HUGE)})
    with pytest.raises(UserError, match="out of range"):
        await propose(None, [edit], "")


@pytest.mark.parametrize(
    "body",
    [
        *map(
            build_limit_patch, (HUGE, f" {HUGE}\n", "+.1E+0999999999", "e999999999", "0e999999999", "1e-100")
        ),
        *map(build_limit_patch, ("8Ei", "1e19", "9" * 30, "0." + "0" * 100 + "1", 2**63, float("inf"))),
        *(build_limit_patch(HUGE, resource) for resource in ("name", "image", "data", "env/0/value")),
        build_container_patch(env=[{"name": "A", "valueFrom": {"resourceFieldRef": {"divisor": HUGE}}}]),
        build_container_patch(ports=[{"containerPort": 2**32 + 80}]),
        {"spec": {"volumes": [{"name": "a", "emptyDir": {"sizeLimit": "1e100"}}]}},
        {"spec": {"metrics": [{"external": {"target": {"value": "1e100"}}}]}},
        {"spec": {"hard": {"pods": HUGE}}},
        {"spec": {"fieldOfAFutureRelease": HUGE}},
        {"spec": {"replicas": -(2**31) - 1}},
        [{"op": "replace", "path": f"{CONTAINER}/resources", "value": {"requests": {"cpu": HUGE}}}],
    ],
)
def test_a_value_out_of_range_is_rejected_in_any_field(body):
    with pytest.raises(UserError, match="out of range"):
        check_bounds(body)


@pytest.mark.parametrize(
    "body",
    [
        *map(build_limit_patch, ("7Ei", "1e18", "1e-9", "250m", 2**33, 0.5, None, "not a quantity")),
        build_container_patch(env=[{"name": "COMMIT", "value": HUGE}], args=[HUGE], image="e1234567"),
        build_container_patch(securityContext={"runAsUser": 2**31}),
        {"data": {"commit": HUGE, "divisor": HUGE}, "metadata": {"labels": {"commit": HUGE}}},
        {"spec": {"replicas": 2**31 - 1, "build": "12e3456"}},
        [{"op": "add", "path": f"{CONTAINER}/env/-", "value": {"name": "COMMIT", "value": HUGE}}],
        [{"op": "add", "path": "/spec/retentionMilliseconds", "value": 2**40}],
    ],
)
def test_text_and_values_in_range_are_accepted(body):
    assert check_bounds(body) is None
