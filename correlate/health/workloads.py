"""Says what a workload is waiting for, apart from its pods."""

from collections.abc import Iterator

from correlate.health.model import Reason
from correlate.merge.verdict import is_error
from correlate.state.cluster import ClusterState
from correlate.text import count, sentence
from ingest.signals import Ref, Workload

QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
_CUT_SHORT = ("Killed", "Aborted", "Terminated")


def is_over(view: ClusterState, workload: Workload) -> bool:
    """Returns whether the workload has succeeded, failed or been stopped with no way to resume it."""
    if workload.state == "suspended":
        return workload.claimed in _CUT_SHORT or workload.claimed in view.kind(workload.ref).failed
    return workload.state in ("succeeded", "failed")


def is_stopped(view: ClusterState, workload: Workload) -> bool:
    """Says whether the workload is suspended or scaled to zero, by itself or in every part that has replicas.

    Knative also scales a Revision to zero once it has failed, so a model that is not Ready must say so itself.
    """
    if workload.state == "suspended" or workload.counts.get("desired") == 0:
        return True
    if workload.hold and workload.hold.type == "Stopped":
        return True
    kind = view.kind(workload.ref)
    if "desired" in workload.counts or kind.role not in ("server", "notebook"):
        return False
    if kind.family == "serving" and not workload.ready:
        return False
    sizes = [
        child.counts["desired"] for child in view.objects.child_workloads(workload.ref) if "desired" in child.counts
    ]
    return bool(sizes) and not any(sizes)


def ending(workload: Workload) -> Reason:
    ref, said = workload.ref, f": {sentence(workload.message)}" if workload.message else "."
    if workload.state == "suspended":
        return Reason("stopped", ref, "It was stopped on purpose.", workload.hold.since if workload.hold else None)
    if workload.state == "failed":
        return Reason("failed", ref, f"It has failed{said}", workload.ended)
    return Reason("finished", ref, f"It has finished{said}", workload.ended)


def reasons_of(view: ClusterState, workload: Workload, *, diagnosed: bool, has_pods: bool) -> Iterator[Reason]:
    """Yields what a workload that is not over is waiting for."""
    ref, hold = workload.ref, workload.hold
    if workload.deleting is not None:
        yield Reason("terminating", ref, "It is being deleted.")
        return
    if workload.state == "suspended":
        yield _suspended(view, workload)
        return
    if view.kind(ref).family == "queues":
        yield from _in_queue(workload)
        return
    if hold and hold.type == "Stopped":
        yield Reason("stopped", ref, sentence(hold.message or f"It reports {hold.reason}"), hold.since)
    elif hold and hold.type == "Suspended":
        if view.kind(ref).role != "server":
            yield Reason("suspended", ref, "It starts no new step until it is resumed.")
        elif workload.problems or workload.counts.get("ready", 0) < workload.counts.get("desired", 0):
            yield Reason("suspended", ref, "Its rollout is paused.")
    elif hold:
        yield Reason("queued", ref, sentence(hold.message or f"It reports {hold.reason}"), workload.created)
    for step in workload.steps:
        if not step.failed and step.message == "Suspended":
            yield Reason("suspended", ref, f"Step {step.name} waits to be resumed.", step.since)
        elif not step.failed and step.message.startswith(("Waiting for ", "Backoff for ")):
            yield Reason("queued", ref, f"Step {step.name}: {sentence(step.message)}", step.since)
    finding = view.findings.by_object.get(ref)
    if finding and not diagnosed and not hold:
        if finding.pattern == "stuck" and finding.cause != "rollout-stalled":
            yield Reason.quoting("controller", ref, [finding.what], finding.since)
        elif is_error(finding) and not (finding.from_owner_status and has_pods):  # Its pods tell it better.
            yield Reason.quoting("erroring", ref, [finding.what], finding.since)
    if ref.kind == "Experiment":
        yield from _parallelism(view, workload)


