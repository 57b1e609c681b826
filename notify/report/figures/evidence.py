"""Finds the incidents behind a figure among the very rows from which the report was worked out.

A search of the history cannot do that. For one, it no longer lists what was absorbed after the report's period.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

from notify.report.cost import Cost
from notify.report.figures import REST, Figure, of_day, placed
from notify.report.forms import tables
from notify.report.history import Counted, History
from notify.report.model import Report
from notify.report.subjects import by_node, by_workload, subject
from storage.attempts.cost import Loss
from storage.history.report_queries import Row

_UNNAMED = {"cause": "unknown", "namespace": "cluster-wide", "family": "other"}
_SORTS = {
    "gpu_hours": "GPU-hours lost",
    "failed_gpu_hours": "GPU-hours of failed attempts",
    "held_gpu_hours": "GPU-hours held by broken or hung work",
    "idle_gpu_hours": "GPU-hours held and idle",
}


class Behind(NamedTuple):
    title: str
    amounts: Mapping[str, float | None]
    """By each incident's id, what it adds to the figure. The largest come first, or else the newest."""
    unit: Literal["gpu_hours", "seconds_to_acknowledge", "seconds_to_resolve"] | None = None
    without_incident: float = 0.0
    """The GPU-hours of failures that had led to no incident."""


