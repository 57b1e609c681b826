"""Deletes old history in transactions so short that the pipeline's own hardly wait."""

from collections.abc import Iterator

from sqlalchemy import ColumnElement, Connection, Table, delete, select, tuple_, update

from storage import documents, queueing
from storage.database import Database
from storage.tables import (
    clusters,
    deliveries,
    digests,
    event_counts,
    gaps,
    incidents,
    messages,
    outbox,
    placements,
    silences,
)

_AT_ONCE = 100
_SMALL_ROWS_AT_ONCE = 2_000


def prune(database: Database, cluster: str, before: float) -> Iterator[int]:
    """Yields between transactions, with the number of incidents that the last one deleted.

    An incident stays while it is open, while a message about it is waiting, and while what it absorbed stays.
    """
    cluster = documents.key(cluster)
    with database.write() as connection:
        # First, so that a report calls those weeks "no data" rather than showing what is left of them.
        begins = update(clusters).filter_by(name=cluster).where(clusters.c.watched_since < before)
        connection.execute(begins.values(watched_since=before))
    for step in (_children, _incidents, _digests, _counts):
        while True:
            with database.write() as connection:
                queueing.take_turn(connection, cluster)
                deleted = step(connection, cluster, before)
            if not deleted:
                break
            yield deleted if step is _incidents else 0


def _children(connection: Connection, cluster: str, before: float) -> int:
    parents = incidents.alias()
    stays = (parents.c.resolved_at >= before) | parents.c.resolved_at.is_(None)
    is_needed = select(parents.c.id).where(parents.c.id == incidents.c.parent, stays).exists()
    return _delete(connection, cluster, before, incidents.c.parent.is_not(None), ~is_needed)


def _incidents(connection: Connection, cluster: str, before: float) -> int:
    children = incidents.alias()
    has_child = select(children.c.id).where(children.c.parent == incidents.c.id).exists()
    return _delete(connection, cluster, before, incidents.c.parent.is_(None), ~has_child)


def _delete(connection: Connection, cluster: str, before: float, *which: ColumnElement[bool]) -> int:
    is_waiting = select(outbox.c.number).where(outbox.c.incident == incidents.c.id).exists()
    old = select(incidents.c.id).filter_by(cluster=cluster).where(incidents.c.resolved_at < before, ~is_waiting, *which)
    ids = list(connection.scalars(old.order_by(incidents.c.resolved_at).limit(_AT_ONCE)))
    connection.execute(delete(incidents).where(incidents.c.id.in_(ids)))
    _forget_topics(connection, ids)
    return len(ids)


def _digests(connection: Connection, cluster: str, before: float) -> int:
    lists_any = select(placements.c.incident).where(placements.c.digest == digests.c.topic).exists()
    empty = select(digests.c.topic).filter_by(cluster=cluster).where(digests.c.started < before, ~lists_any)
    topics = list(connection.scalars(empty.limit(_AT_ONCE)))
    connection.execute(delete(digests).where(digests.c.topic.in_(topics)))
    _forget_topics(connection, topics)
    return len(topics)


def _forget_topics(connection: Connection, topics: list[str]) -> None:
    for table in (messages, deliveries):
        connection.execute(delete(table).where(table.c.topic.in_(topics)))


def _counts(connection: Connection, cluster: str, before: float) -> int:
    old: dict[Table, ColumnElement[bool]] = {
        event_counts: (event_counts.c.cluster == cluster) & (event_counts.c.at < before),
        gaps: (gaps.c.cluster == cluster) & (gaps.c.ended < before),
        silences: silences.c.until < before,
    }
    deleted = 0
    for table, condition in old.items():
        some = select(*table.primary_key).where(condition).limit(_SMALL_ROWS_AT_ONCE).correlate(None)
        deleted += connection.execute(delete(table).where(tuple_(*table.primary_key).in_(some))).rowcount
    return deleted
