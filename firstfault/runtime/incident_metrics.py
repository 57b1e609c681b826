"""Reads the metrics about what is broken and what it costs, with a bounded number of series for each cluster."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from threading import Lock
from time import time
from typing import get_args

from cachetools import TTLCache, cached

from correlate.incident import SEVERITIES
from firstfault.runtime.metrics import Metric, by_label
from storage.attempts import cost
from storage.store import Store

MOST_NAMESPACES = 50
_OTHER, _CLUSTER = "(other)", "(cluster)"
_DAY = 86_400
_Values = dict[tuple[str, ...], float]


class IncidentMetrics:
    def __init__(self, store: Store) -> None:
        self._store = store
        # This is the one query whose cost grows with the failures, so scrapes within a minute share its answer.
        self._lost = cached(TTLCache(10_000, ttl=60), lock=Lock())(self._read_lost)

    def of(self, clusters: Collection[str]) -> Iterator[Metric]:
        by_cause = Counter[tuple[str, ...]]()
        by_namespace: _Values = {}
        lost: _Values = {}
        for cluster in clusters:
            by_cause.update(self._store.open_counts(cluster))
            by_namespace |= _bounded(cluster, self._store.open_counts(cluster, by="namespace"), SEVERITIES)
            lost |= self._lost(cluster)
        nodes = {cluster: len(cost.unreliable_nodes(self._store.database, cluster)) for cluster in clusters}
        yield Metric("gauge", "open_incidents", "Top-level ones.", by_cause, ("cause", "severity"))
        where = ("cluster", "namespace")
        yield Metric("gauge", "namespace_open_incidents", "The same, by namespace.", by_namespace, (*where, "severity"))
        yield Metric("gauge", "lost_gpu_hours", "Lost in the last 24 hours.", lost, (*where, "reason"))
        yield by_label("cluster", "gauge", "unreliable_nodes", "Nodes that kill jobs or keep failing.", nodes)

    def _read_lost(self, cluster: str) -> _Values:
        hours = cost.lost_by_namespace(self._store.database, cluster, since=time() - _DAY)
        return _bounded(cluster, hours, get_args(cost.Sort))


def _bounded(cluster: str, values: Mapping[tuple[str, str], float], kinds: Collection[str]) -> _Values:
    """Labels values by namespace and kind, and sums up all but the largest namespaces as one.

    That one is always there for each of `kinds`, so that a quiet cluster's sum is 0 and not missing.
    """
    totals: dict[str, float] = defaultdict(float)
    for (namespace, _), value in values.items():
        totals[namespace] += value
    named = set(sorted(totals, key=lambda namespace: (-totals[namespace], namespace))[:MOST_NAMESPACES])
    series: _Values = defaultdict(float, {(cluster, _OTHER, kind): 0 for kind in kinds})
    for (namespace, kind), value in values.items():
        series[cluster, (namespace or _CLUSTER) if namespace in named else _OTHER, kind] += value
    return series
