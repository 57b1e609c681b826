"""The fold: signals in, changes to incidents out. The same signals always give the same changes.

A signal only updates memory and marks what it touches. A tick then examines the marked objects and those whose
deadline has come, reviews the suspicions that they raise, and steps their subjects' incidents. So a burst of updates
costs one look, and an idle cluster costs nothing. Only a state that may show a failure is examined sooner: just before
the next state, or the object's deletion, overwrites it.
"""

from collections.abc import Callable, Iterable, Sequence

from correlate.describe.incident import Describer
from correlate.detect import transitions
from correlate.detect.examine import add_late_log, examine
from correlate.detect.node import gpu_stack
from correlate.detect.pod import phases
from correlate.detect.workload import overall
from correlate.finding import LATER, NEVER, UNSETTLED, Finding, SuspectedRoot
from correlate.incident import Change, Incident
from correlate.lifecycle import Lifecycle
from correlate.merge.merger import Merger, suspicions_of
from correlate.merge.verdict import weigh
from correlate.recovery import can_judge
from correlate.rules import Rules
from correlate.state.cluster import ClusterState
from correlate.state.events import STEPS
from correlate.state.relayed_events import child_event
from correlate.state.work_queue import Crowds, Deadlines
from correlate.status.health import HealthReport
from correlate.timing import Timing
from ingest.kinds import TENANTS, Catalog
from ingest.signals import (
    ANY,
    AnyObject,
    Event,
    Gone,
    Link,
    Listed,
    LogTail,
    LostSight,
    Node,
    Pod,
    Ref,
    Seen,
    Signal,
    Tenant,
    Unreadable,
    Workload,
)

_STEP = 0.25
"""Deadlines this close together are met in one round."""
_SURVEY = 4
"""Less than the settling time, so that a change to the nodes is known before an incident opens without it."""
_OF_SIGHT = (Listed, LostSight)


