"""What people have done about an incident. It is kept beside the incident, whose state only the correlator writes."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from correlate.incident import Incident, rfc3339


class Act(Struct, frozen=True):
    by: str
    at: float
    until: float | None = None
    """When a snooze, or the quiet after a manual resolve, ends."""
    about: str = ""
    """The pattern that was resolved, or the cause that was called wrong."""
    note: str = ""


class Handling(Struct, frozen=True, omit_defaults=True):
    """The acts that are in force. The timeline has all of them."""

    acknowledged: Act | None = None
    snoozed: Act | None = None
    resolved: Act | None = None
    wrong: Act | None = None

    def shown(self, incident: Incident) -> Incident:
        """The incident as people are to see it."""
        if self.resolved is None:
            return incident
        return replace(incident, resolved_at=self.resolved.at, resolution="manual")

    def as_json(self) -> dict[str, Any]:
        """Fields of the public JSON form."""

        def one(act: Act | None, **more: object) -> dict[str, object] | None:
            return None if act is None else {"by": act.by, "at": rfc3339(act.at), "note": act.note, **more}

        return {
            "acknowledged": one(self.acknowledged),
            "snoozed": one(self.snoozed, until=self.snoozed and rfc3339(self.snoozed.until or 0)),
            "manually_resolved": one(self.resolved),
            "marked_wrong": one(self.wrong, cause=self.wrong and self.wrong.about),
        }
