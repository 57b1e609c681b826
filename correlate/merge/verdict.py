"""Compares a subject's findings, and picks the one that its incident reports."""

from msgspec import Struct
from msgspec.structs import replace

from correlate.causes import cause_named, specificity
from correlate.detect.workload.first_failure import has_own_reason, lost_a_peer
from correlate.finding import IDLE, NEVER, OF_ACCESSORIES, PATTERNS, UNEXPLAINED, UNRELIABLE, UNSETTLED, Finding
from correlate.impact.outage import hastened
from correlate.merge.merger import Merger
from correlate.state.cluster import ClusterState
from ingest.signals import Ref

_VAGUE = (UNEXPLAINED, "rollout-stalled")
"""Causes that say that something is wrong, and not what."""


class Verdict(Struct, frozen=True):
    lead: Finding | None
    """The fault to report, if one is due and nothing shared explains it."""
    alike: list[Finding]
    """Every finding with the lead's cause, due or not."""
    explained: dict[str, Ref]
    """Patterns that something shared explains, each with that root."""
    explained_pods: set[str]
    not_yet_due: list[Finding]
    """Findings that are not due. They open nothing, but the subject is not healthy either."""
    wake: float
    """When the next of them is due."""
    is_outage: bool = False
    """The subject has lost half or more of the replicas that served."""


def weigh(view: ClusterState, merger: Merger, subject: Ref, current_cause: str | None) -> Verdict:
    own, outage = hastened(view, subject, view.findings.of(subject))
    everything = own + merger.findings_against(subject)
    if not everything:
        return Verdict(None, [], {}, set(), [], NEVER)
    findings = [finding for finding in everything if finding.pattern not in OF_ACCESSORIES]
    findings = _with_vague_ones_last(view, merger, subject, findings)
    if current_cause not in (None, "gpu-idle") or any(each.pattern not in (IDLE, UNSETTLED) for each in everything):
        findings = [finding for finding in findings if finding.pattern != IDLE]  # Any fault matters more.
    # An owner that repeats its pod's trouble knows nothing of that pod's grace period, or of what explains it.
    if any(
        not finding.from_owner_status
        and finding.cause not in (finding.pattern, *_VAGUE)
        and (finding.due <= view.now or is_error(finding))
        for finding in findings
    ):
        findings = [finding for finding in findings if not finding.from_owner_status]
    findings += [finding for finding in everything if finding.pattern in OF_ACCESSORIES]
    lost_node = next((merger.root_of(finding, subject) for finding in findings if finding.pattern == "node"), None)
    waits = (finding for finding in findings if finding.suspicion and finding.suspicion.shared_cause == "controller")
    controller = min(filter(None, (merger.root_of(finding, subject) for finding in waits)), default=None)
    explained: dict[str, Ref] = {}
    explained_pods = set()
    due, not_yet_due = [], []
    for finding in findings:
        root = merger.root_of(finding, subject)
        if not root and lost_node and cause_named(finding.cause).follows_node_loss:
            root = lost_node
        if not root and cause_named(finding.cause).follows_controller:
            root = controller
        if root:
            explained[finding.pattern] = min(root, explained.get(finding.pattern, root))
            explained_pods.add(finding.about.name)
        elif finding.due <= view.now:
            due.append(finding)
        else:
            not_yet_due.append(finding)
    if any(finding.pattern == UNEXPLAINED and finding.about == subject and not finding.pod for finding in due):
        # Its own words say more than its parts' counts of replicas.
        due = [finding for finding in due if finding.pattern != UNEXPLAINED or finding.about == subject or finding.pod]
    live = [finding for finding in due if not is_expired(view, finding)]
    has_survivors = any(map(lost_a_peer, live or due))
    lead = min(live or due, key=lambda finding: _rank(finding, current_cause, has_survivors), default=None)
    alike = [finding for finding in due + not_yet_due if lead and _is_alike(view, finding, lead)]
    wake = min((finding.due for finding in not_yet_due), default=NEVER)
    wake = min(wake, outage) if outage > view.now else wake
    alike.sort(key=lambda finding: finding.about)
    return Verdict(lead, alike, explained, explained_pods, not_yet_due, wake, outage <= view.now)


def _with_vague_ones_last(view: ClusterState, merger: Merger, subject: Ref, findings: list[Finding]) -> list[Finding]:
    """Lets an error or a shared cause speak for the findings that name no reason, which then never become due.

    Once Kubernetes has given up on a rollout, the error behind it waits for no grace period either.
    """
    vague = {finding.cause for finding in findings if finding.cause in _VAGUE}
    if not vague:
        return findings
    telling = {
        finding.about
        for finding in findings
        if finding.cause not in _VAGUE
        and (merger.root_of(finding, subject) or (is_error(finding) and finding.due != NEVER))
    }

    def due(finding: Finding) -> float:
        if finding.cause in _VAGUE:
            return NEVER
        return min(finding.due, view.now) if "rollout-stalled" in vague and finding.about in telling else finding.due

    return [replace(finding, due=due(finding)) for finding in findings] if telling else findings


def _is_alike(view: ClusterState, finding: Finding, lead: Finding) -> bool:
    """Says whether a finding has the lead's fault. A pasted row shows the pattern, where only one pod is described."""
    is_bare = finding.cause == finding.pattern or (cause_named(finding.cause).bare_exit and not finding.log)
    is_row = view.is_snapshot and finding.pod is not None and not finding.pod.uid
    return finding.pattern == lead.pattern and (finding.cause == lead.cause or (is_bare and is_row))


def is_expired(view: ClusterState, finding: Finding) -> bool:
    return finding.final and not view.is_snapshot and finding.due + view.timing.final <= view.now


def is_error(finding: Finding) -> bool:
    """Says whether the finding is an error, and not a starting or stopping pod, which a busy workload always has."""
    return finding.pattern not in (UNSETTLED, UNEXPLAINED, IDLE, "stuck", "not-ready")


def _rank(finding: Finding, current_cause: str | None, has_survivors: bool) -> tuple[object, ...]:
    """Orders findings, the lead first. The current cause wins a tie, so that two causes do not take turns.

    Where pods have lost a peer, a possible culprit comes before them, and a pod whose log was not read after them.
    """
    return (
        not finding.final,
        PATTERNS.index(finding.pattern),
        has_survivors and not has_own_reason(finding),
        has_survivors and not lost_a_peer(finding),
        finding.cause == UNRELIABLE,
        -specificity(finding.pattern, finding.cause),
        finding.cause != current_cause,
        finding.first_error is None or finding.first_error.role != "root",
        not finding.log,
        finding.since,
        finding.about,
    )
