"""Writes the public JSON form of `status`. Fields may be added; none is renamed or removed."""

from collections.abc import Iterable
from typing import Any

from msgspec import to_builtins

from correlate.health.model import Reason
from correlate.incident import as_json, rfc3339
from correlate.status.model import Branch, Usage, WorkloadHealth, total
from firstfault.commands.output import json_time
from firstfault.commands.status.views import Detail, Overview, gist, told
from ingest.signals import LostSight


def overview(view: Overview) -> dict[str, Any]:
    return {
        "cluster": view.cluster,
        "as_of": rfc3339(view.now),
        "families": [
            {
                "name": family.name,
                "workloads": [workload(one, one.reasons, view.now) for one in view.listed(family)],
                "not_listed": {health: view.left_out(family)[health] for health in ("finished", "failed", "stopped")},
                **usage(total(one.usage for one in family.workloads)),
                "unreadable": unreadable(family.unreadable),
            }
            for family in view.families
        ],
        "other_faults": [{**to_builtins(fault.subject), "cause": fault.cause} for fault in view.others],
        "unreadable": unreadable(view.unreadable),
    }


def detail(view: Detail) -> dict[str, Any]:
    part = {**to_builtins(view.named), "why": [_reason(reason) for reason in view.named_reasons]}
    return {
        "cluster": view.cluster,
        "as_of": rfc3339(view.now),
        "workload": workload(view.standing, view.reasons, view.now),
        "named": None if view.named == view.standing.ref else part,
        "tree": _branch(view.tree),
        "pod_defaults": [
            {"name": one.name, "applied": one.is_applied, "reason": one.reason, "text": one.text, "pods": one.pods}
            for one in view.pod_defaults
        ],
        "larger_fault": as_json(view.standing.part_of, view.now) if view.standing.part_of else None,
        "unreadable": unreadable(view.unreadable),
    }


def workload(one: WorkloadHealth, reasons: Iterable[Reason], now: float) -> dict[str, Any]:
    reason, since = gist(one)
    larger = one.part_of
    return {
        **to_builtins(one.ref),
        "family": one.family or None,
        "health": one.health,
        "reason": reason,
        "since": json_time(since),
        "claimed": one.claimed or None,
        "claim_differs": one.status_disagrees,
        "created": json_time(one.created),
        "queue": one.queue or None,
        **usage(one.usage),
        "finished_runs": one.runs,
        "why": [_reason(reason) for reason in reasons],
        "incident": as_json(one.incident, now) if one.incident else None,
        "part_of": {**to_builtins(larger.subject), "cause": larger.cause, "title": larger.title} if larger else None,
    }


def usage(used: Usage) -> dict[str, Any]:
    return {
        "pods": {"live": used.pods, "ready": used.ready, "restarts": used.restarts},
        "requests": {"cpu": round(used.cpu, 3), "memory": round(used.memory), "gpu": round(used.gpus, 3)},
    }


def _reason(one: Reason) -> dict[str, Any]:
    return {
        "state": one.state,
        "text": told(one, rfc3339),
        "since": json_time(one.since),
        "about": to_builtins(one.about),
        "count": one.count,
        "room": one.capacity or None,
        "next_run": json_time(one.next_run),
    }


def _branch(one: Branch) -> dict[str, Any]:
    return {
        **to_builtins(one.ref),
        "state": one.state,
        "created": json_time(one.created),
        "failing": one.failing,
        "cause": one.cause or None,
        "node": one.node or None,
        "node_state": one.node_state or None,
        "restarts": one.restarts,
        "more_alike": one.more,
        "children": [_branch(child) for child in one.children],
    }


def unreadable(losses: Iterable[LostSight]) -> list[dict[str, Any]]:
    return [{**to_builtins(loss.scope), "cause": loss.cause, "detail": loss.detail} for loss in losses]
