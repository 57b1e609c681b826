"""Decides which kinds are read in which scopes, and builds the path and selector of a scope."""

import logging
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ingest.kind_entry import Kind
from ingest.kinds import EVENT, NODE, TENANTS, Catalog
from ingest.signals import ANY, Scope

if TYPE_CHECKING:  # It loads aiohttp, which `status` on files does not need.
    from ingest.cluster.discovery import Resource

log = logging.getLogger(__name__)

_NEVER_READ = {("", "secrets"), ("", "configmaps")}
NODE_EVENT_NAMESPACES = ("default", "kube-system")
"""Where the API server accepts an Event about an object that has no namespace."""


def kinds_to_read(catalog: Catalog) -> list[Kind]:
    kinds: dict[tuple[str, str], Kind] = {}
    for kind in (*catalog, *catalog.tenants):
        if (kind.group, kind.plural) in _NEVER_READ:
            log.warning("Ignoring the kind %s: Secrets and ConfigMaps are never read", kind.kind)
        else:
            kinds[kind.group, kind.kind] = kind
    return list(kinds.values())


def scopes_of(kind: Kind, namespaced: bool, namespaces: Sequence[str]) -> list[Scope]:
    """Returns a kind's scopes. No `namespaces` means all. A Namespace or Profile is in the namespace of its name."""
    if not namespaces or ANY in namespaces or not (namespaced or (kind.group, kind.kind) in TENANTS):
        return [Scope(kind.group, kind.kind)]
    # Nodes are always watched cluster-wide, so the Events about them are asked for too.
    of_nodes = NODE_EVENT_NAMESPACES if kind.resource == EVENT.resource else ()
    return [Scope(kind.group, kind.kind, namespace) for namespace in dict.fromkeys((*namespaces, *of_nodes))]


def is_of_events(scope: Scope) -> bool:
    return (scope.group, scope.kind) == (EVENT.group, EVENT.kind)


def is_of_node_events(scope: Scope, namespaces: Sequence[str]) -> bool:
    """Tells whether the scope is read only for its Events about Nodes."""
    return is_of_events(scope) and scope.namespace in NODE_EVENT_NAMESPACES and scope.namespace not in namespaces


def path_of(resource: "Resource", scope: Scope) -> str:
    return resource.path(scope.namespace if resource.namespaced else ANY)


def selector(scope: Scope, namespaces: Sequence[str]) -> dict[str, str | int]:
    """Returns a scope's field selector, if any. RBAC lets a role with `resourceNames` use a selector on the name."""
    if is_of_node_events(scope, namespaces):
        return {"fieldSelector": f"involvedObject.kind={NODE.kind}"}
    if scope.namespace == ANY or (scope.group, scope.kind) not in TENANTS:
        return {}
    return {"fieldSelector": "metadata.name=" + re.sub(r"[\\,=]", r"\\\g<0>", scope.namespace)}
