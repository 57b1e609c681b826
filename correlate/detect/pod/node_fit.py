"""Works out from the Node objects why no node takes a pod.

The scheduler's message lists one objection per node, names no taint, and cannot tell "never" from "not now". This
module finds the objection that decides.
"""

from collections import Counter, defaultdict
from typing import NamedTuple

from msgspec.structs import replace

from correlate.detect.node import conditions, gpu_stack
from correlate.detect.pod import devices
from correlate.detect.pod.node_filters import Filtered, filtered, lacking, reservations, untolerated
from correlate.finding import Obstacle, SuspectedRoot
from correlate.signatures import Match
from correlate.state.cluster import ClusterState
from correlate.state.objects import node_ref
from correlate.text import amount, count, listing
from ingest.signals import Node, Pod, PodSpec, Ref, Scope

UNITS = {"cpu": "CPU", "memory": "of memory", "ephemeral-storage": "of local disk"}
_SHORTAGES = {"memory": "insufficient-memory", "cpu": "insufficient-cpu", "ephemeral-storage": "insufficient-storage"}
_MOST_SUMMED = 50
_MOST_HOLDERS = 3
_ENDED = ("Succeeded", "Failed")
_CLAIMED = "resource.k8s.io/gpu"
"""Stands among a pod's requests for the GPUs that its ResourceClaims ask for."""


class _Room(NamedTuple):
    """Sums up what the pods on some nodes leave free."""

    free: list[tuple[dict[str, float], int]]
    """Each different remainder, with the number of nodes that have it."""
    holders: dict[str, str]
    """Names those who hold each resource."""
    has_claims: bool


def obstacle(view: ClusterState, pod: Pod, said: Match | None) -> Obstacle | None:
    """Returns why no node takes the pod, or None if a node passes these checks and they miss the objection."""
    spec = pod.spec
    resource = said.facts.get("resource") if said else None
    requested = next((name for name in spec.requests if name.endswith("/gpu")), None)
    if not requested and (claimed := devices.gpus_wanted(view, pod)):
        spec, requested = replace(spec, requests=spec.requests | {_CLAIMED: claimed}), _CLAIMED
    if said and "claims" in said.facts:
        if requested is None or not (requested == _CLAIMED or view.objects.devices.offered):
            return None
        resource = requested
    nodes = filtered(view, spec)
    shape = (nodes.key, resource, *spec.requests.values())
    found = view.node_fit.of_pods(shape, lambda: _deciding(view, spec, nodes, resource))
    # In a busy cluster every waiting pod could have used a dead node. Only one that replaces a pod there is its victim.
    if found and found.dead_nodes and (lost := found.dead_nodes & _nodes_of(view, view.objects.top(pod.ref))):
        return replace(found, suspicion=SuspectedRoot(node_ref(min(lost)), "node-down"))
    return replace(found, facts=found.facts | {"devices": "yes"}) if found and pod.device_claims else found


def _nodes_of(view: ClusterState, workload: Ref) -> set[str]:
    """Returns where the workload has unfinished pods."""
    pods = view.objects.pods_of(workload)
    return view.node_fit.of_pods(workload, lambda: {pod.node for pod in pods if pod.phase not in _ENDED})


def _deciding(view: ClusterState, spec: PodSpec, nodes: Filtered, named: str | None) -> Obstacle | None:
    """Returns the objection that decides. `named` is the resource that the scheduler finds short, if any."""
    cache = view.node_fit
    if not nodes.selected:
        return cache.of_nodes((nodes.key, "unselected"), lambda: _unselected(view, spec))
    if nodes.usable and not named:
        return None
    if driver := cache.of_pods((nodes.key, "driver"), lambda: _broken_driver(view, spec, nodes)):
        resource, node, root = driver
        what = f"The pod needs {request(spec, resource)}. {node} offers none while {root} fails."
        return Obstacle("insufficient-gpu", what, fixer="platform", suspicion=SuspectedRoot(root, "gpu-driver"))
    if nodes.usable and named:
        return _full(view, spec, nodes, named)
    if nodes.large:
        return cache.of_nodes((nodes.key, "unavailable"), lambda: _all_unavailable(spec, nodes.large))
    return cache.of_nodes((nodes.key, "tainted"), lambda: _tainted(spec, nodes)) or _too_small(view, spec, nodes)


