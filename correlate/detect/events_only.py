"""Diagnoses objects that are known only from Events, as in a paste that holds nothing else."""

import re

from msgspec.structs import replace

from correlate import signatures
from correlate.detect.node import gpu_stack, hardware
from correlate.detect.pod import containers, phases, scheduling
from correlate.detect.workload import conditions, create_refused, failed_runs, messages
from correlate.finding import Finding
from correlate.state.cluster import ClusterState
from correlate.state.events import EVENT_LIFE, PROGRESS, first_of, last_of
from correlate.text import excerpt, sentence
from ingest.signals import Claim, Event, Ref, Workload

_GAVE_UP = re.compile(r"BackoffLimitExceeded|DeadlineExceeded|(?:Job|Application|Workflow)Failed|MetricsUnavailable")
_FIRST_STEPS = frozenset({"Scheduled", "SuccessfulCreate", "SuccessfulCreatePod"})
_FAULT_REASONS = frozenset(
    {"Pending", "Unschedulable", "InternalError", "LatestCreatedFailed", "SparkApplicationSubmissionFailed"}
    | {"ValidationError", "InvalidRayJobSpec", "InvalidRayClusterSpec", "ServerlessModeRejected", "ReconcileError"}
)
"""Events whose message may name a fault that has no pod."""
_STILL_GOING = 600
"""The kubelet reports a lasting fault at least every five minutes."""


def examine(view: ClusterState, ref: Ref) -> Finding | None:
    events = view.events.of(ref)
    if not events or (not view.is_snapshot and last_of(events[0]) + EVENT_LIFE <= view.now):
        return None
    if view.is_snapshot and _has_status_instead(view, ref):
        return None
    if ref.kind == "Pod":
        found = (
            _looping(view, ref, events)
            or _not_started(view, ref, _since_last_progress(events))
            or _unready_or_evicted(view, ref, events)
        )
    elif ref.kind == "Node":
        found = _node(view, ref, events)
    elif ref.kind == "PersistentVolumeClaim":
        found = scheduling.unused_claim(view, Claim(ref=ref)) if _since_last_progress(events) else None
    else:
        found = of_workload(view, Workload(ref=ref))
    found = found and gpu_stack.in_gpu_stack(view, found)
    expiry = last_of(events[0]) + EVENT_LIFE
    return replace(found, recheck=min(found.recheck, expiry)) if found and expiry > view.now else found


def _has_status_instead(view: ClusterState, ref: Ref) -> bool:
    """Says whether the input would show this object if it still existed. Events outlive their objects."""
    if ref.kind == "Pod":
        return view.visibility.complete(ref) or any(view.objects.pods_of(view.objects.top(ref)))
    return (ref.kind, ref.namespace) in view.kinds_shown and view.visibility.complete(Ref("", "Pod", ref.namespace, ""))


def _since_last_progress(events: list[Event]) -> list[Event]:
    """Returns the Events that no progress has followed. A paste rounds ages, so progress at the same time counts."""
    progress = max((last_of(event) for event in events if event.reason in PROGRESS - _FIRST_STEPS), default=0.0)
    placed = max((last_of(event) for event in events if event.reason in _FIRST_STEPS), default=0.0)
    early = ("FailedScheduling", *create_refused.REFUSAL_REASONS)
    return [event for event in events if last_of(event) > max(progress, placed if event.reason in early else 0)]


def _having(events: list[Event], *reasons: str) -> list[Event]:
    return [event for event in events if event.reason in reasons]


def _finding(ref: Ref, pattern: str, cause: str, since: float, what: str, said: str) -> Finding:
    evidence = (excerpt(said),)
    return Finding(about=ref, pattern=pattern, cause=cause, since=since, due=since, what=what, evidence=evidence)


def _looping(view: ClusterState, ref: Ref, events: list[Event]) -> Finding | None:
    """Finds a crash loop.

    A container is started at every turn of its loop, so only a start well after the last back-off or kill ends it.
    """
    back_offs = [event for event in _having(events, "BackOff") if "restarting" in event.message]
    kills = [event for event in _having(events, "Killing") if " probe" in event.message]
    signs = back_offs + kills
    latest = max(map(last_of, signs), default=0.0)
    if not signs or last_of(events[0]) > latest + _STILL_GOING:
        return None
    # A table shows no counts. There a back-off that no start has followed, or such a kill, has to do.
    is_latest = view.is_snapshot and latest >= max(map(last_of, _having(events, "Started")), default=0) - 5
    if max(event.count for event in signs) < view.timing.crashes - bool(kills) and not is_latest:
        return None
    start = signatures.START.match(*(event.message for event in _having(events, "Failed")))
    probes = [event for event in _having(events, "Unhealthy") if not event.message.startswith("Readiness")]
    if start:
        cause, evidence, what = start.cause, start.line, "A container cannot start."
    elif hooks := _having(events, "FailedPostStartHook"):
        cause, evidence = "hook-failed", hooks[0].message
        what = "A container is stopped because its postStart hook fails."
    elif kills:
        cause, evidence = "liveness-kill", (probes or kills)[0].message
        what = "A container is killed because a probe fails."
    else:
        cause, evidence = "crash-loop", signs[0].message
        what = "A container keeps restarting; the Events do not say why."
    found = _finding(ref, "crash-loop", cause, min(map(first_of, signs)), what, evidence)
    return replace(found, container=signs[0].container)


