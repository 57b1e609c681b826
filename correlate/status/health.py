"""Works out a workload's health from the correlator's verdict, or else from what the workload is waiting for."""

from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from correlate.detect.node.gpu_stack import gpus_of
from correlate.finding import NEVER, Finding
from correlate.incident import Incident
from correlate.lifecycle import Lifecycle
from correlate.merge.merger import Merger
from correlate.merge.verdict import Verdict, is_error, weigh
from correlate.state.cluster import ClusterState
from correlate.status import pod_reasons, workload_reasons
from correlate.status.capacity import describe_capacity
from correlate.status.model import STATES, Health, Reason, State, Usage, WorkloadHealth
from correlate.status.pod_reasons import is_live
from ingest.signals import Pod, Ref, Workload

_HEALTH: dict[State, Health] = {
    "erroring": "suspect",
    "unseen": "unknown",
    "failed": "failed",
    "finished": "finished",
    **dict.fromkeys(("stopped", "scaled-to-zero"), "stopped"),
    **dict.fromkeys(("parallelism", "finishing", "terminating", "recovering", "idle"), "no-fault-seen"),
}
"""Any other state is `waiting`."""
_OF_NO_PODS = ("controller", "unseen", "scaled-to-zero", "idle")
"""These only say that there is no pod, which a fault explains better."""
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
        reasons = self.reasons(ref)
        verdict = self._verdict(ref)
        health: Health
        if view.visibility.is_stale(ref) or view.visibility.is_lost(Ref("", "Pod", ref.namespace, "")):
            health, reasons = "unknown", [Reason("unseen", ref, "It is out of sight, so this may be out of date.")]
        elif verdict.lead and verdict.lead.queued and incident and incident.severity == "info" and not part_of:
            health = "waiting"
        elif incident and incident.final and view.kind(ref).role != "schedule":
            health = "failed"
        elif incident or part_of:
            health = "failed" if reasons and reasons[0].state == "failed" else "broken"
        else:
            if recovering := self._lifecycle.open.get(ref):
                text = f"Its fault ({recovering.cause}) is no longer seen. The incident closes once that has lasted."
                reasons.append(Reason("recovering", ref, text))
                reasons.sort(key=lambda reason: STATES.index(reason.state))
            health = self._health(ref, reasons)
        if health in ("broken", "failed"):
            reasons = [reason for reason in reasons if reason.state not in _OF_NO_PODS]
        usage = _usage(view.objects.pods_of(ref))
        claimed = obj.claimed if type(obj) is Workload else ""
        is_over = workload_reasons.is_over(view, obj) if type(obj) is Workload else health in ("failed", "finished")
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
            reasons=tuple(reasons),
            incident=incident,
            part_of=part_of,
            is_past=is_over and not usage.pods and not failed_lately,
        )

    def reasons(self, ref: Ref) -> list[Reason]:
        """Returns why a workload or a part of one is not running. Objects of one kind in one state share a reason."""
        view = self.view
        obj = view.objects.live.get(ref)
        if type(obj) is Workload and workload_reasons.is_over(view, obj):
            return [workload_reasons.ending(obj)]
        if type(obj) is Pod and not is_live(obj):
            ended = max((container.exit.finished or 0 for container in obj.containers if container.exit), default=0)
            state: State = "failed" if obj.phase == "Failed" else "finished"
            return [Reason(state, ref, f"It has {state}.", ended or None)]
        unfinished = list(self._unfinished(ref))
        parts = [part for part in unfinished if isinstance(part, Workload)]
        has_pods = len(parts) < len(unfinished)
        found: list[Reason] = []
        for part in unfinished:
            diagnosed = self.fault_in(part.ref) is not None
            if isinstance(part, Pod):
                found += filter(None, [pod_reasons.reason_of(view, part, diagnosed=diagnosed)])
            else:
                found += workload_reasons.reasons_of(view, part, diagnosed=diagnosed, has_pods=has_pods)
        is_told = any(reason.state != "parallelism" for reason in found)
        if not (has_pods or is_told or any(self.fault_in(part.ref) for part in parts)):
            found.append(workload_reasons.without_pods(view, ref, parts))
        return _ranked(found)

    def with_capacity(self, reasons: Iterable[Reason]) -> tuple[Reason, ...]:
        """Adds the nodes' capacity to the reasons of unscheduled pods. It takes a pass over all nodes and pods."""
        return tuple(
            replace(reason, capacity=describe_capacity(self.view, pod))
            if reason.state in ("node", "scale-up") and type(pod := self.view.objects.live.get(reason.about)) is Pod
            else reason
            for reason in reasons
        )

    def _unfinished(self, ref: Ref) -> Iterator[Pod | Workload]:
        """Yields the live workloads and pods from `ref` down, except below a workload that is over or suspended."""
        objects, stack = self.view.objects, [ref]
        while stack:
            obj = objects.live.get(current := stack.pop())
            if type(obj) is Workload:
                if workload_reasons.is_over(self.view, obj):
                    continue
                yield obj
                if obj.state == "suspended" and self.view.kind(current).role != "schedule":
                    continue
            elif type(obj) is Pod and is_live(obj):
                yield obj
            stack += (child for child in objects.below(current) if child != ref)

    def _verdict(self, subject: Ref) -> Verdict:
        incident = self._lifecycle.open.get(subject)
        return weigh(self.view, self._merger, subject, incident.cause if incident else None)

    def _fault(self, subject: Ref) -> tuple[Incident | None, Incident | None]:
        """Returns the subject's own incident, and that of the larger fault which explains it."""
        if subject not in self._faults:
            self._faults[subject] = None, None  # Roots may blame each other.
            verdict, own = self._verdict(subject), self._lifecycle.open.get(subject)
            roots = (self._fault(root) for root in sorted(set(verdict.explained.values())))
            larger = next((above or its for its, above in roots if its or above), None)
            if verdict.lead is not None:
                own = own if own and not own.parent else self._lifecycle.preview(subject, verdict.lead, verdict)
            elif own and (own.parent or not any(map(is_error, verdict.not_yet_due))):
                own = None
            self._faults[subject] = own, larger
        return self._faults[subject]

    def _health(self, ref: Ref, reasons: list[Reason]) -> Health:
        if not reasons:
            return "no-fault-seen"
        lead = reasons[0]
        if lead.state == "suspended":
            obj = self.view.objects.live.get(ref)
            return "stopped" if type(obj) is Workload and obj.state == "suspended" else "waiting"
        return _HEALTH.get(lead.state, "waiting")

    def _status_disagrees(self, ref: Ref, claimed: str, health: Health) -> bool:
        if health == "waiting":
            return claimed.lower() in _ALL_IS_WELL
        kind = self.view.kind(ref)
        admits = claimed in (*kind.failed, *kind.problems, "FAILING") or claimed.startswith("Not")
        return bool(claimed) and health in ("broken", "failed", "suspect") and not admits

    def _runs(self, ref: Ref) -> dict[str, int]:
        view = self.view
        below = (view.objects.live.get(child) for child in view.objects.below(ref) if not view.kind(child).helper)
        runs = (run for run in below if type(run) is Workload and view.kind(run.ref).role == "run")
        over = Counter(run.state for run in runs if workload_reasons.is_over(view, run))
        return {"succeeded": over["succeeded"], "failed": over["failed"], "stopped": over["suspended"]}


def _ranked(reasons: list[Reason]) -> list[Reason]:
    groups: dict[tuple[State, str], list[Reason]] = {}
    for reason in reasons:
        groups.setdefault((reason.state, reason.about.kind), []).append(reason)
    leads = []
    for group in groups.values():
        first = min(group, key=lambda reason: (reason.since or NEVER, reason.about))
        leads.append(replace(first, count=len({reason.about for reason in group})))
    return sorted(leads, key=lambda reason: (STATES.index(reason.state), reason.about.kind == "Pod", reason.about))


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
