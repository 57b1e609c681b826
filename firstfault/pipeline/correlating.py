"""What `watch` and `worker` share: how a correlator is started, and how its commits wait for the database."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from msgspec import Struct

from correlate.correlator import Correlator
from correlate.incident import Incident
from correlate.own import incidents
from firstfault.settings import Settings
from ingest.signals import Ref
from storage.errors import StorageError
from storage.store import Store

log = logging.getLogger(__name__)

_LONGEST_RETRY = 15
_Result = TypeVar("_Result")


class Past(Struct, frozen=True):
    """What a new correlator is told of the time before it."""

    known: list[Incident]
    watched_until: float | None


def stored_past(settings: Settings, store: Store, cluster: str) -> Past:
    timing, watched_until = settings.timing, store.watched_until(cluster)
    recent = store.recent(cluster, (watched_until or time.time()) - max(timing.final, timing.reopen))
    return Past([incident for incident in recent if not incidents.is_own(incident.subject)], watched_until)


def correlator_from(past: Past, settings: Settings, cluster: str, kubectl_flags: Sequence[str]) -> Correlator:
    return Correlator(
        cluster,
        catalog=settings.catalog,
        timing=settings.timing,
        rules=settings.rules,
        kubectl_flags=kubectl_flags,
        known=past.known,
        watched_until=past.watched_until,
        on_bug=BugLog(),
    )


class BugLog:
    """One odd object must not end the watch over all the others, since a restart would only meet it again."""

    def __init__(self) -> None:
        self._quiet_until = 0.0

    def __call__(self, ref: Ref, error: Exception) -> None:
        if time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + 60
            log.error("A bug in firstfault keeps %s from being judged. Please report it.", ref, exc_info=error)


def retry_storage(work: Callable[[], _Result], stop: threading.Event) -> _Result:
    """Waits out a database that is locked, full, read-only or out of reach. Once `stop` is set, its error is raised."""
    delay = 0.5
    while True:
        try:
            return work()
        except StorageError as error:
            if not error.transient or stop.is_set():
                raise
            log.error("%s Trying again in %g s.", error, delay)
            if stop.wait(delay):
                raise
        delay = min(2 * delay, _LONGEST_RETRY)
