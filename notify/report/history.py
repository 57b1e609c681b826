"""Collects a report's incidents with the actions taken on them, and works out a period's totals."""

import math
import statistics
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache
from typing import NamedTuple

from notify.report.coverage import Span, WatchedTime, length
from notify.report.model import Durations, Scope, Totals
from notify.report.period import Period
from storage.attempts.cost import Loss
from storage.history.report_queries import ReportQueries, Row, Sent
from storage.incidents.actions import MUTED_AFTER_RESOLVE

_FIXES = ("recovered", "succeeded", "superseded", "manual")
_KINDS = ("acknowledged", "manually resolved", "manually reopened", "reopened")
_DEEPEST = 3
"""A job is part of a node's fault, and that of an outage."""


class Counted(NamedTuple):
    """Holds the incidents that a period's totals count."""

    span: Span
    opened: list[Row]
    absorbed: list[Row]
    acknowledged: dict[str, float]
    """By id, the seconds from opening."""
    fixed: dict[str, float]
    """Likewise."""
    unfixed: list[Row]
    paged: list[Row]
    still_open: list[Row]
    messages: int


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
        self._top: dict[float, list[Row]] = {}
        self.acknowledged: dict[str, float] = {}
        self._by_hand: dict[str, float] = {}
        self.read, self._watched_time = read, watched_time
        self._read_actions(period, now)
        children = [row for row in everything.values() if row.parent in everything]
        absorbed = read.absorbed_at([row.id for row in children])
        self._absorbed = {
            row.id: max(absorbed.get(row.id, row.opened_at), everything[row.parent or ""].opened_at) for row in children
        }
        # What a node has cost a namespace is that namespace's business, though the node's incident is not.
        private = {id for id in hidden if everything[id].namespace and everything[id].fixer != "platform"}

        def is_shown(loss: Loss) -> bool:
            if self.has(loss.cluster, loss.namespace) and loss.incident not in private:
                return True
            # Whoever sees an incident sees all that it has cost, as in the history.
            is_asked_for = bool(hidden) and scope.has(loss.cluster, loss.namespace)
            return is_asked_for and any(row.id in visible for row in self.chain(loss.incident))

        self.losses = list(filter(is_shown, read.losses(period.previous_start, period.end)))

    def closing(self, row: Row) -> tuple[float | None, str | None]:
        """Returns when and how the incident closed, counting a manual resolve."""
        return (self._by_hand[row.id], "manual") if row.id in self._by_hand else (row.resolved_at, row.resolution)

    def chain(self, id: str | None, end: float = math.inf) -> list[Row]:
        """Returns the incident and those that had absorbed it before `end`, the topmost last."""
        found: list[Row] = []
        while (row := self.everything.get(id or "")) and row.opened_at < end and len(found) < _DEEPEST:
            found.append(row)
            id = row.parent if self._absorbed.get(row.id, math.inf) < end else None
        return found

    def top(self, end: float) -> list[Row]:
        """Returns the incidents that stood alone until `end`. So what is absorbed later stays in its own week."""
        if end not in self._top:
            self._top[end] = [row for row in self.rows.values() if self._absorbed.get(row.id, end) >= end]
        return self._top[end]

    def opened_in(self, start: float, end: float) -> list[Row]:
        return [row for row in self.top(end) if start <= row.opened_at < end]

    def open_at(self, end: float) -> list[Row]:
        unresolved = (row for row in self.top(end) if row.opened_at < end <= (row.resolved_at or math.inf))
        return [row for row in unresolved if end <= (self.closing(row)[0] or math.inf)]

    def counted(self, span: Span, is_night: Callable[[float], bool]) -> Counted:
        start, end = span
        acknowledged = {
            id: at - self.rows[id].opened_at
            for id, at in self.acknowledged.items()
            if start <= at < end <= self._absorbed.get(id, end)
        }
        fixed, unfixed = {}, []
        for row in self.top(end):
            at, how = self.closing(row)
            if at is not None and start <= at < end:
                if how in _FIXES:
                    fixed[row.id] = at - row.opened_at
                else:
                    unfixed.append(row)
        absorbed = [
            row for row in self.rows.values() if self._absorbed.get(row.id, end) < end and start <= row.opened_at < end
        ]
        sent = self.read.sent(start, end, self.everything, self.has)
        paged = [self.rows[id] for id in self._night_pages(sent, is_night)]
        opened, still_open = self.opened_in(start, end), self.open_at(end)
        return Counted(span, opened, absorbed, acknowledged, fixed, unfixed, paged, still_open, sent.messages)

    def totals(self, counted: Counted, hours: Mapping[str, float]) -> Totals:
        """Works out the totals. `hours` are the GPU-hours by their sort."""
        (start, end), opened = counted.span, counted.opened
        platform = sum(row.fixer == "platform" for row in opened)
        events = [(seen, warnings) for *place, seen, warnings in self.read.events(start, end) if self.has(*place)]
        return Totals(
            incidents=len(opened),
            critical=sum(row.severity == "critical" for row in opened),
            platform=platform,
            owner=len(opened) - platform,
            absorbed=len(counted.absorbed),
            absorbed_later=sum(row.parent is not None for row in opened),
            gpu_hours=round(sum(hours.values()), 3),
            failed_gpu_hours=round(hours.get("failed", 0), 3),
            held_gpu_hours=round(hours.get("held", 0), 3),
            idle_gpu_hours=round(hours.get("idle", 0), 3),
            acknowledge=_durations(counted.acknowledged.values()),
            resolve=_durations(counted.fixed.values()),
            closed_unfixed=len(counted.unfixed),
            night_pages=len(counted.paged),
            still_open=len(counted.still_open),
            events=sum(seen for seen, _ in events),
            warning_events=sum(warnings for _, warnings in events),
            messages=counted.messages,
            watched_seconds=self._watched_time.watched(start, end),
            blind_seconds=length((gap.start, gap.end) for gap in self._watched_time.blind(start, end)),
        )

    def _night_pages(self, sent: Sent, is_night: Callable[[float], bool]) -> set[str]:
        """Returns the incidents that paged at night, after they turned critical and before they ended."""
        calls = [
            (at, id)
            for at, id in sent.calls
            if id in self.rows and at < (self.closing(self.rows[id])[0] or math.inf) and is_night(at)
        ]
        since = {id: detail.critical_since for id, detail in self.read.details({id for _, id in calls}).items()}
        return {id for at, id in calls if at >= (since.get(id) or 0)}

    def _read_actions(self, period: Period, now: float) -> None:
        older = [row.id for row in self.rows.values() if row.opened_at < period.previous_start]
        until = period.end + MUTED_AFTER_RESOLVE
        for at, id, kind in self.read.timeline_entries(_KINDS, period.previous_start, until, older):
            if id not in self.rows:
                continue
            if kind == "acknowledged":
                self.acknowledged.setdefault(id, at)
            elif kind == "manually resolved":
                self._by_hand[id] = at
            else:
                self._by_hand.pop(id, None)
        in_force = self.read.closed_by_hand([id for id in self._by_hand if self.rows[id].resolved_at is None])
        # A manual resolve lapses if the fault outlasts it.
        self._by_hand = {
            id: at
            for id, at in self._by_hand.items()
            if (ended := self.rows[id].resolved_at) is not None or id in in_force
            if (ended or now) <= at + MUTED_AFTER_RESOLVE
        }


def _durations(seconds: Iterable[float]) -> Durations:
    """Returns the count, median and p90. p90 is by nearest rank, so it is a time that really occurred."""
    ordered = sorted(max(0.0, length) for length in seconds)
    if not ordered:
        return Durations(0, None, None)
    return Durations(len(ordered), statistics.median(ordered), ordered[-(-9 * len(ordered) // 10) - 1])
