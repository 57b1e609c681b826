"""Keeps calls within a service's rate limits, across the threads that deliver to its targets."""

import math
import threading

from notify.clock import Clock
from notify.sink import CallKind, Sink

Gate = tuple[CallKind, str]
"""A lane of one target, or with no name, of all."""


class RateLimiter:
    """For one service."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._free_at: dict[Gate, float] = {}

    def free_at(self, sink: Sink, lane: CallKind) -> float:
        return max(self._free_at.get(gate, -math.inf) for gate in ((lane, sink.describe()), (lane, "")))

    def claim(self, sink: Sink, lane: CallKind) -> bool:
        """Whether a call may go now. If so, the next has to wait."""
        gates = {
            (lane, sink.describe()): sink.intervals.get(lane, 0.0),
            (lane, ""): sink.shared_intervals.get(lane, 0.0),
        }
        with self._lock:
            if self.free_at(sink, lane) > self._clock.elapsed():
                return False
            closed = self._close_elsewhere(gates, if_open=True)
            self._close(closed or gates)
            return not closed

    def rest(self, sink: Sink, lane: CallKind, asked: float = 0.0) -> None:
        """After a call, since the service counts from its arrival. `asked` is the pause that the service asked for."""
        is_shared = lane in sink.shared_intervals and lane not in sink.intervals
        gates = {(lane, "" if is_shared else sink.describe()): max(asked, sink.intervals.get(lane, 0.0))}
        with self._lock:
            self._free_at = {gate: at for gate, at in self._free_at.items() if at > self._clock.elapsed()}
            self._close(gates)
            self._close_elsewhere(gates, if_open=False)

    def _close(self, gates: dict[Gate, float]) -> None:
        for gate, seconds in gates.items():
            if seconds:
                self._free_at[gate] = max(self._free_at.get(gate, -math.inf), self._clock.elapsed() + seconds)

    def _close_elsewhere(self, gates: dict[Gate, float], *, if_open: bool) -> dict[Gate, float]:
        """For a pace that processes share. Returns the seconds left on those that another has closed."""
        return {}
