"""Places a workload's attempts on one axis of time."""

from collections.abc import Sequence
from typing import NamedTuple

from correlate.attempt import Attempt
from firstfault.oncall.attempts import Line, lines

_MOST_ENDED, _MOST_RUNNING = 30, 10
_NARROWEST = 0.8


class Bar(NamedTuple):
    line: Line
    is_running: bool
    left: float
    width: float
    """Both in percent."""


class Timeline(NamedTuple):
    start: float
    end: float
    bars: list[Bar]
    """The running ones, and then the newest first."""
    left_out: int


def timeline(ended: Sequence[Attempt], running: Sequence[Attempt]) -> Timeline | None:
    """Returns the latest attempts. Ranks that run or end together share a bar."""
    now, past = lines([attempt for attempt in running if attempt.start is not None]), lines(ended)
    shown = [(line, True) for line in now[:_MOST_RUNNING]] + [(line, False) for line in past[:_MOST_ENDED]]
    if not shown:
        return None
    start, end = min(_start(line.attempt) for line, _ in shown), max(line.attempt.end for line, _ in shown)
    scale, bars = 100 / max(end - start, 1), []
    for line, is_running in shown:
        began = _start(line.attempt)
        width = max((line.attempt.end - began) * scale, _NARROWEST)
        bars.append(Bar(line, is_running, round(min((began - start) * scale, 100 - width), 2), round(width, 2)))
    return Timeline(start, end, bars, sum(1 + line.more for line in (*now[_MOST_RUNNING:], *past[_MOST_ENDED:])))


def _start(attempt: Attempt) -> float:
    return attempt.end if attempt.start is None else min(attempt.start, attempt.end)
