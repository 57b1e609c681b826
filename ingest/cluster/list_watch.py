"""Keeps one scope in sight: lists it, watches from there, and recovers from whatever goes wrong.

Decides how long to wait after a failure, and when failures amount to lost sight.
"""

import asyncio
import random
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ingest.cluster.connection import Connection, TooLargeError
from ingest.cluster.errors import RequestError
from ingest.cluster.options import Tuning
from ingest.cluster.scopes import is_of_events, selector
from ingest.cluster.stream import Lines, Reader
from ingest.cluster.sync_state import SyncState, is_optional
from ingest.container_output import OutputFilter
from ingest.queue import SignalQueue
from ingest.signals import Scope, Signal

# Some servers answer an expired version with an empty watch and not with 410.
_EMPTY_WATCHES_BEFORE_RELIST = 2


@dataclass(frozen=True)
class Shared:
    """What the followers of one cluster have in common."""

    connection: Connection
    queue: SignalQueue
    sight: SyncState
    tuning: Tuning
    counts: Counter[str]
    rediscover: Callable[[], None]
    namespaces: Sequence[str]
    output_filter: OutputFilter


class ListWatcher:
    def __init__(
        self, shared: Shared, scope: Scope, path: str, reader: Reader, observe: Callable[..., None] | None = None
    ) -> None:
        """`observe(signals, listed=...)` sees each batch before it is queued, and must not block."""
        self._shared = shared
        self._scope = scope
        self._reader = reader
        self._observe = observe
        self._retry = Retry(shared.tuning)
        self._listed_path: str | None = None
        """None when a list is due."""
        self._empty_watches = 0
        self.path = path
        self.served = True
        """Discovery keeps this and `path` up to date."""
        self.heard = time.monotonic()
        """When the server last gave a whole list, a line of a watch, or a watch that works."""

    async def run(self) -> None:
        """Returns when the kind has been removed from the cluster."""
        shared = self._shared
        if is_of_events(self._scope):
            # Most Events tell less than their object's status, and need not be kept once that is known.
            await shared.sight.objects_listed()
        while True:
            try:
                if self._listed_path != self.path:
                    await self._list()
                await self._watch()
            except RequestError as error:
                await self._recover(error)
                # Both must agree, because discovery can be incomplete while an API server starts.
                if not self.served and error.status in (403, 404):
                    break
        await self._send(self._reader.forget_all(time.time()), listed=True)
        await shared.sight.listed(self._scope)

    async def _recover(self, error: RequestError) -> None:
        shared = self._shared
        shared.counts["requests_failed"] += 1
        delay, give_up = self._retry.failed(error)
        if error.status == 404:
            shared.rediscover()
        if error.status == 410:
            self._listed_path = None
        if give_up:
            self._listed_path = None
            await shared.sight.lose(self._scope, error)
        elif self._scope in shared.sight.lost:
            self._listed_path = None
            shared.sight.release(self._scope)
        elif error.status == 403 and is_optional(self._scope):
            shared.sight.release(self._scope)
        else:
            shared.sight.hold(self._scope)
        await asyncio.sleep(delay)

    async def _list(self) -> None:
        shared, tuning, path = self._shared, self._shared.tuning, self.path
        shared.sight.hold(self._scope)
        self._listed_path = None
        self._reader.begin_list()
        query = selector(self._scope, shared.namespaces)
        limit = tuning.page_size
        while True:
            query["limit"] = limit
            try:
                body = await shared.connection.get(path, query, timeout=tuning.answer, most=tuning.page_bytes)
            except TooLargeError:
                if limit == 1:
                    raise
                limit = max(limit // 4, 1)
                continue
            signals, token = self._reader.page(body, time.time())
            del body  # megabytes, which a full queue would keep alive
            shared.sight.page_arrived(self._scope)
            await self._send(signals, listed=True)
            if not token:
                break
            query["continue"] = token
        await self._send(self._reader.end_list(time.time()), listed=True)
        shared.counts["lists"] += 1
        self.heard = time.monotonic()
        self._listed_path, self._empty_watches = path, 0
        if self._scope in shared.sight.lost:
            # It stays lost until its watch works, or a kind that can only be listed would flicker for ever.
            shared.sight.release(self._scope)
        else:
            await self._listed()

    async def _watch(self) -> None:
        """One request. Returns when it ends in the ordinary way."""
        shared, tuning, reader = self._shared, self._shared.tuning, self._reader
        seconds = random.randint((tuning.watch * 3 + 3) // 4, tuning.watch)
        start = reader.version
        query: dict[str, str | int] = {"watch": "true", "allowWatchBookmarks": "true"}
        query |= {"resourceVersion": start, "timeoutSeconds": seconds, **selector(self._scope, shared.namespaces)}
        lines = Lines(tuning.line_bytes)

        async def read(chunk: bytes) -> None:
            shared.sight.chunk_arrived(len(chunk))
            signals, error = reader.lines(lines.feed(chunk), time.time())
            await self._send(signals, listed=False)
            if reader.more_unreadable and self._scope not in shared.sight.lost:
                await self._listed()  # Or they would be taken for deleted.
            if error:
                raise error
            if chunk:
                self.heard = time.monotonic()

        async with shared.connection.open(self.path, query, timeout=tuning.answer, quiet=seconds) as stream:
            # A broken watch also begins with 200. It proves itself by a change, or by staying open.
            proof = time.monotonic() + tuning.settle
            while reader.version == start and (left := proof - time.monotonic()) > 0:
                chunk = None
                with suppress(TimeoutError):
                    async with asyncio.timeout(left):
                        chunk = await stream.readany()
                if chunk == b"":
                    raise self._closed_at_once()
                await read(chunk or b"")
            await self._works()
            while chunk := await stream.readany():
                await read(chunk)
        if reader.missed:
            self._listed_path = None
        if time.monotonic() < proof:
            await asyncio.sleep(tuning.first_retry)

    def _closed_at_once(self) -> RequestError:
        self._empty_watches += 1
        if self._empty_watches >= _EMPTY_WATCHES_BEFORE_RELIST:
            self._listed_path = None
        return RequestError("the server closes each watch at once")

    async def _works(self) -> None:
        sight = self._shared.sight
        self._retry.succeeded()
        self.heard = time.monotonic()
        self._empty_watches = 0
        if self._scope in sight.lost:
            await self._listed()
        sight.release(self._scope)

    async def _listed(self) -> None:
        self._reader.more_unreadable = False
        await self._shared.sight.listed(self._scope, self._reader.unreadable)

    async def _send(self, signals: list[Signal], *, listed: bool) -> None:
        signals = self._shared.output_filter.apply(signals)
        if self._observe:
            self._observe(signals, listed=listed)
        await self._shared.queue.put(signals)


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
