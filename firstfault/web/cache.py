"""Keeps the results of passes over a whole cluster, so that any number of readers costs little."""

import threading
import time
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

_Value = TypeVar("_Value")
_TIMES_ITS_COST, _LONGEST = 10, 60


class PassCache:
    """Keeps a result for ten times as long as it took to make, up to a minute. So a small cluster's is always new."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._kept: dict[Hashable, tuple[float, Any]] = {}
        self._lock = threading.Lock()
        """Lets one pass run at a time, and gives its result to those who waited."""

    def get(self, key: Hashable, make: Callable[[], _Value]) -> _Value:
        with self._lock:
            start = self._clock()
            self._kept = {other: kept for other, kept in self._kept.items() if kept[0] > start}
            if key not in self._kept:
                made, end = make(), self._clock()
                self._kept[key] = end + min(_TIMES_ITS_COST * (end - start), _LONGEST), made
            value: _Value = self._kept[key][1]
            return value
