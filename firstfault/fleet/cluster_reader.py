"""Correlates one cluster's records of a Kafka partition, and commits the results with its offset. Calls may block."""

import logging
import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, TypeVar

from correlate.own import silent_cluster
from firstfault.fleet import snapshots
from firstfault.fleet.cluster_stream import ClusterStream
from firstfault.fleet.redis.state import RedisState
from firstfault.pipeline import WATERMARK_EVERY
from firstfault.pipeline.stored import retry_storage
from firstfault.settings import Settings
from ingest.kafka import batches
from ingest.kafka.batches import Batch, Record
from notify.log_throttle import ThrottledLog
from storage.coordination.partitions import PartitionClaim
from storage.incidents import documents
from storage.store import Store

log = logging.getLogger(__name__)

COMMIT_EVERY = 10
"""Seconds between commits, when no incident changes."""
SNAPSHOT_EVERY = 60
ASK_EVERY = 30
_END_OF_TIME = 1e11
_Result = TypeVar("_Result")


@dataclass
class Context:
    """Holds what a worker's clusters share."""

    settings: Settings
    store: Store
    shared: RedisState
    dead_letter: Callable[[Record, str], bool]
    """Keeps a record that cannot be used, with the reason. Returns whether that worked."""
    clock: Callable[[], float] = time.time
    stop: threading.Event = field(default_factory=threading.Event)
    counts: defaultdict[str, int] = field(default_factory=lambda: defaultdict(int))

    def __post_init__(self) -> None:
        self.version = snapshots.version_of(self.settings)
        self.throttled_log = ThrottledLog(log)

    def retry(self, work: Callable[[], _Result]) -> _Result:
        return retry_storage(work, self.stop)


class Reading(NamedTuple):
    """Tells a cluster how far its partition has been read."""

    position: int
    """The cluster has been given all its records before this offset."""
    until: float | None
    """A time at which Kafka had no others, if one is newly known."""
    kafka_up_since: float
    kafka_down_since: float | None


