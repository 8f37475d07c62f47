"""Prompts, as Markdown files beside this one."""

from functools import cache
from pathlib import Path


@cache
def prompt(name: str) -> str:
    return (Path(__file__).parent / f"{name}.md").read_text("utf-8").strip()
