"""What the bot needs from a chat platform, and what it gets from one."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Literal, Protocol

from pydantic import BaseModel

from agent.artifacts import Attachment
from agent.origin import Origin, Place
from bot.replies import Card

if TYPE_CHECKING:
    from fastapi import APIRouter


class Message(BaseModel):
    type: Literal["message"] = "message"
    id: str
    """The same for every delivery of one message, and unique on its platform."""
    origin: Origin
    """Its thread is the message itself where it starts one."""
    text: str
    """As the person typed it: without the bot's mention, the platform's escapes or its auto-links."""
    has_files: bool = False
    revises: str = ""
    """The change that this message is to replace."""
    card_place: Place | None = None
    """Where the card of a change goes, for a pipeline that proposes into a chat channel."""


class Click(BaseModel):
    type: Literal["click"] = "click"
    id: str
    """The same for every delivery of one click, and different for a second click."""
    origin: Origin
    action: str
    value: str
    text: str = ""
    """What the person typed, for a button that asks."""


Receive = Callable[[Message | Click], Awaitable[None]]
"""Stores an event. Acknowledge it only after this returns, and not at all if it raises."""


class Person(BaseModel):
    name: str
    outsider: bool = False
    """A guest, or a member of another organisation."""


class Check(BaseModel):
    """One line of `kubehand doctor`."""

    name: str
    ok: bool
    detail: str = ""
    fix: str = ""


class Undeliverable(Exception):
    """The platform refused for good, as for a deleted message or channel. Any other error is retried."""


class Platform(Protocol):
    name: str

    def listening(self, receive: Receive) -> AbstractAsyncContextManager[None]:
        """Deliver events while inside. Sending works outside it too, until `close`."""

    def routes(self) -> APIRouter | None:
        """Endpoints for the bot's HTTP server, where events come by webhook."""

    async def connected(self) -> bool: ...

    def fits(self, card: Card) -> bool:
        """Whether one message can hold this card, once rendered. The outbox splits what cannot."""

    async def post(self, place: Place, card: Card, key: str) -> str:
        """Post, and return the message's ID, which also serves as `Place.thread` for replies to it.

        `key` is the same when a post is repeated, for platforms that can drop duplicates.
        """

    async def update(self, place: Place, ref: str, card: Card, *, passing: bool = False) -> None:
        """Replace a message. A `passing` update is progress: drop it rather than wait for a rate limit."""

    async def whisper(self, origin: Origin, card: Card) -> None:
        """Tell one person something, privately where the platform can."""

    async def upload(self, place: Place, file: Attachment) -> None: ...

    async def person(self, origin: Origin) -> Person:
        """Who wrote or clicked. Raises when that cannot be found out."""

    async def is_shared(self, channel: str) -> bool:
        """Whether another organisation is in it. True when that cannot be found out."""

    async def in_group(self, user: str, group: str) -> bool:
        """False, without a request, for an ID that is not a user group's."""

    async def checks(self) -> list[Check]: ...

    async def close(self) -> None: ...
