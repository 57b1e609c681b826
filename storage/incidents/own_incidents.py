"""Reads and writes an incident that several processes may open, of which all clusters together have one."""

from sqlalchemy import Connection, select

from correlate.incident import Change, Incident, Ref
from storage.commit import Commit
from storage.db.database import Database
from storage.incidents import documents
from storage.store import Store
from storage.tables import incidents


def latest(database: Database, subject: Ref) -> Incident | None:
    """The subject's open incident, or else its newest, in whichever cluster."""
    with database.read() as connection:
        return _latest(connection, subject)


def commit(store: Store, change: Change, *, unless_changed_from: Incident | None) -> None:
    """Does nothing if another process was quicker. The cluster's time is left as it is."""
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
