"""Splits the GPU time that a report's reader has lost. `storage.attempts.cost` defines that time."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import islice, takewhile

from notify.report.coverage import Span
from notify.report.history import History
from notify.report.model import Reconciliation, Team
from storage.attempts.cost import Loss
from storage.history.report_queries import Row


class Cost:
    """Holds a period's GPU-hours. Each breakdown but `by_incident` adds up to `total`."""

    def __init__(self, history: History, span: Span) -> None:
        self._history, self._span = history, span
        self.losses = [(loss, hours) for loss in history.losses if (hours := loss.hours(*span))]
        self.by_sort: dict[str, float] = defaultdict(float)
        for loss, hours in self.losses:
            self.by_sort[loss.sort] += hours
        self.total = sum(self.by_sort.values())

    @cached_property
    def by(self) -> dict[str, dict[str, float]]:
        """The hours by cause, by namespace and by family."""
        causes, namespaces, families = (defaultdict[str, float](float) for _ in range(3))
        for loss, hours in self.losses:
            chain = self._chains[loss.incident]
            causes[chain[-1].cause if chain else loss.cause] += hours
            namespaces[loss.namespace] += hours
            families[loss.family] += hours
        return {"cause": causes, "namespace": namespaces, "family": families}

    @cached_property
    def by_incident(self) -> dict[str, float]:
        """The hours by the topmost incident in the report's scope."""
        rows, found = self._history.rows, defaultdict[str, float](float)
        shown = {id: row.id for id, chain in self._chains.items() for row in chain if row.id in rows}
        for loss, hours in self.losses:
            if loss.incident in shown:
                found[shown[loss.incident]] += hours
        return found

    @cached_property
    def _chains(self) -> dict[str | None, list[Row]]:
        return {id: self._history.chain(id, self._span[1]) for id in {loss.incident for loss, _ in self.losses}}

    def without(self, left_out: Mapping[str, Sequence[Span]]) -> float:
        """Returns the total without those times of each cluster, which are in order and do not overlap."""
        ends = {cluster: [end for _, end in spans] for cluster, spans in left_out.items()}
        total = self.total
        for loss, _ in self.losses if any(ends.values()) else ():
            if spans := left_out.get(loss.cluster):
                later = islice(spans, bisect_left(ends[loss.cluster], loss.start), None)
                total -= _within(loss, later)
        return max(0.0, total)

    def reconciliation(self, opened: Iterable[Row]) -> Reconciliation:
        """Explains the total by what the history shows for the incidents that were opened in the period."""
        listed = self._history.read.gpu_hours([row.id for row in opened if row.parent is None])
        of_listed = of_none = 0.0
        for loss, hours in self.losses:
            if loss.incident is None:
                of_none += hours
            elif loss.incident in listed or any(row.id in listed for row in self._history.chain(loss.incident)):
                of_listed += hours
        whole = sum(listed.values())
        parts = whole, whole - of_listed, self.total - of_listed - of_none, of_none
        return Reconciliation(*(max(0.0, round(hours, 3)) for hours in parts))


def teams(history: History, clusters: Collection[str], span: Span) -> list[Team]:
    """Returns each namespace whose jobs' pods ended with GPUs, those with the most that did not succeed first."""
    ended: dict[str, dict[str, float]] = defaultdict(lambda: dict.fromkeys(("succeeded", "failed", "stopped"), 0.0))
    for cluster, namespace, result, hours in history.read.results(clusters, *span):
        if hours and history.has(cluster, namespace):
            ended[namespace][result] += hours
    found = []
    for name, of in ended.items():
        total, (succeeded, failed, stopped) = sum(of.values()), (round(hours, 3) for hours in of.values())
        found.append(Team(name, round(total, 3), succeeded, failed, stopped, round(of["succeeded"] / total, 3)))
    return sorted(found, key=lambda team: (team.succeeded_gpu_hours - team.gpu_hours, team.name))


def _within(loss: Loss, spans: Iterable[Span]) -> float:
    return sum(loss.hours(*span) for span in takewhile(lambda span: span[0] <= loss.end, spans))