def without_pods(view: ClusterState, ref: Ref, parts: list[Workload]) -> Reason | None:
    """Explains why no live pod is seen, or returns None if the workload's own status shows that it serves.

    `parts` are the live workloads from `ref` down.
    """
    kind, own = view.kind(ref), next((part for part in parts if part.ref == ref), None)
    sizes = [part.counts["desired"] for part in parts if "desired" in part.counts]
    if sizes and not any(sizes):
        if kind.role == "notebook":
            return Reason("stopped", ref, "It was stopped, by hand or for being idle.")
        if ref.kind == "DaemonSet":
            return Reason("scaled-to-zero", ref, "No node is meant to run it.")
        wakes = any(part.ref.kind == "Revision" and part.ready for part in parts)
        return Reason("scaled-to-zero", ref, "A request will start a pod." if wakes else "It asks for no replicas.")
    if kind.role == "schedule" and len(parts) <= 1:
        return Reason("idle", ref, "No run is in progress.", next_run=own.next_run if own else None)
    if own and own.runs_elsewhere:
        return Reason("unseen", ref, "Its work runs elsewhere, such as on another cluster or in a custom task.")
    is_ready = own and (own.ready or 0 < own.counts.get("desired", 0) <= own.counts.get("ready", 0))
    if not (own and own.state == "new") and not view.visibility.complete(Ref("", "Pod", ref.namespace, "")):
        return None if is_ready else Reason("unseen", ref, "Its pods are not in the input.")
    if is_ready:
        return Reason("idle", ref, "It says that it is ready, and has no pod of its own.")
    if kind.role == "part" and not view.catalog.find(ref.group, ref.kind):
        return Reason("unseen", ref, "It has no pod, and its status follows no known convention.")
    who = f"the {kind.controller.title}" if kind.controller else "its controller"
    ends = [
        container.exit.finished for pod in view.objects.pods_of(ref) for container in pod.containers if container.exit
    ]
    since = max(filter(None, (*ends, *(part.started or part.created for part in parts))), default=None)
    return Reason("controller", ref, f"It has no live pod, and the next move is up to {who}.", since)


def _suspended(view: ClusterState, workload: Workload) -> Reason:
    """Explains a suspended workload. Kueue keeps a job suspended while it is queued."""
    ref, since = workload.ref, workload.hold.since if workload.hold else None
    children = (view.objects.live.get(child) for child in view.objects.below(ref) if child.group == "kueue.x-k8s.io")
    queued = next((child for child in children if type(child) is Workload and child.state != "succeeded"), None)
    queue = workload.labels.get(QUEUE_LABEL)
    if view.kind(ref).role == "schedule" or not (queued or queue):
        if workload.claimed == "Stopped":
            return Reason("stopped", ref, "It was stopped on purpose.", since)
        return Reason("suspended", ref, "It will not run until it is resumed.", since)
    said = queued.problems[0] if queued and queued.problems else None
    if said and ("deactivated" in said.message or "Deactivated" in said.reason):
        return Reason("suspended", ref, f"Kueue will not admit it: {sentence(said.message)}", said.since or since)
    text = "Kueue holds it" + (f" in the queue {queue}" if queue else "")
    text += f": {sentence(said.message)}" if said and said.message else "."
    return Reason("queued", ref, text, (said.since if said else None) or since or workload.created)


def _in_queue(part: Workload) -> Iterator[Reason]:
    """Explains a queued Kueue Workload or PodGroup. A running gang keeps its old condition, which is ignored."""
    said = part.problems[0] if part.problems else None
    why = f": {sentence(said.message)}" if said and said.message else "."
    if part.ref.kind == "PodGroup" and part.state == "new":
        yield Reason("queued", part.ref, f"Volcano has not started the gang{why}", part.created)
    elif part.ref.kind != "PodGroup" and said:
        yield Reason("queued", part.ref, f"Kueue has not admitted it{why}", said.since or part.created)


def _parallelism(view: ClusterState, experiment: Workload) -> Iterator[Reason]:
    counts, trials = experiment.counts, view.objects.unsucceeded(experiment.ref)
    live = (trial for trial in trials if trial.ref.kind == "Trial" and trial.ref in view.objects.live)
    active = [trial for trial in live if trial.state in ("new", "active")]
    parallel, left = counts.get("parallel", 0), counts.get("most", 0) - max(counts.get("total", 0), len(active))
    if 0 < parallel <= len(active) and (left > 0 or not counts.get("most")):
        rest = f"the other {left:,} wait" if left > 1 else "the next waits"
        text = f"Katib runs {count(parallel, 'Trial')} at a time (parallelTrialCount), so {rest} for one to end."
        yield Reason("parallelism", experiment.ref, text, max(trial.created or 0 for trial in active) or None)
