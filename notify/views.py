"""What a sink is given to render: the present state of an incident or a digest, and news of it."""

from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from typing import Literal, NamedTuple

from correlate.incident import Incident, Severity
from storage.incidents.actions import ActiveActions
from storage.outbox.delivery import MessageRef
from storage.outbox.placements import DigestKind
from storage.outbox.queueing import NewsKind


class Link(NamedTuple):
    """From the settings' templates, so it can be trusted."""

    title: str
    url: str


@dataclass(frozen=True)
class IncidentView:
    incident: Incident
    """As people are to see it: resolved if someone said so, and without log text where the sink is to have none."""
    parent: Incident | None = None
    parent_address: MessageRef | None = None
    handling: ActiveActions = field(default_factory=ActiveActions)
    recurrence: int = 1
    """3 for the third such incident of this subject in seven days."""
    links: tuple[Link, ...] = ()
    mentions: tuple[str, ...] = ()
    notice: str = ""
    """Why the message is here, where that is not plain: it was escalated, or meant for somewhere else."""
    zone: tzinfo = UTC
    """The zone in which its times are shown."""


@dataclass(frozen=True)
class DigestView:
    name: str
    kind: DigestKind
    cluster: str
    members: list[IncidentView]
    """Top-level ones only, the most urgent first."""

    @property
    def incidents(self) -> list[Incident]:
        return [member.incident for member in self.members]

    @property
    def mentions(self) -> tuple[str, ...]:
        """Those of its critical incidents. The others are listed so as to disturb nobody."""
        urgent = (one for one in self.members if one.incident.state == "open" and one.incident.severity == "critical")
        return tuple(dict.fromkeys(word for member in urgent for word in member.mentions))


View = IncidentView | DigestView
"""The current state that one message shows."""


@dataclass(frozen=True)
class News:
    view: IncidentView
    """As it is now, which may be later than the news."""
    at: float
    kind: NewsKind
    note: str

    @property
    def incident(self) -> Incident:
        return self.view.incident

    @property
    def is_urgent(self) -> bool:
        return needs_attention(self.incident, self.kind, self.at)


def needs_attention(incident: Incident, kind: NewsKind, at: float) -> bool:
    """Something critical calls for more than a quiet reply. A fault that flaps does so only the first time."""
    calls = {"refined": at == incident.critical_since, "reopened": incident.reopenings == 1}
    began = calls.get(kind, kind not in ("updated", "absorbed", "resolved"))
    return began and incident.severity == "critical" and incident.state == "open" and incident.parent is None


AlertState = Literal["firing", "acknowledged", "resolved"]


class LastSent(NamedTuple):
    state: AlertState
    severity: Severity


@dataclass(frozen=True)
class Alert:
    """An incident for a system that keeps a state of its own for it."""

    view: IncidentView
    state: AlertState
    """Snoozed counts as acknowledged. One that a larger fault at the same sink speaks for is resolved."""
    previous: LastSent | None
    """The last thing known to have arrived."""
    event: str
    """The same for a retry, and different for each later change."""
    at: float
    """The present time."""
