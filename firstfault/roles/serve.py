"""The `serve` process: the pages, with probes of their own, and in a fleet, delivery."""

import asyncio
import logging
import signal
from contextlib import nullcontext
from typing import TYPE_CHECKING

from aiohttp import web

from firstfault.runtime import logs
from firstfault.runtime.endpoints import address_of, listening, probe_app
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
    logs.set_format(settings.log_format, settings.zone)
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
    def dead() -> list[str]:
        return fleet.delivery.dead() if fleet else []

    async def unready() -> list[str]:
        try:
            await asyncio.to_thread(store.clusters)
        except StorageError:
            return ["The database cannot be read."]
        return []

    app = probe_app(dead=dead, unready=unready, metrics=fleet.metrics if fleet else None)
    mount(app, store, settings, access)
    return app


async def _run(app: web.Application, listen: str | int, fleet: "Serving | None") -> None:
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with listening(app, listen) as url, fleet.running(stop) if fleet else nullcontext():
        log.info("The web page is at %s/", url)
        await stop.wait()
