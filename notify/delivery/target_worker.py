"""Empties the outbox of one target: whose turn it is, how fast, and what happens after a failure.

A row leaves the outbox only once it is delivered or needs no delivery. A topic that fails waits by itself, and the
others go on.
"""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass

from notify.clock import Clock
from notify.delivery.next_action import DeliveryAction
from notify.delivery.rate_limit import RateLimiter
from notify.delivery.send_message import Dispatcher
from notify.errors import Misaddressed, NotifyError, RateLimited, Rejected, Unavailable
from notify.log_throttle import ThrottledLog
from notify.sink import CallKind
from storage.errors import StorageError
from storage.outbox.delivery import Outbox, Topic, Waiting

log = logging.getLogger(__name__)

FIRST_RETRY = 2.0
"""Long enough for a post whose answer was lost to show in the channel's history."""
LONGEST_RETRY = 30.0
_PAGER_PATIENCE = 300.0
"""Seconds for which an alert may fail to get through before the default target is told."""


def next_delay(previous: float) -> float:
    """Doubles a retry's delay, from `FIRST_RETRY` up to `LONGEST_RETRY`."""
    return min(LONGEST_RETRY, max(FIRST_RETRY, 2 * previous))


@dataclass
class _Progress:
    """What is remembered about a waiting topic. Losing it in a restart only brings a retry forward."""

    last_row: int
    lane: CallKind | None = None
    """The lane that it last had to wait for, which spares loading it again before that lane is free."""
    retry_at: float = -math.inf
    delay: float = 0.0
    plain: bool = False
    failing_since: float | None = None
    diverted: bool = False


