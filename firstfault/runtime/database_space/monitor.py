"""Opens an incident while the database is running out of space. It deletes nothing.

A database has one such incident, however many clusters and processes share it. It is filed under one cluster, and only
the process that delivers that cluster's messages changes it.
"""

import logging
import math
import threading
import time
from collections.abc import Callable, Sequence

from correlate.incident import Change, Incident
from correlate.own import incidents
from firstfault.runtime.database_space import advice
from firstfault.settings import Settings
from notify.log_throttle import ThrottledLog
from storage.coordination.leases import fed_clusters
from storage.db import reserve
from storage.db.space import DatabaseSpace, measure
from storage.errors import StorageError
from storage.store import Store

log = logging.getLogger(__name__)

WARNING, CRITICAL, RECOVERED = 0.2, 0.05, 0.25
"""Free shares: below the first two it has that severity, and from the third it resolves."""
_EVERY = 10
_EVERY_WITH_ROOM, _ROOM = 60, 4 << 30
"""With this many bytes free, or an unknown number, it is checked less often."""
_REFRESH = 300
"""Seconds between updates of an open incident's figures and commands."""
_ABANDONED = 600
"""Seconds after which a cluster that is not watched is taken to have nobody to deliver its messages."""


class SpaceMonitor:
    def __init__(self, store: Store, settings: Settings, clusters: Callable[[], Sequence[str]]) -> None:
        """`clusters` returns the clusters whose messages this process delivers."""
        self._store, self._settings, self._clusters = store, settings, clusters
        self._started = self._recovered_since = math.inf
        self._is_calm = False

    def run(self, stop: threading.Event) -> None:
        throttled_log = ThrottledLog(log)
        if self._store.database.is_postgres and self._settings.storage.capacity is None:
            log.info("PostgreSQL does not tell its free space. Set storage.capacity to be warned before it is full.")
        while not stop.is_set():
            pause = min(_EVERY, max(1, self._settings.timing.recovery / 2))
            try:
                self.check(time.time())
                pause = _EVERY_WITH_ROOM if self._is_calm else pause
            except StorageError as error:
                throttled_log.log(logging.WARNING, f"The database's room cannot be checked or reported. {error}")
            stop.wait(pause)

    def check(self, now: float) -> None:
        database, clusters = self._store.database, self._clusters()
        self._started = min(self._started, now)
        space = measure(database, self._settings.storage.capacity_bytes)
        if database.path is not None:
            reserve.adjust(database.path)
        self._is_calm = False
        if not clusters:
            return
        self._recovered_since = min(self._recovered_since, now) if space.free_share >= RECOVERED else math.inf
        last = self._store.latest(incidents.DATABASE)
        has_room = space.free is None or (space.free >= _ROOM and space.free_share >= RECOVERED)
        self._is_calm = has_room and (last is None or last.state == "resolved")
        if change := self._change(space, last, clusters, now):
            self._store.commit_if_latest(change, last)

    def _change(
        self, space: DatabaseSpace, last: Incident | None, clusters: Sequence[str], now: float
    ) -> Change | None:
        timing = self._settings.timing
        if last is None or last.state == "resolved":
            if space.free_share >= WARNING:
                return None
            if last is not None and last.cluster in clusters and now - last.updated_at < timing.reopen:
                return self._failing(last.cluster, space, last, now)
            return self._failing(clusters[0], space, None, now)
        if last.cluster not in clusters:
            note = f"{last.cluster} is no longer watched, so the database is checked for {clusters[0]}."
            return incidents.resolved(last, note, now, "superseded") if self._is_abandoned(last.cluster, now) else None
        if space.free is None:
            return incidents.resolved(
                last, "storage.capacity is no longer set, so its room is not known.", now, "expired"
            )
        if space.free_share >= RECOVERED:
            has_held = now - self._recovered_since >= timing.recovery
            return incidents.resolved(last, advice.summary(space), now) if has_held else None
        if (space.free_share < CRITICAL and last.severity != "critical") or now - last.updated_at >= _REFRESH:
            return self._failing(last.cluster, space, last, now)
        return None

    def _failing(self, cluster: str, space: DatabaseSpace, known: Incident | None, now: float) -> Change:
        return incidents.failing(
            cluster,
            incidents.DATABASE,
            known,
            pattern="volume",
            cause="database-full",
            severity="critical" if space.free_share < CRITICAL else "warning",
            summary=advice.summary(space),
            commands=advice.commands(self._store.database, space, self._settings, now),
            since=now,
            now=now,
        )

    def _is_abandoned(self, cluster: str, now: float) -> bool:
        """Returns whether nobody delivers for the cluster. After a general outage, its process gets time to return."""
        if fed_clusters(self._store.database).get(cluster) is False:
            return False  # A `serve` delivers for it, also while it is silent.
        return now - max(self._started, self._store.watched_until(cluster) or 0) > _ABANDONED
