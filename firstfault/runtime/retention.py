"""Prunes the history: every hour in `watch` and `serve`, or at once for `prune`."""

import logging
import threading
import time

from correlate import text
from firstfault.errors import UsageError
from firstfault.oncall.times import seconds
from firstfault.settings import Settings
from storage.db import engines, reserve
from storage.errors import NotFound, StorageError
from storage.incidents.retention import count, prune
from storage.store import Store

log = logging.getLogger(__name__)

_EVERY = 3600
_PAUSE = 0.15
"""Seconds between transactions. SQLite's other writers look for the lock only every tenth of a second."""


def keep_pruning(store: Store, cluster: str, retention: str, stop: threading.Event) -> None:
    while not stop.is_set():
        try:
            if deleted := _prune(store, cluster, seconds(retention, "retention"), stop):
                log.info("Deleted %s resolved more than %s ago.", text.count(deleted, "incident"), retention)
        except StorageError as error:
            log.warning("The history cannot be pruned for now. %s", error)
        stop.wait(_EVERY)


def prune_now(settings: Settings, age: str, cluster: str | None, *, dry_run: bool = False) -> None:
    if (kept := seconds(age, "AGE")) < settings.least_retention:
        raise UsageError(f"firstfault needs the last {settings.least_retention / 86400:g} days. Give a greater AGE.")
    if (path := engines.file_of(engines.parse(settings.db))) and reserve.is_short(path) and not dry_run:
        reserve.release(path)  # On a full disk, SQLite cannot even open it.
    with Store.open(settings.db, create=False) as store:
        known = store.clusters()
        if cluster is not None and cluster not in known:
            raise NotFound(f"{store.name} has no cluster {cluster!r}. It has: {', '.join(known) or 'none'}.")
        chosen = [cluster] if cluster else known
        if dry_run:
            old = sum(count(store.database, name, time.time() - kept) for name in chosen)
            print(f"Would delete up to {text.count(old, 'incident')}.")
            return
        deleted = sum(_prune(store, name, kept, threading.Event()) for name in chosen)
        print(f"Deleted {text.count(deleted, 'incident')}.")
        store.database.reclaim()


def _prune(store: Store, cluster: str, kept: float, stop: threading.Event) -> int:
    total = 0
    for deleted in prune(store.database, cluster, time.time() - kept):
        total += deleted
        if stop.wait(_PAUSE):
            break
    return total
