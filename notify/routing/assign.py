"""Gives an incident its place at each target, a message or a line in a digest, and queues its news there."""

from collections.abc import Sequence
from dataclasses import replace

from correlate.incident import SEVERITIES
from notify.routing.routes import RouteTarget
from notify.routing.targets import Target
from notify.views import needs_attention
from storage.outbox.delivery_log import Delivery
from storage.outbox.placements import DigestKind, Placement
from storage.outbox.routing import PendingIncident, Routed, RoutingTransaction

WINDOW = 300
"""The seconds that a channel's budget is for."""
_TAKES_MORE_FOR = {"storm": 3600, "info": 86400}
_LISTED = {
    "inventory": "It was already broken at the first start.",
    "storm": "The channel has used up its budget of messages.",
    "info": "It goes to the day's digest.",
}


class Placer:
    """For one case."""

    def __init__(self, transaction: RoutingTransaction, case: PendingIncident, budget: int, now: float) -> None:
        self._transaction = transaction
        self._case = case
        self._incident = case.incident
        self._budget = budget
        self._now = now

    def place(self, wish: RouteTarget, news: Routed) -> Placement:
        """At a target that has not heard of it."""
        target, severity = wish.target, self._incident.severity
        kind = self._digest_for(wish)
        placement = Placement(
            target=target.key,
            own=kind is None,
            digest=kind and self._digest(target, kind),
            digest_kind=kind,
            severity=severity,
            at=self._now,
            reason=wish.reason,
            mentions=wish.mentions,
            notice=wish.notice,
        )
        self._transaction.place(self._incident.id, placement)
        if kind is not None:
            listed = Delivery(self._now, target.description, "listed", f"{wish.reason} {_LISTED[kind]}")
            self._transaction.record(self._incident.id, listed)
        self._queue(target, placement, [news])
        return placement

    def pass_on(
        self, target: Target, placement: Placement, wish: RouteTarget | None, news: Sequence[Routed]
    ) -> Placement:
        """To a target that has it already. `wish` is what the routes now ask for there, if anything."""
        new = placement
        if self._incident.severity == "critical" != placement.severity and any(e.kind != "resolved" for e in news):
            news = [each._replace(kind="worsened") if each.kind == "reopened" else each for each in news]
            new = replace(new, severity="critical") if placement.own else new
        if target.capabilities.stateful:
            # What comes back rings only if it would have rung as a new incident.
            came_back = any(entry.kind == "reopened" for entry in self._case.entries)
            new = replace(new, own=wish is not None or (placement.own and not came_back))
        if wish is not None:
            mentions = tuple(dict.fromkeys(placement.mentions + wish.mentions))
            new = replace(new, mentions=mentions, notice=wish.notice or new.notice)
            if placement.digest and self._has_outgrown(placement):
                kind = self._digest_for(wish)
                if kind is None:
                    new = replace(new, own=True, severity=self._incident.severity, at=self._now)
                    news = [Routed("opened", "", self._now)]
                elif kind == "storm" and placement.digest_kind == "info":
                    self._queue(target, placement, [])
                    digest = self._digest(target, kind)
                    new = replace(new, digest=digest, digest_kind=kind, severity=self._incident.severity)
        if new != placement:
            self._transaction.place(self._incident.id, new)
        self._queue(target, new, news)
        return new

    def _has_outgrown(self, placement: Placement) -> bool:
        is_worse = SEVERITIES.index(self._incident.severity) > SEVERITIES.index(placement.severity)
        is_news = placement.digest_kind == "inventory" and self._case.inventory is None
        return not placement.own and self._incident.state == "open" and (is_worse or is_news)

    def _digest_for(self, wish: RouteTarget) -> DigestKind | None:
        if self._case.inventory and not wish.target.capabilities.stateful:
            return "inventory"
        if not wish.target.capabilities.digests:
            return None
        if wish.digest:
            return "info"
        # Lesser faults cannot use up the budget of the critical ones.
        is_critical = self._incident.severity == "critical"
        used = self._transaction.own_messages(wish.target.key, self._now - WINDOW, only_critical=is_critical)
        return "storm" if used >= self._budget else None

    def _digest(self, target: Target, kind: DigestKind) -> str:
        if kind == "inventory":
            return self._transaction.digest(target.key, kind, now=self._now, named=self._case.inventory)
        return self._transaction.digest(target.key, kind, now=self._now, since=self._now - _TAKES_MORE_FOR[kind])

    def _queue(self, target: Target, placement: Placement, news: Sequence[Routed]) -> None:
        incident, freshened = self._incident, Routed("updated", "", self._now)
        if placement.own or placement.digest is None:
            for each in news or [freshened]:
                self._transaction.enqueue(incident, target.key, incident.id, each)
        if placement.digest is None:
            return
        # A digest that can be edited speaks up only for what is critical. Any digest does so only now and then.
        shown = self._case.handling.shown(incident)
        for each in () if placement.own else news:
            # With nothing to say, an opening is only for a message that may not have been posted.
            is_news = each.kind != "opened" or each.note or placement.at == self._now
            if (
                is_news
                and each.kind != "updated"
                and (not target.capabilities.edits or needs_attention(shown, each.kind, each.at))
            ):
                self._transaction.enqueue(
                    incident, target.key, placement.digest, each, self._next_call(target, placement)
                )
        self._transaction.enqueue(incident, target.key, placement.digest, freshened)

    def _next_call(self, target: Target, placement: Placement) -> float:
        if not target.capabilities.digests or placement.digest is None:
            return 0.0
        interval = 3600 if placement.digest_kind == "info" and not target.capabilities.edits else WINDOW
        return self._transaction.next_call(target.key, placement.digest, now=self._now, interval=interval)
