"""A loopback server that keeps the datasets, experiments and scores that the real LangSmith client sends."""

import uuid
from collections import defaultdict
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import TestServer

KEY = "stand-in"
_STAMPS = dict.fromkeys(("created_at", "modified_at", "start_time"), "2030-01-01T00:00:00Z")


@asynccontextmanager
async def langsmith_datasets():
    """Gives the variables that point at it, and what it was sent, by collection."""
    stored = defaultdict(list)

    async def handle(request):
        collection = request.path.split("/")[1]
        if collection == "info":
            return web.json_response({"version": "0.12.0"})
        if request.headers.get("x-api-key") != KEY:
            return web.json_response({"detail": "Invalid token"}, status=401)
        if request.method == "GET":
            return web.json_response(stored[collection][int(request.query.get("offset", 0)) :])
        body = await request.json()
        defaults = {"id": str(uuid.uuid4()), "tenant_id": str(uuid.uuid4()), **_STAMPS}
        added = [
            defaults | {key: value for key, value in one.items() if value is not None}
            for one in (body if isinstance(body, list) else [body])
        ]
        stored[collection] += added
        return web.json_response(added if isinstance(body, list) else added[0])

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", handle)
    async with TestServer(app) as server:
        yield {"LANGSMITH_ENDPOINT": f"http://127.0.0.1:{server.port}", "LANGSMITH_API_KEY": KEY}, stored
