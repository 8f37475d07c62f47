"""Where a request came from. The agent stores these names and gives them back; it reads nothing into them."""

from pydantic import BaseModel, ConfigDict


class Place(BaseModel):
    model_config = ConfigDict(frozen=True)

    platform: str
    channel: str
    thread: str = ""
    """Empty for the channel itself."""

    @property
    def conversation(self) -> str:
        return f"{self.platform}:{self.channel}:{self.thread}"


class Origin(Place):
    user: str
    direct: bool = False
    """A one-to-one chat with the bot."""
    shared: bool = False
    """The channel has members from another organisation."""
    external: bool = False
    """The event itself shows that the user is from another organisation."""

    @property
    def actor(self) -> str:
        """A user ID means nothing on another platform, so the two always go together."""
        return f"{self.platform}:{self.user}"
