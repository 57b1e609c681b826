"""Gives `serve`, which has no correlator, each cluster's health from the snapshot that its worker saves."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from firstfault.fleet import snapshots
from firstfault.fleet.cluster_stream import Progress
from firstfault.fleet.redis.state import RedisState
from firstfault.oncall.health import Read, reading
from firstfault.settings import Settings
from storage.coordination.leases import fed_clusters
from storage.coordination.partitions import progress_of
from storage.store import Store

_WAIT = 4
"""Seconds for a worker to save a new snapshot. After that the last one is used."""
_FRESH_FOR = 2


class SnapshotHealth:
    def __init__(self, store: Store, settings: Settings, shared: RedisState) -> None:
        self._store, self._shared, self._version = store, shared, snapshots.version_of(settings)
        self._asked_at = -math.inf
        self._lock = threading.Lock()
        """Keeps one cluster in memory at a time."""

    def clusters(self, max_age: float = _FRESH_FOR) -> list[str]:
        """Returns the live clusters, once their workers have had the time to save them anew."""
        fed = fed_clusters(self._store.database)
        live = sorted({name for name, is_recording in fed.items() if not is_recording} - self._store.retired())
        with self._lock:
            if time.monotonic() > self._asked_at + max_age:
                waiting, deadline = list(filter(self._shared.ask_for_snapshot, live)), time.monotonic() + _WAIT
                while (
                    waiting := list(filter(self._shared.is_snapshot_wanted, waiting))
                ) and time.monotonic() < deadline:
                    time.sleep(0.1)
                self._asked_at = time.monotonic()
        return live

    @contextmanager
    def lend(self, cluster: str) -> Iterator[Read]:
        stored = progress_of(self._store.database, cluster)
        with self._lock:
            packed, correlator = stored and self._shared.snapshot(cluster), None
            if stored and packed:
                snapshot = snapshots.load(packed, self._version, msgspec.json.decode(stored, type=Progress).key)
                correlator = snapshot.correlator if snapshot else None
            yield reading(correlator)
