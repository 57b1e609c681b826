"""Keeps a Socket Mode connection open for as long as it runs, through every kind of failure.

slack-sdk's own clients are not used: their logs quote the connection's secret URL.
"""

import asyncio
import contextlib
import json
import logging
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit
from urllib.request import proxy_bypass

import aiohttp

from notify import network
from notify.errors import NotifyError, RateLimited, Unavailable
from notify.log_throttle import ThrottledLog
from notify.slack.api import SlackApi

log = logging.getLogger(__name__)

Receiver = Callable[[dict[str, Any]], None]
"""Takes an envelope's payload. It must return at once."""

_LONGEST_RETRY = 30.0
_OVERLAP = 15.0
"""Seconds for which a connection that Slack is about to close is still read."""


class SocketMode:
    def __init__(self, api: SlackApi, receive: Receiver, *, ping: float = 10.0, first_retry: float = 1.0) -> None:
        self._api = api
        self._receive = receive
        self._ping = ping
        self._first_retry = first_retry
        self._complaints = ThrottledLog(log)
        self._greeted = 0
        self._was_down = True

    @property
    def is_connected(self) -> bool:
        return self._greeted > 0

    async def run(self) -> None:
        delay = 0.0
        timeout = aiohttp.ClientTimeout(total=network.TIMEOUT)
        async with aiohttp.ClientSession(timeout=timeout) as session, asyncio.TaskGroup() as readers:
            while True:
                began, asked = time.monotonic(), 0.0
                try:
                    socket, wanted = await self._connect(session), asyncio.Event()
                    readers.create_task(self._read(socket, wanted))
                    await wanted.wait()
                except NotifyError as error:
                    asked = error.retry_after if isinstance(error, RateLimited) else 0.0
                    level = logging.WARNING if isinstance(error, Unavailable | RateLimited) else logging.ERROR
                    self._complaints.make(level, f"Buttons and commands do not work for now. {error}")
                    self._was_down = True
                # A connection that closes as soon as it opens must not be made again and again at full speed.
                is_brief = time.monotonic() - began < _LONGEST_RETRY
                delay = min(_LONGEST_RETRY, max(self._first_retry, 2 * delay)) if is_brief else 0.0
                await asyncio.sleep(max(delay, asked))

    async def _connect(self, session: aiohttp.ClientSession) -> aiohttp.ClientWebSocketResponse[bool]:
        url = await asyncio.to_thread(self._api.socket_url)
        try:
            proxy = None if proxy_bypass(urlsplit(url).netloc) else self._api.proxy
            proxy = proxy and (proxy if "://" in proxy else f"http://{proxy}")
            trusted = network.tls_context(self._api.ca_file)
            return await session.ws_connect(url, heartbeat=self._ping, ssl=trusted, proxy=proxy)
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise network.unreachable("Slack", getattr(error, "certificate_error", error)) from None

    async def _read(self, socket: aiohttp.ClientWebSocketResponse[bool], wanted: asyncio.Event) -> None:
        """Sets `wanted` when another connection is."""
        greeted = 0
        try:
            with contextlib.suppress(aiohttp.ClientError, OSError):
                async with socket, asyncio.timeout(network.TIMEOUT) as deadline:
                    async for frame in socket:
                        envelope = _envelope(frame.data) if frame.type is aiohttp.WSMsgType.TEXT else {}
                        if envelope.get("type") == "hello" and not greeted:
                            deadline.reschedule(None)
                            greeted = 1
                            self._greet()
                        elif envelope.get("type") == "disconnect":
                            deadline.reschedule(asyncio.get_running_loop().time() + _OVERLAP)
                            wanted.set()
                        elif "envelope_id" in envelope:
                            if isinstance(payload := envelope.get("payload"), dict):
                                self._receive(payload)
                            await socket.send_json({"envelope_id": envelope["envelope_id"]})
        finally:
            self._greeted -= greeted
            wanted.set()

    def _greet(self) -> None:
        self._greeted += 1
        if self._was_down:
            log.info("Connected to Slack for buttons and commands.")
        self._was_down = False


def _envelope(text: str | bytes) -> dict[str, Any]:
    with contextlib.suppress(ValueError):
        if isinstance(found := json.loads(text), dict):
            return found
    return {}
