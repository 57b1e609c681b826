"""Serves the probes and metrics of `watch`, and beside them the web page where it is enabled."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from firstfault.runtime.endpoints import address_of, listening, probe_app
from firstfault.runtime.health import Health
from firstfault.runtime.metrics import scrape
from firstfault.settings import Settings

log = logging.getLogger(__name__)


@asynccontextmanager
async def serving(health: Health, settings: Settings, listen: str | int) -> AsyncIterator[str]:
    """Gives its URL."""

    async def unready() -> list[str]:
        return health.unready()

    app = probe_app(dead=health.dead, unready=unready, metrics=partial(scrape, health))
    if settings.web.enabled:
        from firstfault.web.access import Access
        from firstfault.web.app import mount

        mount(app, health.store, settings, Access(settings.web, address_of(listen)[0]))
    async with listening(app, listen) as url:
        if settings.web.enabled:
            log.info("The web page is at %s/", url)
        yield url
