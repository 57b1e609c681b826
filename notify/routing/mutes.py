"""Why an incident is not to be announced for now."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from correlate.incident import Incident
from notify import wording
from notify.routing import match
from notify.routing.routes import opts_out
from notify.routing.settings import Policy, QuietHours
from storage.incidents.actions import ActiveActions, Silence
from storage.incidents.phrases import packed
from storage.outbox.placements import RoutingState


@dataclass(frozen=True)
class ActiveMutes:
    """The silences and quiet hours that are in force. When it changes, every open incident is looked at again."""

    silences: tuple[Silence, ...] = ()
    hours: tuple[tuple[QuietHours, datetime], ...] = ()
    """Each with its end."""

    @classmethod
    def at(cls, now: float, policy: Policy, silences: Sequence[Silence]) -> "ActiveMutes":
        ends = [(hours, hours.ends(now, policy.zone)) for hours in policy.quiet_hours]
        return cls(tuple(silences), tuple((hours, end) for hours, end in ends if end))

    def routed_to(self, addresses: Collection[str]) -> "ActiveMutes":
        """Leaves out the silences that are limited to other Slack addresses than an incident's."""
        kept = (one for one in self.silences if one.recipients is None or set(one.recipients) & set(addresses))
        return replace(self, silences=tuple(kept))

    def mute_for(self, incident: Incident, acts: ActiveActions, policy: Policy) -> RoutingState:
        """Empty if nothing holds it."""
        if acts.resolved:
            return RoutingState(hold="resolve", reason=f"Resolved by {acts.resolved.by}.", due=acts.resolved.until)
        if acts.snoozed:
            reason, until = packed((*wording.snooze_phrase(acts.snoozed), "."))
            return RoutingState(hold="snooze", reason=reason, until=until, due=until)
        if silence := next((each for each in reversed(self.silences) if covers(each, incident)), None):
            reason, until = packed(wording.silence_phrase(silence))
            return RoutingState(hold="silence", reason=reason, until=until, silence=silence.id)
        if opts_out(incident, policy):
            return RoutingState(hold="opt-out", reason="It has opted out, by the annotation firstfault/opt-out.")
        for hours, end in self.hours:
            if hours.match.fits(incident) and (hours.match.severity or incident.severity != "critical"):
                reason, until = packed(("Quiet hours last until ", end.timestamp(), "."))
                return RoutingState(hold="quiet hours", reason=reason, until=until)
        return RoutingState()


def covers(silence: Silence, incident: Incident) -> bool:
    try:
        return match.parse(silence.matchers).fits(incident)
    except ValueError:
        # A newer firstfault that shares the database wrote it. Noise is better than a fault unheard of.
        return False
