"""Answers with the report's page and file, and with the incidents behind each of its figures."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from aiohttp import web
from markupsafe import Markup

from firstfault.errors import UsageError
from firstfault.oncall import exports
from firstfault.oncall.filters import is_set
from firstfault.oncall.queries import Page
from firstfault.oncall.report import zone_of
from firstfault.oncall.times import moment
from firstfault.web.rendering import page
from firstfault.web.request import FIGURE, REPORT, Download, PageRequest, error_text, limit_of
from notify.report.figures import Figure, file_stem, report_query
from notify.report.figures.evidence import Behind
from notify.report.forms import sentences
from notify.report.forms.html import fragment
from notify.report.forms.render import render
from notify.report.model import Report
from notify.report.period import Period, week_named
from storage.history.coverage import Coverage
from storage.store import IncidentFilter

_MOST_WEEKS = 105


class _Listed(NamedTuple):
    report: Report
    behind: Behind
    page: Page


def report(visit: PageRequest) -> web.Response:
    query = _one_period(visit)
    visit.redirect_if_untidy("report", query)
    form: dict[str, Any] = {"query": query, "clusters": visit.queries.store.clusters(), "zone": zone_of(visit.settings)}
    try:
        found = visit.evidence(query).report
    except UsageError as error:
        return page(visit, "report.html", status=400, problem=error_text(error), weeks=_weeks(visit), week=None, **form)
    period, body = found.period, Markup(fragment(found, link=visit.link))
    weeks = _weeks(visit, period)
    return page(visit, "report.html", problem="", period=period, body=body, weeks=weeks, week=period.week, **form)


def report_file(visit: PageRequest) -> Download:
    found = visit.evidence(visit.query(REPORT)).report
    text = render(found, "html", web_url=visit.settings.web.url)
    return Download(f"{file_stem(found)}.html", "text/html", iter([text]))


def figure(visit: PageRequest) -> web.Response:
    query = visit.query(FIGURE)
    found, behind, shown = _listed(visit, query)
    return page(
        visit,
        "figure.html",
        zone=zone_of(visit.settings),
        query=query,
        report=found,
        report_query=report_query(found),
        previous=is_set(query.get("previous")),
        behind=behind,
        page=shown,
        words=sentences,
    )


def figure_as_json(visit: PageRequest) -> web.Response:
    _, behind, shown = _listed(visit, visit.query(FIGURE, strict=True))
    answer = exports.page_as_json(visit.queries.store, shown, len(behind.amounts))
    amounts = {view.incident.id: behind.amounts[view.incident.id] for view in shown.views}
    return web.json_response(
        answer
        | {
            "unit": behind.unit,
            "amounts": {id: round(amount, 3) for id, amount in amounts.items() if amount is not None},
            "without_incident": round(behind.without_incident, 3),
        }
    )


def _listed(visit: PageRequest, query: Mapping[str, str]) -> _Listed:
    now = min(visit.now, moment(query["at"], "at", zone=zone_of(visit.settings))) if "at" in query else visit.now
    limit, evidence = limit_of(query), visit.evidence(query, now)
    try:
        asked = Figure(query.get("figure", "incidents"), query.get("value", ""), is_set(query.get("previous")))
        behind = evidence.behind(asked)
    except ValueError as error:
        raise UsageError(str(error)) from None
    ids = list(behind.amounts)
    if (after := query.get("after")) is not None:
        if after not in behind.amounts:
            raise UsageError(f"after {after!r} names none of these incidents. Start again from the first page.")
        del ids[: ids.index(after) + 1]
    views = {view.incident.id: view for view in visit.queries.search(IncidentFilter(ids=tuple(ids[:limit])))}
    shown = Page([views[id] for id in ids[:limit] if id in views], ids[limit - 1] if ids[limit:] else None)
    return _Listed(evidence.report, behind, shown)


def _one_period(visit: PageRequest) -> dict[str, str]:
    """Returns the parameters. If the form has both a week and a range, the one that it did not start with wins."""
    query = visit.query(REPORT)
    if "week" in query and query.keys() & {"since", "until"}:
        dropped = ("since", "until") if visit.query(["was"]).get("was") == "range" else ("week",)
        return {name: value for name, value in query.items() if name not in dropped}
    return query


def _weeks(visit: PageRequest, shown: Period | None = None) -> dict[str, str]:
    """Returns the weeks to choose from, newest first, each with its days. They go back to the first watched one."""
    zone, watched = zone_of(visit.settings), Coverage(visit.queries.store.database).watched(visit.now, visit.now)
    first = min((cluster.since for cluster in watched.values()), default=visit.now)
    weeks = [week_named(name, zone, visit.now) for name in ("this", "last")]
    while weeks[-1].start > first and len(weeks) < _MOST_WEEKS:
        weeks.append(week_named(weeks[-1].previous_week or "", zone, visit.now))

    def days(week: Period) -> str:
        first, last = week.local(week.start), week.local(week.end - 1)
        return f"{first.day} {first:%b} " + ("so far" if week.in_progress else f"to {last.day} {last:%b}")

    named = {week.week: days(week) for week in (*weeks, shown) if week and week.week}
    return dict(sorted(named.items(), reverse=True))
