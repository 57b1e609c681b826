"""The courier's only contact with time, so that a test can wait out an hour at once."""

import threading
import time


class Clock:
    def now(self) -> float:
        """For the record."""
        return time.time()

    def elapsed(self) -> float:
        """For pacing. It is never set back."""
        return time.monotonic()

    def wait(self, event: threading.Event, seconds: float | None) -> None:
        event.wait(seconds)
