"""The Prometheus metrics. No label holds a name from the cluster or from Slack, so their number stays small."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from prometheus_client import ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from firstfault.health import Health
from storage.errors import StorageError


@dataclass
class _Scrape:
    metrics: list[Metric]

    def collect(self) -> list[Metric]:
        return self.metrics


async def scrape(health: Health) -> bytes:
    """The watcher is read in its own event loop, and the database outside it."""
    metrics = [*_of_process(health), *ProcessCollector(registry=None).collect()]
    try:
        stored = await asyncio.to_thread(list, _of_database(health))
    except StorageError:
        stored = []
    is_up = _gauge("database_up", "1 if the database answered for this scrape.", bool(stored))
    return generate_latest(_Scrape([*metrics, is_up, *stored]))


def _of_process(health: Health) -> Iterator[Metric]:
    yield _gauge("ready", "1 while /readyz succeeds.", not health.unready())
    yield _gauge("watch_staleness_seconds", "Since the quietest watch heard anything.", health.watcher.staleness)
    yield _gauge("watches_lost", "Kinds and namespaces that are out of sight.", len(health.watcher.lost))
    yield _gauge("queue_depth", "Signals that wait for the correlator.", len(health.queue))
    yield CounterMetricFamily("firstfault_signals", "Signals that the correlator has read.", health.signals)
    yield _by_sink(CounterMetricFamily, "delivery_calls", "Posts, edits and look-ups.", dict(health.office.calls))
    yield _by_sink(CounterMetricFamily, "delivery_failures", "Those that failed.", dict(health.office.failures))
    if health.is_chatting is not None:
        yield _gauge("slack_connected", "1 while buttons and commands can arrive.", health.is_chatting())


def _of_database(health: Health) -> Iterator[Metric]:
    now, rows = time.time(), Counter({health.targets.default.group: 0})
    backlogs = health.store.intray(health.cluster).backlog(now)
    for key, backlog in backlogs.items():
        target = health.targets.get(key)
        rows[target.group if target else "unrouted"] += backlog.rows
    yield _by_sink(GaugeMetricFamily, "outbox_rows", "Changes that wait to be delivered.", rows)
    oldest = min((backlog.since for backlog in backlogs.values()), default=now)
    yield _gauge("outbox_age_seconds", "How long the oldest of them has waited.", max(0.0, now - oldest))
    incidents = GaugeMetricFamily("firstfault_open_incidents", "Top-level ones.", labels=["cause", "severity"])
    for labels, count in sorted(health.store.open_counts(health.cluster).items()):
        incidents.add_metric(labels, count)
    yield incidents


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"firstfault_{name}", meaning, float(value))


def _by_sink(
    family: type[CounterMetricFamily | GaugeMetricFamily], name: str, meaning: str, values: Mapping[str, int]
) -> Metric:
    metric = family(f"firstfault_{name}", meaning, labels=["sink"])
    for sink, value in sorted(values.items()):
        metric.add_metric([sink], value)
    return metric
