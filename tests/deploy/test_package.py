"""The package metadata matches the code and the other files that name a Python version."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.deploy.helm import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def find_imported_modules(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            yield node.module.partition(".")[0]


def test_every_imported_package_is_declared():
    extras = [lines for name, lines in PROJECT["optional-dependencies"].items() if name != "dev"]
    declared = {
        canonicalize_name(Requirement(line).name)
        for lines in (PROJECT["dependencies"], *extras)
        for line in lines
    }
    paths = [*ROOT.glob("agent/**/*.py"), *ROOT.glob("bot/**/*.py")]
    imported = {module for path in paths for module in find_imported_modules(path)}
    third_party = imported - sys.stdlib_module_names - {"agent", "bot"}
    distributions = packages_distributions()

    undeclared = {
        module for module in third_party if declared.isdisjoint(map(canonicalize_name, distributions[module]))
    }

    assert "pydantic" in third_party
    assert undeclared == set()


def test_the_package_the_image_and_the_readmes_name_one_python_version():
    version = (ROOT / ".python-version").read_text().strip()

    assert PROJECT["requires-python"] == f">={version}"
    assert f"ARG BASE=python:{version}-" in (ROOT / "deploy/Dockerfile").read_text()
    for name in ("README.md", "README.zh.md"):
        assert f"uv tool install --python {version} " in (ROOT / name).read_text("utf-8")
