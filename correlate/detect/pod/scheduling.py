"""Detects pods that get no node, and claims that get no volume."""

import re

from msgspec.structs import replace

from correlate import signatures
from correlate.causes import cause_named
from correlate.detect.node import gpu_stack
from correlate.detect.pod import node_fit
from correlate.finding import NEVER, Finding, Obstacle, SuspectedRoot, unsettled
from correlate.state.cluster import ClusterState
from correlate.state.events import last_of
from correlate.text import excerpt, sentence
from ingest.signals import Claim, Event, Pod, Ref

_SUFFIX = re.compile(r"\s*(?:no new claims to deallocate,|still not schedulable,|preemption:|(?<=\.) not found$)")
_NODE_COUNT = re.compile(r"0/(\d{1,6}) nodes are available")
_NO_NODE = "The scheduler finds no node for the pod."
_POOL_TAINT = re.compile(signatures.POOL_TAINT + r"[^}]{1,400}\}")


def is_scheduled(pod: Pod) -> bool:
    """Says whether the pod has a node. A pasted table may leave the node out, and still show containers."""
    return bool(pod.node or pod.containers)


def unscheduled(view: ClusterState, pod: Pod) -> Finding | None:
    if is_scheduled(pod) or pod.phase == "Succeeded":
        return None
    refusal = next((condition for condition in pod.conditions if condition.type == "PodScheduled"), None)
    if refusal and refusal.reason == "SchedulingGated":
        return None
    since = min((refusal.since if refusal else None) or pod.created or view.began(pod.ref, "unschedulable"), view.now)
    first_look = view.after(since, min(view.timing.misconfigured, view.timing.unschedulable))
    if view.now < first_look:
        return unsettled(pod.ref, since, first_look)  # Most pods are placed by then, which spares the analysis.
    message = objection(view, pod)
    found = obstacle_of(view, pod, message)
    finding = replace(unplaced(view, pod.ref, found, message, since), pod=pod)
    if not message and found.cause == "unschedulable":
        what = (
            "No scheduler has looked at the pod." if pod.uid else "The pod is Pending, and the input does not say why."
        )
        return replace(finding, what=what, due=since + view.timing.waiting)
    if pod.nominated_node:  # Others are being preempted for it.
        return replace(finding, due=max(finding.due, since + view.timing.scale_up))
    return finding


def objection(view: ClusterState, pod: Pod) -> str:
    """Returns the scheduler's message about the pod."""
    said = next((condition.message for condition in pod.conditions if condition.type == "PodScheduled"), "")
    return said or schedulers_message(view.events.about(pod, "FailedScheduling"))


def obstacle_of(view: ClusterState, pod: Pod, message: str) -> Obstacle:
    return _volume_obstacle(view, pod, message) or placement_obstacle(view, pod, message)


def schedulers_message(events: list[Event]) -> str:
    """Returns the scheduler's latest message, or else Karpenter's, whose Events have the same reason."""
    messages = (event.message for event in events)
    return min(messages, key=lambda message: message.startswith("Failed to schedule"), default="")


def unplaced(view: ClusterState, about: Ref, found: Obstacle, message: str, since: float) -> Finding:
    timing = view.timing
    grace = timing.misconfigured if found.cause == "missing-pvc" else timing.unschedulable
    due = view.after(since, timing.waiting if found.transient else grace)
    evidence = [*found.evidence, *([f"Scheduler: {excerpt(_SUFFIX.split(message)[0])}"] if message else [])]
    pod = view.objects.last_seen(about)
    reasons = ("TriggeredScaleUp", "Nominated", "NotTriggerScaleUp", "FailedScaleUp")
    verdicts = [event for event in view.events.of(about, pod.uid if pod else "") if event.reason in reasons]
    karpenter = [event for event in view.events.of(about) if event.message.startswith("Failed to schedule pod")]
    if verdicts or karpenter:
        evidence.append(f"Autoscaler: {excerpt((verdicts or karpenter)[0].message)}")
    # While a node boots the autoscaler also says that it will add no other, so only a failure ends the wait.
    latest = next((verdict for verdict in verdicts if verdict.reason != "NotTriggerScaleUp"), None)
    if latest and latest.reason != "FailedScaleUp":
        due = max(due, min(last_of(latest) + timing.scale_up, since + timing.scale_up_limit))
    return Finding(
        about=about,
        pattern="volume" if found.cause == "provisioning-failed" else "unschedulable",
        cause=found.cause,
        since=since,
        due=due,
        what=found.what,
        evidence=tuple(evidence),
        facts=found.facts,
        fixer=found.fixer,
        queued=found.transient and cause_named(found.cause).queues,
        suspicion=found.suspicion,
        recheck=due if due > view.now else NEVER,
    )


