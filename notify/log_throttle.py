"""Repeats a complaint every few minutes rather than at every attempt."""

import logging
import threading

from notify.clock import Clock

_REPEAT_AFTER = 300.0


class ThrottledLog:
    def __init__(self, log: logging.Logger, clock: Clock | None = None) -> None:
        self._log = log
        self._clock = clock or Clock()
        self._lock = threading.Lock()
        self._made: dict[str, float] = {}

    def make(self, level: int, complaint: str, *, traceback: bool = False) -> None:
        now = self._clock.elapsed()
        with self._lock:
            self._made = {text: at for text, at in self._made.items() if now - at < _REPEAT_AFTER}
            if complaint in self._made:
                return
            self._made[complaint] = now
        self._log.log(level, "%s", complaint, exc_info=traceback)
