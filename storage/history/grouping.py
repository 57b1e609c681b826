"""Counts the incidents that match a filter, by one of their values."""

from typing import NamedTuple

from sqlalchemy import BigInteger, Connection, case, cast, func, select

from storage.attempts import cost
from storage.history import search
from storage.history.filter import IncidentFilter
from storage.tables import incidents, parts

QUARTER_HOUR = 900
"""Every time zone's days start on one."""

_COLUMNS = ("cause", "pattern", "cluster", "namespace", "kind", "family", "severity", "fixer")
GROUPINGS = (*_COLUMNS, "name", "node", "image", "day")


class Group(NamedTuple):
    value: str
    incidents: int
    open: int
    gpu_hours: float


def groups(connection: Connection, wanted: IncidentFilter, by: str) -> list[Group]:
    """Counts the matching incidents for each value of `by`.

    For `day`, the values are quarter hours since the epoch, which the caller adds up in its time zone.
    """
    quarters = incidents.c.opened_at / QUARTER_HOUR
    value = {
        "name": case((incidents.c.namespace == "", ""), else_=incidents.c.namespace + "/") + incidents.c.name,
        "day": cast(func.floor(quarters) if connection.dialect.name == "postgresql" else quarters, BigInteger),
        # As an expression, the column cannot tempt the planner with its index.
        **{name: incidents.c[name] + "" for name in _COLUMNS},
    }.get(by, parts.c.name)
    rows = select(value.label("value"), search.is_open().label("open"), cost.of_incident().label("gpu_hours"))
    rows = rows.select_from(incidents)
    if by in ("node", "image"):
        rows = rows.join(parts, (parts.c.incident == incidents.c.id) & (parts.c.role == by))
    matching = rows.where(*search.conditions(wanted)).subquery()
    totals = select(
        matching.c.value, func.count(), func.count().filter(matching.c.open), func.sum(matching.c.gpu_hours)
    )
    return [Group(str(name), *figures) for name, *figures in connection.execute(totals.group_by(matching.c.value))]
