"""Reads the parameters that the lists of workloads and of nodes share."""

import re
from collections.abc import Mapping
from typing import NamedTuple, TypeVar

from correlate.text import listing
from firstfault.errors import UsageError
from firstfault.web.request import PageRequest

_Item = TypeVar("_Item")
_LARGEST_PAGE, _FURTHEST = 1000, 999_999


class Window(NamedTuple):
    offset: int
    limit: int

    @property
    def end(self) -> int:
        return self.offset + self.limit

    def of(self, items: list[_Item]) -> list[_Item]:
        return items[self.offset : self.end]


def window(query: Mapping[str, str], usual: int) -> Window:
    return Window(_number(query, "offset", 0, 0, _FURTHEST), _number(query, "limit", usual, 1, _LARGEST_PAGE))


def is_set(query: Mapping[str, str], name: str) -> bool:
    if (value := query.get(name, "false").lower()) not in ("true", "false", "1", "0"):
        raise UsageError(f"{name} {value!r} is neither true nor false.")
    return value in ("true", "1")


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


def _number(query: Mapping[str, str], name: str, usual: int, least: int, most: int) -> int:
    text = query.get(name, str(usual))
    if not re.fullmatch(r"[0-9]{1,6}", text) or not least <= int(text) <= most:
        raise UsageError(f"{name} {text!r} is not a number from {least} to {most}.")
    return int(text)
