"""What a sink is. It renders, sends and classifies errors (see `notify.errors`); it never retries, waits or stores."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal

from notify.views import Alert, News, View
from storage.outbox.delivery import MessageRef
from storage.outbox.queueing import NewsKind

CallKind = Literal["post", "edit", "find"]
"""Calls that share a rate limit. Replies are posts."""


class Sink(ABC):
    """One target."""

    intervals: ClassVar[Mapping[CallKind, float]] = {}
    """The least number of seconds between two calls."""
    shared_intervals: ClassVar[Mapping[CallKind, float]] = {}
    """The same, for all the targets of its service together."""
    writes_here: ClassVar[bool] = False
    """It writes to this process's output, so a log line about each delivery would say nothing more."""

    @abstractmethod
    def describe(self) -> str:
        """Such as "Slack #ml-alerts" or "PagerDuty (pager)". It is logged and stored, so it holds no secret."""

    def check(self) -> None:  # noqa: B027 (most sinks cannot be tried without sending)
        """Raises `NotifyError` if the sink cannot be used. It sends nothing."""


class MessageSink(Sink):
    """`marker` is to travel with what is sent, for `find`. `plain` asks for the simplest form, after a rejection."""

    tells: ClassVar[frozenset[NewsKind]] = frozenset(
        {"opened", "refined", "reopened", "released", "resolved", "worsened", "unmuted", "reminded", "diverted"}
    )
    """The news that can get a reply."""

    @abstractmethod
    def post(self, view: View, *, marker: str, plain: bool) -> MessageRef: ...

    @abstractmethod
    def reply(self, address: MessageRef, view: View, news: Sequence[News], *, marker: str, plain: bool) -> None:
        """One piece of news of an incident, or any number of a digest."""


class EditingSink(MessageSink):
    """A sink that can read back and change what it has posted."""

    @abstractmethod
    def fingerprint(self, view: View) -> str:
        """Differs whenever the message would."""

    @abstractmethod
    def edit(self, address: MessageRef, view: View, *, plain: bool) -> None: ...

    @abstractmethod
    def find(self, marker: str, *, since: float, channel: str | None, thread: MessageRef | None) -> MessageRef | None:
        """Looks for a post, or a reply in `thread`. `channel` is from an earlier post's address, if there was one.

        None means that it is not there, or that the sink is not able to look.
        """


class AlertSink(Sink):
    """A system that keeps a state for each incident under a key. Sending the same thing twice does no harm."""

    refresh: ClassVar[float | None] = None
    """Seconds after which an alert that is not resolved must be sent again, though nothing has changed."""

    @abstractmethod
    def fingerprint(self, alert: Alert) -> str:
        """Differs whenever the alert is worth sending again. It ignores `previous`, `event` and `at`."""

    @abstractmethod
    def send(self, alert: Alert) -> None: ...

    def identity(self, alert: Alert) -> str:
        """Returns what the system knows the alert by, in one line, if that can change while it is active."""
        return ""

    def send_replacing(self, alert: Alert, identities: Sequence[str]) -> None:
        """Sends the alert, and ends it under those other identities that it may still be active under."""
        self.send(alert)
