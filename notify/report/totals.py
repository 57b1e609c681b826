"""Works out the headline figures of one period."""

import math
import statistics
from collections.abc import Callable, Mapping, Sequence

from notify.report.coverage import WatchedTime, length
from notify.report.history import History
from notify.report.model import Durations, Totals
from storage.history.report_queries import ReportQueries, Row, Sent

_FIXES = ("recovered", "succeeded", "superseded", "manual")


def opened_in(history: History, start: float, end: float) -> list[Row]:
    return [row for row in history.top if start <= row.opened_at < end]


def open_at(history: History, end: float) -> list[Row]:
    unresolved = (row for row in history.top if row.opened_at < end <= (row.resolved_at or math.inf))
    return [row for row in unresolved if end <= (history.closing(row)[0] or math.inf)]


def total(
    read: ReportQueries,
    history: History,
    watched_time: WatchedTime,
    span: tuple[float, float],
    hours: Mapping[str, float],
    is_night: Callable[[float], bool],
) -> Totals:
    start, end = span
    opened = opened_in(history, start, end)
    platform = sum(row.fixer == "platform" for row in opened)
    acknowledged = [(history.rows[id], at) for id, at in history.acknowledged.items() if start <= at < end]
    fixed, unfixed = [], 0
    for row in history.top:
        at, how = history.closing(row)
        if at is not None and start <= at < end:
            if how in _FIXES:
                fixed.append(at - row.opened_at)
            else:
                unfixed += 1
    events = [(seen, warnings) for *place, seen, warnings in read.events(start, end) if history.has(*place)]
    sent = read.sent(start, end, history.everything, history.has)
    return Totals(
        incidents=len(opened),
        critical=sum(row.severity == "critical" for row in opened),
        platform=platform,
        owner=len(opened) - platform,
        absorbed=sum(row.parent is not None and start <= row.opened_at < end for row in history.rows.values()),
        gpu_hours=round(sum(hours.values()), 3),
        acknowledge=_durations([at - row.opened_at for row, at in acknowledged if row.parent is None]),
        resolve=_durations(fixed),
        closed_unfixed=unfixed,
        night_pages=_night_pages(read, history, sent, is_night),
        still_open=len(open_at(history, end)),
        events=sum(seen for seen, _ in events),
        warning_events=sum(warnings for _, warnings in events),
        messages=sent.messages,
        watched_seconds=watched_time.watched(start, end),
        blind_seconds=length((gap.start, gap.end) for gap in watched_time.blind(start, end)),
    )


def _durations(seconds: Sequence[float]) -> Durations:
    """Returns the count, median and p90. p90 is by nearest rank, so it is a time that really occurred."""
    ordered = sorted(max(0.0, length) for length in seconds)
    if not ordered:
        return Durations(0, None, None)
    return Durations(len(ordered), statistics.median(ordered), ordered[-(-9 * len(ordered) // 10) - 1])


def _night_pages(read: ReportQueries, history: History, sent: Sent, is_night: Callable[[float], bool]) -> int:
    """Counts the incidents that paged at night, after they turned critical and before they ended."""
    calls = [
        (at, id)
        for at, id in sent.calls
        if id in history.rows and at < (history.closing(history.rows[id])[0] or math.inf) and is_night(at)
    ]
    since = {id: detail.critical_since for id, detail in read.details({id for _, id in calls}).items()}
    return len({id for at, id in calls if at >= (since.get(id) or 0)})
