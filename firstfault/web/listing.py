"""Reads the parameters that the lists of workloads and of nodes share."""

from collections.abc import Mapping
from typing import NamedTuple, TypeVar

from correlate.text import listing
from firstfault.errors import UsageError
from firstfault.web.request import PageRequest, limit_of, number_of

_Item = TypeVar("_Item")
_FURTHEST = 999_999


class Window(NamedTuple):
    offset: int
    limit: int

    @property
    def end(self) -> int:
        return self.offset + self.limit

    def of(self, items: list[_Item]) -> list[_Item]:
        return items[self.offset : self.end]


def window(query: Mapping[str, str], usual: int) -> Window:
    return Window(number_of(query, "offset", 0, 0, _FURTHEST), limit_of(query, usual))


def clusters_asked(visit: PageRequest, query: Mapping[str, str], *, retired: bool = False) -> list[str]:
    """Returns the cluster that is named, or else all. An old incident may link to one that is `retired`."""
    names = visit.workloads.clusters()
    if "cluster" not in query:
        return names
    if query["cluster"] not in (*names, *(visit.queries.store.retired() if retired else ())):
        raise UsageError(f"cluster {query['cluster']!r} is not watched. These are: {listing(names, 10) or 'none'}.")
    return [query["cluster"]]


def only_cluster(found: Mapping[str, _Item]) -> _Item:
    if len(found) > 1:
        raise UsageError(f"That name is in {listing(found, 10)}. Add cluster= with one of them.")
    return next(iter(found.values()))
