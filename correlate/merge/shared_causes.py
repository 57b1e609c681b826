"""Decides when a node, a controller or another shared dependency is to blame.

For each shared cause, a function in `ROOT_FINDINGS` returns the root's finding, or None. Before that, a function in
`VICTIM_FILTERS` may narrow the victims.
"""

from collections import Counter
from collections.abc import Callable
from itertools import islice
from operator import attrgetter

from msgspec.structs import replace

from correlate.causes import cause_named, specificity
from correlate.detect.node import conditions, gpu_stack, groups, hardware, unreliable
from correlate.detect.pod.containers import spec_of
from correlate.detect.pod.exits import EMPTY_LOG
from correlate.finding import SHARED_ERROR, Finding, SharedCause, SuspectedRoot
from correlate.merge import controllers, providers, same_error
from correlate.merge.victims import Victims, all_findings, best_example, root_finding, root_like_victim
from correlate.quotes import Text
from correlate.state.cluster import ClusterState
from correlate.state.objects import node_ref
from correlate.text import count, listing
from ingest.signals import Ref, Workload

_MOST_COMPARED = 20_000


def _node_facts(view: ClusterState, root: Ref) -> dict[str, str]:
    node = view.objects.nodes.get(root.name)
    return conditions.facts(node) if node else {"node": root.name, "schedulable": "yes"}


def _largest_alike_group(victims: Victims, key: Callable[[Finding], Text], least: int) -> Victims:
    """Returns the largest group of victims that fail in one way, if it has at least `least` members."""
    keys = {subject: key(min(found, key=attrgetter("since", "about"))) for subject, found in sorted(victims.items())}
    common, size = next(iter(Counter(keys.values()).most_common(1)), ("", 0))
    return {subject: victims[subject] for subject in keys if keys[subject] == common} if size >= least else {}


def _node_down(view: ClusterState, root: Ref, victims: Victims, open_cause: str | None) -> Finding | None:
    if root in view.objects.live or view.is_gone(root):
        own = view.findings.by_object.get(root)
        return own if own and own.cause == "node-not-ready" else None
    if not any(finding.pattern == "node" for finding in all_findings(victims)):
        return None
    what = "The node controller has marked its pods as not ready. The Node object itself cannot be read."
    return replace(root_finding(root, victims, "node", "node-not-ready", what), facts={"node": root.name})


def _nodes_lost(view: ClusterState, root: Ref, victims: Victims, open_cause: str | None) -> Finding | None:
    """Words the loss of a group of nodes. `groups.regroup` has decided that they are one."""
    down = {ref: found for ref, found in victims.items() if ref.name in view.node_history.down}
    if all(finding.due > view.now for finding in all_findings(down)):
        nodes = [view.objects.nodes[ref.name] for ref in sorted(victims)]
        if flapping := unreliable.of_group(view, root, nodes):
            return replace(flapping, facts=_group_facts(groups.shared_place(view, nodes), nodes[0].ref))
    if not down:
        return None
    nodes = [view.objects.nodes[ref.name] for ref in sorted(down)]
    first = best_example(down)
    what = f"{count(len(nodes), 'node')} went down together, with no rack, zone or pool in common."
    if shared := groups.shared_place(view, nodes):
        (label, value), size = shared
        inside = sum(node.labels.get(label) == value for node in nodes)
        what = f"{groups.kind_of(label)} {value} has lost {inside:,} of its {count(size, 'node')}."
        what += f" {len(nodes) - inside} more went down elsewhere." if inside < len(nodes) else ""
    elif len(nodes) < groups.LEAST:
        what = f"Of the nodes that went down together, {len(nodes)} {'is' if len(nodes) == 1 else 'are'} still down."
    return replace(
        root_finding(root, down, "node", "nodes-lost", what),
        evidence=(f"Down: {listing((node.ref.name for node in nodes), 10)}.", *first.evidence),
        facts=_group_facts(shared, first.about),
    )


def _group_facts(shared: tuple[groups.Place, int] | None, example: Ref) -> dict[str, str]:
    return {"node": example.name} | ({"node_selector": "=".join(shared[0])} if shared else {"mixed_nodes": "yes"})


def _node_pressure(view: ClusterState, root: Ref, victims: Victims, open_cause: str | None) -> Finding | None:
    own = view.findings.by_object.get(root)
    return own if own and cause_named(own.cause).shared_by == "node-pressure" else None


