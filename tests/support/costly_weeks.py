"""Draws a recording of GPU work that succeeds and fails in many ways, and adds up its cost from the JSON alone."""

import itertools
import random
from collections import defaultdict
from datetime import datetime

from correlate.timing import Timing
from firstfault.pipeline.stored import resume
from firstfault.settings import Settings
from ingest.signals import Gone, Tick
from tests.support.objects import (
    GPU,
    HOUR,
    NO_RESTART,
    condition,
    dead,
    ended,
    failed,
    finished,
    node,
    obj,
    pod,
    running,
    server,
    waiting,
    with_conditions,
)
from tests.support.released import listing
from tests.support.simulation import decode
from tests.support.weeks import at

WEEK = 168 * HOUR
NAMESPACES = ("vision", "nlp", "ads")
_SETTINGS = Settings(timing=Timing(refresh=6 * HOUR))
"""To describe each open incident once a minute would take most of the time."""


class Recording:
    """Holds `(time, "put" or "delete", object)`. Each of its stories starts at a time, in a namespace."""

    def __init__(self, seed=0):
        self.draw, self.events, self._numbers = random.Random(seed), [], itertools.count()

    def put(self, when, *objects):
        self.events += [(when, "put", one) for one in objects]

    def delete(self, when, *objects):
        self.events += [(when, "delete", one) for one in objects]

    def submit(self, start, namespace, ranks=None, name=None, kind="PyTorchJob"):
        """Returns the job, a function that gives a rank's pod in some state, and the nodes."""
        number, gpus = next(self._numbers), str(self.draw.choice([1, 4, 8]) if ranks is None else 8)
        name, nodes = name or f"job{number}", [f"gpu-{number}-{n}" for n in range(ranks or self.draw.randint(1, 4))]
        job = obj(kind, name, namespace=namespace, at=start, uid=f"job-{number}")

        def rank(n, state=None, *, since=start, retry=0):
            more = {"on": nodes[n], "requests": {GPU: gpus}, "spec": NO_RESTART, "uid": f"pod-{number}-{n}-{retry}"}
            return pod(f"{name}-worker-{n}", state or running(since), owner=job, at=since, **more)

        self.put(start, *(node(one, gpus=8, at=start - WEEK) for one in nodes), job, *map(rank, range(len(nodes))))
        return job, rank, nodes

    def _hours(self):
        return self.draw.randint(2, 40) * HOUR

    def succeeds(self, start, namespace):
        """Only the first rank exits, and the operator stops the others."""
        (job, rank, nodes), ran = self.submit(start, namespace), self._hours()
        self.put(start + ran, rank(0, finished(0, start + ran, ran=ran)))
        self._in_any_order(start + ran, with_conditions(job, condition("Succeeded", start + ran)), rank, nodes)

    def is_cancelled(self, start, namespace):
        job, rank, nodes = self.submit(start, namespace)
        self.delete(start + self._hours(), job, *map(rank, range(len(nodes))))

    def fails(self, start, namespace, name=None, ran=None, ranks=None):
        (job, rank, nodes), ran = self.submit(start, namespace, ranks, name), ran or self._hours()
        self.put(end := start + ran, killed := rank(0, finished(137, end, ran=ran, reason="OOMKilled")))
        self._in_any_order(end, failed(job, end), rank, nodes)
        self.delete(end + 120, killed, failed(job, end))
        return end + 120

    def fails_twice(self, start, namespace):
        name = f"again{next(self._numbers)}"
        self.fails(self.fails(start, namespace, name) + 60, namespace, name, self.draw.choice([300, 5 * HOUR]))

    def succeeds_on_a_retry(self, start, namespace):
        (job, rank, _), ran = self.submit(start, namespace, 1, kind="Job"), self._hours()
        self.put(again := start + ran, killed := rank(0, finished(137, again, ran=ran, reason="OOMKilled")))
        self.delete(again + 5, killed)
        self.put(again + 10, rank(0, since=again + 10, retry=1))
        done = rank(0, finished(0, end := again + 10 + ran, ran=ran), since=again + 10, retry=1)
        self.put(end, done, with_conditions(job, condition("Complete", end)))

    def loses_nodes(self, start, namespace, ranks=None, ran=None, hangs=None):
        """All of its nodes or only the first, together or one after the other. It hangs until it is deleted."""
        job, rank, nodes = self.submit(start, namespace, ranks)
        died, apart = start + (ran or self._hours()), self.draw.choice([0, 1200])
        for n, name in enumerate(nodes[: ranks or self.draw.choice([1, 4])]):
            self.put(died + n * apart, dead(name, died + n * apart, gpus=8))
        self.delete(end := died + (hangs or self._hours()), job, *map(rank, range(len(nodes))))
        self.put(end + 600, *(node(name, gpus=8, at=end + 600) for name in nodes))

    def _serve(self, start, namespace, state, ready):
        name = f"model{next(self._numbers)}"
        owner = server("StatefulSet", name, ready=ready, namespace=namespace, at=start)
        replica = pod(f"{name}-0", state, owner=owner, at=start, on=name, requests={GPU: "2"})
        self.put(start, node(name, gpus=8, at=start - WEEK), owner, replica)
        return owner, replica

    def cannot_start(self, start, namespace, lasts=None):
        state = waiting("ErrImagePull", "manifest unknown: not found")
        self.delete(start + (lasts or self._hours()), *self._serve(start, namespace, state, 0))

    def serves_and_crashes_once(self, start, namespace):
        (owner, replica), ran = self._serve(start, namespace, running(start), 1), self._hours()
        state = running(start + ran, restarts=1, last=ended(137, start + ran, ran=ran, reason="OOMKilled"))
        name = owner["metadata"]["name"]
        self.put(
            start + ran, pod(replica["metadata"]["name"], state, owner=owner, at=start, on=name, requests={GPU: "2"})
        )

    def _in_any_order(self, end, job, rank, nodes):
        """Watches of different kinds are not in step."""
        early = self.draw.random() < 0.5
        self.put(end + early, job)
        self.delete(end + (not early), *map(rank, range(1, len(nodes))))

    def play(self, store, cluster, until, restarts=()):
        """Feeds it to a pipeline from the start of W51, and commits after each moment. A restart takes no time."""
        moments, live, pipeline = defaultdict(list), {}, None
        for when, verb, raw in self.events:
            moments[when].append((verb, raw))
        for when in sorted({at(0), until, *restarts, *(when for when in moments if when < until)}):
            signals = [Tick(when)]
            for verb, raw in moments[when]:
                seen = decode(raw, when)
                live[seen.obj.ref] = raw if verb == "put" else None
                signals.append(seen if verb == "put" else Gone(when, seen.obj.ref, seen.obj.uid))
            if pipeline:
                _commit(store, pipeline, [*signals, Tick(when)])
            if pipeline is None or when in restarts:
                pipeline = resume(store, cluster, _SETTINGS)
                _commit(store, pipeline, listing(filter(None, live.values()), when))


