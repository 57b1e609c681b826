"""`watch` sends no tick before the correlator's next deadline, so such a tick must change nothing."""

import pytest

from correlate.correlator import Correlator
from ingest.cluster.options import Tuning
from ingest.signals import Tick
from tests.support.cases import Case


def needless_ticks(signals):
    """Ticks every second while nothing happens, and returns what each tick did that `watch` would leave out."""
    correlator, results, now = Correlator("prod"), [], 0
    for signal in signals:
        while correlator.has_started and now + 1 < signal.at:
            rest_until = min(correlator.next_deadline(), signal.at, now + Tuning().rest)
            while (now := now + 1) < rest_until:
                results.append((correlator.feed([Tick(now)]), bool(correlator.take_history())))
            correlator.feed([Tick(now := min(now, signal.at))])
            correlator.take_history()
        correlator.feed([signal])
        correlator.take_history()
        now = signal.at
    return results


@pytest.mark.parametrize("name", ["bad-rollout", "cronjob-failing", "gpu-never-repaired"])
def test_a_tick_before_the_next_deadline_changes_nothing(name):
    results = needless_ticks(Case(name).signals())
    assert results
    assert [result for result in results if result != ([], False)] == []
