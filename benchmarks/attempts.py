"""Measures what 35 days of 100,000 attempts a day cost: the database's size, and a start's time and memory.

One day is stored as `watch` stores it, and SQL copies it to the others. The attempts that a correlator starts from are
as many as it takes, and the failed ones carry the diagnoses of the recorded cases. Each of the 1,000 nodes has a
full record.
"""

import random
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator
from tempfile import TemporaryDirectory

from msgspec.structs import replace
from sqlalchemy import false, insert, null, select

from benchmarks.figure import Figure
from correlate.attempt import Attempt, History, JobDeath, NodeFault, NodeRecord, Template, Work
from firstfault.pipeline import Pipeline
from firstfault.pipeline.sources import play
from firstfault.settings import Settings
from ingest.signals import Ref
from storage.attempts.records import MOST_FAILURES, MOST_OTHERS
from storage.commit import Commit
from storage.db.space import measure
from storage.db.statements import batches
from storage.store import Store
from storage.tables import attempts
from tests.support.cases import Case
from tests.support.postgres import postgres_server

_DAYS, _PER_DAY, _DAY, _END = 35, 100_000, 86400, 1_800_000_000
_START = """
import sys, time
from firstfault.pipeline.stored import resume
from firstfault.settings import Settings
from storage.store import Store
began = time.perf_counter()
pipeline = resume(Store.open(sys.argv[1]), "prod", Settings())
print(time.perf_counter() - began, int(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6)
"""


def figures(quick: bool) -> Iterator[Figure]:
    if quick:
        return
    with TemporaryDirectory() as folder, postgres_server() as server:
        for name, url in (("SQLite", f"{folder}/attempts.db"), ("PostgreSQL", server.new_database())):
            Store.open(url).close()
            empty_seconds, empty_megabytes = _start(url)
            with Store.open(url) as store:
                yield Figure(f"{name}: CPU to store a day's attempts", _fill(store), "s")
                yield Figure(f"{name}: size of {_DAYS} days", measure(store.database).size / 1e9, "GB")
                began = time.perf_counter()
                listed = store.attempts.of("prod", _workload(0), most=2_000)
                yield Figure(f"{name}: reading {len(listed):,} of a workload", time.perf_counter() - began, "s")
            seconds, megabytes = _start(url)
            yield Figure(f"{name}: added to a start", seconds - empty_seconds, "s", most=5)
            yield Figure(f"{name}: added to the peak memory", megabytes - empty_megabytes, "MB", most=30)


def _start(url: str) -> tuple[float, float]:
    output = subprocess.run([sys.executable, "-c", _START, url], capture_output=True, text=True, check=True).stdout
    seconds, megabytes = map(float, output.split())
    return seconds, megabytes


def _fill(store: Store) -> float:
    """Stores all the days, and returns the CPU seconds that the first took."""
    day = list(_day())
    began = time.process_time()
    for batch in batches(day, 35):  # Half a minute's worth.
        store.apply(Commit("prod", watched_until=_END, history=History(batch)))
    spent = time.process_time() - began
    store.apply(Commit("prod", watched_until=_END, history=History(records=list(map(_record, range(1_000))))))
    for number in range(1, _DAYS):
        moved = {name: attempts.c[name] - number * _DAY for name in ("started", "ended")}
        moved |= {"key": attempts.c.key + str(number), "remembered": false(), "diagnosis": null()}
        copies = select(*(moved.get(column.name, column) for column in attempts.c))
        copies = copies.where(attempts.c.cluster == "prod", attempts.c.ended > _END - _DAY)
        with store.database.write() as connection:
            connection.execute(insert(attempts).from_select(list(attempts.c), copies))
    return spent


def _day() -> Iterator[Attempt]:
    """Yields a day of 10,000 workloads on 1,000 nodes, in which a quarter of the attempts fail."""
    chance, diagnosed = random.Random(0), _diagnosed()
    for number in range(_PER_DAY):
        left, has_failed = _PER_DAY - 1 - number, number % 4 == 0
        workload, end = _workload(number % 10_000), _END - left * _DAY / _PER_DAY
        requests = {"cpu": 8.0, "memory": 2.0**35, "nvidia.com/gpu": 1.0}
        attempt = Attempt(
            workload=workload,
            workload_uid=str(uuid.UUID(int=number % 10_000)),
            is_job=True,
            series=workload.name,
            pod=f"{workload.name}-{chance.getrandbits(20):05x}",
            uid=str(uuid.UUID(int=chance.getrandbits(128))),
            container="trainer",
            node=f"gpu-{chance.randrange(1_000)}",
            created=end - 630,
            start=end - 600,
            end=end,
            gpus=1,
            template=Template(f"registry.example/ml/trainer:{number % 50}", f"{number % 999:016x}", 2.0**35, requests),
            outcome="succeeded",
            exit_code=0,
            remembered=left < (4 * MOST_FAILURES if has_failed else MOST_OTHERS * 4 // 3),
        )
        if has_failed:
            like = chance.choice(diagnosed)
            attempt = replace(attempt, outcome="failed", cause=like.cause, exit_code=like.exit_code, error=like.error)
            attempt = replace(attempt, finding=like.finding, signals=like.signals) if attempt.remembered else attempt
        yield attempt


def _record(number: int) -> NodeRecord:
    """Returns a node's record with as many deaths as it can hold."""
    workloads = [_workload(number + step) for step in range(20)]
    return NodeRecord(
        node=f"gpu-{number}",
        has_gpus=True,
        weeks={_END // (7 * _DAY) - week: Work(420_000, 700, 40, 4) for week in range(5)},
        deaths=tuple(
            JobDeath(_END, ref, ref.name, "registry.example/ml/trainer:1", "segfault", False) for ref in workloads
        ),
        faults=(NodeFault(_END - 600, _END, "node-not-ready", False),) * 2,
    )


def _diagnosed() -> list[Attempt]:
    commits = play(Case("whole-cluster").signals(), Pipeline.start("prod", Settings()))
    return [attempt for commit in commits for attempt in commit.history.attempts if attempt.finding]


def _workload(number: int) -> Ref:
    return Ref("batch", "Job", f"team-{number % 200}", f"train-model-{number}")
