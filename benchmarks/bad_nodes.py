"""Measures how well nodes that kill jobs are found, on simulated months that go through the real correlator.

Every node has 8 GPUs and is always busy with training jobs of 1 to 8 nodes. A quarter of the jobs fail by their own
fault, often in ways that hardware could cause too. Good nodes fail now and then as well, and some are the only node of
one team's broken job. A node counts as found if it gets a `node-unreliable` incident within the month.
"""

import heapq
import random
from collections.abc import Iterator
from functools import cache
from itertools import count
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from benchmarks.figure import Figure
from correlate.correlator import Correlator
from ingest.kinds import BUILT_IN
from ingest.signals import Gone, Listed, Pod, Ref, Scope, Seen, Signal, Tick, Workload
from tests.support import objects
from tests.support.simulation import decode

_HOUR, _DAY, _DAYS = 3600, 86400, 30
_SEEDS = {64: range(200, 220), 1000: range(200, 201)}
"""The rules were developed on seeds below 200."""
_BAD, _MILD, _PINNED = 0.03, 0.015, 0.015
"""Shares of the nodes."""
_GOOD_DAYS, _BAD_DAYS, _MILD_DAYS = 150, (1, 3), (3, 7)
"""The mean running time between two jobs that a node kills."""
_TEAMS = {f"team-{number}": rate for number, rate in enumerate([0.1, 0.15, 0.2, 0.3, 0.35, 0.4] * 2)}
"""How often each team's jobs fail by their own fault."""
_SIZES = {1: 70, 2: 15, 4: 10, 8: 5}
_LAUNCH = "RuntimeError: CUDA error: unspecified launch failure"
_ACCESS = "RuntimeError: CUDA error: an illegal memory access was encountered"
_PEER = "RuntimeError: Watchdog caught collective operation timeout"
_OWN_ERRORS = {
    (1, "KeyError: 'labels'"): 30,
    (1, "FileNotFoundError: [Errno 2] No such file or directory: '/data/shard-7'"): 20,
    (1, "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB"): 20,
    (1, "RuntimeError: CUDA error: device-side assert triggered"): 5,
    (1, "ValueError: loss is nan"): 5,
    (1, _ACCESS): 6,
    (139, ""): 5,
    (1, ""): 8,
    (1, _LAUNCH): 1,
}
_HARDWARE_ERRORS = {
    (1, _LAUNCH): 30,
    (1, "RuntimeError: CUDA error: uncorrectable ECC error encountered"): 15,
    (1, "RuntimeError: NCCL error: NET/IB : Got completion from peer with error 12"): 15,
    (1, _ACCESS): 15,
    (1, "ValueError: loss is nan"): 5,
    (139, ""): 10,
    (1, ""): 10,
}

Error = tuple[int, str]
_Choice = TypeVar("_Choice")


class Result(NamedTuple):
    bad: set[str]
    mild: set[str]
    found: dict[str, float]
    """With the day on which each was found."""


def figures(quick: bool) -> Iterator[Figure]:
    if quick:
        return
    for size, seeds in _SEEDS.items():
        yield from summary(size, [month(size, seed) for seed in seeds])


