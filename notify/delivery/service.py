"""Runs one cluster's router and a courier for each target, so that no target waits for another."""

import logging
import math
import threading
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache

from notify.clock import Clock
from notify.delivery.announcer import Announcer
from notify.delivery.rate_limit import RateLimiter
from notify.delivery.send_alert import AlertDispatcher
from notify.delivery.send_message import MessageDispatcher
from notify.delivery.target_worker import FIRST_RETRY, LONGEST_RETRY, TargetWorker
from notify.log_throttle import ThrottledLog
from notify.presenter import Presenter
from notify.routing.router import Router
from notify.routing.settings import Policy
from notify.routing.targets import Target
from notify.sinks import Sinks
from storage.errors import StorageError
from storage.store import Store

log = logging.getLogger(__name__)

_POLL = 1.0
"""Seconds between looks for what other processes have done, and for what has fallen due."""
_RENEW_EVERY = 10.0
_THREADS = 4
"""For each service."""
_BRIEF_RETRY = 4.0
"""`drain` sits out a retry up to this long. A longer one means that the topic cannot proceed."""


@dataclass
class _Run:
    """A target that has rows."""

    target: Target
    worker: TargetWorker
    seen: tuple[int, int] = (0, 0)
    """Its backlog when its last round began."""
    due: float = -math.inf
    under_way: Future[float | None] | None = None


