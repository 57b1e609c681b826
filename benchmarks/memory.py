"""Measures the real process's peak memory, through a listing, churn, and a second listing after 410."""

import time
from collections.abc import Iterator

from benchmarks.figure import Figure
from benchmarks.load.cluster import Cluster, Shape
from benchmarks.load.server import Line
from benchmarks.process import watching_simulated
from tests.support.waiting import wait_until

_SPAN = 900


def figures(quick: bool) -> Iterator[Figure]:
    if quick:
        yield _peak(Shape(pods=500, trials=0), 160)
        return
    yield _peak(Shape(pods=5_000, trials=0), 160)
    yield _peak(Shape(pods=5_000), 160)
    yield _peak(Shape(pods=150_000, lifetime=4 * 3600), 400)


def _peak(shape: Shape, most: int) -> Figure:
    cluster = Cluster(shape, time.time() - _SPAN)
    events, began = len(cluster.live["Event"]), time.monotonic()
    with watching_simulated(cluster) as (server, process):
        listed = f"with {events:,} Events; listed and judged in {time.monotonic() - began:.0f} s"
        server.send(
            (Line(change.version, change.kind, change.line()) for change in cluster.run(cluster.now + _SPAN)), 3000
        )
        process.wait_for_rest()
        server.compact()
        wait_until(lambda: not server.unlisted, "the second listing", timeout=900)
        process.wait_for_rest()
        measure = f"peak RSS, {shape.pods:,} pods, {shape.nodes:,} nodes, {shape.trials:,} Trials"
        return Figure(measure, process.peak_megabytes, "MB", most=most, note=listed)
