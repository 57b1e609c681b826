"""Names a report's figures, and links each to the web page that lists its incidents."""

import re
from datetime import UTC, datetime
from typing import NamedTuple

from notify.report.model import Day, Report

REST = "*"
"""Stands for all the causes, namespaces or families that have no row of their own."""


class Figure(NamedTuple):
    name: str
    """One of those that `notify.report.figures.evidence` knows."""
    value: str = ""
    """Tells the rows of a table apart."""
    previous: bool = False


def placed(name: str, cluster: str) -> str:
    """Returns the value for a workload or a node."""
    return f"{name} ({cluster})"


def of_day(report: Report, day: Day, *, previous: bool = False) -> Figure:
    """Returns the figure of a day, or of the day that it is compared with."""
    return Figure("day", f"{report.period.local(day.start):%Y-%m-%d}", previous)


def report_query(report: Report) -> dict[str, str]:
    """Returns the parameters that ask for the same period and scope on any later day."""
    period, scope = report.period, report.scope
    when = {"week": period.week} if period.week else {"since": _exact(period.start), "until": _exact(period.end)}
    where = {"cluster": scope.cluster, "namespace": scope.namespace}
    return when | {name: value for name, value in where.items() if value}


def figure_query(report: Report, figure: Figure) -> dict[str, str]:
    """Returns the parameters of a figure's list. For a week in progress, they keep the time that it had reached."""
    query = report_query(report) | {
        "at": _exact(report.period.end) if report.period.in_progress else "",
        "figure": figure.name,
        "value": figure.value,
        "previous": "true" if figure.previous else "",
    }
    return {name: value for name, value in query.items() if value}


def file_stem(report: Report) -> str:
    """Returns a name for the report's file that has its period and scope, and is safe on any system."""
    period, scope = report.period, report.scope
    days = f"{period.local(period.start):%Y-%m-%d}-to-{period.local(max(period.start, period.end - 1)):%Y-%m-%d}"
    parts = [period.week or days, "so-far" if period.in_progress else "", scope.cluster, scope.namespace]
    safe = (re.sub(r"[^\w.-]+", "_", part, flags=re.ASCII)[:80] for part in parts if part)
    return "-".join(["firstfault-report", *safe])


def _exact(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat().replace("+00:00", "Z")
