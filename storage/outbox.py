"""The courier's side of the database: what is waiting, and which messages exist.

A *topic* is what one message is about: an incident, named by its id, or a first start's inventory.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Literal, NamedTuple

from sqlalchemy import Connection, and_, bindparam, case, delete, func, insert, literal, select

from correlate.incident import SEVERITIES, ChangeKind, Incident
from storage import documents
from storage.database import Database
from storage.tables import deliveries, incidents, messages, outbox

Outcome = Literal["queued", "posted", "edited", "replied", "withheld", "failing"]
_COLUMNS = ("cluster", "incident", "topic", "at", "kind", "note")


@dataclass(frozen=True)
class Delivery:
    at: float
    destination: str
    """Such as "Slack #ml-alerts". Empty where no sink was involved."""
    outcome: Outcome
    detail: str = ""


class Address(NamedTuple):
    """Where a sink put a message, in its own terms. Both parts are empty for a sink that does not say."""

    channel: str = ""
    reference: str = ""


@dataclass(frozen=True)
class Message:
    topic: str
    destination: str
    marker: str
    """Travels with the post, so that it can be found again."""
    address: Address | None = None
    """None until the post is known to have arrived."""
    fingerprint: str = ""
    """Of what the message shows."""
    covers: int = 0
    """The last outbox row that the post took into account."""
    doubted_since: float | None = None
    """Set before a post or reply leaves, and cleared once its fate is known."""
    written_at: float | None = None


class Entry(NamedTuple):
    """One outbox row."""

    number: int
    incident: str
    at: float
    kind: ChangeKind
    note: str


class Waiting(NamedTuple):
    """A topic's rows, summed up for deciding whose turn it is."""

    topic: str
    first: int
    last: int
    news: int
    severity: int
    """The highest index in `SEVERITIES` among its open incidents, or -1."""
    written_at: float | None


@dataclass(frozen=True)
class Topic:
    name: str
    entries: list[Entry]
    incidents: list[Incident]
    message: Message | None
    parent: Incident | None = None
    parent_address: Address | None = None

    @property
    def is_inventory(self) -> bool:
        return self.name != self.incidents[0].id


