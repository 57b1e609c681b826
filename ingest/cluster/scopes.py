"""Which kinds are read, in which scopes, and how a scope is asked for."""

import logging
import re
from collections.abc import Sequence

from ingest.cluster.discovery import Resource
from ingest.kind_entry import Kind
from ingest.kinds import TENANTS, Catalog
from ingest.signals import ANY, Scope

log = logging.getLogger(__name__)

_NEVER_READ = {("", "secrets"), ("", "configmaps")}


def kinds_to_read(catalog: Catalog) -> list[Kind]:
    kinds: dict[tuple[str, str], Kind] = {}
    for kind in (*catalog, *catalog.tenants):
        if (kind.group, kind.plural) in _NEVER_READ:
            log.warning("Ignoring the kind %s: Secrets and ConfigMaps are never read", kind.kind)
        else:
            kinds[kind.group, kind.kind] = kind
    return list(kinds.values())


def scopes_of(kind: Kind, namespaced: bool, namespaces: Sequence[str]) -> list[Scope]:
    """No `namespaces` means all. A Namespace or a Profile counts as being in the namespace that it is named after."""
    is_limited = namespaces and ANY not in namespaces and (namespaced or (kind.group, kind.kind) in TENANTS)
    return [Scope(kind.group, kind.kind, each) for each in (dict.fromkeys(namespaces) if is_limited else (ANY,))]


def path_of(resource: Resource, scope: Scope) -> str:
    return resource.path(scope.namespace if resource.namespaced else ANY)


def selector(scope: Scope) -> dict[str, str | int]:
    """RBAC takes a selector on the name for a request for that object, so a role with `resourceNames` allows it."""
    if scope.namespace == ANY or (scope.group, scope.kind) not in TENANTS:
        return {}
    return {"fieldSelector": "metadata.name=" + re.sub(r"[\\,=]", r"\\\g<0>", scope.namespace)}
