"""What a sink is given to render: the present state of an incident or a digest, and news of it."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from correlate.incident import Incident, Severity
from storage.acts import Handling
from storage.outbox import Address


class Link(NamedTuple):
    """From the settings' templates, so it can be trusted."""

    title: str
    url: str


@dataclass(frozen=True)
class IncidentView:
    incident: Incident
    """As people are to see it: resolved if someone said so, and without log text where the sink is to have none."""
    parent: Incident | None = None
    parent_address: Address | None = None
    handling: Handling = field(default_factory=Handling)
    recurrence: int = 1
    """3 for the third such incident of this subject in seven days."""
    links: tuple[Link, ...] = ()
    mentions: tuple[str, ...] = ()
    notice: str = ""
    """Why the message is here, where that is not plain: it was escalated, or meant for somewhere else."""


AlertState = Literal["firing", "acknowledged", "resolved"]


class Told(NamedTuple):
    state: AlertState
    severity: Severity


@dataclass(frozen=True)
class Alert:
    """An incident for a system that keeps a state of its own for it."""

    view: IncidentView
    state: AlertState
    """Snoozed counts as acknowledged. One that a larger fault at the same sink speaks for is resolved."""
    previous: Told | None
    """The last thing known to have arrived."""
    event: str
    """The same for a retry, and different for each later change."""
    at: float
    """The present time."""
