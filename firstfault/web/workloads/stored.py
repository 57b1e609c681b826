"""Describes workloads from their stored incidents and attempts, where no correlator sees them."""

from collections.abc import Sequence
from typing import NamedTuple

from correlate.attempt import Attempt, Outcome
from correlate.causes import cause_named, worded_cause
from correlate.health.model import Reason, State
from correlate.incident import Incident, Part
from correlate.status.families import OTHER, family_of
from correlate.status.model import Branch, Health, Usage, WorkloadHealth
from firstfault.commands.status.attempts import ENDINGS, ending
from firstfault.commands.status.views import Detail
from firstfault.oncall.queries import IncidentQueries
from firstfault.settings import Settings
from firstfault.web.workloads.model import ClusterWorkloads, OneWorkload
from ingest.signals import Ref
from storage.attempts.latest import latest_attempts
from storage.store import IncidentFilter

_MOST_READ = 2_000
_LATELY = 86400
"""A workload of which nothing was stored for this long is listed only among the past ones."""
_ENDS: dict[Outcome, tuple[Health, State]] = {
    "succeeded": ("finished", "finished"),
    "failed": ("failed", "failed"),
    "lost": ("failed", "failed"),
    "stopped": ("stopped", "stopped"),
}


class _Known(NamedTuple):
    attempts: Sequence[Attempt]
    incidents: Sequence[Incident]
    """Those of which it is the subject or a victim, newest first."""


def every(queries: IncidentQueries, settings: Settings, cluster: str, as_of: float) -> ClusterWorkloads:
    """Returns the ML or GPU workloads that have an open incident, or one of the cluster's latest attempts."""
    attempts, incidents = dict[Ref, list[Attempt]](), dict[Ref, list[Incident]]()
    for attempt in latest_attempts(queries.store.database, cluster, _MOST_READ):
        attempts.setdefault(attempt.workload, []).append(attempt)
    for view in queries.search(IncidentFilter(cluster=cluster, state="open", absorbed=True, limit=_MOST_READ)):
        for ref in (view.incident.subject, *view.incident.affected):
            incidents.setdefault(ref, []).append(view.incident)
    found = (
        _health(ref, _Known(attempts.get(ref, ()), incidents.get(ref, ())), settings, as_of)
        for ref in dict.fromkeys((*incidents, *attempts))
        if ref.namespace
    )
    return ClusterWorkloads(cluster, "database", as_of, [workload for workload in found if workload.family], {})


def one(
    ref: Ref, attempts: Sequence[Attempt], incidents: Sequence[Incident], settings: Settings, cluster: str, as_of: float
) -> OneWorkload | None:
    """Returns the workload with the owner tree of its latest incident, or None if nothing is stored of it."""
    if not (attempts or incidents):
        return None
    standing = _health(ref, _Known(attempts, incidents), settings, as_of)
    parts = next((incident.tree for incident in incidents if incident.subject == ref and incident.tree), ())
    detail = Detail(
        cluster=cluster,
        now=as_of,
        standing=standing,
        reasons=standing.reasons,
        named=ref,
        named_reasons=(),
        tree=_branch(parts) if parts else Branch(ref, ""),
        pod_defaults=[],
        unreadable=[],
    )
    return OneWorkload("database", detail, [])


def _health(ref: Ref, known: _Known, settings: Settings, as_of: float) -> WorkloadHealth:
    """Says no more than is stored: without an open incident or the end of the whole job, the health is unknown."""
    still = [incident for incident in known.incidents if incident.state == "open"]
    own = next((incident for incident in still if incident.subject == ref), None)
    larger = next((incident for incident in still if incident.subject != ref), None)
    last = ending(known.attempts) if known.attempts else None
    health: Health = "unknown"
    reasons: tuple[Reason, ...] = ()
    if own:
        is_waiting = own.severity == "info" and cause_named(own.cause).queues
        health = "failed" if own.final else "waiting" if is_waiting else "broken"
    elif last and last.outcome in _ENDS and (not (last.pod or last.run) or (ref.kind == "Pod" and last.ended_pod)):
        health, state = _ENDS[last.outcome]
        reasons = (Reason(state, ref, _in_words(last, settings), last.end),)
    else:
        of_larger = larger and f"It was hit by a larger fault: {larger.subject} {larger.title}."
        text = of_larger or (
            _in_words(last, settings) if last else "Its incidents are over, and nothing more is stored."
        )
        reasons = (Reason("unseen", ref, text, last.end if last else None),)
    is_over = health in ("finished", "stopped") or last is None or last.end < as_of - _LATELY
    named = (incident.family for incident in known.incidents if incident.subject == ref)
    has_gpus = any(attempt.gpus for attempt in known.attempts) or bool(own and own.gpus)
    return WorkloadHealth(
        ref=ref,
        family=family_of(settings.catalog, ref) or next(named, "") or (OTHER if has_gpus else ""),
        health=health,
        claimed="",
        status_disagrees=False,
        created=None,
        usage=Usage(gpus=own.gpus if own else 0),
        runs={},
        reasons=reasons,
        incident=None if own and own.parent and larger else own,
        part_of=larger,
        is_past=is_over and not still,
    )


def _in_words(last: Attempt, settings: Settings) -> str:
    who = f"Its last pod, {last.pod}," if last.pod else f"Its last run, {last.run.name}," if last.run else "It"
    title = worded_cause(settings.rules, last.cause, last.workload.kind).title
    why = f": it {title}" if last.cause not in ("", "failed") else ""
    return f"{who} {ENDINGS[last.outcome]}{why}."


def _branch(parts: Sequence[Part]) -> Branch:
    """Nests an incident's lines, which are in depth-first order."""
    top, *below = parts
    starts = [index for index, part in enumerate(below) if index == 0 or part.depth <= top.depth + 1]
    children = (_branch(below[start:end]) for start, end in zip(starts, [*starts[1:], len(below)], strict=False))
    return Branch(top.ref, "", failing=top.failing, children=tuple(children))
