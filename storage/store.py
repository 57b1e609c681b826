"""The record of incidents. Every method is one transaction, may be called from any thread, and fails only with
`StorageError`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

from sqlalchemy import CompoundSelect, Select, case, false, func, select, union_all, update

from correlate.incident import Change, Incident
from storage import documents, names, schema
from storage.database import Database
from storage.errors import StorageError
from storage.outbox import Delivery, Outbox
from storage.recorder import Recorder
from storage.tables import clusters, deliveries, incidents, outbox, timeline

__all__ = ["Delivery", "IncidentFilter", "Store", "TimelineEntry"]


@dataclass(frozen=True, kw_only=True)
class IncidentFilter:
    """Every field that is given must match exactly, except that `kind` ignores case."""

    cluster: str | None = None
    namespace: str | None = None
    kind: str | None = None
    name: str | None = None
    pattern: str | None = None
    cause: str | None = None
    severity: str | None = None
    fixer: str | None = None
    state: str | None = None
    """`open` or `resolved`."""
    since: float | None = None
    """Opened at this time or later."""
    limit: int | None = None


@dataclass(frozen=True)
class TimelineEntry:
    at: float
    kind: str
    note: str
    actor: str


class Store:
    def __init__(self, database: Database) -> None:
        self._database = database

    @classmethod
    def open(cls, url: str, *, create: bool = True) -> Self:
        """Opens a URL or a file path, and migrates it. A reader passes `create=False`, and needs no write access."""
        database = Database(url, create=create)
        try:
            schema.upgrade(database)
            if create:
                # Better to learn now that it is read-only than at the first incident.
                with database.write() as connection:
                    connection.execute(update(clusters).where(false()).values(watched_until=None))
        except BaseException:
            database.close()
            raise
        return cls(database)

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    @property
    def name(self) -> str:
        """The path or URL, fit to show: it has no password."""
        return self._database.name

    def cluster_name(self, identities: Sequence[str], proposed: str, *, chosen: bool = False) -> str:
        """The name stored for these identities, or else `proposed`, numbered if it is taken. A `chosen` one wins."""
        keys = list(dict.fromkeys(map(documents.key, identities)))
        if not keys:
            return proposed
        with self._database.write(alone=True) as connection:
            name = names.known_name(connection, keys)
            if chosen:
                old, name = name, documents.key(proposed)
                names.choose(connection, name, old)
            name = name or names.add_default(connection, proposed)
            names.remember(connection, keys, name)
            return name

    @contextmanager
    def sole_watcher(self, key: str) -> Iterator[None]:
        """Refuses while another process holds `key`. Two would take each other's messages out of the outbox."""
        with self._database.lock(key) as held:
            if not held:
                raise StorageError(
                    f"Another firstfault watch already keeps this cluster in {self.name}. "
                    "Stop it first, or give this one another database with --db."
                )
            yield

    def watched_until(self, cluster: str) -> float | None:
        """The time of the latest commit, or None on a first start."""
        with self._database.read() as connection:
            at: float | None = connection.scalar(
                select(clusters.c.watched_until).filter_by(name=documents.key(cluster))
            )
            return at

    def commit(self, cluster: str, changes: Sequence[Change], *, watched_until: float, send: bool = True) -> None:
        """Stores the incidents, their timeline, the outbox rows and the watermark, or none of them."""
        cluster = documents.key(cluster)
        latest = case((clusters.c.watched_until > watched_until, clusters.c.watched_until), else_=watched_until)
        watermark = self._database.upsert(clusters).values(name=cluster, watched_until=watched_until)
        with self._database.write() as connection:
            # First, because its row lock makes two writers of one cluster take turns.
            connection.execute(watermark.on_conflict_do_update(index_elements=["name"], set_={"watched_until": latest}))
            Recorder(connection, cluster, send=send).record(changes)

    def recent(self, cluster: str, since: float) -> list[Incident]:
        """The open incidents and those resolved since then, absorbed ones included, oldest first."""
        ours = select(incidents.c.document).filter_by(cluster=documents.key(cluster))
        # With OR, SQLite would read the cluster's whole history.
        both = union_all(ours.where(incidents.c.resolved_at.is_(None)), ours.where(incidents.c.resolved_at >= since))
        return sorted(self._incidents(both), key=lambda incident: (incident.opened_at, incident.id))

    def search(self, filter: IncidentFilter) -> list[Incident]:
        """Top-level incidents, newest first."""
        wanted = {
            "cluster": filter.cluster,
            "namespace": filter.namespace,
            "kind_lower": filter.kind and filter.kind.lower(),
            "name": filter.name,
            "pattern": filter.pattern,
            "cause": filter.cause,
            "severity": filter.severity,
            "fixer": filter.fixer,
        }
        equal = {column: documents.key(value) for column, value in wanted.items() if value is not None}
        query = select(incidents.c.document).filter_by(parent=None, **equal)
        if filter.state is not None:
            states = {"open": incidents.c.resolved_at.is_(None), "resolved": incidents.c.resolved_at.is_not(None)}
            query = query.where(states.get(filter.state, false()))
        if filter.since is not None:
            query = query.where(incidents.c.opened_at >= filter.since)
        newest = query.order_by(incidents.c.opened_at.desc(), incidents.c.number.desc())
        return self._incidents(newest.limit(filter.limit))

    def get(self, id_or_prefix: str) -> Incident:
        prefix = documents.key(id_or_prefix.strip().lower())
        # A range uses the index in both databases, which LIKE does not. Ids are hexadecimal, so "g" ends it.
        query = select(incidents.c.document).where(incidents.c.id >= prefix, incidents.c.id < prefix + "g")
        found = [one for one in self._incidents(query.order_by(incidents.c.id).limit(4)) if one.id.startswith(prefix)]
        if not found or not prefix:
            raise StorageError(f"No incident in {self.name} has the id {prefix!r}. firstfault incidents lists them.")
        if len(found) > 1:
            ids = ", ".join(incident.id for incident in found)
            raise StorageError(f"Several ids start with {prefix!r}, among them {ids}. Give more of the id.")
        return found[0]

    def children(self, id: str) -> list[Incident]:
        """The incidents that this one has absorbed, oldest first."""
        query = select(incidents.c.document).filter_by(parent=id)
        return self._incidents(query.order_by(incidents.c.opened_at, incidents.c.number))

    def timeline(self, id: str) -> list[TimelineEntry]:
        query = select(timeline.c.at, timeline.c.kind, timeline.c.note, timeline.c.actor).filter_by(incident=id)
        with self._database.read() as connection:
            return [TimelineEntry(*row) for row in connection.execute(query.order_by(timeline.c.number))]

    def deliveries(self, id: str) -> list[Delivery]:
        """Where and when it was sent, or why not, oldest first. Edits that carry no news are not listed."""
        inventory = select(incidents.c.inventory).filter_by(id=id).scalar_subquery()
        query = select(deliveries.c.at, deliveries.c.destination, deliveries.c.outcome, deliveries.c.detail)
        query = query.where(deliveries.c.topic.in_([id, inventory])).order_by(deliveries.c.number)
        queued = select(func.min(outbox.c.at)).where(outbox.c.incident == id, outbox.c.kind != "updated")
        with self._database.read() as connection:
            found = [Delivery(*row) for row in connection.execute(query)]
            since = connection.scalar(queued)
        if since is not None and not any(delivery.outcome == "failing" for delivery in found):
            found.append(Delivery(since, "", "queued", "Waiting for a running firstfault watch to send it."))
        return found

    def outbox(self, cluster: str, sink: str) -> Outbox:
        return Outbox(self._database, cluster, sink)

    def _incidents(self, query: Select[*tuple[Any, ...]] | CompoundSelect[*tuple[Any, ...]]) -> list[Incident]:
        with self._database.read() as connection:
            return [documents.from_document(document) for document in connection.scalars(query)]
