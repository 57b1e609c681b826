"""A clock for delivery, on which hours cost no time."""

from notify.clock import Clock
from tests.support.incidents import T0


class VirtualClock(Clock):
    """Waiting moves it on at once."""

    def __init__(self, time=T0):
        self.time = time

    def now(self):
        return self.time

    elapsed = now

    def wait(self, event, seconds):
        if seconds is None:
            event.wait()
        else:
            self.time += seconds
