"""Finds a run whose pods are all running, and which has been silent for far longer than it ever was."""

from datetime import UTC, datetime

from correlate.detect.metrics import gpu_hang
from correlate.detect.node.gpu_stack import gpus_of
from correlate.detect.pod.containers import main_container
from correlate.finding import IDLE, NEVER, STALLED, UNEXPLAINED, UNSETTLED, Finding
from correlate.incident import Incident
from correlate.quotes import Text, quoted
from correlate.state.cluster import ClusterState
from correlate.text import count, duration, excerpt
from ingest.signals import SECOND_LOOK, Pod, Progress, Ref, Workload

NO_PROGRESS = "no-progress"
_TIMES_THE_LONGEST = 3
"""An evaluation or a checkpoint often takes twice as long as the last, when the storage is busy."""
_FREQUENT = 6
"""`timing.silent` is for a run that prints at least this often, in seconds."""
_MOST_TIMES_AS_LONG = 5
_HAS_PAUSED = 12 * 3600
"""A run that has taken steps for this long has ended an epoch or evaluated, if it ever does."""


def examine(view: ClusterState, run: Ref) -> Finding | None:
    """Returns the run's hang. Only the silence that was seen counts, so time alone never makes one."""
    progress = view.progress.current(run, view.now)
    silence, allowed = (silence_of(view, progress), allowed_silence(view, progress)) if progress else (0, NEVER)
    if silence < max(allowed, view.timing.silent) and run not in view.progress.has_spun:
        return None
    obj = view.objects.live.get(run)
    if view.is_gone(run) or (type(obj) is Workload and (obj.deleting is not None or view.ends_its_parts(obj))):
        return None
    pods = list(view.objects.pods_of(run))
    if any(_has_own_fault(view, other) for other in pods):
        return None
    running = list(filter(_is_running, pods))
    last_output = progress.last_output if progress else 0
    gpus = gpu_hang.read(view, running, last_output)
    number = sum(map(gpus_of, running))
    held = f"{count(number, 'GPU')} {'is' if number == 1 else 'are'} held. " if number else ""
    pod = next((pod for pod in running if progress and (pod.ref, pod.uid) == (progress.pod, progress.uid)), None)
    if progress and pod and silence >= max(allowed, _least_silence(view, progress, gpus)):
        since, what, recheck = last_output, held + _last_sign(view, progress), progress.valid_until
        evidence = f"Its longest pause before was {duration(progress.longest_gap or 0)}."
    elif (progress is None or progress.longest_gap is None) and gpus.show_hang_alone(view, last_output):
        since, what, recheck = gpus.since, held.strip(), view.now + view.timing.refresh
        evidence = f"None of its GPUs has done any work since {_clock(since)}."
        pod = pod or min(running, key=lambda pod: pod.ref)
    else:
        return None
    pod = gpus.odd_pod or pod
    return Finding(
        about=run,
        pattern=STALLED,
        cause=NO_PROGRESS,
        since=since,
        due=since,
        what=what + f" {gpus.words}".rstrip(),
        evidence=(evidence,),
        pod=pod,
        container=progress.container if progress and progress.pod == pod.ref else main_container(view, pod),
        recheck=recheck,
    )


def silence_of(view: ClusterState, progress: Progress) -> float:
    """Returns for how long the whole run is known to have been silent."""
    needed = progress.time_to_confirm
    is_confirmed = progress.watched >= (min(needed, SECOND_LOOK) if view.is_snapshot else needed)
    return progress.silent_until - progress.last_output if is_confirmed else 0.0


def allowed_silence(view: ClusterState, progress: Progress) -> float:
    """Returns the silence that the run's past explains. A run with no rhythm may be silent for ever."""
    if progress.longest_gap is None:
        return NEVER
    # A Spark stage prints as its tasks end, and then waits for the slowest.
    may_pause = progress.may_pause or view.kind(progress.run).family == "spark"
    pause = view.timing.pause if may_pause else min(progress.likely_pause, view.timing.pause)
    return max(pause, _TIMES_THE_LONGEST * progress.longest_gap)


def _least_silence(view: ClusterState, progress: Progress, gpus: gpu_hang.Reading) -> float:
    """Returns the shortest silence that is a hang, whatever the run's pauses were.

    A young run may be in its first evaluation, which no line announced. Unless its GPUs rule that out, it must miss as
    many lines as a run that prints frequently does in `timing.silent`.
    """
    least = gpus.least_silence(view.timing)
    if gpus.verdict == "hung" or progress.stepped_for >= _HAS_PAUSED:
        return least
    missing_lines = view.timing.silent * min(progress.usual_gap / _FREQUENT, _MOST_TIMES_AS_LONG)
    return max(least, min(missing_lines, progress.stepped_for / 2))


def may_still_hang(view: ClusterState, incident: Incident) -> bool:
    """Says whether the pod of a hang still runs, and its run has not been seen to take a step since."""
    if incident.cause != NO_PROGRESS:
        return False
    for name in incident.pods:
        pod = view.objects.live.get(Ref("", "Pod", incident.subject.namespace, name))
        if type(pod) is Pod and _is_running(pod) and not gpu_hang.works(view, pod.ref):
            known = (view.progress.current(ref, view.now) for ref in view.objects.chain(pod.ref))
            # The incident was last updated well into the silence.
            if not any(each and each.last_step > incident.updated_at - view.timing.silent / 4 for each in known):
                return True
    return False


def _is_running(pod: Pod) -> bool:
    return pod.phase == "Running" and pod.deleting is None


def _has_own_fault(view: ClusterState, pod: Pod) -> bool:
    """Says whether the pod is lost, failing or waiting for a node, which tells more than the silence of its peers."""
    finding = view.findings.by_object.get(pod.ref)
    return finding is not None and finding.pattern not in (UNSETTLED, UNEXPLAINED, STALLED, IDLE, "not-ready")


def _clock(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%H:%M:%S} UTC"


def _last_sign(view: ClusterState, progress: Progress) -> Text:
    who = "It" if view.objects.is_top(progress.run) else f"{progress.run.kind} {progress.run.name}"
    verb = "printed" if progress.source == "log" else "reported its progress"
    words = f"{who} {verb} every {duration(max(progress.usual_gap, 1))} until {_clock(progress.last_output)}"
    if progress.percent is not None:
        words += f", at {progress.percent}%"
    return words + quoted(f': "{excerpt(progress.line, 200)}"') + "." if progress.line else words + "."
