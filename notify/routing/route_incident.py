"""Brings one incident's placements, hold and escalation in line with its present state.

It is level-triggered: reviewing an incident that has not changed queues nothing that anyone would see.
"""

from collections import defaultdict
from dataclasses import replace

from notify import wording
from notify.routing.assign import Placer
from notify.routing.escalation import EscalationLevel, escalation_levels
from notify.routing.mutes import ActiveMutes
from notify.routing.routes import Plan, Routes, RouteTarget
from notify.routing.settings import Policy
from notify.routing.targets import Targets
from storage.incidents.phrases import packed
from storage.incidents.timeline import TimelineEntry
from storage.outbox.delivery_log import Delivery
from storage.outbox.placements import RoutingState
from storage.outbox.routing import PendingIncident, Routed, RoutingTransaction

_ANNOUNCING = ("opened", "reopened", "released", "diverted")
_OUTLASTED = {
    "silence": "The silence has ended, and it is still broken.",
    "snooze": "The snooze has ended, and it is still broken.",
    "resolve": "It was resolved by hand, but it is still broken.",
}


class IncidentRouting:
    def __init__(
        self, transaction: RoutingTransaction, case: PendingIncident, policy: Policy, targets: Targets, now: float
    ) -> None:
        acts = case.handling.at(now)
        if acts != case.handling:
            transaction.save_handling(case.incident.id, acts)
        self._transaction, self._policy, self._targets, self._now = transaction, policy, targets, now
        self._case = replace(case, handling=acts)
        self._incident = case.incident
        self._routes = Routes(policy, targets)
        self._placed = {key: placement for key, placement in case.placements.items() if targets.get(key)}
        self._aside: dict[str, list[Routed]] = defaultdict(list)
        """News for one target only."""

    def run(self, quiet: ActiveMutes) -> None:
        incident, is_open = self._incident, self._incident.state == "open"
        followup = self._hold(quiet)
        news = self._news(followup)
        plan = self._routes.plan(incident)
        is_new = any(entry.kind in _ANNOUNCING for entry in self._case.entries)
        if followup.hold or incident.parent is not None or not (is_open or is_new):
            plan.targets.clear()
        else:
            self._stand_in(plan)
            followup = self._escalate(plan) if is_open else followup
        self._deliver(plan, news)
        if is_open or is_new:
            self._record(followup, plan, is_new)
        followup = followup if is_open else RoutingState()
        if followup != self._case.followup:
            self._transaction.follow_up(incident.id, followup)

    def _hold(self, quiet: ActiveMutes) -> RoutingState:
        hold, before = quiet.mute_for(self._incident, self._case.handling, self._policy), self._case.followup
        if not hold.hold:
            return hold
        came_back = before.came_back or any(entry.kind == "reopened" for entry in self._case.entries)
        # A snooze that ends in quiet hours lasts until they do.
        return replace(
            hold, came_back=came_back, hold=before.hold if before.is_deliberate > hold.is_deliberate else hold.hold
        )

    def _news(self, hold: RoutingState) -> list[Routed]:
        """What every target that has the incident is to hear. Under a hold, that is only its end."""
        entries = (entry for entry in self._case.entries if entry.kind not in ("updated", "diverted"))
        news = [Routed(entry.kind, entry.note, entry.at, entry.headline) for entry in entries]
        before = self._case.followup
        if hold.hold:
            return [each for each in news if each.kind == "resolved"]
        if not before.hold or self._incident.state != "open":
            return news
        if not before.is_deliberate:
            return [*news, Routed("opened", "It is broken again." if before.came_back else "", self._now)]
        worse = next((each for each in reversed(news) if each.kind in ("refined", "reopened")), None)
        note = worse.note if worse else _OUTLASTED[before.hold]
        return [*(each for each in news if each is not worse), Routed("unmuted", note, self._now)]

    def _stand_in(self, plan: Plan) -> None:
        """The default target takes the place of one that cannot be told."""
        default = self._targets.default
        for placement in self._placed.values():
            if placement.trouble and placement.target != default.key:
                wish = RouteTarget(
                    default, "It stands in for another target.", placement.mentions, notice=placement.trouble
                )
                plan.targets[default.key] = wish.joined(plan.targets.get(default.key, wish))
        entries = self._case.entries
        self._aside[default.key] += [Routed(e.kind, e.note, e.at) for e in entries if e.kind == "diverted"]

    def _escalate(self, plan: Plan) -> RoutingState:
        rungs = escalation_levels(plan.escalation, buttons=self._policy.buttons)
        is_waiting = self._incident.severity == "critical" and not self._case.handling.acknowledged
        is_paged = any(wish.target.pages and not self._trouble(key) for key, wish in plan.targets.items())
        if not (rungs and plan.targets and is_waiting) or is_paged:
            return RoutingState()
        before = self._case.followup
        if before.waiting_since is None or not self._placed:
            before = RoutingState(waiting_since=self._now)
        since, taken = before.waiting_since or self._now, before.steps_taken
        while taken < len(rungs) and since + rungs[taken].after <= self._now:
            self._climb(rungs[taken], plan, f"escalation {since} {taken}")
            taken += 1
        due = since + rungs[taken].after if taken < len(rungs) else None
        return RoutingState(waiting_since=since, steps_taken=taken, due=due)

    def _climb(self, rung: EscalationLevel, plan: Plan, fingerprint: str) -> None:
        note = f"Nobody has acknowledged it in {wording.duration(rung.after)}."
        if rung.step is None:
            keys, entry = list(self._placed), TimelineEntry(self._now, "reminded", note)
        else:
            wishes = list(self._routes.resolve(self._incident, rung.step.to, rung.step.mention, "Escalation"))
            for wish in wishes:
                plan.add(wish)
                plan.targets[wish.target.key] = replace(plan.targets[wish.target.key], notice=f"Escalated. {note}")
            keys, names = [wish.target.key for wish in wishes], ", ".join(wish.target.description for wish in wishes)
            entry = TimelineEntry(self._now, "escalated", f"{note} It goes to {names}.")
        for key in keys:
            # After a long stop, several steps are due at once.
            self._aside[key] = [Routed("reminded", note, self._now)]
        self._transaction.add_to_timeline(self._incident.id, entry, fingerprint)

    def _deliver(self, plan: Plan, news: list[Routed]) -> None:
        placer = Placer(self._transaction, self._case, self._policy.budget, self._now)
        # By description, because a channel that has become the default one has two keys.
        wishes = {wish.target.description: wish for wish in plan.targets.values()}
        for key, placement in self._placed.items():
            if target := self._targets.get(key):
                placer.pass_on(target, placement, wishes.pop(target.description, None), news + self._aside[key])
        for wish in wishes.values():
            # A pager has no use for what is already over.
            if self._incident.state == "open" or not wish.target.capabilities.stateful:
                placer.place(wish, Routed("opened", "", self._now))

    def _record(self, followup: RoutingState, plan: Plan, is_new: bool) -> None:
        incident, before = self._incident, self._case.followup
        if followup.silence != before.silence:
            self._record_silence(before.silence, ended=True)
            self._record_silence(followup.silence, ended=False)
        why = None
        if followup.hold:
            why = followup.reason if followup.phrase != before.phrase else None
        elif not self._placed and not plan.targets and (is_new or before.hold):
            why = wording.part_of(incident) if incident.parent else f"{plan.trace[-1]} It sends to no target."
        if why:
            self._transaction.record(incident.id, Delivery(self._now, "", "withheld", why, followup.until))

    def _record_silence(self, id: str, *, ended: bool) -> None:
        silence = self._transaction.silence(id) if id else None
        if silence is not None and not ended:
            note, until = packed(wording.silence_phrase(silence))
            entry = TimelineEntry(self._now, "silenced", note, silence.by, until)
            self._transaction.add_to_timeline(self._incident.id, entry, f"silence {id}")
        elif silence is not None and silence.ended_by:
            note = f"The silence {id} was ended by {silence.ended_by}."
            entry = TimelineEntry(self._now, "silence ended", note, silence.ended_by)
            self._transaction.add_to_timeline(self._incident.id, entry, f"end of silence {id}")

    def _trouble(self, key: str) -> str:
        return self._placed[key].trouble if key in self._placed else ""
