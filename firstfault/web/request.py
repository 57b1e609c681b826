"""Reads what a URL asks for, the same for the pages and the API."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from aiohttp import web

from firstfault.errors import UsageError
from firstfault.oncall.filters import FILTERS, as_one_text, filter_of, unknown_diagnoses
from firstfault.oncall.queries import IncidentQueries, Page
from firstfault.oncall.report import evidence_for
from firstfault.settings import Settings
from firstfault.web.workloads.queries import WorkloadQueries
from ingest.signals import Ref
from notify.report.figures.evidence import Evidence
from notify.views import IncidentView
from storage.errors import NotFound
from storage.history.grouping import Group
from storage.store import IncidentFilter

MATCHING = (*FILTERS, "group")
HISTORY = (*MATCHING, "by", "limit", "after")
REPORT = ("week", "since", "until", "cluster", "namespace")
FIGURE = (*REPORT, "at", "figure", "value", "previous", "limit", "after")
LARGEST_PAGE = 1000
_PAGE = 50


@dataclass(frozen=True)
class PageRequest:
    """Holds one request as a handler sees it. Handlers run in threads, since they read the database."""

    settings: Settings
    queries: IncidentQueries
    workloads: WorkloadQueries
    path: str
    """As it was sent."""
    parameters: Mapping[str, Sequence[str]]
    parts: Mapping[str, str]
    """The values of the route's placeholders."""
    now: float

    def query(self, names: Collection[str], *, strict: bool = False) -> dict[str, str]:
        """Returns the parameters that are not blank, with a repeated one's values in one text.

        To a program, a mistyped filter must not look like one that matches everything.
        """
        if strict and (unknown := [name for name in self.parameters if name not in names]):
            raise UsageError(f"There is no parameter {unknown[0]!r}. There are: {', '.join(names)}.")
        return {name: value for name in names if (value := as_one_text(self.parameters.get(name), name))}

    def link(self, path: str, /, **query: str | None) -> str:
        """Returns a link that works behind any proxy: a relative one, unless `web.url` has a path."""
        prefix = self.settings.web.prefix
        root = f"{prefix}/" if prefix else "../" * (self.path.count("/") - 1) or "./"
        given = urlencode({name: value for name, value in query.items() if value}, errors="replace")
        return root + quote(path, errors="replace") + (given and f"?{given}")

    def redirect_if_untidy(self, path: str, query: Mapping[str, str]) -> None:
        """Redirects to the same page without a form's blank and unused fields, so that its URL is fit to share."""
        if any("" in values or name not in query for name, values in self.parameters.items()):
            raise web.HTTPSeeOther(self.link(path, **query))

    def incident_link(self, id: str) -> str:
        return self.link(f"incidents/{id}")

    def object_path(self, ref: Ref) -> str:
        """Returns the path of a workload's or a node's page, or "" for anything else that an incident can be about."""
        if not ref.name or any("/" in part or part in (".", "..") for part in (ref.namespace, ref.kind, ref.name)):
            return ""
        if not ref.namespace:
            return f"nodes/{ref.name}" if (ref.group, ref.kind) == ("", "Node") else ""
        groups = {kind.group for kind in self.settings.catalog if kind.kind == ref.kind}
        kind = ref.kind if groups == {ref.group} or not ref.group else f"{ref.kind}.{ref.group}"
        return f"workloads/{ref.namespace}/{kind}/{ref.name}"

    def page(self, query: Mapping[str, str]) -> tuple[Page, int | None]:
        """Returns a page of the history, and the number of all matches unless they are too many to count."""
        wanted = self.wanted(query)
        try:
            return (page := self.queries.page(wanted)), self.queries.total(wanted, page)
        except NotFound:
            raise UsageError(f"after {query['after']!r} names no incident. Start again from the first page.") from None

    def groups(self, query: Mapping[str, str]) -> list[Group]:
        return self.queries.groups(self.wanted(query), query["by"])

    def incident(self) -> IncidentView:
        try:
            return self.queries.get(self.parts["id"])
        except NotFound:
            # Its own words name the database.
            problem = "That id names no incident, or several. Old ones may have been pruned."
            raise web.HTTPNotFound(text=problem) from None

    def evidence(self, query: Mapping[str, str], now: float | None = None) -> Evidence:
        given: dict[str, Any] = {name: query.get(name) for name in REPORT}
        return evidence_for(self.queries.store, self.settings, now=now or self.now, **given)

    def wanted(self, query: Mapping[str, str]) -> IncidentFilter:
        wanted = filter_of({**query, "limit": limit_of(query)}, self.settings.zone, self.settings.catalog)
        if unknown := unknown_diagnoses(self.queries.store, self.settings, wanted):
            raise unknown[0]
        return wanted


def limit_of(query: Mapping[str, str], usual: int = _PAGE) -> int:
    return number_of(query, "limit", usual, 1, LARGEST_PAGE)


def number_of(query: Mapping[str, str], name: str, usual: int, least: int, most: int) -> int:
    text = query.get(name, str(usual))
    if not re.fullmatch(r"[0-9]{1,6}", text) or not least <= int(text) <= most:
        raise UsageError(f"{name} {text!r} is not a number from {least} to {most}.")
    return int(text)


def error_text(error: UsageError) -> str:
    """Words an error for a URL, in which the command line's flags are parameters."""
    return re.sub(r"(?<!\S)--(?=[a-z])", "", str(error))


class Download(NamedTuple):
    """Holds a file that is sent as it is made."""

    name: str
    content_type: str
    pieces: Iterator[str]


Answer = web.Response | Download
