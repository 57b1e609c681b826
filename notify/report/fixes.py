"""Chooses the three fixes that would have saved the most incidents and GPU-hours. No incident is counted twice."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from correlate.causes import cause_named
from notify.report.cost import Cost
from notify.report.history import History
from notify.report.model import Fix, UnreliableNode
from notify.report.subjects import commonest, subject, workload
from storage.history.report_queries import Detail, Row

_Key = tuple[str, ...]

_MOST = 3
_FEW_GPU_HOURS = 10
"""Hours count as a share of at least this, so that minutes do not outweigh incidents in a cheap week."""
_VAGUE = 0.6
"""A cause in a whole namespace is harder to act on, so it must save this much more than one thing in it."""


def choose(
    history: History,
    opened: Sequence[Row],
    cost: Cost,
    nodes: Mapping[str, list[str]],
    unreliable: Sequence[UnreliableNode],
) -> list[tuple[Fix, list[str]]]:
    """Chooses among the incidents that were opened in the period, or that lost GPU time in it.

    Each fix comes with the ids of those that it would have saved.
    """
    read, rows, hours = history.read, history.rows, cost.by_incident
    suspects = {(node.cluster, node.name) for node in unreliable}
    new = {row.id for row in opened}
    total = max(cost.total, _FEW_GPU_HOURS)
    worth = dict.fromkeys(new, 1 / max(1, len(new)))
    for id, lost in hours.items():
        worth[id] = worth.get(id, 0) + lost / total
    images = read.parts("image", [id for id in worth if cause_named(rows[id].cause).blames == "image"])
    groups: dict[_Key, list[str]] = defaultdict(list)
    for id in sorted(worth):
        for key in _keys(rows[id], nodes.get(id, ()), images.get(id, ()), suspects):
            groups[key].append(id)
    for key, ids in list(groups.items()):
        # One workload's trouble is no case against its node.
        is_guess = key[0] == "node" and key[1:] not in suspects and rows[ids[0]].kind != "Node"
        if is_guess and len({workload(rows[id]) for id in ids}) == 1:
            del groups[key]

    def rank(key: _Key) -> tuple[float, _Key]:
        return -round(sum(map(worth.__getitem__, groups[key])) * (_VAGUE if key[0] == "namespace" else 1), 9), key

    chosen: list[tuple[float, Fix, list[str]]] = []
    heapq.heapify(queue := list(map(rank, groups)))
    while queue and len(chosen) < _MOST:
        score, key = heapq.heappop(queue)
        if (fresh := rank(key))[0] != score:  # An earlier fix has claimed some of it.
            heapq.heappush(queue, fresh)
            continue
        if not (ids := [id for id in groups[key] if worth[id]]):
            break
        example = max(ids, key=lambda id: (rows[id].kind == "Node", hours.get(id, 0), rows[id].opened_at))
        saved = sum(id in new for id in ids), sum(hours.get(id, 0) for id in ids)
        fix = _fix(key, [rows[id] for id in ids], rows[example], read.details([example]).get(example, Detail()), *saved)
        chosen.append((sum(worth[id] for id in ids), fix, ids))
        worth.update(dict.fromkeys(ids, 0))
    return [(fix, ids) for _, fix, ids in sorted(chosen, key=lambda scored: -scored[0])]


def _keys(row: Row, nodes: Sequence[str], images: Sequence[str], unreliable: Collection[_Key]) -> Iterator[_Key]:
    """Yields the groups that an incident counts towards.

    A node or an image is blamed only for causes that it can have, and only where it was the only one. An
    unreliable node can also cause a crash with no known reason.
    """
    if row.kind == "Node":
        yield "node", row.cluster, row.name
        return
    cause = cause_named(row.cause)
    if len(nodes) == 1 and (cause.blames == "node" or (cause.bare_exit and (row.cluster, nodes[0]) in unreliable)):
        yield "node", row.cluster, nodes[0]
    if len(images) == 1:
        yield "image", row.cluster, images[0], row.cause
    yield "workload", *workload(row), row.cause
    if row.namespace:
        yield "namespace", row.cluster, row.namespace, row.cause


def _fix(key: _Key, rows: Sequence[Row], example: Row, detail: Detail, incidents: int, gpu_hours: float) -> Fix:
    kind, cause = key[0], example.cause
    record = cause_named(cause)
    remedy = "" if record.blames == "image" else record.remedy
    if kind == "node":
        action = f"Repair or replace the node {key[2]}"
    elif kind == "image":
        action = f"{record.remedy} {key[2]}"
    elif kind == "namespace":
        whom = f"{len(set(map(workload, rows))):,} workloads in {example.namespace}"
        action = f"{remedy} {whom}" if remedy else f"Find what is behind {cause} for {whom}"
    else:
        action = f"{remedy} {subject(rows)}" if remedy else f"Fix {subject(rows)}, which {detail.title or 'fails'}"
    return Fix(
        kind=kind,
        cluster=example.cluster,
        action=action,
        advice=detail.explanation,
        cause=cause,
        fixer="platform" if kind == "node" else commonest(row.fixer for row in rows),
        incidents=incidents,
        gpu_hours=round(gpu_hours, 3),
        incident=example.id,
    )
