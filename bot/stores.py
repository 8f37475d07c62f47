"""The parts that need no cluster and no agent, for commands such as `kb` that should start without them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from agent.knowledge.service import Knowledge, open_knowledge
from agent.storage.database import Database, open_database
from bot.settings import Settings


@asynccontextmanager
async def open_stores(settings: Settings) -> AsyncIterator[tuple[Database, Knowledge]]:
    env = settings.env
    async with (
        open_database(settings.home, env.kubehand_database_url.get_secret_value()) as database,
        open_knowledge(
            settings.config.knowledge,
            database,
            settings.home,
            qdrant_url=env.qdrant_url,
            qdrant_api_key=env.qdrant_api_key.get_secret_value() or None,
            tavily_api_key=env.tavily_api_key.get_secret_value() or None,
            tavily_url=env.tavily_api_url,
            openai_api_key=env.openai_api_key.get_secret_value() or None,
            openai_base_url=env.openai_base_url,
            censored=settings.model.censored,
        ) as knowledge,
    ):
        yield database, knowledge
