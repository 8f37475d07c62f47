"""The editable state of a workload or a ConfigMap, in few tokens and with credentials masked.

The model reads `Facts.text`. The other fields let code restrict a small model's choice to names that exist.
"""

import asyncio
import re
from collections.abc import Iterator
from contextlib import suppress

from pydantic import BaseModel

from agent.cluster.client import Cluster
from agent.cluster.objects import Object, dig, label_of, name_of
from agent.cluster.workloads import Revision, containers, pod_spec, revisions_of
from agent.errors import UserError
from agent.redaction import Redactor

_MAX_CONTAINERS = 6
_MAX_CONFIG_MAPS = 4
_MAX_ENTRIES = 25
_MAX_VALUE_CHARACTERS = 100


class ContainerFacts(BaseModel):
    name: str
    env_names: list[str]
    resources: dict[str, str]
    """Keyed as `memory_limit` or `cpu_request`."""


class Facts(BaseModel):
    kind: str
    name: str
    namespace: str
    text: str
    replica_count: int | None = None
    has_previous_revision: bool = False
    containers: list[ContainerFacts] = []
    config_map_keys: dict[str, list[str]] = {}
    """For each ConfigMap that was read, its keys."""


async def read_facts(cluster: Cluster, obj: Object, message: str) -> Facts:
    """The facts of a workload or a ConfigMap. Where a list is cut, the entries that `message` names stay."""
    names = list(dict.fromkeys(_get_config_map_names(pod_spec(obj))))[:_MAX_CONFIG_MAPS]
    revisions, contents = await asyncio.gather(
        _read_revisions(cluster, obj),
        asyncio.gather(*(_read_config_map(cluster, name, obj["metadata"]["namespace"]) for name in names)),
    )
    config_maps = dict(zip(names, contents, strict=True))
    if obj["kind"] == "ConfigMap":
        config_maps = {name_of(obj): obj.get("data", {})}
    # Masking a large ConfigMap takes long enough to stall the event loop.
    return await asyncio.to_thread(_build_facts, obj, revisions, config_maps, message)


async def _read_revisions(cluster: Cluster, obj: Object) -> list[Revision] | None:
    """None if they cannot be read."""
    with suppress(UserError):
        return await revisions_of(cluster, obj)
    return None


async def _read_config_map(cluster: Cluster, name: str, namespace: str) -> dict[str, str] | str:
    """The ConfigMap's data, or why it is absent."""
    try:
        config_map = await cluster.find("configmaps", name, namespace)
    except UserError:
        return "could not be read"
    return dict(config_map.get("data", {})) if config_map else "does not exist"


def _get_config_map_names(spec: Object) -> Iterator[str]:
    sources = [
        *(entry.get("valueFrom") for container in containers(spec) for entry in container.get("env", [])),
        *(source for container in containers(spec) for source in container.get("envFrom", [])),
        *spec.get("volumes", []),
        *(
            source
            for volume in spec.get("volumes", [])
            for source in dig(volume, "projected", "sources", default=[])
        ),
    ]
    for source in sources:
        for key in ("configMapKeyRef", "configMapRef", "configMap"):
            if (name := dig(source, key, "name")) and name != "kube-root-ca.crt":
                yield name


