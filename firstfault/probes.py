"""Serves /healthz, /readyz and /metrics, and beside them the web page where it is enabled."""

import logging
import os
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from firstfault.errors import UsageError
from firstfault.health import Health
from firstfault.metrics import scrape
from firstfault.settings import Settings

log = logging.getLogger(__name__)


def address_of(listen: str | int) -> tuple[str, int]:
    """A port alone means loopback."""
    found = re.fullmatch(r"(?:(?:\[([0-9a-fA-F:]+)\]|([\w.-]*)):)?([0-9]{1,5})", str(listen))
    if found is None or int(found[3]) > 65535:
        raise UsageError(f"--listen {listen!r} is not an address. Give one like 9464, 0.0.0.0:9464 or [::]:9464.")
    return found[1] or found[2] or "127.0.0.1", int(found[3])


@asynccontextmanager
async def serving(health: Health, settings: Settings, listen: str | int) -> AsyncIterator[str]:
    """Gives its URL."""

    async def healthz(_request: web.Request) -> web.Response:
        return verdict(health.dead())

    async def readyz(_request: web.Request) -> web.Response:
        return verdict(health.unready())

    async def metrics(_request: web.Request) -> web.Response:
        return web.Response(body=await scrape(health), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    app = web.Application()
    app.add_routes([web.get("/healthz", healthz), web.get("/readyz", readyz), web.get("/metrics", metrics)])
    if settings.web.enabled:
        from firstfault.web.access import Access
        from firstfault.web.app import mount

        mount(app, health.store, settings, Access(settings.web, address_of(listen)[0]))
    async with listening(app, listen) as url:
        if settings.web.enabled:
            log.info("The web page is at %s/", url)
        yield url


@asynccontextmanager
async def listening(app: web.Application, listen: str | int) -> AsyncIterator[str]:
    """Gives its URL."""
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=2)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, *address_of(listen)).start()
        except OSError as error:
            why = os.strerror(error.errno) if error.errno and error.errno > 0 else "it is no address of this machine"
            raise UsageError(f"Cannot listen on {listen}: {why}. Give another address with --listen.") from None
        host, port = runner.addresses[0][:2]
        yield f"http://{f'[{host}]' if ':' in host else host}:{port}"
    finally:
        await runner.cleanup()


def verdict(problems: list[str]) -> web.Response:
    return web.Response(text="\n".join(problems or ["ok"]) + "\n", status=503 if problems else 200)
