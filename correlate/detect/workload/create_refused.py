"""Workloads whose pods the API server refuses."""

from correlate import signatures
from correlate.finding import Finding, SuspectedRoot
from correlate.state.cluster import ClusterState
from correlate.state.events import first_of, last_of
from correlate.text import excerpt
from ingest.signals import Event, Ref, Workload

REFUSAL_REASONS = (
    "FailedCreate",
    "FailedCreatePod",
    "TrainJobResourcesCreationFailed",
    "JobCreationFailed",
    "FailedToCreateHeadPod",
    "FailedToCreateWorkerPod",
)
_HARMLESS = ("because it is being terminated", "the object has been modified", "already exists")
_REFUSERS = {
    "quota-exceeded": "The quota {quota} refuses its pods.",
    "limit-range": "A LimitRange refuses its pods.",
    "pod-security": "The namespace's pod security level refuses its pods.",
    "missing-service-account": "Its pods are refused: the service account {account} does not exist.",
    "webhook-unreachable": "Its pods are refused: the admission webhook {webhook} does not answer.",
    "admission-denied": "An admission policy refuses its pods.",
    "rbac-denied": "{user} lacks a permission that it needs.",
}


def complaints(events: list[Event]) -> list[Event]:
    return [each for each in events if not any(phrase in each.message for phrase in _HARMLESS)]


def examine(view: ClusterState, workload: Workload) -> Finding | None:
    if workload.refusal and not any(phrase in workload.refusal.message for phrase in _HARMLESS):
        if any(type(each) is Workload and each.refusal for each in view.objects.children(workload.ref)):
            return None  # A Deployment only repeats its ReplicaSet, which has the Events too.
        since = view.began(workload.ref, "create-refused", workload.refusal.since)
        return refusal(view, workload.ref, workload.refusal.message, since)
    events = complaints(view.events.about(workload, *REFUSAL_REASONS))
    counts = workload.counts
    if not events or counts.get("current", 0) >= counts.get("desired", counts.get("parallel", 1)):
        return None
    newest_child = max((each.created or 0.0 for each in view.objects.children(workload.ref)), default=0.0)
    if newest_child >= last_of(events[0]):
        return None
    return refusal(view, workload.ref, events[0].message, max(newest_child, min(map(first_of, events))))


def refusal(view: ClusterState, about: Ref, message: str, since: float) -> Finding:
    match = signatures.REFUSAL.match(message)
    lasting = match is not None and match.cause != "webhook-unreachable"
    return Finding(
        about=about,
        pattern="create-refused",
        cause=match.cause if match else "create-refused",
        since=since,
        due=view.after(since, view.timing.misconfigured if lasting else view.timing.transient),
        what=_REFUSERS[match.cause].format(**match.facts) if match else "The API server refuses its pods.",
        # What comes before names a new random pod at each attempt.
        evidence=(excerpt(message.rpartition("is forbidden: ")[2].removeprefix("Error creating: ")),),
        facts=match.facts if match else {},
        suspicion=SuspectedRoot(Ref("", "Webhook", "", match.facts["webhook"]), "service")
        if match and not lasting
        else None,
    )
