"""Replays the bundled recording, and leaves a database on which every query can be tried.

Its few weeks of history are made up. The diagnoses are real ones of the model-written pastes in `samples/`, but their
times, GPUs, acknowledgements and Event counts are drawn at random.
"""

import random
import shlex
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from correlate.attempt import Attempt, History, Hold, NodeFault, NodePeriod, NodeRecord, Work
from correlate.incident import Change, Incident, Resolution
from correlate.state.node_history.records import with_work
from firstfault.commands.output import print_lines, remark
from firstfault.errors import UsageError
from firstfault.pipeline.sources import diagnose
from firstfault.roles.replay import replay_into, sinks_for
from firstfault.settings import Settings
from ingest.files.source import Playback
from storage.commit import Commit, CoverageUpdate, EventCount
from storage.db.paths import data_dir
from storage.incidents.actions import Action
from storage.outbox.delivery_log import Delivery
from storage.store import Store

_RECORDING = Path(__file__).parents[1] / "demo.jsonl.gz"
_CLUSTER = "demo"
_HOUR, _DAY = 3600, 86400
_DAYS = 22
_SAMPLES = Path(__file__).parents[1] / "samples"
_TRAINING = ("PyTorchJob", "TFJob", "MPIJob", "RayJob", "Experiment")
_ENDINGS: dict[Resolution, str] = {
    "recovered": "It has recovered and stayed healthy.",
    "superseded": "A later run has succeeded.",
    "deleted": "It was deleted.",
}
_ACTOR = "sample on-call"


def demo(settings: Settings, *, db: str | None, send: bool) -> None:
    sinks, url = sinks_for(settings, send=send), db or _fresh_demo_database()
    with Store.open(url) as store:
        is_new = _CLUSTER not in store.clusters()
    print("This replays a recording of a real cluster, in which faults were planted among healthy workloads.\n")
    incidents, name = replay_into(Playback([_RECORDING], settings.catalog, remark), _CLUSTER, settings, sinks, url)
    if is_new:
        with Store.open(url) as store:
            add_sample_history(store, _CLUSTER, time.time())
    queries = [
        ["incidents", "--state", "open"],
        ["incidents", "--since", "7d", "--by", "cause"],
        *(["show", incident.id] for incident in incidents if incident.state == "open" and incident.impact.desired),
        ["report"],
        ["serve", "--from", str(_RECORDING)],
    ]
    program = "firstfault" if _is_on_path() else sys.argv[0]
    commands = [[*query, "--db", name] for query in queries] + [["status", "--from", str(_RECORDING)]]
    heading = "The database also has three weeks of made-up history. Look through it all with:"
    print_lines(["", heading, *(f"  {shlex.join([program, *command])}" for command in commands)])


def _fresh_demo_database() -> str:
    path = data_dir() / "demo.db"
    try:
        for suffix in ("", "-wal", "-shm"):
            path.with_name(path.name + suffix).unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot replace {path}: {error.strerror}. Name another database with --db.") from None
    return str(path)


def _is_on_path() -> bool:
    found = shutil.which("firstfault")
    return found is not None and Path(found).resolve() == Path(sys.argv[0]).resolve()


def sample_faults() -> list[Incident]:
    settings = Settings(db="")
    pastes = [Playback([path], settings.catalog, print) for path in sorted(_SAMPLES.glob("*.txt"))]
    return [incident for paste in pastes for incident in diagnose(paste, settings)]


