"""Shares a fleet's clusters among the replicas of `serve`, and delivers for this replica's share.

One replica at a time holds a cluster's lease and delivers for it. Each of its transactions checks the lease, so a
replica that was paused and has lost the lease can send nothing new.
"""

import asyncio
import logging
import math
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

from correlate.own.silent_cluster import subject_of
from firstfault.fleet.health import SnapshotHealth
from firstfault.fleet.redis.client import Redis
from firstfault.fleet.redis.rate_limit import SharedRateLimiter
from firstfault.fleet.redis.state import RedisState
from firstfault.runtime import destinations
from firstfault.runtime.delivery import Delivery
from firstfault.runtime.heartbeat import Heartbeat
from firstfault.runtime.metrics import Metric, by_label, gauge
from firstfault.runtime.probes import DATABASE_UNREADABLE
from firstfault.runtime.supervisor import in_thread
from firstfault.settings import Settings
from notify.clock import Clock
from notify.log_throttle import ThrottledLog
from storage.coordination.leases import Lease, fed_clusters
from storage.errors import StorageError
from storage.store import Store

log = logging.getLogger(__name__)

_UNJUDGED_AFTER = 600


class _Running(NamedTuple):
    task: asyncio.Task[None]
    is_recording: bool


class FleetDelivery:
    def __init__(self, store: Store, settings: Settings) -> None:
        """Raises for a setting or a secret that is wrong."""
        self._store, self._lease_seconds = store, settings.redis.lease
        rate_limiter_for = cache(partial(SharedRateLimiter, Redis(settings.redis), clock=Clock()))
        sinks = destinations.sinks(settings, buttons=bool(destinations.app_token()))
        sinks.check()
        self.health = SnapshotHealth(store, settings, RedisState(Redis(settings.redis)))
        self._delivery = Delivery(store, settings, sinks, rate_limiter_for, self.health)
        self._heartbeat = Heartbeat.from_environment(settings.ca_file)
        self._leases: dict[str, Lease] = {}
        self._running: dict[str, _Running] = {}
        self._looked_at = time.monotonic()

    async def run(self) -> None:
        """Delivers until cancelled, and then releases its leases."""
        log.info("Incidents go to %s.", self._delivery.destination)
        throttled_log = ThrottledLog(log)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._delivery.run_shared_jobs())
            if self._heartbeat is not None:
                tasks.create_task(self._heartbeat.run(partial(asyncio.to_thread, self.heartbeat_problems)))
            while True:
                try:
                    clusters = await in_thread(lambda _: self._clusters())
                    for renamed in self._running.keys() - clusters.keys():
                        await self._stop(renamed)
                    for cluster, is_recording in clusters.items():
                        await self._reconcile(cluster, is_recording, tasks)
                except StorageError as error:
                    throttled_log.log(logging.ERROR, f"Delivery is held up. {error}")
                self._looked_at = time.monotonic()
                await asyncio.sleep(min(2.0, self._lease_seconds / 6))

    def liveness_problems(self) -> list[str]:
        return self._delivery.liveness_problems(self._looked_at)

    def heartbeat_problems(self) -> list[str]:
        """Returns why a fault might not reach anyone. A silent cluster is an incident, but only a worker opens it."""
        try:
            clusters = self._clusters()
            ages = self._judged_ages(clusters)
            stale = [name for name, age in ages.items() if age > _UNJUDGED_AFTER]
            unreported = [name for name in stale if not self._has_outage_incident(name)]
        except StorageError:
            return [DATABASE_UNREADABLE]
        if unreported or (stale and len(stale) == len(ages)):
            return [f"{(unreported or stale)[0]} has not been judged for ten minutes. Check Kafka and the workers."]
        return self.liveness_problems() + self._delivery.backlog_problems(clusters)

    def metrics(self) -> Iterator[Metric]:
        yield gauge("clusters_delivered", "Clusters that this replica delivers for.", len(self._delivery.services))
        yield from self._delivery.metrics()

    def database_metrics(self) -> Iterator[Metric]:
        # Each cluster is counted only by the replica that delivers for it, so that a sum over replicas is right.
        yield from self._delivery.database_metrics(self._delivery.services.copy())
        ages = self._judged_ages(self._clusters())
        yield by_label("cluster", "gauge", "judged_age_seconds", "Since a worker last judged it.", ages)

    def _clusters(self) -> dict[str, bool]:
        """Returns the clusters that workers keep, each with whether it is a recording."""
        return fed_clusters(self._store.database)

    def _judged_ages(self, clusters: dict[str, bool]) -> dict[str, float]:
        """Returns the seconds since each live cluster was last judged, or 0 if it never was."""
        retired = self._store.retired()
        live = (name for name, is_recording in clusters.items() if not is_recording and name not in retired)
        return {name: max(0.0, time.time() - (self._store.watched_until(name) or math.inf)) for name in live}

    def _has_outage_incident(self, cluster: str) -> bool:
        return any(incident.subject == subject_of(cluster) for incident in self._store.recent(cluster, math.inf))

    async def _reconcile(self, cluster: str, is_recording: bool, tasks: asyncio.TaskGroup) -> None:
        """Claims or renews the cluster's lease, and starts or stops its delivery to match."""
        new = Lease(self._store.database, f"the messages of {cluster}", self._lease_seconds)
        lease, running = self._leases.setdefault(cluster, new), self._running.get(cluster)
        is_ours = await in_thread(lambda _: lease.claim())
        if running is None and is_ours:
            task = tasks.create_task(self._deliver(cluster, is_recording, lease))
            self._running[cluster] = _Running(task, is_recording)
        elif running is not None and (running.task.done() or not is_ours or running.is_recording != is_recording):
            await self._stop(cluster)

    async def _stop(self, cluster: str) -> None:
        self._running[cluster].task.cancel()
        await asyncio.wait([self._running[cluster].task])
        del self._running[cluster]

    async def _deliver(self, cluster: str, is_recording: bool, lease: Lease) -> None:
        """A bug stops only this cluster's delivery, which a later round starts again."""
        log.info("This replica delivers for %s.", cluster)
        try:
            store = Store(self._store.database.guarded(lease.check))
            await self._delivery.run_cluster(cluster, store, is_recording=is_recording)
        except Exception:
            log.exception("A bug in firstfault has stopped a part of delivery. Please report it.")
        finally:
            with suppress(StorageError):
                await in_thread(lambda _: lease.release())
            log.info("This replica no longer delivers for %s.", cluster)
