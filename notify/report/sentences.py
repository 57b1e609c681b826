"""Writes the sentences that every format of the report shares. They are plain text, which each format escapes."""

from correlate.text import count
from notify.report.model import Fix, Report, Totals
from notify.wording import duration, one_line

_WELL_WATCHED = 0.9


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
    if report.larger_faults:
        found["What did it cost?"] += " What the larger faults cost is only in the whole cluster's report."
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
    totals, saved = report.totals, []
    if fix.incidents:
        saved.append(f"{fix.incidents:,} of {count(totals.incidents, 'incident')}")
    if fix.gpu_hours:
        saved.append(f"{hours(fix.gpu_hours)} of {hours(totals.gpu_hours)} GPU-hours")
    where = f" · {fix.cluster}" if len(report.clusters) > 1 else ""
    return one_line(f"Would have saved {' and '.join(saved) or 'a few GPU-seconds'} · {fix.cause} · {fix.fixer}{where}")


def noise(totals: Totals) -> str:
    warnings = count(totals.warning_events, "Warning")
    return f"{count(totals.events, 'Event')} seen ({warnings}), {count(totals.messages, 'message')} sent."


def is_comparable(report: Report) -> bool:
    period, previous = report.period, report.previous
    if previous is None or previous.watched_seconds < _WELL_WATCHED * (period.previous_end - period.previous_start):
        return False
    return report.totals.watched_seconds >= _WELL_WATCHED * (period.end - period.start)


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
    if report.previous is None:
        return f"There is no data for the {'week' if report.period.week else 'period'} before to compare with."
    now, then = report.totals.incidents, report.previous.incidents
    against = f"{count(now, 'incident')} against {then:,} {before(report)}"
    if not is_comparable(report):
        watched = duration(report.totals.watched_seconds), duration(report.previous.watched_seconds)
        return f"Too little was watched to say: {against}, in {watched[0]} and {watched[1]} of watching."
    if abs(now - then) <= max(1, then / 10):
        return f"About the same: {against}."
    sign = 1 if now > then else -1
    mover = max(report.causes, key=lambda cause: sign * (cause.incidents - (cause.previous or 0)))
    percent = f", {'up' if sign > 0 else 'down'} {abs(now - then) / then:.0%}" if then else ""
    return (
        f"{'No' if sign > 0 else 'Yes'}: {against}{percent}. The largest {'rise' if sign > 0 else 'fall'} was in "
        f"{mover.name}, from {mover.previous or 0:,} to {mover.incidents:,}."
    )


def _cost(report: Report) -> str:
    totals, previous = report.totals, report.previous
    lost = f"Broken work held {hours(totals.gpu_hours)} GPU-hours" if totals.gpu_hours else "No GPU time was lost"
    lost += " through faults that began here" if report.larger_faults else ""
    if previous and (previous.gpu_hours or totals.gpu_hours):
        lost += f", against {hours(previous.gpu_hours)} {before(report)}"
    paged = f"{count(totals.night_pages, 'incident')} paged" if totals.night_pages else "Nothing paged"
    fixed = f" The median fix took {span(totals.resolve.median_seconds)}." if totals.resolve.count else ""
    return f"{lost}. {paged} at night.{fixed}"
