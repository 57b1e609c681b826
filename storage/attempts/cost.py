"""Defines what faults cost, and reads it for the report, the history and the metrics.

The cost is GPU time, of three sorts. Each second of a pod's GPUs is in at most one row of `gpu_losses`.

- `held`: the pod's work was broken or hung. It counts as it passes, and an open row up to its cluster's watermark.
- `idle`: the pod was healthy, and did not use its GPUs. It counts likewise.
- `failed`: the rest of the runtime of a job's attempt that failed, was lost, or was stopped because its job had failed.
  It counts at the attempt's end, so no later failure changes a past week. A server's runtime is not lost.

A row belongs to its workload's namespace, and to at most one incident. Whatever absorbs that has it too.
"""

from collections.abc import Collection
from typing import Any, Literal

import msgspec
from sqlalchemy import ColumnElement, CompoundSelect, Connection, FromClause, case, func, select, text, union_all

from correlate.finding import UNRELIABLE
from storage.db.database import Database
from storage.db.statements import batches
from storage.incidents import documents
from storage.tables import attempt_sums, attempts, clusters, gpu_losses, incidents

Sort = Literal["failed", "held", "idle"]
GIVEN_UP = "given-up"
"""The `result` of an attempt that hung on a dead node. It failed at the time of its loss, which is after its end."""
OWN_LOSS = (gpu_losses.c.cluster == attempts.c.cluster) & (gpu_losses.c.key == attempts.c.key)

_WATERMARK = select(clusters.c.watched_until).where(clusters.c.name == gpu_losses.c.cluster).correlate(gpu_losses)
_END = func.coalesce(gpu_losses.c.ended, _WATERMARK.scalar_subquery(), gpu_losses.c.started)


class Loss(msgspec.Struct, gc=False):
    """Holds what the report reads of one row."""

    cluster: str
    namespace: str
    family: str
    node: str
    sort: Sort
    cause: str
    incident: str | None
    start: float
    end: float
    gpus: float
    """Held from `start` to `end`."""
    gpu_seconds: float
    """Lost at `start`."""

    def hours(self, start: float, end: float) -> float:
        """Returns its GPU-hours between these times."""
        if self.start >= end or self.end < start:
            return 0.0
        held = self.gpus * max(0.0, min(self.end, end) - max(self.start, start))
        return (held + (self.gpu_seconds if self.start >= start else 0.0)) / 3600


def _hours(since: float | None = None) -> ColumnElement[float]:
    """Sums up rows in SQL as `Loss.hours` does, from `since` on. No row may have ended before that."""
    start: ColumnElement[Any] = gpu_losses.c.started
    start = start if since is None else case((start > since, start), else_=since)
    held = case((gpu_losses.c.gpus == 0, 0.0), (start < _END, gpu_losses.c.gpus * (_END - start)), else_=0.0)
    return func.coalesce(func.sum(gpu_losses.c.gpu_seconds + held), 0.0) / 3600


def of_incident() -> ColumnElement[float]:
    """Returns the GPU-hours of a row of `incidents`. A node that has absorbed jobs may be part of an outage in turn."""
    child, grandchild = incidents.alias(), incidents.alias()
    of_children: FromClause = child.join(gpu_losses, gpu_losses.c.incident == child.c.id)
    below = child.join(grandchild, grandchild.c.parent == child.c.id)
    of_grandchildren: FromClause = below.join(gpu_losses, gpu_losses.c.incident == grandchild.c.id)
    own, absorbed, further = (
        select(_hours()).select_from(rows).where(link == incidents.c.id).correlate(incidents).scalar_subquery()
        for rows, link in (
            (gpu_losses, gpu_losses.c.incident),
            (of_children, child.c.parent),
            (of_grandchildren, child.c.parent),
        )
    )
    has_children = select(child.c.id).where(child.c.parent == incidents.c.id).correlate(incidents).exists()
    return own + case((has_children, absorbed + further), else_=0.0)


def of_incidents(connection: Connection, ids: Collection[str]) -> dict[str, float]:
    query = select(incidents.c.id, of_incident())
    found = (connection.execute(query.where(incidents.c.id.in_(some))) for some in batches(list(ids)))
    return {id: hours for rows in found for id, hours in rows}


def losses(start: float, end: float) -> CompoundSelect[*tuple[Any, ...]]:
    """Selects the fields of each `Loss` that may have hours between these times."""
    columns = gpu_losses.c["cluster", "namespace", "family", "node", "sort", "cause", "incident", "started"]
    query = select(*columns, _END, *gpu_losses.c["gpus", "gpu_seconds"]).where(gpu_losses.c.started < end)
    # In one statement, so that a hold that ends meanwhile is read once.
    return query.where(gpu_losses.c.ended.is_(None)).union_all(query.where(gpu_losses.c.ended >= start))


def results(among: Collection[str], start: float, end: float) -> CompoundSelect[*tuple[Any, ...]]:
    """Selects cluster, namespace, result and GPU-hours of the jobs' attempts that ended between these times.

    Those that have become sums have rows of their own, and count in the quarter hours that begin between these times.
    """
    ran = attempts.c.gpus * (attempts.c.ended - attempts.c.started)
    queries = [
        select(*table.c["cluster", "namespace", "result"], func.sum(seconds) / 3600)
        .where(table.c.cluster.in_(list(among)), at >= start, at < end, text(f"{table.name}.result <> ''"))
        .where(table.c.result != GIVEN_UP)
        .group_by(*table.c["namespace", "result", "cluster"])
        for table, at, seconds in (
            (attempts, attempts.c.ended, ran),
            (attempt_sums, attempt_sums.c.at, attempt_sums.c.gpu_seconds),
        )
    ]
    given_up = select(ran).where(OWN_LOSS, attempts.c.result == GIVEN_UP).scalar_subquery()
    place, at = gpu_losses.c["cluster", "namespace"], gpu_losses.c.ended
    late = select(*place, gpu_losses.c.sort, func.coalesce(func.sum(given_up), 0.0) / 3600)
    # With the + "", the index on the end is used.
    late = late.where((gpu_losses.c.cluster + "").in_(list(among)), at >= start, at < end)
    return union_all(*queries, late.where(gpu_losses.c.sort == "failed").group_by(*place, gpu_losses.c.sort))


def lost_by_namespace(database: Database, cluster: str, since: float = 0.0) -> dict[tuple[str, str], float]:
    """Returns a cluster's GPU-hours from that time on, by namespace and sort."""
    query = select(gpu_losses.c.namespace, gpu_losses.c.sort, _hours(since))
    query = query.where(gpu_losses.c.ended.is_(None) | (gpu_losses.c.ended >= since))
    # With the + "", the index on the end is used.
    query = query.where(gpu_losses.c.cluster + "" == documents.key(cluster))
    with database.read() as connection:
        rows = connection.execute(query.group_by(gpu_losses.c.namespace, gpu_losses.c.sort))
        return {(namespace, sort): hours for namespace, sort, hours in rows}


def unreliable_nodes(database: Database, cluster: str) -> list[str]:
    """Returns the nodes that are held to be unreliable now."""
    query = select(incidents.c.name).filter_by(cluster=documents.key(cluster), resolved_at=None, kind="Node")
    with database.read() as connection:
        return sorted(connection.scalars(query.where(incidents.c.cause + "" == UNRELIABLE)))
