"""Sums up each node's stored record. The structs are also the public JSON: fields may be added, and none is removed."""

from typing import Literal, get_args

from msgspec import Struct

from correlate.attempt import NodePeriod, NodeRecord, Work
from correlate.causes import worded_cause
from correlate.finding import UNRELIABLE
from correlate.rules import Rules
from correlate.state.node_history.records import WEEK, WEEKS, week_of
from firstfault.web.moments import Moment
from ingest.signals import Ref
from storage.attempts.latest import present_nodes
from storage.store import IncidentFilter, Store

NodeHealth = Literal["faulty", "unreliable", "planned", "no-fault-seen", "not-seen"]
NODE_HEALTHS: tuple[NodeHealth, ...] = get_args(NodeHealth)
"""The worst first. `planned` has a fault while it is booting, cordoned or about to be removed."""


class NodeWeek(Struct, frozen=True):
    """Sums up seven days, from a Thursday in UTC."""

    start: Moment
    hours: float
    deaths: int
    faults: int


class NodeFault(Struct, frozen=True):
    """Describes a time in which a node was at fault. One that lasts has no end."""

    start: Moment
    end: Moment | None
    cause: str
    title: str
    shared: bool


class NodeDeath(Struct, frozen=True):
    """Describes a job's failure that began on the node, and that hardware can cause."""

    at: Moment
    workload: Ref
    cause: str
    title: str
    names_hardware: bool


class NodeSummary(Struct, frozen=True, kw_only=True):
    """Describes a node's last five weeks. `hours` are those of ended jobs: GPU-hours, or without GPUs, pod-hours."""

    cluster: str
    name: str
    health: NodeHealth
    pool: str | None
    gpus: float
    hours: float
    deaths: int
    cleared_at: Moment | None
    weeks: list[NodeWeek]
    faults: list[NodeFault]
    latest_deaths: list[NodeDeath]


def nodes_of(store: Store, rules: Rules, cluster: str, as_of: float, name: str = "") -> list[NodeSummary]:
    """Returns the cluster's present nodes, or only the one of that name."""
    periods, records = present_nodes(store.database, cluster, name)
    own = store.search(IncidentFilter(cluster=cluster, state="open", absorbed=True, kind="Node"))
    told = {incident.subject.name: incident.cause for incident in own if incident.subject.kind == "Node"}
    record_of = {record.node: record for record in records}
    fault_of = {period.node: period for period in periods if period.cause}
    seen = {period.node: period for period in periods if not period.cause}
    found = []
    for node in {*seen, *record_of, *fault_of}:
        record, fault = record_of.get(node) or NodeRecord(node=node), fault_of.get(node)
        health = _health(record, fault, told.get(node))
        found.append(_node(rules, cluster, record, seen.get(node), fault, health, as_of))
    return found


def not_seen(cluster: str, name: str) -> NodeSummary:
    """Returns a node that only incidents or pods name. A deleted node has no record."""
    return NodeSummary(
        cluster=cluster,
        name=name,
        health="not-seen",
        pool=None,
        gpus=0,
        hours=0,
        deaths=0,
        cleared_at=None,
        weeks=[],
        faults=[],
        latest_deaths=[],
    )


def worst_first(node: NodeSummary) -> tuple[int, int, str, str]:
    return NODE_HEALTHS.index(node.health), -node.deaths - len(node.faults), node.cluster, node.name


def _health(record: NodeRecord, fault: NodePeriod | None, cause: str | None) -> NodeHealth:
    """Judges a node by its record, its present fault and the `cause` of its open incident."""
    if (fault and not fault.planned) or cause not in (None, UNRELIABLE):
        return "faulty"
    return "unreliable" if record.blame or cause else "planned" if fault else "no-fault-seen"


def _node(
    rules: Rules,
    cluster: str,
    record: NodeRecord,
    seen: NodePeriod | None,
    fault: NodePeriod | None,
    health: NodeHealth,
    as_of: float,
) -> NodeSummary:
    numbers = range(week_of(as_of) - WEEKS + 1, week_of(as_of) + 1)
    since = numbers[0] * WEEK

    def title(cause: str, kind: str = "Node") -> str:
        return worded_cause(rules, cause, kind).title

    faults = [
        NodeFault(Moment(one.start), Moment(one.end), one.cause, title(one.cause), one.shared)
        for one in record.faults
        if one.end >= since
    ]
    if fault:
        faults.append(NodeFault(Moment(fault.start), None, fault.cause, title(fault.cause), fault.shared))
    weeks = []
    for number in numbers:
        work, began = record.weeks.get(number, Work()), sum(week_of(max(one.start, since)) == number for one in faults)
        weeks.append(NodeWeek(Moment(number * WEEK), round(work.seconds / 3600, 3), work.deaths, began))
    return NodeSummary(
        cluster=cluster,
        name=record.node,
        health=health,
        pool=record.pool or None,
        gpus=sum(seen.gpus.values()) if seen else 0,
        hours=round(sum(week.hours for week in weeks), 3),
        deaths=sum(week.deaths for week in weeks),
        cleared_at=Moment(record.since) if record.since else None,
        weeks=weeks,
        faults=faults[::-1],
        latest_deaths=[
            NodeDeath(Moment(one.at), one.workload, one.cause, title(one.cause, one.workload.kind), one.names_hardware)
            for one in reversed(record.deaths)
            if one.at >= since
        ],
    )
