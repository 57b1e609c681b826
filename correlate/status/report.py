"""Reports each workload's health: its incident if it has one, and otherwise the judgement of `correlate.health`."""

from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from correlate.detect.node.gpu_stack import gpus_of
from correlate.finding import NEVER, Finding
from correlate.health import workloads
from correlate.health.assess import assess, is_out_of_sight
from correlate.health.model import Assessment, Judgement, Reason
from correlate.health.pods import is_live
from correlate.incident import Incident
from correlate.lifecycle import Lifecycle
from correlate.merge.merger import Merger
from correlate.merge.verdict import Verdict, is_error, weigh
from correlate.state.cluster import ClusterState
from correlate.status.capacity import describe_capacity
from correlate.status.model import Health, Usage, WorkloadHealth
from ingest.signals import Pod, Ref, Workload

_HEALTH: dict[Judgement, Health] = {
    "unexplained": "suspect",
    "unknown": "unknown",
    "waiting": "waiting",
    "progressing": "no-fault-seen",
    "serving": "no-fault-seen",
    "stopped": "stopped",
    "finished": "finished",
    "failed": "failed",
}
"""The public name of each judgement."""
_OF_NO_PODS = ("controller", "unseen", "scaled-to-zero", "idle")
"""These only say that there is no pod, which a fault explains better."""
QUEUE_LABELS = (workloads.QUEUE_LABEL, "volcano.sh/queue-name")
_ALL_IS_WELL = ("running", "ready", "available")


