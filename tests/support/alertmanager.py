"""A real Alertmanager on loopback, with clustering off, that sends everything to one webhook."""

import asyncio
import json
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta

import aiohttp

from tests.support.bot import free_port
from tests.support.programs import program
from tests.support.waiting import eventually


class Alertmanager:
    def __init__(self, url):
        self.url = url

    async def fire(self, labels, **annotations):
        """As Prometheus would."""
        await self._send(labels, annotations, timedelta(hours=1))

    async def resolve(self, labels):
        await self._send(labels, {}, timedelta())

    async def ready(self):
        try:
            async with aiohttp.request("GET", f"{self.url}/-/ready") as response:
                return response.status == 200
        except aiohttp.ClientError:
            return False

    async def _send(self, labels, annotations, lasts):
        alert = {
            "labels": labels,
            "annotations": annotations,
            "endsAt": (datetime.now(UTC) + lasts).isoformat(),
        }
        async with aiohttp.request("POST", f"{self.url}/api/v2/alerts", json=[alert]) as response:
            assert response.status == 200, await response.text()


@asynccontextmanager
async def alertmanager(folder, webhook, token):
    hook = {"url": webhook, "send_resolved": True, "http_config": {"authorization": {"credentials": token}}}
    config = {
        "route": {"receiver": "bot", "group_by": ["alertname"], "group_wait": "0s", "group_interval": "1s"},
        "receivers": [{"name": "bot", "webhook_configs": [hook]}],
    }
    folder.mkdir()
    (folder / "config.yaml").write_text(json.dumps(config))
    address = f"127.0.0.1:{free_port()}"
    with (folder / "log").open("wb") as log:
        process = await asyncio.create_subprocess_exec(
            program("alertmanager"),
            f"--config.file={folder / 'config.yaml'}",
            f"--storage.path={folder}",
            f"--web.listen-address={address}",
            "--cluster.listen-address=",
            stdout=log,
            stderr=log,
        )
    try:
        server = Alertmanager(f"http://{address}")
        await eventually(server.ready)
        yield server
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()