def _node_cpu(view: ClusterState, root: Ref, victims: Victims, open_cause: str | None) -> Finding | None:
    """Blames a node's CPU for SIGILL. One workload may be at fault, so it takes several, and proof from elsewhere."""
    unexplained = _crash_loops_without_exit_code(view, root)
    is_confirmed = open_cause == "node-specific" or bool(unexplained)
    if len(victims) < 2 and not is_confirmed:
        return None
    crashes = all_findings(victims)
    images = sorted({spec_of(crash.pod, crash.container).image for crash in crashes if crash.pod})
    elsewhere = _runs_elsewhere(view, root.name, set(images), victims)
    if not elsewhere and not is_confirmed:
        return None
    what = f"Pods of {count(len(victims), 'workload')} exit with 132 (SIGILL) on {root.name}."
    if unexplained:
        what += f" Those of {count(len(unexplained), 'other')} crash there too, and run elsewhere."
    if elsewhere:
        what += f" {elsewhere[0]} runs on {elsewhere[1]}."
    first = min(crashes, key=lambda crash: (crash.since, crash.about))
    return replace(
        root_finding(root, victims, "node", "node-specific", what),
        evidence=(
            "132 is an illegal instruction: this node's CPU probably lacks AVX.",
            *([f"Failing here: {listing(images)}."] if any(images) else []),
            *([EMPTY_LOG] if first.log_is_empty else []),
        ),
        facts=_node_facts(view, root) | {"sigill": "yes"},
    )


def _runs_elsewhere(view: ClusterState, node: str, images: set[str], victims: Victims) -> tuple[str, str] | None:
    """Returns an image and another node that runs it well. It tries the likeliest first: the victims' own pods."""
    objects = view.objects
    siblings = [pod for subject in sorted(victims) for pod in objects.pods_of(subject)]
    others = islice((pod for name in objects.busy_nodes() for pod in objects.pods_on(name)), _MOST_COMPARED)
    for candidates in (siblings, others):
        proofs = [
            (spec.image, pod.node)
            for pod in candidates
            if pod.ready and pod.node != node and pod.ref not in view.findings.by_object
            for spec in pod.spec.containers
            if spec.image in images
        ]
        if proofs:
            return min(proofs)
    return None


def _gpu_driver(view: ClusterState, root: Ref, victims: Victims, open_cause: str | None) -> Finding | None:
    errors = filter(gpu_stack.shows_error, view.findings.of(root))
    return min(errors, key=attrgetter("due", "about"), default=None)


def _failing_only_here(view: ClusterState, root: Ref, victims: Victims, open_cause: str | None) -> Victims:
    """Returns the workloads whose pods fail only on this node, while identical pods are healthy on another."""
    has_sigill = view.findings.suspecting(SuspectedRoot(root, "node-cpu"))
    if has_sigill and (unexplained := _crash_loops_without_exit_code(view, root)):
        return unexplained
    least = 1 if open_cause == "node-specific" else 3
    causes = Counter(cause for found in victims.values() for cause in {finding.cause for finding in found})
    victims = {ref: found for ref, found in victims.items() if any(causes[one.cause] >= least for one in found)}
    return _largest_alike_group(_with_healthy_twins(view, root, victims), attrgetter("cause"), least)


def _with_healthy_twins(view: ClusterState, node: Ref, victims: Victims) -> Victims:
    return {subject: found for subject, found in victims.items() if _has_healthy_twin(view, node, subject, found)}


def _has_healthy_twin(view: ClusterState, root: Ref, subject: Ref, found: list[Finding]) -> bool:
    templates = {(finding.pod.owner, finding.pod.spec.fingerprint) for finding in found if finding.pod}
    twins = [
        pod
        for pod in view.objects.pods_of(subject)
        if pod.node not in ("", root.name) and (pod.owner, pod.spec.fingerprint) in templates
    ]
    signs = [view.findings.by_object.get(pod.ref) for pod in twins]
    return any(pod.ready for pod in twins) and not any(sign and sign.cause == found[0].cause for sign in signs)


def _crash_loops_without_exit_code(view: ClusterState, root: Ref) -> Victims:
    """Returns the workloads that crash only on this node, with no known exit code.

    Pasted tables omit exit codes. If another pod here exited with 132 (SIGILL), these are assumed to have done so too.
    """
    suspects = view.findings.suspecting(SuspectedRoot(root, "node-alone"))
    loops = {subject: found for subject, found in suspects.items() if found[0].cause == "crash-loop"}
    return _with_healthy_twins(view, root, loops)


def _node_alone(view: ClusterState, root: Ref, victims: Victims, open_cause: str | None) -> Finding | None:
    first = best_example(victims)
    what = f"Pods of {count(len(victims), 'workload')} fail on {root.name} and run elsewhere. " + first.what
    return replace(
        root_finding(root, victims, "node", "node-specific", what),
        evidence=first.evidence,
        log=first.log,
        facts=_node_facts(view, root),
    )


def _gpu_hardware(view: ClusterState, root: Ref, victims: Victims, open_cause: str | None) -> Finding | None:
    """Blames a node's GPU. The error itself names the hardware, so one victim is enough."""
    own, first = view.findings.by_object.get(root), best_example(victims)
    if own and own.cause == "gpu-unhealthy":
        return own
    what = f"A GPU of {root.name} has a hardware fault. " + first.what
    found = root_finding(root, victims, "node", "gpu-unhealthy", what)
    return replace(found, log=first.log, facts=_node_facts(view, root))