def shortage(resource: str) -> str:
    return "insufficient-gpu" if gpu_stack.is_gpu(resource) else _SHORTAGES.get(resource, "unschedulable")


def request(spec: PodSpec, resource: str) -> str:
    if resource == _CLAIMED:
        return f"{count(int(spec.requests[resource]), 'GPU')} through its ResourceClaims"
    return f"{amount(resource, spec.requests.get(resource, 0))} {UNITS.get(resource, resource)}"


def _unselected(view: ClusterState, spec: PodSpec) -> Obstacle:
    everything = view.objects.nodes.values()
    for key, value in spec.node_selector.items():
        values = sorted({node.labels[key] for node in everything if key in node.labels})
        if value not in values:
            seen = f"Nodes have {key}={listing(values, 5)}." if values else "No node has that label with any value."
            return Obstacle("node-affinity", f"No node has the label {key}={value}.", (seen,), facts={"label": key})
    wanted = [f"{key}={value}" for key, value in spec.node_selector.items()]
    wanted += [
        f"{requirement.key} {requirement.operator} {','.join(requirement.values)}"
        for term in spec.node_affinity
        for requirement in term
    ]
    return Obstacle("node-affinity", f"No node meets the pod's node selector and affinity: {listing(wanted, 5)}.")


def _broken_driver(view: ClusterState, spec: PodSpec, nodes: Filtered) -> tuple[str, str, Ref] | None:
    """Returns a resource, a node that would take the pod if it offered that, and the DaemonSet that fails there."""
    for resource, node in view.node_fit.of_nodes((nodes.key, "no GPUs"), lambda: _short_of_gpus(spec, nodes)):
        if root := gpu_stack.broken_stack(view, node):
            return resource, node, root
    return None


def _short_of_gpus(spec: PodSpec, nodes: Filtered) -> list[tuple[str, str]]:
    found = []
    for resource in filter(gpu_stack.is_gpu, spec.requests):
        most = max(node.allocatable.get(resource, 0) for node in nodes.selected)
        if 0 < most < spec.requests[resource]:
            continue  # It asks for more than a working node has, so a mended driver might not help.
        for node in nodes.allowed:
            # A device plugin that was put on every node also fails on those without a GPU.
            if lacking(spec, node.allocatable) == [resource] and (not most or gpu_stack.has_gpu_hardware(node)):
                found.append((resource, node.ref.name))
    return found


def _full(view: ClusterState, spec: PodSpec, nodes: Filtered, named: str) -> Obstacle:
    usable = len(nodes.usable)
    room = view.node_fit.of_pods((nodes.key, "room"), lambda: _room(view, spec, nodes.usable[:_MOST_SUMMED]))
    short: dict[str, int] = {}
    for free, alike in room.free:
        for name in lacking(spec, free)[:1]:
            short[name] = short.get(name, 0) + alike
    sees_all = Scope("", "Pod") in view.visibility.listed and usable <= _MOST_SUMMED
    if named == _CLAIMED and sees_all and not (short or room.has_claims):
        what = f"The pod needs {request(spec, named)}. Enough are free, and they do not meet the claims' selectors."
        return Obstacle("insufficient-gpu", what, fixer="owner")
    resource = max(short, key=short.__getitem__, default=named)
    return Obstacle(
        shortage(resource),
        f"The pod needs {request(spec, resource)}, and that is not free on the {count(usable, 'node')} it fits.",
        (f"Held by {room.holders[resource]}.",) if resource in room.holders else (),
        fixer="platform",
        transient=True,
        dead_nodes=nodes.dead,
    )


