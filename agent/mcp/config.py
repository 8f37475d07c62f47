"""One entry of the `mcp:` list in the settings."""

import re
from typing import Annotated, Self

from pydantic import Field, StringConstraints, model_validator

from agent.config import ChatIdOrWildcard, HeaderName, Section, ToolName, VariableName
from agent.redaction import Redactor

Variable = Annotated[str, StringConstraints(pattern=r"^[A-Z_][A-Z0-9_]*$")]
_LONGEST_FUNCTION_NAME = 64


class ServerSettings(Section):
    name: str = Field(pattern=r"^[a-z][a-z0-9-]{0,23}$")
    """How cards and the ledger name the server."""
    url: str = Field("", pattern=r"^(https?://\S+)?$")
    """A server that speaks streamable HTTP. Give this or `command`."""
    command: tuple[str, ...] = ()
    """A program and its arguments, for a server that speaks on standard input and output."""
    tools: tuple[ToolName, ...] = Field(min_length=1)
    """The tools that may be used. Any others are ignored."""
    read_only: tuple[ToolName, ...] = ()
    """Those of `tools` that run without approval. What the server says of its tools counts for nothing."""
    channels: tuple[ChatIdOrWildcard, ...] = Field(min_length=1)
    """Where they may be used: channel IDs, `token:NAME` for the API, `terminal`, or `*` for everywhere."""
    token_env: Variable | None = None
    """With `url`: the environment variable that holds a bearer token."""
    headers: dict[HeaderName, str] = Field(default_factory=dict)
    """With `url`: headers that are not secret."""
    secret_headers: dict[HeaderName, Variable] = Field(default_factory=dict)
    """With `url`: each header, and the environment variable that holds its value."""
    env: dict[VariableName, str] = Field(default_factory=dict)
    """With `command`: variables that are not secret."""
    secret_env: dict[VariableName, Variable] = Field(default_factory=dict)
    """With `command`: each variable of the server's, and the one of the bot's that holds its value."""
    timeout_seconds: float = Field(45, gt=0, le=55)
    """For connecting, and again for each call."""

    def function_name(self, tool: str) -> str:
        """The model's name for a tool. No built-in tool has two underscores in a row."""
        return re.sub(r"[^a-zA-Z0-9_-]", "_", f"{self.name}__{tool}")[:_LONGEST_FUNCTION_NAME]

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if bool(self.url) == bool(self.command):
            raise ValueError("give either url or command")
        if self.url and (self.env or self.secret_env):
            raise ValueError("env and secretEnv go with command; with url, use tokenEnv or secretHeaders")
        if self.command and (self.token_env or self.headers or self.secret_headers):
            raise ValueError("tokenEnv and headers go with url; with command, use secretEnv")
        if stray := sorted(set(self.read_only) - set(self.tools)):
            raise ValueError(f"{stray[0]} is in readOnly but not in tools")
        if len(set(map(self.function_name, self.tools))) < len(self.tools):
            raise ValueError("two tools have the same name, or nearly")
        plain = [self.url, self.headers, self.env]
        if Redactor().data(plain) != plain:
            raise ValueError(
                "this holds a credential; name its variable in tokenEnv, secretHeaders or secretEnv"
            )
        return self
