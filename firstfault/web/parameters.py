"""Reads what a URL asks for. The pages and the API take the same parameters."""

import re
from collections.abc import Mapping
from typing import Any

from aiohttp import web

from firstfault.errors import UsageError
from firstfault.oncall.filters import FILTERS, filter_of
from firstfault.oncall.queries import Page
from firstfault.oncall.report import report_for
from firstfault.web.request import PageRequest
from notify.report.model import Report
from notify.views import IncidentView
from storage.errors import NotFound
from storage.history.grouping import GROUPINGS, Group
from storage.store import IncidentFilter

HISTORY = (*FILTERS, "by", "limit", "after")
REPORT = ("week", "since", "until", "cluster", "namespace")
_LARGEST_PAGE = 1000
_PAGE = 50


def page(visit: PageRequest, query: Mapping[str, str]) -> Page:
    try:
        return visit.queries.page(_wanted(visit, query))
    except NotFound:
        raise UsageError(f"after {query['after']!r} names no incident. Start again from the first page.") from None


def groups(visit: PageRequest, query: Mapping[str, str]) -> list[Group]:
    return visit.queries.groups(_wanted(visit, query), query["by"])


def incident(visit: PageRequest) -> IncidentView:
    try:
        return visit.queries.get(visit.parts["id"])
    except NotFound:
        # Its own words name the database.
        raise web.HTTPNotFound(text="That id names no incident, or several. Old ones may have been pruned.") from None


def report(visit: PageRequest, query: Mapping[str, str]) -> Report:
    given: dict[str, Any] = {name: query.get(name) for name in REPORT}
    return report_for(visit.queries.store, visit.settings, **given)


def error_text(error: UsageError) -> str:
    """Words an error for a URL, in which the command line's flags are parameters."""
    return re.sub(r"(?<!\S)--(?=[a-z])", "", str(error))


def _wanted(visit: PageRequest, query: Mapping[str, str]) -> IncidentFilter:
    if query.get("by", GROUPINGS[0]) not in GROUPINGS:
        raise UsageError(f"by {query['by']!r} is not one of {', '.join(GROUPINGS)}.")
    limit = query.get("limit", str(_PAGE))
    if not re.fullmatch(r"[0-9]{1,4}", limit) or not 1 <= int(limit) <= _LARGEST_PAGE:
        raise UsageError(f"limit {limit!r} is not a number from 1 to {_LARGEST_PAGE}.")
    return filter_of(
        {**query, "limit": None if "by" in query else int(limit)}, visit.queries.zone, visit.settings.catalog
    )
