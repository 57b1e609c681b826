"""Runs `firstfault ingest`, which feeds Kafka from a cluster while it holds the lease, and otherwise stands by."""

import asyncio
import contextlib
import hashlib
import logging
import time
import uuid
from collections.abc import Iterator

from msgspec.structs import replace

from firstfault.errors import Refusal, ServiceError, UsageError
from firstfault.fleet.producer import Producer, paced, pieces
from firstfault.fleet.redis.client import Redis
from firstfault.fleet.redis.state import Lease, is_alive, take_request
from firstfault.runtime.cluster_watch import LISTING, STARTING, ClusterWatch, describe_scope, watch_metrics
from firstfault.runtime.metrics import Metric, counter, gauge, ready
from firstfault.runtime.probes import STUCK, Probes, serving
from firstfault.runtime.supervisor import run_until_signal
from firstfault.settings import Settings
from ingest.cluster.connection import Connection, connect
from ingest.kafka.batches import Batch
from notify.log_throttle import Outage

log = logging.getLogger(__name__)

_GRACE = 3
"""Rounds for which a standby must see the lease free, so that the holder gets it back from an emptied Redis."""


def ingest(settings: Settings) -> None:
    """Runs until SIGTERM or SIGINT."""
    if not settings.cluster:
        raise UsageError("ingest needs a name that no other cluster has. Give one with --cluster.")
    run_until_signal(_Ingester(settings, settings.cluster).run())


def _identity(connection: Connection, settings: Settings) -> str:
    """Returns what workers know a renamed ingest by. Teams may each watch their namespaces of one cluster."""
    uid, namespaces = connection.identities[0], sorted(set(settings.namespaces))
    return f"ingest:{hashlib.sha256(f'{uid} {namespaces}'.encode()).hexdigest()[:32]}" if uid.startswith("uid:") else ""


class _Ingester:
    def __init__(self, settings: Settings, cluster: str) -> None:
        self._settings, self._cluster = settings, cluster
        self._producer, self._redis = Producer(settings.kafka), Redis(settings.redis)
        self._lease = Lease(self._redis, cluster, settings.redis.lease)
        self._pause = min(1, settings.redis.lease / 5)
        self._redis_outage = Outage(log, "Redis")
        self._watch: ClusterWatch | None = None
        self._is_standby = False
        self._sessions = 0
        self._relist_from = 0.0
        self._looked_at = time.monotonic()

    async def run(self) -> None:
        settings, probes = self._settings, Probes(self._liveness_problems, self._readiness_problems, self._metrics)
        async with serving(settings.listen, probes), connect(settings.kubeconfig_path, settings.context) as connection:
            await self._producer.check()
            try:
                while True:
                    await self._await_lease()
                    await self._lead(connection)
            finally:
                await self._release()

    async def _await_lease(self) -> None:
        free_rounds = 0
        while True:
            self._looked_at = time.monotonic()
            try:
                if self._is_standby:
                    is_held = await asyncio.to_thread(is_alive, self._redis, self._cluster)
                    free_rounds = 0 if is_held else free_rounds + 1
                is_mine = (not self._is_standby or free_rounds >= _GRACE) and await asyncio.to_thread(self._take_lease)
            except ServiceError as error:
                if isinstance(error, Refusal) and not self._is_standby:
                    raise
                free_rounds = 0
                self._redis_outage.failed(error)
            else:
                self._redis_outage.ended()
                if is_mine:
                    self._is_standby = False
                    return
                if not self._is_standby:
                    self._stand_by()
            await asyncio.sleep(self._pause)

    def _take_lease(self) -> bool:
        if is_mine := self._lease.hold():
            take_request(self._redis, self._cluster)  # The first listing answers any request.
        return is_mine

    def _stand_by(self) -> None:
        self._is_standby = True
        log.info("Another ingest is watching %s. This one stands by.", self._cluster)

    async def _lead(self, connection: Connection) -> None:
        """Runs one session after another, until another process holds the lease."""
        settings, topic = self._settings, self._settings.kafka.topic
        log.info(
            "Watching %s. Signals go to the topic %s.", describe_scope(self._cluster, settings), topic, extra=LISTING
        )
        try:
            while not self._is_standby:
                self._watch = watch = ClusterWatch(connection, settings)
                self._sessions += 1
                async with asyncio.TaskGroup() as tasks:
                    watching = tasks.create_task(watch.watcher.run())
                    sending = tasks.create_task(self._send(watch, connection))
                    await self._keep_lease(watch)
                    watching.cancel()
                    sending.cancel()
        finally:
            self._watch = None
            await self._producer.close()

    async def _send(self, watch: ClusterWatch, connection: Connection) -> None:
        """Sends one session's signals. While Kafka is down, the queue fills and holds the watcher back."""
        session, sequence = uuid.uuid4().hex, 0
        template = Batch(cluster=self._cluster, session=session, sequence=0, context=connection.context, signals=[])
        async for signals in paced(watch.queue):
            for piece in pieces(signals):
                identity = "" if sequence else _identity(connection, self._settings)
                batch = replace(template, sequence=sequence, identity=identity, signals=piece)
                sequence = await self._producer.send(batch)
            watch.note_listing(signals, "Changes are now being sent.")

    async def _keep_lease(self, watch: ClusterWatch) -> None:
        """Renews the lease until it is lost or a worker asks for a new listing, which never cuts one short."""
        while True:
            await asyncio.sleep(self._pause)
            self._looked_at = now = time.monotonic()
            may_list = watch.is_listed and now >= self._relist_from
            try:
                is_mine = await asyncio.to_thread(self._lease.hold)
                is_asked = is_mine and may_list and await asyncio.to_thread(take_request, self._redis, self._cluster)
            except ServiceError as error:
                self._redis_outage.failed(error)
                continue
            self._redis_outage.ended()
            if not is_mine:
                self._stand_by()
                return
            if is_asked:
                log.info("A worker asks for the cluster to be listed again.")
                self._relist_from = now + self._settings.redis.relist_interval
                return

    async def _release(self) -> None:
        """Releases the lease after the threads have ended, since a renewal under way would take it again."""
        await asyncio.get_running_loop().shutdown_default_executor()
        with contextlib.suppress(ServiceError):
            self._lease.release()

    def _liveness_problems(self) -> list[str]:
        return ["The lease is no longer looked after."] if time.monotonic() - self._looked_at > STUCK else []

    def _readiness_problems(self) -> list[str]:
        """Returns why a new fault might go unnoticed. The leader works without Redis, but a standby cannot."""
        if problems := self._liveness_problems():
            return problems
        if self._watch is None:
            if self._redis_outage.problem:
                return [self._redis_outage.problem]
            return [] if self._is_standby else ["It is starting."]
        if self._producer.outage.problem:
            return [self._producer.outage.problem]
        return self._watch.problems() if self._watch.is_listed else [STARTING]

    def _metrics(self) -> Iterator[Metric]:
        is_leader, producer = self._watch is not None, self._producer
        yield ready(self._readiness_problems())
        yield gauge("ingest_leader", "1 while it watches, 0 while it stands by.", is_leader)
        yield from watch_metrics(self._watch, "Kafka")
        yield gauge("kafka_outage_seconds", "For how long Kafka has been failing.", is_leader * producer.outage.seconds)
        yield counter("batches_sent", "Batches that Kafka has acknowledged.", producer.batches)
        yield counter("signals_sent", "The signals in them.", producer.signals)
        yield counter("signals_too_large", "Signals that were left out for their size.", producer.skipped)
        yield counter("listings", "Sessions begun, each with a full listing.", self._sessions)