class Correlator:
    def __init__(
        self,
        cluster: str,
        *,
        catalog: Catalog | None = None,
        timing: Timing | None = None,
        rules: Rules | None = None,
        kubectl_flags: Sequence[str] = (),
        known: Iterable[Incident] = (),
        watched_until: float | None = 0.0,
        is_snapshot: bool = False,
        on_bug: Callable[[Ref, Exception], None] | None = None,
    ) -> None:
        """
        `known` are the stored open and recent incidents, and `watched_until` is when the last process stopped, or None
        on a first start. `is_snapshot` is for a snapshot: an error counts at once.
        With `on_bug`, an exception while judging one object is handed to it, and the other objects are still judged.
        """
        self._view = ClusterState(
            cluster, catalog or Catalog(), timing or Timing(), rules or Rules(), is_snapshot=is_snapshot
        )
        self._merger = Merger(self._view)
        self._lifecycle = Lifecycle(
            self._view, Describer(self._view, self._merger, kubectl_flags), known, watched_until
        )
        if blind := self._lifecycle.open.get(self._view.watcher):
            self._view.visibility.missed = blind.out_of_sight
        self.on_bug = on_bug
        self._objects: dict[Ref, None] = {}
        self._suspicions: dict[SuspectedRoot, None] = {}
        self._subjects: dict[Ref, None] = dict.fromkeys(self._lifecycle.open)
        self._rechecks = Deadlines()
        self._wakes = Deadlines()
        self._crowds = Crowds(self._view.findings)
        self._unplaced: dict[Ref, None] = {}
        self._placement_changed = False
        self._surveyed = 0.0
        self._last_tick = 0.0
        self._out_of_sight: dict[Ref, None] = {}
        self._reprieves: dict[Ref, float] = {}

    def __getstate__(self) -> dict[str, object]:
        """A copy carries on as the original would, once it is given an `on_bug` of its own."""
        return self.__dict__ | {"on_bug": None}

    def feed(self, signals: Iterable[Signal]) -> list[Change]:
        view = self._view
        for signal in signals:
            if type(signal) is Seen:
                self._seen(signal.obj, signal.at)
            elif type(signal) is Event:
                self._event(signal)
            elif type(signal) is Gone:
                self._gone(signal)
            elif type(signal) is Link:
                self._link(signal.child, signal.owner)
            elif type(signal) is LogTail:
                view.events.add_log(signal)
                self._late_log(signal)
                self._objects[signal.pod] = None
            elif type(signal) is Unreadable:
                view.visibility.skip(signal.ref)
            elif isinstance(signal, _OF_SIGHT) and (signal.scope.group, signal.scope.kind) in TENANTS:
                view.contacts.sight(signal)
            elif type(signal) is Listed:
                self._listed(signal)
            elif type(signal) is LostSight:
                view.visibility.lose(signal)
                self._objects.update(dict.fromkeys(view.own_subjects))
            else:
                self._tick(signal.at)
            if signal.at > view.now:
                view.now = signal.at
        return self._take_changes()

    def flush(self) -> list[Change]:
        """At the end of an input: brings up to date the details that were waiting for their next refresh."""
        for subject in sorted(self._lifecycle.open):
            self._step(subject, force=True)
        return self._take_changes()

    def survey(self) -> HealthReport:
        """How every workload stands as of the last tick. It holds until the next signal, and changes no incident."""
        return HealthReport(self._view, self._merger, self._lifecycle)

    def _take_changes(self) -> list[Change]:
        changes, self._lifecycle.changes = self._lifecycle.changes, []
        return changes

    def _seen(self, obj: AnyObject, at: float) -> None:
        view, ref = self._view, obj.ref
        if view.visibility.unreadable:
            view.visibility.unreadable.discard(ref)
        if type(obj) is Tenant:
            view.contacts.put(obj)
            return
        old = view.objects.live.get(ref)
        if old is None:
            if ref in self._objects and view.objects.last_seen(ref) is not None:
                self._examine(ref)  # A log or an Event has come for the deleted object that had this name.
        elif old.uid != obj.uid:
            self._gone(Gone(view.now, ref))
            old = None
        elif old == obj:
            return
        elif obj.deleting is not None or ref in self._objects or type(obj) is Workload:
            obj = transitions.without_failure_by_deletion(old, obj)
            self._before_overwriting(old, obj, at)
        view.objects.put(obj)
        findings = view.findings.by_object
        if type(obj) is Pod:
            if obj.phase != "Pending" and not view.is_snapshot:
                view.events.forget_steps(ref)
            if self._needs_a_look(obj, old):
                self._objects[ref] = None
            if obj.owner is not None and old is None and obj.owner in findings:
                self._objects[obj.owner] = None
            if old is None and obj.owner is not None:
                return
        elif type(obj) is Node:
            self._node_changed(ref)
        elif type(obj) is Workload:
            self._objects[ref] = None
            if view.is_snapshot:
                view.kinds_shown.add((ref.kind, ref.namespace))
            _note_edits(view, old, obj, at)
            self._objects.update(dict.fromkeys(view.objects.chain(ref)[1:2]))  # Its owner, be it only by a label.
        else:
            self._objects[ref] = None
            self._placement_changed = True
        if view.objects.below(ref) and (old is None or _standing(old) != _standing(obj)):
            self._objects.update(dict.fromkeys(view.objects.descendants(ref)))

    def _before_overwriting(self, old: AnyObject, new: AnyObject, at: float) -> None:
        """Examines whatever failure `new` would hide, as a tick between the two states would have."""
        view, ref = self._view, old.ref
        if transitions.may_hide_failure(old, new):
            if ref in self._objects:
                self._examine(ref)
            # An operator may call a run failed for a moment, and then retry it.
            if type(old) is Workload and (old.ended or at) + view.timing.settle <= at:
                self._keep_until_reported(old)
        if type(old) is Pod and type(new) is Pod and not view.is_snapshot:
            # A broken watch is noticed late, so no tick proves that the deletion had not been asked for.
            last_tick = 0.0 if view.visibility.is_lost(ref) else self._last_tick
            skipped = transitions.failed_before_deletion(old, new, last_tick=last_tick, at=at)
            if skipped is not None:
                view.now = max(view.now, at)
                view.objects.put(skipped)
                self._examine(ref)

    def _keep_until_reported(self, obj: AnyObject) -> None:
        """Keeps a subject that has failed for good until its incident opens, even if another object takes its name."""
        view, ref = self._view, obj.ref
        finding = view.findings.by_object.get(ref)
        if finding is None or not finding.final or view.is_snapshot or self._lifecycle.has_reported(ref, finding):
            return
        if type(obj) is Pod or (type(obj) is Workload and overall.has_failed(obj)):
            view.unreported.setdefault(ref, obj)
            self._subjects[ref] = None

    def _late_log(self, tail: LogTail) -> None:
        try:
            if subject := add_late_log(self._view, tail):
                self._objects[subject] = None
        except Exception as error:
            self._contain(tail.pod, error)

    def _needs_a_look(self, pod: Pod, old: AnyObject | None) -> bool:
        view = self._view
        if (finding := view.findings.by_object.get(pod.ref)) is None:
            return not phases.is_calm(view, pod) or (pod.owner is None and pod.ref in self._lifecycle.open)
        if finding.pattern != UNSETTLED or pod.ready or old is None or old.owner != pod.owner:
            return True
        return finding.recheck != phases.grace_until(view, pod)

    def _gone(self, signal: Gone) -> None:
        view, ref = self._view, signal.ref
        view.visibility.unreadable.discard(ref)
        obj = view.objects.live.get(ref)
        if obj is None and (ref.group, ref.kind) in TENANTS:
            view.contacts.remove(ref)
        if obj is None or (signal.uid and obj.uid and signal.uid != obj.uid):
            return
        if ref in self._objects:
            del self._objects[ref]
            self._examine(ref)  # Its last state may be the only one that shows the failure.
        view.objects.remove(ref, max(view.now, signal.at))
        view.streaks.forget(ref)
        view.edited.pop(ref, None)
        self._examine(ref)
        self._keep_until_reported(obj)
        if view.objects.below(ref):
            self._objects.update(dict.fromkeys(view.objects.descendants(ref)))
        if type(obj) is Node:
            self._node_changed(ref)
        elif obj.owner is not None and obj.owner in view.findings.by_object:
            self._objects[obj.owner] = None

    def _listed(self, signal: Listed) -> None:
        view = self._view
        for ref in signal.unreadable:
            if ref not in view.visibility.unreadable:
                self._objects.update(dict.fromkeys(view.objects.descendants(ref)))
        view.visibility.regain(signal)
        self._objects.update(dict.fromkeys(view.own_subjects))
        self._subjects |= self._out_of_sight | dict.fromkeys(self._lifecycle.open)
        self._out_of_sight = {}

    def _link(self, child: Ref, owner: Ref) -> None:
        self._view.objects.link_unseen(child, owner)
        self._objects.update(dict.fromkeys((child, *self._view.objects.descendants(child))))

    def _node_changed(self, ref: Ref) -> None:
        self._objects[ref] = None
        self._objects.update((pod.ref, None) for pod in self._view.objects.pods_on(ref.name))
        self._view.node_fit.nodes_changed()
        self._placement_changed = True

    def _event(self, event: Event) -> None:
        view, about = self._view, event.about
        if (about.group, about.kind) in TENANTS:
            return
        if view.is_snapshot and (relayed := child_event(event)) and relayed.about != about:
            self._link(relayed.about, about)
            if relayed.reason:
                self._event(relayed)
        obj = view.objects.live.get(about)
        starting = type(obj) is Pod and obj.phase == "Pending"
        known = not (starting or view.is_snapshot) and (obj is not None or (not event.warning and view.is_gone(about)))
        if view.events.add_event(event, status_known=known):
            self._placement_changed |= about.kind == "PersistentVolumeClaim"
            finding = view.findings.by_object.get(about)
            as_expected = starting and finding and finding.pattern == UNSETTLED and event.reason in STEPS
            if not (as_expected or (type(obj) is Pod and phases.is_calm(view, obj))):
                self._objects[about] = None

    def _tick(self, at: float) -> None:
        """Deadlines that fell since the last signal are met at their own times, so a replay keeps the live timing."""
        view = self._view
        if view.now == 0:
            view.now = at
        self._last_tick = at
        while True:
            self._judge()
            deadline = min(
                self._rechecks.earliest(), self._wakes.earliest(), self._crowds.earliest(), self._next_survey()
            )
            if deadline > at or view.now >= at:
                break
            view.now = min(max(deadline, view.now + _STEP), at)
        view.events.expire(at, view.objects.live)
        for ref in view.objects.forget_departed(at, keep=view.unreported):
            view.events.forget(ref)
            view.pod_failures.forget(ref)
            self._objects[ref] = None

    def _judge(self) -> None:
        now = self._view.now
        self._lifecycle.begin()
        self._objects.update(dict.fromkeys(self._rechecks.take(now)))
        self._subjects.update(dict.fromkeys(self._wakes.take(now)))
        if changed := self._view.contacts.take_changed():
            self._subjects.update(
                (each, None) for each in self._lifecycle.open if each.namespace in changed or ANY in changed
            )
        while self._objects or self._next_survey() <= now:
            if not self._objects:
                self._placement_changed, self._surveyed = False, now
                self._objects.update(self._unplaced)
            self._view.node_fit.pods_changed()
            marked, self._objects = self._objects, {}
            for ref in marked:
                self._examine(ref)
        if not self._view.is_snapshot:
            self._crowds.admit(self._subjects, self._lifecycle.open, now)
        self._review_suspicions()
        self._crowds.hold_back(self._subjects)
        while self._subjects:
            # Roots go first, so that their victims find an incident to join.
            subjects = sorted(self._subjects, key=lambda each: (not self._merger.findings_against(each), each))
            self._subjects = {}
            for subject in subjects:
                self._step(subject)

    def _next_survey(self) -> float:
        """When to look again at the pods that have no node. In a large cluster some node is always changing."""
        if not (self._placement_changed and self._unplaced):
            return NEVER
        return self._view.now if self._view.is_snapshot else self._surveyed + _SURVEY

    def _examine(self, ref: Ref) -> None:
        view = self._view
        old, old_subject = view.findings.by_object.get(ref), view.findings.subject_of(ref)
        try:
            subject, new, owner_has_news = examine(view, ref)
        except Exception as error:
            self._contain(ref, error)
            return
        if owner_has_news and subject != ref:
            self._objects[subject] = None
        if subject in self._lifecycle.open:
            self._mark(subject)
        self._rechecks.set(ref, new.recheck if new else NEVER)
        if new and new.pattern == LATER:
            new = None
        if new == old and (old is None or subject == old_subject):
            return
        view.findings.put(ref, subject, new)
        for finding, its_subject in ((old, old_subject), (new, subject)):
            if finding is not None and its_subject is not None:
                self._mark(its_subject)
                if finding.suspicion:
                    self._suspicions.update(dict.fromkeys(suspicions_of(finding.suspicion.root)))
        self._track_placement(ref, old, new)

    def _mark(self, subject: Ref) -> None:
        self._subjects[subject] = None
        self._suspicions.update(dict.fromkeys(suspicions_of(subject)))

    def _track_placement(self, ref: Ref, old: Finding | None, new: Finding | None) -> None:
        """Why a pod has no node depends on the nodes, on its claims, and on the state of the GPU drivers."""
        if new is not None and new.pattern in ("unschedulable", "volume") and not (new.pod and new.pod.node):
            self._unplaced[ref] = None
        else:
            self._unplaced.pop(ref, None)
        pod = (new.pod if new else None) or (old.pod if old else None)
        if pod and gpu_stack.shows_error(old) != gpu_stack.shows_error(new) and gpu_stack.layer(pod.owner) is not None:
            self._node_changed(Ref("", "Node", "", pod.node))
            if not pod.node:  # A table's row. Whatever fails above it in the stack may follow from it.
                self._objects.update((each, None) for each in self._view.findings.by_object if each != ref)

    def _review_suspicions(self) -> None:
        for subject in self._subjects:  # A sibling that turns healthy is evidence too.
            not_yet_due = (each.suspicion for each in self._view.findings.of(subject) if each.suspicion)
            self._suspicions.update(
                (each, None) for each in not_yet_due if each.shared_cause in ("service", "node-alone")
            )
        suspicions, self._suspicions = sorted(self._suspicions), {}
        for suspicion in suspicions:
            incident = self._lifecycle.open.get(suspicion.root)
            explained, let_go = self._merger.review(suspicion, incident.cause if incident else None)
            further = [each.suspicion.root for each in self._merger.findings_against(suspicion.root) if each.suspicion]
            self._subjects.update(dict.fromkeys((suspicion.root, *further, *explained, *let_go)))
            for subject in let_go:
                self._reprieves[subject] = self._view.now + self._view.timing.recovery

    def _step(self, subject: Ref, *, force: bool = False) -> None:
        view, lifecycle = self._view, self._lifecycle
        if not can_judge(view, subject):
            self._out_of_sight[subject] = None
            return
        before = lifecycle.open.get(subject)
        reprieve = self._reprieves.get(subject, 0.0)
        try:
            verdict = weigh(view, self._merger, subject, before.cause if before else None)
            wake = min(verdict.wake, lifecycle.step(subject, verdict, not_before=reprieve, force=force))
        except Exception as error:
            self._contain(subject, error)
            return
        if reprieve > view.now:
            wake = min(wake, reprieve)
        else:
            self._reprieves.pop(subject, None)
        self._wakes.set(subject, wake)
        if subject in view.unreported and not lifecycle.is_settling(subject):
            del view.unreported[subject]
            self._rechecks.set(subject, view.now)
        if before is None and subject in lifecycle.open:
            self._subjects.update(dict.fromkeys(self._merger.victims(subject)))

    def _contain(self, ref: Ref, error: Exception) -> None:
        if self.on_bug is None:
            raise error
        self.on_bug(ref, error)


def _note_edits(view: ClusterState, old: AnyObject | None, new: Workload, at: float) -> None:
    before = old if type(old) is Workload else None
    is_rescheduled = before is None or (before.next_run, before.state) != (new.next_run, new.state)
    is_rewritten = before is not None and before.generation != new.generation
    if (new.next_run is not None and is_rescheduled) or (new.ref.kind.endswith("Runtime") and is_rewritten):
        view.edited[new.ref] = at


def _standing(obj: AnyObject) -> tuple[object, ...]:
    """What an object's descendants depend on."""
    return obj.owner, obj.deleting is None, obj.state if type(obj) is Workload else None
