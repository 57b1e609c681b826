"""What the report reads of a stretch of history. Each query follows an index, and few documents are read."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, Select, func, select

from storage.database import Database
from storage.tables import deliveries, digests, event_counts, handling, incidents, parts, placements, timeline

_AT_ONCE = 2_000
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
    updated_at: float
    resolved_at: float | None
    resolution: str | None
    gpu_hours: float
    parent: str | None


class Detail(msgspec.Struct, gc=False):
    """The fields that have no column. None of them quotes a log."""

    title: str = ""
    explanation: str = ""
    gpus: float = 0
    failed_at: float | None = None
    critical_since: float | None = None


class Sent(NamedTuple):
    """One message, as it concerns one incident. A digest gives one for each of its lines."""

    number: int
    at: float
    incident: str
    cluster: str
    namespace: str
    severity: str
    is_call: bool
    """It could draw someone's attention to the incident, which telling a pager of an acknowledgement does not."""


_detail = msgspec.json.Decoder(Detail)


class Extracts:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def incidents(self, start: float, end: float) -> list[Row]:
        """Those that were broken at any time between the two, absorbed ones included."""
        query = select(*(incidents.c[name] for name in Row.__struct_fields__)).where(incidents.c.onset < end)
        halves = (incidents.c.resolved_at >= start, incidents.c.resolved_at.is_(None))
        # One that resolves between the two statements must not be missed, so the open ones are read first.
        rows = (row for half in reversed(halves) for row in self._connection.execute(query.where(half)).all())
        return list({row[0]: Row(*row) for row in rows}.values())

    def details(self, ids: Collection[str]) -> dict[str, Detail]:
        rows = self._of(select(incidents.c.id, incidents.c.document), incidents.c.id, ids)
        return {id: _detail.decode(document) for id, document in rows}

    def closed_by_hand(self, ids: Collection[str]) -> set[str]:
        query = select(handling.c.incident).where(handling.c.closed_at.is_not(None))
        return {id for (id,) in self._of(query, handling.c.incident, ids)}

    def happenings(
        self, kinds: Collection[str], start: float, end: float, older: Collection[str]
    ) -> list[tuple[float, str, str]]:
        """Time, incident and kind, in order. For the `older` incidents, also those before `start`."""
        query = select(timeline.c.at, timeline.c.incident, timeline.c.kind)
        between = query.where(timeline.c.kind.in_(kinds), timeline.c.at >= start, timeline.c.at < end)
        found = [(at, id, kind) for at, id, kind in self._connection.execute(between).all()]
        earlier = self._of(query, timeline.c.incident, older)
        return sorted(found + [(at, id, kind) for at, id, kind in earlier if at < start and kind in kinds])

    def parts(self, role: str, ids: Collection[str]) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for id, name in self._of(select(parts.c.incident, parts.c.name).filter_by(role=role), parts.c.incident, ids):
            found.setdefault(id, []).append(name)
        return found

    def events(self, start: float, end: float) -> list[tuple[str, str, int, int]]:
        """Cluster, namespace, all Events and Warnings, in the quarter hours that begin between these times."""
        where = (event_counts.c.cluster, event_counts.c.namespace)
        query = select(*where, func.sum(event_counts.c.seen), func.sum(event_counts.c.warnings)).group_by(*where)
        rows = self._connection.execute(query.where(event_counts.c.at >= start, event_counts.c.at < end))
        return [(cluster, namespace, int(seen), int(warnings)) for cluster, namespace, seen, warnings in rows]

    def messages(self, start: float, end: float, known: Collection[Row]) -> list[Sent]:
        """`known` spares looking up the incidents that the caller has."""
        is_call = (deliveries.c.outcome != "sent") | deliveries.c.detail.startswith("As firing")
        query = select(deliveries.c.number, deliveries.c.at, deliveries.c.topic, deliveries.c.target, is_call)
        query = query.where(deliveries.c.at >= start, deliveries.c.at < end, deliveries.c.outcome.in_(_MESSAGES))
        rows = self._connection.execute(query).all()
        about = {row.id: (row.id, row.cluster, row.namespace, row.severity) for row in known}
        facts = select(incidents.c.id, incidents.c.cluster, incidents.c.namespace, incidents.c.severity)
        others = {row[2] for row in rows} - about.keys()
        about |= {row[0]: tuple(row) for row in self._of(facts, incidents.c.id, others)}
        topics = others - about.keys()
        lines: dict[tuple[str, str], list[Any]] = {}
        listed = facts.add_columns(placements.c.digest, placements.c.target, placements.c.at)
        for line in self._of(listed.join_from(placements, incidents), placements.c.digest, topics):
            lines.setdefault((line.digest, line.target), []).append(line)
        homes = dict(self._of(select(digests.c.topic, digests.c.cluster), digests.c.topic, topics))
        found = []
        for number, at, topic, target, calls in rows:
            if topic in about:
                found.append(Sent(number, at, *about[topic], bool(calls)))
                continue
            found.append(Sent(number, at, "", homes.get(topic, ""), "", "", False))
            found += [Sent._make((number, at, *line[:4], line.at <= at)) for line in lines.get((topic, target), ())]
        return found

    def _of(self, query: Select[*tuple[Any, ...]], column: ColumnElement[str], keys: Collection[str]) -> Iterator[Any]:
        wanted = sorted(keys)
        for first in range(0, len(wanted), _AT_ONCE):
            yield from self._connection.execute(query.where(column.in_(wanted[first : first + _AT_ONCE]))).all()


@contextmanager
def extracts(database: Database) -> Iterator[Extracts]:
    with database.read() as connection:
        if connection.dialect.name == "postgresql":
            connection.execute(select(*(func.set_config(name, "off", True) for name in _BY_INDEX)))
        yield Extracts(connection)
