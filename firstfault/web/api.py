"""Answers with JSON and CSV, in the forms that the command line prints."""

from aiohttp import web

from firstfault.oncall import exports
from firstfault.web.request import HISTORY, MATCHING, REPORT, Download, PageRequest
from notify.report.forms.render import render


def incidents(visit: PageRequest) -> web.Response:
    query = visit.query(HISTORY, strict=True)
    if "by" in query:
        return web.json_response({"by": query["by"], "groups": exports.groups_as_json(visit.groups(query))})
    return web.json_response(exports.page_as_json(visit.queries.store, *visit.page(query)))


def incident(visit: PageRequest) -> web.Response:
    return web.json_response(exports.in_full(visit.queries, visit.incident()))


def report(visit: PageRequest) -> web.Response:
    return web.json_response(text=render(visit.evidence(visit.query(REPORT, strict=True)).report, "json"))


def csv(visit: PageRequest) -> Download:
    wanted = visit.wanted(visit.query(MATCHING, strict=True))
    return Download("incidents.csv", "text/csv", exports.all_as_csv(visit.queries, wanted))
