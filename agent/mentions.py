"""Finds the objects that a message is about, so that their diagnosis can go ahead of the model's first call.

Most messages name a workload, which a cached index of names answers. Only a message that names none
costs more reads: for a rarer kind of object, a misspelt name, or whatever is broken in the namespace.
"""

import asyncio
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase

from cachetools import TTLCache

from agent.cluster.client import METADATA_ONLY
from agent.cluster.objects import Object, dig, name_of
from agent.cluster.scope import Scope
from agent.cluster.workloads import ROLLING_KINDS
from agent.commands.words import narrow
from agent.diagnosis.concern import OUTAGE, Concern, Effect, complains_in
from agent.diagnosis.ingresses import INGRESSES
from agent.diagnosis.status import survey
from agent.errors import UserError
from agent.tools.locating import OTHERS, WORKLOADS, visible
from agent.turn import Turn

MAX_MENTIONS = 2
_WORD = re.compile(r"[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?")
_HOST = re.compile(r"[a-z0-9-]+(?:\.[a-z0-9-]+)*\.[a-z]{2,}")
_KINDS = (*WORKLOADS, *(kind for kind in OTHERS if kind != "pods"))
_RARER_KINDS = {
    "pods": "Pod",
    "replicasets": "ReplicaSet",
    "horizontalpodautoscalers.autoscaling": "HorizontalPodAutoscaler",
    "poddisruptionbudgets.policy": "PodDisruptionBudget",
    "configmaps": "ConfigMap",
}
_MOST_OF_A_RARER_KIND = 300
_MOST_CUSTOM_KINDS = 12
_GENERATED_SUFFIX = re.compile(r"(?:-[a-z0-9]{6,10})?-[a-z0-9]{5}$|-\d+$")
_FRESH_SECONDS = 1
_SHORTEST_MISSPELLING = 5
_SHORTEST_PART = 4
_MOST_GUESSES = 30
# When the message says which kind it means.
_SPOKEN = {
    "Service": ("svc", "service"),
    "Ingress": ("ing", "ingress"),
    "PersistentVolumeClaim": ("pvc", "claim"),
    "Node": ("node", "nodes"),
}
# These ask for an overview or for knowledge, and not about one thing that is broken.
_GENERAL = re.compile(
    r"\b(?:any\w*|every\w*|which|what(?:'?s| is| are| does)(?! wrong)|how (?:do|to|can|should)|runbook)\b"
    r"|哪些|有没有|什么是|如何|怎么办|手册"
)


@dataclass(frozen=True)
class Named:
    kind: str
    name: str
    namespace: str


_ByName = dict[str, list[Named]]


@dataclass
class _Index:
    at: float
    by_name: _ByName


class Mentions:
    def __init__(self) -> None:
        self._indexes: TTLCache[tuple[Scope, str], _Index] = TTLCache(maxsize=256, ttl=30)
        self._loading: dict[tuple[Scope, str], asyncio.Task[_Index]] = {}

    async def find(self, turn: Turn, *, is_change_request: bool = False) -> list[Object]:
        """At most two, in the order of the message. A name that could mean several is left to the model."""
        text = narrow(turn.text).lower().replace("_", "-").replace("’", "'")
        index = self._indexes.get((turn.cluster.scope, turn.namespace))
        if not index or (time.monotonic() - index.at > _FRESH_SECONDS and not _matches(text, index.by_name)):
            index = await self._load(turn)
        named, rest = await _by_host(turn, text, index.by_name)
        named += [one for one in _matches(rest, index.by_name) if one not in named]
        if not named and turn.namespace:
            named = _matches(text, await _names_of(turn, _RARER_KINDS))
        if not named and complains_in(text):
            named = await _custom(turn, text) or await _unnamed(turn, text, index.by_name)
        elif not named and is_change_request:
            named = _find_misspelt(text, index.by_name) or _find_by_part(text, index.by_name)
        found = await asyncio.gather(
            *(turn.cluster.find(one.kind, one.name, one.namespace) for one in named[:MAX_MENTIONS])
        )
        return [obj for obj in found if obj]

    async def list_workloads(self, turn: Turn) -> list[Named]:
        index = self._indexes.get((turn.cluster.scope, turn.namespace)) or await self._load(turn)
        return [one for same in index.by_name.values() for one in same if one.kind in ROLLING_KINDS]

    async def _load(self, turn: Turn) -> _Index:
        """Questions that come together share one listing."""
        key = (turn.cluster.scope, turn.namespace)

        async def load() -> _Index:
            try:
                index = _Index(time.monotonic(), {})
                for obj in await visible(turn.cluster, _KINDS, turn.namespace):
                    index.by_name.setdefault(name_of(obj), []).append(_named(obj))
                self._indexes[key] = index
                return index
            finally:
                del self._loading[key]

        if key not in self._loading:
            self._loading[key] = asyncio.create_task(load())
        task = self._loading[key]
        await asyncio.wait([task])  # Unlike awaiting it, this leaves it running if the caller is cancelled.
        return task.result()


def _named(obj: Object) -> Named:
    return Named(obj["kind"], name_of(obj), obj["metadata"].get("namespace", ""))


