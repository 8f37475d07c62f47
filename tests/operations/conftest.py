import pytest


@pytest.fixture
def team(team):
    """With no embedder, which would have to be downloaded."""
    team.bot.settings["knowledge"] = {"embedder": {"provider": "none"}}
    return team
