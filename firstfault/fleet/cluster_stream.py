"""Follows one cluster's batches in a worker: checks their session and order, and feeds them to a pipeline."""

import logging
import math
import secrets
from typing import TypeVar

import msgspec
from msgspec import Struct

from correlate.incident import Change, Incident
from correlate.own import silent_cluster
from firstfault.fleet.snapshots import Snapshot
from firstfault.pipeline import NO_PAST, Past, Pipeline
from firstfault.pipeline.event_counts import EventCounter
from firstfault.pipeline.stored import load_past, log_bug
from firstfault.settings import Settings
from ingest.kafka.batches import Batch
from ingest.signals import Tick, Unreadable
from storage.commit import Commit
from storage.coordination.partitions import FeedUpdate, PartitionClaim

log = logging.getLogger(__name__)

_MOST_FORMER = 20
_FURTHEST_BACK = 10_000
"""Records. A live session that began earlier is quicker to list again than to replay."""
_OUTLIVED = 30
"""Seconds. A former session that still sends so long after the current one has stopped is the real watcher's."""
_SKEW = 60
_Stored = TypeVar("_Stored")


class Progress(Struct, kw_only=True):
    """Records how far a session has come. It is stored, and other releases read it, so every field has a default."""

    session: str = ""
    sequence: int = -1
    start: int = 0
    """The offset of the session's first batch."""
    position: int = 0
    """The cluster's records before this offset are stored, though the partition's own offset may be lower."""
    version: str = ""
    """A digest of the code and settings that the session began under."""
    context: str | None = None
    recording: bool = False
    complete: bool = False
    """No batch of the session is missing, so that it can be judged."""
    has_lost_state: bool = False
    """A skipped signal may have been about any object. Incidents still open, but resolving needs a new listing."""
    ended: bool = False
    counted_until: float = 0.0
    """A recording's Events up to here were counted when it was sent before."""
    heard_at: float = 0.0
    """When its last tick came."""
    key: bytes = b""
    """Signs the session's snapshots, so that Redis need not be trusted."""
    former: tuple[str, ...] = ()


