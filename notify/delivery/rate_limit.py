"""Keeps calls within a service's rate limits, across the threads that deliver to its targets."""

import math
import threading

from notify.clock import Clock
from notify.sink import CallKind, Sink

Gate = tuple[CallKind, str]
"""One rate limit: a kind of call and a target's name, which is empty for the limit that all targets share."""


class RateLimiter:
    """Spaces out the calls to one service."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._free_at: dict[Gate, float] = {}

    def free_at(self, sink: Sink, kind: CallKind) -> float:
        return max(self._free_at.get(gate, -math.inf) for gate in ((kind, sink.describe()), (kind, "")))

    def claim(self, sink: Sink, kind: CallKind) -> bool:
        """Returns whether a call may go now, and if so starts the interval before the next one."""
        gates = {
            (kind, sink.describe()): sink.intervals.get(kind, 0.0),
            (kind, ""): sink.shared_intervals.get(kind, 0.0),
        }
        with self._lock:
            if self.free_at(sink, kind) > self._clock.elapsed():
                return False
            closed = self._close_elsewhere(gates, if_open=True)
            self._close(closed or gates)
            return not closed

    def record_call(self, sink: Sink, kind: CallKind, retry_after: float = 0.0) -> None:
        """Restarts the interval after a call, as the service counts from its arrival, and honours `retry_after`."""
        is_shared = kind in sink.shared_intervals and kind not in sink.intervals
        gates = {(kind, "" if is_shared else sink.describe()): max(retry_after, sink.intervals.get(kind, 0.0))}
        with self._lock:
            self._free_at = {gate: at for gate, at in self._free_at.items() if at > self._clock.elapsed()}
            self._close(gates)
            self._close_elsewhere(gates, if_open=False)

    def _close(self, gates: dict[Gate, float]) -> None:
        for gate, seconds in gates.items():
            if seconds:
                self._free_at[gate] = max(self._free_at.get(gate, -math.inf), self._clock.elapsed() + seconds)

    def _close_elsewhere(self, gates: dict[Gate, float], *, if_open: bool) -> dict[Gate, float]:
        """Lets a subclass share the limits between processes. Returns the seconds left on gates that others closed."""
        return {}
