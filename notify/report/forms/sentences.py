"""Writes the sentences that every format of the report shares. They are plain text, which each format escapes."""

from correlate.text import count
from notify.report.model import Fix, Report, Totals, Trend
from notify.wording import duration, one_line

_ENOUGH = 0.5
"""The share of a period in which some cluster must have been watched both times, for a trend."""
_NEGLIGIBLE = 0.02
"""With no more of a period left out, the totals can be compared as they are."""


def hours(amount: float) -> str:
    if 0 < amount < 0.05:
        return "<0.1"
    return f"{amount:,.0f}" if amount >= 100 else f"{amount:.1f}".removesuffix(".0")


def span(seconds: float | None) -> str:
    return "n/a" if seconds is None else duration(seconds)


def title(report: Report) -> str:
    period = report.period
    so_far = " so far" if period.in_progress else ""
    return f"Failure report, {period.week}{so_far}" if period.week else "Failure report"


def subtitle(report: Report) -> str:
    period, scope = report.period, report.scope
    first, end = period.local(period.start), period.local(period.end)
    last = period.local(period.end - 1) if f"{end:%H%M%S}" == "000000" else end
    year = f" {first.year}" if first.year != last.year else ""
    since = f"{first:%a} {first.day} {first:%b}{year}" + f" {first:%H:%M}".removesuffix(" 00:00")
    until = f"{last:%a} {last.day} {last:%b %Y}" + (f" {end:%H:%M}" if last == end else "")
    names = scope.cluster.split(",") if scope.cluster else report.clusters
    parts = [f"{since} to {until} ({period.timezone})"]
    parts.append(", ".join(names) if len(names) <= 4 else count(len(names), "cluster"))
    if scope.namespace is not None:
        parts.append(f"namespace {scope.namespace}")
    elif scope.within is not None:
        parts.append(f"namespaces {', '.join(scope.within) or '(none)'}")
    parts.append("only what is routed to you or to your channels" if scope.routed else "")
    return one_line(" · ".join(filter(None, parts)))


def before(report: Report) -> str:
    if report.period.in_progress:
        return "by this time last week"
    return "the week before" if report.period.week else "in the period before"


def answers(report: Report) -> dict[str, str]:
    """Returns the report's opening questions, each with its answer."""
    if not report.has_data:
        return {"What broke?": "No data: firstfault was not watching at any time in this period."}
    found = {"What broke?": _broke(report), "Is it getting better?": _trend(report), "What did it cost?": _cost(report)}
    return {question: one_line(answer) for question, answer in found.items()}


def caveat(report: Report) -> str:
    """Returns a warning about time that was not watched, or nothing if there was none."""
    totals, period = report.totals, report.period
    if not report.has_data:
        return ""
    said = []
    if totals.blind_seconds:
        where = " to at least one cluster" if len(report.clusters) > 1 else ""
        said.append(f"firstfault was blind{where} for {duration(totals.blind_seconds)}.")
    if totals.watched_seconds + totals.blind_seconds < period.end - period.start - 1:
        said.append(f"Its record covers only {duration(totals.watched_seconds)} of this period.")
    return " ".join([*said, "Faults that came and went meanwhile are missing."]) if said else ""


def saving(fix: Fix, report: Report) -> str:
    return f"Would have saved {' and '.join(saved(fix, report).values())} · {fix_facts(fix, report)}"


def saved(fix: Fix, report: Report) -> dict[str, str]:
    """Says how many incidents and GPU-hours the fix would have saved, by the name of each figure."""
    totals, parts = report.totals, {}
    if fix.incidents:
        parts["fix"] = f"{fix.incidents:,} of {count(totals.incidents, 'incident')}"
    if fix.gpu_hours:
        parts["fix_gpu_hours"] = f"{hours(fix.gpu_hours)} of {hours(totals.gpu_hours)} GPU-hours"
    return parts or {"fix_gpu_hours": "a few GPU-seconds"}


def fix_facts(fix: Fix, report: Report) -> str:
    return one_line(f"{fix.cause} · {fix.fixer}" + (f" · {fix.cluster}" if len(report.clusters) > 1 else ""))


def noise(totals: Totals) -> str:
    warnings = count(totals.warning_events, "Warning")
    return f"{count(totals.events, 'Event')} seen ({warnings}), {count(totals.messages, 'message')} sent."


def is_comparable(report: Report) -> bool:
    """Says whether the two periods' totals cover nearly the same time."""
    most = _NEGLIGIBLE * (report.period.end - report.period.start)
    return report.trend is not None and all(part.seconds <= most for part in report.trend.left_out)


