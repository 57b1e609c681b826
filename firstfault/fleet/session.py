"""One session: a watcher, from its first listing on, whose signals go to Kafka."""

import asyncio
import logging
import uuid

from msgspec.structs import replace

from firstfault.fleet.batching import paced, pieces
from firstfault.fleet.producer import Producer
from firstfault.settings import Settings
from ingest.cluster import Connection, Watcher
from ingest.kafka.batches import Batch
from ingest.queue import SignalQueue
from ingest.signals import Seen, Tick

log = logging.getLogger(__name__)


class Session:
    def __init__(self, settings: Settings, cluster: str, connection: Connection, sender: Producer) -> None:
        self._sender, self._empty = sender, set(settings.namespaces)
        self._blank = Batch(
            cluster=cluster, session=uuid.uuid4().hex, sequence=0, context=connection.context, signals=[]
        )
        self.queue = SignalQueue()
        self.watcher = Watcher(
            connection, self.queue, settings.catalog, namespaces=settings.namespaces, logs=settings.logs
        )
        self.is_listed = False
        """Whether Kafka has the whole listing."""

    async def run(self) -> None:
        """Until cancelled. While Kafka is down the queue fills, and holds the watcher back."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self.watcher.run())
            sequence = 0
            async for signals in paced(self.queue):
                for piece in pieces(signals):
                    sequence = await self._sender.send(replace(self._blank, sequence=sequence, signals=piece))
                if not self.is_listed:
                    self._empty -= {each.obj.ref.namespace for each in signals if type(each) is Seen}
                    if type(signals[-1]) is Tick:
                        self._listed()

    def _listed(self) -> None:
        self.is_listed = True
        for name in sorted(self._empty):
            log.warning("No workload was found in the namespace %s. Check its name; it is watched all the same.", name)
        log.info("The cluster is listed. Changes are now being sent.")
