"""Holds a cluster's watcher and its queue, and reports how they are doing. `watch` and `ingest` share it."""

import logging
from collections.abc import Iterator, Sequence

from firstfault.runtime.metrics import Metric, gauge
from firstfault.settings import Settings
from ingest.cluster.connection import Connection
from ingest.cluster.watcher import Watcher
from ingest.progress.prometheus.poller import MetricsPoller
from ingest.queue import SignalQueue
from ingest.signals import ANY, Seen, Signal, Tick

log = logging.getLogger(__name__)

STARTING = "The cluster is not listed yet."
LISTING = {"progress": "Listing the cluster"}
"""For the log record with which the first listing begins."""
STALE = 180
"""A healthy watch on a quiet cluster hears nothing for up to a minute."""


class ClusterWatch:
    def __init__(self, connection: Connection, settings: Settings) -> None:
        self.queue = SignalQueue()
        self.metrics_poller = None
        if settings.prometheus.url:
            self.metrics_poller = MetricsPoller(
                settings.prometheus, self.queue, settings.namespaces, settings.timing.idle
            )
        pollers = [self.metrics_poller] if self.metrics_poller else []
        self.watcher = Watcher(
            connection,
            self.queue,
            settings.catalog,
            namespaces=settings.namespaces,
            logs=settings.logs,
            pollers=pollers,
        )
        self.is_listed = False
        self._empty_namespaces = set(settings.namespaces)

    def note_listing(self, signals: Sequence[Signal], what_follows: str) -> None:
        """Logs the end of the first listing, and warns of empty namespaces: a mistyped one is listed as empty."""
        if self.is_listed:
            return
        self._empty_namespaces -= {signal.obj.ref.namespace for signal in signals if type(signal) is Seen}
        if any(type(signal) is Tick for signal in signals):
            self.is_listed = True
            for name in sorted(self._empty_namespaces):
                remedy = "Check its name; it is watched all the same."
                log.warning("No workload was found in the namespace %s. %s", name, remedy)
            log.info("The cluster is listed. %s", what_follows, extra={"progress": ""})

    def problems(self) -> list[str]:
        """Returns why the watcher might miss a fault. A lost kind other than Pod does not count."""
        if any(scope.kind in ("Pod", ANY) for scope in self.watcher.lost):
            return ["Pods cannot be watched."]
        if self.watcher.staleness > STALE and not self.watcher.lost:
            return ["Nothing has been heard from the API server for minutes."]
        return []


def describe_scope(cluster: str, settings: Settings) -> str:
    return f"{cluster} in {', '.join(settings.namespaces)}" if settings.namespaces else cluster


def watch_metrics(watch: ClusterWatch | None, consumer: str) -> Iterator[Metric]:
    """Yields zeros for a standby, which has no watch."""
    staleness, lost, depth = (
        (watch.watcher.staleness, len(watch.watcher.lost), len(watch.queue)) if watch else (0, 0, 0)
    )
    yield gauge("watch_staleness_seconds", "Since the quietest watch heard anything.", staleness)
    yield gauge("watches_lost", "Kinds and namespaces that are out of sight.", lost)
    if watch and watch.metrics_poller:
        yield gauge("prometheus_queries_failing", "Queries whose last try failed.", len(watch.metrics_poller.errors))
    yield gauge("queue_depth", f"Signals that wait for {consumer}.", depth)
