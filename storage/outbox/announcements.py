"""Keeps the posts that tell a channel of a silence's start, and of its early end."""

import uuid
from collections.abc import Iterable
from typing import Literal, NamedTuple

from sqlalchemy import Connection, and_, insert, or_, select

from storage.db.database import Database
from storage.outbox.posts import PostRecord
from storage.tables import announcements, silences

_END_IS_NEWS_FOR = 86400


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
                connection.execute(self._database.upsert(announcements).on_conflict_do_nothing(), rows)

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
        return [Announcement(row.silence, row.address, row.kind, self._record(*row)) for row in rows]

    def _record(self, silence: str, address: str, kind: str) -> PostRecord:
        key = {"silence": silence, "address": address, "kind": kind}
        return PostRecord(self._database, announcements, key, "announcements")


def add_ends(connection: Connection, silence: str, now: float) -> None:
    """Queues a silence's end wherever its start was posted, or may have been."""
    was_sent = announcements.c.posted_at.is_not(None) | announcements.c.doubted_since.is_not(None)
    told = connection.scalars(select(announcements.c.address).filter_by(silence=silence, kind="start").where(was_sent))
    if rows := [_row(silence, address, "end", now) for address in told]:
        connection.execute(insert(announcements), rows)


def _row(silence: str, address: str, kind: str, now: float) -> dict[str, object]:
    return {"silence": silence, "address": address, "kind": kind, "marker": uuid.uuid4().hex, "at": now}