def add_sample_history(store: Store, cluster: str, now: float) -> None:
    """Stores made-up incidents that have all resolved by `now`."""
    draw, start = random.Random(7), (now // _DAY - _DAYS) * _DAY
    gap = (start + 12 * _DAY + 14 * _HOUR, start + 12 * _DAY + 14.7 * _HOUR)
    incidents = [pair for pair in _incidents(draw, start, now) if not gap[0] <= pair[0].opened_at < gap[1]]
    runs: list[Attempt] = []
    for opened, resolved in incidents:
        store.commit(cluster, [Change("opened", opened, opened.summary)], watched_until=opened.opened_at)
        if opened.severity == "critical" or draw.random() < 0.5:
            at = opened.opened_at + min(draw.lognormvariate(6, 0.8), (resolved.updated_at - opened.opened_at) / 2)
            store.act(opened.id, "acknowledged", Action(_ACTOR, at), via="made up", key="sample")
        note = _ENDINGS[resolved.resolution or "recovered"]
        changes, history = [Change("resolved", resolved, note)], _gpu_time(draw, resolved, opened.gpus)
        store.apply(Commit(cluster, changes, resolved.updated_at, history=history))
        runs += history.attempts
    store.apply(Commit(cluster, history=_nodes([resolved for _, resolved in incidents], runs, start, now)))
    with store.cluster_outbox(cluster).transaction() as transaction:
        transaction.take(now, len(incidents), in_order=True, skipping=())
        for opened, resolved in incidents:
            posted = Delivery(opened.opened_at, "a sample channel", "posted", "Made up for the demo.")
            replied = Delivery(resolved.updated_at, "a sample channel", "replied", "Made up for the demo.")
            transaction.record(opened.id, posted)
            transaction.record(opened.id, replied)
    warnings = [(opened, draw.randrange(20, 400)) for opened, _ in incidents]
    events = [EventCount(opened.opened_at, opened.subject.namespace, 6 * count, count) for opened, count in warnings]
    store.apply(Commit(cluster, watched_until=now, coverage=CoverageUpdate(began=start, gaps=[gap], events=events)))


def _incidents(draw: random.Random, start: float, now: float) -> Iterator[tuple[Incident, Incident]]:
    """Yields each incident as it opened and as it ended. A few faults recur, and later weeks have fewer."""
    faults = sample_faults()
    draw.shuffle(faults)
    weights = [(0.5 if fault.severity == "critical" else 1) / (rank + 2) for rank, fault in enumerate(faults)]
    free_at, at = {fault.subject: start for fault in faults}, start
    while (at := at + draw.expovariate(1 / _HOUR) * (2.6 + (at - start) / _DAY / 9)) < now:
        (fault,) = draw.choices(faults, weights)
        is_day = 7 <= at % _DAY / _HOUR < 20
        ends = at + draw.lognormvariate(7.6 if fault.severity == "critical" else 8.5, 0.8)
        if at < free_at[fault.subject] or ends > now or not (is_day or draw.random() < 0.35):
            continue
        free_at[fault.subject] = ends + _HOUR
        gpus = draw.choice([2, 4, 8]) if fault.subject.kind in _TRAINING else fault.gpus
        opened = replace(
            fault,
            id=f"{draw.getrandbits(40):010x}",
            onset=at - draw.uniform(45, 180),
            opened_at=at,
            updated_at=at,
            failed_at=at if fault.final else None,
            critical_since=at if fault.severity == "critical" else None,
            gpus=gpus,
            gpu_hours=0,
        )
        ending: Resolution = "deleted" if draw.random() < 0.2 else "superseded" if fault.final else "recovered"
        yield opened, replace(opened, updated_at=ends, resolved_at=ends, resolution=ending, gpus=0)


def _gpu_time(draw: random.Random, incident: Incident, gpus: float) -> History:
    """Makes up what the incident has cost, and for a job, an earlier run that succeeded."""
    if not (gpus and incident.subject.namespace):
        return History()
    same: dict[str, Any] = {"workload": incident.subject, "family": incident.family, "gpus": gpus}
    same |= {"pod": next(iter(incident.pods), incident.subject.name), "node": next(iter(incident.nodes), "")}
    runs, holds, start = [], [], incident.onset - draw.uniform(0.2, 3) * _HOUR
    if incident.final:
        failure: dict[str, Any] = {"outcome": "failed", "cause": incident.cause, "is_job": True, "uid": incident.id}
        runs.append(Attempt(start=start, end=incident.onset, **same, **failure))
    else:
        holds.append(Hold(start=incident.onset, end=incident.resolved_at, incident=incident.id, **same))
    if incident.subject.kind in _TRAINING:
        success: dict[str, Any] = {"outcome": "succeeded", "is_job": True, "uid": f"{incident.id}-before"}
        runs.append(Attempt(start=start - draw.uniform(2, 12) * _HOUR, end=start - 600, **same, **success))
    return History(runs, holds=holds)


def _nodes(incidents: Sequence[Incident], runs: Sequence[Attempt], start: float, now: float) -> History:
    """Gives each node that the incidents name the record that follows from them and from the runs."""
    records = {node: NodeRecord(node=node) for incident in incidents for node in incident.nodes}
    for run in runs:
        if run.node and run.start:
            work = Work((run.end - run.start) * run.gpus, runs=1)
            records[run.node] = replace(with_work(records[run.node], run.end, work, now), has_gpus=True)
    for one in incidents:
        if one.subject.kind == "Node" and (record := records.get(one.subject.name)):
            fault = NodeFault(one.onset, one.updated_at, one.cause, is_brief=False)
            records[record.node] = replace(record, faults=(*record.faults, fault))
    faulty_gpus = {node for one in incidents if one.cause.startswith("gpu-") for node in one.nodes}
    periods = [
        NodePeriod(
            node=node, start=start, gpus={"nvidia.com/gpu": 8} if record.has_gpus or record.node in faulty_gpus else {}
        )
        for node, record in records.items()
    ]
    return History(nodes=periods, records=list(records.values()))
