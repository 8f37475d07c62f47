"""The `model` section of the settings."""

import re
from typing import Annotated, Any, Literal

from pydantic import Field

from agent.config import HeaderName, Section
from agent.redaction import MASK

DEFAULT_MODEL = "gpt-6.1-terra"
_VariableName = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class ModelSettings(Section):
    name: str = DEFAULT_MODEL
    """The model to ask. `KUBEHAND_MODEL` overrides it."""
    api: Literal["auto", "chat", "responses"] = "auto"
    """`chat` is `/chat/completions`. `auto` uses `/responses` at OpenAI, and where the endpoint requires it."""
    stream: bool = True
    """Whether replies are streamed. If false, `timeoutSeconds` applies to the whole reply."""
    tool_calls: Literal["auto", "native", "schema", "text"] = "auto"
    """How the model calls tools. `auto` finds out, and uses `schema` where `native` does not work."""
    timeout_seconds: float = Field(300, gt=0)
    """The longest wait for a reply's first token, retries included. It also caps `idleTimeoutSeconds`."""
    idle_timeout_seconds: float = Field(90, gt=0)
    """The longest wait between two chunks of text, reasoning or tool arguments."""
    connect_timeout_seconds: float = Field(5, gt=0)
    """The longest wait for one connection attempt."""
    give_way_seconds: float = Field(5, gt=0)
    """A call that has been silent for this long is given up if a command waits behind it in a chat thread."""
    retries: int = Field(2, ge=0)
    """Further tries after a 429, a 5xx or a dropped connection."""
    max_calls: int = Field(10, ge=1)
    """The most times that the agent asks the model in one turn."""
    history_tokens: int = Field(12_000, ge=500)
    """A longer thread is summarised."""
    temperature: float | None = None
    """Sent only when set, and omitted for a model that refuses it."""
    extra_body: dict[str, Any] = Field(default_factory=dict)
    """Added to every request to this model, for switches such as `enable_thinking`."""
    headers: dict[HeaderName, str] = Field(default_factory=dict)
    """HTTP headers for this model that are not secret."""
    secret_headers: dict[HeaderName, _VariableName] = Field(default_factory=dict)
    """Each further header for this model, and the environment variable that holds its value."""
    fallback: str = ""
    """A model to ask when the first fails."""
    fallback_base_url: str = ""
    """Its endpoint, if it has another. Its key is then `KUBEHAND_FALLBACK_API_KEY`."""
    fallback_api: Literal["auto", "chat", "responses"] = "auto"
    """`api` for the fallback."""
    fallback_extra_body: dict[str, Any] = Field(default_factory=dict)
    """`extraBody` for the fallback."""
    fallback_headers: dict[HeaderName, str] = Field(default_factory=dict)
    """`headers` for the fallback."""
    fallback_secret_headers: dict[HeaderName, _VariableName] = Field(default_factory=dict)
    """`secretHeaders` for the fallback."""
    deny_patterns: tuple[re.Pattern[str], ...] = ()
    """Regular expressions. What matches is never sent to a model, an embedder, a web search or a trace."""
    input_price: float = Field(0, ge=0)
    """Money for a million input tokens."""
    output_price: float = Field(0, ge=0)
    """Money for a million output tokens."""

    def build_fallback_settings(self) -> ModelSettings:
        """Return a copy in which each `fallback*` value replaces the primary model's."""
        return self.model_copy(
            update={
                "name": self.fallback,
                "api": self.fallback_api,
                "extra_body": self.fallback_extra_body,
                "headers": self.fallback_headers,
                "secret_headers": self.fallback_secret_headers,
            }
        )

    def censored(self, value: Any) -> Any:
        """Any JSON value, without what the deny-list matches."""
        if isinstance(value, str):
            for pattern in self.deny_patterns:
                value = pattern.sub(MASK, value)
        elif isinstance(value, dict):
            return {self.censored(key): self.censored(item) for key, item in value.items()}
        return [self.censored(item) for item in value] if isinstance(value, list) else value
