"""A silent model gives way to a command that waits behind it in the thread.

The command does not overtake: "scale it to 3" and then `scale checkout 5` must end in that order.
The model's call is given up instead, and its turn ends as it would have at the timeout. The waiting
command is read from the inbox, because another replica may have received it.
"""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

from agent.commands.grammar import parse
from bot.access import Denied
from bot.events import Event, lane_of
from bot.platform import Click

if TYPE_CHECKING:
    from bot.app import App

_POLL_SECONDS = 0.5
# Not worth the answer to someone's question.
_CAN_WAIT = (
    "help",
    "usage",
    "calculate",
    "search_knowledge",
    "translate",
    "postmortem",
    "remember",
    "forget",
    "memories",
    "other_cluster",
)


async def wait_for_queued_command(app: App, running: Event) -> None:
    """Return once a command is queued behind `running`. `Models.call` runs this while the model is silent."""
    while True:
        with suppress(Exception):  # With the database down, the call keeps its own deadline.
            if await _command_waits(app, running):
                return
        await asyncio.sleep(_POLL_SECONDS)


async def _command_waits(app: App, running: Event) -> bool:
    for event in await app.delivery.inbox.queued(lane_of(running)):
        command = parse(event.value if isinstance(event, Click) else event.text)
        if command and command.tool not in _CAN_WAIT:
            with suppress(Denied):
                await app.access.grant(event.origin)
                return True
    return False
