"""`firstfault ingest`: feeds Kafka from a cluster while it holds the lease, and otherwise stands by."""

import asyncio
import contextlib
import logging
import signal
import time
from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from firstfault.errors import Refusal, ServiceError, UsageError
from firstfault.fleet.producer import Producer
from firstfault.fleet.redis.client import Redis
from firstfault.fleet.redis.ingest_lease import Lease, is_alive, take_request
from firstfault.fleet.session import Session
from firstfault.runtime.readiness import STARTING, STUCK, blindness
from firstfault.settings import Settings
from ingest.cluster import Connection, connect
from notify.log_throttle import Outage

log = logging.getLogger(__name__)

_GRACE = 3
"""Rounds for which a standby must see the lease free, so that the holder gets it back from an emptied Redis."""


def ingest(settings: Settings) -> None:
    """Runs until SIGTERM or SIGINT."""
    if not settings.cluster:
        raise UsageError("ingest needs a name that no other cluster has. Give one with --cluster.")
    with contextlib.suppress(asyncio.CancelledError):
        asyncio.run(_Ingester(settings, settings.cluster).run())
    log.info("Stopped.")


class _Ingester:
    def __init__(self, settings: Settings, cluster: str) -> None:
        self._settings, self._cluster = settings, cluster
        self._sender, self._redis = Producer(settings.kafka), Redis(settings.redis)
        self._lease = Lease(self._redis, cluster, settings.redis.lease)
        self._pause = min(1, settings.redis.lease / 5)
        self._outage = Outage(log, "Redis")
        self._session: Session | None = None
        self._is_standby = False
        self._sessions = 0
        self._relist_from = 0.0
        self._looked_at = time.monotonic()

    async def run(self) -> None:
        settings, main = self._settings, asyncio.current_task()
        assert main is not None
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, main.cancel)
        async with contextlib.AsyncExitStack() as stack:
            if settings.listen is not None:
                from firstfault.runtime.fleet_probes import serving

                endpoints = serving(settings.listen, dead=self._dead, unready=self._unready, metrics=self._metrics)
                log.info("/healthz, /readyz and /metrics are at %s.", await stack.enter_async_context(endpoints))
            connection = await stack.enter_async_context(connect(settings.kubeconfig_path, settings.context))
            await self._sender.check()
            stack.push_async_callback(self._release)
            try:
                while True:
                    await self._await_lease()
                    await self._lead(connection)
            except ExceptionGroup as errors:
                first: Exception = errors
                while isinstance(first, ExceptionGroup):
                    first = first.exceptions[0]
                raise first from errors

    async def _await_lease(self) -> None:
        free = 0
        while True:
            self._looked_at = time.monotonic()
            try:
                if self._is_standby:
                    free = 0 if await asyncio.to_thread(is_alive, self._redis, self._cluster) else free + 1
                is_mine = (not self._is_standby or free >= _GRACE) and await asyncio.to_thread(self._take)
            except ServiceError as error:
                if isinstance(error, Refusal) and not self._is_standby:
                    raise
                free = 0
                self._outage.failed(error)
            else:
                self._outage.ended()
                if is_mine:
                    self._is_standby = False
                    return
                if not self._is_standby:
                    self._stand_by()
            await asyncio.sleep(self._pause)

    def _take(self) -> bool:
        if is_mine := self._lease.hold():
            take_request(self._redis, self._cluster)  # The first listing answers it.
        return is_mine

    def _stand_by(self) -> None:
        self._is_standby = True
        log.info("Another ingest is watching %s. This one stands by.", self._cluster)

    async def _lead(self, connection: Connection) -> None:
        """Returns when someone else holds the lease."""
        settings = self._settings
        where = f" in {', '.join(settings.namespaces)}" if settings.namespaces else ""
        log.info("Watching %s%s. Signals go to the topic %s.", self._cluster, where, settings.kafka.topic)
        try:
            while not self._is_standby:
                self._session = session = Session(settings, self._cluster, connection, self._sender)
                self._sessions += 1
                async with asyncio.TaskGroup() as tasks:
                    feeding = tasks.create_task(session.run())
                    await self._keep_lease(session)
                    feeding.cancel()
        finally:
            self._session = None
            await self._sender.close()

    async def _keep_lease(self, session: Session) -> None:
        """Returns when the session must end. A listing is never cut short for another, or none might finish."""
        while True:
            await asyncio.sleep(self._pause)
            self._looked_at = now = time.monotonic()
            may_list = session.is_listed and now >= self._relist_from
            try:
                is_mine = await asyncio.to_thread(self._lease.hold)
                is_asked = is_mine and may_list and await asyncio.to_thread(take_request, self._redis, self._cluster)
            except ServiceError as error:
                self._outage.failed(error)
                continue
            self._outage.ended()
            if not is_mine:
                self._stand_by()
                return
            if is_asked:
                log.info("A worker asks for the cluster to be listed again.")
                self._relist_from = now + self._settings.redis.relist_interval
                return

    async def _release(self) -> None:
        """After the threads have ended, since a renewal still under way would take the lease again."""
        await asyncio.get_running_loop().shutdown_default_executor()
        with contextlib.suppress(ServiceError):
            self._lease.release()

    def _dead(self) -> list[str]:
        return ["The lease is no longer looked after."] if time.monotonic() - self._looked_at > STUCK else []

    def _unready(self) -> list[str]:
        """Why a new fault might go unnoticed. The holder works without Redis, and a standby cannot."""
        if (session := self._session) is None:
            if self._outage.problem:
                return [self._outage.problem]
            return [] if self._is_standby else ["It is starting."]
        if self._sender.outage.problem:
            return [self._sender.outage.problem]
        return blindness(session.watcher) if session.is_listed else [STARTING]

    def _metrics(self) -> Iterator[Metric]:
        session, sender = self._session, self._sender
        watcher = session.watcher if session else None
        for name, meaning, value in (
            ("ingest_leader", "1 while it watches, 0 while it stands by.", session is not None),
            ("watch_staleness_seconds", "Since the quietest watch heard anything.", watcher and watcher.staleness),
            ("watches_lost", "Kinds and namespaces that are out of sight.", watcher and len(watcher.lost)),
            ("queue_depth", "Signals that wait for Kafka.", session and len(session.queue)),
            ("kafka_outage_seconds", "For how long Kafka has been failing.", session and sender.outage.seconds),
        ):
            yield GaugeMetricFamily(f"firstfault_{name}", meaning, float(value or 0))
        for name, meaning, count in (
            ("batches_sent", "Batches that Kafka has acknowledged.", sender.batches),
            ("signals_sent", "The signals in them.", sender.signals),
            ("signals_too_large", "Signals that were left out for their size.", sender.skipped),
            ("listings", "Sessions begun, each with a full listing.", self._sessions),
        ):
            yield CounterMetricFamily(f"firstfault_{name}", meaning, count)
