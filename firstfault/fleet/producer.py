"""Cuts signals into batches, and writes them to Kafka one at a time and in order, however long that takes."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from math import inf
from typing import Any

import msgspec
from aiokafka import AIOKafkaProducer
from aiokafka.errors import MessageSizeTooLargeError
from msgspec.structs import replace

from firstfault.errors import Refusal, ServiceError
from firstfault.fleet.kafka_client import FAILURES, TIMEOUT, aiokafka_options, ensure_topics, explained
from firstfault.settings.sections import KafkaSettings
from ingest.kafka.batches import Batch, encode
from ingest.queue import SignalQueue
from ingest.signals import Seen, Signal, Tick
from notify.log_throttle import Outage

log = logging.getLogger(__name__)

_FIRST_RETRY, _LONGEST_RETRY = 0.25, 4
_owner: ContextVar[set[asyncio.Task[Any]]] = ContextVar("owner")
PIECE_BYTES = 256 << 10
"""Before compression. A broker takes 1 MiB by default."""
IDLE = 2
_ENOUGH = 1000


def pieces(signals: Iterable[Signal]) -> Iterator[list[Signal]]:
    """Groups signals into lists of at most `PIECE_BYTES`. A larger signal gets a list of its own."""
    piece: list[Signal] = []
    size = 0
    for signal in signals:
        length = len(msgspec.json.encode(signal)) + 1
        if piece and size + length > PIECE_BYTES:
            yield piece
            piece, size = [], 0
        piece.append(signal)
        size += length
    if piece:
        yield piece


async def paced(queue: SignalQueue, idle: float = IDLE) -> AsyncIterator[list[Signal]]:
    """Yields signals with the tick that follows them, or without one if they are many or have waited for `idle`.

    Of ticks with nothing between them, one in `idle` seconds is kept, in a backlog too, so that it is judged alike.
    """
    waiting: list[Signal] = []
    last_tick, has_news = -inf, False
    yielded_at = began = time.monotonic()
    while True:
        try:
            async with asyncio.timeout(idle if waiting else None):
                signals = await queue.get()
        except TimeoutError:
            signals = []
        end, now = 0, time.monotonic()
        began = began if waiting else now
        for signal in signals:
            if type(signal) is not Tick:
                has_news = True
                waiting.append(signal)
            # The signals' time stands still after the clock is set back.
            elif has_news or signal.at >= last_tick + idle or (not end and now >= yielded_at + idle):
                last_tick, has_news = signal.at, False
                waiting.append(signal)
                end = len(waiting)
        if not end and (len(waiting) >= _ENOUGH or not signals or now >= began + idle):
            end = len(waiting)
        if end:
            ready, waiting = waiting[:end], waiting[end:]
            yield ready
            yielded_at = began = time.monotonic()


class ChildTasks:
    """Tracks the asyncio tasks that a library starts, so that they can be cancelled without reaching into it."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()

    @contextmanager
    def tracking(self) -> Iterator[None]:
        """Tracks the tasks that this block starts, and those that they start in turn, as they inherit its context."""
        asyncio.get_running_loop().set_task_factory(_tracked_task)
        token = _owner.set(self._tasks)
        try:
            yield
        finally:
            _owner.reset(token)

    async def cancel(self) -> None:
        """Cancels the tasks again and again until all have ended, since some catch a cancellation to tidy up."""
        while self._tasks:
            for task in self._tasks:
                task.cancel()
            await asyncio.wait(self._tasks, timeout=0.1)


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


def _tracked_task(loop: asyncio.AbstractEventLoop, coroutine: Any, **options: Any) -> asyncio.Task[Any]:
    task = asyncio.Task(coroutine, loop=loop, **options)
    if (tasks := _owner.get(None)) is not None:
        tasks.add(task)
        task.add_done_callback(tasks.discard)
    return task
