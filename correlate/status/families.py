"""The ML families that a cluster has, each with its top-level workloads."""

from collections.abc import Collection

from correlate.state.cluster import ClusterState
from correlate.status.health import HealthReport
from correlate.status.model import HEALTHS, Family
from ingest.signals import ANY, Ref

_ORDER = ("notebooks", "pipelines", "katib", "training", "serving", "spark", "ray")


def families(survey: HealthReport, namespaces: Collection[str] = ()) -> list[Family]:
    """Those with a workload, or with a kind that was listed or could not be. The worst comes first."""
    view = survey.view
    of_kind = {(kind.group, kind.kind): kind.family for kind in view.catalog if kind.family and kind.role != "part"}
    members: dict[str, list[Ref]] = {}
    for ref, family in _tops(survey, of_kind, namespaces).items():
        members.setdefault(family, []).append(ref)
    for scope in (*view.visibility.listed, *view.visibility.lost):
        if (scope.group, scope.kind) in of_kind and is_within(scope.namespace, namespaces):
            members.setdefault(of_kind[scope.group, scope.kind], [])
    found = []
    for name, refs in members.items():
        standings = (survey.health_of(ref, name) for ref in refs)
        worst_first = sorted(
            standings, key=lambda each: (HEALTHS.index(each.health), each.ref.namespace, each.ref.name)
        )
        lost = (
            loss
            for scope, loss in sorted(view.visibility.lost.items())
            if of_kind.get((scope.group, scope.kind)) == name and is_within(scope.namespace, namespaces)
        )
        found.append(Family(name, tuple(worst_first), tuple(lost)))
    return sorted(found, key=_rank)


def is_within(namespace: str, namespaces: Collection[str]) -> bool:
    return not namespaces or namespace in ("", ANY) or namespace in namespaces or ANY in namespaces


def known(view: ClusterState) -> list[Ref]:
    """Every object that was seen, and those of which only Events tell a fault."""
    objects = view.objects.live
    return [*objects, *(each for each in view.findings.by_object if each not in objects and not view.is_gone(each))]


def _tops(survey: HealthReport, of_kind: dict[tuple[str, str], str], namespaces: Collection[str]) -> dict[Ref, str]:
    """A workload belongs to the family of the topmost ML kind in it."""
    best: dict[Ref, tuple[int, str]] = {}
    for ref in known(survey.view):
        if is_within(ref.namespace, namespaces):
            chain = survey.chain(ref)
            for depth, each in enumerate(reversed(chain)):
                if family := of_kind.get((each.group, each.kind)):
                    best[chain[-1]] = min((depth, family), best.get(chain[-1], (depth, family)))
                    break
    return {ref: family for ref, (_, family) in best.items()}


def _rank(family: Family) -> tuple[bool, bool, int, str]:
    current = [each for each in family.workloads if not each.is_past]
    is_broken = any(each.health in ("broken", "failed") for each in current)
    place = _ORDER.index(family.name) if family.name in _ORDER else len(_ORDER)
    return not is_broken, not current, place, family.name
