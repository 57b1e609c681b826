"""Answers with the list of workloads, and with one workload's page."""

import itertools
from collections.abc import Iterator

from aiohttp import web
from msgspec.structs import replace

from correlate.status.model import HEALTHS, Branch
from firstfault.commands.status import as_text
from firstfault.commands.status.views import gist
from firstfault.oncall.filters import is_set
from firstfault.web.rendering import page
from firstfault.web.request import PageRequest
from firstfault.web.workloads.selection import LIST, named, selected
from firstfault.web.workloads.timeline import timeline
from storage.store import IncidentFilter

_MOST_OTHERS, _MOST_BRANCHES = 20, 300


def workloads(visit: PageRequest) -> web.Response:
    query = visit.query(LIST)
    visit.redirect_if_untidy("workloads", query)
    found = selected(visit, query)
    listed = {(cluster.cluster, one.ref) for cluster in found.clusters for one in cluster.workloads}
    is_whole = query.keys() <= {"cluster", "all"}
    still = visit.queries.search(IncidentFilter(cluster=query.get("cluster"), state="open", limit=1000))
    others = [view for view in still if is_whole and (view.incident.cluster, view.incident.subject) not in listed]
    return page(
        visit,
        "workloads.html",
        query=query,
        found=found,
        clusters=visit.workloads.clusters(),
        healths=HEALTHS,
        others=others[:_MOST_OTHERS],
        has_more_others=len(others) > _MOST_OTHERS,
        everything=is_set(query.get("all")),
        gist=gist,
        text=as_text,
    )


def workload(visit: PageRequest) -> web.Response:
    found = named(visit, visit.query(("cluster",)))
    detail, one = found.now.detail, found.now.detail.standing
    stored = {view.incident.subject: view.incident.id for view in found.incidents if view.incident.state == "open"}
    # The correlator also describes a fault that is not stored yet, and its id would lead nowhere.
    faults = [(fault, stored.get(fault.subject)) for fault in (one.incident, one.part_of) if fault]
    tree = _clipped(detail.tree, itertools.count(1))
    compared = dict.fromkeys(fault.revision_change for fault, _ in faults if fault.revision_change)
    return page(
        visit,
        "workload.html",
        found=found,
        detail=detail,
        one=one,
        faults=faults,
        compared=[] if found.edits else list(compared),
        tree=tree,
        is_cut=tree != detail.tree,
        timeline=timeline(found.attempts, found.now.running),
        text=as_text,
    )


def _clipped(branch: Branch, counter: Iterator[int]) -> Branch:
    """Keeps a tree's first lines, where the failing ones are. Folding alone leaves any number of unlike parts."""
    kept = itertools.takewhile(lambda _: next(counter) < _MOST_BRANCHES, branch.children)
    return replace(branch, children=tuple(_clipped(child, counter) for child in kept))