def summary(size: int, months: list[Result]) -> Iterator[Figure]:
    def share(measure: str, hits: int, of: int, least: float | None = None) -> Figure:
        return Figure(f"{size:,} nodes: {measure}", 100 * hits / max(of, 1), "%", least=least, note=f"{hits} of {of}")

    bad = [one.found[name] for one in months for name in one.bad if name in one.found]
    mild = sum(len(one.mild & one.found.keys()) for one in months)
    yield share("precision", len(bad) + mild, sum(len(one.found) for one in months), 95)
    yield share("recall, a job killed every 1 to 3 days", len(bad), sum(len(one.bad) for one in months), 90)
    yield share("recall, every 3 to 7 days", mild, sum(len(one.mild) for one in months))
    yield Figure(f"{size:,} nodes: median time to find one", sorted(bad)[len(bad) // 2] if bad else 0, "days")


def month(size: int, seed: int) -> Result:
    cluster, correlator, found = _Cluster(size, random.Random(seed)), Correlator("prod"), dict[str, float]()
    for signals in cluster.signals():
        for change in correlator.feed(signals):
            if change.incident.cause == "node-unreliable":
                found.setdefault(change.incident.subject.name, (change.incident.updated_at - cluster.start) / _DAY)
    return Result(cluster.bad, cluster.mild, found)


class _Cluster:
    def __init__(self, size: int, chance: random.Random) -> None:
        self._chance, self._numbers = chance, count()
        self.start = objects.START + chance.randrange(7 * _DAY)
        self._free = [f"gpu-{number}" for number in range(size)]
        odd = iter(chance.sample(self._free, size))
        bad, mild, pinned = ([next(odd) for _ in range(round(size * share))] for share in (_BAD, _MILD, _PINNED))
        self.bad, self.mild, self._pinned = set(bad), set(mild), set(pinned)
        self._days = {name: chance.uniform(*_BAD_DAYS) for name in bad}
        self._days |= {name: chance.uniform(*_MILD_DAYS) for name in mild}
        self._future: list[tuple[float, int, list[Signal], list[str]]] = []
        self._next_size = 1

    def signals(self) -> Iterator[list[Signal]]:
        now = self.start
        yield [decode(objects.node(name, gpus=8), now) for name in self._free]
        yield [Listed(now, Scope(kind.group, kind.kind)) for kind in BUILT_IN]
        while now < self.start + _DAYS * _DAY:
            while len(self._free) >= self._next_size:
                yield self._submit(now)
            yield [Tick(now)]
            now, _, signals, freed = heapq.heappop(self._future)
            self._free += freed
            yield [Tick(now), *signals]

    def _submit(self, now: float) -> list[Signal]:
        """Starts a job on the nodes that have been free longest, and plans its end."""
        chance, number = self._chance, next(self._numbers)
        nodes, self._free = self._free[: self._next_size], self._free[self._next_size :]
        self._next_size = _pick(chance, _SIZES)
        team, length = chance.choice(list(_TEAMS)), min(chance.lognormvariate(2.2, 0.8), 72) * _HOUR
        failure: tuple[Error, int | None] | None = None
        if len(nodes) == 1 and nodes[0] in self._pinned and chance.random() < 0.5:
            team, length, failure = "team-0", chance.uniform(600, 4 * _HOUR), ((1, _LAUNCH), 0)
        elif chance.random() < _TEAMS[team]:
            length = chance.choice([chance.uniform(30, 600), chance.uniform(30, length + 30)])
            failure = _pick(chance, _OWN_ERRORS), chance.choice([None, 0, chance.randrange(len(nodes))])
        for rank, node in enumerate(nodes):
            if (lasts := 1 + chance.expovariate(1 / (self._days.get(node, _GOOD_DAYS) * _DAY))) < length:
                length, failure = lasts, (_pick(chance, _HARDWARE_ERRORS), rank)
        ref = Ref("kubeflow.org", "PyTorchJob", team, f"model{chance.randrange(20)}-{number}")
        job = replace(_job(), ref=ref, uid=ref.name, created=now, started=now)
        end = last = now + length
        for rank, node in enumerate(nodes):
            error, at = (0, ""), end
            if failure:  # The other ranks all have the same error, or else they time out or just exit.
                is_first = failure[1] in (None, rank)
                error = failure[0] if is_first else chance.choice([(1, _PEER), (1, "")])
                at += chance.uniform(0, 1) if is_first else chance.uniform(2, 45)
            last = max(last, at)
            self._plan(at, [Seen(at, _pod(job, rank, node, now, at, error))])
        self._plan(last, [Seen(last, replace(job, state="failed" if failure else "succeeded", ended=last))], nodes)
        pods = [_pod(job, rank, node, now) for rank, node in enumerate(nodes)]
        self._plan(last + 600, [Gone(last + 600, obj.ref, obj.uid) for obj in (job, *pods)])
        return [Seen(now, obj) for obj in (job, *pods)]

    def _plan(self, at: float, signals: list[Signal], freed: list[str] | None = None) -> None:
        heapq.heappush(self._future, (at, next(self._numbers), signals, freed or []))


def _pick(chance: random.Random, weights: dict[_Choice, int]) -> _Choice:
    return chance.choices(list(weights), list(weights.values()))[0]


@cache
def _job() -> Workload:
    job: Workload = decode(objects.with_conditions(objects.obj("PyTorchJob", "job"), objects.condition("Running"))).obj
    return job


@cache
def _template(team: str, error: Error | None) -> Pod:
    state = objects.finished(error[0], objects.START, message=error[1]) if error else objects.running()
    options = {"image": f"registry.example/{team}:1", "requests": {"nvidia.com/gpu": "8"}}
    pod: Pod = decode(objects.pod("pod", state, spec={"restartPolicy": "Never"}, **options)).obj
    return pod


def _pod(job: Workload, rank: int, node: str, start: float, end: float = 0, error: Error | None = None) -> Pod:
    pod, name = _template(job.ref.namespace, error), f"{job.ref.name}-worker-{rank}"
    (main,) = pod.containers
    if main.exit:
        main = replace(main, exit=replace(main.exit, started=start, finished=end))
    else:
        main = replace(main, running_since=start)
    labels = {"training.kubeflow.org/replica-type": "worker", "training.kubeflow.org/replica-index": str(rank)}
    ref = Ref("", "Pod", job.ref.namespace, name)
    return replace(pod, ref=ref, uid=name, owner=job.ref, created=start, node=node, labels=labels, containers=(main,))
