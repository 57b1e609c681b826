"""Watch lines per CPU-second, from bytes to stored incidents, beside two decoders that do nothing else."""

import asyncio
import gc
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from tempfile import TemporaryDirectory

import msgspec
from kubernetes.watch import Watch

from benchmarks.figure import Figure
from benchmarks.load.cluster import Change, Cluster, Shape
from benchmarks.load.pipeline import Pipeline, check_incidents, rounds, unreported
from benchmarks.load.server import Line
from benchmarks.process import watching_simulated
from ingest import wire
from storage.store import Store
from tests.support.waiting import wait_until

SHAPE = Shape(pods=15_000, lifetime=1800)
SPAN = 1200
"""Simulated seconds, which give about 100,000 lines."""
_COUNTED = {"Pod": ("V1Pod", wire.Pod), "Event": ("CoreV1Event", wire.Event)}
"""The owners' and the nodes' lines are handled too, but not counted."""
_SAMPLE = 3000
_RATE = 20_000
_TRIES = 3


def figures() -> Iterator[Figure]:
    start = time.time() - SPAN
    lines = _lines(_changes(Cluster(SHAPE, start)))
    counted = [line for line in lines if line.kind in _COUNTED]
    pods = [len(line.data) for line in counted if line.kind == "Pod"]
    mix = f"{len(pods) / len(counted):.0%} Pods of {statistics.mean(pods) / 1000:.1f} kB"
    yield Figure("Pod and Event lines", len(counted), note=f"{mix}; {len(lines) - len(counted):,} more are not counted")

    # Each try has its own baseline, because a shared machine's speed drifts.
    sample = counted[:: len(counted) // _SAMPLE]
    tries = [(_client(sample), _bare(counted), len(counted) / _in_process(start)) for _ in range(_TRIES)]
    client, bare, ours = sorted(tries, key=lambda each: each[2] / each[0])[_TRIES // 2]
    yield Figure("the kubernetes client's Watch, decoding alone", client, "lines/s")
    yield Figure("msgspec, decoding alone", bare, "lines/s")
    yield Figure("bytes to stored incidents", ours, "lines/s", note=f"{ours / bare:.2f} of msgspec")
    yield Figure("  against Watch", ours / client, "times", least=8)

    before, ours = _client(sample), len(counted) / _over_tls()
    client = statistics.mean((before, _client(sample)))
    yield Figure("the real process, from a TLS socket", ours, "lines/s", note=f"{ours / bare:.2f} of msgspec")
    yield Figure("  against Watch", ours / client, "times", least=5)


def _changes(cluster: Cluster) -> Iterator[Change]:
    """An Event's expiry is left out. It costs next to nothing, and Events would be two thirds of the lines."""
    return (each for each in cluster.run(cluster.now + SPAN) if (each.kind, each.type) != ("Event", "DELETED"))


def _lines(changes: Iterator[Change]) -> list[Line]:
    return [Line(each.version, each.kind, each.line()) for each in changes]


def _rate(lines: Sequence[Line], decoders: dict[str, Callable[[bytes], object]]) -> float:
    gc.freeze()  # The simulation's objects must not burden anyone's garbage collection.
    began = time.process_time()
    for line in lines:
        decoders[line.kind](line.data)
    return len(lines) / (time.process_time() - began)


def _client(lines: Sequence[Line]) -> float:
    def decoder(model: str) -> Callable[[bytes], object]:
        unmarshal = Watch().unmarshal_event
        return lambda data: unmarshal(data.decode(), model)

    return _rate(lines, {kind: decoder(model) for kind, (model, _) in _COUNTED.items()})


def _bare(lines: Sequence[Line]) -> float:
    structs = {
        kind: msgspec.defstruct("Line", [("type", str), ("object", item)]) for kind, (_, item) in _COUNTED.items()
    }
    return _rate(lines, {kind: msgspec.json.Decoder(struct).decode for kind, struct in structs.items()})


def _in_process(start: float) -> float:
    cluster = Cluster(SHAPE, start)
    with TemporaryDirectory() as folder, Store.open(f"{folder}/firstfault.db") as store:
        pipeline = Pipeline(store)
        asyncio.run(pipeline.list(cluster))
        seconds = asyncio.run(pipeline.follow(list(rounds(_changes(cluster)))))
        check_incidents(store, cluster)
    return seconds


def _over_tls() -> float:
    cluster = Cluster(SHAPE, time.time() - SPAN)
    with watching_simulated(cluster) as (server, process), Store.open(process.db) as store:
        lines = _lines(_changes(cluster))
        before = process.cpu
        server.send(lines, _RATE)
        process.wait_for_rest()
        wait_until(lambda: not unreported(store, cluster), "the incidents", timeout=300)
        return process.cpu - before
