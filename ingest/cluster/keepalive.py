"""Notices within seconds that the way to the API server has gone silent.

A dead watch looks like a quiet one until its deadline, which is over a minute away. Ticks would go on meanwhile, and
resolve or open incidents on what is no longer true. So one connection is kept only to be asked. It fails with the
watches, and unlike them it owes an answer at once.
"""

import asyncio

from ingest.cluster.errors import RequestError
from ingest.cluster.list_watch import Shared
from ingest.signals import ANY, Scope

_EVERYTHING = Scope(ANY, ANY, ANY)


async def probe_connection(shared: Shared) -> None:
    """Runs until cancelled."""
    sight, tuning = shared.sight, shared.tuning
    async with shared.connection.apart() as connection:
        was_alive = False
        while True:
            # Only the first failure counts. From then on the followers find out for themselves.
            if was_alive:
                sight.hold(_EVERYTHING)
            try:
                await connection.get("/api", timeout=tuning.answer)
                was_alive = True
            except RequestError as error:
                if was_alive and not error.status:
                    shared.connection.break_watches("the connection to the API server was lost")
                    await asyncio.sleep(tuning.settle)  # for the followers to hold ticks back in their turn
                was_alive = error.status != 0
            sight.release(_EVERYTHING)
            await asyncio.sleep(tuning.patience)
