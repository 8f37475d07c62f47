"""The pages that come from the code. Run this module to rewrite them."""

import ast
import inspect
import json
from itertools import pairwise
from pathlib import Path
from typing import get_args, get_origin

from pydantic import BaseModel, SecretStr
from pydantic_core import to_jsonable_python

from bot.cli.graphs import mermaid
from bot.handlers.feishu.config import FeishuSettings
from bot.handlers.slack.config import SlackSettings
from bot.settings import Config, Environment

DOCS = Path(__file__).parents[2] / "docs"
INTRODUCTION = """# Settings

Behaviour is set in a YAML file named by `KUBEHAND_CONFIG`. Secrets and addresses come from the environment. \
A wrong or unknown key stops the start with one line that names it. \
So does a list entry that could match nothing, such as one with a full-width comma. Settings are read once, at start.

LangSmith's own variables, such as `LANGSMITH_TRACING`, turn on [tracing](operations.md).
"""


def descriptions(model):
    body = ast.parse(inspect.getsource(model)).body[0].body
    return {
        field.target.id: " ".join(text.value.value.split())
        for field, text in pairwise(body)
        if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr)
    }


def nested(annotation):
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(nested, get_args(annotation))), None)


def row(key, field, description):
    assert description, f"{key} has no docstring"
    default = None if field.is_required() else field.get_default(call_default_factory=True)
    value = None if isinstance(default, SecretStr) else to_jsonable_python(default)
    shown = (
        "" if value in (None, "", [], {}) else f"`{value if isinstance(value, str) else json.dumps(value)}`"
    )
    return (
        f"| `{key}` | {'required' if field.is_required() else shown} | {description.replace('|', '&#124;')} |"
    )


def rows(model, prefix=""):
    described = descriptions(model)
    for name, field in model.model_fields.items():
        key, inner = prefix + field.alias, nested(field.annotation)
        if inner is None or (prefix and name in described and inner is not field.annotation):
            yield row(key, field, described.get(name))
        if inner and prefix:
            step = (
                "." if inner is field.annotation else ".*." if get_origin(field.annotation) is dict else "[]."
            )
            yield from rows(inner, key + step)


def table(first_column, lines):
    return "\n".join([f"| {first_column} | Default | Meaning |", "|---|---|---|", *lines]) + "\n"


def settings_page():
    variables = [
        row((model.model_config["env_prefix"] + name).upper(), field, descriptions(model).get(name))
        for model in (Environment, SlackSettings, FeishuSettings)
        for name, field in model.model_fields.items()
    ]
    parts = [
        INTRODUCTION,
        "## Environment\n",
        table("Variable", variables),
        "## General\n",
        table("Key", rows(Config)),
    ]
    for name, field in Config.model_fields.items():
        if inner := nested(field.annotation):
            prefix = field.alias + ("." if inner is field.annotation else "[].")
            said = descriptions(Config).get(name)
            parts += [
                f"## {field.alias}\n",
                *([f"{said}\n"] if said else []),
                table("Key", rows(inner, prefix)),
            ]
    return "\n".join(parts)


def architecture_page():
    written, marker, _ = (DOCS / "architecture.md").read_text("utf-8").partition("<!-- graphs -->\n")
    return f"{written}{marker}\n{mermaid()}"


PAGES = {"settings.md": settings_page, "architecture.md": architecture_page}

if __name__ == "__main__":
    for page, write in PAGES.items():
        (DOCS / page).write_text(write(), "utf-8")
