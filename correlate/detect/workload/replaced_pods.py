"""Pods that fail and are replaced, again and again, while their workload reports no failure."""

from msgspec.structs import replace

from correlate.causes import cause_named
from correlate.detect.workload import katib
from correlate.detect.workload.failed_runs import created, culprit, failed, final
from correlate.finding import NEVER, Finding
from correlate.state.cluster import ClusterState
from correlate.state.pod_failures import LONG_RUN
from ingest.signals import Pod, Ref, Workload

_WINDOW = 900
"""For a workload that never ends, only this much of its past counts."""
_LOOK_AGAIN = 30
"""A pod that outlives the failed ones sends no signal."""


def repeated_failures(view: ClusterState, workload: Workload) -> Finding | None:
    """Finds a topmost workload whose pods or child runs keep failing."""
    ref = workload.ref
    return _pods(view, ref, workload) or _runs(view, ref, workload) if view.objects.is_top(ref) else None


def of_unseen_owner(view: ClusterState, subject: Ref) -> Finding | None:
    """Judges a topmost owner that cannot be read by the failures of its pods and child runs."""
    return _pods(view, subject, None) or _runs(view, subject, None)


def _runs(view: ClusterState, subject: Ref, workload: Workload | None) -> Finding | None:
    """Child runs that fail: all of them, as when no Trial reports a metric, or all with too large a parameter."""
    if not view.objects.has_failed(subject):
        return None
    is_sweep = view.kind(subject).sweep
    if workload is not None and not is_sweep:
        return None
    runs = [each for each in view.objects.unsucceeded(subject) if not view.kind(each.ref).helper]
    bad = sorted((each for each in runs if each.state == "failed"), key=lambda each: (each.ended or 0, each.ref))
    if not bad:
        return None
    if workload is None and not _is_followed(view, subject, bad[-1]):
        return failed(view, subject, bad[-1])  # The owner's status cannot be read.
    if len(bad) < view.timing.crashes or not is_sweep:
        return None
    found = failed(view, subject, bad[-1])
    gets_on = (
        len(runs) >= 2 * len(bad)
        or view.objects.has_succeeded(subject)
        or (workload and workload.counts.get("succeeded"))
    )
    if gets_on and not (cause_named(found.cause).exhausts_resource and katib.to_blame(view, subject)):
        return None
    return replace(found, final=False, due=bad[view.timing.crashes - 1].ended or found.due, recheck=NEVER)


def _is_followed(view: ClusterState, subject: Ref, failure: Workload) -> bool:
    others = (each for each in view.objects.children(subject) if type(each) is Workload and each.state != "failed")
    if view.kind(subject).role == "schedule":
        return any((each.created or 0) > (failure.created or 0) for each in others)
    return any(not view.kind(each.ref).helper for each in others)


def _pods(view: ClusterState, subject: Ref, workload: Workload | None) -> Finding | None:
    remains = view.pod_failures.of(subject, workload.created if workload else None)
    deaths = [each for each in remains if each.ended and not each.planned]
    if not deaths:
        return None
    role = view.kind(subject).role
    if workload is None and role not in ("server", "notebook") and not _has_runs(view, subject):
        return _failed_unseen(view, subject, deaths)
    if role != "run":
        last_run = view.pod_failures.last_run(subject)
        horizon = max(view.now - _WINDOW, (last_run.ended if last_run else None) or 0.0)
        deaths = [each for each in deaths if each.since > horizon]
    attempts = _attempts(deaths)
    if (
        view.is_snapshot
        and len(attempts) < view.timing.crashes <= len(deaths)
        and all(each.pod and not each.pod.uid for each in deaths)
    ):
        attempts = deaths  # A paste does not tell when they died, so which followed which is unknown.
    if len(attempts) < view.timing.crashes or _gets_on(view, subject, workload, attempts):
        return None
    lead = culprit(view, deaths, view.now) or deaths[-1]
    return replace(
        lead,
        about=subject,
        pattern="crash-loop" if lead.pattern == "failed" else lead.pattern,
        cause="crash-loop" if lead.cause == "failed" else lead.cause,
        since=attempts[0].since,
        due=attempts[view.timing.crashes - 1].since,
        evidence=(
            f"Its pods have failed and been replaced at least {len(attempts)} times in a row.",
            *_same_node(view, subject, attempts),
            *lead.evidence,
        ),
        ended=False,
        recheck=view.now + _LOOK_AGAIN,
    )


def _same_node(view: ClusterState, subject: Ref, attempts: list[Finding]) -> tuple[str, ...]:
    nodes = {each.pod.node for each in attempts if each.pod}
    elsewhere = any(pod.node and pod.node not in nodes for pod in view.objects.pods_of(subject))
    return (
        (f"Each time, the first to die was on {min(nodes)}. Suspect that node.",)
        if len(nodes) == 1 and elsewhere
        else ()
    )


def _attempts(deaths: list[Finding]) -> list[Finding]:
    """The first death of each generation, since the last that lived long. Pods that die together are one failure."""
    attempts: list[Finding] = []
    for death in deaths:
        if _life(death) > LONG_RUN:
            attempts = [death]
        elif not attempts or created(death) >= attempts[-1].since:
            attempts.append(death)
    return attempts


def _life(death: Finding) -> float:
    return death.since - (created(death) or death.since)


def _gets_on(view: ClusterState, subject: Ref, workload: Workload | None, attempts: list[Finding]) -> bool:
    """Whether the work goes on regardless: some of it has succeeded, or a pod has outlived the failed ones."""
    if workload and workload.counts.get("succeeded"):
        return True
    last = attempts[-1]
    others = _others(view, subject, attempts)
    if sum(each.about == last.about for each in attempts) > 1:
        others = [pod for pod in others if pod.ref == last.about]  # A rank keeps its name; no other does its work.
    elif view.kind(subject).role != "run":
        others = [pod for pod in others if (pod.created or 0) >= last.since]
    lasted = view.now - min(max(map(_life, attempts[1:] or attempts)), LONG_RUN) - view.timing.recovery
    return any(
        pod.phase == "Succeeded" or (pod.ready and (pod.created or 0) <= lasted)
        for pod in others
        if view.catalog.helper_labels.isdisjoint(pod.labels)
    )


def _has_runs(view: ClusterState, subject: Ref) -> bool:
    return any(type(each) is Workload for each in view.objects.children(subject))


def _failed_unseen(view: ClusterState, subject: Ref, deaths: list[Finding]) -> Finding | None:
    """The owner's status cannot be read, so a failed pod that nothing follows is taken for its failure."""
    last = deaths[-1]
    later = (pod for pod in _others(view, subject, deaths) if (pod.created or last.since) >= created(last))
    if any(pod.phase != "Failed" for pod in later) or not any(each.about in view.objects.live for each in deaths):
        return None
    lead = replace(culprit(view, deaths, view.now) or last, about=subject)
    due = view.after(last.since, view.timing.transient)
    return final(view, lead, due) if due <= view.now else replace(lead, due=NEVER, ended=False, recheck=due)


def _others(view: ClusterState, subject: Ref, deaths: list[Finding]) -> list[Pod]:
    dead = {each.pod.uid for each in deaths if each.pod}
    return [pod for pod in view.objects.pods_of(subject) if pod.uid not in dead]
