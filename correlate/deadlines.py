"""Wake-up times, so that a tick looks only at what asked for it."""

from heapq import heapify, heappop, heappush

from correlate.finding import NEVER
from ingest.signals import Ref


class Deadlines:
    """At most one time per object. A replaced time stays in the heap, and is skipped when it surfaces."""

    def __init__(self) -> None:
        self._times: dict[Ref, float] = {}
        self._heap: list[tuple[float, Ref]] = []

    def set(self, ref: Ref, at: float) -> None:
        if at == NEVER:
            self._times.pop(ref, None)
        elif self._times.get(ref) != at:
            self._times[ref] = at
            heappush(self._heap, (at, ref))
            if len(self._heap) > 2 * len(self._times) + 1000:
                self._heap = [(time, each) for each, time in self._times.items()]
                heapify(self._heap)

    def get(self, ref: Ref) -> float | None:
        return self._times.get(ref)

    def earliest(self) -> float:
        while self._heap and self._times.get(self._heap[0][1]) != self._heap[0][0]:
            heappop(self._heap)
        return self._heap[0][0] if self._heap else NEVER

    def take(self, now: float) -> list[Ref]:
        due = []
        while self.earliest() <= now:
            ref = heappop(self._heap)[1]
            del self._times[ref]
            due.append(ref)
        return due
