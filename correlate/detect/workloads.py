"""What a workload shows apart from its pods: it failed, its pods are refused, or its controller has not got to it."""

from msgspec.structs import replace

from correlate import signatures
from correlate.detect import failures, repeats
from correlate.finding import NEVER, Finding, Suspicion, unsettled
from correlate.memory.clues import first_of, last_of
from correlate.scene import Scene
from correlate.words import one_line, sentence
from ingest.signals import Event, Ref, Workload

REFUSAL_REASONS = ("FailedCreate", "FailedCreatePod")
_HARMLESS = ("because it is being terminated", "the object has been modified", "already exists")
_REFUSERS = {
    "quota-exceeded": "The quota {quota} refuses its pods.",
    "limit-range": "A LimitRange refuses its pods.",
    "pod-security": "The namespace's pod security level refuses its pods.",
    "missing-service-account": "Its pods are refused: the service account {account} does not exist.",
    "webhook-unreachable": "Its pods are refused: the admission webhook {webhook} does not answer.",
    "admission-denied": "An admission policy refuses its pods.",
    "rbac-denied": "{user} may not create its pods.",
}


def examine(scene: Scene, workload: Workload, *, is_top: bool) -> Finding | None:
    ref = workload.ref
    if is_top and _has_failed(workload):
        return failures.failed(scene, ref, workload)
    if workload.state not in ("new", "active") or workload.deleting is not None or ref not in scene.world.objects:
        return None
    last_run = scene.remains.last_run(ref) if is_top else None
    if last_run and last_run.state == "failed" and (last_run.created or 0) >= (workload.created or 0):
        return failures.failed(scene, ref, last_run)
    repeated = repeats.examine(scene, ref, workload) if is_top else None
    found = _refused(scene, workload) or _lagging(scene, workload) or repeated
    # Knative scales a failed revision to zero, so having no failing pod is not yet health.
    short = workload.counts.get("current", 0) < workload.counts.get("desired", 0)
    if found is None and (short or (is_top and workload.unready)):
        return unsettled(ref, scene.began(ref, "unsettled"))
    return found


def _has_failed(workload: Workload) -> bool:
    """An Experiment with no limit on failed Trials ends Succeeded even when all of them failed."""
    counts = workload.counts
    all_failed = workload.state == "succeeded" and 0 < counts.get("total", 0) == counts.get("failed")
    return workload.state == "failed" or all_failed


def complaints(events: list[Event]) -> list[Event]:
    return [each for each in events if not any(phrase in each.message for phrase in _HARMLESS)]


def _refused(scene: Scene, workload: Workload) -> Finding | None:
    if workload.refusal and not any(phrase in workload.refusal.message for phrase in _HARMLESS):
        if any(type(each) is Workload and each.refusal for each in scene.world.children(workload.ref)):
            return None  # A Deployment only repeats its ReplicaSet, which has the Events too.
        since = scene.began(workload.ref, "create-refused", workload.refusal.since)
        return refusal(scene, workload.ref, workload.refusal.message, since)
    events = complaints(scene.clues.about(workload, *REFUSAL_REASONS))
    counts = workload.counts
    if not events or counts.get("current", 0) >= counts.get("desired", counts.get("parallel", 1)):
        return None
    newest_child = max((each.created or 0.0 for each in scene.world.children(workload.ref)), default=0.0)
    if newest_child >= last_of(events[0]):
        return None
    return refusal(scene, workload.ref, events[0].message, max(newest_child, min(map(first_of, events))))


def refusal(scene: Scene, about: Ref, message: str, since: float) -> Finding:
    match = signatures.REFUSAL.match(message)
    lasting = match is not None and match.cause != "webhook-unreachable"
    return Finding(
        about=about,
        pattern="create-refused",
        cause=match.cause if match else "create-refused",
        since=since,
        due=scene.after(since, scene.timing.misconfigured if lasting else scene.timing.transient),
        what=_REFUSERS[match.cause].format(**match.facts) if match else "The API server refuses its pods.",
        # What comes before names a new random pod at each attempt.
        evidence=(one_line(message.rpartition("is forbidden: ")[2].removeprefix("Error creating: ")),),
        facts=match.facts if match else {},
    )


def _lagging(scene: Scene, workload: Workload) -> Finding | None:
    """For a kind that wraps one job, such as a Trial. Created itself can come late, so age counts from creation."""
    ref, kind = workload.ref, scene.kind(workload.ref)
    if not kind.started:
        return None
    job = job_of(scene, workload)
    if job is None and workload.state == "new":
        cause, since = "stuck-created", workload.created or scene.began(ref, "stuck")
        what = f"{ref.kind} {ref.name} was created, but has not been given a job."
    elif job is not None and job.state in ("succeeded", "failed"):
        cause, since = "stuck-status", job.ended or scene.began(ref, "stuck")
        what = f"The {job.ref.kind} of {ref.kind} {ref.name} has ended, but the {ref.kind} does not say so."
    else:
        return None
    # Half-way to being late it becomes a witness, so that a backlog is known for one before its first victim is due.
    halfway = since + scene.timing.stuck / 2
    errors = complaints(scene.clues.about(workload, "ReconcileError"))
    found = Finding(
        about=ref,
        pattern="stuck",
        cause=cause,
        since=since,
        due=since + scene.timing.stuck,
        what=what + (f" Its controller says: {sentence(errors[0].message)}" if errors else ""),
        fixer="owner" if errors and cause == "stuck-created" else None,
        recheck=halfway if halfway > scene.now else NEVER,
    )
    if kind.controller and not errors and halfway <= scene.now:
        return replace(found, suspicion=Suspicion(scene.world.controller(kind.controller), "controller"))
    return found


def job_of(scene: Scene, wrapper: Workload) -> Workload | None:
    return next((each for each in scene.world.children(wrapper.ref) if type(each) is Workload), None)
