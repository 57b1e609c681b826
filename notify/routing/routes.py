"""Works out where the routes send an incident, and why, from nothing but the incident and the settings."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from typing import get_args

from msgspec import structs

from correlate.incident import SEVERITIES, Fixer, Incident
from notify.routing.match import Words, allows, listed
from notify.routing.reach import addresses_of
from notify.routing.settings import HANDLE, Escalation, Policy, Route
from notify.routing.targets import Target, Targets, channel_named, is_person


@dataclass(frozen=True)
class RouteTarget:
    """Names a target that the routes ask for, with the reason and whom to mention there."""

    target: Target
    reason: str
    mentions: tuple[str, ...] = ()
    digest: bool = False
    notice: str = ""

    def joined(self, other: "RouteTarget") -> "RouteTarget":
        mentions = tuple(dict.fromkeys(self.mentions + other.mentions))
        return replace(self, mentions=mentions, digest=self.digest and other.digest)


@dataclass
class Plan:
    """Collects an incident's targets and its escalation."""

    escalation: Escalation
    targets: dict[str, RouteTarget] = field(default_factory=dict)
    """Keyed by `Target.key`."""
    trace: list[str] = field(default_factory=list)
    """A sentence for each rule and annotation that was considered."""
    by_channel: dict[str, Target] = field(default_factory=dict)
    """The one target that stands for each channel: the one that has the incident already, or else the first."""

    def add(self, planned: RouteTarget, channel: str) -> Target:
        """Adds a target, or joins it with the one that stands for its channel. Returns that."""
        planned = replace(planned, target=self.by_channel.setdefault(channel, planned.target))
        earlier = self.targets.get(planned.target.key)
        self.targets[planned.target.key] = earlier.joined(planned) if earlier else planned
        return planned.target


@dataclass(frozen=True)
class Routes:
    policy: Policy
    targets: Targets

    def plan(self, incident: Incident, placed: Mapping[str, str | None] = {}) -> Plan:
        """Returns an incident's plan. `placed` has the keys of the targets that have it, with its message's channel."""
        if incident.parent is not None:
            # Whoever can mend it hears of the larger fault. This one is news for the owner.
            severity = "info" if incident.severity == "info" else "warning"
            incident = structs.replace(incident, fixer="owner", severity=severity)
        plan = Plan(self.policy.escalation, trace=list(self._about_annotations(incident)))
        for key, channel in placed.items():
            if target := self.targets.get(key):
                plan.by_channel.setdefault(channel or self.targets.channel_of(target), target)
        escalations = []
        for label, route in self._matching(incident, plan.trace):
            digest = incident.severity == "info" if route.digest is None else route.digest
            for planned in self.resolve(incident, route.to, route.mention, label):
                is_listed = digest and not (planned.target.is_person and route.digest is None)
                plan.add(replace(planned, digest=is_listed), self.targets.channel_of(planned.target))
            escalations += [route.escalation] if route.escalation else []
        plan.escalation = escalations[0] if escalations else plan.escalation
        return plan

    def addresses(self, plan: Plan, placed: Iterable[str] = ()) -> set[str]:
        """Returns where in Slack the incident goes if not muted. `placed` are the keys of targets that have it."""
        return addresses_of([*(planned.target for planned in plan.targets.values()), *map(self.targets.get, placed)])

    def addresses_of_workload(self, sample: Incident) -> set[str]:
        """Returns where in Slack a workload's incidents go, whatever their severity and whoever can fix them."""
        kinds = product(SEVERITIES, get_args(Fixer))
        samples = (structs.replace(sample, severity=severity, fixer=fixer) for severity, fixer in kinds)
        return {address for one in samples for address in self.addresses(self.plan(one))}

    def resolve(self, incident: Incident, to: Words, mention: Words, why: str) -> Iterator[RouteTarget]:
        """Yields a target for each word of a route's or an escalation step's `to`."""
        mentions = [self._owner(incident) if word == "owner" else word for word in listed(mention)]
        if incident.fixer == "owner":
            mentions.append(self._annotated_owner(incident))
        people = dict.fromkeys(word if HANDLE.fullmatch(word) else word.removeprefix("@") for word in mentions if word)
        for word in listed(to):
            target, remark = self._target(incident, word)
            is_shared = target.is_slack and not target.is_person
            yield RouteTarget(target, f"{why}{remark}.", tuple(people) if is_shared else ())

    def _matching(self, incident: Incident, trace: list[str]) -> Iterator[tuple[str, Route]]:
        for number, route in enumerate(self.policy.routes, 1):
            label = f"Route {route.name or number}"
            if miss := route.match.misses(incident):
                trace.append(f"{label} does not match: {miss}.")
                continue
            trace.append(f"{label} matches{', and continues' if route.goes_on else ''}.")
            yield label, route
            if not route.goes_on:
                return
        trace.append("The default route takes it.")
        yield "The default route", Route()

    def _target(self, incident: Incident, word: str) -> tuple[Target, str]:
        if word == "owner":
            if owner := self.targets.named(self._owner(incident)):
                return owner, ", to its owner"
            return self._target(incident, "default")[0], ", in place of an owner, as none is known"
        if word == "default" and (annotated := self._annotated_channel(incident)):
            return annotated, ", to the channel that firstfault/channel names"
        return self.targets.named(word) or self.targets.default, ""

    def _annotated_channel(self, incident: Incident) -> Target | None:
        channel = channel_named(incident.contact.channel)
        return self.targets.named(channel) if self.policy.annotations.allows_channel(channel) else None

    def _annotated_owner(self, incident: Incident) -> str:
        owner = incident.contact.owner.removeprefix("@")
        return owner if is_person(owner) and allows(self.policy.annotations.owners, owner) else ""

    def _owner(self, incident: Incident) -> str:
        of_profile = incident.contact.profile_owner
        return self._annotated_owner(incident) or (of_profile if is_person(of_profile) else "")

    def _about_annotations(self, incident: Incident) -> Iterator[str]:
        contact = incident.contact
        if contact.channel and not self._annotated_channel(incident):
            why = "annotations.channels does not allow it" if self.targets.has_bot else "no bot is set"
            yield f"The annotation firstfault/channel: {contact.channel} is ignored: {why}."
        if contact.owner and not self._annotated_owner(incident):
            yield f"The annotation firstfault/owner: {contact.owner} is ignored: annotations.owners does not allow it."
        if contact.opt_out and not opts_out(incident, self.policy):
            yield "The annotation firstfault/opt-out is ignored: annotations.opt_out does not allow it for this fault."


def opts_out(incident: Incident, policy: Policy) -> bool:
    return incident.contact.opt_out and policy.annotations.opt_out in ("all", incident.fixer)
