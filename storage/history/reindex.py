"""Rewrites the search rows of schema 0005, which do not tell a log's words from others, newest first.

A million take minutes, so the migration rewrites only the newest, and a thread does the rest after the start. Meanwhile
an old row answers every search, except one for words that must leave logs out.
"""

import logging
import threading
import time

from sqlalchemy import Connection, func, select, text

from storage.db.database import Database
from storage.errors import StorageError
from storage.history import index
from storage.tables import incidents, search

log = logging.getLogger(__name__)

_IS_OUTDATED = text("NOT has_marks")
"""Spelled as in its partial index, or SQLite would not use that."""
_BATCH = 250
_LOG_EVERY = 30.0
_RETRY_AFTER = 30.0


def rewrite_newest(connection: Connection, most: int, *, before: int | None = None) -> list[int]:
    """Rewrites the newest outdated rows below the key `before`, and returns their keys, highest first."""
    id = select(incidents.c.id).where(incidents.c.number == search.c.number).scalar_subquery()
    query = select(search.c.key, id.label("id")).where(_IS_OUTDATED).order_by(search.c.key.desc()).limit(most)
    if before is not None:
        query = query.where(search.c.key < before)
    # Whoever holds a row is rewriting or deleting it. Never waiting for one rules out a deadlock with a commit.
    rows = connection.execute(query.with_for_update(skip_locked=True)).all()
    index.refresh(connection, [row.id for row in rows])
    return [row.key for row in rows]


class Reindexer(threading.Thread):
    """Rewrites outdated rows in short transactions. Several processes can share the work, and a restart resumes it."""

    def __init__(self, database: Database) -> None:
        super().__init__(name="reindex", daemon=True)
        self._database = database
        self._stopping = threading.Event()
        with database.read() as connection:
            self.outdated = connection.scalar(select(func.count()).select_from(search).where(_IS_OUTDATED))

    def stop(self) -> None:
        self._stopping.set()
        self.join()

    def run(self) -> None:
        log.info("Indexing %d older incidents again. Until then, word searches without logs omit them.", self.outdated)
        done, before, pause, logged_at = 0, None, 0.0, time.monotonic()
        while not self._stopping.wait(pause):
            began = time.monotonic()
            try:
                with self._database.write() as connection:
                    keys = rewrite_newest(connection, _BATCH, before=before)
            except StorageError as error:
                log.warning("Indexing has paused. %s", error)
                pause = _RETRY_AFTER
                continue
            if not keys:
                log.info("The search index is up to date.")
                return
            # Pausing for as long as a batch took leaves the write lock and the processor to alerts half of the time.
            done, before, pause = done + len(keys), keys[-1], time.monotonic() - began
            if began - logged_at >= _LOG_EVERY:
                log.info("Indexed %d of %d older incidents.", done, self.outdated)
                logged_at = began
