"""Runs `firstfault serve`: the web page and its probes, and in a fleet also delivery."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from firstfault.runtime.probes import DATABASE_UNREADABLE, Mount, Probes, address_of, serving
from firstfault.runtime.supervisor import run_until_signal
from firstfault.settings import Settings
from firstfault.web.access import Access
from firstfault.web.app import mount
from storage.errors import StorageError
from storage.store import Store

_PORT = 8080


def serve(settings: Settings) -> None:
    """Runs until SIGTERM or SIGINT."""
    listen = _PORT if settings.listen is None else settings.listen
    access = Access(settings.web, address_of(listen)[0])
    is_fleet = settings.redis.url is not None
    # In a fleet, `serve` may be the first role to start.
    with Store.open(settings.db, create=is_fleet) as store:
        pages, probes = partial(mount, store=store, settings=settings, access=access), page_probes(store)
        work: Callable[[], Awaitable[object]] = asyncio.Event().wait
        if is_fleet:
            from firstfault.fleet.delivery import FleetDelivery

            fleet = FleetDelivery(store, settings)
            probes = Probes(fleet.liveness_problems, probes.readiness, fleet.metrics, fleet.database_metrics)
            work = fleet.run
        run_until_signal(_run(listen, probes, pages, work))


def page_probes(store: Store) -> Probes:
    """Returns the probes of a process that only shows pages: it is ready while the database can be read."""

    async def readiness_problems() -> list[str]:
        try:
            await asyncio.to_thread(store.clusters)
        except StorageError:
            return [DATABASE_UNREADABLE]
        return []

    return Probes(liveness=list, readiness=readiness_problems)


async def _run(listen: str | int, probes: Probes, pages: Mount, work: Callable[[], Awaitable[object]]) -> None:
    async with serving(listen, probes, pages):
        await work()
