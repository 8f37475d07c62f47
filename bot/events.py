"""What the inbox holds."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

from agent.origin import Origin
from bot.platform import Click, Message


class Wake(BaseModel):
    """A change that the agent proposed has ended."""

    type: Literal["wake"] = "wake"
    id: str
    origin: Origin
    text: str


Event = Message | Click | Wake
EVENTS: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="type")])
TURN_ACTIONS = ("run", "choose")
"""Clicks that stand for a message. Others never wait for the conversation, and so never for a model."""


def key_of(event: Event) -> str:
    return f"{event.origin.platform}:{event.type}:{event.id}"


def lane_of(event: Event) -> str:
    """Events in one lane are handled one at a time, in order."""
    if isinstance(event, Click) and event.action not in TURN_ACTIONS:
        return f"click:{event.value[:100]}"
    return event.origin.conversation
