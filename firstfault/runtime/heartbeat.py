"""Calls a URL every minute for as long as all is well, so that a service elsewhere notices when it is not."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable
from typing import Self

from firstfault.runtime.cluster_watch import STARTING
from notify import network
from notify.alerts.transport import Transport
from notify.errors import NotifyError
from notify.log_throttle import ThrottledLog
from notify.sinks import secret

log = logging.getLogger(__name__)

VARIABLE = "FIRSTFAULT_HEARTBEAT_URL"
_EVERY = 60
_RETRY = 10


class Heartbeat:
    def __init__(self, url: str, ca_file: str | None) -> None:
        self._url = network.checked_url(url, VARIABLE, "https://heartbeats.example/ping/TOKEN")
        self._transport = Transport("The heartbeat URL", ca_file=ca_file, address=VARIABLE, credentials=VARIABLE)
        self._throttled_log = ThrottledLog(log)

    @classmethod
    def from_environment(cls, ca_file: str | None) -> Self | None:
        url = secret(os.environ, VARIABLE)
        return cls(url, ca_file) if url else None

    async def run(self, problems: Callable[[], Awaitable[list[str]]]) -> None:
        while await problems() == [STARTING]:
            await asyncio.sleep(0.5)
        while True:
            await asyncio.sleep(_EVERY if await self.beat(await problems()) else _RETRY)

    async def beat(self, problems: list[str]) -> bool:
        if problems:
            self._throttled_log.log(logging.WARNING, f"No heartbeat is sent. {' '.join(problems)}")
            return False
        try:
            self._transport.require_success(await asyncio.to_thread(self._transport.request, self._url))
        except NotifyError as error:
            self._throttled_log.log(logging.WARNING, str(error))
            return False
        return True
