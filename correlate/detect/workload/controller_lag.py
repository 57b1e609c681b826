"""Detects workloads that their controller has not got to. Nothing fails and no Event comes: only the delay shows."""

from msgspec.structs import replace

from correlate.detect.workload.create_refused import real_errors
from correlate.finding import NEVER, Finding, SuspectedRoot
from correlate.state.cluster import ClusterState
from correlate.text import sentence
from ingest.signals import Workload


def waiting_for_controller(view: ClusterState, workload: Workload) -> Finding | None:
    """Finds a run that is not started, or whose status is behind its job.

    The Created condition can itself come late, so age counts from creation.
    """
    ref, kind = workload.ref, view.kind(workload.ref)
    if not kind.started or kind.role != "run":
        return None
    job = next(view.objects.child_workloads(ref), None) if kind.wraps else None
    if workload.state == "new" and not any(view.objects.children(ref)) and (kind.wraps or workload.uid):
        cause, since = "stuck-created", workload.created or view.began(ref, "stuck")
        lack = "has not been given a job" if kind.wraps else "has no status and no pods"
        what = f"{ref.kind} {ref.name} was created, but {lack}."
    elif job is not None and job.state in ("succeeded", "failed"):
        cause, since = "stuck-status", job.ended or view.began(ref, "stuck")
        what = f"The {job.ref.kind} of {ref.kind} {ref.name} has ended, but the {ref.kind} does not say so."
    else:
        return None
    # It suspects its controller from half-way on, so that a backlog is recognised before its first victim is due.
    halfway = since + view.timing.stuck / 2
    errors = real_errors(view.events.about(workload, "ReconcileError"))
    found = Finding(
        about=ref,
        pattern="stuck",
        cause=cause,
        since=since,
        due=since + view.timing.stuck,
        what=what + (f" Its controller says: {sentence(errors[0].message)}" if errors else ""),
        fixer="owner" if errors and cause == "stuck-created" else None,
        recheck=halfway if halfway > view.now else NEVER,
    )
    if kind.controller and not errors and halfway <= view.now:
        return replace(found, suspicion=SuspectedRoot(view.objects.controller(kind.controller), "controller"))
    return found
