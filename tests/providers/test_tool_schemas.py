"""An MCP server's schema is reduced to what every provider accepts."""

import copy
import json

import pytest
from langchain_core.messages import HumanMessage

from agent.llm.tool_schemas import normalize_tool

STRING, INTEGER = {"type": "string"}, {"type": "integer"}
NODE_REFERENCE = {"$ref": "#/$defs/node"}
DEFINITIONS = {"node": {"type": "object", "properties": {"child": NODE_REFERENCE}}, "count": INTEGER}
CASES = {
    "optional": (
        {"anyOf": [{"type": "null"}, INTEGER], "description": "Limit.", "default": None},
        INTEGER | {"description": "Limit."},
    ),
    "type list": ({"type": ["null", "integer"], "minimum": 1}, INTEGER | {"minimum": 1}),
    "no items": ({"type": "array"}, {"type": "array", "items": STRING}),
    "tuple": ({"type": "array", "prefixItems": [INTEGER, INTEGER]}, {"type": "array", "items": INTEGER}),
    "constants": ({"oneOf": [{"const": "a"}, {"const": "b"}]}, STRING | {"enum": ["a", "b"]}),
    "numeric enum": ({"enum": [1, 2]}, INTEGER | {"description": "One of [1, 2]."}),
    "reference": ({"allOf": [{"$ref": "#/$defs/count"}]}, INTEGER),
    "cycle": (NODE_REFERENCE, {"type": "object", "properties": {"child": {"type": "object"}}}),
    "self reference": ({"$ref": "#"}, {"type": "object"}),
    "other document": ({"$ref": "other.json#/a"}, STRING),
    "any value": (True, STRING),
    "format": (STRING | {"format": "uri"}, STRING | {"description": "Format: uri."}),
    "keyword as a name": (
        {"properties": {"anyOf": STRING}, "required": ["anyOf", "absent"], "additionalProperties": False},
        {"type": "object", "properties": {"anyOf": STRING}, "required": ["anyOf"]},
    ),
    "object union": (
        {
            "anyOf": [
                {"properties": {"kind": {"const": "a"}, "size": INTEGER}, "required": ["kind", "size"]},
                {"properties": {"kind": {"const": "b"}}, "required": ["kind"]},
            ]
        },
        {
            "type": "object",
            "properties": {"kind": STRING | {"enum": ["a", "b"]}, "size": INTEGER},
            "required": ["kind"],
        },
    ),
}


def build_tool(properties, definitions=DEFINITIONS, **keywords):
    parameters = {"type": "object", "properties": properties, "$defs": definitions, **keywords}
    return {
        "type": "function",
        "function": {"name": "search", "description": "Find.", "parameters": parameters},
    }


def get_properties(tool):
    return normalize_tool(tool)["function"]["parameters"]["properties"]


@pytest.mark.parametrize(("schema", "expected"), CASES.values(), ids=CASES)
def test_schema_is_normalized(schema, expected):
    assert get_properties(build_tool({"value": schema})) == {"value": expected}


def test_union_at_the_root_keeps_every_property():
    tool = build_tool({"query": STRING}, anyOf=[{"properties": {"id": INTEGER}}, {"required": ["query"]}])
    assert get_properties(tool) == {"id": INTEGER, "query": STRING}


def test_tool_is_normalized_once_and_not_modified():
    tool = build_tool({"value": {"anyOf": [NODE_REFERENCE, {"type": "null"}]}})
    original = copy.deepcopy(tool)
    assert normalize_tool(tool) is normalize_tool(original)
    assert tool == original


def test_exponential_references_are_bounded():
    definitions = {
        str(level): {"properties": {name: {"$ref": f"#/$defs/{level + 1}"} for name in "abcdef"}}
        for level in range(20)
    }
    assert len(json.dumps(get_properties(build_tool({"value": {"$ref": "#/$defs/0"}}, definitions)))) < 20_000


async def test_provider_accepts_every_normalized_schema(provider, connect_models):
    tool = build_tool({name: schema for name, (schema, _) in CASES.items()}, anyOf=[{"required": ["tuple"]}])
    model = (await connect_models(provider.url)).primary
    assert (await model.generate_reply([HumanMessage("hello")], tools=[tool])).content == "Noted."
