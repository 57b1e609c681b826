"""What every process that listens shares: its address, and the routes /healthz, /readyz and /metrics."""

import os
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from firstfault.errors import UsageError


def address_of(listen: str | int) -> tuple[str, int]:
    """A port alone means loopback."""
    found = re.fullmatch(r"(?:(?:\[([0-9a-fA-F:]+)\]|([\w.-]*)):)?([0-9]{1,5})", str(listen))
    if found is None or int(found[3]) > 65535:
        raise UsageError(f"--listen {listen!r} is not an address. Give one like 9464, 0.0.0.0:9464 or [::]:9464.")
    return found[1] or found[2] or "127.0.0.1", int(found[3])


def probe_app(
    *,
    dead: Callable[[], list[str]],
    unready: Callable[[], Awaitable[list[str]]],
    metrics: Callable[[], Awaitable[bytes]] | None,
) -> web.Application:
    """`dead` and `unready` give what is wrong, as sentences. `dead` must never wait for another server."""

    async def healthz(_request: web.Request) -> web.Response:
        return _verdict(dead())

    async def readyz(_request: web.Request) -> web.Response:
        return _verdict(await unready())

    app = web.Application()
    app.add_routes([web.get("/healthz", healthz), web.get("/readyz", readyz)])
    if metrics is not None:

        async def scrape(_request: web.Request) -> web.Response:
            return web.Response(body=await metrics(), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

        app.add_routes([web.get("/metrics", scrape)])
    return app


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


def _verdict(problems: list[str]) -> web.Response:
    return web.Response(text="\n".join(problems or ["ok"]) + "\n", status=503 if problems else 200)