class TargetWorker:
    def __init__(
        self,
        outbox: Outbox,
        dispatcher: Dispatcher,
        pace: RateLimiter,
        complaints: ThrottledLog,
        clock: Clock,
        *,
        has_stand_in: bool,
    ) -> None:
        self._outbox = outbox
        self._dispatcher = dispatcher
        self._sink = dispatcher.sink
        self._pace = pace
        self._complaints = complaints
        self._clock = clock
        self._has_stand_in = has_stand_in
        self._progress: dict[str, _Progress] = {}
        self._is_down = False
        self._limited_since: float | None = None
        self.calls = 0
        self.failures = 0

    def round(self, interrupted: Callable[[], bool], *, longest_retry: float = math.inf) -> float | None:
        """Gives each topic a turn, and returns when the next round is due, or None if there is nothing to wait for."""
        waiting = sorted(self._outbox.waiting(self._clock.now()), key=self._urgency)
        self._progress = {one.topic: self._progress.get(one.topic) or _Progress(one.last) for one in waiting}
        # A lane that is closed stays so for the round. Otherwise it could fall free just as a lesser topic came up.
        closed: set[CallKind] = set()
        times = []
        self._is_down = False
        for one in waiting:
            # After a time-out, the thread is given up to the service's other targets.
            if interrupted() or self._is_down:
                return self._clock.elapsed()
            progress = self._progress[one.topic]
            if progress.last_row != one.last:
                progress.last_row, progress.lane = one.last, None
            due = self._turn(one.topic, progress, closed)
            if progress.delay <= longest_retry or progress.retry_at <= self._clock.elapsed():
                times.append(due)
        self._give_up_waiting(waiting)
        return min(times, default=None)

    def _give_up_waiting(self, waiting: list[Waiting]) -> None:
        """A pager that keeps asking for pauses is as good as down."""
        if self._limited_since is None or not self._sink.capabilities.stateful or not self._has_stand_in:
            return
        if max(self._free_at("post"), self._clock.elapsed()) - self._limited_since >= _PAGER_PATIENCE:
            why = f"This could not be delivered to {self._sink.describe()}. It keeps asking for pauses."
            self._complaints.make(logging.ERROR, f"{self._sink.describe()} keeps asking for pauses.")
            for one in (each for each in waiting if each.news and not self._progress[each.topic].diverted):
                self._divert(self._outbox.load(one.topic), self._progress[one.topic], why)

    def _urgency(self, one: Waiting) -> tuple[float, ...]:
        if not self._sink.intervals and not self._sink.capabilities.stateful:
            return (one.first,)
        if not one.news:
            # The stalest first, so that one busy incident cannot use up the edits.
            return (1, one.written_at or 0.0)
        return (0, -one.severity, one.written_at is not None, one.first)

    def _turn(self, name: str, progress: _Progress, closed: set[CallKind]) -> float:
        """Takes the topic's next step if it may, and returns when to look at it again."""
        if progress.retry_at > self._clock.elapsed():
            return progress.retry_at
        if progress.lane and (progress.lane in closed or self._free_at(progress.lane) > self._clock.elapsed()):
            closed.add(progress.lane)
            return self._free_at(progress.lane)
        try:
            topic = self._outbox.load(name)
            step = self._dispatcher.next_step(topic)
            progress.lane = None
            if step.lane and (step.lane in closed or not self._pace.claim(self._sink, step.lane)):
                progress.lane = step.lane
                closed.add(step.lane)
                return self._free_at(step.lane)
            self._attempt(step, topic, progress)
        except Exception as error:
            if isinstance(error, StorageError) and error.transient:
                raise
            # A damaged record or a bug costs one message, not all of them.
            why = str(error) if isinstance(error, StorageError) else f"Internal error: {type(error).__name__}."
            self._complaints.make(logging.ERROR, f"The message for {name} cannot be made. {why}", traceback=True)
            self._hold(name, progress, LONGEST_RETRY, why)
        return max(progress.retry_at, self._clock.elapsed())

    def _free_at(self, lane: CallKind) -> float:
        return self._pace.free_at(self._sink, lane)

    def _attempt(self, step: DeliveryAction, topic: Topic, progress: _Progress) -> None:
        pause = 0.0
        self.calls += step.lane is not None
        try:
            self._dispatcher.carry_out(step, topic, plain=progress.plain)
            self._log(step, topic)
            self._limited_since = None if step.lane else self._limited_since
            # A look-up that finds nothing is no progress: the post after it may fail as the one before it did.
            if step.action != "find":
                progress.delay, progress.plain, progress.failing_since = 0.0, False, None
        except RateLimited as error:
            log.info("%s", error)
            pause, self._limited_since = error.retry_after, self._limited_since or self._clock.elapsed()
        except NotifyError as error:
            self.failures += 1
            self._failed(topic, progress, error)
        finally:
            if step.lane is not None:
                self._pace.rest(self._sink, step.lane, pause)

    def _log(self, step: DeliveryAction, topic: Topic) -> None:
        news = [entry.kind for entry in step.settles if entry.kind != "updated"]
        if news and step.lane == "post" and not self._sink.is_local:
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
            self._complaints.make(logging.WARNING, f"{error} Messages are kept, and tried again.")
            self._hold(topic.name, progress, next_delay(progress.delay), str(error))
            is_lost = is_alert and self._clock.elapsed() - (progress.failing_since or 0) >= _PAGER_PATIENCE
        else:
            is_lost = is_alert or isinstance(error, Misaddressed)
            instead = "tells the default target instead" if is_lost and self._has_stand_in else "keeps trying"
            self._complaints.make(logging.ERROR, f"Cannot deliver to {where}, and {instead}. {error}")
            self._hold(topic.name, progress, LONGEST_RETRY, str(error))
        if is_lost and self._has_stand_in:
            self._divert(topic, progress, f"This could not be delivered to {where}. {error}")

    def _divert(self, topic: Topic, progress: _Progress, why: str) -> None:
        """What is not posted here goes elsewhere instead. An alert, or a message that exists, is still tried."""
        progress.diverted = True
        if self._sink.capabilities.stateful:
            if topic.members[0].incident.state == "resolved":
                return
        elif not (topic.message and topic.message.address):
            progress.retry_at, progress.delay = -math.inf, 0.0
        self._outbox.divert(topic, self._dispatcher.delivery("diverted", why))

    def _hold(self, name: str, progress: _Progress, delay: float, why: str) -> None:
        progress.delay, progress.retry_at = delay, self._clock.elapsed() + delay
        progress.failing_since = progress.failing_since or self._clock.elapsed()
        self._outbox.settle(name, [], delivery=self._dispatcher.delivery("failing", why))
