"""The `api:` section of the settings. It has no place for a secret in the clear."""

from typing import Self

from pydantic import Field, model_validator

from agent.config import Section


class Token(Section):
    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$")
    """Access rules name the token as `token:NAME`. To rotate a secret, list the name twice for a while."""
    secret_env: str = Field("", pattern=r"^([A-Z_][A-Z0-9_]*)?$")
    """The environment variable that holds its secret, of at least 32 characters."""
    sha256: str = Field("", pattern=r"^([0-9a-fA-F]{64})?$")
    """Or the SHA-256 of its secret, in hex, so that the bot never holds the secret."""

    @model_validator(mode="after")
    def _has_one_secret(self) -> Self:
        if bool(self.secret_env) == bool(self.sha256):
            raise ValueError("a token needs either secretEnv or sha256")
        return self


class ApiSettings(Section):
    tokens: tuple[Token, ...] = ()
    """The API is off until there is one."""
