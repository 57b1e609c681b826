"""Spaces out the steps of an open incident that has very many findings.

A step weighs all of its subject's findings, and among hundreds of failing pods one changes in every tick. Stepping each
time would cost the square of their number. With a pause that grows with them, it costs the same each second.
"""

from collections.abc import Container

from correlate.deadlines import Deadlines
from correlate.finding import NEVER
from correlate.memory.ledger import Ledger
from ingest.signals import Ref

_CROWD = 50
_PAUSE_PER_FINDING = 0.02
_LONGEST_PAUSE = 5


class Crowds:
    def __init__(self, ledger: Ledger) -> None:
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
