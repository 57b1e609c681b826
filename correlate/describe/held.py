"""Works out which of a workload's pods hold GPUs in vain, and for which incident.

A pod is judged only with its own workload, so its GPUs count once however many faults hit it.
"""

from collections.abc import Iterable, Iterator, Mapping

from correlate.attempt import Hold, pod_key
from correlate.detect.node.gpu_stack import gpus_of
from correlate.finding import IDLE, STALLED, Finding
from correlate.incident import Incident
from correlate.merge.verdict import Verdict
from correlate.state.attempts import LONG_RUN
from correlate.state.cluster import ClusterState
from ingest.signals import Pod, Ref


def note_holds(view: ClusterState, subject: Ref, verdict: Verdict, incidents: Mapping[Ref, Incident]) -> None:
    """Brings the subject's holds in line with its verdict. `incidents` are the open ones."""
    if not (subject.namespace and (verdict.explained or subject in incidents or view.holds.has(subject))):
        return
    holds: dict[Ref, Hold] = {}
    family, is_whole = view.kind(subject).family, False
    for finding, incident in sorted(_faults(view, subject, verdict, incidents), key=lambda fault: fault[0].since):
        if is_whole:
            break
        if _is_between_slow_crashes(view, finding):
            continue
        is_whole = family == "training" and finding.pattern != IDLE  # One rank stops them all.
        for pod in view.objects.pods_of(subject) if is_whole else _pods_of(view, finding):
            if pod.ref not in holds and pod.node and pod.phase not in ("Succeeded", "Failed") and gpus_of(pod):
                holds[pod.ref] = Hold(
                    workload=subject,
                    family=family,
                    pod=pod_key(pod.uid, pod.ref),
                    node=pod.node,
                    gpus=gpus_of(pod),
                    start=_start(view, pod, finding, incident),
                    incident=incident.id,
                    cause=finding.cause,
                    is_idle=finding.pattern == IDLE,
                )
    view.holds.set(subject, (holds[ref] for ref in sorted(holds)), view.now)


def _faults(
    view: ClusterState, subject: Ref, verdict: Verdict, incidents: Mapping[Ref, Incident]
) -> Iterator[tuple[Finding, Incident]]:
    """Yields each finding that an incident reports, with that incident: the subject's own, or a larger fault's."""
    own = incidents.get(subject)
    if own:
        yield from ((finding, own) for finding in verdict.alike if view.findings.subject_of(finding.about) == subject)
    for finding in view.findings.of(subject) if verdict.explained else ():
        root = verdict.explained.get(finding.pattern) if finding.about.name in verdict.explained_pods else None
        if root and (incident := own if own and own.parent else incidents.get(root)):
            yield finding, incident


def _pods_of(view: ClusterState, finding: Finding) -> Iterable[Pod]:
    if finding.pattern == STALLED and finding.about.kind != "Pod":
        return view.objects.pods_of(finding.about)
    pod = view.objects.live.get(finding.pod.ref) if finding.pod else None
    return [pod] if type(pod) is Pod and finding.pod and pod.uid == finding.pod.uid else []


def _is_between_slow_crashes(view: ClusterState, finding: Finding) -> bool:
    """Says whether the pod crashes only every few hours, and is at work now."""
    if finding.pattern != "crash-loop" or finding.pod is None or not finding.pod.ready:
        return False
    return any(run.end - (run.start or run.end) >= LONG_RUN for run in view.attempts.restarts(finding.pod.ref))


def _start(view: ClusterState, pod: Pod, finding: Finding, incident: Incident) -> float:
    """Returns since when the pod has been held, leaving out what an attempt or an earlier process has covered."""
    restarts = (run.end for run in view.attempts.restarts(pod.ref) if run.uid == pod.uid and not run.is_side)
    resumed = view.started if incident.opened_at < view.started else view.watched_until
    return max(finding.since, pod.created or 0.0, resumed, *restarts)
