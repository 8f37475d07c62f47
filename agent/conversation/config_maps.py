"""Finds the ConfigMaps that a message is about, by their names or by their keys."""

import asyncio
import re

from agent.cluster.objects import Object, name_of
from agent.commands.words import narrow
from agent.errors import UserError
from agent.mentions import MAX_MENTIONS
from agent.tools.locating import visible
from agent.turn import Turn

_MAX_SEARCHED_COUNT = 20
_NAME = re.compile(r"[a-z0-9](?:[a-z0-9._-]*[a-z0-9])?")
_SEPARATOR = re.compile("[._-]")
_GENERIC_NAME_PARTS = {"config", "configmap", "settings", "env", "cm"}


async def find_config_maps(turn: Turn, *, may_guess: bool) -> list[Object]:
    """Those named in full. With `may_guess`, failing that, those named in part or with a key that is named.

    The result is empty if the message could mean more than two, or one name in several namespaces.
    """
    names = set(_NAME.findall(narrow(turn.text).lower()))
    words = {part for name in names for part in _SEPARATOR.split(name)}
    try:
        listed = await visible(turn.cluster, ["configmaps"], turn.namespace)
    except UserError:  # A role may leave the kind out.
        return []
    listed = [obj for obj in listed if name_of(obj) != "kube-root-ca.crt"]
    listed = [obj for obj in listed if obj["metadata"]["namespace"] in names] or listed
    named = [obj for obj in listed if name_of(obj) in names]
    if not named and may_guess:
        named = [obj for obj in listed if set() < set(name_of(obj).split("-")) - _GENERIC_NAME_PARTS <= words]
    candidates = named or (listed if may_guess else [])
    if len(candidates) > _MAX_SEARCHED_COUNT:
        return []
    objects = await asyncio.gather(
        *(turn.cluster.find("configmaps", name_of(obj), obj["metadata"]["namespace"]) for obj in candidates)
    )
    found = [obj for obj in objects if obj and (named or _has_named_key(obj, words))]
    return found if len(found) == len({name_of(obj) for obj in found}) <= MAX_MENTIONS else []


def _has_named_key(config_map: Object, words: set[str]) -> bool:
    return any(set(_SEPARATOR.split(key.lower())) <= words for key in config_map.get("data", {}))
