"""Notices within seconds that the connection to the API server is dead.

A dead watch looks like a quiet one until its deadline, which is over a minute away. Ticks would go on meanwhile, and
resolve or open incidents on stale state. So one extra connection is kept open and probed. It fails when the watches do,
but unlike a watch it must answer at once.
"""

import asyncio

from ingest.cluster.errors import RequestError
from ingest.cluster.list_watch import WatchContext
from ingest.signals import ANY, Scope

_EVERYTHING = Scope(ANY, ANY, ANY)


async def probe_connection(context: WatchContext) -> None:
    """Probes the API server until cancelled, and breaks all watches when a probe first gets no answer."""
    sync_state, tuning = context.sync_state, context.tuning
    async with context.connection.dedicated() as connection:
        was_alive = False
        while True:
            # Only the first failure counts. From then on the list watchers find out for themselves.
            if was_alive:
                sync_state.hold(_EVERYTHING)
            try:
                await connection.get("/api", timeout=tuning.answer)
                was_alive = True
            except RequestError as error:
                if was_alive and not error.status:
                    context.connection.break_watches("the connection to the API server was lost")
                    await asyncio.sleep(tuning.settle)  # for the list watchers to hold ticks back in their turn
                was_alive = error.status != 0
            sync_state.release(_EVERYTHING)
            await asyncio.sleep(tuning.patience)
