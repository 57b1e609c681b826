"""Measures how much a database holds, and how much more it can take."""

import shutil
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import text

from storage.db.database import Database
from storage.errors import StorageError
from storage.tables import metadata

_SMALL_VOLUME = 2 << 30

# PostgreSQL keeps the space of deleted rows for new ones, and only an extension tells how much that is. So compare the
# pages that each table has with those that its rows need, and take its indexes to be as empty as it is.
# A page has 24 bytes of header, and a row up to 40 of header and padding. The tenth more errs towards "full".
# Long values lie apart in TOAST, four chunks to a page, and an update of their row leaves no gap there.
_POSTGRES_SIZES = text("""
    SELECT pg_database_size(current_database()), coalesce(sum(
        (total - toast) * greatest(0, 1 - 1.1 * needed / pages) + toast * greatest(0, 1 - chunks / 4 / toast_pages)
    ), 0)
    FROM (
        SELECT pg_total_relation_size(c.oid) AS total, nullif(pg_relation_size(c.oid) / page, 0) AS pages,
            ceil(greatest(c.reltuples, pg_stat_get_live_tuples(c.oid)) / greatest(1, (page - 24) / (width + 40)))
            AS needed,
            coalesce(pg_total_relation_size(t.oid), 0) AS toast,
            nullif(pg_relation_size(t.oid) / page, 0) AS toast_pages,
            greatest(t.reltuples, pg_stat_get_live_tuples(t.oid)) AS chunks
        FROM pg_class c LEFT JOIN pg_class t ON t.oid = c.reltoastrelid,
        CAST(current_setting('block_size') AS integer) AS page, LATERAL (
            SELECT CAST(sum(avg_width * (1 - null_frac)) AS integer) AS width FROM pg_stats
            WHERE schemaname = current_schema() AND tablename = c.relname
        ) AS widths
        WHERE c.relname = ANY(:tables) AND pg_table_is_visible(c.oid) AND width IS NOT NULL
    ) AS tables
""")


class DatabaseSpace(NamedTuple):
    """Holds a database's size and free space, in bytes."""

    size: int
    """What the database takes on disk."""
    used: int
    """Its size, less the space inside it that new rows will use."""
    free: int | None
    """How much more it can take. None if that is not known."""
    volume: int = 0
    """The size of a SQLite file's file system, or the stated capacity if that is less."""

    @property
    def scale(self) -> int:
        """Returns the size that `free` is a share of: all that the database could take, and at least a small volume.

        So other files on a large disk count only once they leave as little as would be alarming on a small one.
        """
        return max(1, self.used + (self.free or 0), min(self.volume, _SMALL_VOLUME))

    @property
    def free_share(self) -> float:
        return 1.0 if self.free is None else self.free / self.scale


def measure(database: Database, capacity: int | None = None) -> DatabaseSpace:
    """Measures the database. `capacity` is the user's limit on its size."""
    if database.is_postgres:
        space = _of_postgres(database)
    else:
        space = _of_sqlite(database, database.path) if database.path else DatabaseSpace(0, 0, None)
    if capacity is None:
        return space
    left = max(0, capacity - space.used)
    return space._replace(
        free=left if space.free is None else min(left, space.free), volume=min(space.volume, capacity)
    )


def _of_postgres(database: Database) -> DatabaseSpace:
    with database.read() as connection:
        size, reusable = connection.execute(_POSTGRES_SIZES, {"tables": list(metadata.tables)}).one()
    return DatabaseSpace(size, size - int(reusable), None)


def _of_sqlite(database: Database, path: Path) -> DatabaseSpace:
    with database.read() as connection:
        page_size, pages, free_pages = (
            connection.exec_driver_sql(f"PRAGMA {name}").scalar_one()
            for name in ("page_size", "page_count", "freelist_count")
        )
    try:
        disk, file = shutil.disk_usage(path.parent), path.stat().st_size
    except OSError as error:
        raise StorageError(f"The disk of {path} cannot be measured: {error.strerror}.", transient=True) from None
    log = size_of(Path(f"{path}-wal"))
    # Pages that are only in the write-ahead log so far will need room in the file too.
    used = (pages - free_pages) * page_size + log
    # Some network file systems report no size at all.
    free = max(0, disk.free + file + log - used) if disk.total else None
    return DatabaseSpace(file + log, used, free, disk.total)


def size_of(path: Path) -> int:
    """Returns the file's size, or 0 if it is missing."""
    try:
        return path.stat().st_size
    except OSError:
        return 0
