"""Runs real workers and `serve`, and stands in for every cluster's `ingest` with one real producer."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import ExitStack, asynccontextmanager, redirect_stdout
from itertools import count
from typing import NamedTuple

from benchmarks.process import cpu_of
from firstfault.fleet.producer import Producer, paced, pieces
from firstfault.fleet.redis.client import Redis
from firstfault.fleet.redis.state import RedisState
from firstfault.settings.sections import KafkaSettings, RedisSettings
from ingest.cluster.options import Tuning
from ingest.kafka.batches import Batch
from ingest.queue import SignalQueue
from ingest.signals import Signal, Tick
from tests.support.fake_slack import FakeSlack
from tests.support.fleet import Fleet
from tests.support.kafka import Kafka
from tests.support.objects import pod, waiting
from tests.support.postgres import Postgres
from tests.support.redis_server import RedisServer
from tests.support.simulation import decode

_TIMED = "timed"
"""The namespace whose faults go to Slack. It takes one message a second, so the others are routed nowhere."""
_APART = 1.37
"""No multiple of a tick, so that faults fall on every part of one."""
_SETTINGS = {
    "timing": {"misconfigured": 0, "settle": 0, "blind": 3600},
    "routes": [{"match": {"namespace": _TIMED}, "to": "default"}, {"to": []}],
}


class Servers(NamedTuple):
    kafka: Kafka
    redis: RedisServer
    postgres: Postgres


class RunningFleet:
    def __init__(self, fleet: Fleet, redis: RedisServer, workers: int) -> None:
        self._fleet, self._sequences, self._faults = fleet, Counter[str](), count()
        self._queues: dict[str, SignalQueue] = {}
        self.producer = Producer(KafkaSettings(brokers=fleet.kafka.brokers, topic=fleet.topic))
        self.shared = RedisState(Redis(RedisSettings(url=redis.url, prefix=fleet.topic)))
        self.workers, self._serve = [fleet.start("worker") for _ in range(workers)], fleet.start("serve")

    @property
    def cpu(self) -> float:
        return sum(cpu_of(worker.process.pid) for worker in self.workers)

    async def total(self, metric: str) -> float:
        return sum([await asyncio.to_thread(worker.metric, f"worker_{metric}") for worker in self.workers])

    async def send(self, cluster: str, batches: Iterable[Sequence[Signal]]) -> None:
        for signals in batches:
            for piece in pieces(signals):
                batch = Batch(cluster=cluster, session="bench", sequence=self._sequences[cluster], signals=piece)
                self._sequences[cluster] = await self.producer.send(batch)

    async def until_judged(self) -> None:
        """Waits until the workers have handled every record that has been sent."""
        sent = self.producer.batches
        while await self.total("records_total") < sent or await self.total("lag_records"):
            await asyncio.sleep(0.1)

    @asynccontextmanager
    async def watching(self, clusters: Sequence[str]) -> AsyncIterator[None]:
        """Ticks and batches for these clusters as `ingest` does. Yields once a first fault has reached Slack."""
        self._queues = {cluster: SignalQueue() for cluster in clusters}
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(each) for each in (self._tick(), *map(self._forward, clusters))]
            while not all(f"delivers for {cluster}." in self._serve.output for cluster in clusters):
                await asyncio.sleep(0.2)
            await self.delay(clusters[-1])
            yield
            for task in tasks:
                task.cancel()

    async def delay(self, cluster: str) -> float:
        """Breaks a pod, and returns the seconds until Slack has the request."""
        await asyncio.sleep(_APART)
        name, began = f"app-{next(self._faults)}", time.time()
        broken = pod(name, waiting("ErrImagePull", "manifest unknown"), namespace=_TIMED, image=name, at=began, on="")
        await self._queues[cluster].put([decode(broken, began)])
        async with asyncio.timeout(300):
            while not (found := [each for each in self._fleet.slack.messages if f"/{name} " in each.text]):
                await asyncio.sleep(0.05)
        return float(found[0].ts) - began

    async def _tick(self) -> None:
        while True:
            await asyncio.sleep(Tuning().tick)
            for queue in self._queues.values():
                await queue.put([Tick(time.time())])

    async def _forward(self, cluster: str) -> None:
        async for signals in paced(self._queues[cluster]):
            await self.send(cluster, [signals])


@asynccontextmanager
async def running_fleet(servers: Servers, *, workers: int, partitions: int) -> AsyncIterator[RunningFleet]:
    with FakeSlack() as slack, ExitStack() as stack:
        fleet = stack.enter_context(Fleet(servers.kafka, servers.redis, servers.postgres.new_database(), slack))
        fleet.PARTITIONS = partitions
        # The workers are paused while a backlog is sent, and must not lose their partitions over that.
        fleet.configure(kafka={"partitions": partitions, "session_timeout": 600}, redis={"lease": 15}, **_SETTINGS)
        running = RunningFleet(fleet, servers.redis, workers)
        fleet.shared_by(*running.workers)
        try:
            yield running
        finally:
            await running.producer.close()
        assert not [role for role in fleet.roles if "Traceback" in role.output]
        with redirect_stdout(None):  # The logs are of use only after a failure.
            stack.close()
