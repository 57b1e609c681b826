"""Finds workloads for the pages and the API: in a correlator where one sees them, and otherwise in the database."""

import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from correlate.attempt import Attempt
from correlate.status import edits
from correlate.status.report import HealthReport
from firstfault.oncall import attempts, health
from firstfault.oncall.health import HealthSource, Result
from firstfault.oncall.queries import IncidentQueries
from firstfault.settings import Settings
from firstfault.web.cache import PassCache
from firstfault.web.workloads import present, stored
from firstfault.web.workloads.model import ClusterWorkloads, OneWorkload
from ingest.signals import Ref
from notify.views import IncidentView
from storage.store import IncidentFilter

MOST_INCIDENTS = 20
_MOST_EDITS = 10
_MAX_AGE = 30
"""Saving a snapshot costs a fleet's worker time, so pages ask for one at most this often, in seconds."""


class Workload(NamedTuple):
    now: OneWorkload
    attempts: list[Attempt]
    edits: list[edits.Edit]
    incidents: list[IncidentView]
    """The latest of which it is the subject or a victim."""


class WorkloadQueries(NamedTuple):
    incidents: IncidentQueries
    settings: Settings
    source: HealthSource | None
    cache: PassCache

    def clusters(self) -> list[str]:
        """Returns the names of the clusters that are not retired."""
        store = self.incidents.store
        return sorted({*store.clusters(), *self._seen()} - store.retired())

    def of(self, cluster: str) -> ClusterWorkloads:
        return self.cache.get(("workloads", cluster), partial(self._every, cluster))

    def find(self, cluster: str, ref: Ref) -> Workload | None:
        """Returns the workload that the object is or belongs to, or None if it is neither seen nor stored."""
        found = self.read(cluster, partial(present.one, ref=ref))
        top = found.detail.standing.ref if found else ref
        tried = self.incidents.store.attempts.of(cluster, top, most=attempts.MOST_READ)
        tried = [attempt for attempt in tried if attempt.workload == top]
        views = self._incidents_of(cluster, top)
        incidents = [view.incident for view in views]
        found = found or stored.one(top, tried, incidents, self.settings, cluster, self.as_of(cluster))
        if found is None:
            return None
        if not self._has_logs(top):
            found = found._replace(detail=health.detail_without_logs(found.detail))
            tried = [attempt.without_logs() for attempt in tried]
        return Workload(found, tried, edits.edits([*tried, *found.running], self.settings.catalog)[:_MOST_EDITS], views)

    def read(self, cluster: str, reader: Callable[[HealthReport], Result]) -> Result | None:
        if self.source is None or cluster not in self._seen():
            return None
        with self.source.lend(cluster) as read:
            return read(reader)

    def as_of(self, cluster: str) -> float:
        return self.incidents.store.watched_until(cluster) or time.time()

    def _seen(self) -> list[str]:
        return self.source.clusters(_MAX_AGE) if self.source else []

    def _every(self, cluster: str) -> ClusterWorkloads:
        found = None
        if self.source is not None and cluster in self._seen():
            with self.source.lend(cluster) as read:
                found = present.every(read, cluster)
        found = found or stored.every(self.incidents, self.settings, cluster, self.as_of(cluster))
        shown = [one if self._has_logs(one.ref) else health.without_logs(one) for one in found.workloads]
        return found._replace(workloads=shown)

    def _incidents_of(self, cluster: str, ref: Ref) -> list[IncidentView]:
        """Returns the open ones however old, and then the latest."""
        wanted = partial(IncidentFilter, cluster=cluster, involving=ref.name, limit=10 * MOST_INCIDENTS)
        views = (*self.incidents.search(wanted(state="open")), *self.incidents.search(wanted()))
        ours = {one.incident.id: one for one in views if ref in (one.incident.subject, *one.incident.affected)}
        return list(ours.values())[:MOST_INCIDENTS]

    def _has_logs(self, ref: Ref) -> bool:
        """Logs may have been turned off since something was stored."""
        return self.incidents.presenter.logs and self.settings.logs.allows(ref.namespace)
