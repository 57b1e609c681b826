"""Keeps calls within a service's rate limits, across the threads that deliver to its targets."""

import math
import threading

from notify.clock import Clock
from notify.sink import Lane, Sink


class Pace:
    """For one service."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._free_at: dict[tuple[Lane, str], float] = {}

    def free_at(self, sink: Sink, lane: Lane) -> float:
        return max(self._free_at.get(key, -math.inf) for key in ((lane, sink.describe()), (lane, "")))

    def claim(self, sink: Sink, lane: Lane) -> bool:
        """Whether a call may go now. If so, the next has to wait."""
        with self._lock:
            if self.free_at(sink, lane) > self._clock.elapsed():
                return False
            self._close((lane, ""), sink.shared_intervals.get(lane, 0.0))
            return True

    def rest(self, sink: Sink, lane: Lane, asked: float = 0.0) -> None:
        """After a call, since the service counts from its arrival. `asked` is the pause that the service asked for."""
        is_shared = lane in sink.shared_intervals and lane not in sink.intervals
        with self._lock:
            self._free_at = {key: at for key, at in self._free_at.items() if at > self._clock.elapsed()}
            self._close((lane, "" if is_shared else sink.describe()), max(asked, sink.intervals.get(lane, 0.0)))

    def _close(self, key: tuple[Lane, str], seconds: float) -> None:
        if seconds:
            self._free_at[key] = max(self._free_at.get(key, -math.inf), self._clock.elapsed() + seconds)