def _commit(store, pipeline, signals):
    pipeline.feed(signals)
    store.apply(pipeline.pending())
    pipeline.committed()


def drawn(seed, weeks):
    """Returns a recording with every story, and some more, of which several start just before a week ends."""
    recording = Recording(seed)
    names = "succeeds is_cancelled fails fails_twice succeeds_on_a_retry loses_nodes cannot_start"
    stories = [getattr(recording, name) for name in (*names.split(), "serves_and_crashes_once")]
    draw = recording.draw
    for number, story in enumerate([*stories, *draw.choices(stories, k=6)]):
        hour = draw.choice([draw.randrange(1, 168 * weeks), 168 * draw.randint(1, weeks) - draw.randint(1, 30)])
        story(at(hour) + 200 * (number + 1), draw.choice(NAMESPACES))
    return recording


def by_hand(recording, until):
    """Returns each pod's `(namespace, sort, GPUs, start, end)`, from the JSON and with none of the program's code.

    The sorts are `held`, and for a job's pod that has ended, `failed`, `succeeded` or `stopped`.
    """
    pods, ends, deaths, jobs = {}, {}, {}, {}
    for when, verb, raw in sorted(recording.events, key=lambda event: event[0]):
        uid, words = raw["metadata"]["uid"], {one["type"]: one["status"] for one in raw["status"].get("conditions", ())}
        if when >= until:
            break
        if raw["kind"] == "Pod":
            pods[uid] = raw
            if verb == "delete" or raw["status"]["phase"] in ("Succeeded", "Failed"):
                ends.setdefault(uid, when)
        elif raw["kind"] == "Node" and words["Ready"] != "True":
            deaths[raw["metadata"]["name"]] = when
        elif words:
            jobs[uid] = "failed" if "Failed" in words else "succeeded"

    def owner(raw):
        return raw["metadata"]["ownerReferences"][0]

    found = []
    for uid, raw in pods.items():
        gpus, end = int(raw["spec"]["containers"][0]["resources"]["requests"][GPU]), ends.get(uid)
        start, namespace = (
            datetime.fromisoformat(raw["metadata"]["creationTimestamp"]).timestamp(),
            raw["metadata"]["namespace"],
        )
        nodes = [other["spec"]["nodeName"] for other in pods.values() if owner(other) == owner(raw)]
        broke = min((deaths[name] for name in nodes if name in deaths), default=None)
        if held_since := start if raw["status"]["phase"] == "Pending" else broke:
            found.append((namespace, "held", gpus, held_since, end or until))
        if end and owner(raw)["kind"] != "StatefulSet":
            own = "failed" if broke else {"Failed": "failed", "Succeeded": "succeeded"}.get(raw["status"]["phase"])
            found.append((namespace, own or jobs.get(owner(raw)["uid"], "stopped"), gpus, start, broke or end))
    return found
