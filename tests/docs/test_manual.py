"""The manual's examples work, and its reference matches the code."""

import re

import pytest
import typer
import yaml

from agent.commands.grammar import parse
from agent.graph import Agent
from agent.llm.models import ModelSettings
from agent.llm.tool_support import ToolSupport
from agent.tools import metrics
from bot.cli.main import app
from bot.settings import Config
from tests.docs.generated import DOCS, PAGES

MANUAL = sorted([*DOCS.glob("*.md"), *DOCS.parent.glob("*.md")])


@pytest.mark.parametrize("page", PAGES)
def test_a_generated_page_is_current(page):
    assert (DOCS / page).read_text("utf-8") == PAGES[page](), "run: python -m tests.docs.generated"


def test_every_settings_example_loads():
    keys = {field.alias for field in Config.model_fields.values()}
    blocks = [
        b for page in MANUAL for b in re.findall(r"```yaml\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    ]
    examples = [
        e for block in blocks for e in yaml.safe_load_all(block) if isinstance(e, dict) and e.keys() <= keys
    ]
    assert len(examples) > 5
    for example in examples:
        Config.model_validate(example)


def test_every_command_in_the_manual_and_the_help_is_one():
    tools = Agent(None, ModelSettings(), ToolSupport()).tools | {tool.name: tool for tool in metrics.TOOLS}
    in_chat = (DOCS / "commands.md").read_text("utf-8").split("## The command line")[0]
    cells = [cell for line in re.findall(r"^\| `.*", in_chat, re.MULTILINE) for cell in line.split(" | ")[:2]]
    helps = [
        line
        for file in DOCS.parent.glob("agent/prompts/help.*")
        for line in re.findall("^- .*", file.read_text("utf-8"), re.M)
    ]
    commands = [
        c
        for text in cells + helps
        for c in re.findall("`([^`]*)`", text)
        if not re.search(r"^-|\.\.\.|名称", c)
    ]
    assert len(commands) > 80
    for text in commands:
        command = parse(text)
        assert command, text
        tools[command.tool].arguments.model_validate(command.arguments)


def test_every_command_line_in_the_manual_exists():
    root = typer.main.get_command(app)
    listed = re.findall(r"^\| `kubehand (\w+)`", (DOCS / "commands.md").read_text("utf-8"), re.MULTILINE)
    assert sorted(listed) == sorted(root.commands)
    for page in MANUAL:
        for name, then in re.findall(
            r"(?:^|`|bin/)kubehand ([a-z]+)(?: ([a-z]+)(?=[ `\n]))?", "\n".join(code_in(page)), re.M
        ):
            assert name in root.commands, f"{page.name}: {name}"
            assert not then or then in getattr(root.commands[name], "commands", [then]), (
                f"{page.name}: {name} {then}"
            )


def code_in(page):
    text = page.read_text("utf-8")
    return re.findall(r"```(?:sh|bash|console)\n(.*?)```", text, re.DOTALL) + re.findall(
        r"`kubehand [^`\n]*`", text
    )


def test_every_link_leads_somewhere():
    for page in MANUAL:
        for target in re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
