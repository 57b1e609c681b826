"""Writes batches to Kafka, one at a time and in order, however long that takes.

Keeps track of the tasks that a library starts, so that they can be ended without reaching into it.
"""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from aiokafka import AIOKafkaProducer
from aiokafka.errors import MessageSizeTooLargeError
from msgspec.structs import replace

from firstfault.errors import Refusal, ServiceError
from firstfault.fleet.kafka_client import FAILURES, TIMEOUT, aiokafka_options, ensure_topics, explained
from firstfault.settings.fleet import KafkaSettings
from ingest.kafka.batches import Batch, encode
from ingest.signals import Seen
from notify.log_throttle import Outage

_owner: ContextVar[set[asyncio.Task[Any]]] = ContextVar("owner")


class ChildTasks:
    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()

    @contextmanager
    def adopting(self) -> Iterator[None]:
        """Takes the tasks that this block starts, and those that they start in turn, as they inherit its context."""
        asyncio.get_running_loop().set_task_factory(_noted_task)
        token = _owner.set(self._tasks)
        try:
            yield
        finally:
            _owner.reset(token)

    async def cancel(self) -> None:
        """Returns when none is left. One that takes a cancellation for a request to tidy up gets another."""
        while self._tasks:
            for task in self._tasks:
                task.cancel()
            await asyncio.wait(self._tasks, timeout=0.1)


def _noted_task(loop: asyncio.AbstractEventLoop, coroutine: Any, **options: Any) -> asyncio.Task[Any]:
    task = asyncio.Task(coroutine, loop=loop, **options)
    if (tasks := _owner.get(None)) is not None:
        tasks.add(task)
        task.add_done_callback(tasks.discard)
    return task


log = logging.getLogger(__name__)

_FIRST_RETRY, _LONGEST_RETRY = 0.25, 4


class Producer:
    def __init__(self, settings: KafkaSettings, patience: float | None = None) -> None:
        """With `patience`, an outage of that many seconds is an error."""
        self._settings, self._options, self._patience = settings, aiokafka_options(settings), patience
        self._producer: AIOKafkaProducer | None = None
        self._tasks = ChildTasks()
        self.outage = Outage(log, "Kafka")
        self.batches = self.signals = self.skipped = 0

    async def check(self) -> None:
        """Raises a `Refusal`, so that a wrong setting shows at the start. An outage is only logged."""
        try:
            await ensure_topics(self._settings)
        except Refusal:
            raise
        except ServiceError as error:
            self.outage.failed(error)

    async def send(self, batch: Batch) -> int:
        """Gives the next sequence number: a batch that is too large for the broker goes in halves."""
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
        """Drops whatever is not yet acknowledged."""
        producer, self._producer = self._producer, None
        if producer is not None:
            await asyncio.shield(_abort(producer, self._tasks))

    async def _deliver(self, batch: Batch) -> bool:
        """False if it is too large. A resend is the same record, so that a worker can tell a repeat."""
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
                is_late = self._patience is not None and self.outage.seconds >= self._patience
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
                    with self._tasks.adopting():
                        await self._producer.start()
            except asyncio.CancelledError:
                await self.close()
                raise
        # An idempotent producer never gives up, and never looks for brokers that have moved or a topic that is gone.
        async with asyncio.timeout(TIMEOUT):
            with self._tasks.adopting():
                await self._producer.send_and_wait(self._settings.topic, record, key)


async def _abort(producer: AIOKafkaProducer, tasks: ChildTasks) -> None:
    """`stop` alone would wait for ever to flush to a broker that is down, and aiokafka has no other way to end."""
    await tasks.cancel()
    with suppress(*FAILURES), tasks.adopting():
        await producer.stop()
    await tasks.cancel()  # The flush that `stop` leaves behind.
