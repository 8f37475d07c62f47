"""A local cluster with a small, partly broken shop, and a chat about it."""

import os
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from bot.cli.running import open_bot, run

if TYPE_CHECKING:
    from bot.handlers.terminal.session import Session
    from bot.sandbox.shop import Cluster

_WELCOME = """This is a real Kubernetes control plane on loopback. Its node is simulated, so no container really runs. \
It is removed when you leave, and your own cluster is not touched."""
_THINGS_TO_TRY = """Things to try:

- `why is payments down?`
- `set image checkout lab.test/app:1.1`, then `approve`, then `undo`
- `set image checkout lab.test/app:9.9`, to see a rollout fail
- `who owns payments?`
- `help`, and `exit` to leave

In a moment a colleague will break `catalog` with kubectl. kubehand is watching, and will tell you.
"""
# Settings that would reach the user's own bot, database or index.
_NOT_FOR_THE_DEMO = ("KUBEHAND_DATABASE_URL", "QDRANT_URL", "KUBEHAND_ALERTMANAGER_TOKEN")
_BROKEN_FROM_THE_START = ("payments", "recommender")
_CALM_SECONDS = 15


def demo() -> None:
    """Try kubehand on a throwaway local cluster. It needs no Docker, root or key."""
    run(_demo())


async def _demo() -> None:
    from bot.sandbox.sandbox import Sandbox
    from bot.sandbox.shop import NAMESPACE

    async with Sandbox() as sandbox:
        await tour(sandbox, sandbox.kubeconfig, NAMESPACE)


async def tour(
    cluster: Cluster, kubeconfig: Path, namespace: str, calm_seconds: float = _CALM_SECONDS
) -> None:
    """Open the shop in a namespace of this cluster, and chat until the input ends."""
    from bot.sandbox.shop import open_shop

    await open_shop(cluster, namespace)
    with tempfile.TemporaryDirectory(prefix="kubehand-demo-") as folder:
        _configure(Path(folder), kubeconfig)
        async with open_bot() as app:
            from bot.handlers.terminal.chat import chat
            from bot.handlers.terminal.session import Session
            from bot.replies import Card, Markdown, Text

            session = Session(app, namespace)
            model = "" if app.models else "\n\nNo model is configured. Set OPENAI_API_KEY for the full agent."
            session.show(Card(title="kubehand demo", blocks=[Text(text=_WELCOME + model)]))
            await session.type("status")
            if sys.stdin.isatty():
                app.delivery.background.start(app.knowledge.keep_in_sync())
                app.delivery.background.start(_stage_an_incident(cluster, session, calm_seconds))
                session.show(Card(blocks=[Markdown(text=_THINGS_TO_TRY)]))
            await chat(session)


def _configure(folder: Path, kubeconfig: Path) -> None:
    import json

    import bot.sandbox

    settings = {
        "clusterName": "demo",
        "changes": {"settleSeconds": 1},
        "incidents": {"graceSeconds": 5, "recoverySeconds": 3},
        "knowledge": {"sources": [str(Path(bot.sandbox.__file__).parent / "runbooks")]},
    }
    config = folder / "settings.yaml"
    config.write_text(json.dumps(settings))
    for name in _NOT_FOR_THE_DEMO:
        os.environ.pop(name, None)
    os.environ.update(KUBECONFIG=str(kubeconfig), KUBEHAND_HOME=str(folder), KUBEHAND_CONFIG=str(config))


async def _stage_an_incident(cluster: Cluster, session: Session, calm_seconds: float) -> None:
    """Watch the shop until cancelled, and break a part of it on the way."""
    import asyncio

    from bot.operator.annotations import PREFIX
    from bot.operator.service import operating
    from bot.operator.terminal import TerminalBoard
    from bot.sandbox.api import MERGE
    from bot.sandbox.shop import break_a_workload

    # The status has just shown these, and they are there to be asked about.
    for name in _BROKEN_FROM_THE_START:
        path = f"/apis/apps/v1/namespaces/{session.namespace}/deployments/{name}"
        await cluster.api.request(
            "PATCH", path, {"metadata": {"annotations": {f"{PREFIX}mute": "true"}}}, MERGE
        )
    board = TerminalBoard(session)
    async with operating(session.app, board.audience, board):
        await asyncio.sleep(calm_seconds)
        await break_a_workload(cluster, session.namespace)
        await asyncio.Event().wait()
