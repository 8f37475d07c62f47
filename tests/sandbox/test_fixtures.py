"""The administrator that other tests lean on."""

import base64

import pytest
import yaml
from aiohttp import web
from aiohttp.test_utils import TestServer

from bot.sandbox.api import FAILURES, ApiError
from bot.sandbox.credentials import Credentials
from tests.lab.admin import Kube
from tests.support.waiting import eventually

pytestmark = pytest.mark.journey


async def test_a_limited_kubeconfig_has_its_role_and_nothing_more(kube):
    limited = await kube.kubeconfig_for([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]}])
    async with Kube.connect(limited) as reader:
        assert await reader.at(kube.namespace).get("cm", "kube-root-ca.crt")
        with pytest.raises(ApiError, match="403"):
            await reader.at(kube.namespace).list("pods")


async def test_a_deployment_rolls_out_scales_and_goes(kube):
    await kube.deploy("web", env={"REGION": "eu-1"})
    await kube.patch("Deployment", "web", {"spec": {"replicas": 2}})
    await kube.rolled_out("web")
    assert len({pod["status"]["podIP"] for pod in await kube.list("Pod", "app=web")}) == 2

    await kube.delete("deployment", "web")

    async def gone():
        return not await kube.list("Pod")

    await eventually(gone)
    assert await kube.get("Deployment", "web") is None


async def test_a_kubeconfig_may_hold_a_client_certificate_as_kinds_does(tmp_path):
    credentials = Credentials.create(tmp_path)

    async def version(request):
        return web.json_response({"major": "1"})

    app = web.Application()
    app.router.add_get("/version", version)
    server = TestServer(app)
    await server.start_server(ssl=credentials.node_tls())
    path = tmp_path / "kubeconfig"
    credentials.write_kubeconfig(path, str(server.make_url("")))
    config = yaml.safe_load(path.read_text())
    key = base64.b64encode(credentials.key.read_bytes()).decode()
    config["users"][0]["user"] = {"client-certificate": "tls.crt", "client-key-data": key}

    async with Kube.connect(path) as stranger:
        with pytest.raises(FAILURES):
            await stranger.api.find("/version")
    path.write_text(yaml.safe_dump(config))
    async with Kube.connect(path) as admin:
        assert await admin.api.find("/version") == {"major": "1"}
    await server.close()
