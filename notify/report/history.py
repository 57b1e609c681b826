"""Collects a report's incidents, with the actions taken on them and their cost in GPU-hours."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cache

from notify.report.coverage import WatchedTime
from notify.report.model import Scope
from notify.report.period import Period
from storage.history.report_queries import ReportQueries, Row
from storage.incidents.actions import MUTED_AFTER_RESOLVE

_KINDS = ("acknowledged", "manually resolved", "manually reopened", "reopened", "absorbed")


class History:
    def __init__(
        self,
        read: ReportQueries,
        everything: Mapping[str, Row],
        hidden: Collection[str],
        scope: Scope,
        period: Period,
        watched_time: WatchedTime,
        now: float,
    ) -> None:
        """Reads the incidents' actions and details. `hidden` are the ids of those that the reader may not see."""
        visible = {id: row for id, row in everything.items() if id not in hidden}
        # Events and messages are counted by namespace, so they count where the reader has incidents.
        theirs = {(row.cluster, row.namespace) for row in visible.values()} if hidden else None
        self.everything = everything
        self.has = cache(lambda *place: scope.has(*place) and (theirs is None or place in theirs))
        self.rows = {id: row for id, row in visible.items() if self.has(row.cluster, row.namespace)}
        self.top = [row for row in self.rows.values() if row.parent is None]
        self.acknowledged: dict[str, float] = {}
        self._by_hand: dict[str, float] = {}
        self._absorbed: dict[str, float] = {}
        self._watched_time = watched_time
        self._read_actions(read, period, now)
        self._costly = [row for row in self.rows.values() if row.gpu_hours or row.resolved_at is None]
        edges = (period.previous_start, period.previous_end, period.start, period.end)
        self._details = read.details([row.id for row in self._costly if _needs_detail(row, edges)])

    def closing(self, row: Row) -> tuple[float | None, str | None]:
        """Returns when and how the incident closed, counting a manual resolve."""
        return (self._by_hand[row.id], "manual") if row.id in self._by_hand else (row.resolved_at, row.resolution)

    def gpu_hours(self, start: float, end: float) -> dict[str, float]:
        """Returns the GPU-hours of each incident in the period.

        An absorbed incident's hours go to its parent, which already counts them from its own onset.
        """
        hours: dict[str, float] = defaultdict(float)
        earlier: dict[str, float] = defaultdict(float)
        shared: dict[str, float] = defaultdict(float)
        for row in self._costly:
            if (parent := self.rows.get(row.parent or "")) is None:
                hours[row.id] = self._held(row, start, end)
            else:
                earlier[parent.id] += self._held(row, start, min(end, parent.onset))
                shared[parent.id] += self._held(row, max(start, parent.onset), end)
        for id, before in earlier.items():
            hours[id] = before + max(hours[id], shared[id])
        return {id: amount for id, amount in hours.items() if amount > 0}

    def _held(self, row: Row, start: float, end: float) -> float:
        """Returns the incident's GPU-hours in the period. The stored total is spread evenly over the time held."""
        if start >= end:
            return 0.0
        detail = self._details.get(row.id)
        stop = row.updated_at if row.resolved_at is None else row.resolved_at
        if row.parent is not None:
            stop = min(stop, self._absorbed.get(row.id, stop))
        if detail and detail.failed_at and detail.failed_at > row.onset:
            stop = min(stop, detail.failed_at)
        if stop > row.onset:
            hours = row.gpu_hours * max(0.0, min(stop, end) - max(row.onset, start)) / (stop - row.onset)
        else:
            hours = row.gpu_hours if start <= row.onset < end else 0.0
        if detail and detail.gpus and row.resolved_at is None:
            hours += detail.gpus * self._watched_time.watched(max(start, row.updated_at), end, row.cluster) / 3600
        return hours

    def _read_actions(self, read: ReportQueries, period: Period, now: float) -> None:
        older = [row.id for row in self.rows.values() if row.opened_at < period.previous_start]
        until = period.end + MUTED_AFTER_RESOLVE
        for at, id, kind in read.timeline_entries(_KINDS, period.previous_start, until, older):
            if id not in self.rows:
                continue
            if kind == "acknowledged":
                self.acknowledged.setdefault(id, at)
            elif kind == "absorbed":
                self._absorbed[id] = at
            elif kind == "manually resolved":
                self._by_hand[id] = at
            else:
                self._by_hand.pop(id, None)
        in_force = read.closed_by_hand([id for id in self._by_hand if self.rows[id].resolved_at is None])
        # A manual resolve lapses if the fault outlasts it.
        self._by_hand = {
            id: at
            for id, at in self._by_hand.items()
            if (ended := self.rows[id].resolved_at) is not None or id in in_force
            if (ended or now) <= at + MUTED_AFTER_RESOLVE
        }


def _needs_detail(row: Row, edges: Sequence[float]) -> bool:
    if row.resolved_at is None or row.parent is not None:
        return True
    return bisect_right(edges, row.onset) != bisect_right(edges, row.resolved_at)
