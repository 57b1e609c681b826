"""Tracks which scopes are lost or still being listed, and sends ticks when none is being listed."""

import asyncio
import logging
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from math import inf

from ingest.cluster.batching import Batching
from ingest.cluster.errors import RequestError
from ingest.cluster.options import Tuning
from ingest.cluster.scopes import is_of_events, is_of_node_events
from ingest.kinds import TENANTS
from ingest.queue import SignalQueue
from ingest.signals import ANY, Listed, LostSight, Ref, Scope, Tick

log = logging.getLogger(__name__)

# A read this large means that more was probably waiting behind it.
_BACKLOG_BYTES = 100 << 10
_POLL_INTERVAL = 0.02
_SUSPEND_GAP = 15
"""A jump of the wall clock by this many seconds means that the machine was suspended, and not merely busy."""


class SyncState:
    def __init__(self, queue: SignalQueue, tuning: Tuning, namespaces: Sequence[str]) -> None:
        self._namespaces = namespaces
        self._queue = queue
        self._tuning = tuning
        self._holds: dict[Scope, float] = {}
        self._behind = False
        self._last_page_at = 0.0
        self._rests_until = 0.0
        self.batching = Batching()
        self._logged_forbidden: set[str] = set()
        self.lost: dict[Scope, LostSight] = {}
        self.forbidden: set[Scope] = set()
        """The lost scopes that were answered with 403."""
        self.ever_listed: set[Scope] = set()
        self.ticked_at = 0.0
        """The time of the latest tick, or 0 during the first listing."""

    def hold(self, scope: Scope) -> None:
        """Stops ticks until the scope is listed, lost or released. A scope that is already lost stops nothing."""
        if scope not in self.lost:
            self._holds[scope] = inf

    def page_arrived(self, scope: Scope) -> None:
        """Notes a page of a list. A lost scope's relist may never finish, so it stops ticks only while pages come."""
        self._last_page_at = time.monotonic()
        if scope in self.lost:
            self._holds[scope] = self._last_page_at + self._tuning.patience

    async def objects_listed(self) -> None:
        """Returns when only Events remain to be listed, or when the other lists have stalled."""
        began = time.monotonic()
        while not all(map(is_of_events, self._holds)):
            if time.monotonic() > max(began, self._last_page_at) + self._tuning.patience:
                return
            await asyncio.sleep(_POLL_INTERVAL)

    def chunk_arrived(self, size: int) -> None:
        if size >= _BACKLOG_BYTES:
            self._behind = True

    def release(self, scope: Scope) -> None:
        self._holds.pop(scope, None)

    async def listed(self, scope: Scope, unreadable: Iterable[Ref] = ()) -> None:
        await self._queue.put([Listed(time.time(), scope, tuple(sorted(unreadable)))])
        self.forbidden.discard(scope)
        self.ever_listed.add(scope)
        if self.lost.pop(scope, None) and not is_optional(scope):
            log.info("Can see %s again", self._describe(scope))
        self.release(scope)

    async def lose(self, scope: Scope, error: RequestError) -> None:
        """Sends `LostSight` once, and once more if what looked like an outage turns out to be a refusal."""
        before = self.lost.get(scope)
        if error.status == 403:
            self.forbidden.add(scope)
        if before is None or (error.denied and before.cause != "access-denied"):
            signal = LostSight(time.time(), scope, "access-denied" if error.denied else "api-unreachable", str(error))
            self._log_loss(signal)
            self.lost[scope] = signal
            await self._queue.put([signal])
        self.release(scope)

    def _log_loss(self, loss: LostSight) -> None:
        scope = loss.scope
        if not (is_optional(scope) and scope in self.forbidden):
            # An outage takes every kind at once, and one warning is enough.
            is_new = all(other.detail != loss.detail for other in self.lost.values())
            log.log(
                logging.WARNING if is_new else logging.INFO, "Cannot see %s: %s", self._describe(scope), loss.detail
            )
        elif scope.kind not in self._logged_forbidden:
            self._logged_forbidden.add(scope.kind)
            log.info("Reading %s objects is forbidden, so they do not say whom to tell", scope.kind)

    def _describe(self, scope: Scope) -> str:
        if is_of_node_events(scope, self._namespaces):
            return f"the Events about Nodes, such as XID errors, in {scope.namespace}"
        kind = f"{scope.kind}.{scope.group}" if scope.group else scope.kind
        return kind if scope.namespace == ANY else f"{kind} in {scope.namespace}"

    async def send_ticks(self) -> None:
        tuning, awake = self._tuning, time.time()
        while True:
            self.batching.resume()
            await asyncio.sleep(tuning.tick)
            await self.batching.let_through()
            await self._rest()
            # A laptop wakes with dead connections. The keepalive finds that out, but only at its next probe.
            while time.time() > awake + _SUSPEND_GAP:
                awake = time.time() + tuning.patience + tuning.settle
                await asyncio.sleep(tuning.patience + tuning.settle)
            # After a stall, what the sockets hold is older than the tick would claim. Let them drain first.
            while self._behind:
                self._behind = False
                await asyncio.sleep(_POLL_INTERVAL)
            await self._tick(time.time())
            awake = time.time()

    async def end_rest(self) -> None:
        """Sends the last of the ticks that a rest has left out, since it tells what came first: a crash or a deletion.

        Call it before a watch's signals are queued.
        """
        until, self._rests_until, now = self._rests_until, 0.0, time.time()
        if now < until and not self._queue.has_news.is_set():
            await self._tick(now - self._tuning.tick / 2)

    async def _rest(self) -> None:
        """Leaves ticks out until a signal comes or the consumer needs one."""
        now = time.time()
        until = min(self._queue.needs_no_tick_until, now + self._tuning.rest)
        if until > now:
            self._rests_until = until
            with suppress(TimeoutError):
                async with asyncio.timeout(until - now):
                    await self._queue.has_news.wait()
            self._rests_until = 0.0
            if self._queue.has_news.is_set():
                await asyncio.sleep(self._tuning.tick / 2)  # One change seldom comes alone.

    async def _tick(self, at: float) -> None:
        now = time.monotonic()
        if not self._queue.backed_up and all(until < now for until in self._holds.values()):
            self.ticked_at = at
            await self._queue.put([Tick(at)])


def is_optional(scope: Scope) -> bool:
    """Tells whether incidents can be judged without this scope."""
    return (scope.group, scope.kind) in TENANTS
