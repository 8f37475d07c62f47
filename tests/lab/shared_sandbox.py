"""One sandbox for a whole test run, in a process of its own, started by whichever worker needs it first.

The run holds the lock `run` in a shared folder and the host process holds the lock `host`. The host stops
when it can take `run`, which also happens if pytest is killed.
"""

import asyncio
import fcntl
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def _holding(lock):
    with lock.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


@contextmanager
def run_folder():
    """Spans the test run. On exit the sandbox, if one was started, is gone."""
    folder = Path(tempfile.mkdtemp(prefix="kubehand-tests-"))
    with (folder / "host").open("a") as host:
        try:
            with _holding(folder / "run"):
                yield folder
        finally:
            fcntl.flock(host, fcntl.LOCK_EX)
            shutil.rmtree(folder, ignore_errors=True)


def start(folder):
    """Return the kubeconfig of the run's sandbox. A failed start is reported again, not repeated."""
    kubeconfig, log = folder / "kubeconfig", folder / "log"
    with _holding(folder / "start"):
        if not log.exists():
            with log.open("w") as output:
                host = subprocess.Popen(
                    [sys.executable, "-m", __name__, folder],
                    cwd=Path(__file__).parents[2],
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
            threading.Thread(target=host.wait, daemon=True).start()
            while host.returncode is None and not kubeconfig.exists():
                time.sleep(0.05)
    assert kubeconfig.exists(), f"The sandbox is not running:\n{log.read_text()}"
    return kubeconfig


async def restart_api_server(folder):
    reader, writer = await asyncio.open_unix_connection(folder / "restart")
    answer = await reader.readline()
    writer.close()
    assert answer, f"The API server did not come back:\n{(folder / 'log').read_text()}"


async def _host(folder):
    from bot.sandbox.sandbox import Sandbox

    async def restart(reader, writer):
        try:
            await sandbox.restart_api_server()
            writer.write(b"restarted\n")
        finally:
            writer.close()

    with (folder / "run").open() as run:
        async with Sandbox() as sandbox, await asyncio.start_unix_server(restart, folder / "restart"):
            (folder / "kubeconfig").symlink_to(sandbox.kubeconfig)
            await asyncio.to_thread(fcntl.flock, run, fcntl.LOCK_EX)


if __name__ == "__main__":
    shared = Path(sys.argv[1])
    with _holding(shared / "host"):
        asyncio.run(_host(shared))
        shutil.rmtree(shared)
