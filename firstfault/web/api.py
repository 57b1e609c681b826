"""What programs read: JSON and CSV, in the forms that the command line prints."""

from collections.abc import Iterator
from dataclasses import replace

from aiohttp import web

from firstfault import exports
from firstfault.filters import FILTERS, filter_of
from firstfault.web import questions
from firstfault.web.visit import Download, Visit
from notify.report.forms import render

_ROWS_AT_ONCE = 1000


def incidents(visit: Visit) -> web.Response:
    query = visit.query(questions.HISTORY, strict=True)
    if "by" in query:
        return web.json_response({"by": query["by"], "groups": exports.groups_as_json(questions.groups(visit, query))})
    page = questions.page(visit, query)
    return web.json_response({"incidents": exports.as_json(visit.lookups.store, page.views), "next": page.next})


def incident(visit: Visit) -> web.Response:
    return web.json_response(exports.in_full(visit.lookups, questions.incident(visit)))


def report(visit: Visit) -> web.Response:
    return web.json_response(text=render(questions.report(visit, visit.query(questions.REPORT, strict=True)), "json"))


def csv(visit: Visit) -> Download:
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
