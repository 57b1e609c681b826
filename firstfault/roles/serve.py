"""Runs `firstfault serve`: the web page and its probes, and in a fleet also delivery."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from firstfault.oncall.health import HealthSource
from firstfault.runtime.probes import DATABASE_UNREADABLE, Mount, Probes, address_of, serving
from firstfault.runtime.supervisor import run_until_signal
from firstfault.settings import Settings
from firstfault.web.access import Access
from firstfault.web.app import mount
from firstfault.web.workloads.files import FileHealth
from storage.errors import StorageError
from storage.store import Store

_PORT = 8080


def serve(settings: Settings, files: Sequence[Path] = (), *, has_db: bool = True) -> None:
    """Runs until SIGTERM or SIGINT. With `files` it delivers nothing, and opens no database but one that is named."""
    listen = _PORT if settings.listen is None else settings.listen
    access = Access(settings.web, address_of(listen)[0])
    is_fleet, is_scratch = settings.redis.url is not None and not files, bool(files) and not has_db
    with ExitStack() as stack:
        url = stack.enter_context(TemporaryDirectory(prefix="firstfault-")) + "/serve.db" if is_scratch else settings.db
        # In a fleet, `serve` may be the first role to start.
        store = stack.enter_context(Store.open(url, create=is_fleet or is_scratch))
        probes = page_probes(store)
        health: HealthSource | None = FileHealth(files, settings, store, fill=is_scratch) if files else None
        work: Callable[[], Awaitable[object]] = asyncio.Event().wait
        if is_fleet:
            from firstfault.fleet.delivery import FleetDelivery

            fleet = FleetDelivery(store, settings)
            probes = Probes(fleet.liveness_problems, probes.readiness, fleet.metrics, fleet.database_metrics)
            work, health = fleet.run, fleet.health
        pages = partial(mount, store=store, settings=settings, access=access, health=health)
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
