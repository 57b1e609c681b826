"""Deletes old history in transactions so short that the pipeline's own hardly wait."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from sqlalchemy import ColumnElement, Connection, Select, Table, delete, func, select, tuple_, update

from storage.attempts.sums import sum_oldest
from storage.db import reserve
from storage.db.database import Database
from storage.db.statements import batches
from storage.errors import OutOfSpace
from storage.incidents import documents
from storage.outbox import queueing
from storage.tables import (
    attempt_sums,
    attempts,
    clusters,
    deliveries,
    digests,
    event_counts,
    gaps,
    gpu_losses,
    incidents,
    messages,
    node_periods,
    outbox,
    placements,
    silences,
)

_AT_ONCE = 100
_SMALL_ROWS_PER_INCIDENT = 20


def prune(database: Database, cluster: str, before: float) -> Iterator[int]:
    """Deletes a cluster's old history, and yields after each transaction how many incidents it deleted.

    An incident stays while it is open, while a message about it is waiting, and while what it absorbed stays.
    On a full SQLite disk it empties the write-ahead log, draws on the reserve, and tries smaller transactions.
    """
    at_once, was_stuck, path = _AT_ONCE, False, database.path
    if path is not None and reserve.is_short(path):
        _empty_log(database, path)
    while True:
        try:
            for deleted, other_rows in _prune(database, documents.key(cluster), before, at_once):
                was_stuck = was_stuck and not (deleted or other_rows)
                yield deleted
            return
        except OutOfSpace:
            if path is None or (was_stuck and not reserve.release(path) and at_once == 1):
                raise
            _empty_log(database, path)
            at_once, was_stuck = math.ceil(at_once / 4) if was_stuck else at_once, True


def sum_attempts(database: Database, cluster: str, before: float) -> Iterator[int]:
    """Replaces a cluster's old attempts by their sums, and yields after each transaction how many it replaced."""
    old = select(attempts.c.key).filter_by(cluster=documents.key(cluster)).where(attempts.c.ended < before)
    with database.read() as connection:
        if connection.scalar(old.limit(1)) is None:
            return
    while True:
        with queueing.locked(database, documents.key(cluster)) as connection:
            if not (summed := _attempts(connection, documents.key(cluster), before, _AT_ONCE)):
                return
        yield summed


def cutoff(database: Database, share: float, latest: float) -> float | None:
    """Finds the time up to which pruning deletes about this share of the history, and at least something.

    It is before `latest`. None if nothing is that old.
    """
    old = _resolved_before(latest)
    with database.read() as connection:
        if prunable := connection.execute(select(func.count()).select_from(old.subquery())).scalar_one():
            stored = connection.execute(select(func.count()).select_from(incidents).filter_by(parent=None)).scalar_one()
            last = old.order_by(incidents.c.resolved_at).offset(min(prunable - 1, int(share * stored))).limit(1)
            at: float = connection.execute(last).scalar_one()
            return at
        starts = (select(func.min(at)).where(at < latest) for at in (event_counts.c.at, attempts.c.ended))
        first: float | None = min((at for at in map(connection.scalar, starts) if at is not None), default=None)
    return None if first is None else first + min(1.0, share) * (latest - first)


def count(database: Database, cluster: str, before: float) -> int:
    """Counts the incidents that are old enough for `prune`, which may have to keep a few of them."""
    old = _resolved_before(before).filter_by(cluster=documents.key(cluster))
    with database.read() as connection:
        return connection.execute(select(func.count()).select_from(old.subquery())).scalar_one()


def _empty_log(database: Database, path: Path) -> None:
    """Empties the write-ahead log. Copying it into the database may first need space from the reserve."""
    while True:
        try:
            return database.reclaim()
        except OutOfSpace:
            if not reserve.release(path):
                return None


def _resolved_before(before: float) -> Select[float]:
    return select(incidents.c.resolved_at).where(incidents.c.resolved_at < before, incidents.c.parent.is_(None))


def _prune(database: Database, cluster: str, before: float, at_once: int) -> Iterator[tuple[int, int]]:
    """Yields how many incidents and how many other rows each transaction deleted."""
    with database.write() as connection:
        # First, so that a report calls those weeks "no data" rather than showing what is left of them.
        begins = update(clusters).filter_by(name=cluster).where(clusters.c.watched_since < before)
        connection.execute(begins.values(watched_since=before))
    yield from ((deleted, 0) for deleted in _incidents(database, cluster, before, at_once))
    for step in (_digests, _attempts, _counts):
        while True:
            with queueing.locked(database, cluster) as connection:
                if not (rows := step(connection, cluster, before, at_once)):
                    break
            yield 0, rows


def _incidents(database: Database, cluster: str, before: float, at_once: int) -> Iterator[int]:
    """Deletes old incidents in one pass from the oldest, so that those that must stay are read only once."""
    order = (incidents.c.resolved_at, incidents.c.number)
    old = select(*order, incidents.c.id).filter_by(cluster=cluster).where(incidents.c.resolved_at < before)
    rest = old
    while True:
        with queueing.locked(database, cluster) as connection:
            rows = connection.execute(rest.order_by(*order).limit(at_once)).all()
            if not rows:
                return
            deleted = _delete_families(connection, [row.id for row in rows], before)
        rest = old.where(incidents.c.resolved_at >= rows[-1].resolved_at, tuple_(*order) > tuple(rows[-1][:2]))
        yield deleted


def _delete_families(connection: Connection, ids: list[str], before: float) -> int:
    """Deletes incidents together with those they have absorbed, and returns how many were top-level."""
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
    for batch in batches(gone):
        connection.execute(delete(incidents).where(incidents.c.id.in_(batch)))
        _forget_topics(connection, batch)
    return len(heads)


def _digests(connection: Connection, cluster: str, before: float, at_once: int) -> int:
    lists_any = select(placements.c.incident).where(placements.c.digest == digests.c.topic).exists()
    empty = select(digests.c.topic).filter_by(cluster=cluster).where(digests.c.started < before, ~lists_any)
    topics = list(connection.scalars(empty.limit(at_once)))
    connection.execute(delete(digests).where(digests.c.topic.in_(topics)))
    _forget_topics(connection, topics)
    return len(topics)


def _forget_topics(connection: Connection, topics: Sequence[str]) -> None:
    for table in (messages, deliveries):
        connection.execute(delete(table).where(table.c.topic.in_(topics)))


def _attempts(connection: Connection, cluster: str, before: float, at_once: int) -> int:
    return sum_oldest(connection, cluster, before, _SMALL_ROWS_PER_INCIDENT * at_once)


def _counts(connection: Connection, cluster: str, before: float, at_once: int) -> int:
    is_needed = select(incidents.c.id).where(incidents.c.id == gpu_losses.c.incident).exists()
    old: dict[Table, ColumnElement[bool]] = {
        event_counts: (event_counts.c.cluster == cluster) & (event_counts.c.at < before),
        gaps: (gaps.c.cluster == cluster) & (gaps.c.ended < before),
        attempt_sums: (attempt_sums.c.cluster == cluster) & (attempt_sums.c.at < before),
        gpu_losses: (gpu_losses.c.cluster == cluster) & (gpu_losses.c.ended < before) & ~is_needed,
        node_periods: (node_periods.c.cluster == cluster) & (node_periods.c.ended < before),
        silences: silences.c.until < before,
    }
    deleted = 0
    for table, condition in old.items():
        some = select(*table.primary_key).where(condition).limit(_SMALL_ROWS_PER_INCIDENT * at_once).correlate(None)
        deleted += connection.execute(delete(table).where(tuple_(*table.primary_key).in_(some))).rowcount
    return deleted
