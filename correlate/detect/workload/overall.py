"""What a workload shows apart from its pods."""

from msgspec.structs import replace

from correlate.detect import events_only
from correlate.detect.workload import conditions, controller_lag, create_refused, failed_runs, replaced_pods, schedules
from correlate.finding import LATER, NEVER, Finding, unsettled
from correlate.state.cluster import ClusterState
from ingest.signals import Workload


def examine(view: ClusterState, workload: Workload, *, is_top: bool) -> Finding | None:
    ref, role = workload.ref, view.kind(workload.ref).role
    if is_top and has_failed(workload):
        return failed_runs.failed(view, ref, workload)
    if workload.state not in ("new", "active") or workload.deleting is not None or ref not in view.objects.live:
        return None
    found = [
        _last_run(view, workload) if is_top else None,
        create_refused.examine(view, workload),
        conditions.examine(view, workload),
        events_only.of_workload(view, workload)
        if view.is_snapshot and not workload.uid and _is_unwell(view, workload)
        else None,
        controller_lag.examine(view, workload),
        replaced_pods.examine(view, ref, workload) if is_top else None,
        schedules.missed(view, workload) if role == "schedule" else None,
        schedules.overrun(view, workload) if role == "run" else None,
        _short(view, workload, is_top=is_top),
    ]
    signs = list(filter(None, found))
    if not signs:
        return None
    lead = min(signs, key=lambda each: (each.pattern == LATER, each.due == NEVER, _is_old_news(view, each)))
    return replace(lead, recheck=min(each.recheck for each in signs))


def _is_unwell(view: ClusterState, pasted: Workload) -> bool:
    """Unless its own numbers show that what its Events tell is over."""
    counts = pasted.counts
    is_served = (
        view.kind(pasted.ref).role == "server"
        and pasted.ready is not False
        and counts.get("ready", 0) >= counts.get("desired", 0)
    )
    return not is_served and not counts.get("succeeded")


def _is_old_news(view: ClusterState, finding: Finding) -> bool:
    """A schedule's failed run of last week must not hide that it has not run since."""
    return finding.final and finding.due + view.timing.final <= view.now


def has_failed(workload: Workload) -> bool:
    """Says whether the run has failed by itself, and not because it is being deleted."""
    if workload.deleting is not None and (workload.ended or 0) > workload.deleting:
        return False
    counts = workload.counts
    # An Experiment with no limit on failed Trials ends Succeeded even when all of them failed.
    all_failed = workload.state == "succeeded" and 0 < counts.get("total", 0) == counts.get("failed")
    return workload.state == "failed" or all_failed


def _last_run(view: ClusterState, schedule: Workload) -> Finding | None:
    run = view.pod_failures.last_run(schedule.ref)
    run_failed = run is not None and run.state == "failed" and (run.created or 0) >= (schedule.created or 0)
    return failed_runs.failed(view, schedule.ref, run) if run and run_failed else None


def _short(view: ClusterState, workload: Workload, *, is_top: bool) -> Finding | None:
    """Knative scales a failed revision to zero, so having no failing pod is not yet health."""
    short = workload.counts.get("current", 0) < workload.counts.get("desired", 0)
    return (
        unsettled(workload.ref, view.began(workload.ref, "unsettled"))
        if short or (is_top and workload.ready is False)
        else None
    )
