"""Cuts the grace periods of a server that has stopped serving. They are meant for one that is starting."""

from msgspec.structs import replace

from correlate.finding import NEVER, UNSETTLED, Finding
from correlate.impact.replicas import count_replicas, is_about_replicas
from correlate.impact.served import has_served
from correlate.merge.victims import Victims
from correlate.state.cluster import ClusterState
from ingest.signals import Ref


def hastened(view: ClusterState, subject: Ref, findings: list[Finding]) -> tuple[list[Finding], float]:
    """Returns the findings with the times at which an outage makes them due, and when it counts as one.

    A pod that failed and is over leaves no finding, so its failure is added while its replacement is not ready.
    """
    if not findings or view.kind(subject).role != "server":
        return findings, NEVER
    has_deaths = any(failure.has_served for failure in view.attempts.failures(subject, None))
    if not has_deaths and not any(map(_is_out, findings)):
        return findings, NEVER
    changed: dict[Ref, Finding] = {}
    outage = NEVER
    for own in _by_component(view, subject, findings):
        served = [finding for finding in own if _is_out(finding) and finding.pod and has_served(view, finding.pod)]
        killed = [finding for finding in own if _is_out(finding) and _is_first_oom_kill(view, finding)]
        replicas = count_replicas(view, subject, (served or own)[0]) if served or killed or has_deaths else None
        if replicas is None:
            continue
        if replicas.half_lost_at is not None:
            due = replicas.half_lost_at + view.timing.outage
            outage = min(outage, due)
            deaths = (death.finding for death in replicas.deaths if death.finding and not _blames_a_node(death.finding))
            changed |= {death.about: replace(death, due=due, ended=False) for death in deaths}
            changed |= {finding.about: replace(finding, due=min(finding.due, due)) for finding in served}
        if not replicas.ready:
            changed |= {finding.about: replace(finding, due=finding.since, conclusive=True) for finding in killed}
    return [*(changed.pop(finding.about, finding) for finding in findings), *changed.values()], outage


def first_due(view: ClusterState, shared: Finding, victims: Victims) -> float:
    """Returns when a shared fault is due: by its own grace period, or as soon as a victim's outage is.

    A node often comes back within its minute, so only a victim that has nothing left cuts that short.
    """
    due = shared.due
    for victim, found in victims.items():
        if (outage := hastened(view, victim, found)[1]) < due:
            replicas = count_replicas(view, victim, found[0]) if shared.pattern == "node" else None
            due = due if replicas and replicas.ready else outage
    return due


def _by_component(view: ClusterState, subject: Ref, findings: list[Finding]) -> list[list[Finding]]:
    label = view.kind(subject).component_label
    groups: dict[str | None, list[Finding]] = {}
    for finding in findings:
        pod = finding.pod or view.objects.live.get(finding.about)
        if is_about_replicas(view, subject, finding):
            groups.setdefault(pod.labels.get(label) if pod else None, []).append(finding)
    return list(groups.values())


def _is_out(finding: Finding) -> bool:
    pod = finding.pod
    return pod is not None and finding.about == pod.ref and not pod.ready and finding.pattern != UNSETTLED


def _is_first_oom_kill(view: ClusterState, finding: Finding) -> bool:
    return finding.cause == "oom-killed" and finding.pattern == "crash-loop" and finding.due > view.now


def _blames_a_node(finding: Finding) -> bool:
    """Says whether the failure is told by its node's incident, as an eviction under pressure is."""
    return finding.suspicion is not None and finding.suspicion.shared_cause == "node-pressure"
