"""What a container is given before it starts: its image, its environment and its mounted files."""

import base64
import posixpath
import re

from bot.sandbox.api import Api, Json
from bot.sandbox.node.reporter import persist

IMAGES = ("lab.test/app:1.0", "lab.test/app:1.1", "lab.test/app:2.0")
_REFERENCE = re.compile(r"([\w.-]+(:\d+)?/)?[a-z0-9][a-z0-9._/-]*(:\w[\w.-]*)?(@sha256:[0-9a-f]{64})?")
_UNITS = {"": 1, "m": 1e-3} | {
    prefix + suffix: base ** (power + 1)
    for prefixes, suffix, base in (("kMGTPE", "", 1000), ("KMGTPE", "i", 1024))
    for power, prefix in enumerate(prefixes)
}


class Missing(Exception):
    """The pod names something that does not exist. The message is the kubelet's."""


def is_image_name(image: str) -> bool:
    return _REFERENCE.fullmatch(image) is not None


def pull_failure(image: str) -> str:
    """No registry can be reached, so every pull fails as it does for an unknown tag."""
    return (
        f'rpc error: code = NotFound desc = failed to pull and unpack image "{image}": '
        f'failed to resolve reference "{image}": {image}: not found'
    )


def memory_limit(container: Json) -> float:
    quantity = container.get("resources", {}).get("limits", {}).get("memory", "0")
    number = quantity.rstrip("mkKMGTPEi")
    return float(number) * _UNITS[quantity[len(number) :]] or float("inf")


def substituted(text: str, env: dict[str, str]) -> str:
    """Kubernetes fills in `$(NAME)` itself, in commands and in env values."""
    return re.sub(r"\$\((\w+)\)", lambda found: env.get(found[1], found[0]), text)


class Inputs:
    def __init__(self, api: Api, pod: Json) -> None:
        self._api, self._pod = api, pod
        self._namespace = pod["metadata"]["namespace"]

    async def environment(self, container: Json) -> dict[str, str]:
        env = {"HOSTNAME": self._pod["metadata"]["name"]}
        for source in container.get("envFrom", []):
            kind = "secret" if "secretRef" in source else "configMap"
            reference = source[f"{kind}Ref"]
            data = await self._data(kind, reference["name"], reference)
            env |= {source.get("prefix", "") + key: value for key, value in data.items()}
        for variable in container.get("env", []):
            value = await self._value(variable.get("valueFrom", {}))
            env[variable["name"]] = value or substituted(variable.get("value", ""), env)
        return env

    async def volume(self, volume: Json) -> dict[str, str]:
        """The files of a ConfigMap or Secret volume. Volumes of other kinds are empty."""
        for kind, name_key in (("configMap", "name"), ("secret", "secretName")):
            if source := volume.get(kind):
                data = await self._data(kind, source[name_key], source)
                paths = {item["key"]: item["path"] for item in source.get("items", [])}
                if (absent := paths.keys() - data.keys()) and not source.get("optional"):
                    what = "secret key" if kind == "secret" else "config key"
                    start = "" if kind == "secret" else "configmap "
                    raise Missing(f"{start}references non-existent {what}: {min(absent)}")
                return {paths.get(key, key): text for key, text in data.items() if key in (paths or data)}
        return {}

    async def _value(self, source: Json) -> str | None:
        for kind, title in (("configMap", "ConfigMap"), ("secret", "Secret")):
            if reference := source.get(f"{kind}KeyRef"):
                name, key = reference["name"], reference["key"]
                data = await self._data(kind, name, reference)
                if key not in data and not reference.get("optional"):
                    raise Missing(f"couldn't find key {key} in {title} {self._namespace}/{name}")
                return data.get(key)
        section, _, key = source.get("fieldRef", {}).get("fieldPath", "").partition(".")
        value: str | None = self._pod.get(section, {}).get(key)
        return value

    async def _data(self, kind: str, name: str, reference: Json) -> dict[str, str]:
        path = f"/api/v1/namespaces/{self._namespace}/{kind.lower()}s/{name}"
        found = await persist(lambda: self._api.request("GET", path))
        if found is None and not reference.get("optional"):
            raise Missing(f'{kind.lower()} "{name}" not found')
        data: dict[str, str] = (found or {}).get("data", {})
        if kind == "secret":
            return {key: base64.b64decode(value).decode(errors="replace") for key, value in data.items()}
        return data


def mounted(container: Json, volumes: dict[str, dict[str, str]]) -> dict[str, str]:
    files = {}
    for mount in container.get("volumeMounts", []):
        for name, text in volumes.get(mount["name"], {}).items():
            if "subPath" not in mount:
                files[posixpath.join(mount["mountPath"], name)] = text
            elif mount["subPath"] == name:
                files[mount["mountPath"]] = text
    return files
