"""Picks the workloads that a URL asks for."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from aiohttp import web

from correlate.spellings import spells
from correlate.status.families import OTHER, grouped
from correlate.status.model import HEALTHS, Health, Usage, WorkloadHealth, total
from firstfault.errors import UsageError
from firstfault.oncall.filters import is_set
from firstfault.web.listing import Window, clusters_asked, only_cluster, window
from firstfault.web.request import PageRequest
from firstfault.web.workloads.model import ClusterWorkloads
from firstfault.web.workloads.queries import Workload
from ingest.signals import LostSight, Ref

LIST = ("q", "cluster", "namespace", "family", "health", "all", "limit", "offset")
_OF_EACH, _OF_ONE = 25, 100


class Row(NamedTuple):
    of: ClusterWorkloads
    workload: WorkloadHealth


class FamilyRows(NamedTuple):
    name: str
    rows: list[Row]
    """One page of those that match, the worst first."""
    total: int
    healths: dict[Health, int]
    usage: Usage
    queued: int
    past: int
    """How many more would match with `all`."""
    unreadable: list[LostSight]


class Selection(NamedTuple):
    clusters: list[ClusterWorkloads]
    families: list[FamilyRows]
    window: Window


def selected(visit: PageRequest, query: Mapping[str, str]) -> Selection:
    """Returns a page of each family. Its figures cover every workload that matches."""
    names = sorted({OTHER, *(kind.family for kind in visit.settings.catalog if kind.family and kind.role != "part")})
    families, healths = _choices(query, "family", names), _choices(query, "health", list(HEALTHS))
    namespaces, words = set(filter(None, query.get("namespace", "").split(","))), query.get("q", "").lower().split()
    page, everything = window(query, _OF_ONE if families else _OF_EACH), is_set(query.get("all"))
    clusters = [visit.workloads.of(name) for name in clusters_asked(visit, query)]

    def matches(one: WorkloadHealth) -> bool:
        text = f"{one.ref} {one.queue}".lower() if words else ""
        return (
            (not namespaces or one.ref.namespace in namespaces)
            and (not healths or one.health in healths)
            and all(word in text for word in words)
        )

    rows = {id(one): Row(cluster, one) for cluster in clusters for one in cluster.workloads if matches(one)}
    lost: dict[str, list[LostSight]] = {}
    for cluster in clusters:
        for name, losses in cluster.unreadable.items():
            lost.setdefault(name, []).extend(losses)
    found = []
    for family in grouped((row.workload for row in rows.values()), lost):
        if families and family.name not in families:
            continue
        listed = [one for one in family.workloads if everything or not one.is_past]
        found.append(
            FamilyRows(
                family.name,
                [rows[id(one)] for one in page.of(listed)],
                len(listed),
                dict(Counter(one.health for one in listed)),
                total(one.usage for one in listed),
                sum(any(reason.state == "queued" for reason in one.reasons) for one in listed),
                len(family.workloads) - len(listed),
                list(family.unreadable),
            )
        )
    return Selection(clusters, found, page)


def named(visit: PageRequest, query: Mapping[str, str]) -> Workload:
    """Returns the workload in the path, whose kind is spelled as for kubectl."""
    namespace, word, name = (visit.parts[part] for part in ("namespace", "kind", "name"))
    kind, _, group = word.partition(".")
    spelled = [(one.group, one.kind) for one in visit.settings.catalog if spells(word, one)]
    kinds = dict.fromkeys([*sorted(spelled), (group, kind)])
    found: dict[str, Workload] = {}
    for cluster in clusters_asked(visit, query, retired=True):
        some = (visit.workloads.find(cluster, Ref(*one, namespace, name)) for one in kinds)
        if workload := next(filter(None, some), None):
            found[cluster] = workload
    if not found:
        raise web.HTTPNotFound(text="No such workload is seen now, and no incident or attempt of it is stored.")
    return only_cluster(found)


def _choices(query: Mapping[str, str], name: str, choices: list[str]) -> list[str]:
    values = [value.strip().lower().replace(" ", "-") for value in query.get(name, "").split(",") if value.strip()]
    if unknown := [value for value in values if value not in choices]:
        raise UsageError(f"{name} {unknown[0]!r} is not one of {', '.join(choices)}.")
    return values
