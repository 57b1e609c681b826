"""Tells cheaply whether anything has been committed, so that a process need not query every second."""

import sqlite3
from contextlib import suppress

from sqlalchemy import text

from storage.db.database import Database
from storage.errors import StorageError

_SNAPSHOT = text("SELECT CAST(txid_current_snapshot() AS text)")


class Changes:
    """Is for one thread, which must close it."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._sqlite: sqlite3.Connection | None = None
        self._seen: object = None

    def poll(self) -> bool:
        """Returns False only if nothing was committed since the last call. In PostgreSQL, any database counts."""
        before, self._seen = self._seen, None
        with suppress(sqlite3.Error, StorageError):
            self._seen = self._version()
        return self._seen is None or self._seen != before

    def close(self) -> None:
        if self._sqlite is not None:
            self._sqlite.close()

    def _version(self) -> object:
        if self._database.is_postgres:
            with self._database.read() as connection:
                return connection.scalar(_SNAPSHOT)
        if self._database.path is None:
            return None
        # Each connection has its own count, so this takes none from the pool.
        self._sqlite = self._sqlite or sqlite3.connect(f"{self._database.path.as_uri()}?mode=ro", uri=True, timeout=0)
        return self._sqlite.execute("PRAGMA data_version").fetchall()
