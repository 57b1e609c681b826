"""The Faust app. It assigns partitions and carries records, and neither acknowledges nor commits any."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, Self

import faust
from aiokafka import AIOKafkaConsumer, TopicPartition
from faust.types import TP

from firstfault.errors import ServiceError
from firstfault.fleet import kafka_client
from firstfault.fleet.kafka_client import FAILURES, TIMEOUT
from firstfault.settings.fleet import KafkaSettings

_BUFFERED = 16
"""Records that wait for the fold. Beyond them, aiokafka holds one fetch for each partition."""
_LONGEST_LETTER = 900_000
_STOPPING = 5


class Record(NamedTuple):
    partition: int
    offset: int
    key: bytes | None
    value: bytes


class FaustApp:
    """Make it inside the event loop. Records may come twice or not at all: their reader must `seek`."""

    def __init__(self, settings: KafkaSettings, folder: Path) -> None:
        self._settings = settings
        self._app = faust.App(
            f"{settings.topic}-workers",
            broker=[f"kafka://{each}" for each in kafka_client.brokers_of(settings)],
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
        self._probe = AIOKafkaConsumer(**options, request_timeout_ms=TIMEOUT * 1000)

    @classmethod
    @contextlib.asynccontextmanager
    async def made(cls, settings: KafkaSettings) -> AsyncIterator[Self]:
        with TemporaryDirectory(prefix="firstfault-") as folder:
            carrier = cls(settings, Path(folder))
            try:
                yield carrier
            finally:
                for stop in (carrier._app.stop, carrier._probe.stop):
                    with contextlib.suppress(*FAILURES):
                        await asyncio.wait_for(stop(), _STOPPING)

    async def start(self, take: Callable[[Record], Awaitable[None]], assign: Callable[[set[int]], None]) -> None:
        """`take` must not raise."""

        async def carry(stream: Any) -> None:
            # A full queue holds the fetcher back anyway. At this mark, Faust would also rest it for a whole second.
            stream.channel.queue.pressure_high_size = _BUFFERED + 1
            async for event in stream.events():
                message = event.message
                await take(Record(message.partition, message.offset, message.key, message.value or b""))

        async def assigned(_app: Any, /, *arguments: Any, **_more: Any) -> None:
            assign({each.partition for each in arguments[0]})

        topic = self._app.topic(self._settings.topic, acks=False, allow_empty=True)
        self._app.agent(topic, name="correlate")(carry)
        self._app.on_partitions_assigned.connect(assigned)
        try:
            await self._probe.start()
            await self._app.start()
        except FAILURES as error:
            raise await kafka_client.explained(self._settings, error) from None

    @property
    def is_flowing(self) -> bool:
        """False during a rebalance."""
        return not self._app.rebalancing

    def dead(self) -> list[str]:
        """Faust does not raise when it crashes."""
        if not self._app.crashed:
            return []
        why = type(self._app.crash_reason).__name__
        return [f"Reading from Kafka at {self._settings.brokers} has failed ({why}). Start the worker again."]

    async def extents(self, partitions: Collection[int]) -> dict[int, tuple[int, int]]:
        """The earliest and the end offset of each that answers. Raises `ServiceError` if none does."""
        found = await asyncio.gather(*map(self._extent, partitions))
        extents = {number: each for number, each in zip(partitions, found, strict=True) if each is not None}
        if partitions and not extents:
            raise ServiceError(f"Kafka at {self._settings.brokers} does not answer for {self._settings.topic}.")
        return extents

    def pause(self, partition: int) -> None:
        """Until the next `seek`."""
        if self.is_flowing:
            self._app.consumer.pause_partitions([TP(self._settings.topic, partition)])

    async def seek(self, partition: int, offset: int) -> None:
        """It may fail in silence, as in a rebalance. The records that follow tell."""
        where = TP(self._settings.topic, partition)
        with contextlib.suppress(*FAILURES, AssertionError):
            await asyncio.wait_for(self._app.consumer.seek_wait({where: offset}), TIMEOUT)
            if self.is_flowing and where in self._app.consumer.assignment():
                self._app.consumer.resume_partitions([where])

    async def dead_letter(self, record: Record, why: str) -> bool:
        """Copies it to the dead-letter topic. Gives whether that worked."""
        notes = {"reason": why, "partition": record.partition, "offset": record.offset}
        headers = [(name, str(value).encode()) for name, value in notes.items()]
        topic, key = kafka_client.dead_letter_topic(self._settings), record.key and record.key[:1000]
        try:
            async with asyncio.timeout(TIMEOUT):
                await self._app.producer.send_and_wait(topic, key, record.value[:_LONGEST_LETTER], None, None, headers)
        except (*FAILURES, faust.exceptions.ProducerSendError):
            return False
        return True

    async def _extent(self, partition: int) -> tuple[int, int] | None:
        where = TopicPartition(self._settings.topic, partition)
        try:
            async with asyncio.timeout(TIMEOUT / 2):
                earliest = await self._probe.beginning_offsets([where])
                return earliest[where], (await self._probe.end_offsets([where]))[where]
        except FAILURES:
            return None
