"""The `serve` process: the pages, with probes of their own, and in a fleet, delivery."""

import asyncio
import logging
import signal
from contextlib import nullcontext
from typing import TYPE_CHECKING

from aiohttp import web

from firstfault import logs
from firstfault.probes import address_of, listening, verdict
from firstfault.settings import Settings
from firstfault.web.access import Access
from firstfault.web.app import mount
from storage.errors import StorageError
from storage.store import Store

if TYPE_CHECKING:
    from firstfault.fleet.serving import Serving

log = logging.getLogger(__name__)

_PORT = 8080


def serve(settings: Settings) -> None:
    """Runs until SIGTERM or SIGINT."""
    if settings.log_format == "json":
        logs.as_json()
    listen = _PORT if settings.listen is None else settings.listen
    access = Access(settings.web, address_of(listen)[0])
    is_fleet = settings.redis.url is not None
    # In a fleet it may be the first to start.
    with Store.open(settings.db, create=is_fleet) as store:
        fleet = None
        if is_fleet:
            from firstfault.fleet.serving import Serving

            fleet = Serving(store, settings)
        asyncio.run(_run(application(store, settings, access, fleet), listen, fleet))
    log.info("Stopped.")


def application(store: Store, settings: Settings, access: Access, fleet: "Serving | None" = None) -> web.Application:
    async def healthz(_request: web.Request) -> web.Response:
        return verdict(fleet.delivery.dead() if fleet else [])

    async def readyz(_request: web.Request) -> web.Response:
        try:
            await asyncio.to_thread(store.clusters)
        except StorageError:
            return verdict(["The database cannot be read."])
        return verdict([])

    app = web.Application()
    app.add_routes([web.get("/healthz", healthz), web.get("/readyz", readyz)])
    if fleet is not None:
        app.add_routes([web.get("/metrics", fleet.metrics)])
    mount(app, store, settings, access)
    return app


async def _run(app: web.Application, listen: str | int, fleet: "Serving | None") -> None:
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with listening(app, listen) as url, fleet.running(stop) if fleet else nullcontext():
        log.info("The web page is at %s/", url)
        await stop.wait()
