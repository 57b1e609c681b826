"""Works out a report from the database."""

import gc
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import time
from itertools import pairwise
from operator import attrgetter

from msgspec.structs import replace

from correlate.finding import UNRELIABLE
from correlate.incident import SEVERITIES
from notify.report import fixes
from notify.report.cost import Cost, teams
from notify.report.coverage import WatchedTime
from notify.report.figures.evidence import Evidence
from notify.report.history import History
from notify.report.model import Day, Node, Offender, Open, Report, Scope, Share, UnreliableNode
from notify.report.period import Period
from notify.report.subjects import by_node, by_workload, commonest, subject
from notify.report.trend import compare
from storage.db.database import Database
from storage.history.coverage import Coverage
from storage.history.report_queries import Row, report_queries

_Groups = list[tuple[tuple[str, ...], list[Row]]]

_MOST = 10
_MOST_NODES = 5


@contextmanager
def _without_collections() -> Iterator[None]:
    """Pauses the garbage collector, which would take a fifth of a large report's time, and find nothing."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_without_collections()
def build(
    database: Database,
    period: Period,
    scope: Scope,
    night: tuple[time, time],
    now: float,
    *,
    recipients: Collection[str] | None = None,
) -> Evidence:
    """Works out a report, and returns it with the incidents that it has counted.

    With `recipients`, it has only the incidents that are routed to those Slack addresses.
    """
    span, span_before = (period.start, period.end), (period.previous_start, period.previous_end)
    watched = Coverage(database).watched(period.previous_start, period.end)
    watched = {name: cluster for name, cluster in watched.items() if scope.has_cluster(name)}
    since = {name: cluster.since for name, cluster in watched.items()}

    def is_night(at: float) -> bool:
        clock, (dusk, dawn) = period.local(at).time(), night
        return dusk <= clock < dawn if dusk <= dawn else clock >= dusk or clock < dawn

    with report_queries(database) as read:
        everything = read.incidents(period.previous_start, period.end)
        watched_time = WatchedTime(watched, everything.values(), now)
        hidden = set() if recipients is None else everything.keys() - read.routed_to(recipients, everything)
        scope = replace(scope, routed=bool(hidden))
        history = History(read, everything, hidden, scope, period, watched_time, now)
        counted, cost = history.counted(span, is_night), Cost(history, span)
        opened, totals, periods = counted.opened, history.totals(counted, cost.by_sort), [(counted, cost)]
        previous, before, trend = None, None, None
        if watched_time.watched(*span_before):
            counted_before, cost_before = history.counted(span_before, is_night), Cost(history, span_before)
            before, previous = counted_before.opened, history.totals(counted_before, cost_before.by_sort)
            periods.append((counted_before, cost_before))
            trend = compare(period, watched_time, (opened, before), (cost, cost_before))
        # What outlived the pruning of its week does not make a record of that week.
        has_data = bool(totals.watched_seconds) or any(row.opened_at >= since.get(row.cluster, 0) for row in opened)
        nodes = read.parts("node", [row.id for row in opened])
        larger, unreliable = _larger_faults(history, scope, span), _unreliable(history, cost, span)
        chosen = fixes.choose(history, opened, cost, nodes, unreliable) if has_data else []
        reconciliation, by_team = cost.reconciliation(opened), teams(history, watched, span)

    offenders, repeated_nodes = _repeated(by_workload(opened)), _repeated(by_node(opened, nodes))
    report = Report(
        period=period,
        scope=scope,
        clusters=sorted(name for name, cluster in watched.items() if cluster.since < period.end),
        generated_at=now,
        night="-".join(f"{clock:%H:%M}" for clock in night),
        has_data=has_data,
        totals=totals,
        previous=previous,
        larger_faults=larger,
        trend=trend,
        reconciliation=reconciliation,
        fixes=[fix for fix, _ in chosen],
        days=_days(period, watched_time, opened, before or ()),
        causes=_shares("cause", opened, before, cost),
        namespaces=_shares("namespace", opened, before, cost),
        families=_shares("family", opened, before, cost),
        teams=by_team,
        offenders=_offenders(offenders[:_MOST], cost.by_incident),
        more_offenders=len(offenders[_MOST:]),
        nodes=_nodes(repeated_nodes),
        more_nodes=len(repeated_nodes[_MOST_NODES:]),
        unreliable=unreliable,
        open=_open(history, period.end),
        blind=watched_time.blind(*span),
    )
    return Evidence(report, history, periods, nodes, {fix.incident: ids for fix, ids in chosen})


def _larger_faults(history: History, scope: Scope, span: tuple[float, float]) -> int:
    outside = {
        id: row.cluster
        for id, row in history.everything.items()
        if id not in history.rows and row.fixer == "platform" and span[0] <= row.opened_at < span[1]
        if scope.has_cluster(row.cluster) and len(history.chain(id, span[1])) == 1
    }
    hit = history.read.parts("namespace", outside)
    return sum(any(history.has(outside[id], namespace) for namespace in namespaces) for id, namespaces in hit.items())


def _days(period: Period, watched_time: WatchedTime, opened: Sequence[Row], before: Sequence[Row]) -> list[Day]:
    cuts, earlier = period.cuts(), period.cuts(previous=True)
    now = Counter((bisect_right(cuts, row.opened_at) - 1, row.fixer == "platform") for row in opened)
    then = Counter(bisect_right(earlier, row.opened_at) - 1 for row in before)
    spans_before = pairwise([*earlier, period.previous_end])
    known = {n: then[n] for n, span in enumerate(spans_before) if watched_time.watched(*span)}
    return [
        Day(span[0], now[n, True], now[n, False], known.get(n), watched_time.watched(*span) > 0)
        for n, span in enumerate(pairwise([*cuts, period.end]))
    ]


def _shares(field: str, opened: Sequence[Row], before: Sequence[Row] | None, cost: Cost) -> list[Share]:
    name_of, lost = attrgetter(field), defaultdict(float, cost.by[field])
    now, then = Counter(map(name_of, opened)), Counter(map(name_of, before or ()))
    names = sorted({*now, *then, *lost}, key=lambda name: (-now[name], -lost[name], -then[name], name))
    return [Share(name, now[name], None if before is None else then[name], round(lost[name], 3)) for name in names]


def _offenders(groups: _Groups, hours: Mapping[str, float]) -> list[Offender]:
    return [
        Offender(key[0], subject(rows), len(rows), _cause(rows), _lost(rows, hours), _latest(rows))
        for key, rows in groups
    ]


def _nodes(groups: _Groups) -> list[Node]:
    """Ranks the nodes with repeated incidents, by platform faults first, as any busy node hosts many owners' faults."""
    worst = sorted(groups, key=lambda group: -_platform(group[1]))[:_MOST_NODES]
    return [Node(key[0], key[1], len(rows), _platform(rows), _cause(rows), _latest(rows)) for key, rows in worst]


