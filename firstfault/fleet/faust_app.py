"""Uses Faust to join the consumer group and fetch records. Offsets are kept in the database, not in Kafka."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Collection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import faust
from aiokafka import AIOKafkaConsumer, TopicPartition
from faust.types import TP

from firstfault.errors import ServiceError
from firstfault.fleet import kafka_client
from firstfault.fleet.kafka_client import FAILURES, TIMEOUT
from firstfault.settings.sections import KafkaSettings
from ingest.kafka.batches import Record

_BUFFERED = 16
"""Records that wait to be sorted by cluster. Beyond them, aiokafka holds one fetch for each partition."""
_MAX_DEAD_LETTER_BYTES = 900_000
_STOP_TIMEOUT = 5


class FaustApp:
    """Delivers records, possibly twice or not at all: the reader must `seek`. Open it inside the event loop."""

    def __init__(self, settings: KafkaSettings, folder: Path) -> None:
        self._settings = settings
        self._app = faust.App(
            f"{settings.topic}-workers",
            broker=[f"kafka://{broker}" for broker in kafka_client.brokers_of(settings)],
            broker_credentials=kafka_client.faust_credentials(settings),
            broker_session_timeout=settings.session_timeout,
            broker_heartbeat_interval=min(3, settings.session_timeout / 6),
            broker_rebalance_timeout=settings.session_timeout,
            broker_request_timeout=settings.session_timeout + TIMEOUT,
            broker_max_poll_records=_BUFFERED,
            consumer_auto_offset_reset="latest",
            consumer_metadata_max_age_ms=round(settings.session_timeout * 1000),
            datadir=folder / "faust",
            stream_buffer_maxsize=_BUFFERED,
            stream_recovery_delay=0,
            stream_wait_empty=False,
            table_standby_replicas=0,
            topic_allow_declare=False,
            topic_disable_leader=True,
            key_serializer="raw",
            value_serializer="raw",
            web_enabled=False,
        )
        options = kafka_client.aiokafka_options(settings)
        self._offsets_client = AIOKafkaConsumer(**options, request_timeout_ms=TIMEOUT * 1000)

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, settings: KafkaSettings) -> AsyncIterator[Self]:
        with TemporaryDirectory(prefix="firstfault-") as folder:
            app = cls(settings, Path(folder))
            try:
                yield app
            finally:
                for stop in (app._app.stop, app._offsets_client.stop):
                    with contextlib.suppress(*FAILURES):
                        await asyncio.wait_for(stop(), _STOP_TIMEOUT)

    async def start(self, handle: Callable[[Record], None], assign: Callable[[set[int]], None]) -> None:
        """Starts to fetch. `handle` must neither block nor raise."""

        async def consume(stream: Any) -> None:
            # A full queue holds the fetcher back anyway. At this mark, Faust would also rest it for a whole second.
            stream.channel.queue.pressure_high_size = _BUFFERED + 1
            async for event in stream.events():
                message = event.message
                handle(Record(message.partition, message.offset, message.key, message.value or b""))

        async def on_assigned(_app: Any, /, *arguments: Any, **_more: Any) -> None:
            assign({assigned.partition for assigned in arguments[0]})

        topic = self._app.topic(self._settings.topic, acks=False, allow_empty=True)
        self._app.agent(topic, name="correlate")(consume)
        self._app.on_partitions_assigned.connect(on_assigned)
        try:
            await self._offsets_client.start()
            await self._app.start()
        except FAILURES as error:
            raise await kafka_client.explained(self._settings, error) from None

    @property
    def is_stable(self) -> bool:
        """Whether no rebalance is under way."""
        return not self._app.rebalancing

    def liveness_problems(self) -> list[str]:
        """Reports a crash of Faust, which raises nothing by itself."""
        if not self._app.crashed:
            return []
        why = type(self._app.crash_reason).__name__
        return [f"Reading from Kafka at {self._settings.brokers} has failed ({why}). Start the worker again."]

    async def extents(self, partitions: Collection[int]) -> dict[int, tuple[int, int]]:
        """Returns each answering partition's earliest and end offset. Raises `ServiceError` if none answers."""
        found = await asyncio.gather(*map(self._extent, partitions))
        extents = {number: extent for number, extent in zip(partitions, found, strict=True) if extent is not None}
        if partitions and not extents:
            raise ServiceError(f"Kafka at {self._settings.brokers} does not answer for {self._settings.topic}.")
        return extents

    def pause(self, partition: int) -> None:
        """Stops fetching the partition until the next `seek`."""
        if self.is_stable:
            self._app.consumer.pause_partitions([TP(self._settings.topic, partition)])

    async def seek(self, partition: int, offset: int) -> None:
        """Resumes the partition at an offset. This may fail silently, as in a rebalance, so check the next record."""
        where = TP(self._settings.topic, partition)
        with contextlib.suppress(*FAILURES, AssertionError):
            await asyncio.wait_for(self._app.consumer.seek_wait({where: offset}), TIMEOUT)
            if self.is_stable and where in self._app.consumer.assignment():
                self._app.consumer.resume_partitions([where])

    async def dead_letter(self, record: Record, why: str) -> bool:
        """Copies the record to the dead-letter topic. Returns whether that worked."""
        notes = {"reason": why, "partition": record.partition, "offset": record.offset}
        headers = [(name, str(value).encode()) for name, value in notes.items()]
        topic, key = kafka_client.dead_letter_topic(self._settings), record.key and record.key[:1000]
        try:
            async with asyncio.timeout(TIMEOUT):
                await self._app.producer.send_and_wait(
                    topic, key, record.value[:_MAX_DEAD_LETTER_BYTES], None, None, headers
                )
        except (*FAILURES, faust.exceptions.ProducerSendError):
            return False
        return True

    async def _extent(self, partition: int) -> tuple[int, int] | None:
        where = TopicPartition(self._settings.topic, partition)
        try:
            async with asyncio.timeout(TIMEOUT / 2):
                earliest = await self._offsets_client.beginning_offsets([where])
                return earliest[where], (await self._offsets_client.end_offsets([where]))[where]
        except FAILURES:
            return None
