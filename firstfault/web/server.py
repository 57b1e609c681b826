"""The `serve` process: the pages, with probes of their own."""

import asyncio
import logging
import signal

from aiohttp import web

from firstfault import logs
from firstfault.probes import address_of, listening, verdict
from firstfault.settings import Settings
from firstfault.web.access import Access
from firstfault.web.app import mount
from storage.errors import StorageError
from storage.store import Store

log = logging.getLogger(__name__)

_PORT = 8080


def serve(settings: Settings) -> None:
    """Runs until SIGTERM or SIGINT."""
    if settings.log_format == "json":
        logs.as_json()
    listen = _PORT if settings.listen is None else settings.listen
    access = Access(settings.web, address_of(listen)[0])
    with Store.open(settings.db, create=False) as store:
        asyncio.run(_run(application(store, settings, access), listen))
    log.info("Stopped.")


def application(store: Store, settings: Settings, access: Access) -> web.Application:
    async def healthz(_request: web.Request) -> web.Response:
        return verdict([])

    async def readyz(_request: web.Request) -> web.Response:
        try:
            await asyncio.to_thread(store.clusters)
        except StorageError:
            return verdict(["The database cannot be read."])
        return verdict([])

    app = web.Application()
    app.add_routes([web.get("/healthz", healthz), web.get("/readyz", readyz)])
    mount(app, store, settings, access)
    return app


async def _run(app: web.Application, listen: str | int) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with listening(app, listen) as url:
        log.info("The web page is at %s/", url)
        await stop.wait()
