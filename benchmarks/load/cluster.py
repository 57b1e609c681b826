"""Simulates what controllers, the scheduler and kubelets write, in a time of its own. A seed fixes every byte."""

import heapq
import random
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Literal, NamedTuple

import msgspec

from benchmarks.load import manifests
from benchmarks.load.manifests import Json, Life, Template, Thing

Process = Iterator[float]
"""Yields the seconds that it sleeps."""
Fault = Literal["crash", "image", "room", "memory"]

_EVENT_LIFE = 3600
_NODE_REPORTS_EVERY = 300


@dataclass(frozen=True, kw_only=True)
class Shape:
    pods: int = 5_000
    trials: int = 24_000
    """Finished, and left in place."""
    lifetime: float = 3600
    """The average seconds that a workload lives before another takes its place."""
    failing: float = 0.02
    one_workload: bool = False
    """All the pods belong to one Deployment, which starts at the beginning, and not before."""
    seed: int = 1

    @property
    def nodes(self) -> int:
        return max(3, self.pods // 30)


class Change(NamedTuple):
    at: float
    kind: str
    type: str
    version: int
    thing: Thing
    render: Callable[[], Json]

    def object(self) -> Json:
        found = self.render()
        found["metadata"]["resourceVersion"] = str(self.version)
        return found

    def line(self) -> bytes:
        return msgspec.json.encode({"type": self.type, "object": self.object()}) + b"\n"


class Cluster:
    def __init__(self, shape: Shape, start: float) -> None:
        """Starts with workloads of all ages, as if the cluster had been running before `start`."""
        self.shape, self.now, self.version = shape, start - shape.lifetime * 1.5, 0
        self.live: dict[str, dict[str, Change]] = defaultdict(dict)
        """By kind and uid."""
        self.broken: dict[Thing, tuple[float, float]] = {}
        """The live workloads that were given a fault, each with its beginning and its end."""
        self.ever_broken: set[str] = set()
        self._start, self._draw, self._serial = start, random.Random(shape.seed), count()
        self._sleepers: list[tuple[float, int, Process]] = []
        self._changes: deque[Change] = deque()
        self._populate()
        deque(self.run(start), maxlen=0)

    def run(self, until: float) -> Iterator[Change]:
        while self._sleepers and self._sleepers[0][0] <= until:
            self.now, _, process = heapq.heappop(self._sleepers)
            if (pause := next(process, None)) is not None:
                self._spawn(process, pause)
            while self._changes:
                yield self._changes.popleft()
        self.now = until

    def listing(self, kind: str) -> list[Change]:
        """Returns the kind's objects in the API server's order."""
        return sorted(self.live.get(kind, {}).values(), key=lambda change: (change.thing.namespace, change.thing.name))

    def _populate(self) -> None:
        shape, draw = self.shape, self._draw
        for number in range(shape.nodes):
            self._spawn(self._node(f"node-{number}"))
        template = Template("training-container", "registry.example/ml/sweep:1", "4Gi", 0, False)
        self._sweeps = [self._thing("Experiment", f"team-{number}", f"sweep-{number}") for number in range(8)]
        for sweep in self._sweeps:
            self._put(sweep, manifests.run, template, "Running", self.now)
        for number in range(shape.trials):
            self._put(self._part("Trial", self._sweeps[number % 8]), manifests.run, template, "Succeeded", self.now)
        if shape.one_workload:
            self._spawn(self._place(self._server, shape.pods), self._start - self.now + 1)
            return
        left = shape.pods
        while left:
            # By pods: a half are servers, a quarter distributed jobs, and the rest Jobs and Trials.
            life, size = draw.choices(
                [
                    (self._server, draw.randint(1, 7)),
                    (self._training, draw.randint(2, 14)),
                    (self._job, 1),
                    (self._trial, 1),
                ],
                [31, 8, 41, 20],
            )[0]
            self._spawn(self._place(life, min(size, left)), (self._start - self.now) * draw.uniform(0.3, 1))
            left -= min(size, left)

    def _spawn(self, process: Process, after: float = 0) -> None:
        heapq.heappush(self._sleepers, (self.now + after, next(self._serial), process))

    def _thing(self, kind: str, namespace: str, name: str, owner: Thing | None = None) -> Thing:
        digits = f"{self._draw.getrandbits(128):032x}"
        uid = f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"
        return Thing(kind, namespace, name, uid, self.now, owner)

    def _part(self, kind: str, owner: Thing) -> Thing:
        return self._thing(kind, owner.namespace, f"{owner.name}-{self._draw.getrandbits(36):09x}", owner)

    def _workload(self, kind: str, word: str) -> Thing:
        return self._thing(kind, f"team-{self._draw.randrange(40)}", f"{word}-{next(self._serial):x}")

    def _put(self, thing: Thing, render: Callable[..., Json], *state: object) -> None:
        self.version += 1
        live = self.live[thing.kind]
        type = "MODIFIED" if thing.uid in live else "ADDED"
        live[thing.uid] = Change(self.now, thing.kind, type, self.version, thing, partial(render, thing, *state))
        self._changes.append(live[thing.uid])

    def _delete(self, thing: Thing) -> None:
        self.version += 1
        last = self.live[thing.kind].pop(thing.uid)
        self._changes.append(last._replace(at=self.now, type="DELETED", version=self.version))
        self.broken.pop(thing, None)

    def _tell(self, about: Thing, reason: str, message: str, *, warning: bool = False) -> Callable[[], None]:
        """Writes an Event, and returns a function that repeats it."""
        thing, times = self._thing("Event", about.namespace, f"{about.name}.{next(self._serial):016x}", about), count(1)

        def again() -> None:
            if thing.uid not in self.live["Event"]:
                self._spawn(self._expire(thing), _EVENT_LIFE)
            self._put(thing, manifests.event, reason, message, warning, next(times), self.now)

        again()
        return again

    def _expire(self, event: Thing) -> Process:
        self._delete(event)
        yield from ()

    def _node(self, name: str) -> Process:
        thing = self._thing("Node", "", name)
        self._put(thing, manifests.node, self.now)
        yield self._draw.uniform(0, _NODE_REPORTS_EVERY)
        while True:
            self._put(thing, manifests.node, self.now)
            yield _NODE_REPORTS_EVERY

    def _place(self, life: Callable[[int, float, bool], Process], size: int) -> Process:
        """Runs one workload after another."""
        while True:
            ends = self.now + self.shape.lifetime * (1 if self.shape.one_workload else self._draw.uniform(0.5, 1.5))
            yield from life(size, ends, self._draw.random() < self.shape.failing)

    def _template(self, container: str, fault: Fault | None, *, gpus: int = 0, restarts: bool = False) -> Template:
        image = f"registry.example/ml/app-{self._draw.randrange(200)}:v{self._draw.randrange(20)}"
        memory = "2Ti" if fault == "room" else f"{2 ** self._draw.randrange(4)}Gi"
        return Template(container, image + "-typo" * (fault == "image"), memory, gpus, restarts)

    def _fault(self, top: Thing, ends: float, *among: Fault) -> Fault:
        self.broken[top] = (self.now, ends)
        self.ever_broken.add(top.name)
        return self._draw.choice(among)

    def _server(self, size: int, ends: float, fails: bool) -> Process:
        top = self._workload("Deployment", "api")
        fault = self._fault(top, ends, "crash", "crash", "image", "room") if fails else None
        fault = "crash" if fault and self.shape.one_workload else fault
        template, replicas = self._template("server", fault, restarts=True), self._part("ReplicaSet", top)
        for owner in (top, replicas):
            self._put(owner, manifests.server, template, size, 0)
        for number in range(size):
            # A controller creates twenty pods a second.
            self._spawn(self._pod(replicas, "", template, fault, ends + number / 20), number / 20)
        yield 45 + size / 20
        for owner in (top, replicas) * (not fault):
            self._put(owner, manifests.server, template, size, size)
        yield ends - self.now
        self._delete(top)
        self._delete(replicas)
        yield size / 20

    def _training(self, size: int, ends: float, fails: bool) -> Process:
        top = self._workload("PyTorchJob", "train")
        fault = self._fault(top, ends, "memory", "image", "room") if fails else None
        template = self._template("pytorch", fault, gpus=1)
        for rank in range(size):
            self._spawn(self._pod(top, f"{top.name}-worker-{rank}", template, fault, ends), rank / 20)
        yield from self._finish([top], template, fault, ends)

    def _job(self, _size: int, ends: float, fails: bool) -> Process:
        top = self._workload("Job", "etl")
        fault = self._fault(top, ends, "memory", "image") if fails else None
        template = self._template("main", fault)
        self._spawn(self._pod(top, "", template, fault, ends))
        yield from self._finish([top], template, fault, ends)

    def _trial(self, _size: int, ends: float, _fails: bool) -> Process:
        trial = self._part("Trial", self._draw.choice(self._sweeps))
        job, template = self._thing("Job", trial.namespace, trial.name, trial), self._template("training", None)
        self._spawn(self._pod(job, "", template, None, ends))
        yield from self._finish([trial, job], template, None, ends)

    def _finish(self, owners: list[Thing], template: Template, fault: Fault | None, ends: float) -> Process:
        """Simulates a run from its creation to its deletion at `ends`."""

        def report(state: str) -> None:
            for owner in owners:
                self._put(owner, manifests.run, template, state, self.now)

        report("Created")
        yield 30
        if fault not in ("image", "room"):
            report("Running")
            yield 61 if fault else ends - 28 - self.now
            report("Failed" if fault else "Succeeded")
        yield ends - self.now
        for owner in owners:
            self._delete(owner)

    def _pod(self, owner: Thing, name: str, template: Template, fault: Fault | None, ends: float) -> Process:
        thing = self._thing("Pod", owner.namespace, name, owner) if name else self._part("Pod", owner)
        self._tell(owner, "SuccessfulCreate", f"Created pod: {thing.name}")
        life = Life("new", self.now)
        for step in self._steps(thing, template, fault, ends):
            if isinstance(step, Life):
                self._put(thing, manifests.pod, template, life := step, self.shape.nodes)
            elif self.now + step < ends:
                yield step
            else:
                break
        yield ends - self.now
        self._put(thing, manifests.pod, template, life._replace(deleting=self.now + 30), self.shape.nodes)
        if life.stage == "ready":
            self._tell(thing, "Killing", f"Stopping container {template.container}")
        yield 2
        self._delete(thing)

    def _steps(self, pod: Thing, template: Template, fault: Fault | None, ends: float) -> Iterator[Life | float]:
        """Writes the pod's states, and yields the pauses between them."""
        yield from (Life("new", self.now), 0.05)
        if fault == "room":
            yield Life("unschedulable", self.now)
            yield from self._repeat(pod, "FailedScheduling", manifests.NO_ROOM.format(self.shape.nodes))
        node = f"node-{self._draw.randrange(self.shape.nodes)}"
        self._tell(pod, "Scheduled", f"Successfully assigned {pod.namespace}/{pod.name} to {node}")
        yield from (Life("placed", self.now, node), 0.5)
        self._tell(pod, "Pulling", f'Pulling image "{template.image}"')
        yield from (Life("creating", self.now, node), pull := self._draw.uniform(1, 20))
        if fault == "image":
            yield Life("unpulled", self.now, node)
            yield from self._repeat(
                pod, "Failed", f'Failed to pull image "{template.image}": {manifests.not_found(template)}'
            )
        self._tell(pod, "Pulled", f'Successfully pulled image "{template.image}" in {pull:.3f}s')
        self._tell(pod, "Created", f"Created container: {template.container}")
        self._tell(pod, "Started", f"Started container {template.container}")
        if fault == "crash":
            yield from self._crashes(pod, node)
        if template.restarts:
            yield from (Life("started", self.now, node), 5)
            address = f"10.244.{self._draw.randrange(256)}.{self._draw.randrange(256)}"
            self._tell(pod, "Unhealthy", f"Readiness probe failed: dial tcp {address}:8080: refused", warning=True)
        yield Life("ready", self.now, node)
        if not template.restarts:
            yield (pod.created + 90 if fault else ends - 30) - self.now
            yield Life("exited", self.now, node, 137 if fault else 0)

    def _repeat(self, pod: Thing, reason: str, message: str) -> Process:
        again = self._tell(pod, reason, message, warning=True)
        for turn in count():
            yield _back_off(turn)
            again()

    def _crashes(self, pod: Thing, node: str) -> Iterator[Life | float]:
        again = self._tell(pod, "BackOff", f"Back-off restarting failed container in pod {pod.name}", warning=True)
        for turn in count():
            yield from (Life("started", self.now, node, 1, turn), 2)
            yield from (Life("exited", self.now, node, 1, turn), 1)
            yield from (Life("backing-off", self.now - 1, node, 1, turn), _back_off(turn))
            again()


def _back_off(turn: int) -> float:
    return min(300, 10 * 2 ** min(turn, 5))
