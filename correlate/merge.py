"""Step four: decides whether a node, a GPU driver or a controller explains the findings that suspect it.

A finding suspects something only through a link in the evidence (it is on that node, it needs that node's GPUs, it
waits for that controller), so faults that merely happen together are never merged.
"""

from collections.abc import Callable
from itertools import chain, islice
from operator import attrgetter

from msgspec.structs import replace

from correlate.detect import gpus
from correlate.detect.containers import spec_of
from correlate.finding import UNSETTLED, Finding, Suspicion, Theory
from correlate.scene import Scene
from correlate.words import count, listing
from ingest.signals import Ref, Workload

Victims = dict[Ref, list[Finding]]
_MOST_COMPARED = 20_000


class Merger:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._upheld: dict[Suspicion, Finding] = {}
        self._blamed: dict[Suspicion, list[Ref]] = {}

    def review(self, suspicion: Suspicion, open_cause: str | None) -> tuple[list[Ref], list[Ref]]:
        """`open_cause` is that of the root's open incident. Returns the subjects newly explained, and those let go."""
        victims = self._scene.ledger.suspecting(suspicion)
        finding = _THEORIES[suspicion.theory](self._scene, suspicion.root, victims, open_cause) if victims else None
        self._upheld.pop(suspicion, None)
        before = set(self._blamed.pop(suspicion, ()))
        if finding is None:
            return [], sorted(before)
        self._upheld[suspicion] = finding
        self._blamed[suspicion] = list(victims)
        return sorted(victims.keys() - before), sorted(before - victims.keys())

    def root_of(self, finding: Finding, subject: Ref) -> Ref | None:
        suspicion = finding.suspicion
        return suspicion.root if suspicion and suspicion.root != subject and suspicion in self._upheld else None

    def findings_against(self, root: Ref) -> list[Finding]:
        return [self._upheld[each] for each in suspicions_of(root) if each in self._upheld]

    def victims(self, root: Ref) -> Victims:
        """Including the victims of its victims: a dead node may have run the controller."""
        found: Victims = {}
        roots = [root]
        while roots:
            for suspicion in filter(self._upheld.__contains__, suspicions_of(roots.pop())):
                for subject, findings in self._scene.ledger.suspecting(suspicion).items():
                    if subject != root and subject not in found:
                        found[subject] = findings
                        roots.append(subject)
        return dict(sorted(found.items()))


def suspicions_of(root: Ref) -> list[Suspicion]:
    return [Suspicion(root, theory) for theory in _BY_KIND.get(root.kind, ())]


def _derived(root: Ref, victims: Victims, pattern: str, cause: str, what: str) -> Finding:
    findings = list(chain.from_iterable(victims.values()))
    since, due = min(map(attrgetter("since"), findings)), min(map(attrgetter("due"), findings))
    return Finding(about=root, pattern=pattern, cause=cause, since=since, due=due, what=what)


def _node_down(scene: Scene, root: Ref, victims: Victims, open_cause: str | None) -> Finding | None:
    if root in scene.world.objects or scene.is_gone(root):
        own = scene.ledger.findings.get(root)
        return own if own and own.cause == "node-not-ready" else None
    if not any(each.pattern == "node" for found in victims.values() for each in found):
        return None
    what = "The node controller has marked its pods as not ready. The Node object itself cannot be read."
    return replace(_derived(root, victims, "node", "node-not-ready", what), facts={"node": root.name})


def _node_pressure(scene: Scene, root: Ref, victims: Victims, open_cause: str | None) -> Finding | None:
    own = scene.ledger.findings.get(root)
    return own if own and own.cause.endswith("-pressure") else None


def _node_cpu(scene: Scene, root: Ref, victims: Victims, open_cause: str | None) -> Finding | None:
    """One workload may be at fault itself. Several, with an image that runs elsewhere, convict the node."""
    convicted = open_cause == "node-specific"
    if len(victims) < 2 and not convicted:
        return None
    crashes = [each for found in victims.values() for each in found]
    images = sorted({spec_of(each.pod, each.container).image for each in crashes if each.pod})
    elsewhere = _runs_elsewhere(scene, root.name, set(images), victims)
    if not elsewhere and not convicted:
        return None
    what = f"Pods of {count(len(victims), 'workload')} exit with 132 (SIGILL) on {root.name}."
    if elsewhere:
        what += f" {elsewhere[0]} runs on {elsewhere[1]}."
    first = min(crashes, key=lambda each: (each.since, each.about))
    node = scene.world.nodes.get(root.name)
    return replace(
        _derived(root, victims, "node", "node-specific", what),
        evidence=(f"Failing here: {listing(images)}.", *(each for each in first.evidence if "log is empty" in each)),
        facts={"node": root.name} | ({} if node and node.cordoned else {"schedulable": "yes"}),
    )


def _runs_elsewhere(scene: Scene, node: str, images: set[str], victims: Victims) -> tuple[str, str] | None:
    """An image and another node that runs it well. The victims' own pods are the likeliest, so they come first."""
    world = scene.world
    siblings = [pod for subject in sorted(victims) for pod in world.pods_of(subject)]
    others = islice((pod for name in world.busy_nodes() for pod in world.pods_on(name)), _MOST_COMPARED)
    for candidates in (siblings, others):
        proofs = [
            (each.image, pod.node)
            for pod in candidates
            if pod.ready and pod.node != node and pod.ref not in scene.ledger.findings
            for each in pod.spec.containers
            if each.image in images
        ]
        if proofs:
            return min(proofs)
    return None


def _gpu_driver(scene: Scene, root: Ref, victims: Victims, open_cause: str | None) -> Finding | None:
    return min(filter(gpus.shows_error, scene.ledger.of(root)), key=lambda each: (each.due, each.about), default=None)


def _controller(scene: Scene, root: Ref, victims: Victims, open_cause: str | None) -> Finding | None:
    """A controller that is down explains even one late object. One that is up must be late for several workloads."""
    controller = scene.kind(victims[min(victims)][0].about).controller
    title = controller.title if controller else "controller"
    workload = scene.world.objects.get(root)
    own = [each for each in scene.ledger.of(root) if each.pattern != UNSETTLED]
    crashing = any(each.pattern == "crash-loop" and each.due <= scene.now for each in own)
    if crashing or (type(workload) is Workload and not workload.counts.get("ready")):
        found = _derived(root, victims, "controller", "controller-down", f"The {title} is not running.")
        stopped = type(workload) is Workload and not workload.counts.get("desired")
        return replace(found, suspicion=own[0].suspicion if own else None, facts={"stopped": "yes"} if stopped else {})
    if len(victims) < 2 and open_cause != "controller-backlog":
        return None
    found = _derived(root, victims, "controller", "controller-backlog", f"The {title} is behind.")
    unseen = (f"The {title} itself was not seen; {root.namespace}/{root.name} is where it usually runs.",)
    return found if workload else replace(found, evidence=unseen)


_THEORIES: dict[Theory, Callable[[Scene, Ref, Victims, str | None], Finding | None]] = {
    "node-down": _node_down,
    "node-pressure": _node_pressure,
    "node-cpu": _node_cpu,
    "gpu-driver": _gpu_driver,
    "controller": _controller,
}
_BY_KIND: dict[str, tuple[Theory, ...]] = {
    "Node": ("node-down", "node-pressure", "node-cpu"),
    "DaemonSet": ("gpu-driver",),
    "Deployment": ("controller",),
    "StatefulSet": ("controller",),
}
