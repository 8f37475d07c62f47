"""What every platform's stand-in offers a test, so that one suite of journeys runs on them all."""

from dataclasses import dataclass, field
from typing import Protocol


@dataclass
class Sent:
    """A message that a person sent."""

    id: str
    channel: str
    thread: str


@dataclass
class Shown:
    """A message from the bot, as it reads now."""

    ref: str
    channel: str
    thread: str
    text: str
    """All its visible text, with the platform's escapes undone."""
    buttons: list[str] = field(default_factory=list)
    pinged: list[str] = field(default_factory=list)
    only_for: str | None = None
    """The one user who can see it."""
    file: bytes | None = None
    """Set for an upload, whose text is the file's name."""
    raw: object = None
    """The platform's own payload. A click on an old `Shown` sends the buttons that it had then."""


class Chat(Protocol):
    """Started with `async with`."""

    env: dict[str, str]
    """Points the bot at this stand-in."""
    settings: dict
    """Top-level settings that the bot needs beside `env`."""
    channel: str
    other_channel: str
    asker: str
    approver: str
    stranger: str
    """A colleague who is no approver."""

    async def connected(self):
        """Wait until a bot is listening."""

    async def say(self, text, *, user=None, channel=None, thread=None, direct=False) -> Sent:
        """Write to the bot as the platform would deliver it. Returns once the bot has acknowledged."""

    async def redeliver(self, sent: Sent):
        """Deliver the same message again, as the platform's retry would."""

    async def click(self, shown: Shown, label: str, *, user=None, text=None):
        """Click as the approver by default, typing `text` if the button asks. Returns once acknowledged."""

    def shown(self, thread=None) -> list[Shown]:
        """The bot's messages in a thread, or everywhere, oldest first."""
