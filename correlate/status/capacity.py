"""Compares a pod's requests with what the nodes have."""

from correlate.detect.node import conditions, gpu_stack
from correlate.detect.pod import node_filters, node_fit
from correlate.state.cluster import ClusterState
from correlate.text import amount, count, listing
from ingest.signals import Node, Pod, Scope


def describe_capacity(view: ClusterState, pod: Pod) -> str:
    wanted = {name: value for name, value in sorted(pod.spec.requests.items()) if value}
    if not wanted:
        return ""
    asks = f"Its requests: {_amounts(wanted)}."
    allowed = node_filters.candidates(view, pod.spec)
    if not allowed:
        why = "Its selector and tolerations allow no node" if view.objects.nodes else "No node is seen"
        return f"{asks} {why}."
    # What is free follows only from the pods of every namespace.
    sees_all = Scope("", "Pod") in view.visibility.listed

    def has(node: Node) -> dict[str, float]:
        return {name: node.allocatable.get(name, 0) for name in wanted}

    def free(node: Node) -> dict[str, float]:
        held = [other.spec.requests for other in view.objects.pods_on(node.ref.name)]
        return {
            name: max(0, value - sum(requests.get(name, 0) for requests in held)) for name, value in has(node).items()
        }

    def met(available: dict[str, float]) -> float:
        return sum(min(1, available[name] / wanted[name]) * (1 + gpu_stack.is_gpu(name)) for name in wanted)

    best = min(allowed, key=lambda one: (-met(has(one)), _is_out(one), -met(free(one)) if sees_all else 0, one.ref))
    name = best.ref.name + (" (out of service)" if _is_out(best) else "")
    which = f"The closest of the {count(len(allowed), 'node')}" if len(allowed) > 1 else "The one node"
    spare = f", with {_amounts(free(best))} free" if sees_all else ""
    return f"{asks} {which} that it may use, {name}, has {_amounts(has(best))}{spare}."


def _is_out(node: Node) -> bool:
    return node.cordoned or conditions.down(node) is not None


def _amounts(values: dict[str, float]) -> str:
    numbers = {name: amount(name, round(value, 3)) if value else 0 for name, value in values.items()}
    return listing((f"{number} {node_fit.UNITS.get(name, name)}" for name, number in numbers.items()), 6)
