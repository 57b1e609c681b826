"""Serves the probes and metrics of `ingest` and `worker`."""

from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager

from prometheus_client import ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric

from firstfault.runtime.endpoints import listening, probe_app


@asynccontextmanager
async def serving(
    listen: str | int,
    *,
    dead: Callable[[], list[str]],
    unready: Callable[[], list[str]],
    metrics: Callable[[], Iterable[Metric]],
) -> AsyncIterator[str]:
    """Gives its URL. The callbacks run in the event loop. It adds `firstfault_ready` and the process's own metrics."""

    class Scrape:
        def collect(self) -> list[Metric]:
            ready = GaugeMetricFamily("firstfault_ready", "1 while /readyz succeeds.", not (dead() or unready()))
            return [ready, *metrics(), *ProcessCollector(registry=None).collect()]

    async def problems() -> list[str]:
        return dead() or unready()

    async def scrape() -> bytes:
        return generate_latest(Scrape())

    async with listening(probe_app(dead=dead, unready=problems, metrics=scrape), listen) as url:
        yield url
