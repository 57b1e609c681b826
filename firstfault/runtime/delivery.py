"""Runs everything that follows a stored incident, for `watch` and for a fleet's `serve`.

Each cluster has its delivery service and its pruning. ChatOps, the weekly report and the check of the database's
free space run once in a process.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from firstfault.runtime import destinations
from firstfault.runtime.database_space.monitor import SpaceMonitor
from firstfault.runtime.incident_metrics import IncidentMetrics
from firstfault.runtime.metrics import Metric, by_label, gauge
from firstfault.runtime.probes import DATABASE_UNREADABLE, STUCK
from firstfault.runtime.retention import keep_pruning
from firstfault.runtime.supervisor import in_thread
from firstfault.settings import Settings
from notify.delivery.rate_limit import RateLimiter
from notify.delivery.service import DeliveryService
from notify.sinks import Sinks
from storage.db.space import measure
from storage.errors import StorageError
from storage.outbox.queueing import UNROUTED
from storage.store import Store

if TYPE_CHECKING:
    from firstfault.oncall.health import HealthSource


class Delivery:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        sinks: Sinks,
        rate_limiter_for: Callable[[str], RateLimiter] | None = None,
        health: "HealthSource | None" = None,
    ) -> None:
        self._store, self._settings, self._sinks, self._rate_limiter_for = store, settings, sinks, rate_limiter_for
        app_token = destinations.app_token()
        self._policy = settings.policy(buttons=bool(app_token))
        self._schedule = self._chatops = None
        if settings.report.schedule is not None:
            from firstfault.runtime.report_schedule import scheduled

            self._schedule = scheduled(store, settings, sinks)
        if app_token and sinks.slack is not None:
            from firstfault.chatops.service import ChatOps

            sinks.remember_channels(store.channel_ids())  # This replica may deliver for no cluster.
            self._chatops = ChatOps(store, settings, sinks.slack, app_token, self.wake, health)
        # Other threads read these two, and so copy them first.
        self.services: dict[str, DeliveryService] = {}
        self._live_clusters: set[str] = set()
        self._calls, self._failures = Counter[str](), Counter[str]()
        self._incident_metrics = IncidentMetrics(store)

    @property
    def destination(self) -> str:
        return self._sinks.targets.default.description + (" or as routed" if self._settings.routes else "")

    async def run_cluster(self, cluster: str, store: Store, *, is_recording: bool = False) -> None:
        """Delivers and prunes for one cluster until cancelled. `store` must refuse to write once the lock is lost."""
        policy = self._settings.recording_policy(has_page=True) if is_recording else self._policy
        service = DeliveryService(store, cluster, policy, self._sinks, rate_limiter_for=self._rate_limiter_for)
        service.calls, service.failures = self._calls, self._failures
        self.services[cluster] = service
        if not is_recording:  # A recording's incidents page nobody, so a full database is not reported under it.
            self._live_clusters.add(cluster)
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(in_thread(service.run, service.wake))
                tasks.create_task(in_thread(partial(keep_pruning, store, cluster, self._settings)))
        finally:
            del self.services[cluster]
            self._live_clusters.discard(cluster)

    async def run_shared_jobs(self) -> None:
        """Runs ChatOps, the weekly report and the check of free space until cancelled."""
        monitor = SpaceMonitor(self._store, self._settings, lambda: sorted(self._live_clusters.copy()))
        # A watch that sends nothing must not take a shared database's one incident from a watch that does.
        may_monitor = not self._sinks.targets.shadow or self._store.clusters() == list(self.services)
        async with asyncio.TaskGroup() as tasks:
            for job in (self._chatops, self._schedule, monitor if may_monitor else None):
                if job is not None:
                    tasks.create_task(in_thread(job.run))

    def wake(self) -> None:
        for service in self.services.copy().values():
            service.wake()

    def liveness_problems(self, *other_loops: float) -> list[str]:
        """Reports a loop that stands still. `other_loops` says when further ones last ran, on the monotonic clock."""
        now, last_runs = time.monotonic(), [service.looked_at for service in self.services.copy().values()]
        return ["Delivery has stopped."] if any(now - at > STUCK for at in (*last_runs, *other_loops)) else []

    def backlog_problems(self, clusters: Iterable[str]) -> list[str]:
        """Returns why a stored incident might not reach anyone. Reads the database."""
        now = time.time()
        try:
            backlogs = [pair for name in clusters for pair in self._store.cluster_outbox(name).backlog(now).items()]
        except StorageError:
            return [DATABASE_UNREADABLE]
        # When any other target fails, the default one stands in for it.
        waits = (now - backlog.since for key, backlog in backlogs if key in (UNROUTED, self._sinks.targets.default.key))
        return ["Messages have been waiting for ten minutes."] if max(waits, default=0) > STUCK else []

    def metrics(self) -> Iterator[Metric]:
        # Prometheus sees no increase in a counter that first appears above 0.
        none = dict.fromkeys([self._sinks.targets.default.group, *self._sinks.targets.sinks], 0)
        yield by_label("sink", "counter", "delivery_calls", "Posts, edits and look-ups.", none | self._calls)
        yield by_label("sink", "counter", "delivery_failures", "Those that failed.", none | self._failures)
        if self._chatops is not None:
            is_connected = self._chatops.socket.is_connected
            yield gauge("slack_connected", "1 while buttons and commands can arrive.", is_connected)

    def database_metrics(self, clusters: Collection[str]) -> Iterator[Metric]:
        store, targets = self._store, self._sinks.targets
        now = oldest = time.time()
        rows = Counter({targets.default.group: 0})
        for cluster in clusters:
            for key, backlog in store.cluster_outbox(cluster).backlog(now).items():
                target, oldest = targets.get(key), min(oldest, backlog.since)
                rows[target.group if target else "unrouted"] += backlog.rows
        yield by_label("sink", "gauge", "outbox_rows", "Changes that wait to be delivered.", rows)
        yield gauge("outbox_age_seconds", "How long the oldest of them has waited.", now - oldest)
        yield from self._incident_metrics.of(clusters)
        space = measure(store.database, self._settings.storage.capacity_bytes)
        yield gauge("database_size_bytes", "What the database takes on disk.", space.size)
        yield gauge("database_used_bytes", "Its size, less the space inside it that new rows will use.", space.used)
        if space.free is not None:
            yield gauge("database_free_bytes", "How much more it can take.", space.free)
