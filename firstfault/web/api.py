"""What programs read: JSON and CSV, in the forms that the command line prints."""

from collections.abc import Iterator
from dataclasses import replace

from aiohttp import web

from firstfault.oncall import exports
from firstfault.oncall.filters import FILTERS, filter_of
from firstfault.web import queries
from firstfault.web.request import Download, PageRequest
from notify.report.render import render

_ROWS_AT_ONCE = 1000


def incidents(visit: PageRequest) -> web.Response:
    query = visit.query(queries.HISTORY, strict=True)
    if "by" in query:
        return web.json_response({"by": query["by"], "groups": exports.groups_as_json(queries.groups(visit, query))})
    page = queries.page(visit, query)
    return web.json_response({"incidents": exports.as_json(visit.lookups.store, page.views), "next": page.next})


def incident(visit: PageRequest) -> web.Response:
    return web.json_response(exports.in_full(visit.lookups, queries.incident(visit)))


def report(visit: PageRequest) -> web.Response:
    return web.json_response(text=render(queries.report(visit, visit.query(queries.REPORT, strict=True)), "json"))


def csv(visit: PageRequest) -> Download:
    """Every match, read a page at a time."""
    lookups = visit.lookups
    wanted = filter_of(
        {**visit.query(FILTERS, strict=True), "limit": _ROWS_AT_ONCE}, lookups.zone, visit.settings.catalog
    )

    def pieces() -> Iterator[str]:
        page = lookups.page(wanted)
        yield exports.as_csv(lookups.store, page.views)
        while page.next:
            page = lookups.page(replace(wanted, after=page.next))
            yield exports.as_csv(lookups.store, page.views, header=False)

    return Download("incidents.csv", "text/csv", pieces())
