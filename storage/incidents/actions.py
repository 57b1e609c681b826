"""Defines the actions that people take on an incident.

They are stored beside it, since only the correlator writes its state.
"""

from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from correlate.incident import Incident, rfc3339

ActionKind = Literal["acknowledged", "snoozed", "resolved", "wrong", "reopened"]
"""`reopened` takes back an acknowledgement, a snooze and a manual resolve."""

MUTED_AFTER_RESOLVE = 86400
_SAME_SNOOZE = 60


class Action(Struct, frozen=True):
    by: str
    at: float
    until: float | None = None
    """When a snooze, or the quiet after a manual resolve, ends."""
    about: str = ""
    """The pattern that was resolved, or the cause that was called wrong."""
    note: str = ""


class ActiveActions(Struct, frozen=True, omit_defaults=True):
    """Holds the actions that are in force on an incident. The timeline has all of them."""

    acknowledged: Action | None = None
    snoozed: Action | None = None
    resolved: Action | None = None
    wrong: Action | None = None

    def shown(self, incident: Incident) -> Incident:
        """Returns the incident as people see it, which is resolved after a manual resolve."""
        if self.resolved is None:
            return incident
        return replace(incident, resolved_at=self.resolved.at, resolution="manual")

    def after(self, kind: ActionKind, action: Action, incident: Incident) -> "ActiveActions":
        """Returns the state after an action. It is unchanged if the action adds nothing, as with a second click."""
        if kind == "wrong":
            repeated = self.wrong and self.wrong.about == incident.cause and action.note in ("", self.wrong.note)
            return self if repeated else replace(self, wrong=replace(action, about=incident.cause))
        if incident.state == "resolved":
            return self
        if kind == "reopened":
            return ActiveActions(wrong=self.wrong)
        if self.resolved:
            return self
        if kind == "acknowledged":
            return replace(self, acknowledged=self.acknowledged or action)
        if kind == "snoozed":
            repeated = self.snoozed and abs((self.snoozed.until or 0) - (action.until or 0)) < _SAME_SNOOZE
            return self if repeated else replace(self, snoozed=action)
        return replace(self, resolved=replace(action, about=incident.pattern, until=action.at + MUTED_AFTER_RESOLVE))

    def following(self, old: Incident, new: Incident) -> "ActiveActions":
        """Returns the actions that stay in force after a change.

        Whoever acknowledged a fault has not seen it come back or turn critical.
        """
        if new.severity == "critical" and old.severity != "critical":
            return ActiveActions(wrong=self.wrong)
        if new.state != old.state:
            return replace(self, resolved=None, acknowledged=self.acknowledged if new.state == "resolved" else None)
        if self.resolved and self.resolved.about != new.pattern:
            return replace(self, resolved=None, acknowledged=None)
        return self

    def at(self, now: float) -> "ActiveActions":
        """Returns the actions that have not expired."""
        current = self
        if self.snoozed and (self.snoozed.until or 0) <= now:
            current = replace(current, snoozed=None)
        if self.resolved and (self.resolved.until or 0) <= now:
            current = replace(current, resolved=None, acknowledged=None)
        return current

    def as_json(self) -> dict[str, Any]:
        """Returns the actions as fields of the public JSON form."""

        def as_dict(action: Action | None, **more: object) -> dict[str, object] | None:
            return None if action is None else {"by": action.by, "at": rfc3339(action.at), "note": action.note, **more}

        return {
            "acknowledged": as_dict(self.acknowledged),
            "snoozed": as_dict(self.snoozed, until=self.snoozed and rfc3339(self.snoozed.until or 0)),
            "manually_resolved": as_dict(self.resolved),
            "marked_wrong": as_dict(self.wrong, cause=self.wrong and self.wrong.about),
        }


class Silence(Struct, frozen=True):
    id: str
    matchers: tuple[str, ...]
    """As typed: `namespace=vision`."""
    reason: str
    by: str
    at: float
    until: float
    ended_by: str = ""
    recipients: tuple[str, ...] | None = None
    """Slack addresses. If given, it hides only what is routed to one of them."""
    announce: bool = False
    """Whether its start and its early end are to be posted."""

    def as_json(self) -> dict[str, Any]:
        times = {"at": rfc3339(self.at), "until": rfc3339(self.until)}
        return {"id": self.id, "matchers": list(self.matchers), "reason": self.reason, "by": self.by, **times}
