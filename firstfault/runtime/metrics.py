"""Describes metrics as plain values, and writes them in Prometheus's format.

No label holds the name of a workload, a node or a channel, so the number of series stays small.
"""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple


class Metric(NamedTuple):
    type: Literal["gauge", "counter"]
    name: str
    """Without the prefix `firstfault_`."""
    help: str
    values: Mapping[tuple[str, ...], float]
    """By the values of the labels."""
    labels: tuple[str, ...] = ()


def gauge(name: str, help: str, value: float) -> Metric:
    return Metric("gauge", name, help, {(): value})


def counter(name: str, help: str, value: float) -> Metric:
    return Metric("counter", name, help, {(): value})


def by_label(
    label: str, type: Literal["gauge", "counter"], name: str, help: str, values: Mapping[str, float]
) -> Metric:
    return Metric(type, name, help, {(key,): value for key, value in dict(values).items()}, (label,))


def ready(problems: list[str]) -> Metric:
    return gauge("ready", "1 while /readyz succeeds.", not problems)


def exposition(metrics: Iterable[Metric]) -> bytes:
    """Returns the body of /metrics, which also has the process's own CPU, memory and files."""
    from prometheus_client import CollectorRegistry, ProcessCollector, core, generate_latest

    class Scrape:
        def collect(self) -> Iterable[core.Metric]:
            for metric in metrics:
                kind = core.GaugeMetricFamily if metric.type == "gauge" else core.CounterMetricFamily
                family = kind(f"firstfault_{metric.name}", metric.help, labels=metric.labels)
                for labels, value in sorted(metric.values.items()):
                    family.add_metric(labels, float(value))
                yield family

    registry = CollectorRegistry()
    registry.register(Scrape())
    ProcessCollector(registry=registry)
    return generate_latest(registry)
