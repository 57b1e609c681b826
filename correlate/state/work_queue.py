"""Spaces out the steps of an open incident that has very many findings.

A step weighs all of its subject's findings, and among hundreds of failing pods one changes in every tick. Stepping each
time would cost the square of their number. With a pause that grows with them, it costs the same each second.

Wake-up times, so that a tick looks only at what asked for it.
"""

from collections.abc import Container
from heapq import heapify, heappop, heappush

from correlate.finding import NEVER
from correlate.state.findings import FindingIndex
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


_CROWD = 50
_PAUSE_PER_FINDING = 0.02
_LONGEST_PAUSE = 5


class Crowds:
    def __init__(self, ledger: FindingIndex) -> None:
        self._ledger = ledger
        self._resting = Deadlines()
        self._put_off = Deadlines()

    def admit(self, subjects: dict[Ref, None], with_incidents: Container[Ref], now: float) -> None:
        """Takes out of `subjects` those that must wait, and puts back those that have waited."""
        self._resting.take(now)
        subjects.update(dict.fromkeys(self._put_off.take(now)))
        for subject in list(subjects):
            findings = len(self._ledger.by_subject.get(subject, ()))
            if findings < _CROWD or subject not in with_incidents:
                self._put_off.set(subject, NEVER)
            elif (until := self._resting.get(subject)) is None:
                self._resting.set(subject, now + min(findings * _PAUSE_PER_FINDING, _LONGEST_PAUSE))
            else:
                self._put_off.set(subject, until)
                del subjects[subject]

    def hold_back(self, subjects: dict[Ref, None]) -> None:
        """Takes out again those that have come back while they wait."""
        for subject in [each for each in subjects if self._put_off.get(each) is not None]:
            del subjects[subject]

    def earliest(self) -> float:
        return self._put_off.earliest()
