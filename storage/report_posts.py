"""Which weeks' reports have been posted. A *series* names what the reports cover and where they go."""

from contextlib import AbstractContextManager
from typing import NamedTuple

from sqlalchemy import select

from storage.database import Database
from storage.tables import report_posts


class ReportPost(NamedTuple):
    marker: str
    at: float
    doubted_since: float | None = None
    """Set before the post leaves, and cleared once its fate is known."""
    posted_at: float | None = None


class ReportPosts:
    def __init__(self, database: Database, series: str) -> None:
        self._database = database
        self._series = series

    def turn(self) -> AbstractContextManager[bool]:
        """Gives whether this process alone may post now."""
        return self._database.lock(f"report {self._series}")

    def get(self, week: str) -> ReportPost | None:
        query = select(*(report_posts.c[name] for name in ReportPost._fields)).filter_by(series=self._series, week=week)
        with self._database.read() as connection:
            row = connection.execute(query).first()
        return None if row is None else ReportPost(*row)

    def save(self, week: str, post: ReportPost) -> None:
        row = self._database.upsert(report_posts).values(series=self._series, week=week, **post._asdict())
        with self._database.write() as connection:
            connection.execute(row.on_conflict_do_update(index_elements=["series", "week"], set_=post._asdict()))
