"""Writes the chart's values.schema.json: `make schema`.

The settings' keys come from the bot's own models, so Helm refuses a typo before it replaces a working
pod. The chart's other values take their types from their defaults.
"""

import json
from pathlib import Path

import yaml

from bot.settings import Config

CHART = Path(__file__).parents[2] / "charts/kubehand"
_TYPES = {bool: "boolean", int: "integer", str: "string", list: "array", dict: "object"}
_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}
_LIMITS = ("type", "enum", "minimum", "maximum", "exclusiveMinimum", "minItems", "required")


def _closed(properties, *required):
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return schema | ({"required": required} if required else {})


def _variables(value):
    names = {"pattern": "^[A-Za-z_][A-Za-z0-9_]*$"}
    return {"type": "object", "propertyNames": names, "additionalProperties": value}


_NOT_BY_DEFAULT = {
    "env": _variables({"type": ["string", "boolean", "number"]}),
    "secrets": _variables(_TEXT),
    "secretRefs": _variables(_closed({"name": _TEXT, "key": _TEXT}, "name")),
    "replicas": {"type": "integer", "minimum": 0},
    "image.tag": {"type": ["string", "integer"]},
    "image.pullPolicy": {"enum": ["Always", "IfNotPresent", "Never"]},
    "service.type": {"enum": ["ClusterIP", "NodePort", "LoadBalancer"]},
    "rbac.extraRead": _TEXTS,
    "runbooks.configMaps": {
        "type": "array",
        "items": _closed({"name": _TEXT, "url": _TEXT, "channels": _TEXTS}, "name"),
    },
    **{path: {"type": "object"} for path in ("resources", "podSecurityContext", "runbooks.git.resources")},
}


def _from_default(default, path):
    if path in _NOT_BY_DEFAULT:
        return _NOT_BY_DEFAULT[path]
    if isinstance(default, dict) and default:
        return _closed({key: _from_default(value, f"{path}.{key}") for key, value in default.items()})
    return {"type": _TYPES[type(default)]}


def _from_model(part, definitions):
    if "$ref" in part:
        return _from_model(definitions[part["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in part:
        return {"anyOf": [_from_model(option, definitions) for option in part["anyOf"]]}
    schema = {key: part[key] for key in _LIMITS if key in part}
    if "properties" in part:
        schema["properties"] = {key: _from_model(p, definitions) for key, p in part["properties"].items()}
    for key in ("items", "additionalProperties"):
        if key in part:
            schema[key] = part[key] if isinstance(part[key], bool) else _from_model(part[key], definitions)
    return schema


def values_schema():
    values = yaml.safe_load((CHART / "values.yaml").read_text())
    model = Config.model_json_schema()
    settings = _from_model(model, model["$defs"])["properties"]
    properties = {key: settings.get(key) or _from_default(default, key) for key, default in values.items()}
    # The bot also takes one ID in place of a list, and a bare path for a source.
    for field in properties["access"]["items"]["properties"].values():
        if field.get("type") == "array":
            field["type"] = ["array", "string"]
    sources = properties["knowledge"]["properties"]["sources"]
    sources["type"], sources["items"]["type"] = ["array", "string"], ["object", "string"]
    schema = _closed(properties | {"global": {"type": "object"}})
    return json.dumps({"$schema": "http://json-schema.org/draft-07/schema#"} | schema, indent=1) + "\n"


if __name__ == "__main__":
    (CHART / "values.schema.json").write_text(values_schema())
