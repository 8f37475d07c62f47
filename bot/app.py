"""The one place where the parts are built and wired. An optional part is imported only when it is on."""

import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING, Any

from langgraph.checkpoint.base import BaseCheckpointSaver

from agent.changes.service import Changes
from agent.cluster.client import Cluster
from agent.cluster.connection import connect
from agent.cluster.identity import ClusterIdentity
from agent.cluster.kinds import Kinds
from agent.cluster.scope import Scope
from agent.errors import UserError
from agent.graph import Agent
from agent.knowledge.service import Knowledge
from agent.llm.budget import Spending
from agent.llm.models import Models, open_models
from agent.llm.tool_support import ToolSupport
from agent.storage.checkpoints import open_checkpointer
from agent.storage.database import Database
from agent.storage.sealing import Seal, stored_key
from bot.access import Access
from bot.change_notifier import ChangeNotifier
from bot.conversation import Conversation
from bot.decisions import Decisions
from bot.delivery import Delivery
from bot.outbox import Outbox
from bot.platform import Platform
from bot.settings import Settings
from bot.stores import open_stores
from bot.telemetry import metrics
from bot.telemetry.tracing import configure_tracing, flush_traces

if TYPE_CHECKING:
    from agent.mcp.servers import Servers
    from agent.metrics.prometheus import Prometheus


class App:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        checkpointer: BaseCheckpointSaver[Any],
        knowledge: Knowledge,
        cluster: Cluster,
        platforms: dict[str, Platform],
    ) -> None:
        config = settings.config
        self.settings = settings
        self.database = database
        self.checkpointer = checkpointer
        self.knowledge = knowledge
        self.cluster = cluster
        """Sees no namespace. Each use narrows or widens it with `within`."""
        self.platforms = platforms
        self.prometheus: Prometheus | None = None
        self.mcp: Servers | None = None
        self.models: Models | None = None
        self.spending = Spending(database, settings.model, config.budget)
        # An approved workload in the bot's own namespace could mount its tokens.
        protected_namespaces = (
            *config.changes.protected_namespaces,
            *cluster.connection.context.pod_namespaces,
        )
        self.changes = Changes(
            cluster,
            ClusterIdentity(cluster.connection, config.cluster_name),
            database,
            checkpointer,
            _seal(settings),
            config.changes.model_copy(update={"protected_namespaces": protected_namespaces}),
            knowledge.remember_incident,
            metrics.count_change_transition,
        )
        self.agent = Agent(checkpointer, settings.model, ToolSupport(settings.home))
        self.access = Access(config.access, config.impersonation, platforms, config.language)
        self.outbox = Outbox(database, platforms)
        self.conversation = Conversation(self)
        self.decisions = Decisions(self)
        self.delivery = Delivery(self)
        self.changes.show = ChangeNotifier(self.outbox, self.delivery.inbox, self.access).show_change


@asynccontextmanager
async def open_app(settings: Settings, *, chat: bool = False, model: bool = True) -> AsyncIterator[App]:
    """With `chat`, the configured chat platforms are built too, though not yet listening.

    Without `model`, `App.models` stays None.
    """
    env, config = settings.env, settings.config
    async with AsyncExitStack() as stack:
        configure_tracing(settings.model.censored)
        stack.push_async_callback(flush_traces)
        database, knowledge = await stack.enter_async_context(open_stores(settings))
        checkpointer = await stack.enter_async_context(open_checkpointer(database, settings.home))
        connection = await stack.enter_async_context(connect(env.kubeconfig, config.context))
        cluster = Cluster(connection, Kinds(connection), Scope(namespaces=()))
        platforms = chat_platforms(settings) if chat else {}
        for platform in platforms.values():
            stack.push_async_callback(platform.close)
        app = App(settings, database, checkpointer, knowledge, cluster, platforms)
        if model and settings.has_model:
            key, fallback_key = (
                env.openai_api_key.get_secret_value(),
                env.kubehand_fallback_api_key.get_secret_value(),
            )
            app.models = await stack.enter_async_context(
                open_models(settings.model, key, env.openai_base_url, fallback_key)
            )
        if config.prometheus.url:
            from agent.metrics.prometheus import open_prometheus
            from agent.tools.metrics import TOOLS

            os.environ.setdefault("MPLCONFIGDIR", str(settings.home / "matplotlib"))
            token = env.kubehand_prometheus_token.get_secret_value()
            app.prometheus = await stack.enter_async_context(open_prometheus(config.prometheus, token))
            app.agent.tools.update({tool.name: tool for tool in TOOLS})
        if config.mcp:
            from agent.mcp.servers import open_servers

            app.mcp = await stack.enter_async_context(open_servers(config.mcp, app.agent.tools))
            app.changes.call_out = app.mcp.call
        stack.push_async_callback(app.delivery.background.stop)
        stack.push_async_callback(app.changes.background.stop)
        yield app


def chat_platforms(settings: Settings) -> dict[str, Platform]:
    platforms: list[Platform] = []
    if settings.slack.enabled:
        from bot.handlers.slack.platform import Slack

        platforms.append(Slack(settings.slack))
    if settings.feishu.enabled:
        from bot.handlers.feishu.platform import Feishu

        platforms.append(Feishu(settings.feishu))
    return {platform.name: platform for platform in platforms}


def _seal(settings: Settings) -> Seal:
    key = settings.env.kubehand_encryption_key.get_secret_value()
    if settings.env.kubehand_database_url and not key:
        raise UserError(
            "With PostgreSQL, give every replica the same KUBEHAND_ENCRYPTION_KEY: `openssl rand -hex 32` makes one."
        )
    return Seal(key or stored_key(settings.home))
