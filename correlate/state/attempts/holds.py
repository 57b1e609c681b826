"""Remembers which pods hold GPUs while their work is broken or idle, and collects those times for storage."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from correlate.attempt import Hold
from correlate.state.index import discard
from ingest.signals import Ref

_MOST_ENDS = 20_000
"""A pod whose name is reused while nobody watches is never seen to go."""


class Holds:
    def __init__(self, stored: Iterable[Hold] | None, watched_until: float) -> None:
        """Ends the stored holds where the last process stopped. With None there is no storage."""
        self._open: dict[Ref, dict[str, Hold]] = {}
        """By workload, then pod."""
        self._workloads: dict[str, Ref] = {}
        self._ends: OrderedDict[str, float] = OrderedDict()
        """The end of each live pod's last hold. The next cannot start earlier."""
        self._changed: dict[str, Hold] | None = None if stored is None else {}
        for hold in stored or ():
            self._collect(replace(hold, end=max(hold.start, watched_until)))

    def __iter__(self) -> Iterator[Ref]:
        """Yields the workloads that have holds."""
        return iter(sorted(self._open))

    def has(self, workload: Ref) -> bool:
        return workload in self._open

    def set(self, workload: Ref, wanted: Iterable[Hold], now: float) -> None:
        """Makes these the workload's holds. One that goes on for the same incident keeps its start."""
        new = {hold.pod: hold for hold in wanted}
        for pod, old in list(self._open.get(workload, {}).items()):
            if (hold := new.get(pod)) and (hold.incident, hold.is_idle) == (old.incident, old.is_idle):
                del new[pod]
            else:
                self._end(pod, now)
        for pod, hold in new.items():
            self._end(pod, now)  # It may have had another owner.
            hold = replace(hold, start=min(now, max(hold.start, self._ends.get(pod, 0.0))))
            self._open.setdefault(workload, {})[pod], self._workloads[pod] = hold, workload
            self._collect(hold)

    def release(self, pod: str, at: float) -> None:
        """Notes that a pod has finished or is gone."""
        self._end(pod, at)
        self._ends.pop(pod, None)

    def take_changed(self) -> list[Hold]:
        if not self._changed:
            return []
        changed, self._changed = self._changed, {}
        return list(changed.values())

    def _end(self, pod: str, at: float) -> None:
        if (workload := self._workloads.pop(pod, None)) is not None:
            hold = self._open[workload][pod]
            discard(self._open, workload, pod)
            self._ends[pod] = max(hold.start, at)
            self._collect(replace(hold, end=self._ends[pod]))
            if len(self._ends) > _MOST_ENDS:
                self._ends.popitem(last=False)

    def _collect(self, hold: Hold) -> None:
        if self._changed is not None:
            self._changed[hold.key] = hold
