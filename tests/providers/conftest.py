from contextlib import AsyncExitStack

import pytest

from agent.llm.config import ModelSettings
from agent.llm.models import open_models
from tests.providers.chat_servers import DeepSeekServer, GeminiServer, KimiServer, MistralServer
from tests.providers.raw_server import RawServer
from tests.providers.responses_server import ResponsesServer


@pytest.fixture(params=[ResponsesServer, GeminiServer, DeepSeekServer, KimiServer, MistralServer])
async def provider(request):
    async with request.param() as server:
        yield server


@pytest.fixture(params=[True, False], ids=["streamed", "not streamed"])
def stream(request):
    return request.param


@pytest.fixture
async def server():
    async with RawServer() as server:
        yield server


@pytest.fixture
async def connect_models():
    async with AsyncExitStack() as stack:

        async def connect(url, **settings):
            model_settings = ModelSettings(**{"name": "team-model", "retries": 0} | settings)
            return await stack.enter_async_context(
                open_models(model_settings, "primary-key", url, "fallback-key")
            )

        yield connect
