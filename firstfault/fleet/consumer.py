"""Keeps a worker's partitions in step with its assignment, and its reading in step with what they want next."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from firstfault.errors import ServiceError
from firstfault.fleet.faust_app import FaustApp, Record
from firstfault.fleet.partition import Context, Extent, Partition
from notify.log_throttle import Outage
from storage.coordination.partitions import Fenced
from storage.errors import StorageError

log = logging.getLogger(__name__)

_ROUND = 0.5
_STALLED = 3
"""Seconds without a record, while Kafka has more, after which a seek is repeated."""
_HOLE = 5
"""When so many seeks in a row land on the same later record, the offsets before it hold nothing."""
_SLOW = 30
_Result = TypeVar("_Result")


@dataclass
class Assignment:
    """An assigned partition."""

    partition: Partition | None = None
    claim_after: float = 0.0
    is_verified: bool = True
    end: int = 0
    must_seek: bool = True
    moved_at: float = 0.0
    stray: int = -1
    strayings: int = 0

    @property
    def lag(self) -> int:
        return max(0, self.end - self.partition.position) if self.partition else 0


class Consumer:
    """Folding and SQL happen on one other thread, a piece at a time, so that the event loop is always free."""

    def __init__(self, context: Context, carrier: FaustApp) -> None:
        self._context, self._carrier = context, carrier
        self._thread, self._turn = ThreadPoolExecutor(1), asyncio.Lock()
        self._failure: Exception | None = None
        self._busy_since: float | None = None
        self._has_joined = False
        self.kafka = Outage(log, "Kafka")
        self.lanes: dict[int, Assignment] = {}

    def assign(self, numbers: set[int]) -> None:
        """One that stays keeps its memory, unless another worker has had it in between."""
        if numbers != self.lanes.keys() or not self._has_joined:
            log.info("Assigned partitions: %s.", ", ".join(map(str, sorted(numbers))) or "none")
        self.lanes, self._has_joined = (
            {number: self.lanes.get(number) or Assignment() for number in sorted(numbers)},
            True,
        )
        for lane in self.lanes.values():
            lane.is_verified, lane.must_seek, lane.claim_after = False, True, 0.0

    async def take(self, record: Record) -> None:
        try:
            async with self._turn:
                if (lane := self.lanes.get(record.partition)) and not (self._failure or self._context.stop.is_set()):
                    await self._take(lane, record)
        except Exception as error:  # Faust would swallow it.
            self._failure = error

    async def run(self) -> None:
        while not self._context.stop.is_set():
            if self._failure is not None:
                raise self._failure
            if problems := self._carrier.dead():
                raise ServiceError(problems[0])
            await self._round()
            await asyncio.sleep(_ROUND)

    async def stop(self) -> None:
        """Hands over the partitions whose last step was finished, if the database answers at once."""
        self._context.stop.set()
        async with self._turn:
            with contextlib.suppress(StorageError):
                for number, lane in list(self.lanes.items()):
                    if lane.partition is not None:
                        await self._do(number, lane, lane.partition.hand_over)
            await asyncio.to_thread(self._thread.shutdown)

    def unready(self) -> list[str]:
        problems = [] if self._has_joined else ["It has not joined the other workers yet."]
        if self._busy_since is not None and time.monotonic() > self._busy_since + _SLOW:
            problems.append(f"One step has taken over {_SLOW} s. It may be waiting for the database.")
        return [*problems, self.kafka.problem] if self.kafka.problem else problems

    async def _take(self, lane: Assignment, record: Record) -> None:
        partition, counts = lane.partition, self._context.counts
        if partition is None or record.offset > partition.position:
            if not lane.must_seek:
                lane.strayings = lane.strayings + 1 if record.offset == lane.stray else 1
                lane.stray, lane.must_seek = record.offset, True
            self._carrier.pause(record.partition)
            if partition is None or lane.strayings < _HOLE:
                return
            await self._do(record.partition, lane, lambda: partition.skip_to(lane.stray))
        lane.moved_at = time.monotonic()
        if record.offset != partition.position:
            return
        lane.strayings = 0
        counts["records"] += 1
        if why := await self._do(record.partition, lane, lambda: partition.take(record.value)):
            counts["dead_letters"] += 1
            fate = "is" if await self._carrier.dead_letter(record, why) else "could not be"
            where = f"Record {record.offset} of partition {record.partition}"
            log.error("%s is passed over, since %s. It %s copied to the dead letters.", where, why, fate)
            await self._do(record.partition, lane, partition.pass_over)

    async def _round(self) -> None:
        lanes, at = dict(self.lanes), self._context.clock()
        reaches = {number: lane.partition.reach for number, lane in lanes.items() if lane.partition}
        try:
            extents = await self._carrier.extents(lanes)
            self.kafka.ended()
        except ServiceError as error:
            extents = {}
            self.kafka.failed(error)
        async with self._turn:
            for number, lane in lanes.items():
                if self.lanes.get(number) is lane:
                    extent = Extent(*extents[number], at) if number in extents else None
                    await self._tend(number, lane, extent, reaches.get(number, 0))
        due = [(number, lane) for number, lane in lanes.items() if number in extents]
        await asyncio.gather(*(self._steer(number, lane) for number, lane in due))

    async def _tend(self, number: int, lane: Assignment, extent: Extent | None, reach: int) -> None:
        if lane.partition is not None and not lane.is_verified:
            lane.is_verified = True
            await self._do(number, lane, lane.partition.verify)
            lane.claim_after = 0.0
        partition = lane.partition
        if extent is None:
            if partition is not None:
                await self._do(number, lane, partition.tend_without_kafka)
            return
        lane.end = extent.end
        if partition is not None:
            position = partition.position
            await self._do(number, lane, lambda: partition.housekeep(extent, reach))
            lane.must_seek |= partition.position != position
        elif self._carrier.is_flowing and time.monotonic() >= lane.claim_after:
            lane.is_verified = lane.must_seek = True
            lane.partition = await self._do(number, lane, lambda: Partition(self._context, number, extent))

    async def _steer(self, number: int, lane: Assignment) -> None:
        now = time.monotonic()
        if not lane.lag:
            lane.moved_at = now
        is_due = lane.must_seek or now > lane.moved_at + _STALLED
        if is_due and lane.partition is not None and self.lanes.get(number) is lane and self._carrier.is_flowing:
            await self._carrier.seek(number, lane.partition.position)
            lane.must_seek, lane.moved_at = False, now

    async def _do(self, number: int, lane: Assignment, work: Callable[[], _Result]) -> _Result | None:
        self._busy_since = time.monotonic()
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, work)
        except Fenced:
            log.warning("Another worker has claimed partition %d, so this one drops it.", number)
            self._context.counts["fencings"] += 1
            # If Kafka has not taken it away by then, the other's claim was the outdated one.
            lane.partition, lane.claim_after = None, time.monotonic() + self._context.settings.kafka.session_timeout
            return None
        except BaseException:
            lane.partition = None
            raise
        finally:
            self._busy_since = None
