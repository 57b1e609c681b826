"""Answers with the list of nodes and with one node, as pages and as JSON."""

from collections import Counter
from collections.abc import Mapping
from functools import partial

from aiohttp import web
from msgspec import Struct

from correlate.state.node_history.records import WEEKS
from firstfault.errors import UsageError
from firstfault.web.listing import clusters_asked, only_cluster, window
from firstfault.web.moments import Moment, json_of
from firstfault.web.nodes.records import NODE_HEALTHS, NodeHealth, NodeSummary, nodes_of, not_seen, worst_first
from firstfault.web.rendering import page
from firstfault.web.request import PageRequest
from firstfault.web.workloads import present
from ingest.signals import Ref
from notify.views import IncidentView
from storage.store import IncidentFilter

LIST = ("q", "cluster", "health", "limit", "offset")
_PAGE, _MOST_INCIDENTS = 100, 20


class NodeList(Struct, frozen=True):
    """Holds one page of the nodes that match, the worst first. `total` and `healths` count them all."""

    as_of: dict[str, Moment]
    total: int
    healths: dict[NodeHealth, int]
    nodes: list[NodeSummary]


class NodeDetail(Struct, frozen=True):
    """Holds one node, its latest incidents' ids, and the workloads on it, which only a correlator knows."""

    as_of: Moment
    node: NodeSummary
    incidents: list[str]
    workloads: list[Ref] | None


def nodes(visit: PageRequest) -> web.Response:
    query = visit.query(LIST)
    visit.redirect_if_untidy("nodes", query)
    found, shown = _selected(visit, query), window(query, _PAGE)
    clusters, healths = visit.workloads.clusters(), NODE_HEALTHS[:-1]
    return page(
        visit, "nodes.html", query=query, found=found, window=shown, weeks=WEEKS, clusters=clusters, healths=healths
    )


def nodes_as_json(visit: PageRequest) -> web.Response:
    return json_of(_selected(visit, visit.query(LIST, strict=True)))


def node(visit: PageRequest) -> web.Response:
    found, views = _named(visit, visit.query(("cluster",)))
    return page(visit, "node.html", found=found, node=found.node, views=views, weeks=WEEKS)


def node_as_json(visit: PageRequest) -> web.Response:
    return json_of(_named(visit, visit.query(("cluster",), strict=True))[0])


def _selected(visit: PageRequest, query: Mapping[str, str]) -> NodeList:
    shown, words, health = window(query, _PAGE), query.get("q", "").lower().split(), query.get("health")
    if health and health not in NODE_HEALTHS:
        raise UsageError(f"health {health!r} is not one of {', '.join(NODE_HEALTHS[:-1])}.")
    as_of = {cluster: Moment(visit.workloads.as_of(cluster)) for cluster in clusters_asked(visit, query)}
    store, rules = visit.queries.store, visit.settings.rules
    found = [
        one
        for cluster, at in as_of.items()
        for one in visit.workloads.cache.get(("nodes", cluster), partial(nodes_of, store, rules, cluster, at))
        if health in (None, one.health) and all(word in f"{one.name} {one.pool or ''}".lower() for word in words)
    ]
    found.sort(key=worst_first)
    return NodeList(as_of, len(found), dict(Counter(one.health for one in found)), shown.of(found))


def _named(visit: PageRequest, query: Mapping[str, str]) -> tuple[NodeDetail, list[IncidentView]]:
    name, found = visit.parts["name"], {}
    for cluster in clusters_asked(visit, query, retired=True):
        as_of = visit.workloads.as_of(cluster)
        wanted = partial(IncidentFilter, cluster=cluster, node=name, limit=_MOST_INCIDENTS)
        own = wanted(state="open", absorbed=True, kind="Node")
        # The filter takes globs, and no node's name has their characters.
        searches = () if set(name) & set("*?") else (own, wanted(state="open"), wanted())
        by_id = {view.incident.id: view for search in searches for view in visit.queries.search(search)}
        ids = list(by_id)[:_MOST_INCIDENTS]
        stored = nodes_of(visit.queries.store, visit.settings.rules, cluster, as_of, name)
        on_it = visit.workloads.read(cluster, partial(present.on_node, node=name))
        if stored or ids or on_it:
            detail = NodeDetail(Moment(as_of), stored[0] if stored else not_seen(cluster, name), ids, on_it)
            found[cluster] = detail, [by_id[id] for id in ids]
    if not found:
        raise web.HTTPNotFound(text="No such node is seen now, and no incident names it.")
    return only_cluster(found)
