"""The kinds that the cluster serves, custom resources included, under every name kubectl knows."""

import asyncio
import re
import time
from dataclasses import dataclass
from difflib import get_close_matches

from agent.cluster.connection import Connection
from agent.errors import UserError
from agent.i18n import t

_AGGREGATED = ",".join(
    f"application/json;g=apidiscovery.k8s.io;v={version};as=APIGroupDiscoveryList"
    for version in ("v2", "v2beta1")
)
_REFRESH_AFTER_SECONDS = 1
_LIST_FRESH_SECONDS = 10
_BUILT_IN_GROUP = re.compile(r"(?:rbac\.)?\w+\.k8s\.io")


class UnknownKind(UserError):
    pass


@dataclass(frozen=True)
class Kind:
    name: str
    group: str
    version: str
    plural: str
    namespaced: bool

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    @property
    def resource(self) -> str:
        """`deployments.apps`: the one name that no other kind shares."""
        return f"{self.plural}.{self.group}" if self.group else self.plural


class Kinds:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._by_name: dict[str, Kind] = {}
        self._by_versioned_name: dict[str, Kind] = {}
        """Keyed by `resource.version.group`. It includes versions that are not the preferred one."""
        self._loaded_at = float("-inf")
        self._loading = asyncio.Lock()

    async def resolve(self, name: str) -> Kind:
        key = name.strip().lower().removesuffix(".")
        if key not in self._by_name and key not in self._by_versioned_name:
            await self._refresh(_REFRESH_AFTER_SECONDS)
        if kind := self._by_versioned_name.get(key) or self._by_name.get(key):
            return kind
        message = t("This cluster has no kind `{name}`.", name=name)
        raise UnknownKind(message + suggestion(key, list(self._by_name)))

    async def custom(self) -> list[Kind]:
        await self._refresh(_LIST_FRESH_SECONDS)
        kinds = dict.fromkeys(self._by_name.values())
        return [
            k for k in kinds if k.namespaced and "." in k.group and not _BUILT_IN_GROUP.fullmatch(k.group)
        ]

    async def _refresh(self, older_than: float) -> None:
        async with self._loading:
            if time.monotonic() - self._loaded_at > older_than:
                self._by_name, self._by_versioned_name = await self._discover()
                self._loaded_at = time.monotonic()

    async def _discover(self) -> tuple[dict[str, Kind], dict[str, Kind]]:
        headers = {"Accept": _AGGREGATED}
        lists = await asyncio.gather(*(self._connection.read(p, headers=headers) for p in ("/api", "/apis")))
        found: dict[str, Kind] = {}
        versioned: dict[str, Kind] = {}
        # Groups and versions come in order of preference, so the first to claim a name keeps it.
        for group in (group for listed in lists for group in listed["items"]):
            group_name = group["metadata"].get("name", "")
            for version in group.get("versions", []):
                for entry in version.get("resources", []):
                    if not (name := (entry.get("responseKind") or {}).get("kind")):
                        continue
                    plural, namespaced = entry["resource"], entry["scope"] == "Namespaced"
                    kind = Kind(name, group_name, version["version"], plural, namespaced)
                    singular = entry.get("singularResource") or name.lower()
                    for alias in (plural, singular, name.lower(), *entry.get("shortNames", [])):
                        found.setdefault(alias, kind)
                        found.setdefault(f"{alias}.{group_name}".rstrip("."), kind)
                        versioned.setdefault(f"{alias}.{kind.version}.{group_name}".rstrip("."), kind)
        return found, versioned


def suggestion(typed: str, known: list[str]) -> str:
    """A sentence that offers the nearest names, or nothing."""
    near = get_close_matches(typed, known, n=3, cutoff=0.6)
    near += [name for name in known if typed in name and name not in near][: 3 - len(near)]
    return " " + t("Did you mean {names}?", names=", ".join(f"`{name}`" for name in near)) if near else ""
