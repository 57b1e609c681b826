"""The report's tables as plain text, which every form shares and escapes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from notify.report import sentences
from notify.report.model import Day, Report, Share, Totals
from notify.wording import duration, one_line

INCIDENT = "Incident"
"""The heading of a column of ids."""
_MOST = 10
_NO_DATA = "no data"


class Table(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Sequence[int] = ()
    note: str = ""
    """Stands below the rows, or in place of them."""
    bars: Sequence[tuple[int, int | None]] = ()
    """Each row's incidents, now and before."""


def every(report: Report) -> dict[str, Table]:
    if not report.has_data:
        return {"blind": _blind(report)} if report.blind else {}
    tables = {
        "figures": _figures(report),
        "days": _days(report),
        "causes": _shares(report, "cause", report.causes, "unknown"),
        "namespaces": _shares(report, "namespace", report.namespaces, "(cluster-wide)"),
        "families": _shares(report, "family", report.families, "(other)"),
        "offenders": _offenders(report),
        "nodes": _nodes(report),
        "open": _open(report),
        "blind": _blind(report),
    }
    if not (report.totals.incidents or (report.previous and report.previous.incidents)):
        del tables["days"]
    return {
        name: each._replace(rows=[list(map(one_line, row)) for row in each.rows])
        for name, each in tables.items()
        if each.rows or each.note
    }


def headings(report: Report) -> tuple[str, str]:
    period = report.period
    return (period.week[-3:], period.previous_week[-3:]) if period.week and period.previous_week else ("Now", "Before")


def day_name(report: Report, day: Day) -> str:
    local = report.period.local(day.start)
    return f"{local:%a} {local.day} {local:%b}"


def _figures(report: Report) -> Table:
    figures: dict[str, Callable[[Totals], str]] = {
        "Incidents": lambda each: f"{each.incidents:,}",
        "Critical": lambda each: f"{each.critical:,}",
        "Platform faults": lambda each: f"{each.platform:,}",
        "Owner faults": lambda each: f"{each.owner:,}",
        "Absorbed by a larger fault": lambda each: f"{each.absorbed:,}",
        "GPU-hours lost": lambda each: sentences.hours(each.gpu_hours),
        f"Pages at night ({report.night})": lambda each: f"{each.night_pages:,}",
        "Acknowledged": lambda each: f"{each.acknowledge.count:,}",
        "Time to acknowledge, median": lambda each: sentences.span(each.acknowledge.median_seconds),
        "Time to acknowledge, p90": lambda each: sentences.span(each.acknowledge.p90_seconds),
        "Fixed": lambda each: f"{each.resolve.count:,}",
        "Time to resolve, median": lambda each: sentences.span(each.resolve.median_seconds),
        "Time to resolve, p90": lambda each: sentences.span(each.resolve.p90_seconds),
        "Deleted, stopped or expired": lambda each: f"{each.closed_unfixed:,}",
        "Open at the end": lambda each: f"{each.still_open:,}",
        "Events seen": lambda each: f"{each.events:,}",
        "Warning Events seen": lambda each: f"{each.warning_events:,}",
        "Messages sent": lambda each: f"{each.messages:,}",
        "Blind": lambda each: duration(each.blind_seconds) if each.blind_seconds else "never",
    }
    previous = report.previous
    rows = [(name, of(report.totals), of(previous) if previous else _NO_DATA) for name, of in figures.items()]
    return Table("All figures", ("Figure", *headings(report)), rows, (1, 2))


def _days(report: Report) -> Table:
    def row(day: Day) -> tuple[str, ...]:
        counts = (day.platform + day.owner, day.platform, day.owner)
        known = [f"{each:,}" for each in counts] if day.watched or counts[0] else [_NO_DATA, "", ""]
        return day_name(report, day), known[0], _number(day.previous), *known[1:]

    unit = "week" if len(report.days) > 1 and report.days[1].start - report.days[0].start > 2 * 86400 else "day"
    columns = (unit.title(), *headings(report), "Platform", "Owner")
    return Table(f"Incidents by {unit}", columns, list(map(row, report.days)), (1, 2, 3, 4))


def _shares(report: Report, what: str, shares: Sequence[Share], unnamed: str) -> Table:
    shown, rest = list(shares), shares[_MOST - 1 :]
    if len(rest) > 1:
        previous = None if report.previous is None else sum(each.previous or 0 for each in rest)
        sums = sum(each.incidents for each in rest), previous, sum(each.gpu_hours for each in rest)
        shown[_MOST - 1 :] = [Share(f"({len(rest):,} others)", *sums)]
    rows = [
        (each.name or unnamed, f"{each.incidents:,}", _number(each.previous), sentences.hours(each.gpu_hours))
        for each in shown
    ]
    bars = [(each.incidents, each.previous) for each in shown[: _MOST - 1 if len(rest) > 1 else None]]
    return Table(f"By {what}", (what.title(), *headings(report), "GPU-hours"), rows, (1, 2, 3), bars=bars)


def _offenders(report: Report) -> Table:
    rows = [
        (
            _at(report, one.cluster, one.subject),
            f"{one.incidents:,}",
            sentences.hours(one.gpu_hours),
            one.cause,
            one.incident,
        )
        for one in report.offenders
    ]
    note = "No workload broke twice." if report.totals.incidents and not rows else ""
    return Table("Repeat offenders", ("Workload", "Times", "GPU-hours", "Mostly", INCIDENT), rows, (1, 2), note)


def _nodes(report: Report) -> Table:
    rows = [
        (_at(report, each.cluster, each.name), f"{each.incidents:,}", f"{each.platform:,}", each.cause, each.incident)
        for each in report.nodes
    ]
    note = "No node was in two incidents." if report.totals.incidents and not rows else ""
    return Table("Nodes that keep turning up", ("Node", "Times", "Platform", "Mostly", INCIDENT), rows, (1, 2), note)


def _open(report: Report) -> Table:
    rows = [
        (
            _at(report, each.cluster, each.subject),
            duration(report.period.end - each.opened_at),
            each.severity + (", acknowledged" if each.acknowledged else ""),
            each.cause,
            each.incident,
        )
        for each in report.open
    ]
    title = "Still open" if report.period.in_progress else "Still open at the end"
    note = _more(report.totals.still_open - len(rows)) if rows else "Nothing."
    return Table(title, ("Subject", "Open for", "Severity", "Cause", INCIDENT), rows, (1,), note)


def _blind(report: Report) -> Table:
    longest = sorted(sorted(report.blind, key=lambda each: each.start - each.end)[:_MOST], key=lambda each: each.start)
    rows = [
        (one_line(one.cluster), f"{report.period.local(one.start):%a %d %b %H:%M}", duration(one.end - one.start), why)
        for one in longest
        for why in [one_line(one.reason)]
    ]
    note = _more(len(report.blind) - len(rows)) if rows else "At no time since watching began."
    return Table("When firstfault was blind", ("Cluster", "From", "For", "Why"), rows, (2,), note)


def _at(report: Report, cluster: str, name: str) -> str:
    return f"{name} ({cluster})" if len(report.clusters) > 1 else name


def _number(count: int | None) -> str:
    return _NO_DATA if count is None else f"{count:,}"


def _more(count: int) -> str:
    return f"And {count:,} more." if count else ""
