"""Builds the report's tables as plain text, which every format shares and escapes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import astuple

from correlate.text import count
from notify.report.figures import REST, Figure, placed
from notify.report.forms import sentences
from notify.report.model import Day, Report, Share, Totals
from notify.wording import duration, one_line

INCIDENT = "Incident"
"""The heading of a column of ids."""
_MOST = 10
_COSTLIEST = 4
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
    figures: Sequence[Sequence[Figure | None]] = ()
    """For the first cells of each row, the figure whose incidents the cell leads to."""


def every(report: Report) -> dict[str, Table]:
    if not report.has_data:
        return {"blind": _cleaned(_blind(report))} if report.blind else {}
    tables = {
        "figures": _figures(report),
        "days": _days(report),
        "cost": _cost(report),
        "causes": _shares(report, "cause", report.causes, "unknown"),
        "namespaces": _shares(report, "namespace", report.namespaces, "(cluster-wide)"),
        "families": _shares(report, "family", report.families, "(other)"),
        "teams": _teams(report),
        "offenders": _offenders(report),
        "nodes": _nodes(report),
        "unreliable": _unreliable(report),
        "open": _open(report),
        "blind": _blind(report),
    }
    if not (report.totals.incidents or (report.previous and report.previous.incidents)):
        del tables["days"]
    return {name: _cleaned(table) for name, table in tables.items() if table.rows or table.note}


def _cleaned(table: Table) -> Table:
    return table._replace(rows=[list(map(one_line, row)) for row in table.rows])


def headings(report: Report) -> tuple[str, str]:
    period = report.period
    if not (period.week and period.previous_week):
        return "Now", "Before"
    part = f" by {period.local(period.previous_end):%a %H:%M}" if period.in_progress else ""
    return period.week[-3:], period.previous_week[-3:] + part


def shown(shares: Sequence[Share]) -> tuple[list[Share], list[Share]]:
    """Returns the shares that get a row, which are the commonest and the costliest, and the rest."""
    if len(shares) <= _MOST:
        return list(shares), []
    costliest = [share for share in sorted(shares, key=lambda share: -share.gpu_hours)[:_COSTLIEST] if share.gpu_hours]
    commonest = [share for share in shares if share not in costliest][: _MOST - 1 - len(costliest)]
    listed = {*costliest, *commonest}
    return [share for share in shares if share in listed], [share for share in shares if share not in listed]


def day_name(report: Report, day: Day) -> str:
    local = report.period.local(day.start)
    return f"{local:%a} {local.day} {local:%b}"


def _figures(report: Report) -> Table:
    lines: list[tuple[str, str, Callable[[Totals], str]]] = [
        ("Incidents", "incidents", lambda totals: f"{totals.incidents:,}"),
        ("Critical", "critical", lambda totals: f"{totals.critical:,}"),
        ("Platform faults", "platform", lambda totals: f"{totals.platform:,}"),
        ("Owner faults", "owner", lambda totals: f"{totals.owner:,}"),
        ("Absorbed by a larger fault", "absorbed", lambda totals: f"{totals.absorbed:,}"),
        ("GPU-hours lost", "gpu_hours", lambda totals: sentences.hours(totals.gpu_hours)),
        (f"Pages at night ({report.night})", "night_pages", lambda totals: f"{totals.night_pages:,}"),
        ("Acknowledged", "acknowledge", lambda totals: f"{totals.acknowledge.count:,}"),
        (
            "Time to acknowledge, median",
            "acknowledge",
            lambda totals: sentences.span(totals.acknowledge.median_seconds),
        ),
        ("Time to acknowledge, p90", "acknowledge", lambda totals: sentences.span(totals.acknowledge.p90_seconds)),
        ("Fixed", "resolve", lambda totals: f"{totals.resolve.count:,}"),
        ("Time to resolve, median", "resolve", lambda totals: sentences.span(totals.resolve.median_seconds)),
        ("Time to resolve, p90", "resolve", lambda totals: sentences.span(totals.resolve.p90_seconds)),
        ("Deleted, stopped or expired", "closed_unfixed", lambda totals: f"{totals.closed_unfixed:,}"),
        ("Open at the end", "still_open", lambda totals: f"{totals.still_open:,}"),
        ("Events seen", "", lambda totals: f"{totals.events:,}"),
        ("Warning Events seen", "", lambda totals: f"{totals.warning_events:,}"),
        ("Messages sent", "", lambda totals: f"{totals.messages:,}"),
        ("Blind", "", lambda totals: duration(totals.blind_seconds) if totals.blind_seconds else "never"),
    ]
    previous = report.previous
    rows = [(name, of(report.totals), of(previous) if previous else _NO_DATA) for name, _, of in lines]
    figures = [_both(report, name) if name else () for _, name, _ in lines]
    later = report.totals.absorbed_later
    note = "The times to acknowledge and to resolve count from an incident's opening, not from the fault's first sign."
    if later:
        note += f" The history lists {count(later, 'incident')} fewer, which a larger fault has absorbed since."
    return Table("All figures", ("Figure", *headings(report)), rows, (1, 2), note, figures=figures)


def _cost(report: Report) -> Table:
    sorts = {
        "Runtime of failed attempts": "failed_gpu_hours",
        "Held by broken or hung work": "held_gpu_hours",
        "Held and idle": "idle_gpu_hours",
        "All": "gpu_hours",
    }
    periods = report.totals, report.previous
    rows = [
        (name, *(sentences.hours(getattr(totals, field)) if totals else _NO_DATA for totals in periods))
        for name, field in sorts.items()
        if any(totals and totals.gpu_hours for totals in periods)
    ]
    note, figures = sentences.reconciled(report), [_both(report, field) for field in sorts.values()]
    return Table("GPU-hours lost", ("Lost as", *headings(report)), rows, (1, 2), note, figures=figures)


def _both(report: Report, name: str, value: str = "") -> tuple[Figure | None, ...]:
    """Returns the figures of a row that begins with a name, and with its number now and before."""
    return Figure(name, value), Figure(name, value), Figure(name, value, previous=True) if report.previous else None


def _teams(report: Report) -> Table:
    rows = [
        (team.name, _percent(team.success_share), *map(sentences.hours, astuple(team)[1:-1]))
        for team in report.teams[:_MOST]
    ]
    note = "The GPU-hours of jobs' pods that ended in this period." if rows else ""
    columns = ("Namespace", "Success", "GPU-hours", "Succeeded", "Failed", "Stopped")
    note = f"{note} {_more(len(report.teams) - len(rows))}".strip()
    figures = [[Figure("namespace_gpu_hours", team.name)] for team in report.teams]
    return Table("GPU time that ended in success", columns, rows, (1, 2, 3, 4, 5), note, figures=figures)


def _unreliable(report: Report) -> Table:
    rows = [
        (_at(report, node.cluster, node.name), f"{node.failed_pods:,}", sentences.hours(node.gpu_hours), node.incident)
        for node in report.unreliable[:_MOST]
    ]
    columns = ("Node", "Failed GPU pods", "GPU-hours", INCIDENT)
    lost = [Figure("node_gpu_hours", placed(node.name, node.cluster)) for node in report.unreliable]
    note, figures = _more(len(report.unreliable) - len(rows)), [(figure, None, figure) for figure in lost]
    return Table("Unreliable nodes", columns, rows, (1, 2), note, figures=figures)


def _percent(share: float) -> str:
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def _days(report: Report) -> Table:
    def row(day: Day) -> tuple[str, ...]:
        counts = (day.platform + day.owner, day.platform, day.owner)
        known = [f"{number:,}" for number in counts] if day.watched or counts[0] else [_NO_DATA, "", ""]
        return day_name(report, day), known[0], _number(day.previous), *known[1:]

    unit = "week" if len(report.days) > 1 and report.days[1].start - report.days[0].start > 2 * 86400 else "day"
    columns = (unit.title(), *headings(report), "Platform", "Owner")
    return Table(f"Incidents by {unit}", columns, list(map(row, report.days)), (1, 2, 3, 4))


def _shares(report: Report, what: str, shares: Sequence[Share], unnamed: str) -> Table:
    listed, rest = shown(shares)
    bars = [(share.incidents, share.previous) for share in listed]
    values = [share.name for share in listed] + [REST]
    figures = [(*_both(report, what, value), Figure(f"{what}_gpu_hours", value)) for value in values]
    if rest:
        previous = None if report.previous is None else sum(share.previous or 0 for share in rest)
        sums = sum(share.incidents for share in rest), previous, sum(share.gpu_hours for share in rest)
        listed.append(Share(f"({len(rest):,} others)", *sums))
    rows = [
        (share.name or unnamed, f"{share.incidents:,}", _number(share.previous), sentences.hours(share.gpu_hours))
        for share in listed
    ]
    return Table(
        f"By {what}", (what.title(), *headings(report), "GPU-hours"), rows, (1, 2, 3), bars=bars, figures=figures
    )


def _offenders(report: Report) -> Table:
    rows = [
        (
            _at(report, offender.cluster, offender.subject),
            f"{offender.incidents:,}",
            sentences.hours(offender.gpu_hours),
            offender.cause,
            offender.incident,
        )
        for offender in report.offenders
    ]
    note = "No workload broke twice." if report.totals.incidents and not rows else _more(report.more_offenders)
    values = [placed(offender.subject, offender.cluster) for offender in report.offenders]
    figures = [[Figure(name, value) for name in ("offender", "offender", "offender_gpu_hours")] for value in values]
    columns = ("Workload", "Times", "GPU-hours", "Mostly", INCIDENT)
    return Table("Repeat offenders", columns, rows, (1, 2), note, figures=figures)


def _nodes(report: Report) -> Table:
    rows = [
        (_at(report, node.cluster, node.name), f"{node.incidents:,}", f"{node.platform:,}", node.cause, node.incident)
        for node in report.nodes
    ]
    note = "No node was in two incidents." if report.totals.incidents and not rows else _more(report.more_nodes)
    values = [placed(node.name, node.cluster) for node in report.nodes]
    figures = [[Figure(name, value) for name in ("node", "node", "node_platform")] for value in values]
    columns = ("Node", "Times", "Platform", "Mostly", INCIDENT)
    return Table("Nodes that keep turning up", columns, rows, (1, 2), note, figures=figures)


def _open(report: Report) -> Table:
    rows = [
        (
            _at(report, fault.cluster, fault.subject),
            duration(report.period.end - fault.onset),
            fault.severity + (", acknowledged" if fault.acknowledged else ""),
            fault.cause,
            fault.incident,
        )
        for fault in report.open
    ]
    title = "Still open" if report.period.in_progress else "Still open at the end"
    note = _more(report.totals.still_open - len(rows)) if rows else "Nothing."
    return Table(title, ("Subject", "Broken for", "Severity", "Cause", INCIDENT), rows, (1,), note)


def _blind(report: Report) -> Table:
    longest = sorted(sorted(report.blind, key=lambda gap: gap.start - gap.end)[:_MOST], key=lambda gap: gap.start)
    rows = [
        (gap.cluster, f"{report.period.local(gap.start):%a %d %b %H:%M}", duration(gap.end - gap.start), gap.reason)
        for gap in longest
    ]
    note = _more(len(report.blind) - len(rows)) if rows else "At no time since watching began."
    return Table("When firstfault was blind", ("Cluster", "From", "For", "Why"), rows, (2,), note)


def _at(report: Report, cluster: str, name: str) -> str:
    return placed(name, cluster) if len(report.clusters) > 1 else name


def _number(number: int | None) -> str:
    return _NO_DATA if number is None else f"{number:,}"


def _more(number: int) -> str:
    return f"And {number:,} more." if number else ""
