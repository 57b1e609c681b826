"""Groups a cluster's top-level workloads by ML family."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from math import inf

from correlate.detect.node.gpu_stack import gpus_of
from correlate.state.cluster import ClusterState
from correlate.status.model import HEALTHS, Family, WorkloadHealth
from correlate.status.report import QUEUE_LABELS, HealthReport
from ingest.kinds import Catalog
from ingest.signals import ANY, LostSight, Pod, Ref, Scope, Workload

_ORDER = ("notebooks", "pipelines", "katib", "training", "serving", "spark", "ray")
OTHER = "other"
"""Stands for the family of a workload that has none, but asks for GPUs or names a queue."""


class Membership:
    """Finds the top-level ML workloads, each in the family of the topmost ML kind in it, one object at a time."""

    def __init__(self, *, others: bool = False) -> None:
        self._best: dict[Ref, tuple[float, str]] = {}
        self._others = others

    def add(self, report: HealthReport, ref: Ref) -> None:
        chain = report.chain(ref)
        for depth, owner in enumerate(reversed(chain)):
            if family := family_of(report.view.catalog, owner):
                self._best[chain[-1]] = min((depth, family), self._best.get(chain[-1], (depth, family)))
                return
        if self._others and _competes(report.view.objects.live.get(ref)):
            self._best.setdefault(chain[-1], (inf, OTHER))

    def members(self) -> list[tuple[Ref, str]]:
        return [(ref, family) for ref, (_, family) in self._best.items()]


def families(
    report: HealthReport, namespaces: Collection[str] = (), only: Callable[[Ref], bool] | None = None
) -> list[Family]:
    """Returns the families that have a workload, or a kind that was listed or could not be, the worst first."""
    membership = Membership()
    for ref in known(report.view):
        if is_within(ref.namespace, namespaces):
            membership.add(report, ref)
    workloads = (report.health_of(ref, name) for ref, name in membership.members() if only is None or only(ref))
    return grouped(workloads, watched_families(report.view, namespaces))


def grouped(workloads: Iterable[WorkloadHealth], watched: Mapping[str, Sequence[LostSight]]) -> list[Family]:
    """Puts workloads into their families, with the worst first in both."""
    members: dict[str, list[WorkloadHealth]] = {name: [] for name in watched}
    for workload in sorted(workloads, key=worst_first):
        members.setdefault(workload.family, []).append(workload)
    found = (Family(name, tuple(some), tuple(watched.get(name, ()))) for name, some in members.items())
    return sorted(found, key=_rank)


def worst_first(workload: WorkloadHealth) -> tuple[int, str, str]:
    return HEALTHS.index(workload.health), workload.ref.namespace, workload.ref.name


def watched_families(view: ClusterState, namespaces: Collection[str] = ()) -> dict[str, list[LostSight]]:
    """Returns the families with a kind that was listed or could not be, each with what could not."""
    found: dict[str, list[LostSight]] = {}
    for scope in sorted({*view.visibility.listed, *view.visibility.lost}):
        if is_within(scope.namespace, namespaces) and (family := family_of(view.catalog, scope)):
            losses, loss = found.setdefault(family, []), view.visibility.lost.get(scope)
            losses += [loss] if loss else []
    return found


def family_of(catalog: Catalog, of: Ref | Scope) -> str:
    """Returns the ML family of a kind, or "" if it has none or is only a part of a workload."""
    kind = catalog.find(of.group, of.kind)
    return kind.family if kind and kind.role != "part" else ""


def is_within(namespace: str, namespaces: Collection[str]) -> bool:
    return not namespaces or namespace in ("", ANY) or namespace in namespaces or ANY in namespaces


def known(view: ClusterState) -> list[Ref]:
    """Returns every object that was seen, and those whose fault is known only from Events."""
    objects = view.objects.live
    return [*objects, *(ref for ref in view.findings.by_object if ref not in objects and not view.is_gone(ref))]


def _competes(obj: object) -> bool:
    """Says whether it asks for GPUs or names a queue."""
    if type(obj) is Pod and gpus_of(obj):
        return True
    return isinstance(obj, Pod | Workload) and any(label in obj.labels for label in QUEUE_LABELS)


def _rank(family: Family) -> tuple[bool, bool, int, str]:
    current = [workload for workload in family.workloads if not workload.is_past]
    is_broken = any(workload.health in ("broken", "failed") for workload in current)
    place = _ORDER.index(family.name) if family.name in _ORDER else len(_ORDER)
    return not is_broken, not current, place, family.name
