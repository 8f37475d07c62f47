"""What a tool gives people, beside the text that it gives the model.

Diffs, findings and sources reach a card through these types, never through the model's prose.
"""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field


class Source(BaseModel):
    title: str
    location: str
    """A URL, or a path where the document has none."""


class Excerpt(BaseModel):
    """A passage of a document that the agent was shown."""

    source: Source
    text: str


class Fix(BaseModel):
    """A button that types a chat command for whoever clicks it, so a fix is an ordinary change."""

    label: str
    command: str


class Listing(BaseModel):
    """Text for a fixed-width font: a table, YAML or a log excerpt."""

    type: Literal["listing"] = "listing"
    title: str = ""
    text: str
    note: str = ""
    fixes: list[Fix] = []


class Answer(BaseModel):
    """Markdown that reaches the user as it is."""

    type: Literal["answer"] = "answer"
    text: str
    sources: list[Source] = []
    note: str = ""
    fixes: list[Fix] = []


class Attachment(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    type: Literal["attachment"] = "attachment"
    name: str
    content: bytes
    media_type: str = "text/plain"


class Proposal(BaseModel):
    """A change in the ledger. Its card is drawn from the ledger alone."""

    type: Literal["proposal"] = "proposal"
    change_id: str


class Finding(BaseModel):
    code: str
    """The kind of fault, stable across languages: `image-missing`, `oom-killed`."""
    subject: str
    """The object at fault, as `deployment/inventory`. It may not be the one asked about."""
    cause: str
    """One or two sentences."""
    evidence: list[str] = []
    """Short lines quoted from the cluster."""
    advice: str = ""
    fix: Fix | None = None
    minor: bool = False
    """Wrong, but it stops nothing from running."""
    node: str = ""
    """Set when a node is the cause, so that its victims can be reported together."""


class Report(BaseModel):
    """A diagnosis."""

    type: Literal["report"] = "report"
    target: str
    namespace: str
    healthy: bool
    summary: str
    """The object's state in one sentence."""
    findings: list[Finding] = []
    """The cause first, then symptoms. Empty when healthy."""
    changed: list[str] = []
    notes: list[str] = []
    """Worth knowing but not wrong: warnings that no longer apply, a finished Job's pod."""
    unseen: list[str] = []
    """What could not be read, and why."""
    context: str = ""
    """More evidence, for the model only: settings and a log digest."""
    runbook: Source | None = None
    recalled: str = ""
    """How a similar incident was resolved."""


Artifact = Annotated[Listing | Answer | Attachment | Proposal | Report, Field(discriminator="type")]
