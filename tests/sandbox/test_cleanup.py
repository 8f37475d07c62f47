"""Nothing of a sandbox is left behind, however its owner ends."""

import asyncio
import signal
import sys
from pathlib import Path

import pytest

from tests.support.waiting import eventually

OWNER = """
import asyncio, pathlib, signal, sys
from bot.sandbox.processes import Processes

async def main():
    async with Processes() as processes:
        await processes.start(pathlib.Path(sys.argv[1]), {})
        print(processes.folder, flush=True)
        await asyncio.sleep(600)

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
asyncio.run(main())
"""


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill-9"])
async def test_children_and_folder_go_with_their_owner(tmp_path, ending):
    connected = asyncio.Queue()
    server = await asyncio.start_server(lambda *ends: connected.put_nowait(ends), "127.0.0.1")
    address = server.sockets[0].getsockname()
    child = tmp_path / "child"
    child.write_text(f"#!{sys.executable}\nimport socket\nsocket.create_connection({address}).recv(1)\n")
    child.chmod(0o755)
    owner = await asyncio.create_subprocess_exec(
        sys.executable, "-c", OWNER, child, stdout=asyncio.subprocess.PIPE, cwd=Path(__file__).parents[2]
    )
    folder = Path((await owner.stdout.readline()).decode().strip())
    reader, writer = await asyncio.wait_for(connected.get(), 60)
    assert (folder / "child.log").exists()

    owner.send_signal(ending)

    await owner.wait()
    assert await asyncio.wait_for(reader.read(), 60) == b"", "the child's connection ends when it does"
    await eventually(lambda: not folder.exists())
    writer.close()
    server.close()
