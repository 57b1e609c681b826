"""Prunes the history: every hour in `watch` and `serve`, or at once for `prune`."""

import logging
import threading
import time
from collections.abc import Iterable

from correlate import text
from firstfault.errors import UsageError
from firstfault.oncall.times import seconds
from firstfault.settings import Settings
from storage import clusters
from storage.db import engines, reserve
from storage.errors import StorageError
from storage.incidents.retention import count, prune, sum_attempts
from storage.store import Store

log = logging.getLogger(__name__)

_EVERY = 3600
_PAUSE = 0.15
"""Seconds between transactions. SQLite's other writers look for the lock only every tenth of a second."""


def keep_pruning(store: Store, cluster: str, settings: Settings, stop: threading.Event) -> None:
    """Sums up old attempts every hour, and with a `retention`, deletes the history that is older than that."""
    while not stop.is_set():
        try:
            # By the cluster's own time, so that an old recording keeps its attempts.
            latest = min(time.time(), store.watched_until(cluster) or 0.0)
            _paced(sum_attempts(store.database, cluster, latest - settings.storage.attempts_seconds), stop)
            kept = settings.retention
            if kept and (deleted := _prune(store, cluster, seconds(kept, "retention"), stop)):
                log.info("Deleted %s resolved more than %s ago.", text.count(deleted, "incident"), kept)
        except StorageError as error:
            log.warning("The history cannot be pruned for now. %s", error)
        stop.wait(_EVERY)


def prune_now(settings: Settings, age: str, cluster: str | None, *, dry_run: bool = False) -> None:
    if (kept := seconds(age, "AGE")) < settings.least_retention:
        raise UsageError(f"firstfault needs the last {settings.least_retention / 86400:g} days. Give a greater AGE.")
    if (path := engines.file_of(engines.parse(settings.db))) and reserve.is_short(path) and not dry_run:
        reserve.release(path)  # On a full disk, SQLite cannot even open it.
    with Store.open(settings.db, create=False) as store:
        chosen = store.clusters() if cluster is None else [clusters.named(store.database, cluster).name]
        if dry_run:
            old = sum(count(store.database, name, time.time() - kept) for name in chosen)
            print(f"Would delete up to {text.count(old, 'incident')}.")
            return
        deleted = sum(_prune(store, name, kept, threading.Event()) for name in chosen)
        print(f"Deleted {text.count(deleted, 'incident')}.")
        store.database.reclaim()


def _prune(store: Store, cluster: str, kept: float, stop: threading.Event) -> int:
    return _paced(prune(store.database, cluster, time.time() - kept), stop)


def _paced(transactions: Iterable[int], stop: threading.Event) -> int:
    """Runs the transactions with a pause after each, and adds up what they deleted."""
    total = 0
    for deleted in transactions:
        total += deleted
        if stop.wait(_PAUSE):
            break
    return total