def _not_started(view: ClusterState, ref: Ref, events: list[Event]) -> Finding | None:
    since = min(map(first_of, events), default=view.now)
    said = [event.message for event in _having(events, *containers.PULL_REASONS)]
    if config := next((message for message in said if signatures.CONFIG.match(message)), None):
        return containers.bad_config(view, ref, config, since)
    if image := re.search(r'(?:pull(?:ing)? image|image tag|Container image) "([^"]+)"', "\n".join(said)):
        return containers.pull_failure(view, ref, image[1], said, since)
    if start := next((message for message in said if signatures.START.match(message)), None):
        return messages.read(view, ref, start, since)
    if setup := _having(events, *phases.SETUP_REASONS):
        return phases.setup_failure(view, ref, setup)
    if unplaced := _having(events, "FailedScheduling"):
        message = scheduling.schedulers_message(unplaced)
        return scheduling.unplaced(view, ref, scheduling.placement_obstacle(view, None, message), message, since)
    return None


def _unready_or_evicted(view: ClusterState, ref: Ref, events: list[Event]) -> Finding | None:
    """Finds a readiness probe that has failed for minutes, or the end of a pod that nothing will replace."""
    for event in _having(events, "Unhealthy"):
        lasted = last_of(event) - first_of(event) >= view.timing.not_ready
        # Without a count, the pod's own start tells how long it has gone on.
        lasted |= any(
            event.count == 1 and last_of(event) - last_of(start) >= view.timing.not_ready
            for start in _having(events, "Started")
        )
        if event.message.startswith("Readiness") and lasted and last_of(event) > view.now - _STILL_GOING / 2:
            what = "A container's readiness probe does not pass."
            return _finding(ref, "not-ready", "readiness-failing", first_of(event), what, event.message)
    ended = _having(events, "Evicted", "UnexpectedAdmissionError")
    is_replaced = view.kind(view.objects.top(ref)).role in ("server", "notebook")
    if ended and (ended[0].reason != "Evicted" or not is_replaced):
        return messages.read(view, ref, ended[0].message, first_of(ended[0]))
    return None


def _node(view: ClusterState, ref: Ref, events: list[Event]) -> Finding | None:
    changes = _having(events, "NodeNotReady", "NodeReady", "NodeNotSchedulable", "RemovingNode")
    if changes and changes[0].reason == "NodeNotReady" and not _having(events, "NodeNotSchedulable"):
        cause, what, event = "node-not-ready", "The node controller has marked it as not ready.", changes[0]
    elif errors := hardware.xid_errors(events):
        cause, what, event = "gpu-unhealthy", "One of its GPUs reports a hardware error.", errors[0]
    else:
        return None
    found = _finding(ref, "node", cause, last_of(event), what, event.message)
    return replace(found, due=view.after(found.since, view.timing.node), facts={"node": ref.name, "schedulable": "yes"})


def of_workload(view: ClusterState, workload: Workload) -> Finding | None:
    """Diagnoses a workload from its Events. That includes a pasted one, whose conditions may not be shown."""
    ref = workload.ref
    events = create_refused.real_errors(_since_last_progress(view.events.of(ref)))
    if refused := _having(events, *create_refused.REFUSAL_REASONS):
        return create_refused.refusal(view, ref, refused[0].message, min(map(first_of, refused)))
    if ended := next((event for event in events if _GAVE_UP.search(event.reason)), None):
        run = replace(
            workload, state="failed", reason=ended.reason, message=sentence(ended.message), ended=last_of(ended)
        )
        return failed_runs.failed(view, ref, run)
    stated = (
        conditions.stated(view, ref, f"{event.reason}: {event.message}", first_of(event))
        for event in events
        if event.reason in _FAULT_REASONS
    )
    return conditions.relayed(view, ref, events) or next(filter(None, stated), None)
