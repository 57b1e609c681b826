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
        self.failures = 0

    def succeeded(self) -> None:
        self.failures = 0

    def failed(self, error: RequestError) -> tuple[float, bool]:
        """The time to wait, and whether to give sight up first."""
        tuning, now = self._tuning, time.monotonic()
        if not self.failures:
            self._since = now
        ceiling = min(tuning.first_retry * 2 ** min(self.failures, 30), tuning.last_retry)
        self.failures += 1
        if error.status == 403:
            ceiling = tuning.forbidden_retry
        # Jitter keeps dozens of watches from returning to a recovering server all at once.
        delay = error.retry_after + ceiling * random.uniform(0.5, 1)
        return delay, error.denied or error.hung or now + delay - self._since > tuning.patience
