"""Records what the detectors have found of a pod or a run as attempts."""

import sys

from msgspec.structs import replace

from correlate.attempt import Attempt, Outcome, pod_key
from correlate.detect.node import job_deaths
from correlate.detect.node.gpu_stack import gpus_of
from correlate.detect.pod import containers, identity, phases, restarts, steps
from correlate.detect.workload import schedules
from correlate.finding import NEVER, UNEXPLAINED, UNSETTLED, Finding
from correlate.impact.served import has_served
from correlate.state.attempts import SLOW_RUN
from correlate.state.cluster import ClusterState
from correlate.state.events import STEPS
from ingest.signals import Container, Event, LogTail, Pod, Ref, Seen, Workload

_RECREATED = 60
"""A pod that is deleted this soon after its container failed was deleted because of that."""


def record_pod(
    view: ClusterState, pod: Pod, chain: list[Ref], finding: Finding | None, *, is_live: bool
) -> tuple[Finding | None, bool]:
    """Records the pod's attempts, and returns its latest failure and whether its workload has news.

    `chain` leads from the pod up to its workload, and `finding` is what the pod shows now.
    """
    attempts = view.attempts
    prior = attempts.failure_of(chain[-1], pod.ref, pod.uid)
    is_leaving = pod.deleting is not None or not is_live
    fault = _fault(view, pod, finding, prior, is_leaving=is_leaving)
    if fault and _was_stopped(view, pod, chain, fault, is_new=not (prior and prior.ended_pod)):
        fault = None
    is_over = is_leaving or pod.phase in ("Succeeded", "Failed")
    if not is_live or pod.phase in ("Succeeded", "Failed"):
        view.holds.release(pod_key(pod.uid, pod.ref), min(_finished(pod) or view.now, view.now))
    restarted = None if is_over else _record_restarts(view, pod, chain, fault)
    if fault is None:
        news = attempts.clear_failure(chain[-1], pod)
        if is_over and (news or not attempts.has_ended(pod)):
            _record_end(view, pod, chain)
            news |= steps.has_succeeded(pod)
        return None, news
    if restarted is not None:
        attempt = restarted
    elif prior is None or fault is not prior.finding:
        attempt = _failed_pod(view, pod, chain, fault, prior)
    elif prior.streak:
        attempt = _outlived(view, pod, chain, prior, prior.streak.looping_since is None)
    else:
        is_settled = prior.ended_pod or prior.outcome == "lost"
        attempt = replace(prior, end=prior.end if is_settled else view.now, ended_pod=True)
    if attempt.ended_pod and not attempt.streak and not attempts.has_ended(pod):
        _count(view, pod, attempt)
    return fault, _add_failure(view, attempt)


def record_late_log(view: ClusterState, chain: list[Ref], uid: str) -> bool:
    """Diagnoses a failed pod again that has since been replaced under its name. Returns whether that gave news."""
    prior = view.attempts.failure_of(chain[-1], chain[0], uid)
    pod = prior.finding.pod if prior and prior.finding and prior.finding.ended else None
    fault = phases.how_it_ended(view, pod) if pod else None
    if prior is None or pod is None or fault is None:
        return False
    return _add_failure(view, _diagnosed(view, prior, fault, _container(pod, fault.container)))


def record_run(view: ClusterState, subject: Ref, run: Workload, failure: Finding | None) -> None:
    """Records the end of a job or a scheduled run. One that is retried is unfinished again."""
    attempts, last = view.attempts, view.attempts.last_run(subject)
    part = None if run.ref == subject else run.ref
    if run.state not in ("succeeded", "failed"):
        if last and last.run == part:
            attempts.clear_run(subject)
        return
    end = min(run.ended or (last.end if last and last.uid == run.uid else view.now), view.now)
    top = view.objects.last_seen(subject) if part else run
    attempt = Attempt(
        workload=subject,
        workload_uid=top.uid if top else "",
        series=identity.series_of(view, subject),
        run=part,
        uid=run.uid,
        created=run.created,
        start=run.started or run.created,
        end=end,
        outcome="failed" if failure else "succeeded" if run.state == "succeeded" else "stopped",
        cause=failure.cause if failure else "",
        error=failure.error if failure else "",
        recent_runs=schedules.recent_runs(last, run, has_failed=failure is not None) if part else "",
        signals=(Seen(end, run),),
    )
    attempts.add_run(attempt, is_needed=part is not None or failure is not None)
    if part is None and failure is None:
        attempts.forget_others(subject)


