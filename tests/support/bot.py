"""The real bot, pointed at stand-ins: in this process for speed, or as `kubehand serve` to be killed."""

import asyncio
import json
import os
import signal
import socket
import sys
from contextlib import AsyncExitStack
from pathlib import Path
from unittest.mock import patch

import aiohttp

from bot.app import open_app
from bot.serving import running
from bot.settings import load_settings
from tests.support.waiting import eventually

ROOT = Path(__file__).parents[2]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Bot:
    """Change `settings` and `env` before starting it. `stop` and `kill` keep its state for the next start."""

    def __init__(self, folder, kubeconfig, *, env=None, settings=None):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.home = self.folder / "home"
        self.log = self.folder / "serve.log"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.settings = {"changes": {"settleSeconds": 0.25, "followUpSeconds": 0}} | (settings or {})
        self.env = {
            "KUBECONFIG": str(kubeconfig),
            "KUBEHAND_HOME": str(self.home),
            "KUBEHAND_CONFIG": str(self.folder / "settings.yaml"),
            "KUBEHAND_PORT": str(self.port),
        } | (env or {})
        self.app = self.process = None
        self._stack = AsyncExitStack()

    def environment(self):
        (self.folder / "settings.yaml").write_text(json.dumps(self.settings))
        return os.environ | self.env

    async def open(self, *, chat=False):
        """The wired app, not serving."""
        with patch.dict(os.environ, self.environment()):
            self.app = await self._stack.enter_async_context(open_app(load_settings(), chat=chat))
        return self.app

    async def start(self):
        """Serve in this process. Only one such bot may use a state folder at a time."""
        await self.open(chat=True)
        with patch.dict(os.environ, self.environment()):
            await self._stack.enter_async_context(running(self.app))
        await eventually(self.ready)
        return self

    async def spawn(self):
        """Serve in a process of its own."""
        with self.log.open("ab") as log:
            self.process = await asyncio.create_subprocess_exec(
                sys.executable, "-m", "bot", "serve", env=self.environment(), cwd=ROOT, stdout=log, stderr=log
            )

        async def up():
            return self.process.returncode is not None or await self.ready()

        await eventually(up, timeout=120)
        assert self.process.returncode is None, self.log.read_text()
        return self

    async def ready(self):
        try:
            async with aiohttp.request("GET", f"{self.url}/readyz") as response:
                return response.status == 200
        except aiohttp.ClientError:
            return False

    async def cli(self, *arguments, stdin=""):
        """Run `kubehand ...` on the same settings and state. Gives (exit code, output, errors)."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-m", "bot", *arguments, env=self.environment(), cwd=ROOT, **pipes
        )
        output, errors = await process.communicate(stdin.encode())
        return process.returncode, output.decode(), errors.decode()

    async def kill(self):
        await self._end(signal.SIGKILL)

    async def stop(self):
        """Gives the exit code of a spawned bot."""
        if self.app:  # A test has no use for the drain.
            await self.app.delivery.inbox.close(0.5)
            await self.app.changes.background.stop()
        await self._stack.aclose()
        self.app = None
        return await self._end(signal.SIGTERM)

    def stored(self):
        """Every byte that the bot has written down."""
        return b"".join(
            path.read_bytes() for path in self.folder.rglob("*") if path.is_file() and path.name != "locks"
        )

    async def _end(self, number):
        if self.process and self.process.returncode is None:
            self.process.send_signal(number)
        return self.process and await self.process.wait()
