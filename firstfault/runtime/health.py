"""Whether a running `watch` is doing its job, and the figures that say so."""

import asyncio
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from firstfault.runtime.readiness import STALE, STARTING, STUCK, blindness
from ingest.cluster import Watcher
from ingest.queue import SignalQueue
from notify.delivery.service import DeliveryService
from notify.routing.targets import Targets
from storage.errors import StorageError
from storage.outbox.queueing import UNROUTED
from storage.store import Store


@dataclass
class Health:
    cluster: str
    store: Store
    watcher: Watcher
    queue: SignalQueue
    delivery: DeliveryService
    targets: Targets
    capacity: int | None = None
    """The setting `storage.capacity`, in bytes."""
    is_chatting: Callable[[], bool] | None = None
    """Whether Socket Mode is connected. None where it is not used."""
    signals: int = 0
    recorded_at: float | None = None
    """When the correlator's work was last stored, on the monotonic clock."""

    def dead(self) -> list[str]:
        """What only a restart would mend. An outage elsewhere is not among it."""
        return ["Delivery has stopped."] if time.monotonic() - self.delivery.looked_at > STUCK else []

    def unready(self) -> list[str]:
        """Why a new fault might go unnoticed."""
        if self.recorded_at is None:
            return [STARTING]
        unstored = ["Nothing has been stored for minutes."] if time.monotonic() - self.recorded_at > STALE else []
        return self.dead() + blindness(self.watcher) + unstored

    async def unwell(self) -> list[str]:
        """Why the heartbeat is to stop."""
        return self.unready() or await asyncio.to_thread(unheard, self.store, [self.cluster], self.targets)


def unheard(store: Store, clusters: Iterable[str], targets: Targets) -> list[str]:
    """Why a fault might not reach anyone."""
    now = time.time()
    try:
        backlogs = [pair for cluster in clusters for pair in store.cluster_outbox(cluster).backlog(now).items()]
    except StorageError:
        return ["The database cannot be read."]
    # Any other target that fails has the default one to stand in.
    waits = (now - backlog.since for key, backlog in backlogs if key in (UNROUTED, targets.default.key))
    return ["Messages have been waiting for ten minutes."] if max(waits, default=0) > STUCK else []
