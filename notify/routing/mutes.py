"""Finds what mutes an incident for now: a resolve by hand, a snooze, a silence, an opt-out or quiet hours."""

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
    """Holds the silences and quiet hours in force. When they change, every open incident is routed again."""

    silences: tuple[Silence, ...] = ()
    hours: tuple[tuple[QuietHours, datetime], ...] = ()
    """The quiet hours in force, each with its end."""

    @classmethod
    def at(cls, now: float, policy: Policy, silences: Sequence[Silence]) -> "ActiveMutes":
        ends = [(hours, hours.ends(now, policy.zone)) for hours in policy.quiet_hours]
        return cls(tuple(silences), tuple((hours, end) for hours, end in ends if end))

    def routed_to(self, addresses: Collection[str]) -> "ActiveMutes":
        """Leaves out the silences that are limited to other Slack addresses than an incident's."""
        here = set(addresses)
        kept = (silence for silence in self.silences if silence.recipients is None or here & set(silence.recipients))
        return replace(self, silences=tuple(kept))

    def mute_for(self, incident: Incident, actions: ActiveActions, policy: Policy) -> RoutingState:
        """Returns the first mute that applies to the incident, or an empty state if none does."""
        if resolved := actions.resolved:
            return RoutingState(hold="resolve", reason=f"Resolved by {resolved.by}.", due=resolved.until)
        if actions.snoozed:
            reason, until = packed((*wording.snooze_phrase(actions.snoozed), "."))
            return RoutingState(hold="snooze", reason=reason, until=until, due=until)
        if silence := next((active for active in reversed(self.silences) if covers(active, incident)), None):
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
