"""Brings a database up to the newest migration. Alembic is imported only when there is work for it."""

import threading
from pathlib import Path

import sqlalchemy as sa

from agent.errors import UserError
from agent.i18n import t

MIGRATIONS = Path(__file__).parent / "migrations"
_ALEMBIC = threading.Lock()  # It keeps the running migration in module globals.


def is_current(connection: sa.Connection) -> bool:
    if not sa.inspect(connection).has_table("alembic_version"):
        return False
    # A migration's file name starts with its revision: 0001_core.py.
    newest = max(file.name[:4] for file in (MIGRATIONS / "versions").glob("[0-9]*.py"))
    stored = connection.scalar(sa.text("SELECT version_num FROM alembic_version")) or ""
    if stored > newest:
        raise UserError(t("This database was written by a newer kubehand. Upgrade, or restore a backup."))
    return stored == newest


def migrate(connection: sa.Connection) -> None:
    from alembic import command
    from alembic.config import Config

    if connection.dialect.name == "sqlite":
        # The driver opens no transaction for DDL, and a crash would leave half a migration.
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    with _ALEMBIC:
        command.upgrade(config, "head")
