"""Finds out whether namespaces exist. Listing objects cannot tell a mistyped namespace from an empty one."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal
from urllib.parse import quote

import msgspec

from ingest.cluster.connection import Connection, Query
from ingest.cluster.errors import RequestError
from ingest.cluster.options import Tuning
from ingest.cluster.scopes import selector
from ingest.decode.objects import UNREADABLE
from ingest.kinds import NAMESPACE
from ingest.signals import Scope

PROBE_NAME = "firstfault-access-probe"
"""A name that no pod or namespace has. The server authorizes a request before it looks for the object."""

Existence = Literal["exists", "missing", "unknown"]


class _Page(msgspec.Struct):
    items: list[msgspec.Raw] | None


async def find_namespaces(connection: Connection, names: Sequence[str]) -> dict[str, Existence]:
    distinct = list(dict.fromkeys(names))
    found = await asyncio.gather(*(_existence(connection, name) for name in distinct))
    return dict(zip(distinct, found, strict=True))


async def _existence(connection: Connection, name: str) -> Existence:
    """Tries each right that an account may have: to list the Namespace, to get it, or to list the pods in it."""
    path = f"/api/v1/namespaces/{quote(name, safe='')}"
    with suppress(RequestError):
        by_name = selector(Scope(NAMESPACE.group, NAMESPACE.kind, name), [name])
        return "exists" if await _has_items(connection, "/api/v1/namespaces", by_name) else "missing"
    try:
        await connection.get(path, timeout=Tuning().answer)
        return "exists"
    except RequestError as error:
        if error.status == 404:
            return "missing"
    try:
        if await _has_items(connection, f"{path}/pods", {"limit": 1}):
            return "exists"
    except RequestError:
        return "unknown"
    try:
        await _has_items(connection, f"/api/v1/namespaces/{PROBE_NAME}/pods", {"limit": 1})
    except RequestError as error:
        if error.status == 403:
            return "exists"  # The right to its pods is not cluster-wide, so it comes from a RoleBinding in it.
    return "unknown"


async def _has_items(connection: Connection, path: str, query: Query) -> bool:
    try:
        return bool(msgspec.json.decode(await connection.get(path, query, timeout=Tuning().answer), type=_Page).items)
    except UNREADABLE:
        raise RequestError("the answer is not a list of objects") from None
