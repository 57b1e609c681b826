"""Finds the earlier incidents that are like a given one."""

from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, bindparam, func, select

from correlate.incident import Incident
from storage.history.filter import IncidentFilter
from storage.history.search import page
from storage.incidents import documents
from storage.tables import SUBJECT_COLUMNS, incidents

_WEEK = 7 * 86400
# Of the subject's columns, only the name's index is selective.
_EARLIER = (
    *((incidents.c[name] if name == "name" else incidents.c[name] + "") == bindparam(name) for name in SUBJECT_COLUMNS),
    incidents.c.opened_at < bindparam("opened_at"),
)
_RECURRENCES = select(func.count()).where(
    *_EARLIER,
    (incidents.c.cause == bindparam("cause")) | (incidents.c.pattern == bindparam("pattern")),
    incidents.c.opened_at > bindparam("since"),
)


def recurrence(connection: Connection, incident: Incident) -> int:
    """Counts how often the subject has had this fault in the seven days up to this one, which is included."""
    alike = {"cause": incident.cause, "pattern": incident.pattern, "since": incident.opened_at - _WEEK}
    return 1 + (connection.scalar(_RECURRENCES, _before(incident) | alike) or 0)


def similar(connection: Connection, incident: Incident, most: int) -> list[str]:
    """Returns the subject's earlier incidents, and then those with the same cause in its namespace."""
    own = select(incidents.c.document).where(*_EARLIER).order_by(incidents.c.opened_at.desc()).limit(most)
    place = IncidentFilter(cluster=incident.cluster, namespace=incident.subject.namespace, until=incident.opened_at)
    near = page(connection, replace(place, cause=incident.cause, limit=most))
    return list(dict.fromkeys([*connection.scalars(own, _before(incident)), *near]))[:most]


def _before(incident: Incident) -> dict[str, Any]:
    """Returns the values for `_EARLIER`."""
    return {**documents.subject_columns(incident), "opened_at": incident.opened_at}
