"""What one caller may see in the cluster."""

from fnmatch import fnmatchcase

from pydantic import BaseModel, ConfigDict


class Identity(BaseModel):
    """A Kubernetes user to impersonate."""

    model_config = ConfigDict(frozen=True)

    user: str
    groups: tuple[str, ...] = ()


class Scope(BaseModel):
    model_config = ConfigDict(frozen=True)

    namespaces: tuple[str, ...]
    """Names, or patterns such as `team-*`."""
    identity: Identity | None = None

    def allows(self, namespace: str) -> bool:
        return any(fnmatchcase(namespace, pattern) for pattern in self.namespaces)

    @property
    def everything(self) -> bool:
        return "*" in self.namespaces

    @property
    def named(self) -> list[str]:
        """The namespaces that are given by name and not by pattern."""
        return [name for name in self.namespaces if not set(name) & set("*?[")]
