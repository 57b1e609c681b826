"""Fills in an incident from its subject's verdict. This walks the subject's pods, so it runs only when needed."""

from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from correlate.causes import cause_named, kubectl, worded_cause
from correlate.describe import changes, classify, command_values, commands, contacts, controller_lag
from correlate.describe.cost import spent_by
from correlate.describe.siblings import Contrast, contrast, peers_of
from correlate.detect.node import groups, hardware, unreliable
from correlate.detect.node.gpu_stack import gpus_of
from correlate.detect.pod.identity import revision_of
from correlate.detect.workload import katib, schedules
from correlate.detect.workload.first_failure import caused_time_outs
from correlate.finding import STALLED, UNEXPLAINED, UNRELIABLE, Finding
from correlate.impact.measure import measure
from correlate.impact.replicas import is_serving
from correlate.incident import SEVERITIES, Command, Impact, Incident, Part
from correlate.merge.merger import Merger
from correlate.merge.verdict import Verdict
from correlate.merge.victims import Victims, all_findings
from correlate.quotes import Text, shown, withheld
from correlate.state.cluster import ClusterState
from correlate.text import count, listing
from ingest.signals import Pod, Ref

_MOST_NAMED = 20
_MOST_AFFECTED = 1000


class Describer:
    def __init__(self, view: ClusterState, merger: Merger, kubectl_flags: Sequence[str]) -> None:
        self._view = view
        self._merger = merger
        self._flags = kubectl_flags

    def describe(self, old: Incident, lead: Finding, verdict: Verdict) -> Incident:
        """Returns the incident with new words and details. Severity only rises, and past victims stay listed."""
        view, subject = self._view, old.subject
        pods = sorted(view.objects.pods_of(subject), key=lambda pod: pod.ref)
        peers = peers_of(view, lead, pods)
        healthy = [pod for pod in peers if is_serving(view, pod)]
        failing = [finding.pod for finding in verdict.alike if finding.pod]
        victims = self._merger.victims(subject)
        affected = tuple(sorted({*old.affected, *(ref for ref in victims if ref.kind != "Node")})[:_MOST_AFFECTED])
        difference = Contrast() if lead.final else contrast(lead, failing, healthy)
        hung = (pod for found in verdict.alike if found.pattern == STALLED for pod in view.objects.pods_of(found.about))
        gpus = self._gpus_held(subject, pods, [*failing, *hung], victims)
        impact = measure(view, subject, lead, victims, gpus)
        sentences, lines = self._words(subject, lead, verdict, peers, impact, affected)
        changed = changes.Changes() if difference.words else changes.since_last_good_run(view, subject, lead)
        sentences += [difference.words, changed.words]
        lines += changed.evidence
        known = command_values.gather(view, subject, lead, pods, affected)
        if difference.older:
            known["old_revision"] = command_values.revision_number(view, subject, difference.older)

        def render(form: Callable[[Text], str]) -> tuple[str, tuple[str, ...], dict[str, str]]:
            values = {name: form(value) for name, value in known.items()}
            return " ".join(filter(None, map(form, sentences))), tuple(filter(None, map(form, lines))), values

        summary, evidence, values = render(shown)
        bare_summary, bare_evidence, bare_values = render(withheld)
        offered = self._commands(subject, lead, values)
        bare_commands = offered if bare_values == values else self._commands(subject, lead, bare_values)
        named = lead.pod.ref if lead.pod else lead.about
        affected_pods = failing + [finding.pod for finding in all_findings(victims) if finding.pod]
        obj, cause = view.objects.last_seen(subject), worded_cause(view.rules, lead.cause, subject.kind)
        severity = max(old.severity, classify.severity(view, subject, lead, impact), key=SEVERITIES.index)
        new = replace(
            old,
            pattern=lead.pattern,
            cause=lead.cause,
            severity=severity,
            impact=impact,
            critical_since=view.now if old.severity != severity == "critical" else old.critical_since,
            fixer=classify.fixer(view, subject, lead),
            updated_at=view.now,
            title=cause.title,
            summary=summary,
            explanation=cause.explanation,
            evidence=evidence,
            log=lead.log,
            commands=offered,
            named_pod=named if named.kind == "Pod" and any(commands.names(one, named) for one in offered) else None,
            affected=affected,
            failed_at=lead.due if lead.final else None,
            spent=spent_by(view, old, lead.due) if lead.final else None,
            out_of_sight=tuple(loss.scope for loss in view.visibility.blinding()) if lead.pattern == "blind" else (),
            family=view.kind(subject).family,
            labels=obj.labels if obj else old.labels,
            tree=self._tree(subject, self._failing_parts(subject, lead, verdict)),
            pods=_some(pod.ref.name for pod in affected_pods),
            nodes=self._nodes(old, lead, affected_pods, victims),
            images=_some(spec.image for pod in affected_pods[:_MOST_AFFECTED] for spec in pod.spec.containers),
            revision=revision_of(lead.pod) if lead.pod else "",
            revision_change=difference.words if difference.older else changed.words,
            faulty_boot=hardware.boot_to_repair(view, lead),
            gpus=gpus,
            # A new incident has been broken since its onset, which is where `updated_at` starts.
            gpu_hours=(old if old.title else replace(old, gpus=gpus)).gpu_hours_at(view.now),
        )
        return contacts.addressed(view, new.with_bare(bare_summary, bare_evidence, bare_commands))

    def _nodes(self, old: Incident, lead: Finding, affected_pods: list[Pod], victims: Victims) -> tuple[str, ...]:
        """Returns the affected nodes. Routes match on them, so far more are kept than a message would name."""
        subject = old.subject
        if subject.kind == "Node":
            return (subject.name,)
        if groups.is_group(subject):
            return _some((*old.nodes, *(ref.name for ref in victims if ref.kind == "Node")), _MOST_AFFECTED)
        if lead.about == subject and lead.pod:  # The finding covers all failed pods, and names only the first.
            affected_pods = affected_pods + [pod for pod in self._failed_pods(subject) if pod.owner == lead.pod.owner]
        return _some((pod.node for pod in affected_pods), _MOST_AFFECTED)

    def _failed_pods(self, subject: Ref) -> list[Pod]:
        obj = self._view.objects.last_seen(subject)
        failures = self._view.attempts.failures(subject, obj.created if obj else None)
        return [failure.finding.pod for failure in failures if failure.finding and failure.finding.pod]

    def _words(
        self,
        subject: Ref,
        lead: Finding,
        verdict: Verdict,
        pods: list[Pod],
        impact: Impact,
        affected: tuple[Ref, ...],
    ) -> tuple[list[Text], list[Text]]:
        """Returns the summary's sentences and the lines of evidence."""
        sentences, evidence = [lead.what], list(lead.evidence)
        alike = [finding for finding in verdict.alike if finding.about.kind == lead.about.kind]
        is_infrastructure = subject.kind in ("Node", "DaemonSet") or subject.group == "apps" or groups.is_group(subject)
        workloads = ("at least " if len(affected) == _MOST_AFFECTED else "") + count(len(affected), "workload")
        if lead.pattern == "controller":
            extent, measured = controller_lag.measure(self._view, affected)
            sentences.append(extent or f"That holds up {workloads}.")
            evidence[:0] = measured
        elif affected and lead.cause != "node-specific" and is_infrastructure:
            sentences.append(f"That affects {workloads}.")
        elif lead.about.kind == "Pod" and subject.kind != "Pod":
            total = max(len(alike), sum(pod.phase not in ("Succeeded", "Failed") for pod in pods))
            sentences.append(f"This hits {len(alike):,} of {count(total, 'pod')}." if total > 1 else "")
        elif len(alike) > 1 and lead.pattern == "stuck":
            sentences.append(f"{count(len(alike), lead.about.kind)} are in this state.")
        sentences += [katib.to_blame(self._view, subject), self._first_rank(subject, lead)]
        sentences.append(schedules.failure_rate(self._view, subject))
        if lead.cause != UNRELIABLE and (subject.kind == "Node" or (lead.pod and lead.pattern != "image-pull")):
            sentences.append(unreliable.record_in_words(self._view, lead.pod.node if lead.pod else subject.name))
        if impact.desired and not affected:
            sentences.append(_replicas(impact, lead))
        if lead.pod and lead.pod.ref != subject and lead.pod.ref.name not in shown(lead.what):
            evidence.append(f"Seen in pod {lead.pod.ref.name}" + (f" on {lead.pod.node}." if lead.pod.node else "."))
        others = {finding.cause for finding in self._view.findings.of(subject) if finding.due <= self._view.now}
        others -= {lead.cause, lead.pattern, UNRELIABLE, UNEXPLAINED, "gpu-idle"}
        if others - {"peer-timeout"}:
            evidence.append(f"Also seen in this workload: {listing(sorted(others))}.")
        return sentences, evidence

    def _first_rank(self, subject: Ref, lead: Finding) -> str:
        faults = (failure.finding for failure in self._view.attempts.failures(subject, None) if failure.finding)
        if lead.pod is None or not caused_time_outs(lead, faults):
            return ""
        return f"{lead.pod.ref.name} failed first; the time-outs of the other ranks follow from it."

    def _commands(self, subject: Ref, lead: Finding, known: dict[str, str]) -> tuple[Command, ...]:
        templates = (*cause_named(lead.cause).commands, kubectl.REACTIVATE)
        wanted = commands.offered(templates, known)
        if "pod" in known and not lead.container and kubectl.LOGS in templates:
            wanted.insert(0, kubectl.ALL_LOGS)
        if "submitter" in known and kubectl.LOGS in templates:
            wanted.insert(0, kubectl.SUBMITTER_LOGS)
        if kubectl.ROLL_BACK in wanted and not known["old_revision"].isdigit():
            wanted.insert(1, kubectl.REVISIONS)
        if subject.kind == "StatefulSet" and any(template in kubectl.TEMPLATE_CHANGES for template in wanted):
            wanted.append(kubectl.REPLACE_POD)
        if all(template.mutates for template in wanted):
            wanted.append(kubectl.SUBJECT if "subject" in known else kubectl.EVENTS)
        return commands.build(wanted, known | {"name": subject.name}, self._flags)

    def _gpus_held(self, subject: Ref, pods: list[Pod], failing: list[Pod], victims: Victims) -> float:
        """Counts the wasted GPUs: those of the broken pods, or of a whole training job, since one rank idles it."""
        objects = self._view.objects
        idle = {finding.pod.ref for finding in all_findings(victims) if finding.pod}
        idle |= {pod.ref for pod in (pods if self._view.kind(subject).family == "training" else failing)}
        jobs = (victim for victim in victims if self._view.kind(victim).family == "training")
        idle |= {pod.ref for job in jobs for pod in objects.pods_of(job)}
        live = (pod for ref in sorted(idle) if type(pod := objects.live.get(ref)) is Pod)
        return sum(gpus_of(pod) for pod in live if pod.node and pod.phase not in ("Succeeded", "Failed"))

    def _failing_parts(self, subject: Ref, lead: Finding, verdict: Verdict) -> list[Ref]:
        """Returns the objects to mark as failing.

        A failed run includes all its failed pods. A schedule does not, since its recorded failures are those of other
        runs too.
        """
        parts = [finding.pod.ref if finding.pod else finding.about for finding in verdict.alike]
        if lead.about == subject and lead.final and self._view.kind(subject).role != "schedule":
            parts += [pod.ref for pod in self._failed_pods(subject)]
        return list(dict.fromkeys(parts))

    def _tree(self, subject: Ref, failing: list[Ref]) -> tuple[Part, ...]:
        """Returns the paths from the subject down to its failing parts."""
        chains = (self._view.objects.chain(ref) for ref in failing[:_MOST_NAMED])
        paths = sorted(
            tuple(chain[chain.index(subject) :: -1]) if subject in chain else (subject, chain[0]) for chain in chains
        )
        steps_down = {path[: depth + 1]: None for path in paths for depth in range(len(path))}
        return tuple(Part(path[-1], len(path) - 1, path[-1] in failing) for path in steps_down)


def _replicas(impact: Impact, lead: Finding) -> str:
    """Says what is left of a server, if that is little."""
    if not impact.ready and lead.pattern == STALLED:
        return "No replica works."
    if not impact.ready:
        return "It was serving. No replica is ready." if impact.was_serving else "No replica is ready."
    left = f"{impact.ready:,} of {count(impact.desired, 'replica')}"
    return f"It is down to {left}." if impact.is_outage else ""


def _some(names: Iterable[str], most: int = _MOST_NAMED) -> tuple[str, ...]:
    return tuple(sorted(set(filter(None, names)))[:most])
