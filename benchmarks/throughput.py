"""Measures watch lines per CPU-second, from bytes to stored incidents, beside two decoders that do nothing else."""

import asyncio
import gc
import random
import statistics
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeVar

import msgspec
from kubernetes.watch import Watch

from benchmarks.figure import Figure
from benchmarks.load.cluster import Change, Cluster, Shape
from benchmarks.load.pipeline import TimedWatch, check_incidents, rounds, unreported
from benchmarks.load.server import Line
from benchmarks.process import watching_simulated
from ingest.decode import wire
from storage.store import Store
from tests.support.waiting import wait_until

SHAPE = Shape(pods=15_000, lifetime=1800)
_QUICK_SHAPE = Shape(pods=3_000, lifetime=1800, trials=0)
SPAN = 1200
"""Simulated seconds, which give about 100,000 lines."""
_COUNTED = {"Pod": ("V1Pod", wire.Pod), "Event": ("CoreV1Event", wire.Event)}
"""The owners' and the nodes' lines are handled too, but not counted."""
_SLICES = 20
"""A shared machine's speed drifts, so the work is cut into these, and the decoders run between them."""
_SAMPLE = 500
_RATE = 20_000
_Item = TypeVar("_Item")


class _Rates(NamedTuple):
    """Lines per CPU-second."""

    ours: float
    client: float
    bare: float


def figures(quick: bool) -> Iterator[Figure]:
    shape, start = _QUICK_SHAPE if quick else SHAPE, time.time() - SPAN
    lines = _lines(_changes(Cluster(shape, start)))
    counted = [line for line in lines if line.kind in _COUNTED]
    pods = [len(line.data) for line in counted if line.kind == "Pod"]
    mix = f"{len(pods) / len(counted):.0%} Pods of {statistics.mean(pods) / 1000:.1f} kB"
    yield Figure("Pod and Event lines", len(counted), note=f"{mix}; {len(lines) - len(counted):,} more are not counted")
    yield from _compared("bytes to stored incidents", _beside_decoders(_in_process(shape, start), counted), 10)
    if quick:
        return
    yield from _compared("the real process, from a TLS socket", _beside_decoders(_over_tls(shape), counted), 5)


def _compared(measure: str, rates: _Rates, least: float) -> Iterator[Figure]:
    yield Figure(measure, rates.ours, "lines/s")
    client, bare = f"which decodes {rates.client:,.0f}", f"which decodes {rates.bare:,.0f}"
    yield Figure(
        "  against the kubernetes client's Watch", rates.ours / rates.client, "times", least=least, note=client
    )
    yield Figure("  against msgspec", rates.ours / rates.bare, "times", note=bare)


def _beside_decoders(slices: Iterator[float], counted: Sequence[Line]) -> _Rates:
    """Measures `slices`, which does the work and yields the CPU seconds of each part."""
    client = {kind: partial(_unmarshal, Watch(), model) for kind, (model, _) in _COUNTED.items()}
    bare = {
        kind: msgspec.json.Decoder(msgspec.defstruct("Line", [("type", str), ("object", item)])).decode
        for kind, (_, item) in _COUNTED.items()
    }
    draw = random.Random(1)
    _cost(draw.sample(counted, _SAMPLE), client)  # It imports its models as it meets them.
    ours, theirs, least = zip(
        *(
            (seconds, _cost(draw.sample(counted, _SAMPLE), client), _cost(draw.sample(counted, 10 * _SAMPLE), bare))
            for seconds in slices
        ),
        strict=True,
    )
    return _Rates(len(counted) / sum(ours), 1 / statistics.mean(theirs), 1 / statistics.mean(least))


def _unmarshal(watch: Watch, model: str, data: bytes) -> object:
    return watch.unmarshal_event(data.decode(), model)


def _cost(lines: Sequence[Line], decoders: Mapping[str, Callable[[bytes], object]]) -> float:
    """Returns the CPU seconds for one line."""
    began = time.thread_time()
    for line in lines:
        decoders[line.kind](line.data)
    return (time.thread_time() - began) / len(lines)


def _changes(cluster: Cluster) -> Iterator[Change]:
    """Yields the changes without Events' expiries, which cost little and would make Events two thirds of the lines."""
    return (change for change in cluster.run(cluster.now + SPAN) if (change.kind, change.type) != ("Event", "DELETED"))


def _lines(changes: Iterator[Change]) -> list[Line]:
    return [Line(change.version, change.kind, change.line()) for change in changes]


def _sliced(items: list[_Item]) -> list[list[_Item]]:
    return [items[len(items) * n // _SLICES : len(items) * (n + 1) // _SLICES] for n in range(_SLICES)]


def _in_process(shape: Shape, start: float) -> Iterator[float]:
    cluster = Cluster(shape, start)
    with TemporaryDirectory() as folder, Store.open(f"{folder}/firstfault.db") as store:
        pipeline = TimedWatch(store)
        asyncio.run(pipeline.list(cluster))
        for some in _sliced(list(rounds(_changes(cluster)))):
            yield asyncio.run(pipeline.follow(some))
        check_incidents(store, cluster)


def _over_tls(shape: Shape) -> Iterator[float]:
    cluster = Cluster(shape, time.time() - SPAN)
    with watching_simulated(cluster) as (server, process), Store.open(process.db) as store:
        slices = _sliced(_lines(_changes(cluster)))
        gc.freeze()  # The simulation's objects must not burden the decoders' garbage collection.
        before = process.cpu
        for some in slices:
            server.send(some, _RATE)
            process.wait_for_rest()
            if some is slices[-1]:
                wait_until(lambda: not unreported(store, cluster), "the incidents", timeout=300)
            used, before = process.cpu - before, process.cpu
            yield used
