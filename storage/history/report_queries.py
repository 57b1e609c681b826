"""Reads a period of history for the report. Each query follows an index, and few documents are read."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from itertools import starmap
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import ARRAY, ColumnElement, CompoundSelect, Connection, Select, Text, any_, exc, func, literal, select

from storage.attempts import cost
from storage.db.database import Database
from storage.history.search import is_routed_to
from storage.tables import (
    deliveries,
    digests,
    event_counts,
    gpu_losses,
    handling,
    incidents,
    parts,
    placements,
    timeline,
)

_Query = Select[*tuple[Any, ...]]

_MESSAGES = ("posted", "replied", "sent")
# A week is a small part of each table, which the planner cannot tell from two open-ended conditions.
_BY_INDEX = ("enable_seqscan", "enable_hashjoin", "enable_mergejoin", "jit")


class Row(msgspec.Struct, gc=False):
    id: str
    cluster: str
    kind: str
    namespace: str
    name: str
    family: str
    pattern: str
    cause: str
    severity: str
    fixer: str
    onset: float
    opened_at: float
    resolved_at: float | None
    resolution: str | None
    parent: str | None


class Detail(msgspec.Struct, gc=False):
    """Holds the fields of an incident that have no column. None of them quotes a log."""

    title: str = ""
    explanation: str = ""
    earlier_causes: tuple[str, ...] = ()
    critical_since: float | None = None


class Sent(NamedTuple):
    messages: int
    calls: list[tuple[float, str]]
    """The time and incident of each message about a critical one. Of a pager's alerts, only the firing ones count."""


_detail = msgspec.json.Decoder(Detail)


