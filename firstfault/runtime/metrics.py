"""The Prometheus metrics. No label holds a name from the cluster or from Slack, so their number stays small."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from prometheus_client import ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from firstfault.runtime.health import Health
from notify.routing.targets import Targets
from storage.db.space import measure
from storage.errors import StorageError
from storage.store import Store


@dataclass
class _Scrape:
    metrics: list[Metric]

    def collect(self) -> list[Metric]:
        return self.metrics


async def scrape(health: Health) -> bytes:
    stored = of_database(health.store, [health.cluster], health.targets, health.capacity)
    return await exposition(_of_process(health), stored)


async def exposition(at_hand: Iterable[Metric], from_database: Iterator[Metric]) -> bytes:
    """The first are read in the event loop, which owns them, and the second outside it."""
    metrics = [*at_hand, *ProcessCollector(registry=None).collect()]
    try:
        stored = await asyncio.to_thread(list, from_database)
    except StorageError:
        stored = []
    is_up = gauge("database_up", "1 if the database answered for this scrape.", bool(stored))
    return generate_latest(_Scrape([*metrics, is_up, *stored]))


def _of_process(health: Health) -> Iterator[Metric]:
    yield gauge("ready", "1 while /readyz succeeds.", not health.unready())
    yield gauge("watch_staleness_seconds", "Since the quietest watch heard anything.", health.watcher.staleness)
    yield gauge("watches_lost", "Kinds and namespaces that are out of sight.", len(health.watcher.lost))
    yield gauge("queue_depth", "Signals that wait for the correlator.", len(health.queue))
    yield CounterMetricFamily("firstfault_signals", "Signals that the correlator has read.", health.signals)
    yield from of_delivery(health.delivery.calls, health.delivery.failures, health.is_chatting and health.is_chatting())


def of_delivery(calls: Counter[str], failures: Counter[str], is_chatting: bool | None) -> Iterator[Metric]:
    yield _by_sink(CounterMetricFamily, "delivery_calls", "Posts, edits and look-ups.", dict(calls))
    yield _by_sink(CounterMetricFamily, "delivery_failures", "Those that failed.", dict(failures))
    if is_chatting is not None:
        yield gauge("slack_connected", "1 while buttons and commands can arrive.", is_chatting)


def of_database(store: Store, clusters: Iterable[str], targets: Targets, capacity: int | None) -> Iterator[Metric]:
    now = oldest = time.time()
    rows, still_open = Counter({targets.default.group: 0}), Counter[tuple[str, str]]()
    for cluster in clusters:
        still_open.update(store.open_counts(cluster))
        for key, backlog in store.cluster_outbox(cluster).backlog(now).items():
            target, oldest = targets.get(key), min(oldest, backlog.since)
            rows[target.group if target else "unrouted"] += backlog.rows
    yield _by_sink(GaugeMetricFamily, "outbox_rows", "Changes that wait to be delivered.", rows)
    yield gauge("outbox_age_seconds", "How long the oldest of them has waited.", now - oldest)
    incidents = GaugeMetricFamily("firstfault_open_incidents", "Top-level ones.", labels=["cause", "severity"])
    for labels, count in sorted(still_open.items()):
        incidents.add_metric(labels, count)
    yield incidents
    room = measure(store.database, capacity)
    yield gauge("database_size_bytes", "What the database takes on disk.", room.size)
    yield gauge("database_used_bytes", "Its size, less the space inside it that new rows will use.", room.used)
    if room.free is not None:
        yield gauge("database_free_bytes", "How much more it can take.", room.free)


def gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"firstfault_{name}", meaning, float(value))


def _by_sink(
    family: type[CounterMetricFamily | GaugeMetricFamily], name: str, meaning: str, values: Mapping[str, int]
) -> Metric:
    metric = family(f"firstfault_{name}", meaning, labels=["sink"])
    for sink, value in sorted(values.items()):
        metric.add_metric([sink], value)
    return metric
