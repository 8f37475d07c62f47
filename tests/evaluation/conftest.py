from unittest.mock import patch

import pytest

from bot.settings import load_settings
from tests.support.bot import Bot


@pytest.fixture
def bot(tmp_path, model):
    """The user's own set-up, whose cluster and stores an evaluation must leave alone."""
    settings = {
        "model": {"inputPrice": 2, "outputPrice": 10, "retries": 0},
        "knowledge": {"embedder": {"provider": "none"}},
    }
    return Bot(tmp_path, tmp_path / "production", env=model.env, settings=settings)


@pytest.fixture
def settings(bot):
    def read():
        with patch.dict("os.environ", bot.environment()):
            return load_settings()

    return read