class ReportQueries:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def incidents(self, start: float, end: float) -> dict[str, Row]:
        """Returns the incidents that were broken at any time in the period, absorbed ones included."""
        query = select(*(incidents.c[name] for name in Row.__struct_fields__)).where(incidents.c.onset < end)
        # One that resolves between the two statements must not be missed, so the open ones are read first.
        halves = (incidents.c.resolved_at.is_(None), incidents.c.resolved_at >= start)
        return {row.id: row for half in halves for row in starmap(Row, self._rows(query.where(half)))}

    def details(self, ids: Collection[str]) -> dict[str, Detail]:
        rows = self._of(select(incidents.c.id, incidents.c.document), incidents.c.id, ids)
        return {id: _detail.decode(document) for id, document in rows}

    def losses(self, start: float, end: float) -> list[cost.Loss]:
        return list(starmap(cost.Loss, self._rows(cost.losses(start, end))))

    def gpu_hours(self, ids: Collection[str]) -> dict[str, float]:
        """Returns what each incident has cost in all, as the history shows it. One that cost nothing may be missing."""
        # Two narrow indexes rule out most of them.
        links = gpu_losses.c.incident, incidents.c.parent
        costly = {id for link in links for (id,) in self._of(select(link).distinct(), link, ids)}
        return dict(self._of(select(incidents.c.id, cost.of_incident()), incidents.c.id, costly))

    def results(self, clusters: Collection[str], start: float, end: float) -> list[tuple[str, str, str, float]]:
        return list(self._rows(cost.results(clusters, start, end)))

    def absorbed_at(self, ids: Collection[str]) -> dict[str, float]:
        """Returns since when each has been a part of a larger fault, unless it was opened as one."""
        found: dict[str, float] = {}
        for _, id, kind, at in sorted(
            self._of(select(*timeline.c["number", "incident", "kind", "at"]), timeline.c.incident, ids)
        ):
            if kind == "absorbed":
                found.setdefault(id, at)
            elif kind in ("released", "reopened"):
                found.pop(id, None)
        return found

    def routed_to(self, addresses: Collection[str], ids: Collection[str]) -> set[str]:
        query = select(incidents.c.id).where(is_routed_to(addresses))
        return {id for (id,) in self._of(query, incidents.c.id, ids)}

    def closed_by_hand(self, ids: Collection[str]) -> set[str]:
        query = select(handling.c.incident).where(handling.c.closed_at.is_not(None))
        return {id for (id,) in self._of(query, handling.c.incident, ids)}

    def timeline_entries(
        self, kinds: Collection[str], start: float, end: float, older: Collection[str]
    ) -> list[tuple[float, str, str]]:
        """Returns the time, incident and kind of timeline entries, in order.

        For the `older` incidents, it includes entries from before `start`.
        """
        query = select(timeline.c.at, timeline.c.incident, timeline.c.kind)
        between = query.where(timeline.c.kind.in_(kinds), timeline.c.at >= start, timeline.c.at < end)
        found = [(at, id, kind) for at, id, kind in self._rows(between)]
        earlier = self._of(query, timeline.c.incident, older)
        return sorted(found + [(at, id, kind) for at, id, kind in earlier if at < start and kind in kinds])

    def parts(self, role: str, ids: Collection[str]) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for id, name in self._of(select(parts.c.incident, parts.c.name).filter_by(role=role), parts.c.incident, ids):
            found.setdefault(id, []).append(name)
        return found

    def events(self, start: float, end: float) -> list[tuple[str, str, int, int]]:
        """Counts all Events and Warnings by cluster and namespace, in the quarter hours that begin in the period."""
        where = (event_counts.c.cluster, event_counts.c.namespace)
        query = select(*where, func.sum(event_counts.c.seen), func.sum(event_counts.c.warnings)).group_by(*where)
        rows = self._connection.execute(query.where(event_counts.c.at >= start, event_counts.c.at < end))
        return [(cluster, namespace, int(seen), int(warnings)) for cluster, namespace, seen, warnings in rows]

    def sent(self, start: float, end: float, known: Mapping[str, Row], has: Callable[[str, str], bool]) -> Sent:
        """Counts the messages about the clusters and namespaces that `has` accepts.

        A digest counts once, if any of its lines does.
        """
        is_call = (deliveries.c.outcome != "sent") | (deliveries.c.alert_state == "firing")
        query = select(deliveries.c.at, deliveries.c.topic, deliveries.c.target, is_call)
        query = query.where(deliveries.c.at >= start, deliveries.c.at < end, deliveries.c.outcome.in_(_MESSAGES))
        messages, calls, others = 0, [], []
        for at, topic, target, may_call in self._rows(query):
            if (row := known.get(topic)) is None:
                others.append((at, topic, target))
            elif has(row.cluster, row.namespace):
                messages += 1
                if may_call and row.severity == "critical":
                    calls.append((at, topic))
        topics, where = {topic for _, topic, _ in others}, (incidents.c.cluster, incidents.c.namespace)
        ours = {id for id, *at in self._of(select(incidents.c.id, *where), incidents.c.id, topics) if has(*at)}
        homes = self._of(select(digests.c.topic, digests.c.cluster), digests.c.topic, topics)
        ours |= {topic for topic, cluster in homes if has(cluster, "")}
        listed = select(*placements.c["digest", "target", "incident", "at", "severity"], *where)
        lines: dict[tuple[str, str], list[tuple[float, str]]] = {}
        listed = listed.join_from(placements, incidents)
        for digest, target, id, since, severity, *place in self._of(listed, placements.c.digest, topics):
            if has(*place):
                critical = lines.setdefault((digest, target), [])
                critical += [(since, id)] if severity == "critical" else []
        for at, topic, target in others:
            messages += topic in ours or (topic, target) in lines
            calls += [(at, id) for since, id in lines.get((topic, target), ()) if since <= at]
        return Sent(messages, calls)

    def _of(self, query: _Query, column: ColumnElement[str], keys: Collection[str]) -> Iterator[Any]:
        """Runs the query for rows whose column is among the keys. Sending them as one value is far cheaper."""
        if not keys:
            return iter(())
        if self._connection.dialect.name == "postgresql":
            return self._rows(query.where(column == any_(literal(sorted(keys), ARRAY(Text)))))
        values = func.json_each(msgspec.json.encode(list(keys)).decode()).table_valued("value")
        return self._rows(query.where(column.in_(select(values.c.value))))

    def _rows(self, query: _Query | CompoundSelect[*tuple[Any, ...]]) -> Iterator[Any]:
        """Returns the driver's own tuples, since building SQLAlchemy's rows takes as long as the query."""
        with self._connection.execute(query) as result:
            try:
                return iter(result.cursor.fetchall())
            except self._connection.dialect.loaded_dbapi.Error as error:
                raise exc.DBAPIError(None, None, error) from None


@contextmanager
def report_queries(database: Database) -> Iterator[ReportQueries]:
    with database.read() as connection:
        if connection.dialect.name == "postgresql":
            connection.execute(select(*(func.set_config(name, "off", True) for name in _BY_INDEX)))
        yield ReportQueries(connection)
