"""Whether a running `watch` is doing its job, and the figures that say so."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from ingest.cluster import Watcher
from ingest.queue import SignalQueue
from ingest.signals import ANY
from notify.delivery.office import Office
from notify.routing.targets import Targets
from storage.errors import StorageError
from storage.queueing import UNROUTED
from storage.store import Store

_STALE = 180
"""A healthy watch on a quiet cluster hears nothing for up to a minute."""
_STUCK = 600


@dataclass
class Health:
    cluster: str
    store: Store
    watcher: Watcher
    queue: SignalQueue
    office: Office
    targets: Targets
    is_chatting: Callable[[], bool] | None = None
    """Whether Socket Mode is connected. None where it is not used."""
    signals: int = 0
    recorded_at: float | None = None
    """When the correlator's work was last stored, on the monotonic clock."""

    def dead(self) -> list[str]:
        """What only a restart would mend. An outage elsewhere is not among it."""
        return ["Delivery has stopped."] if time.monotonic() - self.office.looked_at > _STUCK else []

    def unready(self) -> list[str]:
        """Why a new fault might go unnoticed."""
        if self.recorded_at is None:
            return ["The cluster is not listed yet."]
        # One kind that is known to be out of sight, such as by a broken conversion webhook, is no reason.
        lost = self.watcher.lost
        problems = {
            "Nothing has been heard from the API server for minutes.": self.watcher.staleness > _STALE and not lost,
            "Pods cannot be watched.": any(scope.kind in ("Pod", ANY) for scope in lost),
            "Nothing has been stored for minutes.": time.monotonic() - self.recorded_at > _STALE,
        }
        return self.dead() + [problem for problem, is_there in problems.items() if is_there]

    def unheard(self) -> list[str]:
        """Why a fault might not reach anyone. It reads the database."""
        now = time.time()
        try:
            backlogs = self.store.intray(self.cluster).backlog(now)
        except StorageError:
            return ["The database cannot be read."]
        # Any other target that fails has the default one to stand in.
        waits = (now - backlogs[key].since for key in (UNROUTED, self.targets.default.key) if key in backlogs)
        return ["Messages have been waiting for ten minutes."] if max(waits, default=0) > _STUCK else []
