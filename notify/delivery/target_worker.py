"""Delivers one target's outbox: orders its topics, keeps to the rate limits, and handles failures.

A row leaves the outbox only once it is delivered or needs no delivery. A topic that fails waits by itself, and the
others go on.
"""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass, field

from notify.clock import Clock
from notify.delivery.next_action import DeliveryAction
from notify.delivery.rate_limit import RateLimiter
from notify.delivery.send_message import Dispatcher
from notify.errors import Misaddressed, NotifyError, RateLimited, Rejected, Unavailable
from notify.log_throttle import ThrottledLog
from notify.sink import CallKind, Sink
from storage.errors import StorageError
from storage.outbox.delivery import Outbox, Topic, Waiting

log = logging.getLogger(__name__)

FIRST_RETRY = 2.0
"""Long enough for a post whose answer was lost to show in the channel's history."""
LONGEST_RETRY = 30.0
_DIVERT_ALERTS_AFTER = 300.0
"""Seconds for which an alert may fail to get through before the default target is told."""


def next_delay(previous: float) -> float:
    """Doubles a retry's delay, from `FIRST_RETRY` up to `LONGEST_RETRY`."""
    return min(LONGEST_RETRY, max(FIRST_RETRY, 2 * previous))


@dataclass
class _Progress:
    """Holds a waiting topic's retry state. Losing it in a restart only brings a retry forward."""

    last_row: int
    call_kind: CallKind | None = None
    """The kind of call that the topic last had to wait for. The topic is not loaded again until that may go."""
    retry_at: float = -math.inf
    delay: float = 0.0
    plain: bool = False
    failing_since: float | None = None
    diverted: bool = False