def attempt_of(view: ClusterState, pod: Pod, chain: list[Ref], end: float, outcome: Outcome) -> Attempt:
    """Describes the run that the pod is in. After a recorded failure of its main container, that is the next one."""
    name = containers.main_container(view, pod)
    main = _container(pod, name)
    last = view.attempts.last_restart(pod, name)
    restart, start = (main.restarts, _started(main)) if main else (0, None)
    if last and last.restart >= restart:
        restart, start = last.restart + 1, None
    elif not restart:  # Init containers hold the GPUs too.
        start = min(filter(None, map(_started, pod.containers)), default=None)
    top, kind, gpus = view.objects.last_seen(chain[-1]), view.kind(chain[-1]), gpus_of(pod) if pod.node else 0
    return Attempt(
        workload=chain[-1],
        workload_uid=top.uid if top else "",
        is_job=pod.spec.restart_policy != "Always" if chain[-1].kind == "Pod" else kind.role in ("run", "schedule"),
        family=kind.family if gpus else "",
        series=identity.series_of(view, chain[-1]),
        run=chain[-2] if len(chain) > 2 else None,
        step=identity.step_of(pod),
        rank=identity.rank_of(pod),
        pod=pod.ref.name,
        uid=pod.uid,
        container=name,
        restart=restart,
        node=pod.node,
        created=pod.created,
        start=start and min(start, end),
        end=end,
        gpus=gpus,
        template=identity.template_of(pod, name),
        revision=identity.revision_of(pod),
        was_ready=pod.ready or _was_ready(view, pod, start),
        has_served=kind.role == "server" and has_served(view, pod),
        outcome=outcome,
    )


def _count(view: ClusterState, pod: Pod, attempt: Attempt) -> None:
    """Adds an attempt that has just ended to the sums of its node and its job."""
    job_deaths.count_run(view, pod, attempt)
    if attempt.workload.kind == "Pod" or view.kind(attempt.workload).role == "run":
        view.attempts.spending.add(attempt)


def _add_failure(view: ClusterState, attempt: Attempt) -> bool:
    if is_news := view.attempts.add_failure(attempt):
        job_deaths.note_failure(view, attempt)
    return is_news


def _fault(
    view: ClusterState, pod: Pod, finding: Finding | None, prior: Attempt | None, *, is_leaving: bool
) -> Finding | None:
    """Returns what is wrong with a pod, or what was before it was deleted, whatever the deletion has done to it."""
    known = prior.finding if prior else None
    if not is_leaving or (finding and finding.pattern == "node"):
        return finding if finding and finding.pattern not in (UNSETTLED, UNEXPLAINED, "stuck") else None
    if known and known.ended and known.pod:
        return phases.how_it_ended(view, known.pod) or known  # Its log may have arrived since.
    return (None if known and known.pattern == "node" else phases.how_it_ended(view, pod)) or known


def _was_stopped(view: ClusterState, pod: Pod, chain: list[Ref], fault: Finding, *, is_new: bool) -> bool:
    """Says whether a controller ended the pod with a signal, as Argo does on a shutdown and Katib to stop early."""
    container = _container(fault.pod or pod, fault.container)
    ended = container.exit if container and pod.uid and fault.ended and fault.pattern == "failed" else None
    if ended is None or not steps.is_stop(ended):
        return False
    owners = [owner for ref in chain[1:] if type(owner := view.objects.last_seen(ref)) is Workload]
    runs = [owner for owner in owners if view.kind(owner.ref).role == "run"]
    if ended.code == 143 and any(run.state == "succeeded" and (pod.step or view.kind(run.ref).wraps) for run in runs):
        return True  # An early stop, or the end of a daemon step.
    if is_new and view.attempts.has_ended(pod):
        return True  # It was taken for stopped, and its run has been resumed since.
    return is_new and any(
        run.state == "suspended" or run.deleting is not None or (run.ended or NEVER) < (ended.finished or 0)
        for run in runs
    )


def _record_restarts(view: ClusterState, pod: Pod, chain: list[Ref], fault: Finding | None) -> Attempt | None:
    """Records each container's latest failed run, and returns the one that `fault` is about, if any."""
    leading = None
    for container in pod.containers:
        if not restarts.failed_and_restarts(pod, containers.spec_of(pod, container.name), container):
            continue
        is_lead = fault is not None and (fault.pattern, fault.container) == ("crash-loop", container.name)
        is_lead |= fault is not None and fault.pattern == "crash-loop" and not container.name
        last, number = view.attempts.last_restart(pod, container.name), restarts.last_run_number(container)
        finished, run = restarts.last_run(container, view.now)
        if not is_lead and ((last and last.restart >= number) or finished < view.now - 2 * SLOW_RUN):
            continue
        found = fault if fault and is_lead else containers.of_terminated(view, pod, container, "crash-loop", finished)
        base = attempt_of(view, pod, chain, finished, "lost" if restarts.was_rebooted(container.exit) else "failed")
        is_side = container.name != base.container
        start = finished - run if container.exit and container.exit.started else None
        attempt = replace(
            _diagnosed(view, base, found, container),
            container=container.name,
            is_side=is_side,
            restart=number,
            start=start,
            gpus=0 if is_side else base.gpus,
            was_ready=bool(last and last.restart == number and last.was_ready) or _was_ready(view, pod, start),
            streak=restarts.streak_of(view, pod, container),
            ended_pod=False,
        )
        if not (last and last.restart >= number):
            _count(view, pod, attempt)
        view.attempts.add_restart(attempt if is_lead else replace(attempt, finding=None))
        leading = attempt if is_lead else leading
    return leading


