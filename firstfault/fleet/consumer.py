"""Claims the partitions that Kafka assigns to a worker, and feeds each the record at the offset that it needs next."""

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
    """Tracks the reading of one assigned partition. `partition` is None until it is claimed in the database."""

    number: int
    partition: Partition | None = None
    claim_after: float = 0.0
    is_verified: bool = True
    end: int = 0
    must_seek: bool = True
    moved_at: float = 0.0
    unexpected_offset: int = -1
    times_unexpected: int = 0

    @property
    def lag(self) -> int:
        return max(0, self.end - self.partition.position) if self.partition else 0


class Consumer:
    """Runs correlation and SQL on one other thread, one call at a time, so that the event loop is always free."""

    def __init__(self, context: Context, app: FaustApp) -> None:
        self._context, self._app = context, app
        self._thread, self._lock = ThreadPoolExecutor(1), asyncio.Lock()
        self._failure: Exception | None = None
        self._busy_since: float | None = None
        self._has_joined = False
        self.kafka_outage = Outage(log, "Kafka")
        self.assignments: dict[int, Assignment] = {}

    def assign(self, numbers: set[int]) -> None:
        """Takes a new assignment. A partition that stays keeps its state, unless another worker had it in between."""
        if numbers != self.assignments.keys() or not self._has_joined:
            log.info("Assigned partitions: %s.", ", ".join(map(str, sorted(numbers))) or "none")
        self.assignments = {number: self.assignments.get(number) or Assignment(number) for number in sorted(numbers)}
        self._has_joined = True
        for assignment in self.assignments.values():
            assignment.is_verified, assignment.must_seek, assignment.claim_after = False, True, 0.0

    async def handle(self, record: Record) -> None:
        try:
            async with self._lock:
                assignment = self.assignments.get(record.partition)
                if assignment and not (self._failure or self._context.stop.is_set()):
                    await self._handle(assignment, record)
        except Exception as error:  # Faust would swallow it.
            self._failure = error

    async def run(self) -> None:
        while not self._context.stop.is_set():
            if self._failure is not None:
                raise self._failure
            if problems := self._app.liveness_problems():
                raise ServiceError(problems[0])
            await self._round()
            await asyncio.sleep(_ROUND)

    async def stop(self) -> None:
        """Hands over the partitions whose last step was finished, if the database answers at once."""
        self._context.stop.set()
        async with self._lock:
            with contextlib.suppress(StorageError):
                for assignment in list(self.assignments.values()):
                    if assignment.partition is not None:
                        await self._in_thread(assignment, assignment.partition.hand_over)
            await asyncio.to_thread(self._thread.shutdown)

    def readiness_problems(self) -> list[str]:
        if crashed := self._app.liveness_problems():
            return crashed
        problems = [] if self._has_joined else ["It has not joined the other workers yet."]
        if self._busy_since is not None and time.monotonic() > self._busy_since + _SLOW:
            problems.append(f"One step has taken over {_SLOW} s. It may be waiting for the database.")
        return [*problems, self.kafka_outage.problem] if self.kafka_outage.problem else problems

    async def _handle(self, assignment: Assignment, record: Record) -> None:
        partition, counts = assignment.partition, self._context.counts
        if partition is None or record.offset > partition.position:
            if not assignment.must_seek:
                is_repeat = record.offset == assignment.unexpected_offset
                assignment.times_unexpected = assignment.times_unexpected + 1 if is_repeat else 1
                assignment.unexpected_offset, assignment.must_seek = record.offset, True
            self._app.pause(record.partition)
            if partition is None or assignment.times_unexpected < _HOLE:
                return
            await self._in_thread(assignment, lambda: partition.skip_to(assignment.unexpected_offset))
        assignment.moved_at = time.monotonic()
        if record.offset != partition.position:
            return
        assignment.times_unexpected = 0
        counts["records"] += 1
        if why := await self._in_thread(assignment, lambda: partition.handle(record.value)):
            counts["dead_letters"] += 1
            fate = "is" if await self._app.dead_letter(record, why) else "could not be"
            where = f"Record {record.offset} of partition {record.partition}"
            log.error("%s is passed over, since %s. It %s copied to the dead letters.", where, why, fate)
            await self._in_thread(assignment, partition.advance)

    async def _round(self) -> None:
        assignments, at = dict(self.assignments), self._context.clock()
        high_offsets = {number: owned.partition.high_offset for number, owned in assignments.items() if owned.partition}
        try:
            extents = await self._app.extents(assignments)
            self.kafka_outage.ended()
        except ServiceError as error:
            extents = {}
            self.kafka_outage.failed(error)
        async with self._lock:
            for number, assignment in assignments.items():
                if self.assignments.get(number) is assignment:
                    extent = Extent(*extents[number], at) if number in extents else None
                    await self._housekeep(assignment, extent, high_offsets.get(number, 0))
        await asyncio.gather(*(self._seek_if_needed(assignments[number]) for number in extents))

    async def _housekeep(self, assignment: Assignment, extent: Extent | None, high_offset: int) -> None:
        if assignment.partition is not None and not assignment.is_verified:
            assignment.is_verified = True
            await self._in_thread(assignment, assignment.partition.verify)
            assignment.claim_after = 0.0
        partition = assignment.partition
        if extent is None:
            if partition is not None:
                await self._in_thread(assignment, partition.housekeep_without_kafka)
            return
        assignment.end = extent.end
        if partition is not None:
            position = partition.position
            await self._in_thread(assignment, lambda: partition.housekeep(extent, high_offset))
            assignment.must_seek |= partition.position != position
        elif self._app.is_stable and time.monotonic() >= assignment.claim_after:
            assignment.is_verified = assignment.must_seek = True
            assignment.partition = await self._in_thread(
                assignment, lambda: Partition(self._context, assignment.number, extent)
            )

    async def _seek_if_needed(self, assignment: Assignment) -> None:
        now = time.monotonic()
        if not assignment.lag:
            assignment.moved_at = now
        is_due = assignment.must_seek or now > assignment.moved_at + _STALLED
        is_ours = self.assignments.get(assignment.number) is assignment
        if is_due and is_ours and assignment.partition is not None and self._app.is_stable:
            await self._app.seek(assignment.number, assignment.partition.position)
            assignment.must_seek, assignment.moved_at = False, now

    async def _in_thread(self, assignment: Assignment, work: Callable[[], _Result]) -> _Result | None:
        self._busy_since = time.monotonic()
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, work)
        except Fenced:
            log.warning("Another worker has claimed partition %d, so this one drops it.", assignment.number)
            self._context.counts["fencings"] += 1
            # If Kafka has not taken it away by then, the other's claim was the outdated one.
            assignment.claim_after = time.monotonic() + self._context.settings.kafka.session_timeout
            assignment.partition = None
            return None
        except BaseException:
            assignment.partition = None
            raise
        finally:
            self._busy_since = None
