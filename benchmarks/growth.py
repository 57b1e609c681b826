"""Measures how CPU grows with the number of pods, and memory with time."""

import asyncio
import gc
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from tempfile import TemporaryDirectory

from benchmarks.commands import apart
from benchmarks.figure import Figure
from benchmarks.load.cluster import Cluster, Shape
from benchmarks.load.pipeline import TimedWatch, check_incidents, rounds
from storage.store import Store

_START = 1_798_000_000
_DAY = 86400


def figures(quick: bool) -> Iterator[Figure]:
    alone, sizes = Shape(trials=0, lifetime=900, one_workload=True), (100, 1_000, 10_000)
    yield from _tenfold("pods", Shape(trials=0), (500, 5_000) if quick else (5_000, 50_000), 600)
    if quick:
        return
    yield from _tenfold("pods of one healthy workload", replace(alone, failing=0), sizes, 1500)
    yield from _tenfold("pods of one crashing workload", replace(alone, failing=1), sizes, 1500)
    days = apart(_week, Shape(pods=1_000, lifetime=2 * 3600))
    note = "thousands of blocks by day: " + ", ".join(f"{blocks / 1000:.0f}" for blocks in days)
    yield Figure("memory in use, day 7 against day 2", days[6] / days[1], "times", most=1.05, note=note)


def _tenfold(what: str, shape: Shape, sizes: Sequence[int], span: float) -> Iterator[Figure]:
    costs = ((pods, apart(_cost, replace(shape, pods=pods), span)) for pods in sizes)
    for (few, less), (many, more) in pairwise(costs):
        note = f"{less:.2f} s for {few:,}, {more:.2f} s for {many:,}"
        yield Figure(f"CPU for ten times the {what}", more / less, "times", most=12, note=note)


def _cost(shape: Shape, span: float) -> float:
    cluster = Cluster(shape, _START)
    with TemporaryDirectory() as folder, Store.open(f"{folder}/firstfault.db") as store:
        pipeline = TimedWatch(store)
        seconds = asyncio.run(pipeline.list(cluster))
        seconds += asyncio.run(pipeline.follow(list(rounds(cluster.run(_START + span)))))
        check_incidents(store, cluster)
    return seconds


def _week(shape: Shape) -> list[int]:
    """Counts Python's live allocations at the end of each day, the simulation's included."""
    cluster, blocks = Cluster(shape, _START), []
    with TemporaryDirectory() as folder, Store.open(f"{folder}/firstfault.db") as store:
        pipeline = TimedWatch(store)
        asyncio.run(pipeline.list(cluster))
        for _ in range(7):
            asyncio.run(pipeline.follow(rounds(cluster.run(cluster.now + _DAY), every=10)))
            check_incidents(store, cluster)
            gc.collect()
            blocks.append(sys.getallocatedblocks())
    return blocks