def _record_end(view: ClusterState, pod: Pod, chain: list[Ref]) -> None:
    """Records a pod that has succeeded, or that was ended on purpose."""
    end = _finished(pod)
    # A server that is told to stop exits with 0 too.
    has_succeeded = steps.has_succeeded(pod) and (pod.deleting is None or view.kind(chain[-1]).role == "run")
    attempt = attempt_of(view, pod, chain, min(end or view.now, view.now), "succeeded" if has_succeeded else "stopped")
    top = view.objects.last_seen(chain[-1])
    may_fail = view.kind(chain[-1]).role not in ("server", "notebook") and len(chain) > 1
    is_done = type(top) is Workload and top.state == "succeeded"
    if not view.attempts.has_ended(pod):
        _count(view, pod, attempt)
    view.attempts.add_other(attempt, is_needed=may_fail and not is_done)


def _failed_pod(view: ClusterState, pod: Pod, chain: list[Ref], fault: Finding, prior: Attempt | None) -> Attempt:
    """Describes a pod that has failed, that is on a dead node, or that cannot start or get ready."""
    outcome: Outcome = "lost" if fault.pattern == "node" else "blocked"
    if fault.ended:
        outcome = "stopped" if fault.planned else "failed"
    pod = fault.pod or pod
    attempt = attempt_of(view, pod, chain, fault.since, outcome)
    attempt = _diagnosed(view, attempt, fault, _container(pod, fault.container) if fault.ended else None)
    if prior and prior.key == attempt.key:
        attempt = replace(attempt, was_ready=attempt.was_ready or prior.was_ready)
        attempt = replace(attempt, workload_uid=prior.workload_uid or attempt.workload_uid)  # Its name may be reused.
    return replace(attempt, container=fault.container or attempt.container, ended_pod=fault.ended)


def _outlived(view: ClusterState, pod: Pod, chain: list[Ref], restart: Attempt, is_untold: bool) -> Attempt:
    """Records the deletion of a pod whose container had failed, and returns that failure.

    Some controllers recreate a pod at its first restart. That is the pod's death, unless it was a loop by itself.
    """
    if view.attempts.has_ended(pod):
        return restart
    _record_end(view, pod, chain)
    return replace(restart, ended_pod=is_untold and view.now <= restart.end + _RECREATED)


def _diagnosed(view: ClusterState, attempt: Attempt, fault: Finding, container: Container | None) -> Attempt:
    """Returns the attempt with a failure's cause, and with the Events and the log from which that was read."""
    signals: list[Event | LogTail] = []
    if fault.pod and (container or fault.ended):
        events = view.events.of(fault.pod.ref, fault.pod.uid)
        signals += (event for event in events if event.reason not in STEPS and event.reason != "BackOff")
    if fault.pod and container and (tail := view.events.log(fault.pod, container)):
        signals.append(tail)
    code = container.exit.code if container and container.exit else -1
    never = sys.float_info.max  # JSON has no infinity.
    return replace(
        attempt,
        cause=fault.cause,
        exit_code=code if code >= 0 else None,
        error=fault.error,
        finding=replace(fault, due=min(fault.due, never), recheck=never),
        signals=tuple(signals),
    )


def _was_ready(view: ClusterState, pod: Pod, start: float | None) -> bool:
    return start is not None and view.attempts.last_ready.get(pod.ref, 0.0) > start


def _container(pod: Pod, name: str) -> Container | None:
    return next((container for container in pod.containers if container.name == name), None)


def _finished(pod: Pod) -> float:
    """Returns when a finished pod's last container ended, or else 0."""
    if pod.phase not in ("Succeeded", "Failed"):
        return 0.0
    exits = [container.exit for container in pod.containers if container.state == "terminated" and container.exit]
    return max((ended.finished or 0.0 for ended in exits), default=0.0)


def _started(container: Container) -> float | None:
    is_over = container.state == "terminated" and container.exit
    return container.exit.started if is_over and container.exit else container.running_since