class Outbox:
    """One cluster's rows, as one sink sees them."""

    def __init__(self, database: Database, cluster: str, sink: str) -> None:
        self._database = database
        self._cluster = documents.key(cluster)
        self._sink = sink

    def size(self) -> int:
        with self._database.read() as connection:
            return connection.scalar(select(func.count()).where(outbox.c.cluster == self._cluster)) or 0

    def catch_up(self, edit_since: float | None) -> None:
        """Queues what another sink was told instead of this one.

        That is the open incidents of which it has no message, and with `edit_since`, those newer than their message.
        """
        message = and_(messages.c.topic == incidents.c.topic, messages.c.sink == self._sink)
        is_open = incidents.c.resolved_at.is_(None)
        missed = [("opened", and_(is_open, incidents.c.parent.is_(None), messages.c.topic.is_(None)))]
        if edit_since is not None:
            stale = messages.c.written_at < incidents.c.updated_at
            missed += [("updated", and_(stale, when)) for when in (is_open, incidents.c.resolved_at >= edit_since)]
        with self._database.write() as connection:
            for kind, condition in missed:
                rows = select(incidents.c.cluster, incidents.c.id, incidents.c.topic, incidents.c.updated_at)
                rows = rows.outerjoin(messages, message).where(incidents.c.cluster == self._cluster, condition)
                connection.execute(insert(outbox).from_select(_COLUMNS, rows.add_columns(literal(kind), literal(""))))

    def waiting(self) -> list[Waiting]:
        ranks = [(incidents.c.severity == name, rank) for rank, name in enumerate(SEVERITIES)]
        query = (
            select(
                outbox.c.topic,
                func.min(outbox.c.number),
                func.max(outbox.c.number),
                func.count().filter(outbox.c.kind != "updated"),
                func.max(case((incidents.c.resolved_at.is_not(None), -1), *ranks, else_=0)),
                func.max(messages.c.written_at),
            )
            .join_from(outbox, incidents, outbox.c.incident == incidents.c.id)
            .outerjoin(messages, and_(messages.c.topic == outbox.c.topic, messages.c.sink == self._sink))
            .where(outbox.c.cluster == self._cluster)
            .group_by(outbox.c.topic)
        )
        with self._database.read() as connection:
            return [Waiting(*row) for row in connection.execute(query)]

    def load(self, name: str) -> Topic:
        with self._database.read() as connection:
            # The rows are read before the incidents, so the state is never older than the rows that it settles.
            rows = select(*(outbox.c[field] for field in Entry._fields)).filter_by(topic=name).order_by(outbox.c.number)
            entries = [Entry(*row) for row in connection.execute(rows)]
            members = select(incidents.c.document).where((incidents.c.id == name) | (incidents.c.inventory == name))
            found = [documents.from_document(text) for text in connection.scalars(members.order_by(incidents.c.number))]
            message = self._message(connection, name)
            parent = None
            if found[0].id == name and found[0].parent is not None:
                query = select(incidents.c.document, incidents.c.topic).filter_by(id=found[0].parent)
                parent = connection.execute(query).first()
            if parent is None:
                return Topic(name, entries, found, message)
            theirs = self._message(connection, parent.topic)
            address = theirs.address if theirs else None
            return Topic(name, entries, found, message, documents.from_document(parent.document), address)

    def channel_of(self, destination: str) -> str | None:
        """What the sink called this destination when it last posted there."""
        query = select(messages.c.channel).filter_by(destination=destination).where(messages.c.written_at.is_not(None))
        with self._database.read() as connection:
            channel: str | None = connection.scalar(query.order_by(messages.c.written_at.desc()).limit(1))
            return channel

    def save(self, message: Message) -> None:
        with self._database.write() as connection:
            self._save(connection, message)

    def settle(
        self, topic: str, entries: Sequence[Entry], message: Message | None = None, delivery: Delivery | None = None
    ) -> None:
        """Removes rows that need nothing more, together with recording what was done about them."""
        with self._database.write() as connection:
            if entries:
                done = [{"done": entry.number} for entry in entries]
                connection.execute(delete(outbox).where(outbox.c.number == bindparam("done")), done)
            if message is not None:
                self._save(connection, message)
            self._note(connection, topic, delivery)
            if delivery is not None and delivery.outcome == "posted":
                self._refresh_children(connection, topic)

    def _message(self, connection: Connection, topic: str) -> Message | None:
        row = connection.execute(select(messages).filter_by(topic=topic, sink=self._sink)).first()
        if row is None:
            return None
        address = None if row.channel is None else Address(row.channel, row.reference)
        return Message(
            topic, row.destination, row.marker, address, row.fingerprint, row.covers, row.doubted_since, row.written_at
        )

    def _save(self, connection: Connection, message: Message) -> None:
        row = asdict(message)
        row["channel"], row["reference"] = row.pop("address") or (None, None)
        upsert = self._database.upsert(messages).values(sink=self._sink, **row)
        connection.execute(upsert.on_conflict_do_update(index_elements=["topic", "sink"], set_=row))

    def _note(self, connection: Connection, topic: str, delivery: Delivery | None) -> None:
        # A failure is kept only while it is the latest word, so an outage leaves one row and not thousands.
        connection.execute(delete(deliveries).filter_by(topic=topic, outcome="failing"))
        if delivery is not None:
            row = {**asdict(delivery), "topic": topic, "detail": documents.storable(delivery.detail)}
            connection.execute(insert(deliveries), row)

    def _refresh_children(self, connection: Connection, parent: str) -> None:
        """Their messages can now point to the parent's."""
        children = (
            select(incidents.c.cluster, incidents.c.id, messages.c.topic, incidents.c.updated_at)
            .add_columns(literal("updated"), literal(""))
            .join_from(incidents, messages, and_(messages.c.topic == incidents.c.id, messages.c.sink == self._sink))
            .where(incidents.c.parent == parent)
        )
        connection.execute(insert(outbox).from_select(_COLUMNS, children))
