"""Queries over the history. An incident that someone has resolved by hand counts as resolved in all of them."""

import re
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, false, func, or_, select

from correlate.incident import Incident
from storage import documents
from storage.tables import handling, incidents, parts

_WEEK = 7 * 86400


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
    resolved_since: float | None = None
    wrong: bool = False
    """Only those whose diagnosis someone has marked wrong."""
    involving: str | None = None
    """The name of the subject or of any part of it. This finds absorbed incidents too."""
    within: tuple[str, ...] | None = None
    """Globs for the namespaces that the asker may see."""
    limit: int | None = None


def query_for(wanted: IncidentFilter) -> Select[*tuple[Any, ...]]:
    """The documents, newest first."""
    equal = {
        "cluster": wanted.cluster,
        "namespace": wanted.namespace,
        "kind_lower": wanted.kind and wanted.kind.lower(),
        "name": wanted.name,
        "pattern": wanted.pattern,
        "cause": wanted.cause,
        "severity": wanted.severity,
        "fixer": wanted.fixer,
    }
    query = select(incidents.c.document)
    query = query.filter_by(**{column: documents.key(value) for column, value in equal.items() if value is not None})
    if wanted.involving is None:
        query = query.where(incidents.c.parent.is_(None))
    else:
        name = documents.key(wanted.involving)
        named = select(incidents.c.id).filter_by(name=name).union(select(parts.c.incident).filter_by(name=name))
        query = query.where(incidents.c.id.in_(named))
    if wanted.state is not None:
        query = query.where({"open": is_open(), "resolved": ~is_open()}.get(wanted.state, false()))
    if wanted.since is not None:
        query = query.where(incidents.c.opened_at >= wanted.since)
    if (since := wanted.resolved_since) is not None:
        query = query.where((incidents.c.resolved_at >= since) | _handled(handling.c.closed_at >= since))
    if wanted.wrong:
        query = query.where(_handled(handling.c.wrong_at.is_not(None)))
    if wanted.within is not None:
        query = query.where(or_(false(), *(_like(incidents.c.namespace, glob) for glob in wanted.within)))
    return query.order_by(incidents.c.opened_at.desc(), incidents.c.number.desc()).limit(wanted.limit)


def is_open() -> ColumnElement[bool]:
    return incidents.c.resolved_at.is_(None) & ~_handled(handling.c.closed_at.is_not(None))


def recurrence(connection: Connection, incident: Incident) -> int:
    """How often its subject has had this fault in the seven days up to its opening, counting that one."""
    alike = (incidents.c.cause == incident.cause) | (incidents.c.pattern == incident.pattern)
    earlier = (incidents.c.opened_at > incident.opened_at - _WEEK) & (incidents.c.opened_at < incident.opened_at)
    query = select(func.count()).select_from(incidents).filter_by(**documents.subject_columns(incident))
    return 1 + (connection.scalar(query.where(alike, earlier)) or 0)


def _handled(condition: ColumnElement[bool]) -> ColumnElement[bool]:
    return select(handling.c.incident).where(handling.c.incident == incidents.c.id, condition).exists()


def _like(column: ColumnElement[str], glob: str) -> ColumnElement[bool]:
    literal = re.sub(r"[%_\\]", r"\\\g<0>", documents.key(glob))
    return column.like(literal.replace("*", "%").replace("?", "_"), escape="\\")