class HealthReport:
    def __init__(self, view: ClusterState, merger: Merger, lifecycle: Lifecycle) -> None:
        self.view = view
        self._merger = merger
        self._lifecycle = lifecycle
        self._faults: dict[Ref, tuple[Incident | None, Incident | None]] = {}
        view.node_fit.pods_changed()

    @property
    def incidents(self) -> list[Incident]:
        """Returns the open incidents that have not been absorbed."""
        return [incident for incident in self._lifecycle.open.values() if incident.parent is None]

    def is_reported(self, subject: Ref) -> bool:
        """Says whether an open incident covers the subject: its own, or that of a shared cause."""
        opened = self._lifecycle.open
        return subject in opened or any(root in opened for root in self.verdict(subject).explained.values())

    def sample_incident(self, subject: Ref) -> Incident:
        """Returns a stand-in for the subject's incidents, which tells whose they are and where they would go."""
        return self._lifecycle.sample(subject)

    def is_settling(self, subject: Ref) -> bool:
        return self._lifecycle.is_settling(subject)

    def chain(self, ref: Ref) -> list[Ref]:
        """Returns the object and its owners, up to the topmost that is not known to be gone."""
        chain = self.view.objects.chain(ref)
        while len(chain) > 1 and self.view.is_gone(chain[-1]):
            chain.pop()
        return chain

    def fault_in(self, ref: Ref) -> Finding | None:
        """Returns the object's finding, if that is due or a shared cause explains it."""
        finding, subject = self.view.findings.by_object.get(ref), self.view.findings.subject_of(ref)
        if finding is None or subject is None:
            return None
        root = self._merger.root_of(finding, subject)
        return finding if finding.due <= self.view.now or (root and any(self._fault(root))) else None

    def health_of(self, ref: Ref, family: str = "") -> WorkloadHealth:
        view = self.view
        obj = view.objects.live.get(ref)
        incident, part_of = self._fault(ref)
        assessment, verdict = self.assessment(ref), self.verdict(ref)
        health, reasons = _HEALTH[assessment.judgement], assessment.reasons
        if is_out_of_sight(view, ref):
            health = "unknown"
        elif verdict.lead and verdict.lead.queued and incident and incident.severity == "info" and not part_of:
            health = "waiting"
        elif incident and incident.final and view.kind(ref).role != "schedule":
            health = "failed"
        elif incident or part_of:
            health = "failed" if reasons and reasons[0].state == "failed" else "broken"
        elif recovering := self._lifecycle.open.get(ref):
            text = f"Its fault ({recovering.cause}) is no longer seen. The incident closes once that has lasted."
            reasons = (*reasons, Reason("recovering", ref, text))
        if health in ("broken", "failed"):
            reasons = tuple(reason for reason in reasons if reason.state not in _OF_NO_PODS)
        usage = _usage(view.objects.pods_of(ref))
        claimed = obj.claimed if type(obj) is Workload else ""
        is_over = workloads.is_over(view, obj) if type(obj) is Workload else health in ("failed", "finished")
        failed_at = (incident and incident.failed_at) or NEVER
        failed_lately = health == "failed" and failed_at + view.timing.final > view.now
        return WorkloadHealth(
            ref=ref,
            family=family or view.kind(ref).family,
            health=health,
            claimed=claimed,
            status_disagrees=self._status_disagrees(ref, claimed, health),
            created=obj.created if obj else None,
            usage=usage,
            runs=self._runs(ref),
            reasons=reasons,
            incident=incident,
            part_of=part_of,
            is_past=is_over and not usage.pods and not failed_lately,
            queue=_queue(view, ref),
        )

    def assessment(self, ref: Ref) -> Assessment:
        """Judges a workload or a part of one, leaving out the parts whose faults an incident reports."""
        return assess(self.view, ref, lambda part: self.fault_in(part) is not None)

    def with_capacity(self, reasons: Iterable[Reason]) -> tuple[Reason, ...]:
        """Adds the nodes' capacity to the reasons of unscheduled pods. It takes a pass over all nodes and pods."""
        return tuple(
            replace(reason, capacity=describe_capacity(self.view, pod))
            if reason.state in ("node", "scale-up") and type(pod := self.view.objects.live.get(reason.about)) is Pod
            else reason
            for reason in reasons
        )

    def verdict(self, subject: Ref) -> Verdict:
        incident = self._lifecycle.open.get(subject)
        return weigh(self.view, self._merger, subject, incident.cause if incident else None)

    def _fault(self, subject: Ref) -> tuple[Incident | None, Incident | None]:
        """Returns the subject's own incident, and that of the larger fault which explains it."""
        if subject not in self._faults:
            self._faults[subject] = None, None  # Roots may blame each other.
            verdict, own = self.verdict(subject), self._lifecycle.open.get(subject)
            roots = (self._fault(root) for root in sorted(set(verdict.explained.values())))
            larger = next((above or its for its, above in roots if its or above), None)
            if verdict.lead is not None:
                own = own if own and not own.parent else self._lifecycle.preview(subject, verdict.lead, verdict)
            elif own and (own.parent or not any(map(is_error, verdict.not_yet_due))):
                own = None
            self._faults[subject] = own, larger
        return self._faults[subject]

    def _status_disagrees(self, ref: Ref, claimed: str, health: Health) -> bool:
        if health == "waiting":
            return claimed.lower() in _ALL_IS_WELL
        kind = self.view.kind(ref)
        admits = claimed in (*kind.failed, *kind.problems, "FAILING") or claimed.startswith("Not")
        return bool(claimed) and health in ("broken", "failed", "suspect") and not admits

    def _runs(self, ref: Ref) -> dict[str, int]:
        view = self.view
        if view.kind(ref).submits:
            return {"succeeded": 0, "failed": 0, "stopped": 0}
        below = (view.objects.live.get(child) for child in view.objects.below(ref) if not view.kind(child).helper)
        runs = (run for run in below if type(run) is Workload and view.kind(run.ref).role == "run")
        over = Counter(run.state for run in runs if workloads.is_over(view, run))
        return {"succeeded": over["succeeded"], "failed": over["failed"], "stopped": over["suspended"]}


def _queue(view: ClusterState, ref: Ref) -> str:
    """Returns the queue that the workload's labels name, or else those of its first pod."""
    objects = (view.objects.live.get(ref), next(view.objects.pods_of(ref), None))
    return next((obj.labels[label] for obj in objects if obj for label in QUEUE_LABELS if label in obj.labels), "")


def _usage(pods: Iterable[Pod]) -> Usage:
    live = list(filter(is_live, pods))
    return Usage(
        len(live),
        sum(pod.ready for pod in live),
        sum(container.restarts for pod in live for container in pod.containers),
        sum(pod.spec.requests.get("cpu", 0) for pod in live),
        sum(pod.spec.requests.get("memory", 0) for pod in live),
        sum(map(gpus_of, live)),
    )
