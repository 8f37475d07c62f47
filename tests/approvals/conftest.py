import pytest

from tests.support.bot import Bot
from tests.support.changes import ChangeDriver


@pytest.fixture
async def driver(kube, kubeconfig, tmp_path):
    """A bot with no chat platform. Set `driver.bot.settings`, then call `driver.bot.start`."""
    bot = Bot(tmp_path, kubeconfig)
    yield ChangeDriver(bot, kube)
    await bot.stop()
