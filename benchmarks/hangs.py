"""Counts false hangs and measures real ones, with simulated logs through the real polling and correlator."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from statistics import median

from benchmarks.figure import Figure
from benchmarks.rhythms import HELD_OUT, STYLES, Job
from tests.support.objects import HOUR
from tests.support.polling import Polling, training

HEALTHY, HUNG_EARLY, HUNG_LATE = range(10_000, 11_000), range(6000, 6200), range(7000, 7100)
"""Seeds. The rules were developed on those below 2,000."""
_GIVE_UP = 2 * HOUR


async def watch(job: Job, until: float) -> Polling:
    polling = Polling(*training(), logs={"train-master-0": job.log}).wait(0)
    polling.restart(after=job.watched_from - polling.now)
    return await polling.run(until - polling.now)


def alarms(polling: Polling) -> list[float]:
    return [change.incident.updated_at for change in polling.changes if change.kind in ("opened", "reopened")]


async def _false_hangs(seeds: range) -> list[Figure]:
    hours, requests, false = 0.0, 0, Counter[str]()
    for job in (Job(seed, STYLES | HELD_OUT) for seed in seeds):
        polling = await watch(job, job.end)
        hours += (job.end - job.watched_from) / HOUR
        requests += len(polling.requests)
        false[job.style] += len(alarms(polling))
    styles = ", ".join(f"{style}: {number}" for style, number in (+false).most_common())
    note = f"{false.total()} in {hours:,.0f} h ({styles})"
    return [
        Figure("False hangs per 1,000 healthy job-hours", 1000 * false.total() / hours, most=1, note=note),
        Figure("Requests per healthy job-hour", requests / hours),
    ]


async def _hangs(seeds: range, hours: tuple[float, float]) -> list[Figure]:
    delays = []
    for job in (Job(seed, STYLES | HELD_OUT, hours) for seed in seeds):
        polling = await watch(job, job.end + _GIVE_UP)
        delays += [(at - job.end) / 60 for at in alarms(polling) if at > job.end][:1]
    name = f"Hangs after {hours[0]} to {hours[1]} hours"
    return [
        Figure(f"{name}, found within 2 hours", 100 * len(delays) / len(seeds), "%", note=f"of {len(seeds)}"),
        Figure(f"{name}, found within 5 minutes", 100 * sum(delay <= 5 for delay in delays) / len(seeds), "%"),
        Figure(f"{name}, median delay of those found", median(delays), "min"),
    ]


def figures(quick: bool) -> Iterator[Figure]:
    if quick:  # A few hundred hours cannot show a rate of one in a thousand.
        return
    yield from asyncio.run(_false_hangs(HEALTHY))
    yield from asyncio.run(_hangs(HUNG_EARLY, (0.1, 4)))
    yield from asyncio.run(_hangs(HUNG_LATE, (12, 16)))
