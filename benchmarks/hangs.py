"""Counts false hangs and measures real ones, with simulated logs through the real polling and correlator."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from statistics import median

from benchmarks.figure import Figure
from benchmarks.rhythms import HELD_OUT, STYLES, Job
from tests.support.objects import HOUR
from tests.support.polling import Polling, training

HEALTHY, HUNG = range(2000, 2400), range(6000, 6200)
"""Seeds. The rules were developed on those below 2,000."""
_GIVE_UP = 2 * HOUR


async def watch(job: Job, until: float) -> Polling:
    polling = Polling(*training(), logs={"train-master-0": job.log}).wait(0)
    polling.restart(after=job.watched_from - polling.now)
    return await polling.run(until - polling.now)


def alarms(polling: Polling) -> list[float]:
    return [change.incident.updated_at for change in polling.changes if change.kind in ("opened", "reopened")]


async def _measure() -> list[Figure]:
    hours, requests, false = 0.0, 0, Counter[str]()
    for job in (Job(seed, STYLES | HELD_OUT) for seed in HEALTHY):
        polling = await watch(job, job.end)
        hours += (job.end - job.watched_from) / HOUR
        requests += len(polling.requests)
        false[job.style] += len(alarms(polling))
    delays = []
    for job in (Job(seed, STYLES | HELD_OUT, hangs=True) for seed in HUNG):
        polling = await watch(job, job.end + _GIVE_UP)
        delays += [(at - job.end) / 60 for at in alarms(polling) if at > job.end][:1]
    styles = ", ".join(f"{style}: {number}" for style, number in (+false).most_common())
    note = f"{false.total()} in {hours:,.0f} h ({styles})"
    return [
        Figure("False hangs per 1,000 healthy job-hours", 1000 * false.total() / hours, most=1, note=note),
        Figure("Requests per healthy job-hour", requests / hours),
        Figure("Hangs found within 2 hours", 100 * len(delays) / len(HUNG), "%", note=f"of {len(HUNG)}"),
        Figure("Hangs found within 5 minutes", 100 * sum(delay <= 5 for delay in delays) / len(HUNG), "%"),
        Figure("Median delay of those found", median(delays), "min"),
    ]


def figures(quick: bool) -> Iterator[Figure]:
    yield from asyncio.run(_measure())