class DeliveryService:
    def __init__(
        self,
        store: Store,
        cluster: str,
        policy: Policy,
        sinks: Sinks,
        *,
        clock: Clock | None = None,
        rate_limiter_for: Callable[[str], RateLimiter] | None = None,
    ) -> None:
        """`rate_limiter_for` gives each service's one pace, where several offices share the services."""
        self._store, self._cluster, self._policy, self._sinks = store, cluster, policy, sinks
        self._clock = clock or Clock()
        self._outbox = store.cluster_outbox(cluster)
        self._router = Router(store, cluster, policy, sinks.targets)
        self._complaints = ThrottledLog(log, self._clock)
        self._rate_limiter_for = rate_limiter_for or cache(lambda _service: RateLimiter(self._clock))
        pace = self._rate_limiter_for(sinks.targets.default.group)
        self._announcer = Announcer(store, policy, sinks, pace, self._complaints, self._clock)
        self._announcing: Future[None] | None = None
        self._runs: dict[str, _Run] = {}
        self._woken = threading.Event()
        self._renewed_at = -math.inf
        self.looked_at = self._clock.elapsed()
        """When it last went through the outbox, or tried to."""
        self.calls: Counter[str] = Counter()
        self.failures: Counter[str] = Counter()
        """Both by service."""

    def wake(self) -> None:
        """Call it after each commit or act, and after setting `run`'s stop event."""
        self._woken.set()

    def run(self, stop: threading.Event) -> None:
        """Delivers until `stop` is set. Requests that are under way are finished first."""
        with ExitStack() as stack:
            pools: dict[str, ThreadPoolExecutor] = defaultdict(
                lambda: stack.enter_context(ThreadPoolExecutor(_THREADS))
            )
            while True:
                # Cleared before looking, so that no wake is missed.
                self._woken.clear()
                if stop.is_set():
                    return
                pause = _POLL
                try:
                    for run in self._ready(self._clock.now()):
                        run.under_way = pools[run.target.group].submit(self._round, run, stop.is_set)
                        run.under_way.add_done_callback(lambda _: self.wake())
                    self._announce(pools[self._sinks.targets.default.group], stop.is_set)
                    idle = (run.due for run in self._runs.values() if run.under_way is None)
                    pause = min(pause, min(idle, default=math.inf) - self._clock.elapsed())
                except StorageError as error:
                    pause = self._held_up(error)
                self.looked_at = self._clock.elapsed()
                self._clock.wait(self._woken, max(0.0, pause))

    def drain(self, timeout: float, *, at: float | None = None) -> int:
        """Delivers in this thread until nothing is left, nothing can proceed, or the time is up.

        `at` is the time to route by, if not the clock's. Returns the number of outbox rows that are left and due.
        """
        deadline = self._clock.elapsed() + timeout
        for run in self._runs.values():
            run.due = -math.inf
        while True:
            ready = self._ready(self._clock.now() if at is None else at)
            for run in ready:
                due = run.worker.round(lambda: self._clock.elapsed() > deadline, longest_retry=_BRIEF_RETRY)
                self._finish(run, due)
            if self._announcer.due <= self._clock.elapsed():
                self._announcer.round(lambda: self._clock.elapsed() > deadline)
            now = self._clock.elapsed()
            announcing = self._announcer.due if self._announcer.due <= now + _BRIEF_RETRY else math.inf
            due = now if ready else min([announcing, *(run.due for run in self._runs.values())])
            if max(due, now) > deadline:
                return sum(backlog.rows for backlog in self._outbox.backlog(self._clock.now()).values())
            if due > now:
                self._clock.wait(threading.Event(), due - now)

    def _ready(self, now: float) -> list[_Run]:
        """Routes, and returns the targets that are due for a round: those that have waited longest for a call first."""
        for run in list(self._runs.values()):
            if run.under_way is not None and run.under_way.done():
                self._finish(run, run.under_way.result())
        if self._router.route(now):
            self._announcer.wake()
        self._renew()
        backlogs = self._outbox.backlog(self._clock.now())
        self._runs = {key: run for key, run in self._runs.items() if key in backlogs or run.under_way}
        new = filter(None, map(self._sinks.targets.get, sorted(backlogs.keys() - self._runs.keys())))
        self._runs = {target.key: _Run(target, self._courier(target)) for target in new} | self._runs
        ready = []
        for key, run in self._runs.items():
            if run.under_way is None and (run.seen != backlogs[key][:2] or run.due <= self._clock.elapsed()):
                run.seen = backlogs[key][:2]
                ready.append(run)
        return ready

    def _announce(self, pool: ThreadPoolExecutor, interrupted: Callable[[], bool]) -> None:
        if self._announcing is not None and self._announcing.done():
            self._announcing = self._announcing.result()
        if self._announcing is None and self._announcer.due <= self._clock.elapsed():
            self._announcing = pool.submit(self._announcer.round, interrupted)

    def _round(self, run: _Run, interrupted: Callable[[], bool]) -> float | None:
        try:
            return run.worker.round(interrupted)
        except StorageError as error:
            return self._clock.elapsed() + self._held_up(error)

    def _finish(self, run: _Run, due: float | None) -> None:
        run.under_way, run.due = None, math.inf if due is None else due
        if run.worker.calls:
            self._runs[run.target.key] = self._runs.pop(run.target.key)
        self.calls[run.target.group] += run.worker.calls
        self.failures[run.target.group] += run.worker.failures
        run.worker.calls = run.worker.failures = 0

    def _held_up(self, error: StorageError) -> float:
        # Even one that will not pass by itself: giving up would look like a quiet night.
        self._complaints.make(logging.ERROR, f"Messages are held up. {error}")
        return FIRST_RETRY if error.transient else LONGEST_RETRY

    def _renew(self) -> None:
        if self._clock.elapsed() >= self._renewed_at + _RENEW_EVERY:
            now = self._clock.now()
            for target, seconds in self._sinks.refreshed():
                self._store.outbox(self._cluster, target.key).renew(now - seconds, now)
            self._renewed_at = self._clock.elapsed()

    def _courier(self, target: Target) -> TargetWorker:
        outbox, sink = self._store.outbox(self._cluster, target.key), self._sinks.open(target)
        presenter = Presenter(self._cluster, self._policy.links, target.logs, self._policy.zone)
        dispatcher = (AlertDispatcher if sink.capabilities.stateful else MessageDispatcher)(
            outbox, sink, presenter, self._clock
        )
        pace, has_stand_in = self._rate_limiter_for(target.group), target.key != self._sinks.targets.default.key
        return TargetWorker(outbox, dispatcher, pace, self._complaints, self._clock, has_stand_in=has_stand_in)
