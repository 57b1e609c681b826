"""Logs a server's outage when it begins, once a minute, and when it ends."""

import logging
import time

from firstfault.errors import ServiceError

log = logging.getLogger(__name__)


class Outage:
    def __init__(self, server: str) -> None:
        self._server = server
        self._since = self._logged = 0.0
        self.problem: str | None = None

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._since if self.problem else 0.0

    def failed(self, error: ServiceError) -> None:
        now = time.monotonic()
        if self.problem is None:
            self._since = now
        if self.problem is None or now >= self._logged + 60:
            self._logged = now
            log.error("%s Trying again.", error)
        self.problem = str(error)

    def ended(self) -> None:
        if self.problem is not None:
            log.info("%s answers again.", self._server)
        self.problem = None
