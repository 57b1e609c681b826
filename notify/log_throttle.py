"""Logs a recurring problem every few minutes rather than at every attempt."""

import logging
import threading

from notify.clock import Clock


class ThrottledLog:
    def __init__(self, log: logging.Logger, clock: Clock | None = None, *, every: float = 300) -> None:
        self._logger, self._clock, self._every = log, clock or Clock(), every
        self._lock = threading.Lock()
        self._logged_at: dict[str, float] = {}

    def log(self, level: int, text: str, *, traceback: bool | Exception = False, key: str | None = None) -> None:
        """Logs the text, unless the same text, or one with the same `key`, was logged within `every` seconds."""
        now, key = self._clock.elapsed(), key or text
        with self._lock:
            self._logged_at = {known: at for known, at in self._logged_at.items() if now - at < self._every}
            if key in self._logged_at:
                return
            self._logged_at[key] = now
        self._logger.log(level, "%s", text, exc_info=traceback)


class Outage:
    """Tracks whether a server is failing. Logs the outage when it begins, once a minute, and when it ends."""

    def __init__(self, log: logging.Logger, server: str) -> None:
        self._logger, self._server, self._clock = log, server, Clock()
        self._throttled = ThrottledLog(log, every=60)
        self._since = 0.0
        self.problem: str | None = None

    @property
    def seconds(self) -> float:
        return self._clock.elapsed() - self._since if self.problem else 0.0

    def failed(self, error: Exception) -> None:
        if self.problem is None:
            self._since = self._clock.elapsed()
        self.problem = str(error)
        self._throttled.log(logging.ERROR, f"{error} Trying again.", key=f"the outage since {self._since}")

    def ended(self) -> None:
        if self.problem is not None:
            self._logger.info("%s answers again.", self._server)
        self.problem = None
