"""A SQLite state folder as one archive: both databases and the encryption key.

SQLite's own backup gives a consistent copy while the bot runs, which copying the files would not.
"""

import gzip
import shutil
import sqlite3
import tarfile
import tempfile
import zlib
from contextlib import closing
from pathlib import Path
from typing import IO

from agent.errors import UserError
from agent.i18n import t
from agent.storage.checkpoints import CHECKPOINTS_FILE
from agent.storage.database import SQLITE_FILE
from agent.storage.sealing import KEY_FILE

# In the order of copying: a checkpoint that is newer than the inbox only makes a replay cheaper.
_DATABASES = (SQLITE_FILE, CHECKPOINTS_FILE)
_FILES = (*_DATABASES, KEY_FILE)


def back_up(home: Path, out: IO[bytes]) -> None:
    if not (home / SQLITE_FILE).exists():
        raise UserError(t("There is no database in {folder}. Set KUBEHAND_HOME.", folder=home))
    with tempfile.TemporaryDirectory(dir=home) as folder, tarfile.open(fileobj=out, mode="w|gz") as archive:
        for name in _FILES:
            if (path := home / name).exists():
                if name in _DATABASES:
                    with closing(sqlite3.connect(path, timeout=30)) as database:
                        path = Path(folder, name)
                        database.execute("VACUUM INTO ?", [str(path)])
                archive.add(path, name)


def restore(home: Path, source: IO[bytes], *, replace: bool) -> None:
    """Nothing in `home` is touched until the whole archive has been read and checked."""
    if (home / SQLITE_FILE).exists() and not replace:
        raise UserError(t("{folder} already has a database. To overwrite it, add --replace.", folder=home))
    with tempfile.TemporaryDirectory(dir=home) as temporary:
        folder = Path(temporary)
        try:
            _unpack(source, folder)
        except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, sqlite3.DatabaseError) as error:
            raise UserError(t("That is not a whole kubehand backup: {cause}", cause=error)) from error
        _require_unused(home / SQLITE_FILE)
        for name in _DATABASES:
            for suffix in ("-wal", "-shm", ""):
                (home / f"{name}{suffix}").unlink(missing_ok=True)
        for file in folder.iterdir():
            file.replace(home / file.name)


def _unpack(source: IO[bytes], folder: Path) -> None:
    # As a gzip file first, because tarfile's own stream does not verify the checksum at its end.
    with gzip.open(source) as unzipped, tarfile.open(fileobj=unzipped, mode="r|") as archive:
        for member in archive:
            if member.name in _FILES and member.isfile() and (content := archive.extractfile(member)):
                (folder / member.name).touch(0o600)
                with (folder / member.name).open("wb") as file:
                    shutil.copyfileobj(content, file)
        unzipped.read()
    with closing(sqlite3.connect(folder / SQLITE_FILE)) as database:
        database.execute("SELECT * FROM alembic_version")


def _require_unused(path: Path) -> None:
    """SQLite leaves write-ahead logging only when no other connection is open."""
    try:
        with closing(sqlite3.connect(path, timeout=0)) as database:
            database.execute("PRAGMA journal_mode=DELETE")
    except sqlite3.DatabaseError as error:  # Any other means damage, which is what a restore is for.
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise UserError(t("kubehand is running on this state folder. Stop it first.")) from error