def _room(view: ClusterState, spec: PodSpec, nodes: list[Node]) -> _Room:
    remainders: Counter[tuple[float, ...]] = Counter()
    held: defaultdict[str, Counter[str]] = defaultdict(Counter)
    gpus, has_claims = [name for name in spec.requests if name.endswith("/gpu")], False
    for node in nodes:
        free = dict(node.allocatable)
        for other in view.objects.pods_on(node.ref.name):
            top = view.objects.top(other.ref)
            holder = f"{top.namespace}/{top.name}"
            claimed = dict.fromkeys(gpus, gpu_stack.gpus_of(other)) if other.claimed_gpus else {}
            has_claims |= bool(other.device_claims)
            for name, used in (other.spec.requests | claimed).items():
                free[name] = free.get(name, 0) - used
                held[name][holder] += round(used * 1000)
        remainders[tuple(free.get(name, 0) for name in spec.requests)] += 1
    holders = {resource: _largest_first(resource, shares) for resource, shares in held.items()}
    different = [(dict(zip(spec.requests, left, strict=True)), alike) for left, alike in remainders.items()]
    return _Room(different, holders, has_claims)


def _largest_first(resource: str, shares: Counter[str]) -> str:
    names = sorted(shares, key=lambda name: (-shares[name], name))
    shown = [f"{name} ({amount(resource, shares[name] / 1000)})" for name in names[:_MOST_HOLDERS]]
    return listing([*shown, *names[_MOST_HOLDERS:]], _MOST_HOLDERS)


def _all_unavailable(spec: PodSpec, large: list[Node]) -> Obstacle:
    states = []
    suspicion = None
    for node in large:
        taints = [taint.key for taint in untolerated(spec, node)]
        state = "not ready" if conditions.down(node) else "cordoned" if node.cordoned else f"tainted {listing(taints)}"
        states.append(f"{node.ref.name} is {state}")
        if conditions.down(node) and not node.cordoned:
            suspicion = suspicion or SuspectedRoot(node.ref, "node-down")
        elif any("-pressure" in key for key in taints):
            suspicion = suspicion or SuspectedRoot(node.ref, "node-pressure")
    what = f"Every node that fits the pod is out of service: {listing(states)}."
    return Obstacle("nodes-unavailable", what, transient=True, suspicion=suspicion)


def _tainted(spec: PodSpec, nodes: Filtered) -> Obstacle | None:
    """Names the toleration that the pod lacks. It suggests a control plane's taint only when there is no other."""
    reserved = [node for node in nodes.selected if not lacking(spec, node.allocatable)]
    # A GPU node's memory is no answer for a pod that wants no GPU.
    wants_device = any("/" in name for node in nodes.allowed for name in lacking(spec, node.allocatable))
    if not reserved or (nodes.allowed and not wants_device):
        return None
    taints = min(
        (reservations(spec, node) for node in reserved),
        key=lambda found: (any(taint.key.startswith("node-role.") for taint in found), len(found)),
    )
    names = listing(node.ref.name for node in reserved if reservations(spec, node) == taints)
    shown = listing(f"{taint.key}{'=' if taint.value else ''}{taint.value}:{taint.effect}" for taint in taints)
    toleration = f'{{"key":"{taints[0].key}","operator":"Exists","effect":"{taints[0].effect}"}}'
    what = f"The pod would fit on {names}, but does not tolerate the taint {shown}."
    return Obstacle("untolerated-taint", what, (f"It needs the toleration {toleration}",))


def _too_small(view: ClusterState, spec: PodSpec, nodes: Filtered) -> Obstacle:
    candidates = nodes.allowed or nodes.selected

    def measure() -> tuple[Node, dict[str, float]]:
        closest = min(candidates, key=lambda node: len(lacking(spec, node.allocatable)))
        return closest, {name: max(node.allocatable.get(name, 0) for node in candidates) for name in spec.requests}

    closest, largest = view.node_fit.of_nodes((nodes.key, "too small"), measure)
    which = "node" if len(candidates) == len(view.objects.nodes) else "node that it may use"
    beyond_all = lacking(spec, largest)
    resource = (beyond_all or lacking(spec, closest.allocatable))[0]
    asks = f"The pod asks for {request(spec, resource)}"
    if not beyond_all:
        what = f"{asks}, and no {which} has that together with the rest of its requests."
    elif largest[resource]:
        what = f"{asks}; the largest {which} has {amount(resource, largest[resource])}."
    else:
        return Obstacle(shortage(resource), f"{asks}, and no {which} offers any.", fixer="platform")
    facts = {} if resource == _CLAIMED else {"resource": resource}
    return Obstacle(shortage(resource), what, fixer="owner", is_too_large=True, facts=facts)