def placement_obstacle(view: ClusterState, pod: Pod | None, message: str) -> Obstacle:
    said = signatures.SCHEDULER.match(_SUFFIX.split(message)[0])
    total = _NODE_COUNT.search(message)
    sees_every_node = total is not None and len(view.objects.nodes) >= int(total[1]) > 0
    lacks_node = said is None or cause_named(said.cause).waits_for == "node"
    if pod and sees_every_node and lacks_node and (found := node_fit.obstacle(view, pod, said)):
        return found
    if said is None:
        return Obstacle("unschedulable", _NO_NODE)
    if said.cause == "missing-pvc":
        return Obstacle(said.cause, f"The volume claim {said.facts['claim']} does not exist.", facts=said.facts)
    if resource := said.facts.get("resource"):
        wanted = node_fit.request(pod.spec, resource) if pod and resource in pod.spec.requests else f"enough {resource}"
        # The scheduler looks for pods to preempt only on nodes that would be large enough without them.
        too_large = "is not helpful" in message and "No preemption victims" not in message
        what = f"No node that the pod may use has {wanted}{'' if too_large else ' free'}."
        is_busy = "victims" in message
        root = gpu_stack.any_broken_stack(view) if said.cause == "insufficient-gpu" else None
        if root and not (is_busy and any(driver.ready for driver in view.objects.pods_of(root))):
            return Obstacle(said.cause, f"{what} {root} is failing.", suspicion=SuspectedRoot(root, "gpu-driver"))
        return Obstacle(said.cause, what, fixer="owner" if too_large else None, transient=is_busy)
    if said.cause == "node-affinity" and (taint := _POOL_TAINT.search(message)):
        # The scheduler gives only its first objection to each node, so the tainted ones may well match.
        what = f"The pod's selector matches no untainted node. It may lack a toleration for the {taint[0]}."
        return Obstacle(said.cause, what)
    record = cause_named(said.cause)
    return Obstacle(said.cause, record.symptom or _NO_NODE, transient=record.transient)


def unused_claim(view: ClusterState, claim: Claim) -> Finding | None:
    """Diagnoses a claim that a snapshot shows without its pod. Live, a claim that no pod waits for troubles nobody."""
    pods = (obj for obj in view.objects.live.values() if type(obj) is Pod and obj.ref.namespace == claim.ref.namespace)
    found = claim_obstacle(view, claim, said_unbound=False)
    if found is None or any(claim.ref.name in pod.spec.claims or _might_wait(pod) for pod in pods):
        return None
    return unplaced(view, claim.ref, found, "", claim.created or view.now)


def _might_wait(pod: Pod) -> bool:
    """Says whether this is an unscheduled pod from a table, whose row does not show the claims that it waits for."""
    return not pod.node and not pod.containers and not any(spec.image for spec in pod.spec.containers)


def claim_obstacle(view: ClusterState, claim: Claim, *, said_unbound: bool) -> Obstacle | None:
    """Returns why a claim is not bound. Pending alone is no fault, since it may wait for its first consumer."""
    name = claim.ref.name
    if claim.phase == "Bound":
        return None
    if failures := view.events.about(claim, "ProvisioningFailed"):
        what = f"No volume can be made for the claim {name}: {sentence(failures[0].message)}"
        no_class = re.search(r"storageclass\S* .* not found", failures[0].message)
        return Obstacle("provisioning-failed", what, fixer="owner" if no_class else None, facts={"claim": name})
    if not said_unbound and not view.events.about(claim, "FailedBinding"):
        return None
    of_class = f" of class {claim.storage_class}" if claim.storage_class else ", which names no class,"
    what = f"The volume claim {name}{of_class} is not bound."
    return Obstacle("unbound-pvc", what, transient=True, facts={"claim": name})


def _volume_obstacle(view: ClusterState, pod: Pod, message: str) -> Obstacle | None:
    namespace = pod.ref.namespace
    refs = [Ref("", "PersistentVolumeClaim", namespace, name) for name in pod.spec.claims]
    if view.is_snapshot and _might_wait(pod) and (not message or "unbound" in message):
        refs = refs or sorted(
            ref for ref in view.objects.live if ref.kind == "PersistentVolumeClaim" and ref.namespace == namespace
        )
    claims = (claim for ref in refs if type(claim := view.objects.live.get(ref)) is Claim)
    obstacles = (claim_obstacle(view, claim, said_unbound="unbound" in message) for claim in claims)
    return next(filter(None, obstacles), None)
