import os

import pytest

from agent.cluster.client import Cluster
from agent.cluster.connection import connect
from agent.cluster.kinds import Kinds
from agent.cluster.scope import Scope
from tests.support.model import ModelServer

pytest_plugins = ["tests.support.cluster", "tests.support.postgres"]

# The developer's own keys must never reach a real service from a test.
for name in list(os.environ):
    prefixes = ("OPENAI_", "SLACK_", "FEISHU_", "TAVILY_", "LANGSMITH_", "LANGCHAIN_", "QDRANT_", "KUBEHAND_")
    if name.startswith(prefixes) and not name.startswith("KUBEHAND_TEST_"):
        del os.environ[name]


@pytest.fixture
async def model():
    async with ModelServer() as server:
        yield server
    assert server.refused == []


@pytest.fixture
async def cluster(kubeconfig, namespace):
    """The product's client, limited to the test's namespace."""
    async with connect(str(kubeconfig)) as connection:
        yield Cluster(connection, Kinds(connection), Scope(namespaces=(namespace,)))


@pytest.fixture
async def team(kube, kubeconfig, model, tmp_path):
    """A team on Slack."""
    from tests.support.slack import SlackServer
    from tests.support.team import team_on

    async with (
        SlackServer(enforce_rates=False) as slack,
        team_on(slack, kube, kubeconfig, model, tmp_path) as team,
    ):
        yield team
    assert slack.refused == []
