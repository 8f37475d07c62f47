"""Programs from conda-forge, fetched into the user's cache with no root and no conda installation.

Each set of packages has a prefix of its own, which counts only once its marker file is written. A lock
makes a second process wait for the first, and an interrupted download is simply started again.
"""

import asyncio
import fcntl
import hashlib
import os
import platform
import shutil
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from agent.errors import UserError
from agent.i18n import t

KUBERNETES_VERSION = "1.34"


async def fetch(specs: Sequence[str], programs: Sequence[str]) -> dict[str, Path]:
    """Return the path of each program of the packages `specs`, such as `["etcd 3.4.*"]`.

    Where conda-forge has no build for this platform, or cannot be reached, those on PATH are used.
    """
    name = hashlib.sha256(repr((sorted(specs), platform.machine())).encode()).hexdigest()[:12]
    prefix = cache_directory() / name
    try:
        await _ensure(specs, prefix)
    except (UserError, OSError) as error:
        return _find(programs, None, str(error))
    return _find(programs, prefix / "bin", t("{packages} does not contain it", packages=", ".join(specs)))


def cache_directory() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kubehand" / "programs"


def _find(programs: Sequence[str], folder: Path | None, reason: str) -> dict[str, Path]:
    found = {name: shutil.which(name, path=folder) or shutil.which(name) for name in programs}
    if missing := [name for name, path in found.items() if path is None]:
        raise UserError(
            t(
                "Could not get {programs} from conda-forge: {reason}. Put a copy on PATH, or try again.",
                programs=", ".join(missing),
                reason=reason,
            )
        )
    return {name: Path(path).absolute() for name, path in found.items() if path}


async def _ensure(specs: Sequence[str], prefix: Path) -> None:
    complete = prefix / ".complete"
    if complete.exists():
        return
    async with _locked(prefix.with_suffix(".lock")):
        if not complete.exists():
            from bot.sandbox.download import download

            await asyncio.to_thread(shutil.rmtree, prefix, ignore_errors=True)
            await download(specs, prefix, cache=prefix.parent / "downloads")
            complete.touch()


@asynccontextmanager
async def _locked(path: Path) -> AsyncIterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_CREAT | os.O_RDWR, 0o600)
    try:
        # Polled, because a thread that is blocked in flock() cannot be interrupted by Ctrl-C.
        while True:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                await asyncio.sleep(0.1)
        yield
    finally:
        os.close(descriptor)