async def _by_host(turn: Turn, text: str, by_name: _ByName) -> tuple[list[Named], str]:
    """The Ingresses that serve a host in the text, and the text without those addresses."""
    hosts = [word for word in _WORD.findall(text) if _HOST.fullmatch(word)][:_MOST_GUESSES]
    if not hosts or not any(one.kind == "Ingress" for same in by_name.values() for one in same):
        return [], text
    found: dict[Named, None] = {}
    for ingress in await turn.cluster.list(INGRESSES, turn.namespace):
        served = [rule.get("host", "") for rule in dig(ingress, "spec", "rules", default=[])]
        for host in (host for host in hosts if any(fnmatchcase(host, pattern) for pattern in served)):
            found[_named(ingress)] = None
            text = re.sub(rf"{re.escape(host)}[!-~]*", " ", text)
    return list(found), text


def _find_misspelt(text: str, by_name: _ByName) -> list[Named]:
    for word in [w for w in _WORD.findall(text) if len(w) >= _SHORTEST_MISSPELLING][:_MOST_GUESSES]:
        alike = [name for name in by_name if name[0] == word[0] and abs(len(name) - len(word)) < 2]
        if len(close := get_close_matches(word, alike, n=2, cutoff=0.85)) == 1:
            return _matches(close[0], by_name)
    return []


def _find_by_part(text: str, by_name: _ByName) -> list[Named]:
    """People say "the backups" for `db-backup`."""
    said = {word.removesuffix("s") for word in _WORD.findall(text) if len(word) >= _SHORTEST_PART}
    shared = {name: len(said & {part.removesuffix("s") for part in name.split("-")}) for name in by_name}
    most = max([1, *shared.values()])
    matches = _matches(" ".join(name for name, count in shared.items() if count == most), by_name)
    return matches if len(matches) <= MAX_MENTIONS else []


async def _unnamed(turn: Turn, text: str, by_name: _ByName) -> list[Named]:
    """What a complaint is about when it names nothing exactly."""
    if misspelt := _find_misspelt(text, by_name):
        return misspelt
    if not turn.namespace or _GENERAL.search(text):
        return []
    if partly_named := _find_by_part(text, by_name):
        return partly_named
    found = await survey(turn.cluster, turn.namespace)
    # A survey reads no logs, ports or policies, so what it calls healthy can still be out of reach.
    failing = Concern(text).reports(Effect.FAILURE) or OUTAGE.search(text)
    suspects = found.broken or (found.quiet or found.healthy if failing else [])
    # Among many, two picked by rank would only mislead.
    few = suspects if len(suspects) <= MAX_MENTIONS else []
    return [Named(*entry.target.partition("/")[::2], entry.namespace) for entry in few]


async def _custom(turn: Turn, text: str) -> list[Named]:
    """A custom resource, or the namespace itself if it is stuck in deletion."""
    if not turn.namespace:
        return []
    with suppress(UserError):
        if dig(await turn.cluster.find("namespaces", turn.namespace), "metadata", "deletionTimestamp"):
            return [Named("Namespace", turn.namespace, "")]
        kinds = sorted(await turn.cluster.custom_kinds(), key=lambda kind: kind.name.lower() not in text)
        resources = {kind.resource: kind.resource for kind in kinds[:_MOST_CUSTOM_KINDS]}
        return _matches(text, await _names_of(turn, resources))
    return []


async def _names_of(turn: Turn, kinds: dict[str, str]) -> _ByName:
    by_name: _ByName = {}

    async def read(resource: str, kind: str) -> None:
        with suppress(UserError):  # A role may leave a kind out.
            page = await turn.cluster.page(
                resource, turn.namespace, limit=_MOST_OF_A_RARER_KIND, accept=METADATA_ONLY
            )
            for obj in page["items"]:
                # A ConfigMap has no health of its own, except that it can be stuck in deletion.
                if kind != "ConfigMap" or "deletionTimestamp" in obj["metadata"]:
                    by_name.setdefault(name_of(obj), []).append(Named(kind, name_of(obj), turn.namespace))

    await asyncio.gather(*(read(*pair) for pair in kinds.items()))
    return {name: sorted(same, key=lambda one: one.kind) for name, same in by_name.items()}


def _matches(text: str, by_name: _ByName) -> list[Named]:
    words = _WORD.findall(text)
    matches: dict[Named, None] = {}
    for previous, word, following in zip(["", *words], words, [*words[1:], ""], strict=False):
        # A host name, or the name of one of a workload's pods, names it too.
        spellings = (
            f"{word}-{following}",
            word,
            word.split(".")[0],
            _GENERATED_SUFFIX.sub("", word),
            word.rpartition("-")[0],
        )
        name = next((name for name in spellings if name in by_name), "")
        if name == word.rpartition("-")[0] and not _GENERATED_SUFFIX.search(word):
            continue
        candidates = by_name.get(name, [])
        candidates = [c for c in candidates if c.namespace in {*words, *word.split(".")}] or candidates
        spoken = [c for c in candidates if previous in _SPOKEN.get(c.kind, ())]
        # A node's name can be an everyday word.
        candidates = spoken or [c for c in candidates if c.kind != "Node" or not name.isalpha()]
        if candidates and len({c.namespace for c in candidates if c.kind == candidates[0].kind}) == 1:
            matches[candidates[0]] = None
    return list(matches)
