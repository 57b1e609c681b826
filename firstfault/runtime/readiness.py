"""What `watch` and `ingest` alike must have before they count as ready, and how long they may go without it."""

from ingest.cluster import Watcher
from ingest.signals import ANY

STARTING = "The cluster is not listed yet."
STALE = 180
"""A healthy watch on a quiet cluster hears nothing for up to a minute."""
STUCK = 600
"""Seconds for which a loop may stand still before only a restart is likely to help."""


def blindness(watcher: Watcher) -> list[str]:
    """One kind that is known to be out of sight, such as by a broken conversion webhook, does not count."""
    if any(scope.kind in ("Pod", ANY) for scope in watcher.lost):
        return ["Pods cannot be watched."]
    if watcher.staleness > STALE and not watcher.lost:
        return ["Nothing has been heard from the API server for minutes."]
    return []
