"""Helm and kubectl, as a platform owner runs them."""

import asyncio
import json
import subprocess
from contextlib import asynccontextmanager
from pathlib import Path

import yaml

from tests.support.programs import program

ROOT = Path(__file__).parents[2]
CHART = ROOT / "charts/kubehand"
SLACK_VALUES = ROOT / "deploy/values-slack.yaml"
MCP = {"name": "wiki", "url": "https://wiki.test/mcp", "tools": ["find"], "channels": ["*"]}
EVERYTHING = {
    "secrets": {"SLACK_BOT_TOKEN": "xoxb-planted", "WIKI_TOKEN": "wiki-planted"},
    "secretRefs": {"OPENAI_API_KEY": {"name": "openai", "key": "key"}},
    "api": {"tokens": [{"name": "ci", "secretEnv": "CI_TOKEN"}, {"name": "hashed", "sha256": "a" * 64}]},
    "mcp": [MCP | {"tokenEnv": "WIKI_TOKEN", "secretHeaders": {"X-Api-Key": "WIKI_KEY"}}],
    "knowledge": {"sources": "/docs", "maxCharacters": 30_000_000},
    "incidents": {"graceSeconds": 0},
    "impersonation": {"enabled": True, "users": {"U1": {"user": "ana", "groups": ["sre"]}}},
    "runbooks": {
        "configMaps": [{"name": "shop", "channels": ["C1"]}],
        "git": {"repo": "https://git.test/docs", "folder": "ops/", "image": "git-sync:v4"},
    },
    "alertmanager": {"enabled": True, "namespace": "alerts"},
    "serviceMonitor": {"enabled": True},
    "networkPolicy": {"from": [{"podSelector": {}}], "egress": [{"ports": [{"port": 443}]}]},
    "proxy": {"url": "http://proxy.test:3128", "noProxy": ["models.test"]},
    "privateCA": {"configMap": "company"},
}
"""Values that turn on every optional part of a single replica."""


class Failed(AssertionError):
    """A command failed. The message is what it printed."""


def run(name, *arguments, given=None):
    """`given` goes to its standard input, as JSON."""
    command = [program(name), *arguments]
    done = subprocess.run(command, input=json.dumps(given), capture_output=True, text=True, cwd=ROOT)
    if done.returncode:
        raise Failed(done.stdout + done.stderr)
    return done.stdout


def render(file=SLACK_VALUES, **values):
    """The chart's objects, for these values on top of an example file."""
    text = run("helm", "template", "kubehand", CHART, "-n", "bots", "-f", file, "-f", "-", given=values)
    return list(filter(None, yaml.load_all(text, yaml.CSafeLoader)))


class Release:
    """The Slack example, installed as `kubehand` in a namespace of the test's own."""

    def __init__(self, kube, values):
        self.kube, self.values = kube, values
        self.account = f"system:serviceaccount:{kube.namespace}:kubehand"

    async def helm(self, *arguments, given=None):
        return await asyncio.to_thread(run, "helm", "-n", self.kube.namespace, *arguments, given=given)

    async def kubectl(self, *arguments, given=None):
        return await asyncio.to_thread(run, "kubectl", "-n", self.kube.namespace, *arguments, given=given)

    async def upgrade(self):
        files = ["-f", SLACK_VALUES, "-f", "-"]
        return await self.helm("upgrade", "--install", "kubehand", CHART, *files, given=self.values)

    async def can(self, *question):
        try:
            answer = await self.kubectl("auth", "can-i", "--as", self.account, *question)
        except Failed as error:
            answer = str(error)
        assert answer.split()[0] in ("yes", "no"), answer
        return answer.startswith("yes")


@asynccontextmanager
async def installed(kube, **values):
    """In a new namespace that admits only `restricted` pods."""
    home = kube.at(await kube.new_namespace("bot"))
    labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
    await home.patch("Namespace", home.namespace, {"metadata": {"labels": labels}})
    release = Release(home, values)
    try:
        release.notes = await release.upgrade()
        yield release
    finally:
        await release.helm("uninstall", "kubehand", "--ignore-not-found")
