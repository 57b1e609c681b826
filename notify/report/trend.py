"""Compares a period with the one before, in the hours in which each cluster was watched in both."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from notify.report.cost import Cost
from notify.report.coverage import Span, WatchedTime, length, union
from notify.report.model import LeftOut, Mover, Trend
from notify.report.period import Period
from storage.history.report_queries import Row


def compare(
    period: Period, watched_time: WatchedTime, opened: tuple[Sequence[Row], Sequence[Row]], costs: tuple[Cost, Cost]
) -> Trend:
    """Returns the trend. Each pair holds this period's and then the earlier one's."""
    spans = (period.start, period.end), (period.previous_start, period.previous_end)
    shift, whole = period.start - period.previous_start, period.end - period.start
    now: dict[str, list[Span]] = {}
    then: dict[str, list[Span]] = {}
    left_out, compared = [], 0.0
    for cluster in watched_time.clusters_in(period.previous_start, period.end):
        ours, theirs = (watched_time.unwatched(cluster, *span) for span in spans)
        now[cluster] = union([*ours, *_moved(theirs, shift, spans[0])])
        then[cluster] = union([*theirs, *_moved(ours, -shift, spans[1])])
        missing = length(now[cluster])
        compared = max(compared, whole - missing)
        left_out += [LeftOut(cluster, missing)] if missing else []
    causes, before = _causes(opened[0], now), _causes(opened[1], then)
    sign = 1 if causes.total() > before.total() else -1
    mover = min(causes | before, key=lambda cause: (sign * (before[cause] - causes[cause]), cause), default=None)
    return Trend(
        compared_seconds=compared,
        left_out=left_out,
        incidents=causes.total(),
        previous_incidents=before.total(),
        gpu_hours=round(costs[0].without(now), 3),
        previous_gpu_hours=round(costs[1].without(then), 3),
        mover=None if mover is None else Mover(mover, causes[mover], before[mover]),
    )


def _moved(spans: Iterable[Span], by: float, into: Span) -> list[Span]:
    return [(max(start + by, into[0]), min(end + by, into[1])) for start, end in spans]


def _causes(rows: Iterable[Row], left_out: Mapping[str, Sequence[Span]]) -> Counter[str]:
    def counts(row: Row) -> bool:
        spans = left_out.get(row.cluster, ())
        before = bisect_right(spans, row.opened_at, key=lambda span: span[0])
        return not before or spans[before - 1][1] <= row.opened_at

    return Counter(row.cause for row in rows if counts(row))
