"""The work on one partition, whatever carries its records. It blocks, and is for one thread at a time."""

import logging
import math
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, Protocol, TypeVar

from correlate.own import silent_cluster
from firstfault.fleet import snapshots
from firstfault.fleet.cluster_stream import ClusterStream
from firstfault.pipeline.stored import retry_storage
from firstfault.settings import Settings
from ingest.kafka import batches
from ingest.kafka.batches import Batch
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


class Board(Protocol):
    """What is shared through Redis. No method fails: without Redis there is no answer and no effect."""

    def snapshot(self, cluster: str) -> bytes | None: ...
    def keep_snapshot(self, cluster: str, dump: Callable[[], bytes]) -> bool: ...
    def ask_to_list(self, cluster: str) -> bool: ...
    def is_alive(self, cluster: str) -> bool: ...


@dataclass
class Context:
    """What a worker's partitions share."""

    settings: Settings
    store: Store
    board: Board
    clock: Callable[[], float] = time.time
    stop: threading.Event = field(default_factory=threading.Event)
    counts: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self.version = snapshots.version_of(self.settings)
        self.throttled_log = ThrottledLog(log)


class Extent(NamedTuple):
    """The offsets that a partition held at a moment no earlier than `at`."""

    earliest: int
    end: int
    at: float


