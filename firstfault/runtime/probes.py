"""Serves /healthz, /readyz and /metrics for every role, and the web page beside them.

A process that does not listen imports neither the web server nor the Prometheus client.
"""

import asyncio
import logging
import os
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple

from firstfault.errors import UsageError
from firstfault.runtime.metrics import Metric, exposition, gauge
from storage.errors import StorageError

if TYPE_CHECKING:
    from aiohttp import web

log = logging.getLogger(__name__)

STUCK = 600
"""Seconds for which a loop may stand still before only a restart is likely to help."""
DATABASE_UNREADABLE = "The database cannot be read."

Mount = Callable[["web.Application"], None]


class Probes(NamedTuple):
    """Tells the server how to check a role. A check returns what is wrong, as sentences."""

    liveness: Callable[[], list[str]]
    """Finds what only a restart would mend. It must never wait for another server."""
    readiness: Callable[[], list[str] | Awaitable[list[str]]]
    metrics: Callable[[], Iterable[Metric]] | None = None
    """Runs in the event loop. Without it there is no /metrics."""
    database_metrics: Callable[[], Iterator[Metric]] | None = None
    """A generator that is read in a thread, and may raise `StorageError`."""


def address_of(listen: str | int) -> tuple[str, int]:
    """Parses `[HOST:]PORT`. A port alone means loopback."""
    found = re.fullmatch(r"(?:(?:\[([0-9a-fA-F:]+)\]|([\w.-]*)):)?([0-9]{1,5})", str(listen))
    if found is None or int(found[3]) > 65535:
        raise UsageError(f"--listen {listen!r} is not an address. Give one like 9464, 0.0.0.0:9464 or [::]:9464.")
    return found[1] or found[2] or "127.0.0.1", int(found[3])


@asynccontextmanager
async def serving(listen: str | int | None, probes: Probes, mount_pages: Mount | None = None) -> AsyncIterator[None]:
    """Listens for as long as the block runs, and logs where. Does nothing without an address."""
    if listen is None:
        yield
        return
    from aiohttp import web

    runner = web.AppRunner(application(probes, mount_pages), access_log=None, shutdown_timeout=2)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, *address_of(listen)).start()
        except OSError as error:
            why = os.strerror(error.errno) if error.errno and error.errno > 0 else "it is no address of this machine"
            raise UsageError(f"Cannot listen on {listen}: {why}. Give another address with --listen.") from None
        host, port = runner.addresses[0][:2]
        url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
        if mount_pages is not None:
            log.info("The web page is at %s/", url)
        if probes.metrics is not None:
            log.info("/healthz, /readyz and /metrics are at %s.", url)
        yield
    finally:
        await runner.cleanup()


def application(probes: Probes, mount_pages: Mount | None = None) -> "web.Application":
    from aiohttp import web
    from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

    async def check(request: web.Request) -> web.Response:
        found = probes.liveness() if request.path == "/healthz" else probes.readiness()
        problems = found if isinstance(found, list) else await found
        return web.Response(text="\n".join(problems or ["ok"]) + "\n", status=503 if problems else 200)

    async def scrape(_request: web.Request) -> web.Response:
        return web.Response(body=exposition(await _collect(probes)), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    app = web.Application()
    app.add_routes([web.get("/healthz", check), web.get("/readyz", check)])
    if probes.metrics is not None:
        app.add_routes([web.get("/metrics", scrape)])
    if mount_pages is not None:
        mount_pages(app)
    return app


async def _collect(probes: Probes) -> list[Metric]:
    metrics = list(probes.metrics() if probes.metrics else ())
    if probes.database_metrics is not None:
        stored: list[Metric] = []
        with suppress(StorageError):
            stored = await asyncio.to_thread(list, probes.database_metrics())
        metrics += [gauge("database_up", "1 if the database answered for this scrape.", bool(stored)), *stored]
    return metrics
