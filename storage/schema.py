"""Brings a database to this release's schema."""

import logging
import threading
import time
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, column, inspect, select, table, text

from storage.db.database import Database
from storage.errors import StorageError
from storage.history import index, reindex
from storage.tables import metadata

log = logging.getLogger(__name__)

REVISION = "0006"
"""The newest migration. Knowing it here spares every ordinary start the import of Alembic."""
VERSION_TABLE = "firstfault_version"
MIGRATIONS = Path(__file__).with_name("migrations")
_INDEXED_AT_ONCE = 2_000
"""How many outdated search rows a migration rewrites itself, which takes about a second."""
_MAY_ALTER = text("""
    SELECT has_schema_privilege(current_schema(), 'CREATE') AND current_setting('transaction_read_only') = 'off'
        AND NOT EXISTS (
            SELECT FROM pg_tables
            WHERE schemaname = current_schema() AND tablename = ANY(:tables) AND NOT pg_has_role(tableowner, 'USAGE')
        )
""")

# Alembic keeps the running migration in module globals.
_migrating = threading.Lock()


class PendingMigration(NamedTuple):
    current: str | None
    """The database's revision, or None if it has no tables yet."""
    target: str


def pending_migration(database: Database) -> PendingMigration | None:
    """Returns what `upgrade` would do, or None if the schema is current. Raises if the schema is newer."""
    with database.read() as connection:
        current = _revision(connection, database)
    return None if current == REVISION else PendingMigration(current, REVISION)


def check_can_upgrade(database: Database) -> None:
    """Raises unless this user may create and alter the tables. Changes nothing."""
    with database.write() as connection:
        if database.is_postgres and not connection.scalar(_MAY_ALTER, {"tables": [*metadata.tables, VERSION_TABLE]}):
            raise StorageError(
                f"This user cannot create or alter firstfault's tables in {database.name}. "
                "Connect to the primary, with a user that has CREATE on the schema and owns the tables."
            )


def upgrade(database: Database) -> None:
    if pending_migration(database) is None:
        return
    began = time.monotonic()
    with _migrating, database.write(alone=True) as connection:
        # Another process may have done it while this one waited for the lock.
        if (current := _revision(connection, database)) == REVISION:
            return
        if current:
            log.info(
                "Migrating %s from schema %s to %s.", database.name, current, REVISION, extra={"progress": "Migrating"}
            )
        _migrate(connection)
    if current:
        log.info("Migrated %s in %.0f s.", database.name, time.monotonic() - began, extra={"progress": ""})


def _revision(connection: Connection, database: Database) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    found: str = connection.scalar(select(column("version_num")).select_from(table(VERSION_TABLE))) or ""
    if found > REVISION:
        raise StorageError(
            f"The database {database.name} was written by a newer firstfault (schema {found}; this one knows "
            f"{REVISION}). Upgrade firstfault, or choose another database with --db."
        )
    return found or None


def _migrate(connection: Connection) -> None:
    # Alembic narrates its work at INFO, from the moment that it is imported.
    logging.getLogger("alembic").setLevel(logging.WARNING)
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
    index.fill(connection)
    reindex.rewrite_newest(connection, _INDEXED_AT_ONCE)
