"""Asks the API server which of the wanted groups' resources it serves, and at which version."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass, field
from urllib.parse import quote

import msgspec
from msgspec import Struct

from ingest.cluster.connection import JSON, Connection, Version
from ingest.cluster.errors import RequestError
from ingest.decode import wire
from ingest.decode.objects import UNREADABLE
from ingest.signals import ANY

# A server that knows neither aggregated form answers in the last, the old one.
_ACCEPT = ",".join(
    [*(f"{JSON};g=apidiscovery.k8s.io;v={version};as=APIGroupDiscoveryList" for version in ("v2", "v2beta1")), JSON]
)


class Resource(Struct, frozen=True):
    group: str
    version: str
    plural: str
    namespaced: bool
    kind: str = ""

    def path(self, namespace: str) -> str:
        where = "" if namespace == ANY else f"/namespaces/{quote(namespace, safe='')}"
        return f"{_root(self.group, self.version)}{where}/{self.plural}"


@dataclass
class Served:
    resources: dict[tuple[str, str], Resource] = field(default_factory=dict)
    """Keyed by group and plural."""
    unknown: dict[str, RequestError] = field(default_factory=dict)
    """Groups that may serve more than was found."""


class _ResponseKind(Struct):
    kind: str = ""


class _Entry(Struct, rename="camel"):
    """Describes one resource. The aggregated form has `resource` and `scope`, the old one `name` and `namespaced`."""

    resource: str = ""
    scope: str = ""
    name: str = ""
    namespaced: bool = False
    verbs: list[str] | None = None
    response_kind: _ResponseKind | None = None
    kind: str = ""


class _Version(Struct):
    version: str = ""
    resources: list[_Entry] | None = None
    freshness: str = ""


class _Group(Struct, rename="camel"):
    metadata: wire.Metadata | None = None
    name: str = ""
    versions: list[_Version] | None = None
    preferred_version: _Version | None = None


class _Document(Struct):
    kind: str
    items: list[_Group] | None = None
    groups: list[_Group] | None = None
    versions: list[str] | None = None
    resources: list[_Entry] | None = None


Documents = dict[str, tuple[str, _Document]]
"""The last answers by path, each with its ETag."""


async def discover(
    connection: Connection, groups: Collection[str], timeout: float, documents: Documents | None = None
) -> Served:
    """Returns what the server serves of these groups, with any failures, so that a broken group hides no other.

    Keeps the answers in `documents`, so that the server need not send them again.
    """
    served, kept = Served(), {} if documents is None else documents

    async def fetch(path: str, accept: str) -> _Document:
        known = Version(kept[path][0] if path in kept else "")
        try:
            body = await connection.get(path, timeout=timeout, accept=accept, known=known)
            kept[path] = known.etag, msgspec.json.decode(body, type=_Document)
        except UNREADABLE:
            raise RequestError(f"the answer to {path} is not a discovery document") from None
        except RequestError as error:
            if error.status != 304 or path not in kept:
                raise
        return kept[path][1]

    async def read_group(group: str, versions: list[_Version], aggregated: bool) -> None:
        # The preferred version comes first, but need not serve every resource of the group.
        for offered in versions:
            try:
                if offered.freshness == "Stale":
                    raise RequestError(f"the server of {group}/{offered.version} does not answer")
                listing = offered if aggregated else await fetch(_root(group, offered.version), JSON)
            except RequestError as error:
                served.unknown[group] = error
                if error.hung:
                    return
                continue
            for entry in listing.resources or ():
                if {"list", "watch"} <= set(entry.verbs or ()):
                    plural, namespaced = entry.resource or entry.name, entry.namespaced or entry.scope == "Namespaced"
                    resource = Resource(group, offered.version, plural, namespaced, (entry.response_kind or entry).kind)
                    served.resources.setdefault((group, plural), resource)

    async def read_root(path: str, wanted: set[str]) -> None:
        try:
            document = await fetch(path, _ACCEPT)
        except RequestError as error:
            served.unknown.update(dict.fromkeys(wanted, error))
            return
        aggregated = document.kind == "APIGroupDiscoveryList"
        async with asyncio.TaskGroup() as tasks:
            for group, versions in _versions(document).items():
                if group in wanted:
                    tasks.create_task(read_group(group, versions, aggregated))

    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(read_root("/api", {""}))
        tasks.create_task(read_root("/apis", set(groups) - {""}))
    return served


def _versions(document: _Document) -> dict[str, list[_Version]]:
    if document.versions:
        return {"": [_Version(version) for version in document.versions]}
    return {
        (group.metadata.name if group.metadata else group.name): sorted(
            group.versions or (), key=lambda version: version != group.preferred_version
        )
        for group in document.items or document.groups or ()
    }


def _root(group: str, version: str) -> str:
    return f"/apis/{group}/{version}" if group else f"/api/{version}"