@dataclass(frozen=True)
class Evidence:
    report: Report
    history: History
    periods: Sequence[tuple[Counted, Cost]]
    """The report's own, and the one before if that was watched."""
    nodes: Mapping[str, Sequence[str]]
    """Of each incident that was opened in the report's period."""
    saved: Mapping[str, Sequence[str]]
    """By each fix's example, the incidents that the fix would have saved."""

    def behind(self, figure: Figure) -> Behind:
        """Lists a figure's incidents. Raises `ValueError` with a message for the user."""
        if figure.previous and len(self.periods) < 2:
            raise ValueError("The period before was not watched, so it has no figures.")
        counted, cost = self.periods[figure.previous]
        lists = self._counts(counted, figure) | self._hours(counted, cost, figure)
        if figure.name not in lists:
            raise ValueError(f"figure {figure.name[:40]!r} is not one of {', '.join(lists)}.")
        return lists[figure.name]()

    def _counts(self, counted: Counted, figure: Figure) -> dict[str, Callable[[], Behind]]:
        opened, value = counted.opened, figure.value

        def those(title: str, keep: Callable[[Row], bool], rows: Iterable[Row] = opened) -> Callable[[], Behind]:
            return lambda: _newest_first(title, filter(keep, rows))

        def all_of(title: str, rows: Iterable[Row]) -> Callable[[], Behind]:
            return lambda: _newest_first(title, rows)

        def share(field: str) -> Callable[[], Behind]:
            names, words = self._names(field, value)
            return those(f"Incidents of {words}", lambda row: getattr(row, field) in names)

        saved = set(self.saved.get(value, ()))
        return {
            "incidents": all_of("All incidents", opened),
            "critical": those("Critical incidents", lambda row: row.severity == "critical"),
            "platform": those("Platform faults", lambda row: row.fixer == "platform"),
            "owner": those("Owner faults", lambda row: row.fixer != "platform"),
            "absorbed": all_of("Absorbed by a larger fault", counted.absorbed),
            "night_pages": all_of("Paged at night", counted.paged),
            "closed_unfixed": all_of("Deleted, stopped or expired", counted.unfixed),
            "still_open": all_of("Open at the end", counted.still_open),
            "acknowledge": lambda: Behind("Acknowledged", _ranked(counted.acknowledged), "seconds_to_acknowledge"),
            "resolve": lambda: Behind("Fixed", _ranked(counted.fixed), "seconds_to_resolve"),
            **{field: share(field) for field in _UNNAMED},
            "day": lambda: self._day(opened, figure),
            "offender": lambda: _newest_first(f"Incidents of {value}", _of_workload(opened, value)),
            "node": lambda: _newest_first(f"Incidents on {value}", self._on_node(opened, value)),
            "node_platform": lambda: _newest_first(
                f"Platform faults on {value}", (row for row in self._on_node(opened, value) if row.fixer == "platform")
            ),
            "fix": those("Incidents that the fix would have saved", lambda row: row.id in saved),
        }

    def _hours(self, counted: Counted, cost: Cost, figure: Figure) -> dict[str, Callable[[], Behind]]:
        value = figure.value

        def losses(title: str, keep: Callable[[Loss, str], bool]) -> Behind:
            """Sums up the losses that `keep` accepts, given each one's leading cause, by their topmost incident."""
            hours: dict[str, float] = defaultdict(float)
            for loss, amount in cost.losses:
                chain = self.history.chain(loss.incident, counted.span[1])
                if keep(loss, chain[-1].cause if chain else loss.cause):
                    hours[chain[-1].id if chain else loss.incident or ""] += amount
            unexplained = hours.pop("", 0.0)
            return Behind(title, _ranked(hours), "gpu_hours", unexplained)

        def of_sort(name: str) -> Callable[[], Behind]:
            return lambda: losses(_SORTS[name], lambda loss, _: name in ("gpu_hours", f"{loss.sort}_gpu_hours"))

        def share(field: str) -> Callable[[], Behind]:
            names, words = self._names(field, value)
            return lambda: losses(
                f"GPU-hours lost by {words}",
                lambda loss, cause: (cause if field == "cause" else getattr(loss, field)) in names,
            )

        def of_incidents(title: str, ids: Iterable[str]) -> Behind:
            hours = {id: cost.by_incident[id] for id in ids if id in cost.by_incident}
            return Behind(title, _ranked(hours), "gpu_hours")

        return {
            **{name: of_sort(name) for name in _SORTS},
            **{f"{field}_gpu_hours": share(field) for field in _UNNAMED},
            "offender_gpu_hours": lambda: of_incidents(
                f"GPU-hours lost by {value}", (row.id for row in _of_workload(counted.opened, value))
            ),
            "node_gpu_hours": lambda: losses(
                f"GPU-hours lost on {value}",
                lambda loss, _: loss.sort != "idle" and placed(loss.node, loss.cluster) == value,
            ),
            "fix_gpu_hours": lambda: of_incidents("GPU-hours that the fix would have saved", self.saved.get(value, ())),
        }

    def _names(self, field: str, value: str) -> tuple[set[str], str]:
        """Returns the causes, namespaces or families that a row stands for, and words for them."""
        if value != REST:
            return {value}, f"the {field} {value}" if value else f"no {field} ({_UNNAMED[field]})"
        plural = {"family": "families"}.get(field, f"{field}s")
        return {share.name for share in tables.shown(getattr(self.report, plural))[1]}, f"the other {plural}"

    def _day(self, opened: Sequence[Row], figure: Figure) -> Behind:
        report, period = self.report, self.report.period
        cuts = [*period.cuts(previous=figure.previous), period.previous_end if figure.previous else period.end]
        for day, (start, end) in zip(report.days, pairwise(cuts), strict=False):
            if of_day(report, day).value == figure.value:
                lead = "in the week from" if end - start > 2 * 86400 else "on"
                title = f"Opened {lead} {period.local(start):%a} {period.local(start).day} {period.local(start):%b}"
                return _newest_first(title, (row for row in opened if start <= row.opened_at < end))
        raise ValueError(f"The report has no day {figure.value[:40]!r}.")

    def _on_node(self, opened: Sequence[Row], value: str) -> list[Row]:
        groups = by_node(opened, self.nodes)
        return next((rows for (cluster, name), rows in groups.items() if placed(name, cluster) == value), [])


def _of_workload(opened: Sequence[Row], value: str) -> list[Row]:
    return next((rows for key, rows in by_workload(opened).items() if placed(subject(rows), key[0]) == value), [])


def _newest_first(title: str, rows: Iterable[Row]) -> Behind:
    return Behind(title, dict.fromkeys(row.id for row in sorted(rows, key=lambda row: (-row.opened_at, row.id))))


def _ranked(amounts: Mapping[str, float]) -> dict[str, float]:
    return dict(sorted(amounts.items(), key=lambda pair: (-pair[1], pair[0])))
