"""Records the posts that are about no incident, so that each is made once: reports, and a silence's start and end."""

import uuid
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from typing import Literal, NamedTuple

from sqlalchemy import Connection, Table, and_, or_, select

from storage.db.database import Database
from storage.db.statements import add_missing, put
from storage.tables import announcements, report_posts, silences

_END_IS_NEWS_FOR = 86400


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
        with self._database.write() as connection:
            put(connection, self._table, {**self._key, **state._asdict()})


def report_post(database: Database, series: str, week: str) -> PostRecord:
    """Returns the record of a week's report. `series` names what the reports cover and where they go."""
    return PostRecord(database, report_posts, {"series": series, "week": week}, f"report {series}")


class Announcement(NamedTuple):
    silence: str
    address: str
    kind: Literal["start", "end"]
    record: PostRecord


class Announcements:
    """Queues announcements by address, so that the clusters that share a channel post there once."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, starts: Iterable[tuple[str, str]], now: float) -> None:
        """Queues the start of each silence, given by its id, for an address that has not got it."""
        if rows := [_row(silence, address, "start", now) for silence, address in sorted(starts)]:
            with self._database.write() as connection:
                add_missing(connection, announcements, rows)

    def addresses(self, silence: str) -> set[str]:
        with self._database.read() as connection:
            return set(connection.scalars(select(announcements.c.address).filter_by(silence=silence)))

    def waiting(self, now: float) -> list[Announcement]:
        """Returns the announcements that are not posted and are still news, oldest first."""
        is_start = announcements.c.kind == "start"
        is_news = or_(
            and_(is_start, silences.c.until > now, silences.c.ended_by == ""),
            and_(~is_start, silences.c.until > now - _END_IS_NEWS_FOR),
        )
        query = select(*announcements.c["silence", "address", "kind"]).join(silences)
        query = query.where(is_news, announcements.c.posted_at.is_(None))
        with self._database.read() as connection:
            rows = connection.execute(query.order_by(announcements.c.at, announcements.c.address)).all()
        return [Announcement(row.silence, row.address, row.kind, self._record(row._asdict())) for row in rows]

    def _record(self, key: Mapping[str, str]) -> PostRecord:
        return PostRecord(self._database, announcements, key, "announcements")


def announce_end(connection: Connection, silence: str, now: float) -> None:
    """Queues a silence's end wherever its start was posted, or may have been."""
    was_sent = announcements.c.posted_at.is_not(None) | announcements.c.doubted_since.is_not(None)
    told = connection.scalars(select(announcements.c.address).filter_by(silence=silence, kind="start").where(was_sent))
    add_missing(connection, announcements, [_row(silence, address, "end", now) for address in told])


def _row(silence: str, address: str, kind: str, now: float) -> dict[str, object]:
    return {"silence": silence, "address": address, "kind": kind, "marker": uuid.uuid4().hex, "at": now}
