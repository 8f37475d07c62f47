"""What is kept about a file, a memory or an incident, and what a search gives back."""

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import Literal

from pydantic import BaseModel, ConfigDict

from agent.artifacts import Source
from agent.knowledge.chunks import Chunk


def digest(*parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=16).hexdigest()


class Folder(BaseModel):
    """Where files come from, and who may see them."""

    model_config = ConfigDict(frozen=True)

    path: str = ""
    url: str = ""
    channels: tuple[str, ...] = ()
    """Empty means every channel."""
    configured: bool = False
    """It is in the settings, so its documents go when it is taken out of them."""


class Document(BaseModel):
    id: str
    revision: str
    """Changes whenever anything else here does."""
    kind: Literal["file", "memory", "incident"] = "file"
    folder: Folder
    path: str = ""
    name: str
    """A file's path inside its folder."""
    title: str
    link: str = ""
    text: str
    """Redacted Markdown."""
    chunks: list[Chunk]
    author: str = ""
    at: float
    topic: str = ""
    """For an incident: what broke and how, so that it is known when it recurs."""

    def visible_in(self, channel: str | None) -> bool:
        return channel is None or not self.folder.channels or channel in self.folder.channels

    @property
    def source(self) -> Source:
        return Source(title=self.title, location=self.link or self.name)

    @property
    def stem(self) -> str:
        return PurePath(self.name).stem if self.kind == "file" else ""

    def heading(self, position: int) -> str:
        """The title and the headings above a chunk."""
        return " > ".join(dict.fromkeys([self.title, *self.chunks[position].headings]))

    @cached_property
    def digests(self) -> list[str]:
        """One for each chunk, of all that its vector depends on. Each is also its point's ID in Qdrant."""
        return [digest(self.id, self.heading(at), chunk.text) for at, chunk in enumerate(self.chunks)]


@dataclass(frozen=True)
class Hit:
    document: Document
    position: int
    score: float
    """From 0 to 1, and comparable between questions."""

    @property
    def source(self) -> str:
        return self.document.name

    @property
    def title(self) -> str:
        return self.document.title

    @property
    def digest(self) -> str:
        return self.document.digests[self.position]

    @property
    def heading(self) -> str:
        return self.document.heading(self.position)

    @property
    def text(self) -> str:
        return self.document.chunks[self.position].text

    @property
    def link(self) -> str:
        """The section's address, or the file's name where the source has no URL."""
        headings, link = self.document.chunks[self.position].headings, self.document.link
        if link.lower().endswith(".md") and len(headings) > 1:
            return link + "#" + re.sub(r"[^\w -]", "", headings[-1].lower()).replace(" ", "-")
        return link or self.source
