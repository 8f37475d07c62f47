import pytest

from tests.support.http import team_on_the_api


@pytest.fixture
async def team(kube, kubeconfig, model, tmp_path):
    """A team of tokens, with a Deployment that needs no pod. Its bot is not started."""
    async with team_on_the_api(kube, kubeconfig, model, tmp_path) as team:
        await kube.deploy("checkout", replicas=0, wait=False)
        team.bot.settings["changes"]["settleSeconds"] = 0
        yield team


@pytest.fixture
def api(team):
    return team.chat
