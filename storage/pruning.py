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
    yield from _incidents(database, cluster, before)
    for step in (_digests, _counts):
        while True:
            with database.write() as connection:
                queueing.take_turn(connection, cluster)
                if not step(connection, cluster, before):
                    break
            yield 0


def _incidents(database: Database, cluster: str, before: float) -> Iterator[int]:
    """One pass from the oldest, so that what has to stay is looked at only once."""
    order = (incidents.c.resolved_at, incidents.c.number)
    old = select(*order, incidents.c.id).filter_by(cluster=cluster).where(incidents.c.resolved_at < before)
    rest = old
    while True:
        with database.write() as connection:
            queueing.take_turn(connection, cluster)
            rows = connection.execute(rest.order_by(*order).limit(_AT_ONCE)).all()
            if not rows:
                return
            deleted = _delete_families(connection, [row.id for row in rows], before)
        rest = old.where(incidents.c.resolved_at >= rows[-1].resolved_at, tuple_(*order) > tuple(rows[-1][:2]))
        yield deleted


def _delete_families(connection: Connection, ids: list[str], before: float) -> int:
    """An absorbed incident goes with its parent, and is not counted."""
    parents = incidents.alias()
    has_parent = select(parents.c.id).where(parents.c.id == incidents.c.parent).exists()
    heads = set(connection.scalars(select(incidents.c.id).where(incidents.c.id.in_(ids), ~has_parent)))
    is_waiting = select(outbox.c.number).where(outbox.c.incident == incidents.c.id).exists()
    members = select(incidents.c.id, incidents.c.parent, incidents.c.resolved_at, is_waiting)
    family = connection.execute(members.where(incidents.c.id.in_(heads) | incidents.c.parent.in_(heads))).all()
    for id, parent, resolved_at, waits in family:
        if waits or resolved_at is None or resolved_at >= before:
            heads -= {id, parent}
    gone = [id for id, parent, *_ in family if id in heads or parent in heads]
    for start in range(0, len(gone), _SMALL_ROWS_AT_ONCE):
        some = gone[start : start + _SMALL_ROWS_AT_ONCE]
        connection.execute(delete(incidents).where(incidents.c.id.in_(some)))
        _forget_topics(connection, some)
    return len(heads)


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
