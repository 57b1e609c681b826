"""Decides whether a node, a controller or something else shared explains the findings that suspect it.

A finding suspects something only through a link in the evidence (it is on that node, it needs that node's GPUs, it
waits for that controller), so faults that merely happen together are never merged.
"""

from msgspec.structs import replace

from correlate.finding import Finding, SuspectedRoot
from correlate.impact.outage import first_due
from correlate.merge.same_error import has_joined
from correlate.merge.shared_causes import ROOT_FINDINGS, SHARED_CAUSES_BY_KIND, VICTIM_FILTERS
from correlate.merge.victims import Victims
from correlate.state.cluster import ClusterState
from correlate.state.index import discard
from ingest.signals import Ref

_DUE_WITH_AN_OUTAGE = ("node-down", "same-error")
"""The shared causes whose grace period ends when a victim has stopped serving."""


class Merger:
    def __init__(self, view: ClusterState) -> None:
        self._view = view
        self._confirmed: dict[SuspectedRoot, Finding] = {}
        self._blamed: dict[SuspectedRoot, set[Ref]] = {}
        self._roots: dict[Ref, dict[SuspectedRoot, None]] = {}
        """The confirmed suspicions, by root."""

    def review(self, suspicion: SuspectedRoot, open_cause: str | None) -> tuple[list[Ref], list[Ref]]:
        """Decides one suspicion anew, and returns the subjects that it now explains and those that it no longer does.

        `open_cause` is that of the root's open incident.
        """
        view, root, shared = self._view, suspicion.root, suspicion.shared_cause
        victims = {} if root.kind == "Node" and self._was_removed(root) else view.findings.suspecting(suspicion)
        if victims and shared in VICTIM_FILTERS:
            victims = VICTIM_FILTERS[shared](view, root, victims, open_cause)
        finding = ROOT_FINDINGS[shared](view, root, victims, open_cause) if victims else None
        self._confirmed.pop(suspicion, None)
        discard(self._roots, root, suspicion)
        before = self._blamed.pop(suspicion, set())
        if finding is None:
            view.shared_errors.pop(root, None)
            return [], sorted(before)
        # An earlier time takes a count of every victim's replicas, and is of no use to a fault that is reported.
        if shared in _DUE_WITH_AN_OUTAGE and (open_cause is None or finding.due > view.now):
            finding = replace(finding, due=first_due(view, finding, victims))
        self._confirmed[suspicion] = finding
        self._roots.setdefault(root, {})[suspicion] = None
        self._blamed[suspicion] = set(victims)
        return sorted(victims.keys() - before), sorted(before - victims.keys())

    def to_review(self, root: Ref) -> list[SuspectedRoot]:
        """Returns the suspicions of a root that some finding has, or had. Most roots have none."""
        view, each = self._view, _suspicions_of(root)
        if root in view.shared_errors:
            return each
        return [one for one in each if one in self._confirmed or view.findings.count_suspecting(one)]

    def _was_removed(self, node: Ref) -> bool:
        """Says whether the node is known to be deleted. An input with no Node at all says nothing about this one."""
        objects = self._view.objects
        return self._view.is_gone(node) and bool(objects.nodes or objects.last_seen(node))

    def explains_all(self, suspicion: SuspectedRoot) -> bool:
        """Says whether the root is a failing service, which explains whatever suspects it, even before a review."""
        return suspicion.shared_cause == "service" and suspicion in self._confirmed

    def root_of(self, finding: Finding, subject: Ref) -> Ref | None:
        suspicion = finding.suspicion
        if suspicion and self.explains_all(suspicion) and subject != suspicion.root:
            return suspicion.root
        if suspicion is None or subject not in self._blamed.get(suspicion, ()):
            error = finding.same_error
            return error.root if error and error in self._confirmed and has_joined(self._view, finding) else None
        is_of_node = suspicion.shared_cause == "node-down"
        return self._view.node_history.groups.get(suspicion.root.name, suspicion.root) if is_of_node else suspicion.root

    def findings_against(self, root: Ref) -> list[Finding]:
        """Returns the root's findings that follow from its victims."""
        if root not in self._roots:
            return []
        return [self._confirmed[suspicion] for suspicion in _suspicions_of(root) if suspicion in self._confirmed]

    def victims(self, root: Ref) -> Victims:
        """Returns the subjects that a root explains, and theirs in turn: a dead node may have run the controller."""
        found: Victims = {}
        roots = [root]
        while roots:
            for suspicion in filter(self._confirmed.__contains__, _suspicions_of(roots.pop())):
                for subject, findings in self._view.findings.suspecting(suspicion).items():
                    if subject != root and subject not in found and subject in self._blamed[suspicion]:
                        found[subject] = findings
                        roots.append(subject)
        return dict(sorted(found.items()))


def _suspicions_of(root: Ref) -> list[SuspectedRoot]:
    return [SuspectedRoot(root, shared) for shared in SHARED_CAUSES_BY_KIND.get(root.kind, ())]
