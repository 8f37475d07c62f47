import pytest

from tests.support.http import team_on_the_api
from tests.support.slack import SlackServer
from tests.support.team import team_on


@pytest.fixture(params=["slack", "feishu", "http"])
async def team(request, kube, kubeconfig, model, tmp_path):
    """The same team on each way in, with the platform's size and rate limits enforced."""
    if request.param == "http":
        async with team_on_the_api(kube, kubeconfig, model, tmp_path) as team:
            yield team
        return
    from tests.support.feishu import FeishuServer

    server = {"slack": SlackServer, "feishu": FeishuServer}[request.param]
    async with server() as chat, team_on(chat, kube, kubeconfig, model, tmp_path) as team:
        yield team
    assert chat.refused == []