def reconciled(report: Report) -> str:
    """Returns the sum that leads from the history's GPU-hours to the report's, or nothing if they are the same."""
    lines = report.reconciliation
    steps = [
        f"{verb} {hours(amount)} {what}"
        for verb, amount, what in (
            ("less", lines.outside, "that fell outside this report"),
            ("plus", lines.other_incidents, "of incidents opened at another time or elsewhere"),
            ("plus", lines.no_incident, "of failures that led to no incident"),
        )
        if amount
    ]
    opening = f"The history shows {hours(lines.history)} GPU-hours for the incidents opened in this period"
    return f"{opening}. That, {', '.join(steps)}, is {hours(report.totals.gpu_hours)}." if steps else ""


def _broke(report: Report) -> str:
    totals = report.totals
    still = f"Still open{'' if report.period.in_progress else ' at the end'}: {totals.still_open:,}."
    larger = count(report.larger_faults, "larger fault")
    hit = f" {larger} elsewhere, such as of a node, hit workloads here." if report.larger_faults else ""
    if not totals.incidents:
        if totals.absorbed:
            hit = f" Larger faults elsewhere caused {count(totals.absorbed, 'incident')} here."
        return f"No new fault {'began here' if hit else 'was seen'}.{hit}" + (f" {still}" if totals.still_open else "")
    top = report.causes[0]
    lead = f" The commonest cause was {top.name}, with {top.incidents:,}." if top.incidents > 1 else ""
    return (
        f"{count(totals.incidents, 'incident')}{f', {totals.critical:,} critical' if totals.critical else ''}: "
        f"{totals.platform:,} for the platform to fix and {totals.owner:,} for workloads' owners.{lead} "
        f"{still if totals.still_open else 'None was left open.'}{hit}"
    )


def _trend(report: Report) -> str:
    trend = report.trend
    if trend is None:
        return f"There is no data for the {_unit(report)} before to compare with."
    if not _has_verdict(report, trend):
        both = f"only {duration(trend.compared_seconds)}" if trend.compared_seconds else "no hour"
        return f"Too little was watched to say: {both} of the {_unit(report)} was watched both times."
    now, then = trend.incidents, trend.previous_incidents
    against = f"{count(now, 'incident')} against {then:,} {before(report)}"
    if abs(now - then) <= max(1, then / 10) or trend.mover is None:
        return f"About the same: {against}.{_left_out(report, trend)}"
    verdict, way, change = ("No", "up", "rise") if now > then else ("Yes", "down", "fall")
    percent = f", {way} {abs(now - then) / then:.0%}" if then else ""
    return (
        f"{verdict}: {against}{percent}. The largest {change} was in {trend.mover.cause}, "
        f"from {trend.mover.previous:,} to {trend.mover.incidents:,}.{_left_out(report, trend)}"
    )


def _has_verdict(report: Report, trend: Trend) -> bool:
    return trend.compared_seconds >= _ENOUGH * (report.period.end - report.period.start)


def _unit(report: Report) -> str:
    return "week" if report.period.week else "period"


def _left_out(report: Report, trend: Trend) -> str:
    whole = report.period.end - report.period.start
    parts = [
        f"{'all' if part.seconds >= whole else duration(part.seconds)} of {part.cluster}"
        for part in sorted(trend.left_out, key=lambda part: -part.seconds)
    ]
    named = ", ".join(parts[:3]) + (f" and parts of {count(len(parts[3:]), 'more cluster')}" if parts[3:] else "")
    return f" That leaves out what was not watched in both {_unit(report)}s: {named}." if parts else ""


def _cost(report: Report) -> str:
    totals = report.totals
    paged = f"{count(totals.night_pages, 'incident')} paged" if totals.night_pages else "Nothing paged"
    fixed = f" The median fix took {span(totals.resolve.median_seconds)}." if totals.resolve.count else ""
    return f"{_lost(report)} {paged} at night.{fixed}"


def _lost(report: Report) -> str:
    totals, previous, trend = report.totals, report.previous, report.trend
    said, after = f"{hours(totals.gpu_hours)} GPU-hours were lost" if totals.gpu_hours else "No GPU time was lost", ""
    if previous and trend and (previous.gpu_hours or totals.gpu_hours):
        if is_comparable(report):
            after = f" It was {hours(previous.gpu_hours)} {before(report)}."
        elif _has_verdict(report, trend):
            amounts = f"{hours(trend.gpu_hours)} against {hours(trend.previous_gpu_hours)} {before(report)}"
            after = f" In what was watched both times, it is {amounts}."
    sorts = {
        "in attempts that failed": totals.failed_gpu_hours,
        "held by broken or hung work": totals.held_gpu_hours,
        "held and idle": totals.idle_gpu_hours,
    }
    parts = {what: amount for what, amount in sorts.items() if amount}
    split = ", ".join(f"{hours(amount) if len(parts) > 1 else 'all'} {what}" for what, amount in parts.items())
    saved = " Checkpoints may have saved some of the failed attempts' work." if totals.failed_gpu_hours else ""
    return f"{said}{split and ': '}{split}.{after}{saved}"
