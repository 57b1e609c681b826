"""Receives clicks and commands through slack-sdk's Socket Mode client, and reports why it cannot connect."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit
from urllib.request import proxy_bypass

import aiohttp
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.web.async_client import AsyncWebClient
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, wait_exponential

from notify import network
from notify.errors import NotifyError, RateLimited, Unavailable
from notify.log_throttle import ThrottledLog
from notify.slack.api import SlackApi

log = logging.getLogger(__name__)

Receiver = Callable[[dict[str, Any]], None]
"""Takes an envelope's payload. It must return at once."""

_LONGEST_RETRY = 30.0


class SocketMode:
    def __init__(self, api: SlackApi, receive: Receiver, *, ping: float = 5.0, first_retry: float = 1.0) -> None:
        self._api, self._receive, self._ping, self._first_retry = api, receive, ping, first_retry
        self._greeted: aiohttp.ClientWebSocketResponse[bool] | None = None

    @property
    def is_connected(self) -> bool:
        return self._greeted is not None and not self._greeted.closed

    async def run(self) -> None:
        """Keeps a connection open, through every kind of failure, until the task is cancelled."""
        client = _Client(self._api, self._ping, self._first_retry)
        client.message_listeners.append(self._on_envelope)
        try:
            # The SDK's own session would wait five minutes for a handshake.
            await client.aiohttp_client_session.close()
            client.aiohttp_client_session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(network.TIMEOUT))
            await client.connect_to_new_endpoint()
            await asyncio.Event().wait()
        finally:
            await client.close()  # type: ignore[no-untyped-call]

    async def _on_envelope(self, client: Any, envelope: dict[str, Any], _text: str | None) -> None:
        if envelope.get("type") == "hello":
            self._greeted = client.current_session
            if client.was_down:
                log.info("Connected to Slack for buttons and commands.")
            client.was_down = False
        elif "envelope_id" in envelope:
            if isinstance(payload := envelope.get("payload"), dict):
                self._receive(payload)
            await client.send_socket_mode_response({"envelope_id": envelope["envelope_id"]})


class _Client(SocketModeClient):
    """Adds what slack-sdk's client lacks: NO_PROXY, back-off, a new URL after a failed handshake, and a safe log."""

    def __init__(self, api: SlackApi, ping: float, first_retry: float) -> None:
        silent = logging.Logger("slack_sdk", logging.ERROR)
        silent.addFilter(self._on_sdk_error)
        web_client = AsyncWebClient(ssl=network.tls_context(api.ca_file), logger=silent)
        super().__init__("", logger=silent, web_client=web_client, ping_interval=ping)
        self._api, self._first_retry = api, first_retry
        self._throttled_log = ThrottledLog(log)
        self.was_down = True

    async def connect_to_new_endpoint(self, force: bool = False) -> None:
        # Two attempts at once would leave a connection open that nobody reads.
        if not self.connect_operation_lock.locked():
            await super().connect_to_new_endpoint(force)

    async def issue_new_wss_url(self) -> str:
        if self.current_session is not None:
            # A connection that closes as soon as it opens must not be made again at full speed.
            await asyncio.sleep(self._first_retry)
        retrying = AsyncRetrying(retry=retry_if_exception_type(NotifyError), wait=self._report_and_delay)
        url: str = await retrying(asyncio.to_thread, self._api.socket_url)
        proxy = None if proxy_bypass(urlsplit(url).netloc) else self._api.proxy
        self.proxy = proxy and (proxy if "://" in proxy else f"http://{proxy}")
        return url

    def _report_and_delay(self, attempt: RetryCallState) -> float:
        error = attempt.outcome.exception() if attempt.outcome else None
        self._report(error)
        delay = wait_exponential(self._first_retry, _LONGEST_RETRY)(attempt)
        return max(delay, error.retry_after if isinstance(error, RateLimited) else 0.0)

    def _on_sdk_error(self, record: logging.LogRecord) -> bool:
        """Drops the SDK's log line, which quotes the secret URL, and reports a failed handshake in our own words."""
        if record.funcName == "connect" and record.exc_info and record.exc_info[1]:
            # A URL works only once, and the SDK would try the same one for ever.
            self.wss_uri = None
            self._report(network.unreachable("Slack", record.exc_info[1]))
        return False

    def _report(self, error: BaseException | None) -> None:
        level = logging.WARNING if isinstance(error, Unavailable | RateLimited) else logging.ERROR
        self._throttled_log.log(level, f"Buttons and commands do not work for now. {error}")
        self.was_down = True
