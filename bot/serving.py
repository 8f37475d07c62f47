"""The long-running process: chat connections, the HTTP server, periodic work, and a clean end."""

import asyncio
import gc
import signal
import socket
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from importlib.metadata import version

import sqlalchemy as sa
import structlog
import uvicorn
from fastapi import FastAPI, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from agent.background import Background, every
from agent.errors import UserError
from bot.app import App, open_app
from bot.retention import prune
from bot.settings import Settings

DRAIN_SECONDS = 20
_SWEEP_SECONDS = 1
# Well inside a sweep, so that a holder has stopped by the time another replica takes its lost lock.
_LOCK_CHECK_SECONDS = 0.2
log = structlog.get_logger()


async def serve(settings: Settings) -> None:
    """Until SIGTERM or SIGINT."""
    if not (settings.slack.enabled or settings.feishu.enabled or settings.config.api.tokens):
        raise UserError(
            "There is nothing to serve. Set SLACK_BOT_TOKEN and SLACK_APP_TOKEN, FEISHU_APP_ID, or api.tokens."
        )
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    loop.add_signal_handler(signal.SIGTERM, stop.set)
    async with open_app(settings, chat=True) as app, running(app):
        loop.add_signal_handler(signal.SIGINT, stop.set)  # Until here, Ctrl-C interrupts the start.
        gc.freeze()  # What start-up made stays for good, and need not be scanned again.
        log.info("ready", platforms=list(app.platforms), model=settings.has_model and settings.model.name)
        await stop.wait()
        log.info("draining")


@asynccontextmanager
async def running(app: App) -> AsyncIterator[None]:
    """Parts stop in reverse order: first no new events, then the running turns, then the rest."""
    config, periodic, watchdog = app.settings.config, Background(), Background()
    web, stopping_at = _web(app), time.monotonic()

    def time_left() -> float:
        """HTTP requests, turns and jobs end one after another, and share one deadline."""
        return stopping_at + DRAIN_SECONDS - time.monotonic()

    async with AsyncExitStack() as stack:
        stack.push_async_callback(watchdog.stop)
        watchdog.start(every(_LOCK_CHECK_SECONDS, app.database.locks.check))
        stack.push_async_callback(app.changes.background.idle, 2)
        stack.push_async_callback(lambda: app.delivery.background.idle(time_left()))
        stack.push_async_callback(lambda: app.delivery.inbox.close(time_left()))
        if config.api.tokens:
            from bot.handlers.http.api import install

            install(web, app)
        if any(rule.watch for rule in config.access) or app.settings.env.kubehand_alertmanager_token:
            from bot.operator.service import open_operator

            await stack.enter_async_context(open_operator(app, web))
        for platform in app.platforms.values():
            await stack.enter_async_context(platform.listening(app.delivery.receive))
            if routes := platform.routes():
                web.include_router(routes, include_in_schema=False)
        await stack.enter_async_context(_http_server(web, app.settings))
        stack.push_async_callback(periodic.stop)
        for work in (app.delivery.inbox.sweep, app.changes.reconcile):
            periodic.start(every(_SWEEP_SECONDS, work))
        periodic.start(every(_SWEEP_SECONDS, lambda: app.changes.start_follow_ups(periodic)))
        periodic.start(every(config.retention.prune_seconds, lambda: prune(app)))
        periodic.start(every(_SWEEP_SECONDS, app.knowledge.keep_in_sync))  # A lost lock ends it.
        yield
        stopping_at = time.monotonic()


def _web(app: App) -> FastAPI:
    documented = bool(app.settings.config.api.tokens)
    web = FastAPI(
        title="kubehand",
        version=version("kubehand"),
        openapi_url="/openapi.json" if documented else None,
        redoc_url=None,
    )

    @web.get("/healthz", include_in_schema=False)
    async def alive() -> dict[str, bool]:
        return {"ok": True}

    @web.get("/readyz", include_in_schema=False)
    async def ready() -> Response:
        probes = {name: platform.connected() for name, platform in app.platforms.items()}
        waits = (asyncio.wait_for(probe, 3) for probe in (app.database.rows(sa.select(1)), *probes.values()))
        results = await asyncio.gather(*waits, return_exceptions=True)
        parts = {
            name: bool(r) and not isinstance(r, BaseException)
            for name, r in zip(["database", *probes], results, strict=True)
        }
        return JSONResponse(parts, 200 if all(parts.values()) else 503)

    @web.get("/metrics", include_in_schema=False)
    async def metrics() -> Response:
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    return web


@asynccontextmanager
async def _http_server(web: FastAPI, settings: Settings) -> AsyncIterator[None]:
    host, port = settings.env.kubehand_host, settings.env.kubehand_port
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise UserError(f"Cannot listen on {host}:{port}: {error.strerror}. Set KUBEHAND_PORT.") from error
    options = uvicorn.Config(
        web,
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=DRAIN_SECONDS,
    )
    server = uvicorn.Server(options)
    server.capture_signals = nullcontext  # type: ignore[method-assign, assignment]
    task = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        web.state.draining = True
        server.should_exit = True
        await task
