"""Scripts on the simulated node: nothing is executed, and nothing can hang the process."""

import asyncio

import pytest

from bot.sandbox.node.shell import Shell


async def test_a_script_touches_no_real_file(tmp_path):
    shell = Shell({}, {})
    assert await shell.run(["sh", "-c", f"echo hi > {tmp_path}/a; touch {tmp_path}/b; cat {tmp_path}/a"]) == 0
    assert [line for _, line in shell.log] == ["hi"]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("script", ["curl x", "echo a | wc", "echo $(date)", 'echo "a', "{ echo", "sleep x"])
async def test_what_is_not_simulated_fails_and_says_so(script):
    shell = Shell({}, {})
    assert await shell.run(["sh", "-c", script]) == 127
    assert "cannot run this" in shell.log[-1][1]


async def test_an_endless_loop_leaves_room_for_other_work():
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(Shell({}, {}).run(["sh", "-c", "while true; do echo x; done"]), 0.1)