def _build_facts(
    obj: Object, revisions: list[Revision] | None, config_maps: dict[str, dict[str, str] | str], message: str
) -> Facts:
    previous = revisions[-2] if revisions and len(revisions) > 1 else None
    redactor, previous_spec = Redactor(), previous.template["spec"] if previous else {}
    redactor.learn([obj, previous_spec, config_maps])
    spec, previous_spec = redactor.data([pod_spec(obj), previous_spec])
    config_maps = redactor.data(config_maps)
    words = set(re.findall(r"[a-z0-9]+", message.lower()))
    lines = [_describe_workload(obj)] if spec else []
    lines += (_describe_container(container, words) for container in containers(spec)[:_MAX_CONTAINERS])
    if previous:
        lines.append(
            f"previous revision {previous.number} differs in: {_describe_difference(previous_spec, spec, words)}"
        )
    elif revisions is None:
        lines.append("revisions could not be read")
    for name, data in config_maps.items():
        summary = data if isinstance(data, str) else _format_entries(data, words) or "no keys"
        lines.append(f"configmap/{name}: {summary}")
    return Facts(
        kind=obj["kind"],
        name=name_of(obj),
        namespace=obj["metadata"]["namespace"],
        text="\n".join(lines),
        replica_count=dig(obj, "spec", "replicas"),
        has_previous_revision=previous is not None,
        containers=[
            ContainerFacts(
                name=container["name"],
                env_names=_select_keys(_get_env(container), words),
                resources=_get_resources(container),
            )
            for container in containers(spec)[:_MAX_CONTAINERS]
        ],
        config_map_keys={
            name: _select_keys(data, words) for name, data in config_maps.items() if isinstance(data, dict)
        },
    )


def _describe_workload(obj: Object) -> str:
    if (replica_count := dig(obj, "spec", "replicas")) is not None:
        ready_count = dig(obj, "status", "readyReplicas", default=0)
        return f"{label_of(obj)}: replicas {replica_count}, {ready_count} ready"
    schedule = dig(obj, "spec", "schedule")
    return f"{label_of(obj)}: schedule {schedule}" if schedule else label_of(obj)


def _describe_container(container: Object, words: set[str]) -> str:
    parts = [f"container {container['name']}: image {container.get('image')}"]
    if env := _get_env(container):
        parts.append(f"env {_format_entries(env, words)}")
    parts += (f"{name} {amount}" for name, amount in _get_resources(container).items())
    return "; ".join(parts)


def _describe_difference(previous_spec: Object, spec: Object, words: set[str]) -> str:
    """The settings of `previous_spec` that differ from those of `spec`."""

    def get_settings(pod: Object) -> dict[tuple[str, str], str]:
        return {
            (container["name"], key): value
            for container in containers(pod)
            for key, value in {
                "image": container.get("image", ""),
                **_get_env(container),
                **_get_resources(container),
            }.items()
        }

    old, new = get_settings(previous_spec), get_settings(spec)
    changed = {key[1]: old.get(key, "(unset)") for key in old | new if old.get(key) != new.get(key)}
    return _format_entries(changed, words) or "no image, env or resources"


def _get_env(container: Object) -> dict[str, str]:
    env = {}
    for entry in container.get("env", []):
        if key := dig(entry, "valueFrom", "configMapKeyRef"):
            env[entry["name"]] = f"(key {key['key']} of configmap/{key.get('name')})"
        elif source := entry.get("valueFrom"):
            env[entry["name"]] = "(from a Secret)" if "secretKeyRef" in source else "(from the pod)"
        else:
            env[entry["name"]] = entry.get("value", "")
    return env


def _get_resources(container: Object) -> dict[str, str]:
    return {
        f"{resource}_{side.removesuffix('s')}": amount
        for side in ("requests", "limits")
        for resource, amount in dig(container, "resources", side, default={}).items()
    }


def _select_keys(entries: dict[str, str], words: set[str]) -> list[str]:
    """The keys to show, those that share the most with `words` first."""
    ranked = sorted(entries, key=lambda key: -len(words.intersection(re.findall(r"[a-z0-9]+", key.lower()))))
    return ranked[:_MAX_ENTRIES]


def _format_entries(entries: dict[str, str], words: set[str]) -> str:
    keys = _select_keys(entries, words)
    pairs = [f"{key}={_format_value(entries[key])}" for key in keys]
    omitted_count = len(entries) - len(keys)
    return ", ".join([*pairs, f"and {omitted_count} more"] if omitted_count else pairs)


def _format_value(value: str) -> str:
    if (line_count := len(value.strip().splitlines())) > 1:
        return f"(a file of {line_count} lines)"
    value = value.strip()
    return value if len(value) <= _MAX_VALUE_CHARACTERS else f"{value[:_MAX_VALUE_CHARACTERS]}…"
