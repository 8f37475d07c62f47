"""Every message that people read exists in Chinese, with the same placeholders."""

import ast
from pathlib import Path
from string import Formatter

from agent.i18n import catalogue

ROOT = Path(__file__).parents[1]


def messages():
    for file in (*ROOT.glob("agent/**/*.py"), *ROOT.glob("bot/**/*.py")):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "t":
                yield file.relative_to(ROOT), node


def placeholders(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name}


def test_every_message_is_a_literal_that_gets_its_values():
    for file, call in messages():
        assert isinstance(call.args[0], ast.Constant), f"{file}:{call.lineno}"
        given = {keyword.arg for keyword in call.keywords}
        assert None in given or placeholders(call.args[0].value) <= given, f"{file}:{call.lineno}"


def test_the_catalogue_holds_every_message_and_no_other():
    assert {call.args[0].value for _, call in messages()} == set(catalogue("zh"))


def test_a_translation_keeps_the_placeholders():
    assert [key for key, text in catalogue("zh").items() if placeholders(key) != placeholders(text)] == []
