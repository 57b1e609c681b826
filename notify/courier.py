"""Empties one cluster's outbox into a sink: whose turn it is, how fast, and what happens after a failure.

A row leaves the outbox only once it is delivered or needs no delivery. A topic that fails waits by itself, and the
others go on.
"""

import logging
import math
import threading
from collections.abc import Callable
from dataclasses import dataclass

from notify.clock import Clock
from notify.dispatch import Dispatcher
from notify.errors import NotifyError, RateLimited, Rejected, Unavailable
from notify.sink import EditingSink, Lane, Sink
from notify.steps import Step, next_step
from storage.errors import StorageError
from storage.outbox import Topic, Waiting
from storage.store import Store

log = logging.getLogger(__name__)

_FIRST_RETRY = 2.0
"""Long enough for a post whose answer was lost to show in the channel's history."""
_LONGEST_RETRY = 30.0
_BRIEF_RETRY = 4.0
"""`drain` sits out a retry up to this long. A longer one means that the topic cannot proceed."""
_REPEAT_COMPLAINT = 300.0
_STALE = 30 * 86400
"""A message whose incident was resolved longer ago is left as it is."""


@dataclass
class _Progress:
    """What is remembered about a waiting topic. Losing it in a restart only brings a retry forward."""

    last_row: int
    lane: Lane | None = None
    """The lane that it last had to wait for, which spares loading it again before that lane is free."""
    retry_at: float = -math.inf
    delay: float = 0.0
    plain: bool = False


