"""What a sink is. It renders, sends and classifies errors (see `notify.errors`); it never retries, waits or stores."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Literal

from correlate.incident import ChangeKind, Incident
from notify.views import Alert
from storage.outbox import Address

Lane = Literal["post", "edit", "find"]
"""Calls that share a rate limit. Replies are posts."""


@dataclass(frozen=True)
class IncidentView:
    incident: Incident
    parent: Incident | None = None
    parent_address: Address | None = None


@dataclass(frozen=True)
class InventoryView:
    cluster: str
    incidents: list[Incident]
    """Top-level ones only, the most urgent first."""


View = IncidentView | InventoryView
"""The current state that one message shows."""


@dataclass(frozen=True)
class News:
    incident: Incident
    """As it is now, which may be later than the news."""
    at: float
    kind: ChangeKind
    note: str

    @property
    def is_urgent(self) -> bool:
        """Something critical needs attention that did not before, so a quiet reply is not enough."""
        incident = self.incident
        began = self.kind in ("reopened", "released") or (self.kind == "refined" and self.at == incident.critical_since)
        return began and incident.severity == "critical" and incident.state == "open" and incident.parent is None


class Sink(ABC):
    """`marker` is to travel with what is sent, for `find`. `plain` asks for the simplest form, after a rejection."""

    name: ClassVar[str]
    """Stored with its messages, so it never changes."""
    intervals: ClassVar[Mapping[Lane, float]] = {}
    """The least number of seconds between two calls."""
    tells: ClassVar[frozenset[ChangeKind]] = frozenset({"refined", "reopened", "released", "resolved"})
    """The news that gets a reply."""

    @abstractmethod
    def describe(self) -> str:
        """Where messages go, such as "Slack #ml-alerts". It is logged and stored, so it holds no secret."""

    def check(self) -> None:  # noqa: B027 (most sinks cannot be tried without posting)
        """Raises `NotifyError` if the sink's settings are refused."""

    @abstractmethod
    def post(self, view: View, *, marker: str, plain: bool) -> Address: ...

    @abstractmethod
    def reply(self, address: Address, news: News, *, marker: str, plain: bool) -> None: ...


class EditingSink(Sink):
    """A sink that can read back and change what it has posted."""

    @abstractmethod
    def fingerprint(self, view: View) -> str:
        """Differs whenever the message would."""

    @abstractmethod
    def edit(self, address: Address, view: View, *, plain: bool) -> None: ...

    @abstractmethod
    def find(self, marker: str, *, since: float, channel: str | None, thread: Address | None) -> Address | None:
        """Looks for a post, or a reply in `thread`. `channel` is from an earlier post's address, if there was one.

        None means that it is not there, or that the sink is not able to look.
        """


class AlertSink(ABC):
    """A system that keeps a state for each incident under a key. Sending the same thing twice does no harm."""

    pages: ClassVar[bool] = False
    """It wakes people and escalates by itself."""
    refresh: ClassVar[float | None] = None
    """Seconds after which an alert that is not resolved must be sent again, though nothing has changed."""
    intervals: ClassVar[Mapping[Lane, float]] = {}

    @abstractmethod
    def describe(self) -> str:
        """Such as "PagerDuty (pager)". It is logged and stored, so it holds no secret."""

    def check(self) -> None:  # noqa: B027 (most sinks cannot be tried without sending)
        """Raises `NotifyError` if the sink cannot be used. It sends no alert."""

    @abstractmethod
    def fingerprint(self, alert: Alert) -> str:
        """Differs whenever the alert is worth sending again. It ignores `previous`, `event` and `at`."""

    @abstractmethod
    def send(self, alert: Alert) -> None: ...
