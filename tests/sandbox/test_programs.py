"""Where programs come from when the cache cannot supply them."""

import pytest

from agent.errors import UserError
from bot.sandbox.programs import fetch


@pytest.fixture(autouse=True)
def unusable_cache(tmp_path, monkeypatch):
    (tmp_path / "cache").write_text("a file, where a folder should be")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(tmp_path))


async def test_a_program_on_path_is_used(tmp_path):
    (tmp_path / "etcd").touch(mode=0o755)
    assert await fetch(["etcd 3.4.*"], ["etcd"]) == {"etcd": tmp_path / "etcd"}


async def test_otherwise_the_error_names_the_program_and_the_cause():
    with pytest.raises(UserError, match=r"Could not get etcd .*Not a directory.* on PATH"):
        await fetch(["etcd 3.4.*"], ["etcd"])
