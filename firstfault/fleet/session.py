"""Sends one watcher's signals to Kafka, from its first listing on. Each new listing is a new session."""

import asyncio
import uuid

from msgspec.structs import replace

from firstfault.fleet.batching import paced, pieces
from firstfault.fleet.producer import Producer
from firstfault.runtime.cluster_watch import ClusterWatch
from ingest.kafka.batches import Batch


async def run_session(watch: ClusterWatch, producer: Producer, cluster: str, context: str | None) -> None:
    """Runs until cancelled. While Kafka is down, the queue fills and holds the watcher back."""
    template = Batch(cluster=cluster, session=uuid.uuid4().hex, sequence=0, context=context, signals=[])
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(watch.watcher.run())
        sequence = 0
        async for signals in paced(watch.queue):
            for piece in pieces(signals):
                sequence = await producer.send(replace(template, sequence=sequence, signals=piece))
            watch.note_listing(signals, "Changes are now being sent.")
