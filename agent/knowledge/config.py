"""The `knowledge:` section of the settings."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, Field, field_validator

from agent.config import ChatId, Section

DEFAULT_EMBEDDER = "Xenova/all-MiniLM-L6-v2"


class SourceSettings(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    path: Annotated[Path, AfterValidator(lambda path: path.expanduser())]
    """A folder or a file."""
    url: str = Field("", pattern=r"^(https?://\S+)?$")
    """Where people read it. A link is this, then the file's path inside the folder."""
    channels: tuple[ChatId, ...] = ()
    """IDs of the channels that may see it. Empty means all."""


class EmbedderSettings(Section):
    provider: Literal["fastembed", "openai", "none"] = "fastembed"
    """`fastembed` runs in the process, `openai` is any compatible endpoint, `none` searches by keyword."""
    model: str = DEFAULT_EMBEDDER
    """The model's name. Changing it embeds every document again."""
    path: Path | None = None
    """A folder that holds the fastembed model, for machines that cannot download it."""
    url: str = ""
    """The endpoint for `openai`, if it is not OPENAI_BASE_URL. OPENAI_API_KEY is sent to it."""
    threads: int = Field(1, ge=1)
    """The cores that fastembed may use."""


class KnowledgeSettings(Section):
    sources: tuple[SourceSettings, ...] = ()
    """The folders that are kept in sync. A bare path will do for an entry."""
    sync_seconds: float = Field(30, gt=0)
    """How often `serve` looks for changes in the sources."""
    results: int = Field(6, ge=1, le=50)
    """The number of passages that a search returns."""
    min_score: float = Field(0.2, ge=0, le=1)
    """Passages that score less are not used for an answer."""
    context_tokens: int = Field(6000, ge=500)
    """The most text from documents that one model call is given."""
    embedder: EmbedderSettings = EmbedderSettings()
    """The model that lets a search match by meaning."""
    collection: str = Field("kubehand", pattern=r"^[\w-]+$")
    """How the Qdrant collection's name starts. Give each bot that shares a server its own."""
    max_file_megabytes: float = Field(20, gt=0)
    """Larger files are skipped."""
    max_characters: int = Field(2_000_000, gt=0)
    """Files with more text are skipped."""
    max_files: int = Field(20_000, gt=0)
    """A folder with more documents is refused."""

    @field_validator("sources", mode="before")
    @classmethod
    def _bare_paths(cls, given: object) -> object:
        entries = [given] if isinstance(given, str) else given or []
        if not isinstance(entries, list | tuple):
            return entries
        return [{"path": entry} if isinstance(entry, str | Path) else entry for entry in entries]
