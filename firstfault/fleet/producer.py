"""Writes batches to Kafka, one at a time and in order, however long that takes."""

import asyncio
import logging
from contextlib import suppress

from aiokafka import AIOKafkaProducer
from aiokafka.errors import MessageSizeTooLargeError
from msgspec.structs import replace

from firstfault.errors import Refusal, ServiceError
from firstfault.fleet.child_tasks import ChildTasks
from firstfault.fleet.kafka_client import FAILURES, TIMEOUT, aiokafka_options, ensure_topics, explained
from firstfault.settings.fleet import KafkaSettings
from ingest.kafka.batches import Batch, encode
from ingest.signals import Seen
from notify.log_throttle import Outage

log = logging.getLogger(__name__)

_FIRST_RETRY, _LONGEST_RETRY = 0.25, 4


class Producer:
    def __init__(self, settings: KafkaSettings, give_up_after: float | None = None) -> None:
        """Retries for ever, unless an outage has lasted `give_up_after` seconds."""
        self._settings, self._options, self._give_up_after = settings, aiokafka_options(settings), give_up_after
        self._producer: AIOKafkaProducer | None = None
        self._tasks = ChildTasks()
        self.outage = Outage(log, "Kafka")
        self.batches = self.signals = self.skipped = 0

    async def check(self) -> None:
        """Creates the topics. Raises a `Refusal`, to show a wrong setting at the start, but only logs an outage."""
        try:
            await ensure_topics(self._settings)
        except Refusal:
            raise
        except ServiceError as error:
            self.outage.failed(error)

    async def send(self, batch: Batch) -> int:
        """Sends the batch, in halves if it is too large for the broker. Returns the next sequence number."""
        if await self._deliver(batch):
            self.batches += 1
            self.signals += len(batch.signals)
            return batch.sequence + 1
        if half := len(batch.signals) // 2:
            sequence = await self.send(replace(batch, signals=batch.signals[:half], last=False))
            return await self.send(replace(batch, signals=batch.signals[half:], sequence=sequence))
        for signal in batch.signals:
            self.skipped += 1
            what = signal.obj.ref if type(signal) is Seen else f"A {type(signal).__name__}"
            log.warning("%s is too large for Kafka, and is left out.", what)
        return batch.sequence

    async def close(self) -> None:
        """Disconnects, and drops whatever is not yet acknowledged."""
        producer, self._producer = self._producer, None
        if producer is not None:
            await asyncio.shield(_abort(producer, self._tasks))

    async def _deliver(self, batch: Batch) -> bool:
        """Returns False if the batch is too large. A retry sends the same record, so a worker sees a repeat."""
        record, delay = encode(batch), _FIRST_RETRY
        while True:
            try:
                await self._write(batch.cluster.encode(), record)
            except MessageSizeTooLargeError:
                await self.close()
                return False
            except (ServiceError, *FAILURES) as error:
                await self.close()
                problem = error if isinstance(error, ServiceError) else await explained(self._settings, error)
                is_late = self._give_up_after is not None and self.outage.seconds >= self._give_up_after
                if is_late or (isinstance(problem, Refusal) and not self.batches):
                    raise problem from None
                self.outage.failed(problem)
            else:
                self.outage.ended()
                return True
            await asyncio.sleep(delay)
            delay = min(2 * delay, _LONGEST_RETRY)

    async def _write(self, key: bytes, record: bytes) -> None:
        if self._producer is None:
            await ensure_topics(self._settings)
            self._tasks = ChildTasks()
            self._producer = AIOKafkaProducer(
                **self._options,
                client_id="firstfault-ingest",
                acks="all",
                enable_idempotence=True,
                compression_type="gzip",
                request_timeout_ms=TIMEOUT * 1000,
            )
            try:
                async with asyncio.timeout(2 * TIMEOUT):
                    with self._tasks.tracking():
                        await self._producer.start()
            except asyncio.CancelledError:
                await self.close()
                raise
        # An idempotent producer never gives up, and never looks for brokers that have moved or a topic that is gone.
        async with asyncio.timeout(TIMEOUT):
            with self._tasks.tracking():
                await self._producer.send_and_wait(self._settings.topic, record, key)


async def _abort(producer: AIOKafkaProducer, tasks: ChildTasks) -> None:
    """Stops the producer without flushing. `stop` alone would wait for ever for a broker that is down."""
    await tasks.cancel()
    with suppress(*FAILURES), tasks.tracking():
        await producer.stop()
    await tasks.cancel()  # The flush that `stop` leaves behind.