class ClusterReader:
    """Use it from one thread at a time, and discard it after any error."""

    def __init__(self, context: Context, claim: PartitionClaim, cluster: str, position: int) -> None:
        self._context, self._claim, self._cluster, self._retry = context, claim, cluster, context.retry
        self._stream: ClusterStream | None = None
        self._committed_at, self._is_replaying = context.clock(), False
        self.position = position
        """The offset after the last record that this or a former owner has handled. Earlier ones are only replayed."""
        self.uncommitted_from: float = math.inf
        """The offset of the first record that is handled, and whose results are not committed."""

    @property
    def holds_nothing(self) -> bool:
        return self._stream is None and not self._is_replaying and self.uncommitted_from == math.inf

    def recover(self, earliest: int) -> int:
        """Continues from what a former owner has stored. Returns the first offset that it needs for that."""
        context, stream = self._context, self._load()
        self.position, self._is_replaying = max(self.position, stream.progress.position), True
        if self._retry(partial(self._claim.is_given_up, self._cluster)):
            self._stream = None
        if self._stream is None or not stream.is_judged:
            return self.position
        packed = context.shared.snapshot(self._cluster)
        snapshot = snapshots.load(packed, context.version, stream.progress.key) if packed else None
        if (start := self._retry(partial(stream.recover, snapshot, earliest, self.position))) is None:
            return self.position
        is_restored = snapshot is not None and start != stream.progress.start
        context.counts["snapshots_restored" if is_restored else "rebuilds"] += 1
        return start

    def handle(self, record: Record) -> None:
        if record.offset < self.position:
            self._replay(record)
            return
        self._reach(record.offset)
        why = self._judge(record)
        self.position, self.uncommitted_from = record.offset + 1, min(self.uncommitted_from, record.offset)
        if why:
            self._context.counts["dead_letters"] += 1
            fate = "is" if self._context.dead_letter(record, why) else "could not be"
            where = f"Record {record.offset} of partition {record.partition}"
            log.error("%s is passed over, since %s. It %s copied to the dead letters.", where, why, fate)
        self._commit_if_due()

    def housekeep(self, reading: Reading) -> None:
        """Reports silence, asks for a listing, answers a request for a snapshot, and commits if that is due."""
        self._reach(reading.position)
        now, limit, stream = self._context.clock(), self._context.settings.timing.blind, self._stream
        if stream is not None and not stream.progress.recording:
            if reading.kafka_down_since is not None:
                if now >= reading.kafka_down_since + limit:
                    self._report_silence(stream, now, is_kafka_down=True)
            elif reading.until is not None and not self._is_replaying:
                self._ask_to_list(stream, now)
                if reading.until >= max(stream.quiet_since(limit), reading.kafka_up_since) + limit:
                    self._report_silence(stream, now, is_kafka_down=False)
            if stream.is_judged and not self._is_replaying and self._context.shared.is_snapshot_wanted(self._cluster):
                stream.saved_at, stream.is_dirty, stream.is_urgent = -math.inf, True, True
        self._commit_if_due()

    def rewind(self, offset: int) -> None:
        """Goes back to an offset, because the later ones are being used again for other records."""
        self.position = offset
        self._reach(offset)
        if self._stream is not None and self._stream.progress.session:
            self._stream.is_dirty = True
        self._commit()

    def hand_over(self) -> None:
        """Commits and saves a snapshot, so that the next owner has nothing to replay."""
        if self._stream is not None:
            self._stream.saved_at = -math.inf
        self._commit()

    def _load(self) -> ClusterStream:
        if self._stream is None:
            context = self._context
            self._stream = self._retry(
                partial(ClusterStream, self._cluster, self._claim, context.settings, context.version, context.clock())
            )
        return self._stream

    def _reach(self, offset: int) -> None:
        """Notes that no record before the offset is still to come."""
        if offset >= self.position:
            if self._is_replaying and self._stream is not None:
                self._stream.end_replay()
            self.position, self._is_replaying = offset, False

    def _replay(self, record: Record) -> None:
        if (stream := self._stream) is not None:
            try:
                batch = _checked(batches.decode(record.value))
            except ValueError:
                return
            self._catch_bugs(stream, partial(stream.replay, batch))

    def _judge(self, record: Record) -> str | None:
        """Feeds a record to the stream. For a dead letter, it returns the reason."""
        try:
            batch = _checked(batches.decode(record.value, self._count_skipped))
        except ValueError as error:
            return str(error)
        if batch.sequence and self._stream is None and self._retry(partial(self._claim.is_given_up, self._cluster)):
            self._pass_over(batch)
            return None
        stream = self._load()
        if batch.recording and stream.progress.session and not stream.progress.recording:
            return "it is a recording under the name of a live cluster"
        if stream.begins_with(batch) and not self._retry(partial(stream.is_outdated, batch)):
            if stream.is_dirty:
                self._commit()
            self._retry(partial(stream.begin, batch, record.offset))
            self._stream = stream  # That commit drops a name that was given up, which is now in use.
        if not self._catch_bugs(stream, partial(stream.feed, batch, self._context.clock())):
            return "a bug in firstfault keeps it from being judged"
        return None

    def _pass_over(self, batch: Batch) -> None:
        """Skips a batch of a retired or former name. If no other ingest watches the cluster, this one is to start anew.

        It may only have been cut off, or a standby with the old name may have taken over briefly during a renaming.
        """
        name, context = self._cluster, self._context
        judged_until = self._retry(partial(self._claim.watched_until, name))
        is_news = batch.signals and batch.signals[-1].at > judged_until + 2 * WATERMARK_EVERY
        if is_news and context.shared.ask_to_list(name):
            context.counts["listings_asked"] += 1
        text = f"{name} has been renamed or retired, but an ingest still sends under that name."
        context.throttled_log.log(logging.WARNING, text)

    def _count_skipped(self) -> None:
        self._context.counts["signals_skipped"] += 1
        remedy = "If `ingest` is a newer release than this worker, upgrade the worker."
        self._context.throttled_log.log(logging.WARNING, f"Skipped a signal that cannot be decoded. {remedy}")

    def _catch_bugs(self, stream: ClusterStream, feed: Callable[[], None]) -> bool:
        """Returns whether `feed` succeeded. A bug stops only the one cluster, since a restart would meet it again."""
        try:
            feed()
        except Exception:
            log.exception("A bug in firstfault keeps a batch of %s from being judged. Please report it.", self._cluster)
            stream.stop_judging("A batch could not be correlated")
            return False
        return True

    def _ask_to_list(self, stream: ClusterStream, now: float) -> None:
        is_due = (stream.progress.has_lost_state or not stream.progress.complete) and now >= stream.asked_at + ASK_EVERY
        if is_due and self._context.shared.ask_to_list(self._cluster):
            stream.asked_at = now
            self._context.counts["listings_asked"] += 1

    def _report_silence(self, stream: ClusterStream, now: float, *, is_kafka_down: bool) -> None:
        if stream.outage_incident is not None and (is_kafka_down or stream.outage_incident.cause == "watcher-silent"):
            return
        is_given_up = self._retry(partial(self._claim.is_given_up, self._cluster))
        if is_given_up or self._cluster not in self._retry(self._claim.clusters):  # It may be on another partition.
            self._stream = None
            return
        reason: silent_cluster.Reason = "kafka"
        if not is_kafka_down:
            is_alive = self._context.shared.is_alive(self._cluster)
            reason = "unlisted" if not stream.progress.complete else "mute" if is_alive else "gone"
        heard_at = stream.progress.heard_at
        if change := silent_cluster.silent(self._cluster, reason, heard_at, now, stream.outage_incident):
            stream.add_outage_change(change)

    def _commit_if_due(self) -> None:
        is_late = self.uncommitted_from < math.inf and self._context.clock() >= self._committed_at + COMMIT_EVERY
        if is_late or (self._stream is not None and self._stream.is_urgent):
            self._commit()

    def _commit(self) -> None:
        if (stream := self._stream) is not None and stream.is_dirty:
            if not self._retry(partial(self._claim.commit, stream.pending(self.position))):
                self._stream = None
            stream.committed()
        self._committed_at, self.uncommitted_from = self._context.clock(), math.inf
        if self._stream is not None and not self._is_replaying:
            self._save_snapshot(self._stream)

    def _save_snapshot(self, stream: ClusterStream) -> None:
        context = self._context
        if context.clock() >= stream.saved_at + SNAPSHOT_EVERY and (snapshot := stream.snapshot(self.position)):
            dump = partial(snapshots.dump, snapshot, context.version, stream.progress.key)
            is_kept = context.shared.save_snapshot(self._cluster, dump)
            context.counts["snapshots_saved" if is_kept else "snapshots_failed"] += 1
            stream.saved_at = context.clock()


def _checked(batch: Batch) -> Batch:
    if not batch.cluster or documents.key(batch.cluster) != batch.cluster or not batch.cluster.isprintable():
        raise ValueError("its cluster has no usable name")
    if not batch.session or batch.sequence < 0:
        raise ValueError("it has no place in a session")
    if not all(0 <= signal.at < _END_OF_TIME for signal in batch.signals):
        raise ValueError("a signal in it has an impossible time")
    return batch
