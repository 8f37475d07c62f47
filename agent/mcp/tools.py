"""A server's tool as one of the agent's. The settings alone say where it is offered and whether it needs approval."""

from collections.abc import Callable
from typing import Any

import orjson
import structlog
from jsonschema import Draft202012Validator, SchemaError
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from jsonschema.validators import validator_for
from mcp import types
from referencing import Registry
from referencing.exceptions import Unresolvable

from agent.changes.model import Call
from agent.errors import UserError
from agent.i18n import t
from agent.mcp.link import Link
from agent.tools.base import Result, Tool
from agent.tools.changing import propose
from agent.turn import Turn

MAX_DESCRIPTION = 500
MAX_ARGUMENT_DESCRIPTION = 200
MAX_SCHEMA_BYTES = 12_000
log = structlog.get_logger()


class Unusable(Exception):
    """The tool cannot be put before a model. One bad schema would make its API refuse every request."""


def as_tool(link: Link, listed: types.Tool) -> Tool:
    settings = link.settings
    name, read_only = settings.function_name(listed.name), listed.name in settings.read_only
    validator = _validator(listed.input_schema)

    def shortened(text: str, length: int = MAX_ARGUMENT_DESCRIPTION) -> str:
        return " ".join(link.transport.masked(text[: 10 * length]).split())[:length]

    schema = {"properties": {}} | _trimmed(listed.input_schema, shortened) | {"type": "object"}
    if len(orjson.dumps(schema)) > MAX_SCHEMA_BYTES:
        raise Unusable(f"its schema is over {MAX_SCHEMA_BYTES} bytes")

    def offered(turn: Turn) -> bool:
        return not {"*", turn.origin.channel}.isdisjoint(settings.channels) and (
            read_only or turn.may_propose
        )

    async def run(turn: Turn, /, **given: Any) -> Result:
        if not offered(turn):
            raise UserError(t("`{name}` is not available in this conversation.", name=name))
        arguments = _checked(validator, given)
        if not read_only:
            return await propose(
                turn, [Call(server=settings.name, tool=listed.name, arguments=arguments)], ""
            )
        try:
            return Result(await link.call(listed.name, arguments))
        except UserError:
            raise
        except Exception as error:
            log.warning("MCP call failed", tool=name, error=link.transport.masked(str(error)))
            raise UserError(t("`{server}` gave no usable answer.", server=settings.name)) from None

    description = shortened(listed.description or listed.name, MAX_DESCRIPTION)
    return Tool(
        name, description if read_only else f"Propose, for approval: {description}", schema, run, offered
    )


def _validator(schema: dict[str, Any]) -> Validator:
    kind = validator_for(schema, Draft202012Validator)
    try:
        kind.check_schema(schema)
    except SchemaError:
        raise Unusable("its schema is not valid") from None
    # With an empty registry, a `$ref` is never fetched from the network.
    return kind(schema, registry=Registry())


def _checked(validator: Validator, given: dict[str, Any]) -> dict[str, Any]:
    try:
        # Models send null for what they mean to leave out. Where the tool takes null, it may mean something.
        refused = {error.path[0] for error in validator.iter_errors(given) if error.path}
        arguments = {key: value for key, value in given.items() if value is not None or key not in refused}
        error = best_match(validator.iter_errors(arguments))
    except Unresolvable:
        raise UserError(
            t("The tool's schema refers to another document, so its arguments cannot be checked.")
        ) from None
    if error:
        raise UserError(t("Bad arguments. {problems}", problems=f"{error.json_path}: {error.message[:300]}"))
    return arguments


def _trimmed(part: Any, shortened: Callable[[str], str]) -> Any:
    """A schema with short descriptions and no titles. An argument that has such a name is not a string, and stays."""
    if isinstance(part, list):
        return [_trimmed(item, shortened) for item in part]
    if not isinstance(part, dict):
        return part
    return {
        key: shortened(value)
        if key == "description" and isinstance(value, str)
        else _trimmed(value, shortened)
        for key, value in part.items()
        if not (key in ("title", "$schema", "$comment") and isinstance(value, str))
    }
