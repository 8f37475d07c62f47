"""Child processes and a temporary folder that cannot outlive this process.

The children share a process group of their own, so Ctrl-C in the terminal reaches only us. A janitor
holds the reading end of a pipe from us. When the pipe closes, because we are done or because we were
killed, it kills the group and removes the folder. Both ways out are therefore the same code.
"""

import asyncio
import os
import tempfile
from asyncio.subprocess import DEVNULL, PIPE, STDOUT, Process
from pathlib import Path
from typing import Self

_JANITOR = """
if read -r group; then read -r _; kill -s KILL -- "-$group"; fi
rm -rf "$1" || { sleep 1; rm -rf "$1"; }
"""


class Processes:
    async def __aenter__(self) -> Self:
        self.folder = Path(tempfile.mkdtemp(prefix="kubehand-sandbox-"))
        self._children: dict[str, Process] = {}
        self._group = 0
        self._janitor = await asyncio.create_subprocess_exec(
            *("/bin/sh", "-c", _JANITOR, "janitor", self.folder),
            stdin=PIPE,
            stdout=DEVNULL,
            stderr=DEVNULL,
            start_new_session=True,
        )
        assert self._janitor.stdin is not None
        self._pipe = self._janitor.stdin
        return self

    async def __aexit__(self, *_: object) -> None:
        self._pipe.close()
        for process in (self._janitor, *self._children.values()):
            await process.wait()

    async def start(self, program: Path, flags: dict[str, object], **environment: str) -> None:
        """Run a program in the folder. It gets none of our environment, so no KUBECONFIG and no proxy."""
        with self._log(program.name).open("ab") as log:
            child = self._children[program.name] = await asyncio.create_subprocess_exec(
                program,
                *(f"--{flag}={value}" for flag, value in flags.items()),
                cwd=self.folder,
                env={"HOME": str(self.folder), "PATH": os.defpath, **environment},
                stdin=DEVNULL,
                stdout=log,
                stderr=STDOUT,
                process_group=self._group,
            )
        if not self._group:
            self._group = child.pid
            self._pipe.write(f"{child.pid}\n".encode())

    async def kill(self, name: str) -> None:
        child = self._children.pop(name)
        if child.returncode is None:
            child.kill()
        await child.wait()

    def stopped(self) -> str | None:
        """The name of a program that has ended by itself."""
        return next((name for name, child in self._children.items() if child.returncode is not None), None)

    def last_words(self, name: str) -> str:
        return "\n".join(self._log(name).read_text(errors="replace").splitlines()[-3:])

    def _log(self, name: str) -> Path:
        return self.folder / f"{name}.log"