class ClusterStream:
    """Holds one cluster's session. A method that reads the database may be called again after it fails."""

    def __init__(self, cluster: str, claim: PartitionClaim, settings: Settings, version: str, now: float) -> None:
        self.cluster, self._claim, self._settings, self._version = cluster, claim, settings, version
        self.progress = _decoded(claim.progress(cluster), Progress) or Progress(heard_at=now)
        self.outage_incident = self._stored_outage()
        self._outage_changes: list[Change] = []
        self.is_dirty = self.is_urgent = False
        self.asked_at = self.saved_at = self._fed_at = -math.inf
        self._pipeline: Pipeline | None = None
        self._replayed = -1
        self._origin: bytes | None = None

    @property
    def is_judged(self) -> bool:
        return self.progress.complete and not self.progress.ended

    def recover(self, snapshot: Snapshot | None, earliest: int, stored: int) -> int | None:
        """Restores the pipeline as at the offset `stored`. Returns where to `replay` from, or None if it cannot."""
        progress = self.progress
        if snapshot is not None and snapshot.session == progress.session and snapshot.sequence == progress.sequence:
            position, sequence, pipeline = stored, snapshot.sequence, self._restore(snapshot)
        elif snapshot is not None and self._can_catch_up_from(snapshot, earliest, stored):
            position, sequence, pipeline = snapshot.position, snapshot.sequence, self._restore(snapshot)
        elif self._can_start_over(earliest, stored) and (past := _decoded(self._claim.origin(self.cluster), Past)):
            # Today's stored incidents would make it correlate differently from the first time.
            position, sequence, pipeline = progress.start, -1, self._start(past, progress, continues=True)
        else:
            return None
        self._pipeline, self._replayed = pipeline, sequence
        return position

    def replay(self, batch: Batch) -> None:
        """Feeds a batch whose incidents are stored already."""
        is_next = batch.session == self.progress.session and batch.sequence == self._replayed + 1
        if self._pipeline and self.is_judged and is_next and batch.sequence <= self.progress.sequence:
            self._pipeline.catch_up(batch.signals)
            self._replayed = batch.sequence

    def end_replay(self) -> None:
        if self._pipeline is None or self._replayed != self.progress.sequence:
            self.stop_judging("What was known of it could not be rebuilt")

    def begins_with(self, batch: Batch) -> bool:
        """Returns whether the batch starts a session. Resending a recording restarts its session if that is broken."""
        progress = self.progress
        if batch.recording and batch.sequence == 0:
            return batch.session != progress.session or not progress.complete
        return batch.session != progress.session and batch.session not in progress.former

    def is_outdated(self, batch: Batch) -> bool:
        """Returns whether the batch is so much older than what is stored as to undo it, as when a topic is reread."""
        if batch.recording or self.progress.recording or not batch.signals:
            return False
        return batch.signals[-1].at < self._claim.watched_until(self.cluster) - _SKEW

    def quiet_since(self, silence_limit: float) -> float:
        """Returns when the cluster fell silent.

        A long listing has no ticks, so its batches count too. They count only for a while, or a watcher that dies in
        every listing would never be reported.
        """
        return max(self.progress.heard_at, min(self._fed_at, self.progress.heard_at + 4 * silence_limit))

    def begin(self, batch: Batch, offset: int) -> None:
        """Starts a new session with a new pipeline, as a restart of `watch` would."""
        if batch.sequence == 0:
            self._claim.store.cluster_name([batch.identity] if batch.identity else [], self.cluster, chosen=True)
            self.outage_incident = self._stored_outage()
        old, past = self.progress, load_past(self._claim.store, self.cluster, self._settings)
        counted_until = (past.watched_until or 0.0) if batch.recording else 0.0
        if batch.recording and (not counted_until or any(signal.at <= counted_until for signal in batch.signals[:1])):
            past = NO_PAST  # As in a replay: the stored incidents may lie in its future.
        progress = Progress(
            session=batch.session,
            start=offset,
            version=self._version,
            context=batch.context,
            recording=batch.recording,
            complete=True,
            counted_until=counted_until,
            heard_at=old.heard_at,
            key=secrets.token_bytes(32),
            former=(*old.former, old.session)[-_MOST_FORMER:] if old.session else (),
        )
        self._pipeline = self._start(past, progress, continues=False)
        self.progress, self._origin = progress, msgspec.json.encode(past)
        self.is_dirty = self.is_urgent = True
        self.saved_at = -math.inf
        log.info("%s begins a new %s.", self.cluster, "recording" if batch.recording else "listing")

    def feed(self, batch: Batch, now: float) -> None:
        progress = self.progress
        if batch.session != progress.session:
            if not batch.recording and now > progress.heard_at + _OUTLIVED:
                self.stop_judging("Only a former watcher is heard")
            return
        if batch.sequence <= progress.sequence or not self.is_judged:
            return
        if batch.sequence != progress.sequence + 1 or self._pipeline is None:
            self.stop_judging("Some of its signals are missing")
            return
        self._pipeline.feed(batch.signals)
        progress.has_lost_state |= any(type(signal) is Unreadable and not signal.ref for signal in batch.signals)
        progress.sequence, self._fed_at, self.is_dirty = batch.sequence, now, True
        if any(type(signal) is Tick for signal in batch.signals):
            progress.heard_at = now
            if self.outage_incident is not None:
                self.add_outage_change(silent_cluster.heard(self.outage_incident, now))
        if batch.last:
            self._pipeline.flush()
            progress.ended = True
        self.is_urgent |= batch.last or self._pipeline.has_changes

    def add_outage_change(self, change: Change) -> None:
        self.outage_incident = change.incident if change.incident.state == "open" else None
        self._outage_changes.append(change)
        self.is_dirty = self.is_urgent = True

    def stop_judging(self, why: str) -> None:
        """Ignores the rest of this session, and logs why."""
        if self.is_judged:
            remedy = "the recording is sent again" if self.progress.recording else "it is listed again"
            log.warning("%s: %s, so it is not judged until %s.", self.cluster, why[0].lower() + why[1:], remedy)
            self.progress.complete = False
            self.is_dirty = self.is_urgent = True

    def pending(self, position: int) -> FeedUpdate:
        self.progress.position = position
        commit = self._pipeline.pending() if self._pipeline else Commit(self.cluster)
        commit = commit._replace(changes=[*commit.changes, *self._outage_changes])
        return FeedUpdate(commit, self.progress.recording, msgspec.json.encode(self.progress), self._origin)

    def committed(self) -> None:
        self._outage_changes, self._origin, self.is_dirty, self.is_urgent = [], None, False, False
        if self._pipeline and self.is_judged:
            self._pipeline.committed()
        else:
            self._pipeline = None

    def snapshot(self, position: int) -> Snapshot | None:
        if self._pipeline is None or not self.is_judged:
            return None
        return Snapshot(self.progress.session, self.progress.sequence, position, self._pipeline.correlator)

    def _stored_outage(self) -> Incident | None:
        subject, still_open = silent_cluster.subject_of(self.cluster), self._claim.store.recent(self.cluster, math.inf)
        return next((incident for incident in still_open if incident.subject == subject), None)

    def _can_catch_up_from(self, snapshot: Snapshot, earliest: int, stored: int) -> bool:
        is_earlier = snapshot.session == self.progress.session and snapshot.sequence < self.progress.sequence
        return is_earlier and earliest <= snapshot.position < stored

    def _can_start_over(self, earliest: int, stored: int) -> bool:
        """Returns whether the session can be replayed from its start.

        Other code or settings may give other incidents than the stored ones, which only a listing reconciles.
        """
        progress = self.progress
        is_near = progress.version == self._version and stored - progress.start <= _FURTHEST_BACK
        return earliest <= progress.start < stored and (progress.recording or is_near)

    def _start(self, past: Past, progress: Progress, *, continues: bool) -> Pipeline:
        counter = self._counter(progress, continues=continues)
        flags = self._settings.command_flags(progress.context, here=False)
        return Pipeline.start(self.cluster, self._settings, past, counter, kubectl_flags=flags, on_bug=log_bug)

    def _restore(self, snapshot: Snapshot) -> Pipeline:
        return Pipeline(self.cluster, snapshot.correlator, self._counter(self.progress, continues=True))

    def _counter(self, progress: Progress, *, continues: bool) -> EventCounter:
        return EventCounter(
            self._claim.store,
            self.cluster,
            is_recording=progress.recording,
            continues=continues,
            counted_until=progress.counted_until,
        )


def _decoded(stored: bytes | None, kind: type[_Stored]) -> _Stored | None:
    try:
        return msgspec.json.decode(stored or b"", type=kind)
    except msgspec.DecodeError:
        return None