class Courier:
    def __init__(self, store: Store, sink: Sink, cluster: str, *, clock: Clock | None = None) -> None:
        self._sink = sink
        self._clock = clock or Clock()
        self._outbox = store.outbox(cluster, sink.name)
        self._dispatcher = Dispatcher(self._outbox, sink, self._clock)
        self._woken = threading.Event()
        self._delivering = threading.Lock()
        self._progress: dict[str, _Progress] = {}
        self._free_at: dict[Lane, float] = {}
        self._complaints: dict[str, float] = {}

    def catch_up(self) -> None:
        """Call it at the start, since the last run may have had another sink: people try the terminal before Slack."""
        self._outbox.catch_up(self._clock.now() - _STALE if isinstance(self._sink, EditingSink) else None)

    def wake(self) -> None:
        """Call it after each commit, and after setting `run`'s stop event."""
        self._woken.set()

    def run(self, stop: threading.Event) -> None:
        """Delivers until `stop` is set. A request that is under way is finished first."""
        while True:
            # Cleared before looking, so that no wake is missed.
            self._woken.clear()
            if stop.is_set():
                return
            try:
                due = self._round(stop.is_set, longest_retry=math.inf)
            except StorageError as error:
                # Even one that will not pass by itself: a courier that gave up would look like a quiet night.
                self._complain(logging.ERROR, f"Messages are held up. {error}")
                due = self._clock.elapsed() + (_FIRST_RETRY if error.transient else _LONGEST_RETRY)
            if due is None or due > self._clock.elapsed():
                self._clock.wait(self._woken, None if due is None else max(0.0, due - self._clock.elapsed()))

    def drain(self, timeout: float) -> int:
        """Delivers until nothing is left, nothing can proceed, or the time is up. Returns the outbox rows left."""
        deadline = self._clock.elapsed() + timeout
        while True:
            due = self._round(lambda: self._clock.elapsed() > deadline, longest_retry=_BRIEF_RETRY)
            now = self._clock.elapsed()
            if due is None or max(due, now) > deadline:
                return self._outbox.size()
            if due > now:
                self._clock.wait(threading.Event(), due - now)

    def _round(self, interrupted: Callable[[], bool], *, longest_retry: float) -> float | None:
        """Gives each topic a turn, and returns when the next round is due, or None if there is nothing to wait for."""
        with self._delivering:
            waiting = sorted(self._outbox.waiting(), key=self._urgency)
            self._progress = {one.topic: self._progress.get(one.topic) or _Progress(one.last) for one in waiting}
            # A lane that is closed stays so for the round. Otherwise it could fall free just as a lesser topic came up.
            closed = {lane for lane, at in self._free_at.items() if at > self._clock.elapsed()}
            times = []
            for one in waiting:
                if interrupted():
                    return self._clock.elapsed()
                progress = self._progress[one.topic]
                if progress.last_row != one.last:
                    progress.last_row, progress.lane = one.last, None
                due = self._turn(one.topic, progress, closed)
                if progress.delay <= longest_retry or progress.retry_at <= self._clock.elapsed():
                    times.append(due)
            return min(times, default=None)

    def _urgency(self, one: Waiting) -> tuple[float, ...]:
        if not self._sink.intervals:
            return (one.first,)
        if not one.news:
            # The stalest first, so that one busy incident cannot use up the edits.
            return (1, one.written_at or 0.0)
        return (0, -one.severity, one.written_at is not None, one.first)

    def _turn(self, name: str, progress: _Progress, closed: set[Lane]) -> float:
        """Takes the topic's next step if it may, and returns when to look at it again."""
        if progress.retry_at > self._clock.elapsed():
            return progress.retry_at
        if progress.lane is not None and progress.lane in closed:
            return self._free_at[progress.lane]
        try:
            topic = self._outbox.load(name)
            step = next_step(topic, self._sink)
            if step.lane is not None and step.lane in closed:
                progress.lane = step.lane
                return self._free_at[step.lane]
            progress.lane = None
            self._attempt(step, topic, progress, closed)
        except NotifyError as error:
            self._failed(name, progress, error)
        except Exception as error:
            if isinstance(error, StorageError) and error.transient:
                raise
            # A damaged record or a bug costs one message, not all of them.
            why = str(error) if isinstance(error, StorageError) else f"Internal error: {type(error).__name__}."
            self._complain(logging.ERROR, f"The message for {name} cannot be made. {why}", traceback=True)
            self._hold(name, progress, _LONGEST_RETRY, why)
        return max(progress.retry_at, self._clock.elapsed())

    def _attempt(self, step: Step, topic: Topic, progress: _Progress, closed: set[Lane]) -> None:
        pause = self._sink.intervals.get(step.lane, 0.0) if step.lane else 0.0
        try:
            self._dispatcher.carry_out(step, topic, plain=progress.plain)
            # A look-up that finds nothing is no progress: the post after it may fail as the one before it did.
            if step.action != "find":
                progress.delay, progress.plain = 0.0, False
        except RateLimited as error:
            log.info("%s", error)
            pause = max(pause, error.retry_after)
        finally:
            if step.lane is not None and pause:
                self._free_at[step.lane] = self._clock.elapsed() + pause
                closed.add(step.lane)

    def _failed(self, name: str, progress: _Progress, error: NotifyError) -> None:
        if isinstance(error, Rejected) and not progress.plain:
            log.warning("%s The message for %s goes as plain text.", error, name)
            progress.plain = True
        elif isinstance(error, Unavailable):
            self._complain(logging.WARNING, f"{error} Messages are kept, and tried again.")
            self._hold(name, progress, min(_LONGEST_RETRY, max(_FIRST_RETRY, 2 * progress.delay)), str(error))
        else:
            self._complain(logging.ERROR, f"Cannot deliver to {self._sink.describe()}, and keeps trying. {error}")
            self._hold(name, progress, _LONGEST_RETRY, str(error))

    def _hold(self, name: str, progress: _Progress, delay: float, why: str) -> None:
        progress.delay, progress.retry_at = delay, self._clock.elapsed() + delay
        self._dispatcher.record_failure(name, why)

    def _complain(self, level: int, complaint: str, *, traceback: bool = False) -> None:
        """Repeats a complaint every few minutes rather than at every attempt."""
        now = self._clock.elapsed()
        self._complaints = {text: at for text, at in self._complaints.items() if now - at < _REPEAT_COMPLAINT}
        if complaint not in self._complaints:
            self._complaints[complaint] = now
            log.log(level, "%s", complaint, exc_info=traceback)
