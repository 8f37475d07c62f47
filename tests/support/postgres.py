"""A real PostgreSQL on loopback, and fixtures that run a test on it and on SQLite.

Each pytest worker starts one server when it first needs it, so a test may restart it. Each test
gets a database of its own. The server ends with the process that started it, even a killed one.
"""

import asyncio
import itertools
import os
import pwd
import socket
import subprocess
import tempfile
from pathlib import Path
from unittest.mock import patch

import psycopg
import pytest

from agent.storage.database import open_database
from tests.support.programs import program

_JANITOR = 'read -r _; "$1/pg_ctl" stop -D "$2/data" -m immediate; rm -rf "$2"'
# Tests kill the server, never the machine, so nothing needs to reach the disk.
_SETTINGS = """
listen_addresses = '127.0.0.1'
unix_socket_directories = ''
port = {port}
fsync = off
jit = off
shared_buffers = 32MB
timezone = 'GMT'
log_timezone = 'GMT'
"""


class Postgres:
    """Started with `with`."""

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="kubehand-postgres-"))
        self._names = (f"test_{number}" for number in itertools.count(1))
        if os.geteuid() == 0:
            self._give_to_nobody()
        else:
            self._programs, self._user = program("pg_ctl").parent, {}
        self._janitor = subprocess.Popen(
            ["/bin/sh", "-c", _JANITOR, "janitor", self._programs, self._folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            **self._user,
        )
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self._run("initdb", "--username=kubehand", "--auth=trust", "--no-sync", "--no-locale", "-E", "UTF8")
        with (self._folder / "data/postgresql.conf").open("a") as settings:
            settings.write(_SETTINGS.format(port=self.port))
        self._start()
        return self

    def __exit__(self, *_):
        self._janitor.communicate()

    def new_database(self):
        """The URL of an empty database."""
        name = next(self._names)
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    async def stop(self):
        """As a crash would: no client is told, and the next start replays the log."""
        await asyncio.to_thread(self._run, "pg_ctl", "stop", "--mode=immediate")

    async def start(self):
        await asyncio.to_thread(self._start)

    async def restart(self):
        await self.stop()
        await self.start()

    def _start(self):
        self._run("pg_ctl", "start", "--log=log", "--timeout=120")

    def _url(self, name):
        return f"postgresql://kubehand@127.0.0.1:{self.port}/{name}"

    def _run(self, name, *arguments):
        done = subprocess.run(
            [self._programs / name, *arguments],
            cwd=self._folder,
            env={"PGDATA": str(self._folder / "data"), "PATH": os.defpath},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            **self._user,
        )
        log = self._folder / "log"
        assert done.returncode == 0, done.stderr + (log.read_text()[-2000:] if log.exists() else "")

    def _give_to_nobody(self):
        """PostgreSQL refuses to run as root, and no other user can reach programs in root's home."""
        nobody = pwd.getpwnam("nobody")
        self._user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        os.chown(self._folder, nobody.pw_uid, nobody.pw_gid)
        with patch.dict(os.environ, XDG_CACHE_HOME="/var/cache"):
            self._programs = program.__wrapped__("pg_ctl").parent


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    return postgres.new_database()


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    """A value for KUBEHAND_DATABASE_URL or `open_database`: empty for SQLite."""
    return request.getfixturevalue("postgres_url") if request.param == "postgres" else ""


@pytest.fixture
def database_env(database_url):
    """What a `Bot`'s environment needs to use that database."""
    return environment_for(database_url)


@pytest.fixture
async def database(tmp_path, database_url):
    async with open_database(tmp_path / "home", database_url) as opened:
        yield opened


def environment_for(url):
    return {"KUBEHAND_DATABASE_URL": url, "KUBEHAND_ENCRYPTION_KEY": "a key for tests"} if url else {}
