"""Reduces a tool's JSON Schema to the subset that every provider accepts.

One unsupported keyword makes a provider refuse the whole request, and so disables every tool. The
result only guides the model: arguments are still validated against the tool's original schema.
"""

import json
from functools import lru_cache
from typing import Any

import orjson

Schema = dict[str, Any]
_KEYWORDS_BY_TYPE = {
    "string": ("minLength", "maxLength", "pattern"),
    "integer": ("minimum", "maximum"),
    "number": ("minimum", "maximum"),
    "array": ("minItems", "maxItems"),
}
_JSON_TYPES = {bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}
_MAX_DEPTH = 12
# Nested references can expand exponentially.
_MAX_REFERENCE_COUNT = 100


def normalize_tool(tool: Schema) -> Schema:
    """Return `tool`, in the OpenAI format, with portable parameters. The result is cached and shared."""
    try:
        return _normalize_serialized_tool(orjson.dumps(tool))
    except orjson.JSONEncodeError:  # A bound of more than 64 bits.
        return _normalize_serialized_tool(json.dumps(tool).encode())


@lru_cache(maxsize=1024)
def _normalize_serialized_tool(serialized: bytes) -> Schema:
    function = json.loads(serialized)["function"]
    root = function.get("parameters") or {}
    parameters = _Normalizer(root).normalize_schema(root | {"type": "object"}, 0, ("#",))
    parameters.setdefault("properties", {})
    return {"type": "function", "function": function | {"parameters": parameters}}


class _Normalizer:
    def __init__(self, root: Schema) -> None:
        self._root = root
        self._reference_count = 0

    def normalize_schema(self, schema: Any, depth: int, references: tuple[str, ...]) -> Schema:
        """Normalize one node. `references` holds those being expanded above it, to detect a cycle."""
        schema, references = self._flatten_schema(schema, references)
        schema_type = _select_type(schema)
        result: Schema = {"type": schema_type}
        notes = [schema.get("description")]
        values = [value for value in schema.get("enum", ()) if value is not None]
        if values and schema_type == "string" and all(value and isinstance(value, str) for value in values):
            result["enum"] = values
        elif values:  # Gemini accepts only non-empty strings in `enum`.
            notes.append(f"One of {json.dumps(values, ensure_ascii=False)}.")
        if "format" in schema:
            notes.append(f"Format: {schema['format']}.")
        if description := " ".join(note for note in notes if note and isinstance(note, str)):
            result["description"] = description
        for keyword in (*_KEYWORDS_BY_TYPE.get(schema_type, ()), "default"):
            if schema.get(keyword) is not None:
                result[keyword] = schema[keyword]
        if schema_type == "array":
            items = schema.get("items") or schema.get("prefixItems")
            items = {"anyOf": items} if isinstance(items, list) else items
            result["items"] = self.normalize_schema(
                items if depth < _MAX_DEPTH else {}, depth + 1, references
            )
        elif schema_type == "object" and "properties" in schema and depth < _MAX_DEPTH:
            properties = {
                name: self.normalize_schema(child, depth + 1, references)
                for name, child in schema["properties"].items()
                if child is not False
            }
            if required := [name for name in _get_required(schema) if name in properties]:
                result["required"] = required
            result["properties"] = properties
        return result

    def _flatten_schema(self, schema: Any, references: tuple[str, ...]) -> tuple[Schema, tuple[str, ...]]:
        """Replace `$ref`, `const`, `allOf`, `anyOf` and `oneOf` at the top level of `schema`."""
        if not isinstance(schema, dict):
            return {}, references
        schema = dict(schema)
        if "const" in schema:
            schema["enum"] = [schema.pop("const")]
        parts, expanded = [], set(references)
        if isinstance(reference := schema.pop("$ref", None), str):
            self._reference_count += 1
            target = self._resolve_reference(reference)
            if reference in references or self._reference_count > _MAX_REFERENCE_COUNT:
                target = {"type": _select_type(target)}
            part, part_references = self._flatten_schema(target, (*references, reference))
            parts.append(part)
            expanded.update(part_references)
        for keyword in ("allOf", "anyOf", "oneOf"):
            flattened = [self._flatten_schema(child, references) for child in schema.pop(keyword, ())]
            children = [child for child, _ in flattened]
            expanded.update(reference for _, child_references in flattened for reference in child_references)
            if children:
                parts += children if keyword == "allOf" else [_merge_alternatives(children)]
        return _merge_constraints([*parts, schema]), tuple(expanded)

    def _resolve_reference(self, reference: str) -> Schema:
        """Follow a JSON Pointer into the root schema. Another document is never fetched."""
        if reference != "#" and not reference.startswith("#/"):
            return {}
        target: Any = self._root
        for token in reference.split("/")[1:]:
            if isinstance(target, list):
                target = {str(index): item for index, item in enumerate(target)}
            target = (
                target.get(token.replace("~1", "/").replace("~0", "~")) if isinstance(target, dict) else None
            )
        return target if isinstance(target, dict) else {}


def _select_type(schema: Schema) -> str:
    declared = schema.get("type")
    for name in declared if isinstance(declared, list) else [declared]:
        if name and name != "null":
            return str(name)
    if "properties" in schema or "additionalProperties" in schema:
        return "object"
    if "items" in schema or "prefixItems" in schema:
        return "array"
    first_value = next((value for value in schema.get("enum", ()) if value is not None), "")
    return _JSON_TYPES.get(type(first_value), "string")


def _get_required(schema: Schema) -> list[str]:
    required = schema.get("required")
    return required if isinstance(required, list) else []


def _merge_constraints(schemas: list[Schema]) -> Schema:
    """Merge `schemas` that all apply. For a repeated keyword, the last value wins."""
    merged = {key: value for schema in schemas for key, value in schema.items()}
    if "properties" in merged:
        merged["properties"] = _merge_properties(schemas, "allOf")
    merged["required"] = list(dict.fromkeys(name for schema in schemas for name in _get_required(schema)))
    return merged


def _merge_alternatives(schemas: list[Schema]) -> Schema:
    """Merge those of `schemas` that have the first non-null type, and drop the others."""
    schemas = [schema for schema in schemas if schema.get("type") != "null"] or [{}]
    schemas = [schema for schema in schemas if _select_type(schema) == _select_type(schemas[0])]
    merged = dict(schemas[0])
    if all("enum" in schema for schema in schemas):
        values = {json.dumps(value): value for schema in schemas for value in schema["enum"]}
        merged["enum"] = list(values.values())
    else:
        merged.pop("enum", None)
    if any("properties" in schema for schema in schemas):
        merged["properties"] = _merge_properties(schemas, "anyOf")
    merged["required"] = [
        name for name in _get_required(merged) if all(name in _get_required(schema) for schema in schemas)
    ]
    return merged


def _merge_properties(schemas: list[Schema], keyword: str) -> Schema:
    """Collect the properties of `schemas`. Several definitions of one name are combined under `keyword`."""
    definitions: dict[str, list[Any]] = {}
    for schema in schemas:
        for name, child in schema.get("properties", {}).items():
            definitions.setdefault(name, []).append(child)
    return {name: found[0] if len(found) == 1 else {keyword: found} for name, found in definitions.items()}
