"""Keeps the Slack channels and people that each incident is routed to, which decides who may see it in Slack."""

from collections.abc import Collection, Mapping

from sqlalchemy import ColumnElement, Connection, insert, select, update

from correlate.incident import Incident
from storage.errors import StorageError
from storage.incidents import documents
from storage.tables import incidents, messages, recipients


def is_routed_to(addresses: Collection[str], id: ColumnElement[str | None] = incidents.c.id) -> ColumnElement[bool]:
    """Returns a condition on `incidents`. A message counts too, since its channel may have been renamed."""
    routed = select(recipients.c.incident).where(recipients.c.incident == id)
    posted = select(messages.c.topic).where(messages.c.topic == id)
    routed, posted = routed.where(recipients.c.address.in_(addresses)), posted.where(messages.c.channel.in_(addresses))
    return routed.exists() | posted.exists()


def includes(connection: Connection, addresses: Collection[str], id: str | None) -> bool:
    """Returns whether that incident, or without an id any incident, is routed to one of the addresses."""
    query = select(incidents.c.id).where(is_routed_to(addresses)).limit(1)
    return connection.scalar(query if id is None else query.filter_by(id=id)) is not None


def add(connection: Connection, addresses: Mapping[str, Collection[str]], routes_version: str) -> None:
    """Adds to the recipients of each incident, given by its id. The caller holds the cluster's turn."""
    stored = connection.execute(select(recipients).where(recipients.c.incident.in_(addresses)))
    new = {(id, address) for id, some in addresses.items() for address in some} - {tuple(row) for row in stored}
    if new:
        connection.execute(insert(recipients), [{"incident": id, "address": address} for id, address in new])
    changed = incidents.c.id.in_(addresses) & (incidents.c.routes_version != routes_version)
    connection.execute(update(incidents).where(changed).values(routes_version=routes_version))


def outdated(connection: Connection, cluster: str, routes_version: str, most: int) -> dict[str, Incident | None]:
    """Returns some incidents whose recipients were not worked out by these routes, by id. A damaged one is None."""
    version, found = incidents.c.routes_version, dict[str, Incident | None]()
    query = select(incidents.c.id, incidents.c.document).filter_by(cluster=cluster)
    query = query.order_by(version.desc(), incidents.c.number.desc()).limit(most)
    # Two ranges use the index, where != would read the whole history.
    rows = connection.execute(query.where(version < routes_version)).all()
    for id, document in rows or connection.execute(query.where(version > routes_version)):
        try:
            found[id] = documents.from_document(document)
        except StorageError:
            found[id] = None
    return found