@dataclass
class TargetWorker:
    outbox: Outbox
    dispatcher: Dispatcher
    rate_limiter: RateLimiter
    throttled_log: ThrottledLog
    clock: Clock
    has_fallback: bool
    calls: int = 0
    failures: int = 0
    _progress: dict[str, _Progress] = field(default_factory=dict)
    _is_down: bool = False
    _limited_since: float | None = None

    @property
    def _sink(self) -> Sink:
        return self.dispatcher.sink

    def run_once(self, interrupted: Callable[[], bool], *, longest_retry: float = math.inf) -> float | None:
        """Tries each waiting topic once. Returns when to run again, or None if there is nothing to wait for."""
        waiting = sorted(self.outbox.waiting(self.clock.now()), key=self._sort_key)
        known = self._progress
        self._progress = {queued.topic: known.get(queued.topic) or _Progress(queued.last) for queued in waiting}
        # A kind of call stays blocked for the whole run, or a less urgent topic could take the next free slot.
        blocked: set[CallKind] = set()
        times = []
        self._is_down = False
        for queued in waiting:
            # After a time-out, the thread is given up to the service's other targets.
            if interrupted() or self._is_down:
                return self.clock.elapsed()
            progress = self._progress[queued.topic]
            if progress.last_row != queued.last:
                progress.last_row, progress.call_kind = queued.last, None
            due = self._advance(queued.topic, progress, blocked)
            if progress.delay <= longest_retry or progress.retry_at <= self.clock.elapsed():
                times.append(due)
        self._divert_if_rate_limited(waiting)
        return min(times, default=None)

    def _divert_if_rate_limited(self, waiting: list[Waiting]) -> None:
        """Tells the default target of the waiting alerts, if their sink has been rate-limiting us for too long."""
        if self._limited_since is None or not self._sink.capabilities.stateful or not self.has_fallback:
            return
        if max(self._free_at("post"), self.clock.elapsed()) - self._limited_since >= _DIVERT_ALERTS_AFTER:
            why = f"This could not be delivered to {self._sink.describe()}. It keeps asking for pauses."
            self.throttled_log.log(logging.ERROR, f"{self._sink.describe()} keeps asking for pauses.")
            for queued in waiting:
                if queued.news and not self._progress[queued.topic].diverted:
                    self._divert(self.outbox.load(queued.topic), self._progress[queued.topic], why)

    def _sort_key(self, queued: Waiting) -> tuple[float, ...]:
        """Returns a topic's sort key: news before edits, and the most severe news first."""
        if not self._sink.intervals and not self._sink.capabilities.stateful:
            return (queued.first,)
        if not queued.news:
            # The stalest first, so that one busy incident cannot use up the edits.
            return (1, queued.written_at or 0.0)
        return (0, -queued.severity, queued.written_at is not None, queued.first)

    def _advance(self, name: str, progress: _Progress, blocked: set[CallKind]) -> float:
        """Carries out the topic's next action if it may go now, and returns when to look at the topic again."""
        if progress.retry_at > self.clock.elapsed():
            return progress.retry_at
        if (kind := progress.call_kind) and (kind in blocked or self._free_at(kind) > self.clock.elapsed()):
            blocked.add(kind)
            return self._free_at(kind)
        try:
            topic = self.outbox.load(name)
            step = self.dispatcher.next_action(topic)
            progress.call_kind = None
            if (kind := step.call_kind) and (kind in blocked or not self.rate_limiter.claim(self._sink, kind)):
                progress.call_kind = kind
                blocked.add(kind)
                return self._free_at(kind)
            self._attempt(step, topic, progress)
        except Exception as error:
            if isinstance(error, StorageError) and error.transient:
                raise
            # A damaged record or a bug costs one message, not all of them.
            why = str(error) if isinstance(error, StorageError) else f"Internal error: {type(error).__name__}."
            self.throttled_log.log(logging.ERROR, f"The message for {name} cannot be made. {why}", traceback=True)
            self._retry_later(name, progress, LONGEST_RETRY, why)
        return max(progress.retry_at, self.clock.elapsed())

    def _free_at(self, call_kind: CallKind) -> float:
        return self.rate_limiter.free_at(self._sink, call_kind)

    def _attempt(self, step: DeliveryAction, topic: Topic, progress: _Progress) -> None:
        pause = 0.0
        self.calls += step.call_kind is not None
        try:
            self.dispatcher.carry_out(step, topic, plain=progress.plain)
            self._log(step, topic)
            self._limited_since = None if step.call_kind else self._limited_since
            # A look-up that finds nothing is no progress: the post after it may fail as the one before it did.
            if step.action != "find":
                progress.delay, progress.plain, progress.failing_since = 0.0, False, None
        except RateLimited as error:
            log.info("%s", error)
            pause, self._limited_since = error.retry_after, self._limited_since or self.clock.elapsed()
        except NotifyError as error:
            self.failures += 1
            self._failed(topic, progress, error)
        finally:
            if step.call_kind is not None:
                self.rate_limiter.record_call(self._sink, step.call_kind, pause)

    def _log(self, step: DeliveryAction, topic: Topic) -> None:
        news = [entry.kind for entry in step.settles if entry.kind != "updated"]
        if news and step.call_kind == "post" and not self._sink.is_local:
            # A thread stays where it began, though the default channel has moved.
            where = topic.message.destination if topic.message and step.action == "reply" else self._sink.describe()
            fields = {"topic": topic.name, "destination": where, "news": news[-1]}
            log.info("Told %(destination)s of %(topic)s: %(news)s.", fields)

    def _failed(self, topic: Topic, progress: _Progress, error: NotifyError) -> None:
        is_alert, where = self._sink.capabilities.stateful, self._sink.describe()
        if isinstance(error, Rejected) and not progress.plain and not is_alert:
            log.warning("%s The message for %s goes as plain text.", error, topic.name)
            progress.plain = True
            return
        if isinstance(error, Unavailable):
            self._is_down = True
            self.throttled_log.log(logging.WARNING, f"{error} Messages are kept, and tried again.")
            self._retry_later(topic.name, progress, next_delay(progress.delay), str(error))
            should_divert = is_alert and self.clock.elapsed() - (progress.failing_since or 0) >= _DIVERT_ALERTS_AFTER
        else:
            should_divert = is_alert or isinstance(error, Misaddressed)
            instead = "tells the default target instead" if should_divert and self.has_fallback else "keeps trying"
            self.throttled_log.log(logging.ERROR, f"Cannot deliver to {where}, and {instead}. {error}")
            self._retry_later(topic.name, progress, LONGEST_RETRY, str(error))
        if should_divert and self.has_fallback:
            self._divert(topic, progress, f"This could not be delivered to {where}. {error}")

    def _divert(self, topic: Topic, progress: _Progress, why: str) -> None:
        """Sends the topic to the default target. An alert, or a message that already exists, is still retried here."""
        progress.diverted = True
        if self._sink.capabilities.stateful:
            if topic.members[0].incident.state == "resolved":
                return
        elif not (topic.message and topic.message.address):
            progress.retry_at, progress.delay = -math.inf, 0.0
        self.outbox.divert(topic, self.dispatcher.delivery("diverted", why))

    def _retry_later(self, name: str, progress: _Progress, delay: float, why: str) -> None:
        """Schedules the topic's retry, and records why it is failing."""
        progress.delay, progress.retry_at = delay, self.clock.elapsed() + delay
        progress.failing_since = progress.failing_since or self.clock.elapsed()
        self.outbox.settle(name, [], delivery=self.dispatcher.delivery("failing", why))
