"""Allows one `watch` for each cluster. Two would take each other's messages out of the outbox."""

import logging
import threading

from sqlalchemy import Connection

from storage.db.database import Database
from storage.errors import StorageError

log = logging.getLogger(__name__)

_CHECK_EVERY = 1.0
"""Seconds between tries while the lock has lapsed."""
_CHECK_HELD_EVERY = 15.0
"""A write finds out sooner, and every message needs one."""
_REFUSALS = 3
"""Refusals in a row that prove another holder. One does not: an ending session releases its locks one by one."""


class WatchLock:
    def __init__(self, database: Database, key: str) -> None:
        self._database = database
        self._lock = database.new_lock(key)
        self._woken = threading.Event()

    def take(self) -> None:
        if not self._database.take(self._lock):
            raise self._refusal()

    def release(self) -> None:
        self._lock.release()

    def check(self, connection: Connection) -> None:
        """Raises while the lock has lapsed. As a guard for `Database.guarded`, it stops writing, and so sending."""
        if not self._lock.is_held(connection):
            self.wake()
            raise StorageError(f"The lock on this cluster in {self._database.name} has lapsed.", transient=True)

    def wake(self) -> None:
        """Makes `keep` check the lock now. Call it after setting `keep`'s stop event."""
        self._woken.set()

    def keep(self, stop: threading.Event) -> None:
        """Takes the lock again whenever it lapses. Raises if another process was quicker."""
        refusals = 0
        while not stop.wait(_CHECK_EVERY):
            self._woken.clear()
            try:
                refusals = 0 if self._renew() else refusals + 1
                if not refusals and not stop.is_set():
                    self._woken.wait(_CHECK_HELD_EVERY)
            except StorageError as error:
                # The writers already log an outage, and less often than this loop runs.
                if not error.transient:
                    raise
            if refusals == _REFUSALS:
                raise self._refusal()

    def _renew(self) -> bool:
        with self._database.read() as connection:
            if self._lock.is_held(connection):
                return True
        if is_taken := self._database.take(self._lock):
            log.info("A lock on this cluster in %s had lapsed, and has been taken again.", self._database.name)
        return is_taken

    def _refusal(self) -> StorageError:
        return StorageError(
            f"Another firstfault watch already keeps this cluster, or one of the same name, in {self._database.name}. "
            "Stop it first, or give this one another database with --db."
        )
