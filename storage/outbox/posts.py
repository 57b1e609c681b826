"""Records the posts that are about no incident, such as a week's report, so that each is made once."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import NamedTuple

from sqlalchemy import Table, select

from storage.db.database import Database
from storage.tables import report_posts


class PostState(NamedTuple):
    marker: str
    at: float
    doubted_since: float | None = None
    """Set before the post leaves, and cleared once its fate is known."""
    posted_at: float | None = None


class PostRecord:
    """Reads and writes one post's row, in a table that has the columns of `PostState`."""

    def __init__(self, database: Database, table: Table, key: Mapping[str, str], lock: str) -> None:
        self._database, self._table, self._key, self._lock_name = database, table, key, lock

    def lock(self) -> AbstractContextManager[bool]:
        """Tries to take the lock that these posts share, and yields whether this process may post now."""
        return self._database.lock(self._lock_name)

    def get(self) -> PostState | None:
        query = select(*(self._table.c[name] for name in PostState._fields)).filter_by(**self._key)
        with self._database.read() as connection:
            row = connection.execute(query).first()
        return None if row is None else PostState(*row)

    def save(self, state: PostState) -> None:
        row = self._database.upsert(self._table).values(**self._key, **state._asdict())
        with self._database.write() as connection:
            connection.execute(row.on_conflict_do_update(index_elements=list(self._key), set_=state._asdict()))


def report_post(database: Database, series: str, week: str) -> PostRecord:
    """Returns the record of a week's report. `series` names what the reports cover and where they go."""
    return PostRecord(database, report_posts, {"series": series, "week": week}, f"report {series}")
