"""Decides whether an incident may resolve. It is not enough that its fault is no longer seen."""

from typing import Literal

from correlate.detect import stalled
from correlate.detect.metrics import gpu_idle, serving_errors
from correlate.detect.node import groups, hardware
from correlate.detect.workload import kueue, schedules
from correlate.finding import NEVER, OF_ACCESSORIES, SHARED_ERROR, UNRELIABLE, Finding
from correlate.health.workloads import is_stopped
from correlate.incident import Incident, Resolution
from correlate.merge.verdict import Verdict, is_error
from correlate.state.attempts import LONG_RUN
from correlate.state.cluster import ClusterState
from correlate.state.objects import node_ref
from ingest.signals import Node, Pod, Ref, Workload

_CHURN = 600


def can_judge(view: ClusterState, subject: Ref) -> bool:
    """Returns False while what is known of the subject or its pods may be out of date."""
    if groups.is_group(subject):
        subject = node_ref("")
    return subject in view.own_subjects or not (
        view.visibility.is_stale(subject) or view.visibility.is_stale(_a_pod(subject))
    )


def how_it_went_away(
    view: ClusterState, incident: Incident, verdict: Verdict
) -> Resolution | Literal["unknown"] | None:
    """Returns how an incident with no fault due has ended. None means that it must stay healthy for a while."""
    subject = incident.subject
    is_flaky = schedules.is_flaky(view, subject)
    if verdict.lead is not None and not is_flaky:
        return "expired"
    if subject.kind == SHARED_ERROR:
        return None if all(view.visibility.complete(_a_pod(victim)) for victim in incident.affected) else "unknown"
    if subject in view.own_subjects:
        return None
    places = [subject] if subject.namespace and incident.pattern != "controller" else incident.affected
    if places and all(view.visibility.is_left_out(_a_pod(place)) for place in places) and subject.kind != "Node":
        return "unwatched" if incident.opened_at <= view.watched_until else "unknown"
    if groups.is_group(subject):
        is_seen = all(view.visibility.complete(node_ref(name)) or name in view.objects.nodes for name in incident.nodes)
        return None if is_seen else "unknown"
    if subject.namespace and incident.pattern != "controller" and not view.visibility.complete(_a_pod(subject)):
        return "unknown"
    pods = (Ref("", "Pod", subject.namespace, name) for name in incident.pods)
    if view.visibility.unreadable and not view.visibility.unreadable.isdisjoint((subject, *pods)):
        return "unknown"
    if incident.pattern in OF_ACCESSORIES and any(view.visibility.is_lost(part.ref) for part in incident.tree):
        return "unknown"
    obj = view.objects.live.get(subject)
    if view.is_gone(subject):
        return "deleted"
    if subject.kind == "Node" and hardware.is_unmended(view, incident):
        return "unknown"
    if incident.cause == UNRELIABLE and type(obj) is Node and obj.cordoned:
        return "unknown"  # An idle node proves nothing.
    if obj is None:
        return "unknown" if _may_go_on(view, incident) else _unseen(view, incident)
    if (type(obj) is Pod and obj.phase == "Succeeded") or (type(obj) is Workload and obj.state == "succeeded"):
        return "superseded" if incident.final else "succeeded"
    if type(obj) is Workload and obj.state == "suspended" and kueue.holds(view, subject):
        if incident.pattern != "stuck" and not incident.final:
            return "unknown"  # Its queue has evicted it, and the fault may return with its pods.
    elif type(obj) is Workload and is_stopped(view, obj):
        return "unknown" if incident.pattern == "controller" and verdict.not_yet_due else "stopped"
    if is_flaky:
        return "unknown"
    if incident.final and view.kind(subject).role == "schedule" and view.attempts.last_run(subject) is None:
        return _unless_too_old(view, incident)  # The failed run was cleaned up, and none has finished since.
    if _may_go_on(view, incident):
        return "unknown"
    return "superseded" if incident.final else None


def _may_go_on(view: ClusterState, incident: Incident) -> bool:
    """Says whether a fault that only polling shows has not been seen to end."""
    checks = (stalled.may_still_hang, gpu_idle.may_still_idle, serving_errors.may_still_fail)
    return any(check(view, incident) for check in checks)


def _unseen(view: ClusterState, incident: Incident) -> Resolution | Literal["unknown"] | None:
    """Judges a subject whose kind is not watched by its pods or its victims."""
    subject, objects = incident.subject, view.objects
    if view.visibility.is_unreachable(subject):
        return "unknown"
    if incident.affected:
        all_watched = all(view.visibility.complete(_a_pod(victim)) for victim in incident.affected)
        still_down = incident.cause == "node-not-ready" and not all(pod.ready for pod in objects.pods_on(subject.name))
        return None if all_watched and not still_down else "unknown"
    if next(objects.pods_of(subject), None) is None:
        return "deleted" if incident.pods else _unless_too_old(view, incident)
    if view.visibility.is_lost(subject) and not incident.pods:
        return _unless_too_old(view, incident)
    return "superseded" if incident.final else None


def _unless_too_old(view: ClusterState, incident: Incident) -> Literal["expired", "unknown"]:
    """Expires an old incident of which no further evidence can be expected."""
    return "expired" if (incident.failed_at or incident.updated_at) + view.timing.final <= view.now else "unknown"


def is_healthy_enough(view: ClusterState, subject: Ref, verdict: Verdict, clear_since: float) -> tuple[bool, float]:
    """Returns whether the subject counts as healthy, and when that answer may change by itself.

    A workload that scales all day always has some pod starting or stopping. After a while that is held against it no
    longer, provided that it has a ready pod.
    """
    not_yet_due = [finding for finding in verdict.not_yet_due if not _is_back_after_rare_crash(view, finding)]
    if not not_yet_due:
        return True, NEVER
    if any(map(is_error, not_yet_due)):
        return False, NEVER
    if view.now < clear_since + _CHURN:
        return False, clear_since + _CHURN
    has_ready_pod = any(pod.ready for pod in view.objects.pods_of(subject))
    return has_ready_pod and all(finding.since > clear_since for finding in not_yet_due), NEVER


def _is_back_after_rare_crash(view: ClusterState, finding: Finding) -> bool:
    """Says whether a pod is ready again after a crash that ended a run too long to be part of a quick loop."""
    pod = finding.pod
    if pod is None or not pod.ready or finding.pattern != "crash-loop" or finding.due != NEVER:
        return False
    last = view.attempts.last_restart(pod, finding.container)
    return last is not None and last.end - (last.start or last.end) > LONG_RUN


def backlog_may_return_until(view: ClusterState, incident: Incident) -> float:
    """Returns until when a backlog may be between two waves, unless its controller finishes a run at once.

    Runs that were started together end together, and nothing waits while they all run.
    """
    controller = view.objects.controller_at(incident.subject) if incident.cause == "controller-backlog" else None
    if controller is None:
        return 0.0
    victims = map(view.objects.live.get, incident.affected)
    has_more_work = any(type(victim) is Workload and victim.state in ("new", "active") for victim in victims)
    return view.controllers.of(controller).late_finish + view.timing.reopen if has_more_work else 0.0


def _a_pod(subject: Ref) -> Ref:
    return Ref("", "Pod", subject.namespace, "")
