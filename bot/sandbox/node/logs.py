"""The kubelet's `containerLogs` endpoint, which the API server calls for `kubectl logs`."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta

from aiohttp import web

from bot.sandbox.credentials import LOOPBACK
from bot.sandbox.node.container import Container
from bot.sandbox.node.shell import Shell

Finder = Callable[[str, str, str], Container | None]
Line = tuple[datetime, str]

_PULL_STATES = {
    "ErrImagePull": "image can't be pulled",
    "ImagePullBackOff": "trying and failing to pull image",
}


@asynccontextmanager
async def log_server(find: Finder, tls: ssl.SSLContext) -> AsyncIterator[int]:
    """Serve on a free port, which is yielded."""

    async def logs(request: web.Request) -> web.StreamResponse:
        namespace, pod, name = (request.match_info[key] for key in ("namespace", "pod", "container"))
        container = find(namespace, pod, name)
        shell = _chosen_run(container, pod, name, previous=request.query.get("previous") == "true")
        response = web.StreamResponse(headers={"Content-Type": "text/plain"})
        with suppress(ConnectionError):
            await response.prepare(request)
            lines = list(shell.log)
            limit = int(request.query["limitBytes"]) if "limitBytes" in request.query else None
            await response.write(_render(_selected(lines, request.query), request.query)[:limit])
            while "follow" in request.query and container and _is_running(container, shell):
                await asyncio.sleep(0.2)
                seen = lines[-1][0] if lines else datetime.fromtimestamp(0, UTC)
                lines = list(shell.log)
                await response.write(_render([line for line in lines if line[0] > seen], request.query))
        return response

    app = web.Application()
    app.router.add_get("/containerLogs/{namespace}/{pod}/{container}", logs)
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, LOOPBACK, 0, ssl_context=tls).start()
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()


def _is_running(container: Container, shell: Shell) -> bool:
    return "running" in container.state and container.shells[-1] is shell


def _chosen_run(container: Container | None, pod: str, name: str, *, previous: bool) -> Shell:
    subject = f'container "{name}" in pod "{pod}"'
    if container is None:
        raise web.HTTPBadRequest(text=f"{subject} is waiting to start: ContainerCreating")
    if previous:
        if not container.last_state:
            raise web.HTTPBadRequest(text=f"previous terminated {subject} not found")
        # While it waits to restart, the latest run is also the previous one.
        return container.shells[-1 if "waiting" in container.state else 0]
    if not container.shells:
        reason = container.state["waiting"]["reason"]
        raise web.HTTPBadRequest(text=f"{subject} is waiting to start: {_PULL_STATES.get(reason, reason)}")
    return container.shells[-1]


def _selected(lines: list[Line], query: Mapping[str, str]) -> list[Line]:
    if "tailLines" in query:
        lines = lines[max(len(lines) - int(query["tailLines"]), 0) :]
    if "sinceSeconds" in query:
        now, age = datetime.now(UTC), int(query["sinceSeconds"])
        return [line for line in lines if (now - line[0]) / timedelta(seconds=1) <= age]
    if "sinceTime" in query:
        since = datetime.fromisoformat(query["sinceTime"])
        return [line for line in lines if line[0] >= since]
    return lines


def _render(lines: list[Line], query: Mapping[str, str]) -> bytes:
    stamp = "%Y-%m-%dT%H:%M:%S.%f000Z " if query.get("timestamps") == "true" else ""
    return "".join(f"{moment.strftime(stamp)}{text}\n" for moment, text in lines).encode()