def _service(view: ClusterState, root: Ref, victims: Victims, open_cause: str | None) -> Finding | None:
    """Blames a registry, a webhook or a queue that fails several workloads. One alone may have mistyped the host."""
    if len(victims) < 2 and open_cause is None:
        return None
    return root_like_victim(root, victims, f"{count(len(victims), 'workload')} cannot use it. ")


def _since_the_change(view: ClusterState, root: Ref, victims: Victims, open_cause: str | None) -> Victims:
    """Returns the TrainJobs since the runtime changed, if they all fail with the same error.

    Without the change it could be one person's mistake, submitted twice.
    """
    runtime = view.objects.live.get(root)
    changed = view.edited.get(root)
    if view.is_snapshot and type(runtime) is Workload and runtime.generation > 1:
        changed = 0.0
    if open_cause:
        changed = changed or 0.0
    users = [job for job in view.objects.of_kind("trainer.kubeflow.org", "TrainJob") if job.runtime == root]
    since = {job.ref for job in users if changed is not None and (job.created or 0) >= changed - 1}
    significant = {
        ref: found
        for ref, found in victims.items()
        if ref in since and (found[0].log or specificity(found[0].pattern, found[0].cause) > 2)
    }
    alike = _largest_alike_group(significant, attrgetter("what"), 1 if open_cause else 2)
    start = changed or min((job.created or 0.0 for job in users if job.ref in alike), default=0.0)
    newer = (job for job in users if job.ref not in victims and (job.created or 0) > start)
    works = any(job.state == "succeeded" or any(pod.ready for pod in view.objects.pods_of(job.ref)) for job in newer)
    return {} if works else alike


def _since_the_repair(view: ClusterState, root: Ref, victims: Victims, open_cause: str | None) -> Victims:
    """Returns the victims, without those that failed for good before the node's last repair."""
    rebooted = hardware.last_repair(view, root)
    return {
        ref: found
        for ref, found in victims.items()
        if any(not finding.final or finding.due > rebooted for finding in found)
    }


def _from_everywhere(view: ClusterState, root: Ref, victims: Victims, open_cause: str | None) -> Victims:
    """Returns the victims, unless they fail on one node only and start on others. Then the fault is that node's."""
    places = {finding.pod.node if finding.pod else "" for finding in all_findings(victims)}
    if len(places) > 1 or "" in places:
        return victims
    node = node_ref(min(places))
    return {} if all(_has_healthy_twin(view, node, ref, found) for ref, found in victims.items()) else victims


def _dying_together(view: ClusterState, root: Ref, victims: Victims, open_cause: str | None) -> Victims:
    return same_error.began_together(view, root, _from_everywhere(view, root, victims, open_cause))


def _runtime(view: ClusterState, root: Ref, victims: Victims, open_cause: str | None) -> Finding | None:
    return root_like_victim(root, victims, "Every new TrainJob that uses this runtime fails in the same way. ")


ROOT_FINDINGS: dict[SharedCause, Callable[[ClusterState, Ref, Victims, str | None], Finding | None]] = {
    "node-down": _node_down,
    "nodes-lost": _nodes_lost,
    "node-pressure": _node_pressure,
    "node-cpu": _node_cpu,
    "node-alone": _node_alone,
    "gpu-hardware": _gpu_hardware,
    "gpu-driver": _gpu_driver,
    "controller": controllers.blame,
    "service": _service,
    "runtime": _runtime,
    "metrics": providers.metrics,
    "profiles": providers.profiles,
    "profile": providers.profile,
    "same-error": same_error.blame,
}
VICTIM_FILTERS: dict[SharedCause, Callable[[ClusterState, Ref, Victims, str | None], Victims]] = {
    "node-alone": _failing_only_here,
    "runtime": _since_the_change,
    "gpu-hardware": _since_the_repair,
    "service": _from_everywhere,
    "controller": controllers.not_passed_over,
    "same-error": _dying_together,
}
SHARED_CAUSES_BY_KIND: dict[str, tuple[SharedCause, ...]] = {
    "Node": ("node-down", "node-pressure", "gpu-hardware", "node-cpu", "node-alone"),
    **dict.fromkeys(groups.GROUP_KINDS, ("nodes-lost",)),
    "DaemonSet": ("gpu-driver",),
    "Deployment": ("controller", "metrics", "profiles"),
    "StatefulSet": ("controller",),
    "MetricsAPI": ("metrics",),
    "Profile": ("profile",),
    SHARED_ERROR: ("same-error",),
    **dict.fromkeys(("Registry", "Webhook", "ClusterQueue", "PodDefault"), ("service",)),
    **dict.fromkeys(("TrainingRuntime", "ClusterTrainingRuntime"), ("runtime",)),
}
