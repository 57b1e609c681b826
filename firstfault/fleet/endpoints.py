"""Serves /healthz, /readyz and /metrics for `ingest` and `worker`."""

from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric

from firstfault.probes import listening, verdict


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

    async def healthz(_request: web.Request) -> web.Response:
        return verdict(dead())

    async def readyz(_request: web.Request) -> web.Response:
        return verdict(dead() or unready())

    async def scrape(_request: web.Request) -> web.Response:
        return web.Response(body=generate_latest(Scrape()), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    app = web.Application()
    app.add_routes([web.get("/healthz", healthz), web.get("/readyz", readyz), web.get("/metrics", scrape)])
    async with listening(app, listen) as url:
        yield url
