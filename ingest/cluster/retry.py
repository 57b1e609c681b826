"""Decides how long to wait after a failure, and when failures amount to lost sight."""

import random
import time

from ingest.cluster.errors import RequestError
from ingest.cluster.options import Tuning


class Retry:
    """One run of consecutive failures."""

    def __init__(self, tuning: Tuning) -> None:
        self._tuning = tuning
        self._since = 0.0
        self._denied = False
        # A server that is starting denies access until it has read its roles. So a denial is believed only as the very
        # first answer, or once it has lasted.
        self._believes_denial = True
        self.failures = 0

    def succeeded(self) -> None:
        self.failures, self._believes_denial = 0, False

    def failed(self, error: RequestError) -> tuple[float, bool]:
        """The time to wait, and whether to give sight up first."""
        tuning, now = self._tuning, time.monotonic()
        if error.denied and not self._denied:
            self.failures = 0
        if not self.failures:
            self._since = now
        ceiling = min(tuning.first_retry * 2 ** min(self.failures, 30), tuning.last_retry)
        self.failures += 1
        refused = error.denied and self._believes_denial
        if refused and error.status == 403:
            ceiling = tuning.forbidden_retry
        # Jitter keeps dozens of watches from returning to a recovering server all at once.
        delay = error.retry_after + ceiling * random.uniform(0.5, 1)
        give_up = refused or error.hung or now + delay - self._since > tuning.patience
        self._denied, self._believes_denial = error.denied, error.denied and give_up
        return delay, give_up