class Partition:
    """Making one claims the partition. After any method has raised, `Fenced` above all, it is of no further use."""

    def __init__(self, context: Context, number: int, extent: Extent) -> None:
        self._context, self._number = context, number
        self._claim = self._patiently(partial(PartitionClaim, context.store, context.settings.kafka.topic, number))
        self._feeds: dict[str, ClusterStream] = {}
        self._stored = self.position = self._claim.position
        """`position` is the offset of the record that `take` wants next. Those before `_stored` are only refolded."""
        self._committed_at = self._listening_since = context.clock()
        self._deaf_since: float | None = None
        self._goal: Extent | None = None
        self._is_refolding = True
        for cluster in self._patiently(self._claim.clusters):
            self._recover(self._feed(cluster), extent)
        if self.position < extent.earliest:
            self.skip_to(extent.earliest)
        self._end_refolding_if_due()

    @property
    def reach(self) -> int:
        """How far any owner has read."""
        return max(self.position, self._stored)

    def take(self, record: bytes) -> str | None:
        """Takes the record at `position`. Gives why it is a dead letter, if it is; then `pass_over` must follow."""
        try:
            batch = _checked(batches.decode(record, self._count_skipped))
        except ValueError as error:
            if not self._is_refolding:
                return str(error)
            self.pass_over()
            return None
        if self._is_refolding:
            feed = self._feeds.get(batch.cluster)
            if feed is not None:
                self._contained(feed, partial(feed.refold, batch))
            self.pass_over()
            return None
        feed = self._feed(batch.cluster)
        if batch.recording and feed.progress.session and not feed.progress.recording:
            return "it is a recording under the name of a live cluster"
        if feed.begins_with(batch) and not self._patiently(partial(feed.is_outdated, batch)):
            if feed.is_dirty:
                self._commit()
            self._patiently(partial(feed.begin, batch, self.position))
        if not self._contained(feed, partial(feed.fold, batch, self._context.clock())):
            return "a bug in firstfault keeps it from being judged"
        self.position += 1
        if feed.is_urgent or self._context.clock() >= self._committed_at + COMMIT_EVERY:
            self._commit()
        return None

    def pass_over(self) -> None:
        self.position += 1
        if not self._is_refolding:
            self._commit()
        self._end_refolding_if_due()

    def skip_to(self, offset: int) -> None:
        """For records that are not to be had. Each feed's sequence numbers show whether it has lost any."""
        if self.position:
            log.warning("Partition %d has no offset %d. Going on from %d.", self._number, self.position, offset)
        self.position = offset
        self._end_refolding_if_due()

    def housekeep(self, extent: Extent, reach: int) -> None:
        """Call it every second or so, with `reach` as it was before `extent` was asked for."""
        now = self._context.clock()
        if self._deaf_since is not None:
            # After an outage the watchers need time to reconnect. One failed probe must not start that wait anew.
            self._listening_since = now if now - self._deaf_since >= self._patience / 8 else self._listening_since
            self._deaf_since = None
        if reach > extent.end:  # The topic was made anew, or has lost its end.
            self._stored, self._goal = extent.earliest, None
        if reach > extent.end or self.position < extent.earliest:
            self.skip_to(extent.earliest)
        # A busy partition is never read to its very end, so an earlier end stands for it.
        self._goal = self._goal or extent
        if self.position >= self._goal.end and not self._is_refolding:
            read_until, self._goal = self._goal.at, None
            for feed in self._live():
                self._ask_to_list(feed, now)
                if read_until >= max(feed.quiet_since(self._patience), self._listening_since) + self._patience:
                    self._fall_silent(feed, now)
        self._commit_if_due(now)

    def tend_without_kafka(self) -> None:
        now = self._context.clock()
        if self._deaf_since is None:
            self._deaf_since = now
        if now >= self._deaf_since + self._patience:
            for feed in self._live():
                self._fall_silent(feed, now)
        self._commit_if_due(now)

    def verify(self) -> None:
        self._patiently(self._claim.verify)

    def hand_over(self) -> None:
        """Leaves the next owner nothing to refold."""
        for feed in self._feeds.values():
            feed.saved_at = -math.inf
        self._commit()

    @property
    def _patience(self) -> float:
        return self._context.settings.timing.blind

    def _patiently(self, work: Callable[[], _Result]) -> _Result:
        return retry_storage(work, self._context.stop)

    def _count_skipped(self) -> None:
        if not self._is_refolding:
            self._context.counts["signals_skipped"] += 1
            remedy = "If `ingest` is a newer release than this worker, upgrade the worker."
            self._context.throttled_log.make(logging.WARNING, f"Skipped a signal that cannot be decoded. {remedy}")

    def _feed(self, cluster: str) -> ClusterStream:
        if cluster not in self._feeds:
            context = self._context
            load = partial(ClusterStream, cluster, self._claim, context.settings, context.version, context.clock())
            self._feeds[cluster] = self._patiently(load)
        return self._feeds[cluster]

    def _live(self) -> list[ClusterStream]:
        return [feed for feed in self._feeds.values() if not feed.progress.recording]

    def _recover(self, feed: ClusterStream, extent: Extent) -> None:
        if not feed.is_judged:
            return
        packed = self._context.board.snapshot(feed.cluster)
        snapshot = snapshots.load(packed, self._context.version, feed.progress.key) if packed else None
        if (start := self._patiently(partial(feed.recover, snapshot, extent.earliest))) is not None:
            self.position = min(self.position, start)
            is_restored = snapshot is not None and start != feed.progress.start
            self._context.counts["snapshots_restored" if is_restored else "rebuilds"] += 1

    def _end_refolding_if_due(self) -> None:
        if self._is_refolding and self.position >= self._stored:
            self._is_refolding = False
            for feed in self._feeds.values():
                feed.end_refolding()

    def _contained(self, feed: ClusterStream, fold: Callable[[], None]) -> bool:
        """One cluster's odd batch must not stop the others, since every owner would meet it again."""
        try:
            fold()
        except Exception:
            log.exception("A bug in firstfault keeps a batch of %s from being judged. Please report it.", feed.cluster)
            feed.lose("A batch could not be folded")
            return False
        return True

    def _ask_to_list(self, feed: ClusterStream, now: float) -> None:
        is_due = (feed.progress.has_lost_state or not feed.progress.complete) and now >= feed.asked_at + ASK_EVERY
        if is_due and self._context.board.ask_to_list(feed.cluster):
            feed.asked_at = now
            self._context.counts["listings_asked"] += 1

    def _fall_silent(self, feed: ClusterStream, now: float) -> None:
        is_deaf = self._deaf_since is not None
        if feed.silence is not None and (is_deaf or feed.silence.cause == "watcher-silent"):
            return
        if feed.cluster not in self._patiently(self._claim.clusters):
            del self._feeds[feed.cluster]  # It has moved to another partition.
            return
        reason: silent_cluster.Reason = "kafka"
        if not is_deaf:
            is_alive = self._context.board.is_alive(feed.cluster)
            reason = "unlisted" if not feed.progress.complete else "mute" if is_alive else "gone"
        if change := silent_cluster.silent(feed.cluster, reason, feed.progress.heard_at, now, feed.silence):
            feed.add(change)

    def _commit_if_due(self, now: float) -> None:
        is_ahead = self.position != self._claim.position and not self._is_refolding
        is_urgent = any(feed.is_urgent for feed in self._feeds.values())
        if is_urgent or (is_ahead and now >= self._committed_at + COMMIT_EVERY):
            self._commit()

    def _commit(self) -> None:
        dirty = [feed for feed in self._feeds.values() if feed.is_dirty]
        self._patiently(partial(self._claim.commit, self.reach, [feed.pending() for feed in dirty]))
        self._committed_at = self._context.clock()
        for feed in dirty:
            feed.committed()
        if not self._is_refolding:
            self._save_snapshots()

    def _save_snapshots(self) -> None:
        context = self._context
        for feed in self._feeds.values():
            if context.clock() >= feed.saved_at + SNAPSHOT_EVERY and (snapshot := feed.snapshot(self.position)):
                dump = partial(snapshots.dump, snapshot, context.version, feed.progress.key)
                is_kept = context.board.keep_snapshot(feed.cluster, dump)
                context.counts["snapshots_saved" if is_kept else "snapshots_failed"] += 1
                feed.saved_at = context.clock()


def _checked(batch: Batch) -> Batch:
    if not batch.cluster or documents.key(batch.cluster) != batch.cluster or not batch.cluster.isprintable():
        raise ValueError("its cluster has no usable name")
    if not batch.session or batch.sequence < 0:
        raise ValueError("it has no place in a session")
    if not all(0 <= each.at < _END_OF_TIME for each in batch.signals):
        raise ValueError("a signal in it has an impossible time")
    return batch
