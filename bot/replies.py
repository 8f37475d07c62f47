"""Platform-neutral cards.

Every string in a card is text, whoever wrote it. A handler must render it so that it cannot mention
anyone, unfurl a link or imitate a card. Only `Mention` and `Card.ping` name people.
"""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from agent.artifacts import Attachment, Source

Tone = Literal["plain", "waiting", "working", "good", "bad", "muted"]


class Markdown(BaseModel):
    """CommonMark with tables, often from a model. Images are never loaded, and a link shows its address."""

    type: Literal["markdown"] = "markdown"
    text: str


class Text(BaseModel):
    """Literal text. Only `backticks` are formatting."""

    type: Literal["text"] = "text"
    text: str
    style: Literal["normal", "strong", "note", "warning"] = "normal"


class Code(BaseModel):
    """Shown exactly, in a fixed-width font. If it is too long for a card, it is attached as `filename`."""

    type: Literal["code"] = "code"
    text: str
    language: str = ""
    filename: str = "output.txt"


class Mention(BaseModel):
    """A person or user group, by the platform's own ID."""

    id: str


class Facts(BaseModel):
    """Short labelled values, side by side where there is room."""

    type: Literal["facts"] = "facts"
    items: list[tuple[str, str | Mention]]


class Links(BaseModel):
    """Numbered sources. An http(s) location is a link, and any other is text."""

    type: Literal["links"] = "links"
    items: list[Source]


Block = Annotated[Markdown | Text | Code | Facts | Links, Field(discriminator="type")]


class Button(BaseModel):
    label: str
    action: str
    value: str
    """Comes back in the click. At most 1,500 characters."""
    style: Literal["normal", "primary", "danger"] = "normal"
    asks: str = ""
    """If set, the handler first collects a text under this prompt, and sends it with the click."""


class Card(BaseModel):
    """One message. With no title it is an ordinary reply; only the bot's own code gives titles."""

    title: str = ""
    tone: Tone = "plain"
    blocks: list[Block] = []
    buttons: list[Button] = []
    ping: list[Mention] = []
    """Who is notified."""
    files: list[Attachment] = []
    """The outbox uploads these before it posts the card, so a handler never sees them here."""

    @classmethod
    def saying(cls, text: str) -> Card:
        return cls(blocks=[Text(text=text)])

    def plain(self) -> str:
        """All that a person would read, without formatting."""
        lines = [self.title] if self.title else []
        for block in self.blocks:
            if isinstance(block, Facts):
                lines += [f"{k}: {v.id if isinstance(v, Mention) else v}" for k, v in block.items]
            elif isinstance(block, Links):
                lines += [f"[{n}] {link.title} ({link.location})" for n, link in enumerate(block.items, 1)]
            else:
                lines.append(block.text)
        return "\n".join(lines)
