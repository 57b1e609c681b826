"""Repeats the scheduler's first checks of a node: labels, taints and size.

Pods that ask for different amounts share one pass over the nodes, as long as the same nodes are large enough for them.
"""

from bisect import bisect_left
from collections.abc import Hashable
from typing import NamedTuple

from msgspec import msgpack
from msgspec.structs import replace

from correlate.detect.node import conditions, gpu_stack
from correlate.signatures import PLANNED_TAINTS
from correlate.state.cluster import ClusterState
from ingest.signals import AnyObject, Node, PodSpec, Requirement, Taint

_STATE_TAINTS = ("node.kubernetes.io/", "node.cloudprovider.kubernetes.io/")
"""Prefixes of the taints that report a node's state, as opposed to reserving it."""
_ROUNDING = 1e-9


class Filtered(NamedTuple):
    """Holds the nodes that pass each check in turn, by name."""

    key: Hashable
    """Equal for the pods that get the same result."""
    selected: list[Node]
    allowed: list[Node]
    large: list[Node]
    usable: list[Node]
    dead: frozenset[str]
    """The large nodes that are down."""


def filtered(view: ClusterState, spec: PodSpec) -> Filtered:
    place = msgpack.encode((spec.node_selector, spec.node_affinity, spec.tolerations, list(spec.requests)))
    selected, allowed, sizes = view.node_fit.of_nodes(place, lambda: _placed(view, spec))
    key = (place, *map(bisect_left, sizes, spec.requests.values()))

    def by_size() -> Filtered:
        large = [node for node in allowed if not lacking(spec, node.allocatable)]
        usable = [node for node in large if not _unavailable(spec, node)]
        dead = frozenset(node.ref.name for node in large if conditions.down(node))
        return Filtered(key, selected, allowed, large, usable, dead)

    return view.node_fit.of_nodes(key, by_size)


def _placed(view: ClusterState, spec: PodSpec) -> tuple[list[Node], list[Node], list[list[float]]]:
    """Returns the selected nodes, the allowed ones, and the amounts that they have of each requested resource."""
    view.node_fit.note_labels([*spec.node_selector, *(each.key for term in spec.node_affinity for each in term)])
    nodes = (node for _, node in sorted(view.objects.nodes.items()) if _selects(spec, node))
    selected = [_with_devices(view, spec, node) for node in nodes]
    sizes = [sorted({node.allocatable.get(name, 0) + _ROUNDING for node in selected}) for name in spec.requests]
    return selected, [node for node in selected if not reservations(spec, node)], sizes


def may_change_fit(view: ClusterState, old: AnyObject | None, new: Node) -> bool:
    """Says whether a node's change may matter to a waiting pod. One of labels that no such pod selects by does not."""
    if type(old) is not Node or replace(old, labels=new.labels) != new:
        return True
    changed = (key for key, _ in old.labels.items() ^ new.labels.items())
    return view.node_fit.depends_on(changed) or gpu_stack.has_gpu_hardware(old) != gpu_stack.has_gpu_hardware(new)


def _with_devices(view: ClusterState, spec: PodSpec, node: Node) -> Node:
    """Adds the GPUs of the node's ResourceSlices. A DeviceClass may serve a request like `nvidia.com/gpu` from them."""
    if not (offered := view.objects.devices.offered.get(node.ref.name)):
        return node
    served = {name: offered for name in spec.requests if name.endswith("/gpu") and not node.allocatable.get(name)}
    return replace(node, allocatable=node.allocatable | served)


def candidates(view: ClusterState, spec: PodSpec) -> list[Node]:
    """Returns the nodes that the pod's selector and tolerations allow, whatever their size and state."""
    nodes = (node for node in view.objects.nodes.values() if _selects(spec, node) and not reservations(spec, node))
    return [_with_devices(view, spec, node) for node in nodes]


def _selects(spec: PodSpec, node: Node) -> bool:
    if not spec.node_selector.items() <= node.labels.items():
        return False
    return not spec.node_affinity or any(
        all(_meets(node, requirement) for requirement in term) for term in spec.node_affinity
    )


def _meets(node: Node, requirement: Requirement) -> bool:
    value = node.ref.name if requirement.key == "metadata.name" else node.labels.get(requirement.key)
    return requirement.allows(value)


def untolerated(spec: PodSpec, node: Node) -> list[Taint]:
    return [
        taint
        for taint in node.taints
        if taint.effect != "PreferNoSchedule"
        and not any(
            toleration.effect in ("", taint.effect)
            and toleration.key in ("", taint.key)
            and (toleration.operator == "Exists" or toleration.value == taint.value)
            for toleration in spec.tolerations
        )
    ]


def reservations(spec: PodSpec, node: Node) -> list[Taint]:
    """Returns the untolerated taints that reserve the node, and do not merely report its state."""
    taints = untolerated(spec, node)
    return [taint for taint in taints if not taint.key.startswith(_STATE_TAINTS) and taint.key not in PLANNED_TAINTS]


def _unavailable(spec: PodSpec, node: Node) -> bool:
    tolerates_cordon = any(
        toleration.key in ("", "node.kubernetes.io/unschedulable") for toleration in spec.tolerations
    )
    return bool(untolerated(spec, node) or conditions.down(node) or (node.cordoned and not tolerates_cordon))


def lacking(spec: PodSpec, available: dict[str, float]) -> list[str]:
    """Returns the requested resources that do not fit. GPUs come first, since they are what a node is chosen for."""
    short = [name for name, wanted in spec.requests.items() if wanted > available.get(name, 0) + _ROUNDING]
    if len(short) > 1:
        short.sort(key=lambda name: (not gpu_stack.is_gpu(name), name != "memory", name))
    return short
