"""A team, its chat, its namespace and its bot: the words in which journeys are written."""

from contextlib import asynccontextmanager

from agent.cluster.views import STAMP
from tests.support.bot import Bot
from tests.support.waiting import eventually


class Team:
    def __init__(self, chat, kube, bot, model):
        self.chat, self.kube, self.bot, self.model = chat, kube, bot, model
        self.rule = bot.settings["access"][0]

    async def start(self, *, with_model=False, own_process=False):
        self.bot.env |= self.model.env if with_model else {}
        await (self.bot.spawn() if own_process else self.bot.start())
        await self.chat.connected()

    async def sees(self, thread, *words, button=None, skip=(), timeout=60):
        """The newest message in the thread with all these words, once there is one."""

        def found():
            messages = self.chat.shown(thread)
            for shown in reversed(messages):
                wanted = all(word in shown.text for word in words) and button in (None, *shown.buttons)
                if wanted and shown.ref not in [other.ref for other in skip]:
                    return shown
            raise AssertionError(
                f"no {words} {button or ''} in:\n" + "\n---\n".join(m.text for m in messages)
            )

        return await eventually(found, timeout=timeout)

    async def asks(self, text, *words, **how):
        """Say something, and give the reply that has these words."""
        before = self.chat.shown(how["thread"]) if how.get("thread") else []
        return await self.sees((await self.chat.say(text, **how)).thread, *words, skip=before)

    async def proposes(self, text, **how):
        """Say something, and give the card that waits for approval."""
        before = self.chat.shown(how["thread"]) if how.get("thread") else []
        return await self.sees((await self.chat.say(text, **how)).thread, button="Approve", skip=before)

    async def becomes(self, card, *words, timeout=60):
        """The same card, once it has these words."""
        others = [shown for shown in self.chat.shown(card.thread) if shown.ref != card.ref]
        return await self.sees(card.thread, change_id(card), *words, skip=others, timeout=timeout)

    async def approves(self, card, outcome="Applied and healthy"):
        await self.chat.click(card, "Approve")
        return await self.becomes(card, outcome)

    async def container(self, name="checkout"):
        return (await self.kube.get("deployment", name))["spec"]["template"]["spec"]["containers"][0]

    async def replicas(self, name="checkout"):
        return (await self.kube.get("deployment", name))["spec"]["replicas"]

    async def writes(self, name="checkout", kind="deployment"):
        """The IDs that the bot has stamped on an object, one for each write."""
        annotations = (await self.kube.get(kind, name))["metadata"].get("annotations", {})
        return [stamp for stamp in annotations.get(STAMP, "").split(",") if stamp]


def change_id(card):
    return card.text.rsplit("Change ", 1)[1][:10]


@asynccontextmanager
async def team_on(chat, kube, kubeconfig, model, folder):
    """The bot is not started yet, so a test can change `team.rule` and `team.bot.settings` first."""
    rule = {"channels": [chat.channel], "namespaces": [kube.namespace], "approvers": [chat.approver]}
    bot = Bot(folder, kubeconfig, env=chat.env, settings={"access": [rule]} | chat.settings)
    try:
        yield Team(chat, kube, bot, model)
    finally:
        await bot.stop()
