"""The demo's body, in a terminal, on the tests' cluster."""

import asyncio
import os
import re
import sys

import pytest

from tests.support.bot import ROOT
from tests.support.waiting import eventually

TOUR = """
import asyncio, pathlib, sys
from bot.cli.demo import tour
from tests.lab.admin import Kube

async def main(kubeconfig, namespace):
    async with Kube.connect(kubeconfig) as kube:
        await tour(kube, pathlib.Path(kubeconfig), namespace, calm_seconds=0)

asyncio.run(main(*sys.argv[1:]))
"""


@pytest.mark.e2e
async def test_a_newcomer_sees_an_incident_arrive_and_resolves_it(kubeconfig, namespace):
    keyboard, terminal = os.openpty()
    printed = bytearray()
    loop = asyncio.get_running_loop()
    loop.add_reader(keyboard, lambda: printed.extend(os.read(keyboard, 1 << 16)))
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", TOUR, str(kubeconfig), namespace),
        **dict.fromkeys(("stdin", "stdout", "stderr"), terminal),
        cwd=ROOT,
        env=os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"},
    )

    async def reads(pattern):
        def found():
            screen = re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", printed.decode(errors="replace"))
            match = re.search(pattern, screen, re.DOTALL)
            assert match, screen
            return match

        return await eventually(found, timeout=180)

    try:
        fix = await reads(r"Incident: deployment/catalog.*→ Roll back[^:]*: ([^\r]+)\r")
        os.write(keyboard, f"{fix[1]}\r".encode())
        await reads("→ approve.*kubehand>")
        os.write(keyboard, b"approve\r")
        screen = (await reads(r"\A.*Resolved after \w+: deployment/catalog"))[0]
        assert screen.count("Incident: ") == 1
        await reads("Applied and healthy.*kubehand>")
        os.write(keyboard, b"exit\r")
        assert await asyncio.wait_for(process.wait(), 60) == 0
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
        loop.remove_reader(keyboard)
        os.close(keyboard)
        os.close(terminal)
