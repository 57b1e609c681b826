"""Reads and writes an incident about firstfault itself, which all processes and clusters share."""

from sqlalchemy import Connection, select

from correlate.incident import Change, Incident, Ref
from storage.commit import Commit
from storage.db.database import Database
from storage.incidents import documents
from storage.store import Store
from storage.tables import incidents


def latest(database: Database, subject: Ref) -> Incident | None:
    """Returns the subject's open incident, or else its newest, in any cluster."""
    with database.read() as connection:
        return _latest(connection, subject)


def commit(store: Store, change: Change, *, unless_changed_from: Incident | None) -> None:
    """Stores the change, unless another process has changed the incident first. The watermark stays as it is."""
    with store.database.write(alone=True) as connection:
        if _latest(connection, change.incident.subject) == unless_changed_from:
            store.apply_within(connection, Commit(change.incident.cluster, [change]))


def _latest(connection: Connection, subject: Ref) -> Incident | None:
    ours = select(incidents.c.document).filter_by(
        api_group=subject.group, kind_lower=subject.kind.lower(), name=subject.name
    )
    newest = ours.order_by(incidents.c.resolved_at.is_not(None), incidents.c.updated_at.desc()).limit(1)
    document = connection.scalar(newest)
    return None if document is None else documents.from_document(document)
