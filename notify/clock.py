"""Gives delivery its only access to time, so that a test can skip ahead by an hour."""

import threading
import time


class Clock:
    def now(self) -> float:
        """Returns the wall-clock time, for what is stored."""
        return time.time()

    def elapsed(self) -> float:
        """Returns a monotonic time, for rate limits and retries."""
        return time.monotonic()

    def wait(self, event: threading.Event, seconds: float | None) -> None:
        event.wait(seconds)
