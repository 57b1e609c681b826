"""Decides, from a cluster's signals, when the wait for one workload is over. It has no I/O and no clock."""

from collections.abc import Sequence
from typing import Literal

from correlate.detect.pod.identity import revision_of
from correlate.health.assess import is_out_of_sight, unfinished
from correlate.health.workloads import is_over
from correlate.incident import Incident, Severity
from correlate.status import names
from correlate.status.model import WorkloadHealth
from correlate.status.report import HealthReport
from firstfault.commands import exit_codes
from firstfault.commands.status.attempts import KnownAttempts
from firstfault.commands.status.run import only
from firstfault.commands.status.views import gist
from firstfault.errors import UsageError
from firstfault.pipeline import Pipeline
from firstfault.settings import Settings
from ingest.signals import Pod, Ref, Seen, Signal, Workload

Goal = Literal["running", "complete"]
Outcome = Literal["running", "succeeded", "fault", "stopped", "deleted", "timeout"]

_STEADY = 2
"""Seconds for which it must run. A controller needs a moment to create the other pods, or to begin a rollout."""
_WAIT_FOR_DIAGNOSIS = 15
"""Seconds that a fault may wait for its log and its Events."""
_ENDINGS: dict[str, Outcome] = {"succeeded": "succeeded", "failed": "fault", "suspended": "stopped"}


class Follower:
    """Call `feed` with each batch, and `judge` after a batch that ends in a tick."""

    def __init__(
        self, name: str, settings: Settings, pipeline: Pipeline, goal: Goal, fail_on: Severity | None = None
    ) -> None:
        self._name, self._namespaces, self._pipeline = name, settings.namespaces, pipeline
        self._goal, self._fail_on = goal, fail_on
        self._sighted: set[Ref] | None = None
        """The objects of that name that have appeared since the last search, or None before the first."""
        self._top: Ref | None = None
        self._since = 0.0
        self.named: Ref | None = None
        self.is_in_sight = False
        self.attempts = KnownAttempts(settings)
        self.incident: Incident | None = None
        """The workload's latest, which tells why it failed even after it is deleted."""
        self.likely: Outcome | None = None
        """The outcome so far, which may still have to last or to be diagnosed."""
        self.state = f"{name}: not there yet"

    def feed(self, signals: Sequence[Signal]) -> None:
        self._pipeline.feed(signals)
        if self.named is None and self._sighted is not None:
            name = self._name.rpartition("/")[2]
            self._sighted |= {one.obj.ref for one in signals if type(one) is Seen and one.obj.ref.name == name}

    def judge(self, *, logs_pending: bool = False) -> Outcome | None:
        """Returns the outcome once it is certain."""
        report = self._pipeline.correlator.survey()
        if self.named is None and self._sighted != set():
            self.named, self._sighted = self._find(report), set()
        if self.named and (self._top is None or not report.view.is_gone(self.named)):
            self._top = report.chain(self.named)[-1]
        self._keep_results()
        if self.named is None or self._top is None:
            return None
        self.is_in_sight = not is_out_of_sight(report.view, self.named)
        outcome = self._outcome(report, self.named, self._top)
        if outcome != self.likely:
            self.likely, self._since = outcome, report.view.now
        lasted = report.view.now - self._since
        if outcome == "fault" and (logs_pending or report.is_settling(self._top)):
            return outcome if lasted >= _WAIT_FOR_DIAGNOSIS else None
        return None if outcome == "running" and lasted < _STEADY else outcome

    def _find(self, report: HealthReport) -> Ref | None:
        if not (found := names.matches(report, self._name, self._namespaces)):
            if near := names.near(report, self._name, self._namespaces):
                self.state = f"{self._name}: not there yet. The nearest name is {near[0]}."
            return self._come_and_gone(report)
        named = only(report, self._name, found)
        if self._goal == "complete" and report.view.kind(named).role in ("server", "notebook", "schedule"):
            raise UsageError(f"{named} never completes. Wait for one of its runs, or leave out --for.")
        return named

    def _come_and_gone(self, report: HealthReport) -> Ref | None:
        """Returns a run that was created, ended and deleted between two ticks."""
        found = [ref for ref in self._sighted or () if names.is_named(report, ref, self._name)]
        found = [ref for ref in sorted(found) if report.view.is_gone(ref) and _ending(report, ref)]
        return min(found, key=lambda ref: len(report.view.objects.chain(ref)), default=None)

    def _keep_results(self) -> None:
        """Keeps what the pipeline says of this workload, and drops the rest."""
        commit = self._pipeline.pending()
        if self._top is not None:
            self.attempts.add(commit, of=self._top)
            for incident in (change.incident for change in commit.changes if change.incident.subject == self._top):
                self.incident = None if incident.outcome == "mended" else incident
        self._pipeline.committed()

    def _outcome(self, report: HealthReport, named: Ref, top: Ref) -> Outcome | None:
        view = report.view
        if view.is_gone(named):
            return _ending(report, named) or "deleted"
        own = report.health_of(named)
        whole = own if named == top else report.health_of(top)
        self.state = f"{named}: {gist(own)[0] or 'running'}"
        if ending := _ending(report, named):
            return ending
        if own.health == "unknown":
            return None
        is_affected = named == top or any(report.fault_in(part.ref) for part in unfinished(view, named))
        if is_affected and self._is_fault(whole) and not _is_being_replaced(report, whole):
            return "fault"
        is_steady = all(reason.state in ("parallelism", "finishing", "recovering") for reason in own.reasons)
        has_all = own.usage.ready > 0 and (own.health == "no-fault-seen" or own.usage.ready == own.usage.pods)
        return "running" if self._goal == "running" and is_steady and has_all else None

    def _is_fault(self, health: WorkloadHealth) -> bool:
        """Without `--fail-on`, that is any but a wait for its turn, and GPUs that it leaves idle."""
        incidents = [one for one in (health.incident, health.part_of) if one and one.state == "open"]
        if self._fail_on:
            return bool(exit_codes.for_faults(incidents, self._fail_on))
        return health.health != "waiting" and any(incident.pattern != "idle" for incident in incidents)


def _ending(report: HealthReport, named: Ref) -> Outcome | None:
    obj = report.view.objects.last_seen(named)
    if type(obj) is Pod:
        return _ENDINGS.get(obj.phase.lower())
    return _ENDINGS[obj.state] if type(obj) is Workload and is_over(report.view, obj) else None


def _is_being_replaced(report: HealthReport, health: WorkloadHealth) -> bool:
    """Says whether the fault is that of a server's earlier revision, which the rollout under way may mend."""
    if report.view.kind(health.ref).role != "server" or not (health.incident and health.incident.revision):
        return False
    pods = list(report.view.objects.pods_of(health.ref))
    failing = [pod for pod in pods if report.fault_in(pod.ref)]
    broken, latest = set(map(revision_of, failing)), max((pod.created or 0 for pod in failing), default=None)
    return latest is not None and any(
        revision_of(pod) not in broken and (pod.created or 0) > latest and _same_part(pod, failing) for pod in pods
    )


def _same_part(pod: Pod, others: Sequence[Pod]) -> bool:
    """Says whether the pod runs the same containers as the others, unlike a model's transformer and its predictor."""
    return len({frozenset(container.name for container in one.spec.containers) for one in (pod, *others)}) == 1
