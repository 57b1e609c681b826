"""Fills a database with a seeded year of incidents and their cost. It writes rows, as commits would take hours."""

import itertools
import random
from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from zoneinfo import ZoneInfo

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection

from correlate.attempt import Attempt
from correlate.incident import Incident, Part, Ref
from firstfault.commands.demo import sample_faults
from notify.report.period import week_named
from storage.attempts.rows import of_attempt
from storage.commit import Commit, CoverageUpdate
from storage.history import index
from storage.incidents import documents
from storage.incidents.actions import Action, ActiveActions
from storage.incidents.retention import sum_attempts
from storage.store import Store

END = 1_798_156_800.0
"""2026-12-25 00:00 UTC."""
DAY = 86_400
START = END - 365 * DAY
CLUSTERS = {"prod": 80, "staging": 19, "lab": 1}
BURST_NODE = "flaky-1"
"""It has 5% of January's incidents and none since, which is the worst case for a search that starts with the newest."""
SUMMED_WEEK = "2026-W10"
"""Of the weeks whose attempts are only sums, this one alone is filled. The report reads no other."""
_ATTEMPTS_PER_INCIDENT = 10
_ATTEMPTS_KEPT = 35

Rows = dict[str, list[dict[str, Any]]]


def fill(store: Store, count: int) -> None:
    for cluster in CLUSTERS:
        store.apply(Commit(cluster, watched_until=END, coverage=CoverageUpdate(began=START)))
    draw = random.Random(1)
    numbered = enumerate(_incidents(draw, count), 1)
    while batch := list(itertools.islice(numbered, 20_000)):
        rows: Rows = defaultdict(list)
        for number, incident in batch:
            _add_rows(rows, number, incident, draw)
            _add_losses(rows, incident, draw)
        _write(store, rows)
    with store.database.write() as connection:
        if connection.dialect.name == "postgresql":  # COPY leaves the sequence behind.
            connection.exec_driver_sql("SELECT setval(pg_get_serial_sequence('incidents', 'number'), %s)", (count,))
    for day in range(365):
        quarters = itertools.product(range(96), range(20))
        counts = [{"at": START + day * DAY + 900 * at, "namespace": f"team-{team}"} for at, team in quarters]
        _write(store, {"event_counts": [count | {"cluster": "prod", "seen": 90, "warnings": 9} for count in counts]})
    _add_attempts(store, draw, _ATTEMPTS_PER_INCIDENT * count // 365)


def _add_attempts(store: Store, draw: random.Random, per_day: int) -> None:
    """Writes the attempts of jobs with GPUs, and sums up those of an old week as the program does."""
    monday = week_named(SUMMED_WEEK, ZoneInfo("UTC"), END).start
    days = [monday + day * DAY for day in range(7)] + [END - day * DAY for day in range(_ATTEMPTS_KEPT, 0, -1)]
    for day in days:
        rows = []
        for number in range(per_day):
            workload, end = int(20_000 * draw.random() ** 3), day + DAY * number / per_day
            attempt = Attempt(
                workload=Ref("batch", "Job", f"team-{workload % 200}", f"model-{workload}"),
                is_job=True,
                pod=f"model-{workload}-{number}",
                uid=f"{day:.0f}-{number}",
                start=end - draw.lognormvariate(7, 1),
                end=end,
                gpus=draw.choice([1, 4, 8]),
                outcome=draw.choice(["succeeded"] * 6 + ["failed", "stopped"]),
            )
            rows.append(of_attempt(draw.choices(list(CLUSTERS), list(CLUSTERS.values()))[0], attempt))
        _write(store, {"attempts": rows} if rows else {})
    for cluster in CLUSTERS:
        sum(sum_attempts(store.database, cluster, END - _ATTEMPTS_KEPT * DAY))


def _add_losses(rows: Rows, incident: Incident, draw: random.Random) -> None:
    """Gives each pod of a third of the incidents a loss. Half are holds, and a tenth of the rest have no incident."""
    if draw.random() > 1 / 3:
        return
    subject, loss = incident.subject, {"sort": "held", "incident": incident.id, "started": incident.onset}
    amounts: dict[str, Any] = {"ended": incident.resolved_at, "gpus": draw.choice([1, 4, 8]), "gpu_seconds": 0}
    if draw.random() < 0.5:
        loss |= {"sort": "failed", "incident": incident.id if draw.random() < 0.9 else None}
        amounts = {"ended": incident.onset, "gpus": 0, "gpu_seconds": draw.lognormvariate(9, 1)}
    same = {"cluster": incident.cluster, "kind": subject.kind, "name": subject.name, "node": incident.nodes[0]}
    same |= {"namespace": subject.namespace or "team-0", "family": incident.family, "cause": incident.cause}
    rows["gpu_losses"] += [same | loss | amounts | {"key": incident.id + pod, "pod": pod} for pod in incident.pods]


def _incidents(draw: random.Random, count: int) -> Iterator[Incident]:
    """Yields incidents over 200 namespaces, 20,000 workloads and 2,000 nodes. A few have most of the faults."""
    faults = sample_faults()
    weights = list(itertools.accumulate(1 / (rank + 1) for rank in range(len(faults))))
    for number in range(count):
        (fault,) = draw.choices(faults, cum_weights=weights)
        at, workload = START + (END - START) * number / count, int(20_000 * draw.random() ** 3)
        is_open = at > END - 3 * DAY and draw.random() < 0.05
        node = f"node-{int(2_000 * draw.random() ** 2)}"
        node = BURST_NODE if 7 < (at - START) / DAY < 38 and draw.random() < 0.05 else node
        name = (node if fault.subject.kind == "Node" else f"model-{workload}") + (f"-{number}" if is_open else "")
        subject = replace(fault.subject, name=name, namespace=fault.subject.namespace and f"team-{workload % 200}")
        pods = tuple(f"{name}-{draw.getrandbits(24):06x}" for _ in range(2))
        ends = None if is_open else min(END, at + draw.lognormvariate(8, 1.2))
        yield replace(
            fault,
            id=f"{number * 0x9E3779B1F % 2**40:010x}",
            cluster=draw.choices(list(CLUSTERS), list(CLUSTERS.values()))[0],
            subject=subject,
            onset=at - 60,
            opened_at=at,
            updated_at=ends or at,
            resolved_at=ends,
            resolution=None if is_open else draw.choice(["recovered", "recovered", "deleted"]),
            failed_at=None,
            critical_since=at if fault.severity == "critical" else None,
            summary=f"{fault.summary} Seen in {pods[0]} after step {draw.randrange(100_000)}.",
            tree=(Part(subject, 0), *(Part(Ref("", "Pod", subject.namespace, pod), 1, True) for pod in pods)),
            affected=(),
            pods=pods,
            nodes=(node,),
            images=(f"registry.example/ml/trainer-{workload % 5}:v{workload % 50}",),
        )


def _add_rows(rows: Rows, number: int, incident: Incident, draw: random.Random) -> None:
    id, names = incident.id, sorted(documents.names_in(incident))
    rows["incidents"].append({"number": number, "topic": id, **documents.to_row(incident)})
    rows["recipients"].append({"incident": id, "address": f"#{incident.subject.namespace or 'platform'}"})
    rows["search"].append(index.row_of(incident, number, names))
    rows["parts"] += [{"incident": id, "role": role, "name": name} for role, name in names]
    happenings = {"opened": incident.opened_at, "resolved": incident.resolved_at}
    if draw.random() < 0.3:
        act = Action("on-call", incident.opened_at + 50)
        wrong = act if draw.random() < 0.01 else None
        document = msgspec.json.encode(ActiveActions(acknowledged=act, wrong=wrong)).decode()
        rows["handling"].append({"incident": id, "document": document, "wrong_at": wrong and wrong.at})
        happenings["acknowledged"] = act.at
    for kind, at in ((kind, at) for kind, at in happenings.items() if at is not None):
        rows["timeline"].append({"incident": id, "at": at, "kind": kind, "note": "", "actor": "", "fingerprint": kind})
        if outcome := {"opened": "posted", "resolved": "replied"}.get(kind):
            rows["deliveries"].append({"topic": id, "at": at, "destination": "#ml", "outcome": outcome, "detail": ""})


def _write(store: Store, rows: Rows) -> None:
    with store.database.write() as connection:
        for table, some in rows.items():
            _insert(connection, table, some)


def _insert(connection: Connection, table: str, rows: list[dict[str, Any]]) -> None:
    cursor: Any = connection.connection.cursor()
    columns = ", ".join(rows[0])
    if connection.dialect.name == "sqlite":
        cursor.execute("PRAGMA cache_size = -1000000")
        values = [tuple(row.values()) for row in rows]
        cursor.executemany(f"INSERT INTO {table} ({columns}) VALUES ({', '.join('?' * len(rows[0]))})", values)
        return
    with cursor.copy(f"COPY {table} ({columns}) FROM STDIN") as copy:
        for row in rows:
            copy.write_row(tuple(row.values()))