def _unreliable(history: History, cost: Cost, span: tuple[float, float]) -> list[UnreliableNode]:
    """Returns the nodes that were held to be unreliable in the period, the costliest first."""
    rows = [row for row in history.rows.values() if row.kind == "Node" and row.opened_at < span[1]]
    rows = sorted((row for row in rows if (row.resolved_at or span[1]) > span[0]), key=attrgetter("opened_at"))
    details = history.read.details([row.id for row in rows if row.cause != UNRELIABLE])
    earlier = {id for id, detail in details.items() if UNRELIABLE in detail.earlier_causes}
    ids = {(row.cluster, row.name): row.id for row in rows if row.cause == UNRELIABLE or row.id in earlier}
    failed, lost = Counter[tuple[str, str]](), dict.fromkeys(ids, 0.0)
    for loss, hours in cost.losses if ids else ():
        if (node := (loss.cluster, loss.node)) in ids and loss.sort != "idle":
            failed[node] += loss.sort == "failed"
            lost[node] += hours
    worst = sorted(ids, key=lambda node: (-lost[node], node))
    return [UnreliableNode(*node, failed[node], round(lost[node], 3), ids[node]) for node in worst]


def _open(history: History, end: float) -> list[Open]:
    ranks: dict[str, int] = {name: -rank for rank, name in enumerate(SEVERITIES)}
    rows = sorted(history.open_at(end), key=lambda row: (ranks.get(row.severity, 0), row.opened_at, row.id))
    taken = {id for id, at in history.acknowledged.items() if at < end}
    return [
        Open(
            row.id,
            row.cluster,
            subject([row]),
            row.cause,
            row.severity,
            row.fixer,
            row.opened_at,
            row.id in taken,
            max(0.0, row.onset),
        )
        for row in rows[:_MOST]
    ]


def _repeated(groups: Mapping[tuple[str, ...], list[Row]]) -> _Groups:
    again = [group for group in groups.items() if len(group[1]) > 1]
    return sorted(again, key=lambda group: (-len(group[1]), group[0]))


def _platform(rows: Sequence[Row]) -> int:
    return sum(row.fixer == "platform" for row in rows)


def _cause(rows: Sequence[Row]) -> str:
    return commonest(row.cause for row in rows)


def _lost(rows: Sequence[Row], hours: Mapping[str, float]) -> float:
    return round(sum(hours.get(row.id, 0) for row in rows), 3)


def _latest(rows: Sequence[Row]) -> str:
    return max(rows, key=attrgetter("opened_at", "id")).id
