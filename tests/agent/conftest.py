import pytest

from bot.handlers.terminal.session import Session
from tests.support.bot import Bot


class Desk:
    """The bot as the terminal sees it, which is the shortest way to the agent."""

    def __init__(self, bot, namespace, model):
        self.bot, self.namespace, self.model = bot, namespace, model
        self.session = None

    def use_model(self, *replies, **settings):
        self.model.script(*replies)
        self.bot.env |= self.model.env
        self.bot.settings["model"] = {"retries": 0} | settings

    async def say(self, text):
        """All that the person would read."""
        if not self.session:
            self.session = Session(await self.bot.open(), self.namespace)
            if "knowledge" in self.bot.settings:
                await self.bot.app.knowledge.ingest()
        self.outcome, self.changes = await self.session.ask(self.session.message(text))
        return "\n\n".join(card.plain() for card in self.outcome.cards)

    def use_runbook(self, text):
        directory = self.bot.folder / "runbooks"
        directory.mkdir()
        (directory / "page.md").write_text(text)
        self.bot.settings["knowledge"] = {"sources": [str(directory)], "embedder": {"provider": "none"}}

    def get_buttons(self):
        return [button for card in self.outcome.cards for button in card.buttons]

    def results(self, request=-1):
        """The tool results that the model was sent."""
        return [m["content"] for m in self.model.requests[request]["messages"] if m["role"] == "tool"]


@pytest.fixture
async def desk(kube, kubeconfig, model, tmp_path):
    bot = Bot(tmp_path, kubeconfig)
    yield Desk(bot, kube.namespace, model)
    await bot.stop()
