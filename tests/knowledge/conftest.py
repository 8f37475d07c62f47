import zlib
from contextlib import AsyncExitStack
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server

from agent.knowledge.config import KnowledgeSettings
from agent.knowledge.service import open_knowledge
from agent.llm.config import ModelSettings
from agent.llm.models import open_models
from agent.storage.database import open_database
from tests.support.tavily import KEY, TavilyServer


@pytest.fixture(autouse=True)
def model_cache(monkeypatch, request):
    """One download of the embedder serves every test, and later runs."""
    monkeypatch.setenv("FASTEMBED_CACHE_PATH", str(request.config.rootpath / ".pytest_cache" / "embedders"))


@pytest.fixture
async def opened(tmp_path):
    """Opens the knowledge base as one more process would. Unless told otherwise, it has no embedder."""
    async with AsyncExitStack() as stack:
        home = tmp_path / "home"
        database = await stack.enter_async_context(open_database(home))

        async def open_(services=None, **settings):
            given = KnowledgeSettings(**{"embedder": {"provider": "none"}} | settings)
            return await stack.enter_async_context(open_knowledge(given, database, home, **services or {}))

        yield open_


@pytest.fixture
def docs(tmp_path):
    folder = tmp_path / "docs"
    folder.mkdir()
    return folder


@pytest.fixture
def write(docs):
    def write_(name, content) -> Path:
        path = docs / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_


@pytest.fixture
async def models(model):
    async with open_models(ModelSettings(name="scripted", retries=0), "stand-in", model.url) as models:
        yield models


@pytest.fixture
async def tavily():
    async with TavilyServer() as server:
        server.services = {"tavily_api_key": KEY, "tavily_url": server.url}
        yield server


@pytest.fixture
async def endpoint():
    """An embeddings endpoint whose vectors count words, and whose models are named after their size."""

    async def embed(request):
        body = await request.json()
        server.texts += body["input"]
        if body["model"] == "broken":
            return web.json_response({"error": {"message": "no such model"}}, status=404)
        size = int(body["model"])
        places = [[zlib.crc32(word.encode()) % size for word in text.split()] for text in body["input"]]
        data = [
            {"index": n, "embedding": [row.count(i) for i in range(size)]} for n, row in enumerate(places)
        ]
        return web.json_response({"data": data})

    app = web.Application()
    app.router.add_post("/v1/embeddings", embed)
    async with Server(app) as server:
        server.texts = []
        server.model = lambda name: {"provider": "openai", "model": name, "url": str(server.make_url("/v1"))}
        yield server
