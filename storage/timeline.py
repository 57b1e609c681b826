"""What has happened to an incident, and who did it."""

from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, insert, select

from storage.documents import storable
from storage.tables import timeline

_SEEN = select(timeline.c.number).filter_by(incident=bindparam("incident"), fingerprint=bindparam("fingerprint"))


@dataclass(frozen=True)
class TimelineEntry:
    at: float
    kind: str
    note: str
    actor: str = "firstfault"


def has(connection: Connection, incident: str, fingerprint: str) -> bool:
    return connection.scalar(_SEEN, {"incident": incident, "fingerprint": storable(fingerprint)}) is not None


def add(connection: Connection, incident: str, entry: TimelineEntry, fingerprint: str) -> None:
    """Adding the same happening again changes nothing. The caller holds the cluster's turn."""
    if not has(connection, incident, fingerprint):
        texts = {"note": storable(entry.note), "actor": storable(entry.actor), "fingerprint": storable(fingerprint)}
        connection.execute(insert(timeline), {"incident": incident, "at": entry.at, "kind": entry.kind, **texts})


def of(connection: Connection, incident: str) -> list[TimelineEntry]:
    query = select(timeline.c.at, timeline.c.kind, timeline.c.note, timeline.c.actor).filter_by(incident=incident)
    return [TimelineEntry(*row) for row in connection.execute(query.order_by(timeline.c.number))]
