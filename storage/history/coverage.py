"""When each cluster was watched, and how many Events and which namespaces were seen meanwhile."""

import struct
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, insert, select, update

from storage.db.database import Database
from storage.history.grouping import QUARTER_HOUR
from storage.incidents import documents
from storage.tables import clusters, event_counts, event_marks, gaps, incidents, namespaces

_MARK = struct.Struct("<qq")


class EventCount(NamedTuple):
    at: float
    namespace: str
    seen: int
    warnings: int


class Marks(NamedTuple):
    """How far each recent Event has been counted."""

    counts: Mapping[int, int]
    forgotten_until: float
    """An Event that last happened by then was counted, though it may have no mark."""
    at: float
    """When the latest was counted."""


class Watched(NamedTuple):
    since: float
    until: float
    gaps: list[tuple[float, float]]


class Coverage:
    def __init__(self, database: Database) -> None:
        self._database = database

    def begin(self, cluster: str, at: float) -> None:
        """Records where the cluster's history starts, unless it starts earlier."""
        with self._database.write() as connection:
            name = self._ensure(connection, cluster)
            row = connection.execute(select(clusters).filter_by(name=name)).one()
            known = _since(connection, name, row.watched_since, row.watched_until)
            since = at if known is None else min(known, at)
            connection.execute(update(clusters).filter_by(name=name).values(watched_since=since))

    def add_gap(self, cluster: str, started: float, ended: float) -> None:
        """A gap with the same start is replaced."""
        with self._database.write() as connection:
            gap = self._database.upsert(gaps).values(
                cluster=self._ensure(connection, cluster), started=started, ended=ended
            )
            connection.execute(gap.on_conflict_do_update(index_elements=["cluster", "started"], set_={"ended": ended}))

    def add_events(self, cluster: str, counts: Iterable[EventCount], marks: Marks | None = None) -> None:
        """Adds to each quarter hour's counts. The marks are those that have changed, and commit with them."""
        counts = list(counts)
        if not counts:
            return
        add = self._database.upsert(event_counts)
        sums = {name: event_counts.c[name] + add.excluded[name] for name in ("seen", "warnings")}
        with self._database.write() as connection:
            name = self._ensure(connection, cluster)
            rows = [
                {**each._asdict(), "cluster": name, "at": each.at // QUARTER_HOUR * QUARTER_HOUR}
                | {"namespace": documents.key(each.namespace)}
                for each in counts
            ]
            connection.execute(
                add.on_conflict_do_update(index_elements=["at", "cluster", "namespace"], set_=sums), rows
            )
            if marks is not None:
                _save_marks(connection, name, marks)

    def add_namespaces(self, cluster: str, names: Collection[str]) -> None:
        with self._database.write() as connection:
            name = self._ensure(connection, cluster)
            rows = [{"cluster": name, "name": documents.key(namespace)} for namespace in names]
            connection.execute(self._database.upsert(namespaces).on_conflict_do_nothing(), rows)

    def namespaces(self, among: Collection[str] = ()) -> set[str]:
        """Returns the namespaces that were ever seen in those clusters, or else in any."""
        query = select(namespaces.c.name)
        with self._database.read() as connection:
            return set(connection.scalars(query.where(namespaces.c.cluster.in_(among)) if among else query)) - {""}

    def marks(self, cluster: str) -> Marks:
        """Oldest first."""
        query = select(event_marks.c.at, event_marks.c.marks).filter_by(cluster=documents.key(cluster))
        counts, forgotten_until, latest = dict[int, int](), 0.0, 0.0
        with self._database.read() as connection:
            for at, packed in connection.execute(query.order_by(event_marks.c.number)):
                counts.update(_MARK.iter_unpack(packed))
                forgotten_until = forgotten_until if packed else max(forgotten_until, at)
                latest = max(latest, at)
        return Marks(counts, forgotten_until, latest)

    def watched(self, start: float, end: float) -> dict[str, Watched]:
        """Each cluster that was ever watched, with its gaps between these times."""
        found = {}
        with self._database.read() as connection:
            for row in connection.execute(select(clusters).where(clusters.c.watched_until.is_not(None))).all():
                since = _since(connection, row.name, row.watched_since, row.watched_until)
                found[row.name] = Watched(since or 0.0, row.watched_until, [])
            for gap in connection.execute(select(gaps).where(gaps.c.ended > start, gaps.c.started < end)):
                if gap.cluster in found:
                    found[gap.cluster].gaps.append((gap.started, gap.ended))
        return found

    def _ensure(self, connection: Connection, cluster: str) -> str:
        name = documents.key(cluster)
        connection.execute(self._database.upsert(clusters).values(name=name).on_conflict_do_nothing())
        return name


def _since(connection: Connection, cluster: str, since: float | None, until: float | None) -> float | None:
    """Where no start is recorded, the first incident stands for it."""
    if since is not None or until is None:
        return since
    first: float | None = connection.scalar(select(func.min(incidents.c.opened_at)).filter_by(cluster=cluster))
    return until if first is None else min(first, until)


def _save_marks(connection: Connection, cluster: str, marks: Marks) -> None:
    """A row without marks stands for those that were removed."""
    old = (event_marks.c.cluster == cluster) & (event_marks.c.at <= marks.forgotten_until)
    connection.execute(delete(event_marks).where(old))
    rows = [(marks.forgotten_until, b"")]
    if marks.counts:
        rows.append((marks.at, b"".join(_MARK.pack(*each) for each in marks.counts.items())))
    connection.execute(insert(event_marks), [{"cluster": cluster, "at": at, "marks": packed} for at, packed in rows])
